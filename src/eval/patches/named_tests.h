// SWE-bench's rule, and the tests that its instances name.
#pragma once

#include <string>
#include <vector>

#include "patchvet/v1/eval.pb.h"
#include "project/eval_support.h"

namespace patchvet::eval {

// The files of the test patch that can hold tests, and those that the names start with.
std::vector<std::string> NamedFiles(const RepositoryTask& task, const ChangeSet& test_patch,
                                    const FileTree& tree);

struct NamedOutcome {
  v1::NamedTestResults fail_to_pass;
  v1::NamedTestResults pass_to_pass;
  // The first test that stands in the way. Its `id` is empty if the instance is resolved.
  v1::TestResult first_failure;
  // Only tests of PASS_TO_PASS do, and these do not pass on the base either.
  bool fails_on_base = false;
};

// SWE-bench's rule: an expected failure passes, and a skip is no regression.
NamedOutcome ApplyRule(const RepositoryTask& task, const std::vector<v1::TestResult>& results);

// The results that a runner has printed, if any ecosystem can read them.
std::vector<v1::TestResult> ResultsInLog(std::string_view log);

}  // namespace patchvet::eval
