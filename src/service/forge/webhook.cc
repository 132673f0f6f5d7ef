#include "service/forge/webhook.h"

#include <algorithm>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/json_shape.h"
#include "base/text.h"
#include "base/url.h"

namespace patchvet::service {
namespace {

using Repos = std::vector<const v1::RepositorySettings*>;

// Empty for a folder that has no remote.
std::string RemoteUrl(const v1::RepositorySettings& repo) {
  if (RemoteOf(repo) == repo.source()) return repo.source();
  const absl::StatusOr<dispatch::Repository> folder = dispatch::Repository::Open(repo.source());
  if (!folder.ok()) return "";
  const absl::StatusOr<dispatch::Remote> remote =
      dispatch::Remote::Open(*folder, RemoteOf(repo), {});
  return remote.ok() ? remote->url() : "";
}

// The repositories whose secret signs the delivery. Hundreds may share one.
Repos Signers(const dispatch::ForgeKind& kind, const dispatch::Webhook& webhook,
              const v1::ServiceSettings& settings) {
  std::map<std::string, bool> signs;
  Repos signers;
  for (const v1::RepositorySettings& repo : settings.repos()) {
    if (repo.forge() != kind.name) continue;
    const auto [known, is_new] = signs.try_emplace(repo.webhook_secret_variable());
    if (is_new) {
      const std::string secret(Trim(HostVariable(known->first.c_str())));
      known->second = !secret.empty() && kind.is_signed(webhook, secret);
    }
    if (known->second) signers.push_back(&repo);
  }
  return signers;
}

// GitHub sends a form unless it is told otherwise, and Gitea can.
std::optional<Document> ReadPayload(std::string_view body) {
  const bool is_form = ConsumePrefix(body, "payload=");
  std::string json(is_form ? SplitOnce(body, "&").first : body);
  if (is_form) std::ranges::replace(json, '+', ' ');
  json = DecodeSavedText(is_form ? PercentDecode(json) : json);
  return JsonShape::Of(json).IsModest() ? ParseJson(json) : std::nullopt;
}

bool SameName(std::string_view one, std::string_view other) {
  return AsciiLower(one) == AsciiLower(other);
}

}  // namespace

absl::Status CompleteForgeSettings(v1::RepositorySettings& repo) {
  if (repo.forge().empty()) return absl::OkStatus();
  const std::string url = RemoteUrl(repo);
  dispatch::ForgeLocation location = LocationOf(repo);
  if (location.project.empty() && !http::Url::ParseRemote(url)) location.project = repo.name();
  if (const absl::Status status = location.Complete(url.empty() ? repo.source() : url);
      !status.ok())
    return InvalidArgument("the repository `{}`: {}", repo.name(), Message(status));
  repo.set_forge(location.forge);
  repo.set_api_url(location.api_url);
  repo.set_project(location.project);
  repo.set_token_variable(location.token_variable);
  if (repo.webhook_secret_variable().empty())
    repo.set_webhook_secret_variable("PATCHVET_WEBHOOK_SECRET");
  if (repo.label().empty()) repo.set_label("patchvet");
  return absl::OkStatus();
}

absl::StatusOr<Delivery> ReadWebhook(std::string_view forge, const http::Headers& headers,
                                     std::string_view body, const v1::ServiceSettings& settings) {
  const absl::StatusOr<const dispatch::ForgeKind*> kind = dispatch::ForgeNamed(forge);
  if (!kind.ok()) return absl::NotFoundError(kind.status().message());
  const dispatch::Webhook webhook{headers, body};
  const Repos signers = Signers(**kind, webhook, settings);
  absl::Status unsigned_error =
      absl::UnauthenticatedError("the delivery is not signed with the repository's secret");
  if (signers.empty()) return unsigned_error;

  const std::optional<Document> payload = ReadPayload(body);
  if (!payload) return InvalidArgument("the delivery is not JSON, or is too deep or too wide");
  dispatch::WebhookEvent delivered = (*kind)->read_event(webhook, *payload);
  Delivery delivery{.id = Abbreviate(delivered.delivery, 200)};
  if (delivery.id.empty()) delivery.id = KeyBuilder().Add(body).Key();
  if (delivered.project.empty()) {  // Such as an organisation's ping.
    delivery.ignored = "it is about no repository";
    return delivery;
  }

  const auto is_it = [&](const v1::RepositorySettings& repo) {
    return repo.forge() == (*kind)->name && SameName(repo.project(), delivered.project);
  };
  const auto signer = std::ranges::find_if(signers, [&](const auto* repo) { return is_it(*repo); });
  if (signer == signers.end()) {
    if (std::ranges::any_of(settings.repos(), is_it)) return unsigned_error;
    return NotFound("the repository `{}` is not served", Abbreviate(delivered.project, 200));
  }
  const v1::RepositorySettings& repo = **signer;
  delivery.repo = repo.name();

  const auto is_the_label = [&](const std::string& label) { return SameName(label, repo.label()); };
  if (delivered.event.kind() == v1::ForgeEventKind::UNSPECIFIED) {
    delivery.ignored = "it asks for nothing";
  } else if (delivered.event.number() == 0 && delivered.event.head().empty()) {
    return InvalidArgument("the delivery names no issue or request");
  } else if (delivered.event.kind() == v1::ForgeEventKind::ISSUE_LABELLED &&
             std::ranges::none_of(delivered.labels, is_the_label)) {
    delivery.ignored = fmt::format("it does not add the label `{}`", repo.label());
  } else {
    delivery.event = std::move(delivered.event);
  }
  return delivery;
}

}  // namespace patchvet::service
