#pragma once

#include <string>

#include "patchvet/engine.h"
#include "service/settings.h"
#include "service/wire.pb.h"
#include "service/worker/breaker.h"

namespace patchvet::service {

// Carries out jobs. Safe to use from several threads.
class Runner {
 public:
  explicit Runner(const Settings& settings) : settings_(settings) {}

  // Fails for a listed folder that is missing, or a model without its key.
  absl::Status CheckSettings();

  // Unavailable is worth another try. With a dispatch::RetryAfter, it was not the job's fault.
  absl::StatusOr<JobResult> Run(Engine& engine, const JobPayload& payload, const Call& call);

  // Judges a patch that changes nothing, which fills the caches and starts the fork server.
  // Fails if its tests cannot be run.
  absl::Status Warm(Engine& engine, const v1::RepositorySettings& repo,
                    const std::stop_token& stop);

  const Breakers& breakers() const { return breakers_; }

 private:
  absl::StatusOr<std::string> Checkout(const v1::RepositorySettings& repo, const std::string& base,
                                       const std::stop_token& stop);
  absl::StatusOr<JobResult> RunJob(Engine& engine, const v1::JobRequest& job,
                                   const v1::RepositorySettings& repo, v1::Request request,
                                   Generator* generator, Call call);
  absl::StatusOr<JobResult> RunEvent(Engine& engine, const v1::ForgeEvent& event,
                                     const v1::RepositorySettings& repo, v1::Request request,
                                     Generator* generator, const Call& call);

  const Settings& settings_;
  Breakers breakers_;
};

}  // namespace patchvet::service
