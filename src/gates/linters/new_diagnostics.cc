#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "gates/linters/lint_run.h"

namespace patchvet {
namespace {

// Messages quote line numbers and lengths, which change. Digits within a name stay.
std::string WithoutNumbers(std::string message) {
  static const LazyRE2 kNumber = {R"(\b\d+)"};
  RE2::GlobalReplace(&message, *kNumber, "");
  return message;
}

// Which parts two diagnostics must share, besides their code, to be the same problem.
struct Likeness {
  bool path;
  bool message;
  bool source_line;
};

constexpr Likeness kFromStrictToLoose[] = {
    {.path = true, .message = true, .source_line = true},   // Its line shifted.
    {.path = true, .message = false, .source_line = true},  // A name in the message changed.
    {.path = false, .message = true, .source_line = true},  // Its line moved to another file.
    {.path = true, .message = true, .source_line = false},  // Its line was edited.
};

std::string Key(const Diagnostic& diagnostic, const Likeness& likeness) {
  return fmt::format("{}\n{}\n{}\n{}", diagnostic.code, likeness.path ? diagnostic.path : "",
                     likeness.message ? WithoutNumbers(diagnostic.message) : "",
                     likeness.source_line ? Trim(diagnostic.source_line) : "");
}

// Removes pairs that are alike from both lists. Earlier ones in `patched` are paired first.
void RemovePairs(const Likeness& likeness, std::vector<Diagnostic>& base,
                 std::vector<Diagnostic>& patched) {
  std::unordered_map<std::string, int> in_base;
  std::unordered_map<std::string, int> in_patched;
  for (const Diagnostic& found : base) ++in_base[Key(found, likeness)];
  for (const Diagnostic& found : patched) ++in_patched[Key(found, likeness)];
  std::erase_if(patched,
                [&](const Diagnostic& found) { return in_base[Key(found, likeness)]-- > 0; });
  std::erase_if(base,
                [&](const Diagnostic& found) { return in_patched[Key(found, likeness)]-- > 0; });
}

// A renamed file shares its `before` with the deletion of its old path.
void FollowRenames(std::span<const ChangedFile> files, std::vector<Diagnostic>& base) {
  std::map<const File*, std::string_view> new_paths;
  for (const ChangedFile& file : files) {
    if (file.before != nullptr && file.after != nullptr) new_paths[file.before] = file.path;
  }
  std::map<std::string_view, std::string_view> renames;
  for (const ChangedFile& file : files) {
    if (file.after == nullptr && new_paths.contains(file.before)) {
      renames[file.path] = new_paths[file.before];
    }
  }
  for (Diagnostic& diagnostic : base) {
    if (renames.contains(diagnostic.path)) diagnostic.path = renames[diagnostic.path];
  }
}

}  // namespace

bool IsOnAddedLine(const Diagnostic& diagnostic, std::span<const ChangedFile> files) {
  const auto file =
      std::ranges::lower_bound(files, std::string_view(diagnostic.path), {}, &ChangedFile::path);
  return file != files.end() && file->path == diagnostic.path &&
         file->Adds(diagnostic.line, diagnostic.line);
}

std::vector<Diagnostic> NewDiagnostics(std::vector<Diagnostic> base,
                                       std::vector<Diagnostic> patched,
                                       std::span<const ChangedFile> files) {
  FollowRenames(files, base);
  // Of several that are alike, the one left over should be the one that the patch wrote.
  std::ranges::partition(
      patched, [&](const Diagnostic& diagnostic) { return !IsOnAddedLine(diagnostic, files); });
  for (const Likeness& likeness : kFromStrictToLoose) RemovePairs(likeness, base, patched);
  std::ranges::sort(patched, {}, [](const Diagnostic& diagnostic) {
    return std::tie(diagnostic.path, diagnostic.line, diagnostic.column, diagnostic.message);
  });
  return patched;
}

}  // namespace patchvet
