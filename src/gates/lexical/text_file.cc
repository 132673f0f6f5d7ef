#include "gates/lexical/text_file.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace patchvet {

bool TextFile::Concerns(const ChangedFile& file) {
  if (file.after == nullptr || file.added.empty() || file.after->mode == FileMode::kSymlink) {
    return false;
  }
  const std::string_view content = file.after->content;
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) return true;
  // A NUL in a comment must not hide a source file from the rules.
  return content.find('\0') == std::string_view::npos ||
         (NotationOf(file.path) != nullptr && IsValidUtf8(content));
}

TextFile::TextFile(const ChangedFile& file, std::string_view project)
    : path_(file.path),
      name_(RelativePath(file.path, project)),
      notation_(NotationOf(file.path)),
      text_(DecodeSavedText(file.after->content)),
      before_(file.before != nullptr ? DecodeSavedText(file.before->content) : ""),
      lines_(Lines(text_)) {
  for (const LineRange& range : file.added) {
    for (uint32_t line = range.first; line <= std::min(range.last, line_count()); ++line) {
      added_.push_back(line);
    }
  }
}

std::string_view TextFile::Line(uint32_t number) const {
  return number >= 1 && number <= lines_.size() ? lines_[number - 1] : "";
}

size_t TextFile::CountRemovedLines() const {
  const size_t kept = lines_.size() - added_.size();
  return std::max(Lines(before_).size(), kept) - kept;
}

std::span<const Literal> TextFile::LiteralsOn(uint32_t number) const {
  if (notation_ == nullptr || number < 1 || number > lines_.size()) return {};
  if (!literals_) literals_ = FindLiterals(text_, *notation_);
  const size_t begin = OffsetOf(number);
  const size_t end = begin + Line(number).size();
  const auto first = std::ranges::upper_bound(*literals_, begin, {}, &Literal::end);
  return {first, std::ranges::lower_bound(first, literals_->end(), end, {}, &Literal::begin)};
}

bool TextFile::ContinuesLiteral(uint32_t number) const {
  const std::span<const Literal> literals = LiteralsOn(number);
  return !literals.empty() && literals.front().begin < OffsetOf(number);
}

v1::Finding TextFile::Report(FindingFields fields) const {
  fields.path = path_;
  return MakeFinding(fields);
}

}  // namespace patchvet
