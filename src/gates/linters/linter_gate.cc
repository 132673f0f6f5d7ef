#include <algorithm>
#include <map>

#include "base/finding.h"
#include "gates/built_in_gates.h"
#include "gates/linters/lint_run.h"
#include "gates/severities.h"

namespace patchvet {
namespace {

// A table with a command replaces the built-in linter of its name.
absl::StatusOr<std::vector<Linter>> AllLinters(const v1::Settings& settings) {
  std::vector<Linter> linters;
  for (const Linter* linter : AllOf<&Ecosystem::linters>()) linters.push_back(*linter);
  for (const v1::LinterSettings& table : settings.linters()) {
    if (table.name().empty() || Contains(table.name(), "/")) {
      return InvalidArgument("each [[linters]] table needs a `name`, with no \"/\" in it");
    }
    if (!Trim(table.command()).empty()) {
      std::erase_if(linters, [&](const Linter& linter) { return linter.name == table.name(); });
      linters.push_back(UsersLinter(table));
    } else if (std::ranges::find(linters, table.name(), &Linter::name) == linters.end()) {
      return InvalidArgument("the linter `{}` is not built in, so it needs a `command`",
                             table.name());
    }
  }
  return linters;
}

// Groups the changed files by the nearest folder that configures the linter.
std::vector<LintJob> PlanJobs(const Linter& linter, const GateInput& input) {
  std::map<std::string_view, bool> configured;
  const auto is_configured = [&](std::string_view folder) {
    const auto [known, is_new] = configured.emplace(folder, false);
    if (is_new) {
      known->second = HasAnyOf(input.base, folder, linter.configured_by) ||
                      (linter.is_configured_in && linter.is_configured_in(input, folder));
    }
    return known->second;
  };
  std::map<std::string_view, std::vector<std::string>> files;
  for (const ChangedFile& file : input.files) {
    if (linter.concerns ? !linter.concerns(input, file.path)
                        : !IsOneOf(Extension(file.path), linter.extensions))
      continue;
    const std::vector<std::string_view> folders = FoldersUpFrom(Parent(file.path));
    auto folder = std::ranges::find_if(folders, is_configured);
    if (folder == folders.end() && IsAskedFor(input, linter.name)) {
      folder = std::ranges::find(folders, input.project);
    }
    // The settings of a sample project inside the tree are not this project's.
    if (folder == folders.end() ||
        IsSampleMaterial(RelativePath(JoinPath(*folder, "settings"), input.project))) {
      continue;
    }
    files[*folder].push_back(RelativePath(file.path, *folder));
  }
  std::vector<LintJob> jobs;
  jobs.reserve(files.size());
  for (auto& [folder, names] : files) {
    jobs.push_back({input, std::string(folder), std::move(names)});
  }
  return jobs;
}

// A package below the project's folder may have a version of its own.
std::optional<std::string> FindProgram(const Linter& linter, const LintJob& job) {
  Tools& tools = job.input.tools;
  for (const std::string_view name : Split(linter.programs, ' ')) {
    for (const std::string_view programs : AllListed(&FileConventions::local_programs)) {
      const std::string folder = JoinPath(JoinPath(tools.Root(), job.folder), programs);
      if (auto program = tools.Find(JoinPath(folder, name))) return program;
    }
    if (auto program = tools.Find(name)) return program;
  }
  return std::nullopt;
}

v1::Finding NotInstalled(const Linter& linter) {
  return MakeFinding(
      {.rule = "linter-missing",
       .severity = v1::Severity::NOTE,
       .failure = linter.failure,
       .message = fmt::format("The project configures {}, but it is not installed and was not run.",
                              linter.name)});
}

class LinterGate final : public Gate {
 public:
  std::string_view Name() const override { return "linters"; }

  absl::StatusOr<std::vector<v1::Finding>> Check(const GateInput& input) override {
    ASSIGN_OR_RETURN(const std::vector<Linter> linters, AllLinters(input.settings));
    std::vector<v1::Finding> findings;
    for (const Linter& linter : linters) {
      if (IsOff(input.settings, linter.name)) continue;
      bool is_missing = false;
      for (const LintJob& job : PlanJobs(linter, input)) {
        const std::optional<std::string> program = FindProgram(linter, job);
        if (program) RETURN_IF_ERROR(CompareWithBase(linter, *program, job, findings));
        is_missing |= !program;
      }
      if (is_missing) findings.push_back(NotInstalled(linter));
    }
    return findings;
  }
};

}  // namespace

std::unique_ptr<Gate> MakeLinterGate() { return std::make_unique<LinterGate>(); }

std::vector<std::string> LinterRuleNames(const v1::Settings& settings) {
  std::vector<std::string> names = {"linter-missing", "linter-failed"};
  for (const Linter* linter : AllOf<&Ecosystem::linters>()) names.push_back(linter->name);
  for (const v1::LinterSettings& table : settings.linters()) names.push_back(table.name());
  return names;
}

}  // namespace patchvet
