#include <algorithm>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/wait.h"
#include "generator/provider.h"
#include "generator/tokens.h"
#include "http/url.h"
#include "patchvet/generator.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;

constexpr const Provider& (*kProviders[])() = {OpenAiProvider, AnthropicProvider};

constexpr uint32_t kDefaultTries = 5;
constexpr Backoff kBackoff{.first = milliseconds(500), .jitter = true};
// A server that asks for a longer wait is given up, so that the next model gets its turn.
constexpr milliseconds kLongestRetryAfter = std::chrono::minutes(2);

// OpenAI and vLLM, llama.cpp, Anthropic, and Ollama.
constexpr std::string_view kSaysTooLong[] = {
    "context_length_exceeded",   "maximum context length",        "maximum model length",
    "exceed_context_size_error", "exceeds the available context", "prompt is too long",
    "exceed context limit",      "exceeds the context length"};
// These come with 429, like a rate limit, but no wait helps.
constexpr std::string_view kSaysOutOfMoney[] = {"insufficient_quota",
                                                "enforced_spend_limit_reached"};

bool SaysAny(std::string_view text, const auto& phrases) {
  return std::ranges::any_of(phrases,
                             [&](std::string_view phrase) { return Contains(text, phrase); });
}

// Unavailable if another try may help.
absl::Status FaultOf(const http::Response& response, const Document& body, const std::string& key) {
  std::string said;
  for (const Document* place :
       {&body["error"]["message"], &body["error"], &body["message"], &body["detail"]}) {
    if (said.empty()) said = place->text;
  }
  const long status = response.status;
  const std::string advice = response.headers["x-should-retry"];
  const bool may_pass = !advice.empty() ? advice == "true"
                                        : status < 300 || status == 408 || status == 409 ||
                                              status == 429 || (status >= 500 && status != 501);
  const absl::StatusCode code = status == 413 || SaysAny(response.body, kSaysTooLong)
                                    ? absl::StatusCode::kOutOfRange
                                : may_pass && !SaysAny(response.body, kSaysOutOfMoney)
                                    ? absl::StatusCode::kUnavailable
                                    : absl::StatusCode::kFailedPrecondition;
  return Error(
      code, "HTTP {}{}: {}", status, status < 300 ? " with no reply in it" : "",
      Abbreviate(Trim(Secrets::OfHost().AddKey(key).Mask(said.empty() ? response.body : said)),
                 400));
}

class ModelGenerator final : public Generator {
 public:
  ModelGenerator(const Provider& provider, v1::ModelSettings model, std::string key,
                 milliseconds timeout)
      : provider_(provider), model_(std::move(model)), key_(std::move(key)), timeout_(timeout) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    http::Request call = provider_.ask(model_, key_, request);
    call.headers.emplace_back("Content-Type: application/json");
    call.timeout = timeout_;
    for (uint32_t tries = 1; !stop.stop_requested(); ++tries) {
      const absl::StatusOr<http::Response> response = http::Send(call, stop);
      absl::StatusOr<v1::Reply> reply =
          response.ok() ? Read(*response, request) : response.status();
      if (reply.ok() || absl::IsCancelled(reply.status())) return reply;
      const milliseconds pause = (response.ok() ? response->RetryAfter() : std::nullopt)
                                     .value_or(kBackoff.After(static_cast<int>(tries)));
      if (!absl::IsUnavailable(reply.status()) || tries >= model_.tries() ||
          pause > kLongestRetryAfter) {
        const bool lacks_key = response.ok() && response->status == 401 && key_.empty();
        return Error(reply.status().code(), "the model {} failed{}: {}{}", model_.name(),
                     tries > 1 ? fmt::format(" {} times", tries) : "", Message(reply.status()),
                     lacks_key ? HowToGiveKey() : "");
      }
      SleepFor(pause, stop);
    }
    return Cancelled();
  }

 private:
  std::string HowToGiveKey() const {
    return http::ChannelOf(model_.base_url()) == http::Channel::kExposed
               ? ". No key is sent over plain HTTP; use HTTPS"
               : fmt::format(". Set {}", model_.key_variable());
  }

  absl::StatusOr<v1::Reply> Read(const http::Response& response,
                                 const v1::GeneratorRequest& request) const {
    const Document body = response.Json().value_or(Document());
    std::optional<v1::Reply> reply =
        response.status / 100 == 2 ? provider_.read(body) : std::nullopt;
    if (!reply) return FaultOf(response, body, key_);
    reply->set_text(Secrets::OfHost().AddKey(key_).Mask(reply->text(), TextKind::kPatch));
    reply->set_model(body["model"].text.empty() ? model_.name() : body["model"].text);
    EstimateTokens(request, *reply);
    reply->set_cost((reply->input_tokens() * model_.input_price() +
                     reply->output_tokens() * model_.output_price()) /
                    1e6);
    return *std::move(reply);
  }

  const Provider& provider_;
  const v1::ModelSettings model_;
  const std::string key_;
  const milliseconds timeout_;
};

absl::StatusOr<const Provider*> ProviderOf(const v1::ModelSettings& model) {
  const std::string& url = model.base_url();
  const bool looks_anthropic = url.empty()
                                   ? model.name().starts_with("claude")
                                   : Contains(url, "anthropic") || url.ends_with("/messages");
  const std::string name = !model.provider().empty() ? AsciiLower(model.provider())
                           : looks_anthropic         ? "anthropic"
                                                     : "openai";
  for (const auto provider : kProviders) {
    if (provider().name == name) return &provider();
  }
  return InvalidArgument("`{}` is no provider; use openai, for any compatible server, or anthropic",
                         model.provider());
}

}  // namespace

absl::StatusOr<std::shared_ptr<Generator>> MakeModelGenerator(const v1::ModelSettings& model) {
  if (Trim(model.name()).empty()) return InvalidArgument("a model has no name");
  ASSIGN_OR_RETURN(const Provider* provider, ProviderOf(model));
  v1::ModelSettings whole = model;
  std::string url =
      model.base_url().empty() ? HostVariable(provider->url_variable) : model.base_url();
  if (url.empty()) url = provider->own_url;
  while (url.ends_with('/')) url.pop_back();
  if (!url.starts_with("http://") && !url.starts_with("https://"))
    return InvalidArgument("the base URL of {} must start with http:// or https://", model.name());
  whole.set_base_url(url);
  if (whole.key_variable().empty()) whole.set_key_variable(provider->key_variable);
  if (whole.tries() == 0) whole.set_tries(kDefaultTries);
  std::string key(Trim(HostVariable(whole.key_variable().c_str())));
  if (http::ChannelOf(url) == http::Channel::kExposed) {
    if (!model.key_variable().empty() || http::HoldsCredentials(url)) {
      return InvalidArgument(
          "the base URL of {} is plain HTTP, where its key can be overheard; use HTTPS, or a "
          "tunnel to localhost",
          model.name());
    }
    key.clear();  // It is the provider's own, which such a server seldom needs.
  }
  if (key.empty() && (url == provider->own_url || !model.key_variable().empty())) {
    return InvalidArgument(
        "the model {} needs its key in {}, or the --base-url of a server that needs none",
        model.name(), whole.key_variable());
  }
  ASSIGN_OR_RETURN(
      const milliseconds timeout,
      ParseDuration(model.timeout().empty() ? "10m" : model.timeout(), "a model's `timeout`"));
  return std::make_shared<ModelGenerator>(*provider, std::move(whole), std::move(key), timeout);
}

}  // namespace patchvet
