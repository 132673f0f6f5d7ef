#include "runners/ending.h"

#include <algorithm>
#include <cstring>

#include "base/numbers.h"
#include "base/text.h"

namespace patchvet {
namespace {

v1::TestResult KilledBy(int signal) {
  const char* name = sigabbrev_np(signal);
  return FailedResult(v1::Failure::CRASH, name != nullptr
                                              ? fmt::format("killed by SIG{}", name)
                                              : fmt::format("killed by signal {}", signal));
}

std::string_view LastLines(std::string_view text) {
  constexpr size_t kMostBytes = 1200;
  text = Trim(text);
  if (text.size() <= kMostBytes) return text;
  text.remove_prefix(text.size() - kMostBytes);
  return text.substr(text.find('\n') + 1);
}

}  // namespace

v1::TestResult FailedResult(v1::Failure::Value failure, std::string_view message) {
  v1::TestResult result;
  result.set_status(v1::TestStatus::FAILED);
  result.set_failure(failure);
  result.set_message(Abbreviate(Trim(message), 4000));
  return result;
}

v1::TestResult EarlyExit(int code) {
  // A shell turns a signal into an exit code.
  constexpr int kSignalled = 128;
  constexpr int kLastSignal = 64;
  if (code > kSignalled && code <= kSignalled + kLastSignal) return KilledBy(code - kSignalled);
  return FailedResult(code == 0 ? v1::Failure::TAMPERING : v1::Failure::CRASH,
                      fmt::format("the run exited with {} before its tests had reported", code));
}

std::optional<v1::TestResult> ForcedEnding(const v1::RunResult& run, const Limits& limits) {
  switch (run.stopped_by()) {
    case v1::StoppedBy::TIMEOUT:
      return FailedResult(v1::Failure::TIMEOUT,
                          "still running at the time limit of " + FormatDuration(limits.wall));
    case v1::StoppedBy::CPU:
      return FailedResult(
          v1::Failure::TIMEOUT,
          "used up the CPU time limit of " + FormatDuration(limits.cpu.value_or(limits.wall)));
    case v1::StoppedBy::MEMORY:
      return FailedResult(v1::Failure::RESOURCE_LIMIT,
                          "went past the memory limit of " + FormatSize(limits.memory));
    case v1::StoppedBy::VIOLATION:
      // Of several escapes, the last is the one that was not tolerated.
      for (auto found = run.violations().rbegin(); found != run.violations().rend(); ++found) {
        if (found->rule() == "escape" && std::ranges::none_of(run.violations(), IsLimit))
          return FailedResult(v1::Failure::SANDBOX_VIOLATION, found->message());
      }
      return FailedResult(v1::Failure::RESOURCE_LIMIT, run.violations().empty()
                                                           ? "went past a limit"
                                                           : run.violations(0).message());
    default:
      break;
  }
  return run.signal() == 0 ? std::nullopt : std::optional(KilledBy(run.signal()));
}

v1::TestResult FailureWithOutput(v1::Failure::Value failure, std::string_view what,
                                 const v1::RunResult& run) {
  std::string message(what);
  for (const v1::Violation& violation : run.violations()) {
    if (!IsLimit(violation)) continue;
    message += ", having " + violation.message();
    if (failure != v1::Failure::TAMPERING) failure = v1::Failure::RESOURCE_LIMIT;
  }
  for (const std::string* stream : {&run.stdout(), &run.stderr()}) {
    if (const std::string_view end = LastLines(*stream); !end.empty()) {
      message.append("\n").append(end);
    }
  }
  return FailedResult(failure, message);
}

bool NeverStarted(const v1::RunResult& run) {
  return (run.exit_code() == 126 || run.exit_code() == 127) && run.signal() == 0;
}

}  // namespace patchvet
