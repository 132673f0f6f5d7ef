#pragma once

#include <map>
#include <string>
#include <vector>

#include "eval/rows.h"
#include "project/eval_support.h"

namespace patchvet::eval {

// Each row is known by its fields, so one file may mix them.
enum class Kind {
  kHumanEval,
  kMbpp,
  kEvalPlus,   // Inputs, whose answers are those of the reference solution.
  kTestCases,  // BigCodeBench.
  kOutputs,    // Inputs and their outputs: APPS, LiveCodeBench and CodeContests.
  kSweBench,
  kOwn,
};

struct Problem {
  bool IsFunction() const { return kind != Kind::kSweBench && kind != Kind::kOwn; }

  Kind kind = Kind::kOwn;
  const Row* row = nullptr;
  v1::Task task;  // Of a function, `reference_patch` is the whole program.
  FunctionTask function;
  // SWE-bench only.
  std::string version;
  RepositoryTask instance;
};

// The result points to `row`. Relative paths start at `folder`.
absl::StatusOr<Problem> ReadProblem(const Row& row, const std::string& folder);

class Dataset {
 public:
  // InvalidArgument unless some row is a task.
  static absl::StatusOr<Dataset> Read(const std::string& path);

  Dataset(Dataset&&) = default;

  // MBPP's tasks are found with or without "Mbpp/". Null if there is none.
  const Problem* Find(std::string_view id) const;

  const std::vector<Problem>& problems() const { return problems_; }
  const RowFile& file() const { return file_; }

 private:
  explicit Dataset(RowFile file) : file_(std::move(file)) {}

  RowFile file_;
  std::vector<Problem> problems_;
  std::map<std::string, size_t, std::less<>> index_;
};

}  // namespace patchvet::eval
