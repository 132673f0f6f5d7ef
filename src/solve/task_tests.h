// For `verify`: tests that a generator writes from the task, without sight of any patch.
#pragma once

#include <mutex>
#include <optional>

#include "solve/frozen_tests.h"

namespace patchvet::solve {

// It asks for the tests once, when the first patch needs them. Safe to use from several threads.
class TaskTests {
 public:
  // Null unless the request has a task and asks for such tests. It refers to this object.
  TaskCheck CheckFor(const v1::Request& request);

 private:
  absl::StatusOr<std::vector<v1::Finding>> Check(const Job& job, const GivenTests& tests,
                                                 const ChangeSet& changes,
                                                 const OnProgress& on_progress);

  std::mutex mutex_;
  std::optional<absl::Status> generated_;
  FrozenTests tests_;
};

}  // namespace patchvet::solve
