// What an edit asks for, whichever format it came in. The views point into the edit's text.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "patchvet/files.h"

namespace patchvet::edit {

struct HunkLine {
  enum class Kind { kContext, kRemoved, kAdded };

  Kind kind = Kind::kContext;
  std::string_view text;
  std::string_view ending;  // Empty if the edit says that the file ends here without a newline.

  bool in_old() const { return kind != Kind::kAdded; }
  bool in_new() const { return kind != Kind::kRemoved; }
};

// One way to understand the text of a hunk.
struct Reading {
  std::vector<HunkLine> lines;
  // What this reading assumes, for a note. Empty if it takes the text as written.
  std::string_view assumption;
  // The reading is wrong where the file goes on with this line.
  std::string_view not_followed_by;
};

// A change to neighbouring lines, with all that the edit says about where they are.
struct Hunk {
  // Never empty. Where the text alone leaves doubt, the first one that fits the file counts.
  std::vector<Reading> readings;
  std::optional<size_t> stated_index;     // The number of lines above it.
  std::vector<std::string_view> anchors;  // Lines that must stand above it, outermost first.
  std::string_view heading;               // Like an anchor, but only used to break a tie.
  bool at_end = false;                    // It claims to reach the end of the file.
  bool well_formed_git = false;           // It has a git header and true counts.
  bool may_be_cut_off = false;            // If it does not fit, that is the likely cause.
  // The reply ends this many lines short of the hunk's count. It was cut off, unless the file
  // ends sooner too and so shows the count to be wrong.
  size_t old_lines_due = 0;
};

// Hunks that all describe the file as it was, from top to bottom.
struct Diff {
  std::vector<Hunk> hunks;
};

// Hunks that each see the result of those before.
struct Blocks {
  std::vector<Hunk> hunks;
};

// Like a block, but the text may be part of a line.
struct Substitution {
  std::string_view search;
  std::string_view replace;
};
using Substitutions = std::vector<Substitution>;

// All of a file's text, to be stored in the way that the file is.
struct WholeText {
  std::string text;
  // It stood in a code fence, which cannot say how the last line ends, and may be a quotation.
  bool fenced = false;
};

struct Bytes {
  std::string_view bytes;
};

struct BinaryPatch {
  enum class Kind { kLiteral, kDelta, kOmitted };

  Kind kind = Kind::kOmitted;
  std::string deflated;
  size_t size = 0;          // When inflated.
  std::string_view old_id;  // The blob that it was made from, if it says.
};

struct Operation {
  enum class Action { kModify, kCreate, kCreateOrModify, kDelete };
  using Content =
      std::variant<std::monostate, Diff, Blocks, Substitutions, WholeText, Bytes, BinaryPatch>;

  Action action = Action::kModify;
  std::string path;
  std::string source;  // The file that is renamed or copied to `path`, if one is.
  bool copies = false;
  std::optional<FileMode> mode;
  Content content;
  bool has_git_header = false;
  size_t commit = 0;  // Counts up through a series of mails.

  // The file that must exist beforehand; empty if none must.
  std::string_view needed_path() const {
    if (!source.empty()) return source;
    return action == Action::kModify || action == Action::kDelete ? path : std::string_view();
  }
};

}  // namespace patchvet::edit
