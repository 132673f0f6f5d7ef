// The findings about one edit. docs/edits.md explains each rule.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace patchvet::edit {

enum class Leniency {
  kShiftedLines,
  kWrongCounts,
  kMissingHeader,
  kLostPrefix,
  kTrailingSpace,
  kIndentation,
  kBlankLines,
  kLineEnds,
  kEncoding,
  kReading,
  kPathSpelling,
  kAppended,
  kQuotation,
  kExcluded,
};

enum class Refusal {
  kNoEdit,
  kNoChange,
  kMalformed,
  kCutOff,
  kNoMatch,
  kAmbiguous,
  kOverlap,
  kMissingFile,
  kFileExists,
  kForbiddenPath,
  kBytecode,
  kUnencodable,
  kTooLarge,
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
  void Note(Leniency leniency, std::string_view path, std::string_view message);
  void Refuse(Refusal refusal, std::string_view path, std::string_view message, size_t line = 0);

  bool refused() const { return !refusals_.empty(); }
  std::optional<Refusal> last_refusal() const { return last_refusal_; }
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
  std::optional<Refusal> last_refusal_;
};

// Text from an edit or a file, in backquotes and short enough for a message.
std::string Quote(std::string_view text);

}  // namespace patchvet::edit
