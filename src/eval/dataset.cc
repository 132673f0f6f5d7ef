#include "eval/dataset.h"

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "eval/suite/sets.h"
#include "eval/task_file.h"

namespace patchvet::eval {
namespace {

absl::Status Need(const Row& row, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (Trim(row.Text(name)).empty()) return InvalidArgument("it has no `{}`", name);
  }
  return absl::OkStatus();
}

absl::Status ReadHumanEval(const Row& row, Problem& problem) {
  const bool is_plus = problem.kind == Kind::kEvalPlus;
  RETURN_IF_ERROR(Need(row, {"entry_point", is_plus ? "canonical_solution" : "test"}));
  if (!is_plus && !Contains(row.Text("test"), FunctionLanguage().check_mark)) {
    return InvalidArgument("its `test` is of no known kind: it has neither `{}` nor `{}`",
                           FunctionLanguage().check_mark, FunctionLanguage().cases_mark);
  }
  FunctionTask& function = problem.function;
  function.prompt = row.Text("prompt");
  function.entry_point = Trim(row.Text("entry_point"));
  const std::string reference = row.Text("canonical_solution");
  function.trusted = function.prompt + reference;
  function.test = is_plus ? std::string(row.json)
                          : fmt::format("{}\ncheck({})", row.Text("test"), function.entry_point);
  if (!reference.empty()) problem.task.set_reference_patch(function.trusted);
  return absl::OkStatus();
}

void ReadTestCases(const Row& row, Problem& problem) {
  FunctionTask& function = problem.function;
  function.prompt = row.Text(row.Has("complete_prompt") ? "complete_prompt" : "prompt");
  function.entry_point = Trim(row.Text("entry_point"));
  function.test = row.Text("test");
  problem.task.set_task(row.Text("instruct_prompt"));
  if (const std::string body = row.Text("canonical_solution"); !body.empty())
    problem.task.set_reference_patch(function.prompt + body);
}

void ReadOutputs(const Row& row, Problem& problem) {
  problem.function.test = row.json;
  problem.task.set_task(row.Text("question") + row.Text("question_content") +
                        row.Text("description"));
  if (const auto solutions = row.List("solutions"); solutions.ok() && !solutions->empty())
    problem.task.set_reference_patch(solutions->front());
}

Kind KindOf(const Row& row) {
  if (row.Has("base_input")) return Kind::kEvalPlus;
  if (row.Has("test_list")) return Kind::kMbpp;
  if (row.Has("input_output") || row.Has("public_test_cases") || row.Has("public_tests"))
    return Kind::kOutputs;
  if (row.Has("entry_point")) {
    const std::string test = row.Text("test");
    const bool has_cases = Contains(test, FunctionLanguage().cases_mark) &&
                           !Contains(test, fmt::format("\n{}", FunctionLanguage().check_mark)) &&
                           !test.starts_with(FunctionLanguage().check_mark);
    return has_cases ? Kind::kTestCases : Kind::kHumanEval;
  }
  return row.Has("base_commit") || row.Has("FAIL_TO_PASS") ? Kind::kSweBench : Kind::kOwn;
}

absl::Status ReadMbpp(const Row& row, Problem& problem) {
  ASSIGN_OR_RETURN(const std::vector<std::string> imports, row.List("test_imports"));
  ASSIGN_OR_RETURN(const std::vector<std::string> asserts, row.List("test_list"));
  if (asserts.empty()) return InvalidArgument("its `test_list` is empty");
  const std::string code = row.Text("code");
  FunctionTask& function = problem.function;
  // MBPP+ as Hugging Face has it keeps its further tests in `test`.
  const std::string more = row.Text("test");
  function.test = fmt::format("{}\n{}\n{}\n", Join(imports, "\n"), row.Text("test_setup_code"),
                              more.empty() ? Join(asserts, "\n") : more);
  FunctionLanguage().learn(code, asserts[0], function);
  problem.task.set_task(row.Text(row.Has("prompt") ? "prompt" : "text"));
  problem.task.set_reference_patch(code);
  return absl::OkStatus();
}

absl::Status ReadInstance(const Row& row, Problem& problem) {
  RETURN_IF_ERROR(Need(row, {"repo", "base_commit"}));
  const auto list = [&](const char* name) {
    return row.List(row.Has(name) ? name : AsciiLower(name));
  };
  RepositoryTask& instance = problem.instance;
  instance.repo = Trim(row.Text("repo"));
  ASSIGN_OR_RETURN(instance.fail_to_pass, list("FAIL_TO_PASS"));
  ASSIGN_OR_RETURN(instance.pass_to_pass, list("PASS_TO_PASS"));
  if (instance.fail_to_pass.empty() && instance.pass_to_pass.empty()) {
    return InvalidArgument("it names no test in `FAIL_TO_PASS` or `PASS_TO_PASS`");
  }
  problem.version = Trim(row.Text("version"));
  problem.task.set_task(row.Text("problem_statement"));
  problem.task.set_reference_patch(row.Text("patch"));
  v1::Request& request = *problem.task.mutable_request();
  request.set_repo_name(instance.repo);
  request.set_base(std::string(Trim(row.Text("base_commit"))));
  request.set_hidden_tests_text(row.Text("test_patch"));
  return absl::OkStatus();
}

absl::Status ReadFields(const Row& row, const std::string& folder, Problem& problem) {
  problem.kind = KindOf(row);
  if (problem.kind == Kind::kTestCases || problem.kind == Kind::kOutputs) {
    (problem.kind == Kind::kOutputs ? ReadOutputs : ReadTestCases)(row, problem);
    return absl::OkStatus();
  }
  if (problem.kind == Kind::kMbpp) return ReadMbpp(row, problem);
  if (problem.IsFunction()) return ReadHumanEval(row, problem);
  if (problem.kind == Kind::kSweBench) return ReadInstance(row, problem);
  if (row.Has("completion") || row.Has("solution") || row.Has("model_patch")) {
    return InvalidArgument("it is a prediction, which goes after --predictions");
  }
  if (!row.Has("request") && !row.Has("task") && !row.Has("repo")) {
    return InvalidArgument(
        "it has none of `entry_point` (HumanEval), `test_list` (MBPP), `input_output` (APPS), "
        "`base_commit` (SWE-bench) "
        "and `task` (Patchvet's own)");
  }
  ASSIGN_OR_RETURN(problem.task, ReadTask(row, folder));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Problem> ReadProblem(const Row& row, const std::string& folder) {
  Problem problem{.row = &row};
  RETURN_IF_ERROR(ReadFields(row, folder, problem));
  v1::Task& task = problem.task;
  task.set_task_id(row.Id());
  if (task.task_id().empty()) return InvalidArgument("it has no `task_id` or `instance_id`");
  const bool in_suite = AsciiLower(Trim(row.Text("set"))) == "regression";
  task.set_regression(row.Raw("regression") == "true" || in_suite);
  ASSIGN_OR_RETURN(const std::string_view set, ReadSetName(in_suite ? "" : row.Text("set")));
  task.set_set(std::string(set));
  return problem;
}

absl::StatusOr<Dataset> Dataset::Read(const std::string& path) {
  ASSIGN_OR_RETURN(RowFile read, ReadRows(path));
  Dataset dataset(std::move(read));
  RowFile& file = dataset.file_;
  const std::string folder = RealPath(JoinPath(Parent(path), ".")).value_or("/");
  for (const Row& row : file.rows) {
    absl::StatusOr<Problem> problem = ReadProblem(row, folder);
    if (!problem.ok()) {
      file.Refuse(row.line, Message(problem.status()));
      continue;
    }
    const auto [entry, is_new] =
        dataset.index_.emplace(problem->task.task_id(), dataset.problems_.size());
    if (is_new) {
      dataset.problems_.push_back(*std::move(problem));
    } else {
      file.Refuse(row.line, fmt::format("the task `{}` is on line {} already", entry->first,
                                        dataset.problems_[entry->second].row->line));
    }
  }
  if (dataset.problems_.empty()) return file.NothingUsable("task");
  return dataset;
}

const Problem* Dataset::Find(std::string_view id) const {
  const std::string bare(AsciiLower(id).starts_with("mbpp/") ? id.substr(5) : id);
  for (const std::string& name : {std::string(id), bare, "Mbpp/" + bare}) {
    if (const auto found = index_.find(name); found != index_.end()) {
      return &problems_[found->second];
    }
  }
  return nullptr;
}

}  // namespace patchvet::eval
