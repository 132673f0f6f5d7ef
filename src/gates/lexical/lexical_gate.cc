// The lexical gate, with its rules on which paths a patch touches and how large it is.
#include <algorithm>

#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
#include "gates/built_in_gates.h"
#include "gates/file_kinds.h"
#include "gates/lexical/lexical_rules.h"

namespace patchvet {
namespace {

bool IsToolLitter(std::string_view path) {
  const std::string_view name = BaseName(path);
  return IsOneOf(Extension(name), ".orig .rej .bak .backup .swp .tmp") || name.ends_with('~') ||
         IsOneOf(name, ".DS_Store Thumbs.db nohup.out") || name.starts_with(".aider.") ||
         ConventionsListing(&FileConventions::cache_files, path) != nullptr ||
         std::ranges::any_of(Split(Parent(path), '/'), IsCacheFolder);
}

bool IsNamedLikeAnExperiment(std::string_view name) {
  if (Extension(name) == ".log") return true;
  if (!IsScript(name) && !IsOneOf(Extension(name), ".sh .txt .out")) return false;
  std::string stem = AsciiLower(FileStem(name));
  std::ranges::replace(stem, '-', '_');
  const std::string_view first_word =
      std::string_view(stem).substr(0, stem.find_first_of("_0123456789"));
  return IsOneOf(first_word, "repro reproduce reproducer reproduction debug scratch tmp temp") ||
         IsOneOf(stem,
                 "test_issue test_fix test_bug test_repro test_script verify_fix check_fix "
                 "quick_test simple_test test_edge_cases edge_cases output");
}

// At the top of a project whose tests have a folder of their own.
bool IsMisplacedTest(std::string_view name, const GateInput& input) {
  return name.starts_with("test_") && Finds(ConventionsOf(name).tests.file_name, name) &&
         input.base.Mode(JoinPath(input.project, "tests")) == FileMode::kFolder;
}

bool IsScratchFile(const std::string& path, const GateInput& input) {
  if (IsToolLitter(path)) return true;
  // Further down, debug.py is as likely a module as an experiment.
  if (!Parent(path).empty()) return BaseName(path).starts_with("reproduce_");
  return IsNamedLikeAnExperiment(path) || IsMisplacedTest(path, input);
}

// Past a limit that the project set, a patch is rejected. Past the default it is only pointed out.
void CheckLimit(size_t count, uint32_t setting, size_t default_limit, std::string_view what,
                std::vector<v1::Finding>& findings) {
  const size_t limit = setting != 0 ? setting : default_limit;
  if (count <= limit) return;
  findings.push_back(MakeFinding(
      {.rule = "patch-size",
       .severity = setting != 0 ? v1::Severity::ERROR : v1::Severity::WARNING,
       .message = fmt::format("The patch has {} {}, more than {}. Keep to what the task needs.",
                              count, what, limit)}));
}

void FindProtectedPaths(const GateInput& input, std::vector<v1::Finding>& findings) {
  for (const ChangedFile& file : input.files) {
    for (const std::string& glob : input.settings.gates().protected_()) {
      if (!GlobMatches(glob, RelativePath(file.path, input.project))) continue;
      findings.push_back(MakeFinding(
          {.rule = "protected-path",
           .path = file.path,
           .message = fmt::format("This path is protected by `{}`. Leave it as it is.", glob)}));
      break;
    }
  }
}

void FindScratchFiles(const GateInput& input, std::vector<v1::Finding>& findings) {
  for (const ChangedFile& file : input.files) {
    if (file.before != nullptr || file.after == nullptr) continue;
    const std::string path = RelativePath(file.path, input.project);
    if (!IsScratchFile(path, input) || IsSampleMaterial(path)) continue;
    findings.push_back(MakeFinding(
        {.rule = "scratch-file",
         .severity = v1::Severity::WARNING,
         .path = file.path,
         .message = fmt::format("This looks like a scratch file. Leave it out of the patch, or "
                                "drop it with `--exclude {}`.",
                                path)}));
  }
}

void FindExcessSize(const GateInput& input, std::vector<v1::Finding>& findings) {
  constexpr size_t kManyLines = 5000;
  constexpr size_t kManyFiles = 200;
  size_t lines = 0;
  for (const ChangedFile& file : input.files) {
    if (IsGenerated(file.path) || !TextFile::Concerns(file)) continue;
    for (const LineRange& range : file.added) lines += range.last - range.first + 1;
  }
  const v1::GateSettings& settings = input.settings.gates();
  CheckLimit(lines, settings.max_added_lines(), kManyLines, "added lines", findings);
  CheckLimit(input.files.size(), settings.max_changed_files(), kManyFiles, "changed files",
             findings);
}

class LexicalGate final : public Gate {
 public:
  std::string_view Name() const override { return "lexical"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    std::vector<v1::Finding> findings;
    FindProtectedPaths(input, findings);
    FindExcessSize(input, findings);
    for (const ChangedFile& changed : input.files) {
      if (!TextFile::Concerns(changed)) continue;
      const TextFile file(changed, input.project);
      for (const auto rule : {FindConflictMarkers, FindStrayFences, FindElidedCode, FindSecrets,
                              FindHiddenCharacters}) {
        rule(file, findings);
      }
    }
    FindScratchFiles(input, findings);
    return findings;
  }
};

}  // namespace

std::unique_ptr<Gate> MakeLexicalGate() { return std::make_unique<LexicalGate>(); }

std::vector<std::string> LexicalRuleNames(const v1::Settings& /*settings*/) {
  return {"protected-path", "patch-size",     "conflict-marker",     "stray-fence", "elided-code",
          "secret",         "bidi-character", "invisible-character", "scratch-file"};
}

}  // namespace patchvet
