#include "cli/session.h"

#include <unistd.h>

#include <algorithm>

#include "base/file_system.h"
#include "base/json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "cli/interrupts.h"

namespace patchvet::cli {

using v1::Outcome;

void AddJson(const flags::Command& job, Arguments& arguments) {
  job.Switch("--json", [&arguments] { arguments.format = "json"; }, "Print one JSON document");
}

void AddRunNames(const flags::Command& job, v1::Request& request) {
  job.Text("--task-id", "ID", request.mutable_task_id(), "What `compare` pairs runs by");
  job.Switch(
      "--held-out", [&request] { request.set_held_out(true); },
      "Keep the run out of production metrics");
  job.Text("--repo-name", "NAME", request.mutable_repo_name(),
           "The repository's name in reports (default: its path)");
}

absl::StatusOr<int> WithEngine(
    const v1::EngineOptions& options,
    const std::function<absl::StatusOr<int>(Engine&, const Call&)>& work) {
  const Interrupts interrupts;
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, Engine::Create(options));
  absl::StatusOr<int> exit_code = work(*engine, {.stop = interrupts.token()});
  engine.reset();
  interrupts.DieIfInterrupted();
  return exit_code;
}

bool ConfirmRecorded(const v1::EngineOptions& options, const v1::Verdict& verdict) {
  const auto trouble = std::ranges::find(verdict.findings(), "not-recorded", &v1::Finding::rule);
  if (trouble == verdict.findings().end()) return !options.no_record();
  Complain("warning: " + trouble->message());
  return false;
}

int ExitCode(Outcome::Value outcome) {
  switch (outcome) {
    case Outcome::ACCEPTED:
      return 0;
    case Outcome::REJECTED:
      return 1;
    case Outcome::NEEDS_REVIEW:
      return 3;
    default:
      return kExitInconclusive;
  }
}

absl::Status PrintJson(const google::protobuf::Message& message) {
  ASSIGN_OR_RETURN(const std::string json, ToJson(message, isatty(STDOUT_FILENO) == 1));
  return WriteAll(STDOUT_FILENO, json.ends_with('\n') ? json : json + '\n');
}

void Complain(std::string_view message) {
  WriteAll(STDERR_FILENO,
           fmt::format("patchvet: {}\n", Printable(ToValidUtf8(Secrets::OfHost().Mask(message)))))
      .IgnoreError();
}

}  // namespace patchvet::cli
