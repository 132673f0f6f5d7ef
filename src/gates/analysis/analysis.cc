#include "gates/analysis/analysis.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "gates/analysis/assertions.h"
#include "gates/file_kinds.h"
#include "project/classifier.h"
#include "syntax/signatures.h"

namespace patchvet {
namespace {

using TreePtr = std::shared_ptr<const syntax::Tree>;

// Trees take ten times the memory of their text, and all are held at once.
constexpr size_t kMostSourceBytes = 16 << 20;

// As git does, takes a file with a NUL near its start for binary.
bool HasLines(const File* file) {
  constexpr size_t kProbedBytes = 8000;
  return file == nullptr || std::string_view(file->content).substr(0, kProbedBytes).find('\0') ==
                                std::string_view::npos;
}

size_t CountLines(const File* file) {
  if (file == nullptr || file->content.empty()) return 0;
  return std::ranges::count(file->content, '\n') + (file->content.ends_with('\n') ? 0 : 1);
}

void MeasureSize(std::span<const ChangedFile> files, v1::Analysis& analysis) {
  std::set<const File*> renamed;
  for (const ChangedFile& file : files) {
    if (file.after != nullptr) renamed.insert(file.before);
  }
  for (const ChangedFile& file : files) {
    analysis.add_files(ToValidUtf8(file.path));
    if (!HasLines(file.before) || !HasLines(file.after)) continue;
    if (file.after == nullptr && renamed.contains(file.before)) continue;
    size_t added = 0;
    for (const LineRange& range : file.added) added += range.last - range.first + 1;
    const size_t before = CountLines(file.before);
    const size_t kept = std::min(before, CountLines(file.after) - added);
    analysis.set_lines_added(analysis.lines_added() + static_cast<uint32_t>(added));
    analysis.set_lines_removed(analysis.lines_removed() + static_cast<uint32_t>(before - kept));
  }
}

absl::StatusOr<std::vector<Sides>> ParseSides(const GateInput& input, syntax::Parser& parser) {
  std::vector<Sides> parsed;
  Classifier kinds(input.base, input.patched, input.project);
  size_t bytes = 0;
  for (const ChangedFile& file : input.files) {
    if (IsGenerated(file.path) || bytes > kMostSourceBytes) continue;
    // A renamed file's former text is listed under its former name.
    const File* former = input.base.Mode(file.path) ? file.before : nullptr;
    const absl::StatusOr<TreePtr> after = ParseFile(file.path, file.after, parser);
    const absl::StatusOr<TreePtr> before = ParseFile(file.path, former, parser);
    if (absl::IsAborted(after.status()) || absl::IsAborted(before.status())) continue;
    RETURN_IF_ERROR(after.status());
    RETURN_IF_ERROR(before.status());
    if (!*before && !*after) continue;
    for (const TreePtr& tree : {*before, *after}) bytes += tree ? tree->source().size() : 0;
    const bool is_test =
        kinds.IsTest(file.path) || IsBenchmark(RelativePath(file.path, input.project));
    parsed.push_back({file.path, is_test, *before, *after});
  }
  return parsed;
}

}  // namespace

absl::StatusOr<Analysed> Analyse(const GateInput& input, syntax::Parser& parser) {
  Analysed result;
  MeasureSize(input.files, result.analysis);
  ASSIGN_OR_RETURN(const std::vector<Sides> files, ParseSides(input, parser));
  CompareDefinitions(files, input.base, result.analysis);
  result.analysis.set_assertions_removed(FindRemovedAssertions(files, result.findings));
  return result;
}

bool ChangesOnlyInlineTests(const FileChange& change) {
  const syntax::Language* language = syntax::LanguageOf(change.path, "");
  if (language == nullptr || language->is_only_for_tests == nullptr) return false;
  const auto parser = syntax::Parser::Shared();
  const auto product = [&](const std::optional<File>& file) -> std::optional<std::string> {
    const absl::StatusOr<TreePtr> tree = ParseFile(change.path, file ? &*file : nullptr, *parser);
    if (!tree.ok()) return std::nullopt;
    return *tree ? syntax::NormalCode((*tree)->root(), language->is_only_for_tests) : "";
  };
  const std::optional<std::string> before = product(change.before);
  return before && before == product(change.after);
}

}  // namespace patchvet
