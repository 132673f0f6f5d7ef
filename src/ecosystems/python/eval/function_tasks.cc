// Data sets of functions and programs.
#include <re2/re2.h>

#include "base/status.h"
#include "base/text.h"
#include "project/eval_support.h"
#include "runners/captures.h"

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

std::optional<std::string> CodeIn(const FunctionTask& task, const std::string& text) {
  static const LazyRE2 kBlock = {
      R"((?ms)^([ \t]*)(?:`{3,}|~{3,}|<source>)[ \t]*([\w+-]*)[^\n]*\n(.*?)(?:^[ \t]*(?:`{3,}|~{3,}|</source>)[ \t\r]*$|\z))"};
  // Before a fence, these show that the text is itself a program.
  static const LazyRE2 kCode = {
      R"((?m)^(def \w+\(|class \w+[(:]|import \w+\r?$|from [\w.]+ import )|"""|\A\s*(  |\t)\S)"};
  constexpr std::string_view kThought = "</think>";
  const size_t thought = text.rfind(kThought);
  const std::string reply =
      thought == std::string::npos ? text : text.substr(thought + kThought.size());
  const std::string before =
      reply.substr(0, std::min({reply.find("```"), reply.find("~~~"), reply.find("<source>")}));
  if (RE2::PartialMatch(std::string(Trim(before)).empty() ? "" : before, *kCode) &&
      thought == std::string::npos)
    return std::nullopt;
  const RE2 heading("(?m)^\\s*def\\s+" + RE2::QuoteMeta(task.entry_point) + "\\b");
  // The last that defines the function, or else the last in Python. Others show its use or output.
  std::optional<std::string> code;
  int best = 0;
  for (const auto& [indent, language, block] : AllMatches<3>(reply, *kBlock)) {
    const int rank = !task.entry_point.empty() && RE2::PartialMatch(std::string(block), heading) ? 3
                     : AsciiLower(language).starts_with("py")                                    ? 2
                                                              : 1;
    if (rank < best || (rank == 1 && code && block.size() < code->size())) continue;
    best = rank;
    code = block;
    RE2::GlobalReplace(&*code, fmt::format("(?m)^{}", indent), "");
  }
  return code;
}

std::optional<std::string> ProgramIn(const FunctionTask& task, const std::string& reply) {
  const RE2 heading("(?m)^def\\s+" + RE2::QuoteMeta(task.entry_point) + "\\b");
  const std::string code = CodeIn(task, reply).value_or(reply);
  const bool is_body = RE2::PartialMatch(code, R"(^\s*[ \t]\S)") && !task.prompt.empty();
  if (!is_body && !RE2::PartialMatch(code, heading)) return std::nullopt;
  // The prompt's imports and helpers stay, and a later definition replaces its own.
  if (is_body) return task.prompt + code;
  static const LazyRE2 kFuture = {R"((?m)^from __future__ import .*\n)"};
  std::string rest = code;
  RE2::GlobalReplace(&rest, *kFuture, "\n");
  return (rest != code ? "from __future__ import annotations\n" : "") + task.prompt +
         (Trim(task.prompt).ends_with(':') ? "    pass\n" : "\n") + rest;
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
      .check_mark = "def check(",
      .cases_mark = "TestCase",
      .learn = LearnFrom,
      .project_for = ProjectFor,
      .code_in = CodeIn,
      .program_in = ProgramIn};
  return *kSupport;
}

}  // namespace patchvet::python
