#pragma once

#include <string>
#include <string_view>

#include "eval/environments.h"
#include "job/job.h"
#include "patchvet/call.h"
#include "patchvet/v1/history.pb.h"

namespace patchvet::eval {

// One task, with where it is tested.
struct Grading {
  // `request` must outlive the result.
  absl::StatusOr<Job> Open(const v1::Request& request) const {
    return Job::Open(resources, request, stop);
  }
  // For a call whose run is kept in `run`, and is recorded later, with its grade.
  Call Keeping(v1::Run& run) const {
    return {.stop = stop, .on_run = [&run](v1::Run& done) { run = done; }, .record = false};
  }

  Resources& resources;
  const Problem& problem;
  Setting setting;
  std::stop_token stop;
  bool wants_share = false;  // A function's tests then go on after the first that fails.
};

// What became of one prediction. Graders fill in only what they found out.
struct Grade {
  v1::EvalResult result;
  v1::Run run;
  std::string test_output;
  double share = 0;  // Of the tests that passed.
};

// With all that follows from `failure`, where the data set's rule is the only one.
Grade GradeOf(v1::Failure::Value failure, std::string_view detail);

// Why a verdict is not ACCEPTED, in a line.
std::string MainFinding(const v1::Verdict& verdict);

}  // namespace patchvet::eval
