// Judges an agent's work when it wants to stop.
#pragma once

#include <chrono>

#include "cli/agents/hook_event.h"
#include "patchvet/engine.h"

namespace patchvet::cli {

// `request` has the user's flags. After an error, nothing may be blocked.
absl::StatusOr<HookAnswer> AnswerEvent(Engine& engine, const HookEvent& event, v1::Request request,
                                       std::chrono::milliseconds time_limit, const Call& call);

}  // namespace patchvet::cli
