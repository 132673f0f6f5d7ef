#pragma once

#include <atomic>
#include <string>

#include "service/http/message.h"
#include "service/server/admission.h"
#include "service/server/relay.h"

namespace patchvet::service {

inline constexpr size_t kLargestJobBody = 8 << 20;
inline constexpr size_t kLargestWebhookBody = 2 << 20;

class JobRoutes {
 public:
  using Answer = absl::StatusOr<HttpResponse>;

  JobRoutes(ServerState& server, Relay& relay)
      : server_(server), relay_(relay), admission_(server.settings.values) {}

  Answer Submit(const HttpRequest& request);
  Answer TakeWebhook(const HttpRequest& request, const std::string& forge);
  Answer List(const HttpRequest& request);
  Answer Get(const std::string& id);
  Answer Cancel(const std::string& id);
  Answer Follow(const std::string& id);
  Answer DeadLetters();

 private:
  Answer Add(const v1::RepositorySettings& repo, const NewJob& job);
  absl::StatusOr<v1::ServiceJob> Read(const std::string& id);
  void Stream(const std::string& id, const HttpResponse::Send& send);

  ServerState& server_;
  Relay& relay_;
  Admission admission_;
  std::atomic<size_t> streams_ = 0;
};

}  // namespace patchvet::service
