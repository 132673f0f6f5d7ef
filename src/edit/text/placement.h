// Deciding where hunks go. A hunk with no place, or with more than one, is refused.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "edit/limits.h"
#include "edit/operation.h"
#include "edit/report.h"
#include "edit/text/line_list.h"
#include "edit/text/match.h"

namespace patchvet::edit {

// One file while an operation works on its text.
struct OpenFile {
  std::string_view path;
  std::string_view original;
  LineList lines;
  SearchBudget& budget;
  Report& report;
};

// The places that one hunk could go.
struct Candidates {
  const Hunk* hunk = nullptr;
  Reading reading;
  std::vector<Match> matches;  // Never empty.
  bool drops_blank_lines = false;
};

// Uses all that the hunk itself says. `drift` is how far the hunk before it was from its stated
// line. `name` is what messages call the hunk.
std::optional<Candidates> FindCandidates(OpenFile& file, const Hunk& hunk, std::string_view name,
                                         ptrdiff_t drift = 0);

void RefuseAsAmbiguous(OpenFile& file, const Candidates& candidates, std::string_view name);
void RefuseAsTooCostly(std::string_view path, Report& report);

}  // namespace patchvet::edit
