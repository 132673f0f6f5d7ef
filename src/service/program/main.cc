// patchvet-service, which `patchvet serve` and `patchvet worker` become.
#include <csignal>
#include <stop_token>
#include <string_view>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "flags/groups.h"
#include "flags/signal_watcher.h"
#include "service/http/listener.h"
#include "service/log.h"
#include "service/server/api.h"
#include "service/settings.h"
#include "service/worker/worker.h"

namespace patchvet::service {
namespace {

using namespace std::chrono_literals;

struct Shutdown {
  std::stop_token drain;  // Take no more jobs, and finish those that are running.
  std::stop_token abort;  // Put those back in the queue.
};

absl::StatusOr<std::unique_ptr<Queue>> OpenQueue(const Settings& settings) {
  if (IsWithin(settings.values.queue(), settings.state_folder))
    RETURN_IF_ERROR(MakeFolders(settings.state_folder, 0700));
  return Queue::Open({.url = settings.values.queue(),
                      .lease = settings.lease,
                      .on_trouble = [](const absl::Status& fault) { LogLine(Message(fault)); }});
}

std::string DescribeWorkers(const Settings& settings, const Queue& queue) {
  return fmt::format("{} batch and {} interactive workers on {}", settings.values.workers(),
                     settings.values.interactive_workers(), queue.name());
}

// Not needed to keep them: the next server would find them in the queue.
void AwaitLastResults(Queue& queue, const std::stop_token& abort) {
  const auto none_left = [&] {
    const LaneDepth replies = queue.Depth(Lane::kReplies).value_or(LaneDepth());
    return replies.waiting + replies.held == 0;
  };
  PollUntil(none_left, 10ms, 2s, abort);
}

absl::Status RunServer(const Settings& settings, std::string_view token, const Shutdown& shutdown) {
  if (token.empty())
    return InvalidArgument("set {} to the secret that callers must send", kTokenVariable);
  if (settings.values.repos().empty())
    return InvalidArgument("list a repository, with --repo NAME=PATH_OR_URL or --settings FILE");
  ASSIGN_OR_RETURN(const Listener listener, Listener::Open(settings.values.listen()));
  ASSIGN_OR_RETURN(const auto jobs, JobTable::Open(JoinPath(settings.state_folder, "jobs.db")));
  ASSIGN_OR_RETURN(const auto queue, OpenQueue(settings));
  ASSIGN_OR_RETURN(const auto history, Engine::Create(settings.values.engine()));
  WorkLoop work;
  if (settings.HasWorkers()) {
    ASSIGN_OR_RETURN(work, PrepareWorker(settings, *queue));
  }
  for (const v1::RepositorySettings& repo : settings.values.repos()) {
    if (!repo.forge().empty() && HostVariable(repo.webhook_secret_variable().c_str()).empty())
      Log("{} takes no webhooks until {} is set", repo.name(), repo.webhook_secret_variable());
  }

  ServerState server{settings, *queue, *jobs, *history};
  Relay relay(server);
  const HttpHandler api = MakeApi(server, relay, token);
  // It answers until the workers have drained: a job that comes then waits for the next start.
  const std::jthread answering([&](const std::stop_token& stop) { listener.Serve(api, stop); });
  Log("listening on http://{}, with {}", listener.address(), DescribeWorkers(settings, *queue));
  if (work) work(shutdown.drain, shutdown.abort);
  WaitFor(shutdown.drain);
  AwaitLastResults(*queue, shutdown.abort);
  return absl::OkStatus();
}

absl::Status RunWorker(const Settings& settings, const Shutdown& shutdown) {
  if (!settings.HasWorkers()) return InvalidArgument("`worker` needs --workers of 1 or more");
  ASSIGN_OR_RETURN(const auto queue, OpenQueue(settings));
  ASSIGN_OR_RETURN(const WorkLoop work, PrepareWorker(settings, *queue));
  Log("working, with {}", DescribeWorkers(settings, *queue));
  work(shutdown.drain, shutdown.abort);
  return absl::OkStatus();
}

struct Arguments {
  std::string file;
  std::vector<std::string> repos;
  v1::ServiceSettings values;
};

void AddSharedFlags(const flags::Command& job, Arguments& arguments) {
  v1::ServiceSettings& values = arguments.values;
  v1::RepositorySettings& defaults = *values.mutable_defaults();
  job.Each(
      "--repo", "NAME=PATH_OR_URL",
      [&arguments](const std::string& entry) { arguments.repos.push_back(entry); },
      "A repository to serve");
  job.Text("--settings", "FILE", &arguments.file, "These settings, and each repository's, as TOML");
  job.Fields(
      values,
      {{"--queue URL",
        "redis://..., kafka://... or a file (default: $PATCHVET_QUEUE, then an embedded one)"},
       {"--workers", "Batch jobs at once (default: one for each core)", 0},
       {"--interactive-workers", "Interactive jobs at once (default: as --workers)", 0},
       {"--drain-time TIME", "How long running jobs get after SIGTERM (default: 10m)"},
       {"--lease TIME", "How soon a dead worker's job is taken over (default: 8s)"}});
  job.Fields(
      defaults,
      {{"--forge KIND", "github, gitlab or gitea, for webhooks"},
       {"--api-url URL", "The forge's API (default: the usual one at the repository's host)"},
       {.usage = "--issue-label LABEL",
        .help = "The label that asks for an issue to be solved (default: patchvet)",
        .field = "label"}});
  job.Switch(
      "--no-warm", [&defaults] { defaults.set_warm(false); },
      "Do not run each repository's tests at the start");
}

void AddServerFlags(const flags::Command& job, v1::ServiceSettings& values) {
  job.Footer("Callers must send the token in $PATCHVET_TOKEN.");
  job.Fields(values, {{"--listen HOST:PORT", "Default: 127.0.0.1:8080"},
                      {"--max-queued",
                       "Unfinished jobs in a lane, past which new ones get 429 (default: 10000)"},
                      {"--keep-jobs TIME", "How long finished jobs are kept (default: 168h)"}});
  job.Fields(
      *values.mutable_defaults(),
      {{"--jobs-per-minute", "New jobs of one repository in a lane, past which they get 429"}});
}

absl::StatusOr<int> Run(const Arguments& arguments, bool serves) {
  ASSIGN_OR_RETURN(const Settings settings,
                   LoadSettings(arguments.file, arguments.values, arguments.repos));
  const std::string token(Trim(HostVariable(kTokenVariable)));
  std::stop_source drain;
  std::stop_source abort;
  const flags::SignalWatcher watcher({SIGINT, SIGTERM}, [&](int /*signal*/) {
    if (drain.request_stop()) {
      LogLine("draining; a second signal puts running jobs back in the queue");
    } else {
      abort.request_stop();
    }
  });
  std::signal(SIGPIPE, SIG_IGN);
  const Shutdown shutdown{drain.get_token(), abort.get_token()};
  RETURN_IF_ERROR(serves ? RunServer(settings, token, shutdown) : RunWorker(settings, shutdown));
  return 0;
}

void AddCommand(const flags::Command& job, bool serves) {
  using v1::FieldGroup;
  const auto arguments = std::make_shared<Arguments>();
  v1::ServiceSettings& values = arguments->values;
  AddSharedFlags(job, *arguments);
  if (serves) AddServerFlags(job, values);
  std::vector groups = {FieldGroup::SANDBOX, FieldGroup::JUDGING, FieldGroup::SOLVING};
  if (serves) groups.push_back(FieldGroup::RECORDING);
  flags::AddRequestFlags(job, v1::JobKind::SERVICE, groups,
                         *values.mutable_defaults()->mutable_request(), *values.mutable_engine());
  job.Does([arguments, serves] { return Run(*arguments, serves); });
}

void AddCommands(flags::Program& program) {
  AddCommand(program.root().Add("serve", "Take jobs and webhooks over HTTP"), true);
  AddCommand(program.root().Add("worker", "Do the jobs in a service's queue"), false);
}

}  // namespace
}  // namespace patchvet::service

int main(int argc, char** argv) {
  return patchvet::flags::Program::Main(argc, argv, "Patchvet's HTTP service and its workers.",
                                        patchvet::service::AddCommands, patchvet::service::LogLine);
}
