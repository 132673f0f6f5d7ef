// HumanEval, MBPP and EvalPlus.
#include <re2/re2.h>

#include "base/status.h"
#include "base/text.h"
#include "project/eval_support.h"

namespace patchvet::python {
namespace {

constexpr std::string_view kOpenTest = R"(import unittest

import solution


class Solution(unittest.TestCase):
    def test_is_defined(self):
        self.assertTrue(callable(solution.{}))
)";

void LearnFrom(const std::string& solution, const std::string& first_test, FunctionTask& task) {
  static const LazyRE2 kDefinition = {R"((?m)^def\s+(\w+))"};
  for (const std::string_view line : Lines(solution)) {
    if (line.starts_with("import ")) task.trusted.append(line) += '\n';
  }
  // Of the solution's functions, the one that the first test calls outermost.
  std::vector<std::string> names;
  re2::StringPiece rest(solution);
  for (std::string name; RE2::FindAndConsume(&rest, *kDefinition, &name);) names.push_back(name);
  RE2::PartialMatch(first_test, "\\b(" + Join(names, "|") + ")\\s*\\(", &task.entry_point);
}

// The function's heading and what it is to do, with no body.
std::string StubOf(const FunctionTask& task, const std::string& solution) {
  const RE2 heading("(?m)^(def\\s+" + RE2::QuoteMeta(task.entry_point) + "\\s*\\([^\r\n]*)");
  if (RE2::PartialMatch(task.prompt, heading)) return task.prompt;
  std::string line = fmt::format("def {}(*arguments):", task.entry_point);
  RE2::PartialMatch(solution, heading, &line);
  return fmt::format("{}{}:\n    raise NotImplementedError\n", task.prompt,
                     line.substr(0, line.find(')') + 1));
}

FunctionProject ProjectFor(const FunctionTask& task, const std::string& solution) {
  return {.file = "solution.py",
          .stub = StubOf(task, solution),
          .test_file = "test_solution.py",
          .test = fmt::format(kOpenTest, task.entry_point),
          .test_command = "python3 -m unittest",
          .test_id = "test_solution.Solution.test_is_defined"};
}

std::optional<std::string> ProgramIn(const FunctionTask& task, const std::string& reply) {
  static const LazyRE2 kFenced = {R"((?s)```[\w ]*\r?\n(.*?)```)"};
  const RE2 heading("(?m)^def\\s+" + RE2::QuoteMeta(task.entry_point) + "\\b");
  std::string code = reply;
  re2::StringPiece rest(reply);
  for (std::string block; RE2::FindAndConsume(&rest, *kFenced, &block);) {
    if (code == reply || RE2::PartialMatch(block, heading)) code = block;
  }
  const bool is_body = RE2::PartialMatch(code, R"(^\s*[ \t]\S)") && !task.prompt.empty();
  if (!is_body && !RE2::PartialMatch(code, heading)) return std::nullopt;
  // The prompt's imports and helpers stay, and a later definition replaces its own.
  return task.prompt + (is_body ? "" : "\n") + code;
}

}  // namespace

const FunctionSupport& Functions() {
  static const auto* const kSupport = new FunctionSupport{
      .title = "Python",
      .setting = "python",
      .interpreter = "python3",
      .checker = "ecosystems/python/eval/patchvet_checker.py",
      // The order of a set is then the same each time, and NumPy starts no threads.
      .env = {"PYTHONHASHSEED=0", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"},
      .probe = {.prompt = "def f(): return 1", .entry_point = "f", .test = "assert f() == 1"},
      .learn = LearnFrom,
      .project_for = ProjectFor,
      .program_in = ProgramIn};
  return *kSupport;
}

}  // namespace patchvet::python
