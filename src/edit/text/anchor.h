// Lines such as "def area():" that an edit names to say where a hunk belongs. These functions
// need a file that has not been changed yet.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "edit/limits.h"
#include "edit/text/line_list.h"
#include "edit/text/match.h"

namespace patchvet::edit {

// The lines that the last of `anchors` can mean, each being below the one before.
std::vector<LineId> FindAnchors(LineList& file, std::span<const std::string_view> anchors,
                                SearchBudget& budget);

// The matches within the indented blocks that `anchors` open.
std::vector<Match> MatchesInside(const LineList& file, std::span<const LineId> anchors,
                                 std::span<const Match> matches, SearchBudget& budget);

// The same if there are any; else the first match below each anchor.
std::vector<Match> MatchesUnder(const LineList& file, std::span<const LineId> anchors,
                                std::span<const Match> matches, SearchBudget& budget);

}  // namespace patchvet::edit
