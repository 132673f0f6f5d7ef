// patchvet-service, which `patchvet serve` and `patchvet worker` become.
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/credentials.h"
#include "base/file_system.h"
#include "base/text.h"
#include "flags/groups.h"
#include "patchvet/engine.h"
#include "service/log.h"
#include "service/roles.h"

namespace patchvet::service {
namespace {

struct Arguments {
  std::string file;
  std::vector<std::string> repos;
  v1::ServiceSettings values;
};

// The first signal drains, and a second aborts. Make it before any other thread.
class Signals {
 public:
  Signals() {
    sigemptyset(&ending_);
    for (const int number : {SIGTERM, SIGINT}) sigaddset(&ending_, number);
    pthread_sigmask(SIG_BLOCK, &ending_, nullptr);
    signal(SIGPIPE, SIG_IGN);
    watcher_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
  }

  ~Signals() {
    watcher_.request_stop();
    pthread_kill(watcher_.native_handle(), SIGINT);
  }

  Shutdown shutdown() const { return {drain_.get_token(), abort_.get_token()}; }

 private:
  void Watch(const std::stop_token& stop) {
    for (int number = 0; sigwait(&ending_, &number) == 0 && !stop.stop_requested();) {
      if (drain_.request_stop()) {
        LogLine("draining; a second signal puts running jobs back in the queue");
      } else {
        abort_.request_stop();
      }
    }
  }

  sigset_t ending_{};
  std::stop_source drain_;
  std::stop_source abort_;
  std::jthread watcher_;
};

void AddSharedFlags(const flags::Command& job, Arguments& arguments) {
  v1::ServiceSettings& values = arguments.values;
  v1::RepositorySettings& defaults = *values.mutable_defaults();
  job.Each(
      "--repo", "NAME=PATH_OR_URL",
      [&arguments](const std::string& entry) { arguments.repos.push_back(entry); },
      "A repository to serve");
  job.Text("--settings", "FILE", &arguments.file, "These settings, and each repository's, as TOML");
  job.Text("--queue", "URL", values.mutable_queue(),
           "redis://..., kafka://... or a file (default: $PATCHVET_QUEUE, then an embedded one)");
  job.Count(
      "--workers", [&values](uint32_t count) { values.set_workers(count); },
      "Batch jobs at once (default: one for each core)", 0);
  job.Count(
      "--interactive-workers", [&values](uint32_t count) { values.set_interactive_workers(count); },
      "Interactive jobs at once (default: as --workers)", 0);
  job.Switch(
      "--no-warm", [&defaults] { defaults.set_warm(false); },
      "Do not run each repository's tests at the start");
  job.Text("--drain-time", "TIME", values.mutable_drain_time(),
           "How long running jobs get after SIGTERM (default: 10m)");
  job.Text("--lease", "TIME", values.mutable_lease(),
           "How soon a dead worker's job is taken over (default: 8s)");
  job.Text("--forge", "KIND", defaults.mutable_forge(), "github, gitlab or gitea, for webhooks");
  job.Text("--api-url", "URL", defaults.mutable_api_url(),
           "The forge's API (default: the usual one at the repository's host)");
  job.Text("--issue-label", "LABEL", defaults.mutable_label(),
           "The label that asks for an issue to be solved (default: patchvet)");
}

void AddServerFlags(const flags::Command& job, v1::ServiceSettings& values) {
  job.Text("--listen", "HOST:PORT", values.mutable_listen(), "Default: 127.0.0.1:8080");
  job.Count(
      "--max-queued", [&values](uint32_t count) { values.set_max_queued(count); },
      "Unfinished jobs in a lane, past which new ones get 429 (default: 10000)");
  job.Count(
      "--jobs-per-minute",
      [&values](uint32_t count) { values.mutable_defaults()->set_jobs_per_minute(count); },
      "New jobs of one repository in a lane, past which they get 429");
  job.Text("--keep-jobs", "TIME", values.mutable_keep_jobs(),
           "How long finished jobs are kept (default: 168h)");
  flags::AddRecording(job, *values.mutable_defaults()->mutable_request(), *values.mutable_engine());
}

void AddRequestFlags(const flags::Command& job, v1::ServiceSettings& values) {
  v1::Request& request = *values.mutable_defaults()->mutable_request();
  flags::AddSandbox(job, request, *values.mutable_engine());
  flags::AddJudging(job, request, *values.mutable_engine());
  flags::AddSolving(job, request);
}

absl::StatusOr<int> Run(const Arguments& arguments, bool serves) {
  ASSIGN_OR_RETURN(const Settings settings,
                   LoadSettings(arguments.file, arguments.values, arguments.repos));
  const std::string token(Trim(HostVariable(kTokenVariable)));
  const Signals signals;
  RETURN_IF_ERROR(serves ? RunServer(settings, token, signals.shutdown())
                         : RunWorker(settings, signals.shutdown()));
  return 0;
}

absl::StatusOr<int> Main(int argc, char** argv) {
  // Or a descriptor of our own would be taken for a closed standard stream.
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) return flags::kExitBadCall;
  }
  HideCredentials(argc, argv);
  Arguments arguments;
  flags::Program program("patchvet", "Patchvet's HTTP service and its workers.",
                         "patchvet " + std::string(Version()));
  const flags::Command serve = program.root().Add("serve", "Take jobs and webhooks over HTTP");
  serve.Footer("Callers must send the token in $PATCHVET_TOKEN.");
  const flags::Command worker = program.root().Add("worker", "Do the jobs in a service's queue");
  for (const flags::Command* command : {&serve, &worker}) {
    const bool serves = command == &serve;
    AddSharedFlags(*command, arguments);
    if (serves) AddServerFlags(*command, arguments.values);
    AddRequestFlags(*command, arguments.values);
    command->Does([&arguments, serves] { return Run(arguments, serves); });
  }
  const std::variant<flags::Action, int> parsed = program.Parse(argc, argv);
  const flags::Action* action = std::get_if<flags::Action>(&parsed);
  return action == nullptr ? std::get<int>(parsed) : (*action)();
}

}  // namespace
}  // namespace patchvet::service

int main(int argc, char** argv) {
  try {
    const absl::StatusOr<int> exit_code = patchvet::service::Main(argc, argv);
    if (exit_code.ok()) return *exit_code;
    patchvet::service::LogLine(patchvet::Message(exit_code.status()));
  } catch (const std::exception& error) {
    patchvet::service::LogLine(error.what());
  }
  return patchvet::flags::kExitBadCall;
}
