#include <algorithm>
#include <set>

#include "base/trees.h"
#include "gates/linters/linter.h"
#include "gates/tree_text.h"

namespace patchvet {
namespace {

constexpr std::string_view kName = "go-vet";

bool Concerns(const GateInput& /*input*/, std::string_view path) {
  return path.ends_with(".go") && !HasComponent(path, "testdata") && !HasComponent(path, "vendor");
}

// go vet has no settings file, so a project shows that it uses it by running it.
bool IsConfiguredIn(const GateInput& input, std::string_view folder) {
  return BaseHasAny(input, folder, "go.mod") &&
         (IsAskedFor(input, kName) ||
          BaseHasAny(input, folder, ".golangci.yml .golangci.yaml .golangci.toml .golangci.json") ||
          AutomationRuns(input, folder, "go vet"));
}

Tools::Command GoVetCommand(const LintJob& job, const FileTree& side) {
  std::set<std::string_view> folders;
  for (const std::string& file : job.files) folders.insert(Parent(file));
  std::vector<std::string> packages;
  for (const std::string_view name : folders) {
    const std::string folder = JoinPath(job.folder, name);
    const auto is_source = [&](const std::string& path) {
      return path.ends_with(".go") && Parent(path) == folder;
    };
    if (std::ranges::any_of(PathsBelow(side.Paths(), folder), is_source)) {
      packages.push_back(JoinPath(".", name));
    }
  }
  // It compiles the packages only for their types.
  Tools::Command command = OnTargets({"vet", "-gcflags=-l -dwarf=false"}, packages);
  command.env = {"GOPROXY=off", "GOTOOLCHAIN=local"};
  command.builder = "go";
  return command;
}

bool LacksModule(std::string_view message) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"GOPROXY=off", "no required module", "go.sum",
                                              "could not import", "cannot find module"},
      [&](std::string_view sign) { return Contains(message, sign); });
}

std::vector<Diagnostic> Parse(const v1::RunResult& run) {
  constexpr std::string_view kCompileError = "vet: ";
  std::vector<Diagnostic> diagnostics = ParseDiagnosticLines(run.stderr());
  for (Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.path.starts_with(kCompileError)) {
      diagnostic.path.erase(0, kCompileError.size());
      diagnostic.failure = v1::Failure::BUILD;
      diagnostic.stops_analysis = true;
    }
    if (LacksModule(diagnostic.message)) {
      diagnostic.doubt = Diagnostic::Doubt::kMissingImport;
      diagnostic.stops_analysis = true;
    }
  }
  return diagnostics;
}

}  // namespace

Linter GoVet() {
  return {.name = std::string(kName),
          .programs = "go",
          .columns = ColumnUnit::kBytes,
          .concerns = Concerns,
          .is_configured_in = IsConfiguredIn,
          .command = GoVetCommand,
          .parse = Parse};
}

}  // namespace patchvet
