// One patch's way to its verdict: the edit, the set-up, the gates, and then the tests.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "patchvet/call.h"
#include "patchvet/v1/history.pb.h"
#include "verify/patch_reading.h"

namespace patchvet {

enum class Depth { kStatic, kTests };

using OnProgress = std::function<void(const v1::Progress&)>;

// Whether a patch that has passed its tests also does its task.
using TaskCheck = std::function<absl::StatusOr<std::vector<v1::Finding>>(
    const Job&, const GivenTests&, const ChangeSet&, const OnProgress&)>;

struct PatchSource {
  std::optional<std::string_view> text;  // As for ReadPatch.
  // In place of `text`, for changes that are found by comparing trees.
  std::function<absl::StatusOr<ReadEdit>(const Job&)> read;
  TaskCheck task_check;
};

// A verdict, with what other jobs need to know of how it came about.
struct Verification {
  v1::Verdict verdict;
  bool found_no_tests = false;   // The project has no tests, or no runner for them.
  bool ran_patch_tests = false;  // As in Judgement.
};

absl::StatusOr<Verification> Verify(const Job& job, const GivenTests& tests,
                                    const PatchSource& patch, Depth depth,
                                    const OnProgress& on_progress);

// The stage of the tests alone, which weighs neither the intent nor their strength. With no
// `changes`, it tells how the base's tests stand.
absl::StatusOr<Verification> VerifyTestsOnly(const Job& job, const GivenTests& tests,
                                             const ChangeSet& changes,
                                             const OnProgress& on_progress);

// Verify with the request's tests, and record the run. `base` is as for Recorder.
absl::StatusOr<Verification> VerifyAndRecord(const Job& job, const PatchSource& patch, Depth depth,
                                             const Call& call, const v1::RunBase* base = nullptr);

// Engine::Verify and Engine::Check.
absl::StatusOr<Verification> VerifyRequest(Resources& resources, const v1::Request& request,
                                           const PatchSource& patch, Depth depth, const Call& call);

}  // namespace patchvet
