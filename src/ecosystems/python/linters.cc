#include <algorithm>
#include <set>

#include "base/document.h"
#include "base/trees.h"
#include "gates/linters/linter.h"

namespace patchvet::python {
namespace {

bool SetsUpRuff(const GateInput& input, std::string_view folder) {
  return Contains(TextOf(input.base, folder, "pyproject.toml"), "[tool.ruff");
}

Tools::Command RuffCommand(const LintJob& job, const FileTree& side) {
  // A project's settings may turn fixing on, which would hide what was fixed.
  return OnTargets({"check", "--no-cache", "--no-fix", "--no-fix-only", "--force-exclude",
                    "--output-format=json-lines"},
                   job.FilesIn(side));
}

std::vector<Diagnostic> ParseRuff(const v1::RunResult& run) {
  std::vector<Diagnostic> diagnostics;
  for (const std::string_view line : Lines(run.stdout())) {
    const Document entry = ParseJson(line).value_or(Document());
    if (!entry["filename"].present) continue;
    const std::string& code = entry["code"].text;
    diagnostics.push_back({.path = entry["filename"].text,
                           .line = entry["location"]["row"].Number(),
                           .column = entry["location"]["column"].Number(),
                           .end_line = entry["end_location"]["row"].Number(),
                           .end_column = entry["end_location"]["column"].Number(),
                           .code = code,
                           .message = entry["message"].text,
                           .stops_analysis = code.empty() || code == "invalid-syntax"});
  }
  return diagnostics;
}

// Ruff's default rules grow from release to release, so a project that names no rules may never
// have met those of the installed one.
void SoftenNewDefaults(const LintJob& job, std::vector<Diagnostic>& diagnostics) {
  const auto read = [&](std::string_view name) {
    return ParseToml(TextOf(job.input.base, job.folder, name)).value_or(Document());
  };
  std::vector<std::string> chosen = {"E4", "E7", "E9", "F"};
  for (const Document& top :
       {read("ruff.toml"), read(".ruff.toml"), read("pyproject.toml")["tool"]["ruff"]}) {
    for (const Document* table : {&top, &top["lint"]}) {
      for (const char* key : {"select", "extend", "required-version"}) {
        if ((*table)[key].present) return;
      }
      for (const Document& rule : (*table)["extend-select"].items) chosen.push_back(rule.text);
    }
  }
  static const LazyRE2 kCode = {R"(([A-Z]+)\d+)"};
  for (Diagnostic& diagnostic : diagnostics) {
    std::string group;
    if (!RE2::FullMatch(diagnostic.code, *kCode, &group)) continue;
    // "F" stands for F401 and not for FURB101, but "PL" for PLR1730.
    const auto covers = [&](const std::string& rule) {
      return rule == "ALL" ||
             (diagnostic.code.starts_with(rule) && (rule.starts_with(group) || rule == "PL"));
    };
    if (std::ranges::none_of(chosen, covers)) diagnostic.severity = v1::Severity::WARNING;
  }
}

// What the settings say about which files are checked.
struct MypyScope {
  bool names_targets = false;
  std::vector<std::string> exclude;  // Regular expressions.
};

MypyScope ScopeOfIni(std::string_view text) {
  MypyScope scope;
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

MypyScope ScopeOfToml(const Document& table) {
  MypyScope scope{.names_targets = table["files"].present || table["packages"].present ||
                                   table["modules"].present,
                  .exclude = {table["exclude"].text}};
  for (const Document& pattern : table["exclude"].items) scope.exclude.push_back(pattern.text);
  return scope;
}

// In the order in which mypy looks. Empty if `folder` does not configure it.
std::optional<MypyScope> ReadMypyScope(const GateInput& input, std::string_view folder) {
  for (const std::string_view name : {"mypy.ini", ".mypy.ini"}) {
    if (HasAnyOf(input.base, folder, name)) return ScopeOfIni(TextOf(input.base, folder, name));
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
std::vector<std::string> MypyTargets(const LintJob& job, const FileTree& side,
                                     const MypyScope& scope) {
  const auto is_checked = [](std::string_view path) {
    return !IsPartOfTests(path) && !IsSampleMaterial(path) && path != "setup.py";
  };
  std::set<std::string> targets;
  std::set<std::string_view> plain_folders;
  for (const std::string_view file : job.files) {
    if (!is_checked(file)) continue;
    std::string_view package = file;
    while (!Parent(package).empty() && IsImportPackage(side, JoinPath(job.folder, Parent(package))))
      package = Parent(package);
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

bool SetsUpMypy(const GateInput& input, std::string_view folder) {
  return ReadMypyScope(input, folder).has_value();
}

Tools::Command MypyCommand(const LintJob& job, const FileTree& side) {
  std::vector<std::string> arguments = {"--cache-dir=/dev/null", "--no-pretty",
                                        "--no-color-output",     "--show-column-numbers",
                                        "--show-error-codes",    "--hide-error-end"};
  if (const auto python = job.input.tools.Find("python")) {
    arguments.push_back("--python-executable=" + *python);
  }
  const MypyScope scope = ReadMypyScope(job.input, job.folder).value_or(MypyScope());
  if (scope.names_targets) return {.argv = arguments};
  return OnTargets(arguments, MypyTargets(job, side, scope));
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

std::span<const Linter> Linters() {
  static const auto* const kLinters = new std::vector<Linter>{
      {.name = "ruff",
       .programs = "ruff",
       .settings_files = "ruff.toml .ruff.toml pyproject.toml",
       .extensions = ".py .pyi",
       .configured_by = "ruff.toml .ruff.toml",
       .is_configured_in = SetsUpRuff,
       .command = RuffCommand,
       .parse = ParseRuff,
       .soften = SoftenNewDefaults},
      {.name = "mypy",
       .failure = v1::Failure::TYPE_CHECK,
       .programs = "mypy",
       .settings_files = "mypy.ini .mypy.ini pyproject.toml setup.cfg",
       .extensions = ".py .pyi",
       .is_configured_in = SetsUpMypy,
       .command = MypyCommand,
       .parse = ParseMypy},
  };
  return *kLinters;
}

}  // namespace patchvet::python
