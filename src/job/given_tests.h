// The tests that the caller adds to the base.
#pragma once

#include <memory>

#include "job/job.h"

namespace patchvet {

struct GivenTests {
  // The tests that a model may be told of.
  const GivenTests& Shown() const { return without_hidden ? *without_hidden : *this; }

  ChangeSet changes;
  Project::SnapshotPtr base;                         // With the changes made.
  std::shared_ptr<const GivenTests> without_hidden;  // Null if none is hidden.
};

// `first`, and then `second` on top of it, as one change.
ChangeSet Compose(const ChangeSet& first, const ChangeSet& second);

// InvalidArgument if `test_patch` or `hidden_tests` cannot be read or does not apply.
absl::StatusOr<GivenTests> ReadGivenTests(const Job& job);

// `changes` as they apply on top of the given tests. A change that would alter or displace those
// is dropped, and added to `dropped` unless it is the same as theirs. With a `runner`, one to a
// file that is more than tests is merged with them.
ChangeSet SpareGivenTests(const ChangeSet& changes, const GivenTests& tests,
                          const TestRunner* runner = nullptr,
                          std::vector<std::string>* dropped = nullptr);

}  // namespace patchvet
