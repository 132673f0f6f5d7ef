#include <algorithm>
#include <set>

#include "base/trees.h"
#include "gates/linters/linter.h"

namespace patchvet::go {
namespace {

bool IsVetted(const GateInput& /*input*/, std::string_view path) {
  return path.ends_with(".go") && !HasComponent(path, "testdata") && !HasComponent(path, "vendor");
}

// go vet has no settings file, so a project shows that it uses it by running it.
bool SetsUpVet(const GateInput& input, std::string_view folder) {
  return HasAnyOf(input.base, folder, "go.mod") &&
         (IsAskedFor(input, "go-vet") ||
          HasAnyOf(input.base, folder,
                   ".golangci.yml .golangci.yaml .golangci.toml .golangci.json") ||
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

std::vector<Diagnostic> ParseVet(const v1::RunResult& run) {
  static const LazyRE2 kLacksModule = {
      R"(GOPROXY=off|no required module|go\.sum|could not import|cannot find module)"};
  constexpr std::string_view kCompileError = "vet: ";
  std::vector<Diagnostic> diagnostics = ParseDiagnosticLines(run.stderr());
  for (Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.path.starts_with(kCompileError)) {
      diagnostic.path.erase(0, kCompileError.size());
      diagnostic.failure = v1::Failure::BUILD;
      diagnostic.stops_analysis = true;
    }
    if (Finds(kLacksModule, diagnostic.message)) {
      diagnostic.doubt = Diagnostic::Doubt::kMissingImport;
      diagnostic.stops_analysis = true;
    }
  }
  return diagnostics;
}

}  // namespace

std::span<const Linter> Linters() {
  static const auto* const kLinters = new std::vector<Linter>{
      {.name = "go-vet",
       .programs = "go",
       .columns = ColumnUnit::kBytes,
       .concerns = IsVetted,
       .is_configured_in = SetsUpVet,
       .command = GoVetCommand,
       .parse = ParseVet},
  };
  return *kLinters;
}

}  // namespace patchvet::go
