#include "gates/syntax/file_roles.h"

#include <re2/re2.h>

namespace patchvet {

bool HoldsText(const File* file) {
  if (file == nullptr || file->mode == FileMode::kSymlink || file->mode == FileMode::kSubmodule) {
    return false;
  }
  // Known formats only: code with a NUL in a comment still runs, and must not escape the gates.
  static const RE2 other_format(
      R"((?s)^(\x00|\xFF\xFE|\xFE\xFF)|^G[\x00\x1F\x40].{186}G|)"  // G: packets of MPEG video.
      R"(^version https://git-lfs\S+\s+oid \S+\s+size \d+\s*$)",
      RE2::Latin1);
  constexpr size_t kHeader = 400;
  return !RE2::PartialMatch(std::string_view(file->content).substr(0, kHeader), other_format);
}

absl::StatusOr<std::shared_ptr<const syntax::Tree>> ParseFile(std::string_view path,
                                                              const File* file,
                                                              syntax::Parser& parser) {
  const syntax::Language* language =
      HoldsText(file) ? syntax::LanguageOf(path, file->content) : nullptr;
  if (language == nullptr) return nullptr;
  return parser.Parse(*language, file->content);
}

v1::Finding FindingAt(syntax::Node node, FindingFields fields) {
  const syntax::SourceText& lines = node.tree().lines();
  fields.line = node.line();
  fields.column = lines.PositionOf(node.start()).column;
  fields.end_line = lines.LineOf(node.end());
  fields.end_column = lines.PositionOf(node.end()).column;
  fields.source_line = lines.Line(fields.line);
  return MakeFinding(fields);
}

}  // namespace patchvet
