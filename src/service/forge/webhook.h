// From a listed repository to its forge, and from a forge's delivery to a job. It uses no network.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dispatch/forges/location.h"
#include "patchvet/v1/service.pb.h"

namespace patchvet::service {

inline dispatch::ForgeLocation LocationOf(const v1::RepositorySettings& repo) {
  return {repo.forge(), repo.api_url(), repo.project(), repo.token_variable()};
}

// Where its branches are: the source if that is a URL, and else the folder's own remote.
inline std::string RemoteOf(const v1::RepositorySettings& repo) {
  return http::IsRemote(repo.source()) ? repo.source() : "origin";
}

struct Delivery {
  std::string repo;  // A listed name, wherever there is an event.
  std::string id;    // The same when the forge sends it again. Never empty.
  std::optional<v1::ForgeEvent> event;
  std::string ignored;  // Why there is no event.
};

// Checks and fills in the forge's part of `repo`, from `api_url` to `label`. For one that names no
// forge it does nothing. It may read the remote of a `source` that is a folder.
absl::Status CompleteForgeSettings(v1::RepositorySettings& repo);

// `forge` is the last part of the route, and the repositories are complete. Unauthenticated unless
// the delivery is signed with the secret of the repository that it is about; a secret that is not
// set signs nothing. One that is signed with another's gives NotFound if it is about no listed
// repository, and InvalidArgument if it cannot be read. An unknown `forge` is NotFound.
absl::StatusOr<Delivery> ReadWebhook(std::string_view forge, const http::Headers& headers,
                                     std::string_view body, const v1::ServiceSettings& settings);

}  // namespace patchvet::service
