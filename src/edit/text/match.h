// Where the old lines of a hunk stand in a file.
#pragma once

#include <optional>
#include <vector>

#include "edit/limits.h"
#include "edit/operation.h"
#include "edit/text/indentation.h"
#include "edit/text/line_list.h"

namespace patchvet::edit {

// From best to worst.
enum class Fit { kExact, kTrailingSpace, kLostPrefix, kIndentation };

struct Match {
  LineId start = 0;
  Fit fit = Fit::kExact;
};

size_t CountOldLines(const Reading& reading);

std::optional<Fit> FitAt(const LineList& file, const Reading& reading, LineId start,
                         SearchBudget& budget);

// Every place where a reading that has old lines fits, by rising id. Incomplete if the budget
// runs out.
std::vector<Match> FindMatches(LineList& file, const Reading& reading, SearchBudget& budget);

// Drops the matches that fit less well than another.
void KeepBest(std::vector<Match>& matches);

// How to indent the added lines of a reading whose old lines, but for their indentation, stand
// at `start`. Empty if no one rule serves all its lines.
std::optional<Reindent> ReindentAt(const LineList& file, const Reading& reading, LineId start);

}  // namespace patchvet::edit
