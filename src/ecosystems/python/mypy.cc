#include <set>

#include <re2/re2.h>

#include "base/document.h"
#include "base/trees.h"
#include "gates/file_kinds.h"
#include "gates/linters/linter.h"
#include "gates/tree_text.h"

namespace patchvet {
namespace {

// What the settings say about which files are checked.
struct Scope {
  bool names_targets = false;
  std::vector<std::string> exclude;  // Regular expressions.
};

Scope ScopeOfIni(std::string_view text) {
  Scope scope;
  bool in_section = false;
  for (const std::string_view line : Lines(text)) {
    if (line.starts_with('[')) in_section = Trim(line) == "[mypy]";
    const size_t sign = line.find_first_of("=:");
    if (!in_section || sign == std::string_view::npos) continue;
    const std::string_view key = Trim(line.substr(0, sign));
    scope.names_targets |= IsOneOf(key, "files packages modules");
    if (key == "exclude") scope.exclude.emplace_back(Trim(line.substr(sign + 1)));
  }
  return scope;
}

Scope ScopeOfToml(const Document& table) {
  Scope scope{.names_targets =
                  table["files"].present || table["packages"].present || table["modules"].present,
              .exclude = {table["exclude"].text}};
  for (const Document& pattern : table["exclude"].items) scope.exclude.push_back(pattern.text);
  return scope;
}

// In the order in which mypy looks. Empty if `folder` does not configure it.
std::optional<Scope> ReadScope(const GateInput& input, std::string_view folder) {
  for (const std::string_view name : {"mypy.ini", ".mypy.ini"}) {
    if (BaseHasAny(input, folder, name)) return ScopeOfIni(TextOf(input.base, folder, name));
  }
  if (const std::string text = TextOf(input.base, folder, "pyproject.toml");
      Contains(text, "[tool.mypy")) {
    return ScopeOfToml(ParseToml(text).value_or(Document())["tool"]["mypy"]);
  }
  const std::string text = TextOf(input.base, folder, "setup.cfg");
  return Contains(text, "[mypy]") ? std::optional(ScopeOfIni(text)) : std::nullopt;
}

// The whole package of each changed module, or the modules beside it, since that is where a
// changed signature breaks callers. Few projects check tests without saying so.
std::vector<std::string> Targets(const LintJob& job, const FileTree& side, const Scope& scope) {
  const auto is_package = [&](std::string_view folder) {
    return side.Mode(JoinPath(JoinPath(job.folder, folder), "__init__.py")).has_value();
  };
  const auto is_checked = [](std::string_view path) {
    return !IsPartOfTests(path) && !IsSampleMaterial(path) && path != "setup.py";
  };
  std::set<std::string> targets;
  std::set<std::string_view> plain_folders;
  for (const std::string_view file : job.files) {
    if (!is_checked(file)) continue;
    std::string_view package = file;
    while (!Parent(package).empty() && is_package(Parent(package))) package = Parent(package);
    if (package != file) targets.insert(std::string(package) + "/");
    if (package == file) plain_folders.insert(Parent(file));
  }
  for (const std::string_view folder : plain_folders) {
    for (const std::string& path : PathsBelow(side.Paths(), JoinPath(job.folder, folder))) {
      std::string name = RelativePath(path, job.folder);
      if (Parent(name) == folder && Extension(name) == ".py" && is_checked(name)) {
        targets.insert(std::move(name));
      }
    }
  }
  // mypy does not apply `exclude` to what its command line names.
  for (const std::string& pattern : scope.exclude) {
    const RE2 excluded(pattern, RE2::Quiet);
    if (pattern.empty() || !excluded.ok()) continue;
    std::erase_if(targets,
                  [&](const std::string& path) { return RE2::PartialMatch(path, excluded); });
  }
  std::vector<std::string> arguments;
  arguments.reserve(targets.size());
  for (const std::string& target : targets) arguments.push_back("./" + target);
  return arguments;
}

Tools::Command MypyCommand(const LintJob& job, const FileTree& side) {
  std::vector<std::string> arguments = {"--cache-dir=/dev/null", "--no-pretty",
                                        "--no-color-output",     "--show-column-numbers",
                                        "--show-error-codes",    "--hide-error-end"};
  if (const auto python = job.input.tools.Find("python")) {
    arguments.push_back("--python-executable=" + *python);
  }
  const Scope scope = ReadScope(job.input, job.folder).value_or(Scope());
  if (scope.names_targets) return {.argv = arguments};
  return OnTargets(arguments, Targets(job, side, scope));
}

std::vector<Diagnostic> ParseMypy(const v1::RunResult& run) {
  std::vector<Diagnostic> diagnostics = ParseDiagnosticLines(run.stdout());
  for (Diagnostic& diagnostic : diagnostics) {
    diagnostic.stops_analysis = run.exit_code() == 2;
    if (diagnostic.code.starts_with("import")) {
      diagnostic.doubt = Diagnostic::Doubt::kMissingImport;
    } else if (IsOneOf(diagnostic.code,
                       "misc no-any-return no-any-unimported untyped-decorator unused-ignore")) {
      diagnostic.doubt = Diagnostic::Doubt::kFollowsFromImports;
    }
  }
  return diagnostics;
}

}  // namespace

Linter Mypy() {
  return {.name = "mypy",
          .failure = v1::Failure::TYPE_CHECK,
          .programs = "mypy",
          .settings_files = {"mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"},
          .concerns = WithExtension(".py .pyi"),
          .is_configured_in =
              [](const GateInput& input, std::string_view folder) {
                return ReadScope(input, folder).has_value();
              },
          .command = MypyCommand,
          .parse = ParseMypy};
}

}  // namespace patchvet
