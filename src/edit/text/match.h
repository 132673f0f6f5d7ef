// Where the old lines of a hunk stand in a file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "edit/limits.h"
#include "edit/operation.h"
#include "edit/text/line_list.h"

namespace patchvet::edit {

struct IndentPair {
  std::string_view in_edit;
  std::string_view in_file;
};

// One rule that turns the indentation of an edit's lines into the file's.
class Reindent {
 public:
  // The rule that explains every pair: a constant shift, or tabs for spaces or the reverse.
  static std::optional<Reindent> Explaining(std::span<const IndentPair> pairs);

  // Empty if the line is indented too little to be shifted left.
  std::optional<std::string> Apply(std::string_view line) const;

 private:
  // Either a shift, which drops one prefix and adds another, or a change of each level.
  std::string_view dropped_;
  std::string_view added_;
  std::string_view level_in_edit_;
  std::string_view level_in_file_;
};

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

// Anchors are lines such as "def area():" that an edit names to say where a hunk belongs. These
// functions need a file that has not been changed yet.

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
