// SWE-bench names tests as its log parsers saw them: pytest's ids up to their first space, sympy's
// bare function names, and Django's "test_x (module.Class)".
#include <map>
#include <set>

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "base/shell.h"
#include "base/text.h"
#include "ecosystems/python/project/package.h"
#include "ecosystems/python/runners.h"
#include "project/eval_support.h"
#include "runners/captures.h"

namespace patchvet::python {

const FunctionSupport& Functions();

namespace {

using v1::TestStatus;

constexpr std::string_view kDjangoCommand =
    "PYTHONPATH=. python3 tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1 "
    "{modules}";

constexpr std::string_view kSympyCommand =
    "PYTHONWARNINGS=ignore::UserWarning,ignore::SyntaxWarning python3 bin/test -C --verbose "
    "{files}";

// In place of a leading python or pytest. A blank command is pytest.
std::string WithInterpreter(const std::string& command, const std::string& python) {
  static const LazyRE2 kStart = {
      R"((?s)\s*((?:\w+=\S*\s+)*)(?:python3?|(pytest|py\.test))(\s.*)?)"};
  const std::string program = QuoteForShell(python);
  if (Trim(command).empty()) return program + " -m pytest";
  const auto parts = WholeMatch<3>(command, *kStart);
  if (!parts) return command;
  const auto [variables, pytest, rest] = *parts;
  return fmt::format("{}{}{}{}", variables, program, pytest.empty() ? "" : " -m pytest", rest);
}

std::string WithModules(std::string command, const RepositoryTask& task,
                        const std::vector<std::string>& files) {
  if (command.empty() && task.repo == "django/django") command = kDjangoCommand;
  std::vector<std::string> modules;
  for (const std::string& file : files) {
    if (!file.ends_with(".py")) continue;
    std::string module = file.substr(0, file.size() - 3);
    if (module.starts_with("tests/") && Contains(command, "runtests.py")) module.erase(0, 6);
    std::ranges::replace(module, '/', '.');
    modules.push_back(QuoteForShell(module));
  }
  return absl::StrReplaceAll(command, {{"{modules}", Join(modules, " ")}});
}

std::optional<TestChoice> ChooseForPytest(const std::string& command, const RepositoryTask& task,
                                          const std::vector<std::string>& files,
                                          const FileTree& tree) {
  static const LazyRE2 kFunction = {R"((?m)^(?:async )?def (\w+))"};
  static const LazyRE2 kAnyTest = {R"((?m)^\s*(async )?def test|^class Test)"};
  const absl::StatusOr<ShellCommand> parsed = ShellCommand::Parse(command);
  if (!command.empty() && !(parsed.ok() && RunsPytest(*parsed))) return std::nullopt;
  TestChoice choice;
  std::multimap<std::string, std::string, std::less<>> functions;
  for (const std::string& file : files) {
    const std::string text = tree.Read(file).value_or(File()).content;
    if (!file.ends_with(".py") || !RE2::PartialMatch(text, *kAnyTest)) continue;
    choice.files.push_back(file);
    for (const auto& [name] : AllMatches<1>(text, *kFunction)) functions.emplace(name, file);
  }
  // A named test may need an unnamed one before it.
  choice.select = choice.files;
  for (const std::string& name : task.fail_to_pass) {
    const std::string function = name.substr(0, name.find('['));
    std::set<std::string> prefixes;
    if (std::ranges::count(files, FileInName(name)) > 0) prefixes.emplace();
    for (auto [it, end] = functions.equal_range(function); it != end; ++it) {
      prefixes.insert(it->second + "::");
    }
    if (prefixes.size() == 1 && !IsCutOff(name)) {
      choice.require.push_back(*prefixes.begin() + name);
    }
  }
  return choice;
}

// unittest prints the first line of a docstring in place of a test's name.
void FindDocstrings(const std::vector<std::string>& files, const FileTree& tree,
                    RepositoryTask& task) {
  static const LazyRE2 kPart = {
      R"re((?m)^class (\w+)|^ +(?:async )?def (test\w*)\([^)]*\):[^\n]*\n(?:\s*#.*\n)*\s*[rRuU]?(?:"""|'''|"|')\s*(.*?)\s*(?:"""|'''|"|')?\r?$)re"};
  for (const std::string& file : files) {
    const std::string text = file.ends_with(".py") ? tree.Read(file).value_or(File()).content : "";
    std::string owner;
    for (const auto& [kind, method, line] : AllMatches<3>(text, *kPart)) {
      if (!kind.empty()) owner = kind;
      // A mixin's tests run under the names of other classes.
      const bool is_inherited = RE2::PartialMatch(text, fmt::format(R"([(,]\s*{}\s*[,)])", owner));
      if (!method.empty())
        task.aliases.emplace(
            line, is_inherited ? fmt::format(".{}", method) : fmt::format(".{}.{}", owner, method));
    }
  }
}

bool IsSympy(const RepositoryTask& task) { return task.repo == "sympy/sympy"; }

// For sympy's runner. Other tests of the same files may fail, or never end.
std::string Keywords(const RepositoryTask& task) {
  constexpr size_t kLongest = 64 << 10;  // The command must fit one argument of a shell.
  std::string keywords;
  for (const auto* names : {&task.fail_to_pass, &task.pass_to_pass}) {
    if (!std::ranges::all_of(*names, IsVariableName)) return "";
    for (const std::string& name : *names) keywords += ' ' + name;
  }
  return keywords.empty() || keywords.size() > kLongest ? "" : " -k" + keywords;
}

// sympy has a runner of its own. Elsewhere, Python or pytest may be too old for our plugin, which
// a PYTHONPATH in the command keeps out.
std::string WithoutPlugin(const std::string& pytest, const RepositoryTask& task) {
  return IsSympy(task) ? std::string(kSympyCommand) + Keywords(task)
                       : "env PYTHONPATH=src " + pytest + " -rpfEx {files}";
}

v1::TestResult ResultOf(std::string_view id, const std::string& word) {
  v1::TestResult result;
  result.set_id(ToValidUtf8(Trim(id)));
  const std::string mark = AsciiLower(word);
  if (mark == "ok" || mark == "passed") {
    result.set_status(TestStatus::PASSED);
  } else if (mark == "skipped" || mark == "xfail") {
    result.set_status(TestStatus::SKIPPED);
    result.set_exception(mark);
  } else {
    result.set_status(TestStatus::FAILED);
    result.set_failure(mark.starts_with('e') ? v1::Failure::EXCEPTION : v1::Failure::ASSERTION);
    result.set_message("the log says " + word);
  }
  return result;
}

// The verbose output of unittest, Django, sympy's bin/test or pytest -rA.
std::vector<v1::TestResult> ResultsInLog(std::string_view log) {
  static const LazyRE2 kPytest = {R"((PASSED|FAILED|ERROR|XFAIL) (\S+::.*?)(?: - .*)?)"};
  static const LazyRE2 kSympy = {R"((test_\w+) (?:.* )?(ok|F|E)(?:\s+\[(?:OK|FAIL)\])?)"};
  static const LazyRE2 kUnittestStart = {R"((.+?) \.\.\.(?: +(.*))?)"};
  static const LazyRE2 kUnittestEnd = {R"((?:.* )?(ok|OK|FAIL|ERROR)|(skipped) .*)"};
  std::vector<v1::TestResult> results;
  std::string running;  // A test's own output can come between its name and its result.
  for (const std::string_view whole : Lines(log)) {
    std::string line(Trim(whole));
    std::string id;
    std::string word;
    if (RE2::FullMatch(line, *kPytest, &word, &id)) {
      results.push_back(ResultOf(id, word));
      continue;
    }
    if (std::string rest; RE2::FullMatch(line, *kUnittestStart, &id, &rest)) {
      running = id;
      line = rest;
    } else if (RE2::FullMatch(line, *kSympy, &id, &word)) {
      results.push_back(ResultOf(id, word));
      continue;
    }
    if (std::string skip; !running.empty() && RE2::FullMatch(line, *kUnittestEnd, &word, &skip)) {
      results.push_back(ResultOf(running, word + skip));
      running.clear();
    }
  }
  return results;
}

// "test_x (module.Class)", or since Python 3.11 "test_x (module.Class.test_x)", as its runner's id.
std::string DottedId(const std::string& name) {
  static const LazyRE2 kDescription = {R"((\w+) \(([\w.]+)\))"};
  std::string method;
  std::string place;
  if (!RE2::FullMatch(name, *kDescription, &method, &place)) return name;
  return place.ends_with('.' + method) ? place : place + '.' + method;
}

// As SWE-bench's parsers for some repositories rewrite the parameters.
std::string Rewritten(const std::string& id) {
  static const LazyRE2 kPath = {R"(\[/[^/*][^*]*(/[^/*]*\])$)"};
  std::string name =
      absl::StrReplaceAll(id, {{"MouseButton.LEFT", "1"}, {"MouseButton.RIGHT", "3"}});
  RE2::Replace(&name, *kPath, "[\\1");
  return name;
}

}  // namespace

std::span<const EvalSupport> Evaluation() {
  static const EvalSupport kSupport = {
      .functions = &Functions(),
      .with_interpreter = WithInterpreter,
      .complete_command = WithModules,
      .choose_tests = ChooseForPytest,
      .interpreter_of_its_time =
          [](const FileTree& tree) { return Package({tree, ""}).PythonOfItsTime(); },
      .find_aliases = FindDocstrings,
      .logging_command = WithoutPlugin,
      .has_own_runner = IsSympy,
      .read_log = ResultsInLog,
      .id_of_name = DottedId,
      .name_of_id = Rewritten,
      .is_named_whole = [](std::string_view id) { return Contains(id, ".py::"); }};
  return {&kSupport, 1};
}

}  // namespace patchvet::python
