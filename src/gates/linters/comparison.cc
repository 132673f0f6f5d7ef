#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/finding.h"
#include "gates/cancel_matches.h"
#include "gates/linters/lint_run.h"

namespace patchvet {
namespace {

using Side = Tools::Side;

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

bool IsOnAddedLine(const Diagnostic& diagnostic, std::span<const ChangedFile> files) {
  const auto file =
      std::ranges::lower_bound(files, std::string_view(diagnostic.path), {}, &ChangedFile::path);
  return file != files.end() && file->path == diagnostic.path &&
         file->Adds(diagnostic.line, diagnostic.line);
}

// Those of `patched` that have no counterpart in `base`, in order of path and line. Lines may
// have shifted, been edited or moved to another file.
std::vector<Diagnostic> NewDiagnostics(std::vector<Diagnostic> base,
                                       std::vector<Diagnostic> patched,
                                       std::span<const ChangedFile> files) {
  FollowRenames(files, base);
  // Of several that are alike, the one left over should be the one that the patch wrote.
  std::ranges::partition(
      patched, [&](const Diagnostic& diagnostic) { return !IsOnAddedLine(diagnostic, files); });
  for (const Likeness& likeness : kFromStrictToLoose) {
    CancelMatches(base, patched, [&](const Diagnostic& found) { return Key(found, likeness); });
  }
  std::ranges::sort(patched, {}, [](const Diagnostic& diagnostic) {
    return std::tie(diagnostic.path, diagnostic.line, diagnostic.column, diagnostic.message);
  });
  return patched;
}

std::vector<std::string_view> ChangedSettings(const Linter& linter, const GateInput& input) {
  std::vector<std::string_view> paths;
  for (const ChangedFile& file : input.files) {
    const std::string name = RelativePath(file.path, input.project);
    if (std::ranges::any_of(Split(linter.settings_files, ' '),
                            [&](std::string_view glob) { return GlobMatches(glob, name); })) {
      paths.push_back(file.path);
    }
  }
  return paths;
}

// Then the tool may need a package that is not installed yet.
bool ChangesAManifest(const GateInput& input) {
  return std::ranges::any_of(input.files, [](const ChangedFile& file) {
    return DecidesDependencies(file.path) || IsGenerated(file.path);
  });
}

v1::Finding ToolFailure(const Linter& linter, const LintJob& job, const LintRun& base,
                        const LintRun& patched) {
  const bool patch_broke_it = base.ran && base.failure.empty() && !ChangesAManifest(job.input);
  return MakeFinding({.rule = "linter-failed",
                      .severity = patch_broke_it ? v1::Severity::REVIEW : v1::Severity::WARNING,
                      .failure = linter.failure,
                      .message = fmt::format(
                          "{} {}: {}", linter.name,
                          patch_broke_it         ? "works on the base but not on the patch"
                          : base.failure.empty() ? "could not check the patch"
                                                 : "fails on the base too, so it checked nothing",
                          patched.failure)});
}

// Lowers to warnings what a gap in the installation may have caused.
void SoftenDoubts(std::vector<Diagnostic>& diagnostics) {
  std::set<std::string> with_gaps;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.doubt == Diagnostic::Doubt::kMissingImport) with_gaps.insert(diagnostic.path);
  }
  for (Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.doubt != Diagnostic::Doubt::kNone && with_gaps.contains(diagnostic.path)) {
      diagnostic.severity = std::min(diagnostic.severity, v1::Severity::WARNING);
    }
  }
}

// Whether a patch may relax a linter is for a person to say.
void MarkHiddenBySettings(const LintRun& as_it_stands, std::span<const std::string_view> settings,
                          std::vector<Diagnostic>& diagnostics) {
  std::set<std::tuple<std::string, uint32_t, std::string>> remaining;
  for (const Diagnostic& found : as_it_stands.diagnostics) {
    remaining.emplace(found.path, found.line, found.code);
  }
  for (Diagnostic& found : diagnostics) {
    if (found.severity != v1::Severity::ERROR ||
        remaining.contains({found.path, found.line, found.code})) {
      continue;
    }
    found.severity = v1::Severity::REVIEW;
    found.message += fmt::format(" (The patch's change to {} hides this.)", Join(settings, ", "));
  }
}

v1::Finding AsFinding(const Diagnostic& diagnostic, const Linter& linter) {
  return MakeFinding(
      {.rule = diagnostic.code.empty() ? linter.name : linter.name + "/" + diagnostic.code,
       .severity = diagnostic.severity,
       .failure = diagnostic.failure.value_or(linter.failure),
       .path = diagnostic.path,
       .line = diagnostic.line,
       .column = diagnostic.column,
       .end_line = diagnostic.end_line,
       .end_column = diagnostic.end_column,
       .message = diagnostic.message,
       .source_line = diagnostic.source_line});
}

}  // namespace

absl::Status CompareWithBase(const Linter& linter, const std::string& program, const LintJob& job,
                             std::vector<v1::Finding>& findings) {
  const std::vector<std::string_view> settings = ChangedSettings(linter, job.input);
  ASSIGN_OR_RETURN(LintRun patched, RunLinter(linter, program, job, Side::kPatched, settings));
  if (patched.diagnostics.empty() && patched.failure.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(LintRun base, RunLinter(linter, program, job, Side::kBase));
  if (!patched.failure.empty()) {
    findings.push_back(ToolFailure(linter, job, base, patched));
    return absl::OkStatus();
  }

  SoftenDoubts(patched.diagnostics);
  if (linter.soften) linter.soften(job, patched.diagnostics);
  std::vector<Diagnostic> added =
      NewDiagnostics(std::move(base.diagnostics), std::move(patched.diagnostics), job.input.files);
  // A patch that lets the tool get further uncovers old problems.
  if (base.partial || !base.failure.empty()) {
    std::erase_if(added,
                  [&](const Diagnostic& found) { return !IsOnAddedLine(found, job.input.files); });
  }
  if (!base.failure.empty()) {
    for (Diagnostic& found : added) {
      found.severity = std::min(found.severity, v1::Severity::WARNING);
    }
    findings.push_back(MakeFinding(
        {.rule = "linter-failed",
         .severity = v1::Severity::WARNING,
         .failure = linter.failure,
         .message = fmt::format("{} fails on the base, so its findings may be old ones: {}",
                                linter.name, base.failure)}));
  } else if (!added.empty() && !settings.empty()) {
    ASSIGN_OR_RETURN(const LintRun as_it_stands, RunLinter(linter, program, job, Side::kPatched));
    MarkHiddenBySettings(as_it_stands, settings, added);
  }
  for (const Diagnostic& diagnostic : added) findings.push_back(AsFinding(diagnostic, linter));
  return absl::OkStatus();
}

}  // namespace patchvet
