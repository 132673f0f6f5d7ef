#include "service/roles.h"

#include "base/file_system.h"
#include "base/path.h"
#include "service/http/listener.h"
#include "service/log.h"
#include "service/server/api.h"
#include "service/worker/worker.h"

namespace patchvet::service {
namespace {

using namespace std::chrono_literals;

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

}  // namespace

absl::Status RunServer(const Settings& settings, std::string_view token, const Shutdown& shutdown) {
  if (token.empty())
    return InvalidArgument("set {} to the secret that callers must send", kTokenVariable);
  if (settings.values.repos().empty())
    return InvalidArgument("list a repository, with --repo NAME=PATH_OR_URL or --settings FILE");
  ASSIGN_OR_RETURN(const Listener listener, Listener::Open(settings.values.listen()));
  ASSIGN_OR_RETURN(const auto jobs, JobTable::Open(JoinPath(settings.state_folder, "jobs.db")));
  ASSIGN_OR_RETURN(const auto queue, OpenQueue(settings));
  ASSIGN_OR_RETURN(const auto history, Engine::Create(settings.values.engine()));
  std::unique_ptr<Worker> worker;
  if (settings.HasWorkers()) {
    ASSIGN_OR_RETURN(worker, Worker::Create(settings, *queue));
  }
  for (const v1::RepositorySettings& repo : settings.values.repos()) {
    if (!repo.forge().empty() && HostVariable(repo.webhook_secret_variable().c_str()).empty())
      Log("{} takes no webhooks until {} is set", repo.name(), repo.webhook_secret_variable());
  }

  ServerState server{settings, *queue, *jobs, *history};
  Relay relay(server);
  Api api(server, relay, token);
  // It answers until the workers have drained: a job that comes then waits for the next start.
  const std::jthread answering([&](const std::stop_token& stop) {
    listener.Serve([&](const HttpRequest& request) { return api.Answer(request); }, stop);
  });
  Log("listening on http://{}, with {}", listener.address(), DescribeWorkers(settings, *queue));
  if (worker) worker->Run(shutdown.drain, shutdown.abort);
  WaitFor(shutdown.drain);
  AwaitLastResults(*queue, shutdown.abort);
  return absl::OkStatus();
}

absl::Status RunWorker(const Settings& settings, const Shutdown& shutdown) {
  if (!settings.HasWorkers()) return InvalidArgument("`worker` needs --workers of 1 or more");
  ASSIGN_OR_RETURN(const auto queue, OpenQueue(settings));
  ASSIGN_OR_RETURN(const auto worker, Worker::Create(settings, *queue));
  Log("working, with {}", DescribeWorkers(settings, *queue));
  worker->Run(shutdown.drain, shutdown.abort);
  return absl::OkStatus();
}

}  // namespace patchvet::service
