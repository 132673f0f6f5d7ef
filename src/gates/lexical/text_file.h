#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "gates/lexical/literals.h"
#include "patchvet/gates.h"

namespace patchvet {

// A changed file as the rules on text read it: decoded, without a byte-order mark, and in lines.
class TextFile {
 public:
  // Whether the patch adds text to `file`, as opposed to binary data or a link.
  static bool Concerns(const ChangedFile& file);

  TextFile(const ChangedFile& file, std::string_view project);
  TextFile(const TextFile&) = delete;
  TextFile& operator=(const TextFile&) = delete;

  // From the project's folder, so that folders above it say nothing about the file's purpose.
  const std::string& name() const { return name_; }
  const Notation* notation() const { return notation_; }
  std::string_view text() const { return text_; }
  std::string_view before() const { return before_; }

  // Lines count from 1. One that does not exist is empty.
  std::string_view Line(uint32_t number) const;
  uint32_t line_count() const { return lines_.size(); }
  const std::vector<uint32_t>& added() const { return added_; }
  size_t CountRemovedLines() const;

  // The comments and strings that overlap a line. The first call scans the file.
  std::span<const Literal> LiteralsOn(uint32_t number) const;
  // Whether the line starts inside a comment or string of an earlier line.
  bool ContinuesLiteral(uint32_t number) const;

  // Fills in the path.
  v1::Finding Report(FindingFields fields) const;

 private:
  size_t OffsetOf(uint32_t number) const { return Line(number).data() - text_.data(); }

  std::string_view path_;
  std::string name_;
  const Notation* notation_;
  std::string text_;
  std::string before_;
  std::vector<std::string_view> lines_;
  std::vector<uint32_t> added_;
  mutable std::optional<std::vector<Literal>> literals_;
};

}  // namespace patchvet
