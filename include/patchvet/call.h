#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>
#include <vector>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {
namespace v1 {
class Run;
}
class Gate;

// Callbacks are never called at the same time as each other, nor after the call has returned.
struct Call {
  std::stop_token stop;
  std::function<void(const v1::Progress&)> on_progress;

  // For Run: the output as it comes (`stream` is 1 or 2), and a descriptor to pass on as input.
  std::function<void(int stream, std::string_view bytes)> on_output;
  int input = -1;

  // For the calls that judge: each finished run, even where recording is off. It comes just
  // before the run is recorded, and may amend it.
  std::function<void(v1::Run&)> on_run;
  // False keeps this call's runs out of the store.
  bool record = true;

  // For Verify, VerifyMany, Check and Solve: these run after the engine's own gates. Unlike the
  // callbacks, a gate may be called from several threads at once.
  std::vector<std::shared_ptr<Gate>> gates;
};

}  // namespace patchvet
