#include "cli/session.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/file_system.h"
#include "base/json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "flags/signal_watcher.h"

namespace patchvet::cli {
namespace {

using v1::Outcome;

void DieOf(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
}

}  // namespace

void AddJson(const flags::Command& job, Arguments& arguments) {
  job.Switch("--json", [&arguments] { arguments.format = "json"; }, "Print one JSON document");
}

void AddFlags(const flags::Command& job, JobKind::Value kind,
              const std::vector<FieldGroup::Value>& groups, Arguments& arguments) {
  flags::AddRequestFlags(job, kind, groups, arguments.request, arguments.options);
}

void AddRunNames(const flags::Command& job, v1::Request& request) {
  job.Fields(request,
             {{"--task-id ID", "What `compare` pairs runs by"},
              {"--held-out", "Keep the run out of production metrics"},
              {"--repo-name NAME", "The repository's name in reports (default: its path)"}});
}

absl::StatusOr<int> WithEngine(
    const v1::EngineOptions& options,
    const std::function<absl::StatusOr<int>(Engine&, const Call&)>& work) {
  struct sigaction on_hangup{};
  sigaction(SIGHUP, nullptr, &on_hangup);
  std::vector<int> signals = {SIGINT, SIGTERM};
  if (on_hangup.sa_handler != SIG_IGN) signals.push_back(SIGHUP);  // Not under nohup.
  std::stop_source stop;
  std::atomic<int> received = 0;
  const flags::SignalWatcher watcher(signals, [&](int signal) {
    // A second one does not wait. The launcher cleans up by itself.
    if (received.exchange(signal) != 0) DieOf(signal);
    stop.request_stop();
  });
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine, Engine::Create(options));
  absl::StatusOr<int> exit_code = work(*engine, {.stop = stop.get_token()});
  engine.reset();
  if (received != 0) DieOf(received);  // As a calling shell expects.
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

absl::Status Print(std::string_view text) { return WriteAll(STDOUT_FILENO, text); }

absl::Status PrintJson(const google::protobuf::Message& message) {
  ASSIGN_OR_RETURN(const std::string json, ToJson(message, isatty(STDOUT_FILENO) == 1));
  return Print(json.ends_with('\n') ? json : json + '\n');
}

absl::StatusOr<int> Answer(const Arguments& arguments, const google::protobuf::Message& message,
                           std::string_view text, int exit_code) {
  RETURN_IF_ERROR(arguments.json() ? PrintJson(message) : Print(text));
  return exit_code;
}

void Complain(std::string_view message) {
  WriteAll(STDERR_FILENO,
           fmt::format("patchvet: {}\n", Printable(ToValidUtf8(Secrets::OfHost().Mask(message)))))
      .IgnoreError();
}

}  // namespace patchvet::cli
