// The findings about one edit. docs/reference/edits.md explains each rule.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace patchvet::edit {

struct Leniency {
  struct Rule {
    std::string_view name;
  };
  static constexpr Rule kShiftedLines{"edit-shifted-lines"};
  static constexpr Rule kWrongCounts{"edit-wrong-counts"};
  static constexpr Rule kMissingHeader{"edit-missing-header"};
  static constexpr Rule kLostPrefix{"edit-lost-prefix"};
  static constexpr Rule kTrailingSpace{"edit-trailing-space"};
  static constexpr Rule kIndentation{"edit-indentation"};
  static constexpr Rule kBlankLines{"edit-blank-lines"};
  static constexpr Rule kLineEnds{"edit-line-ends"};
  static constexpr Rule kEncoding{"edit-encoding"};
  static constexpr Rule kReading{"edit-reading"};
  static constexpr Rule kPathSpelling{"edit-path-spelling"};
  static constexpr Rule kAppended{"edit-appended"};
  static constexpr Rule kQuotation{"edit-quotation"};
  static constexpr Rule kExcluded{"edit-excluded"};
};

struct Refusal {
  struct Rule {
    std::string_view name;
  };
  static constexpr Rule kNoEdit{"edit-not-found"};
  static constexpr Rule kNoChange{"edit-no-change"};
  static constexpr Rule kMalformed{"edit-malformed"};
  static constexpr Rule kCutOff{"edit-cut-off"};
  static constexpr Rule kNoMatch{"edit-no-match"};
  static constexpr Rule kAmbiguous{"edit-ambiguous"};
  static constexpr Rule kOverlap{"edit-overlap"};
  static constexpr Rule kMissingFile{"edit-missing-file"};
  static constexpr Rule kFileExists{"edit-file-exists"};
  static constexpr Rule kForbiddenPath{"edit-forbidden-path"};
  static constexpr Rule kBytecode{"edit-bytecode"};
  static constexpr Rule kUnencodable{"edit-unencodable"};
  static constexpr Rule kTooLarge{"edit-too-large"};
};

class Report {
 public:
  struct Entry {
    std::string_view rule;
    std::string path;
    size_t line = 0;
    std::string message;
  };

  // Only the first use of a leniency in each file is kept.
  void Note(Leniency::Rule leniency, std::string_view path, std::string_view message);
  void Refuse(Refusal::Rule refusal, std::string_view path, std::string_view message,
              size_t line = 0);

  bool refused() const { return !refusals_.empty(); }
  void AddToLastRefusal(std::string_view text) { refusals_.back().message += text; }

  // Several refusals at once save the model a round each, but more would drown the first.
  bool full() const;

  // A copy whose paths, which start at `folder`, start at the root.
  Report Below(std::string_view folder) const;

  const std::vector<Entry>& notes() const { return notes_; }
  const std::vector<Entry>& refusals() const { return refusals_; }

 private:
  std::vector<Entry> notes_;
  std::vector<Entry> refusals_;
};

// Text from an edit or a file, in backquotes and short enough for a message.
std::string Quote(std::string_view text);

}  // namespace patchvet::edit
