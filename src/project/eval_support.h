// What `eval` needs of an ecosystem to grade the public data sets that are written for it.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/files.h"
#include "patchvet/v1/verdict.pb.h"
#include "project/ecosystem.h"

namespace patchvet {

// A function to write, and its tests.
struct FunctionTask {
  std::string prompt;  // The code that a `completion` continues.
  std::string entry_point;
  std::string test;     // A program that ends without an exception if the function is right, or
                        // the data set's row, where the tests are data.
  std::string trusted;  // Defines the helpers and modules that `test` takes from the solution.
};

// A project in which a generator can write the function. Its only test is that it is defined.
struct FunctionProject {
  std::string file, stub;
  std::string test_file, test;
  std::string test_command, test_id;
};

struct FunctionSupport {
  std::string_view title;        // For messages.
  std::string_view setting;      // The field and the flag by which the user names an interpreter.
  std::string_view interpreter;  // The default. In an environment's folder it is below bin/.
  // The embedded script that runs samples. The others of its folder are put beside it.
  std::string_view checker;
  std::vector<std::string> env;
  FunctionTask probe;  // Its prompt passes its test.
  // What a data set's `test` holds if it defines check(candidate), and if it has test cases.
  std::string_view check_mark, cases_mark;
  // Fills in `entry_point` and `trusted`, for a data set that gives only a solution and tests.
  void (*learn)(const std::string& solution, const std::string& first_test, FunctionTask& task);
  FunctionProject (*project_for)(const FunctionTask& task, const std::string& solution);
  // The code in a reply with prose and fences. Empty if the text is not such a reply.
  std::optional<std::string> (*code_in)(const FunctionTask& task, const std::string& text);
  // The whole program, if a reply is the function's bare code or its body.
  std::optional<std::string> (*program_in)(const FunctionTask& task, const std::string& reply);
};

// A task in a repository, with its tests named as SWE-bench's log parsers saw them.
struct RepositoryTask {
  std::vector<std::string> fail_to_pass;
  std::vector<std::string> pass_to_pass;
  std::string repo;
  // For a name that is a test's description: how its id ends.
  std::multimap<std::string, std::string> aliases;
};

// The file that such a name starts with. Empty if there is none.
inline std::string_view FileInName(std::string_view name) {
  const size_t end = name.substr(0, name.find('[')).find("::");
  return end == std::string_view::npos ? std::string_view() : name.substr(0, end);
}

// The parsers end a name at its first space, even within its parameters.
inline bool IsCutOff(std::string_view name) {
  return std::ranges::count(name, '[') > std::ranges::count(name, ']');
}

struct TestChoice {
  std::vector<std::string> select;   // The named tests' functions, or else their files.
  std::vector<std::string> require;  // Those of FAIL_TO_PASS that are known for certain.
  std::vector<std::string> files;    // Those that hold tests.
};

// Every field is optional. `files` are those that may hold the named tests. In the commands that
// are returned, eval fills in "{files}".
struct EvalSupport {
  using Files = std::vector<std::string>;

  const FunctionSupport* functions = nullptr;
  // `command`, which may be blank, with the user's interpreter in place of the default one.
  std::string (*with_interpreter)(const std::string& command, const std::string& path) = nullptr;
  // `command` with the ecosystem's placeholders filled in; if empty, the repository's usual one.
  std::string (*complete_command)(std::string command, const RepositoryTask&,
                                  const Files& files) = nullptr;
  // Empty unless `command`, which may be blank, starts a runner that it can select tests for.
  std::optional<TestChoice> (*choose_tests)(const std::string& command, const RepositoryTask&,
                                            const Files& files, const FileTree& tree) = nullptr;
  // The version, as `python` in a request takes it. Empty if the tree does not say.
  std::string (*interpreter_of_its_time)(const FileTree& tree) = nullptr;
  void (*find_aliases)(const Files& files, const FileTree& tree, RepositoryTask&) = nullptr;
  // For where that runner gives no results: a command that prints them.
  std::string (*logging_command)(const std::string& command, const RepositoryTask&) = nullptr;
  // A repository whose tests that runner may misjudge, since they were written for another.
  bool (*has_own_runner)(const RepositoryTask&) = nullptr;
  std::vector<v1::TestResult> (*read_log)(std::string_view log) = nullptr;
  // From a data set's name of a test to its runner's id, and back. Both leave any other as it is.
  std::string (*id_of_name)(const std::string& name) = nullptr;
  std::string (*name_of_id)(const std::string& id) = nullptr;
  // Whether a data set names this test only whole or by its last part.
  bool (*is_named_whole)(std::string_view id) = nullptr;
};

// One field of each ecosystem that has it, as in `Supplied(&EvalSupport::read_log)`.
template <typename Field>
std::vector<Field> Supplied(Field EvalSupport::* field) {
  std::vector<Field> all;
  for (const EvalSupport* support : AllOf<&Ecosystem::evaluation>()) {
    if (support->*field != nullptr) all.push_back(support->*field);
  }
  return all;
}

// The data sets of functions do not say what their language is, so the first ecosystem takes them.
inline const FunctionSupport& FunctionLanguage() { return *Supplied(&EvalSupport::functions)[0]; }

}  // namespace patchvet
