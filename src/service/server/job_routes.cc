#include "service/server/job_routes.h"

#include <algorithm>

#include "base/hash.h"
#include "base/json.h"
#include "base/json_shape.h"
#include "base/numbers.h"
#include "base/text.h"
#include "dispatch/retry_after.h"
#include "service/forge/webhook.h"
#include "service/http/listener.h"
#include "service/job_payload.h"

namespace patchvet::service {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLongestKey = 1024;
constexpr uint32_t kDefaultPage = 50;
constexpr uint32_t kLargestPage = 1000;
constexpr size_t kMostStreams = kMostConnections / 2;  // The rest are for requests.
constexpr Clock::duration kBetweenHeartbeats = 15s;

absl::StatusOr<Lane> ReadPriority(std::string_view text) {
  for (const Lane lane : {Lane::kInteractive, Lane::kBatch}) {
    if (AsciiLower(Trim(text)) == LaneName(lane)) return lane;
  }
  return InvalidArgument("`priority` must be \"interactive\" or \"batch\"");
}

absl::StatusOr<v1::JobState::Value> ReadState(std::string_view text) {
  using v1::JobState;
  for (const auto state : {JobState::QUEUED, JobState::RUNNING, JobState::DONE, JobState::FAILED}) {
    if (AsciiLower(text) == AsciiLower(JobState::Value_Name(state))) return state;
  }
  return InvalidArgument("`state` must be QUEUED, RUNNING, DONE or FAILED");
}

absl::StatusOr<JobFilter> ReadFilter(const HttpRequest& request) {
  JobFilter filter{.limit = kDefaultPage};
  for (const auto& [name, value] : request.query) {
    const uint64_t number = ParseNumber(value).value_or(0);
    if (request.query.count(name) > 1) return InvalidArgument("`{}` is given twice", name);
    if (name == "repo") {
      filter.repo = value;
    } else if (name == "state") {
      ASSIGN_OR_RETURN(filter.state, ReadState(value));
    } else if (name == "priority") {
      ASSIGN_OR_RETURN(filter.lane, ReadPriority(value));
    } else if (name == "limit") {
      if (number == 0 || number > kLargestPage)
        return InvalidArgument("`limit` must be from 1 to {}", kLargestPage);
      filter.limit = static_cast<uint32_t>(number);
    } else if (name != "page_token") {
      return InvalidArgument(
          "unknown parameter `{}`; known: repo, state, priority, limit, page_token", name);
    } else if (!value.empty()) {
      if (number == 0 || number > INT64_MAX) return InvalidArgument("`page_token` is not valid");
      filter.before = static_cast<int64_t>(number);
    }
  }
  return filter;
}

bool HasEnded(const v1::ServiceJob& job) {
  return job.state() == v1::JobState::DONE || job.state() == v1::JobState::FAILED;
}

}  // namespace

absl::StatusOr<v1::ServiceJob> JobRoutes::Read(const std::string& id) {
  ASSIGN_OR_RETURN(v1::ServiceJob job, server_.jobs.Get(id));
  server_.live.Describe(job);
  return job;
}

JobRoutes::Answer JobRoutes::Add(const v1::RepositorySettings& repo, const NewJob& job) {
  bool is_new = false;
  const absl::StatusOr<std::string> id =
      server_.jobs.Add(job, [&](int64_t in_lane, int64_t of_repo) {
        is_new = true;
        return admission_.Admit(repo, job.lane, in_lane, of_repo);
      });
  if (const auto wait = dispatch::RetryAfter(id.status()))
    return TryLater(Message(id.status()), *wait);
  RETURN_IF_ERROR(id.status());
  if (is_new) server_.counters.Submitted(job.lane);
  relay_.Wake();
  ASSIGN_OR_RETURN(const v1::ServiceJob stored, Read(*id));
  HttpResponse response = JsonResponse(202, stored);
  response.headers.emplace_back("Location", "/v1/jobs/" + *id);
  return response;
}

JobRoutes::Answer JobRoutes::Submit(const HttpRequest& request) {
  const std::string key = request.headers["idempotency-key"];
  if (key.size() > kLongestKey)
    return InvalidArgument("the Idempotency-Key is longer than {} bytes", kLongestKey);
  ASSIGN_OR_RETURN(const std::string body, request.read_body(kLargestJobBody));
  if (JsonShape::Of(DecodeSavedText(body)).values > JsonShape::kMostValues)
    return InvalidArgument("the job has more than {} values", JsonShape::kMostValues);
  v1::JobRequest asked;
  RETURN_IF_ERROR(FromJson(body, "the job", asked));
  if (asked.repo().empty()) return InvalidArgument("a job needs a `repo`");
  const v1::RepositorySettings* repo = server_.settings.Find(asked.repo());
  if (repo == nullptr) return NotFound("no repository is listed as `{}`", asked.repo());
  RETURN_IF_ERROR(CheckJob(asked));

  NewJob job{.repo = repo->name(), .kind = Trim(asked.task()).empty() ? "patch" : "task"};
  if (!asked.priority().empty()) {
    ASSIGN_OR_RETURN(job.lane, ReadPriority(asked.priority()));
  }
  asked.set_priority(std::string(LaneName(job.lane)));
  if (!key.empty()) {
    job.key = KeyBuilder().Add("job").Add(key).Key();
    job.digest = KeyBuilder().Add(asked.SerializeAsString()).Key();
  }
  JobPayload payload = PayloadFor(*repo);
  *payload.mutable_job() = std::move(asked);
  job.payload = payload.SerializeAsString();
  return Add(*repo, job);
}

JobRoutes::Answer JobRoutes::TakeWebhook(const HttpRequest& request, const std::string& forge) {
  ASSIGN_OR_RETURN(const std::string body, request.read_body(kLargestWebhookBody));
  ASSIGN_OR_RETURN(const Delivery delivery,
                   ReadWebhook(forge, request.headers, body, server_.settings.values));
  if (!delivery.event) {
    v1::IgnoredDelivery answer;
    answer.set_ignored(ToValidUtf8(delivery.ignored));
    return JsonResponse(200, answer);
  }
  const v1::RepositorySettings* repo = server_.settings.Find(delivery.repo);
  if (repo == nullptr) return NotFound("no repository is listed as `{}`", delivery.repo);
  JobPayload payload;
  payload.set_repo(repo->name());
  *payload.mutable_event() = *delivery.event;
  const v1::ForgeEventKind::Value kind = delivery.event->kind();
  // Someone is waiting for a pull request's status; an issue takes a model minutes.
  return Add(
      *repo,
      {.repo = repo->name(),
       .lane = kind == v1::ForgeEventKind::ISSUE_LABELLED ? Lane::kBatch : Lane::kInteractive,
       .kind = AsciiLower(v1::ForgeEventKind::Value_Name(kind)),
       .payload = payload.SerializeAsString(),
       .key = KeyBuilder().Add("delivery").Add(forge).Add(repo->name()).Add(delivery.id).Key()});
}

JobRoutes::Answer JobRoutes::List(const HttpRequest& request) {
  ASSIGN_OR_RETURN(const JobFilter filter, ReadFilter(request));
  ASSIGN_OR_RETURN(v1::ServiceJobs page, server_.jobs.List(filter));
  for (v1::ServiceJob& job : *page.mutable_jobs()) server_.live.Describe(job);
  return JsonResponse(200, page);
}

JobRoutes::Answer JobRoutes::Get(const std::string& id) {
  ASSIGN_OR_RETURN(const v1::ServiceJob job, Read(id));
  return JsonResponse(200, job);
}

JobRoutes::Answer JobRoutes::Cancel(const std::string& id) {
  ASSIGN_OR_RETURN(const bool is_news, server_.jobs.Cancel(id));
  relay_.Wake();
  server_.live.Stopped(id);
  ASSIGN_OR_RETURN(const v1::ServiceJob job, Read(id));
  if (is_news)
    server_.counters.Ended(ReadPriority(job.priority()).value_or(Lane::kBatch), "cancelled");
  return JsonResponse(200, job);
}

void JobRoutes::Stream(const std::string& id, const HttpResponse::Send& send) {
  LiveJobs::Watch watch(server_.live, id);
  std::string last;
  Clock::time_point sent = Clock::now();
  for (bool has_news = true;; has_news = watch.Await(500ms)) {
    std::string event = Clock::now() > sent + kBetweenHeartbeats ? ": waiting\n\n" : "";
    if (has_news) {
      const absl::StatusOr<v1::ServiceJob> job = Read(id);
      if (!job.ok()) return;
      const std::string json = ToJson(*job).value_or("{}");
      if (std::exchange(last, json) != json) event = "data: " + json + "\n\n";
      if (HasEnded(*job)) {
        send(event);
        return;
      }
    }
    if (!send(event)) return;
    if (!event.empty()) sent = Clock::now();
  }
}

JobRoutes::Answer JobRoutes::Follow(const std::string& id) {
  RETURN_IF_ERROR(server_.jobs.Get(id).status());
  const size_t others = streams_++;
  std::shared_ptr<void> place(nullptr, [this](void*) { --streams_; });
  if (others >= kMostStreams) return TryLater("too many event streams are open; poll the job", 1s);
  return HttpResponse{
      .type = "text/event-stream",
      .headers = {{"X-Accel-Buffering", "no"}},  // For nginx.
      .stream = [this, id, place = std::move(place)](const auto& send) { Stream(id, send); }};
}

JobRoutes::Answer JobRoutes::DeadLetters() {
  ASSIGN_OR_RETURN(const std::vector<DeadLetter> letters, server_.queue.DeadLetters(100));
  v1::ServiceJobs page;
  for (const DeadLetter& letter : letters) {
    absl::StatusOr<v1::ServiceJob> job = server_.jobs.Get(letter.message.id);
    if (absl::IsNotFound(job.status())) continue;  // Pruned.
    ASSIGN_OR_RETURN(*page.add_jobs(), std::move(job));
  }
  return JsonResponse(200, page);
}

}  // namespace patchvet::service
