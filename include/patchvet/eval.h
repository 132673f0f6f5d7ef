// Grades predictions, or a generator, on a data set. See docs/guides/evaluation.md.
#pragma once

#include <absl/status/statusor.h>

#include "patchvet/call.h"
#include "patchvet/engine.h"
#include "patchvet/generator.h"
#include "patchvet/v1/eval.pb.h"

namespace patchvet {

// Uses every core, and records each prediction as a run. Without `request.predictions`, each task
// is solved by `generator`, or else by the one that `request.request` names.
//
// Progress has the stage "eval", with the predictions `done` of `total`; the first tells how many
// were done before. A bad row is no error: it is in the summary. After Cancelled, or a kill, the
// same request goes on where this one ended.
absl::StatusOr<v1::EvalSummary> Evaluate(Engine& engine, const v1::EvalRequest& request,
                                         Generator* generator = nullptr, const Call& call = {});

// Grades samples from memory, on every core, and records nothing. The engine keeps its sandboxes
// for the next call. A task that cannot be read or run is no error: its samples get no value.
absl::StatusOr<v1::Rewards> ComputeRewards(Engine& engine, const v1::RewardRequest& request,
                                           const Call& call = {});

}  // namespace patchvet
