#include <algorithm>

#include <re2/re2.h>

#include "base/file_system.h"
#include "base/numbers.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/wait.h"
#include "generator/faults.h"
#include "generator/provider.h"
#include "generator/spending.h"
#include "generator/tokens.h"
#include "http/url.h"
#include "patchvet/generator.h"

namespace patchvet {
namespace {

using std::chrono::milliseconds;

constexpr const Provider& (*kProviders[])() = {OpenAiProvider, OpenAiResponsesProvider,
                                               AnthropicProvider};

constexpr uint32_t kDefaultTries = 5;
constexpr Backoff kBackoff{.first = milliseconds(500), .jitter = true};
// Five tries then span the minute that rate limits go by.
constexpr Backoff kBackoffWhenBusy{
    .first = milliseconds(5000), .longest = milliseconds(40'000), .jitter = true};
// A server that asks for a longer wait is given up, so that the next model gets its turn.
constexpr milliseconds kLongestRetryAfter = std::chrono::minutes(2);

// Empty unless the body is a stream of server-sent events. An event that is an error becomes the
// body, and ends the stream.
std::optional<v1::Reply> ReadEvents(const Provider& provider, http::Response& response) {
  if (!Contains(response.headers["content-type"], "text/event-stream")) return std::nullopt;
  v1::Reply reply;
  const std::string stream = std::exchange(response.body, "the stream broke off");
  for (std::string_view line : Lines(stream)) {
    if (!ConsumePrefix(line, "data:")) continue;
    if (Trim(line) == "[DONE]" && reply.ending() == v1::Ending::UNSPECIFIED)
      reply.set_ending(v1::Ending::COMPLETE);
    const Document event = http::Response{.body = std::string(line)}.Json().value_or(Document());
    const std::string& type = event["type"].text;
    if (event["error"].present || type == "error" || type == "response.failed") {
      response.body = line;
      reply.clear_ending();
      break;
    }
    provider.add_event(event, reply);
  }
  return reply;
}

class ModelGenerator final : public Generator {
 public:
  ModelGenerator(const Provider& provider, v1::ModelSettings model, std::string key,
                 milliseconds timeout, nlohmann::json extra)
      : provider_(provider),
        model_(std::move(model)),
        key_(std::move(key)),
        timeout_(timeout),
        extra_(std::move(extra)) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    const Provider* provider = &provider_;
    ModelCall call = CallFor(*provider, request);
    for (uint32_t tries = 1; !stop.stop_requested();) {
      http::Response response;
      absl::StatusOr<v1::Reply> reply = Exchange(*provider, call, request, response, stop);
      if (reply.ok() || absl::IsCancelled(reply.status())) return reply;
      const long status = response.status;
      if (status / 100 == 4 && provider == &OpenAiProvider() &&
          Contains(response.body, "v1/responses")) {
        provider = &OpenAiResponsesProvider();
        call = CallFor(*provider, request);
        continue;
      }
      if ((status == 400 || status == 422) && absl::IsFailedPrecondition(reply.status()) &&
          AdaptTo(response.body, call.body)) {
        continue;
      }
      const bool is_busy = status == 429 || status == 529;
      const milliseconds pause = response.RetryAfter().value_or(
          (is_busy ? kBackoffWhenBusy : kBackoff).After(static_cast<int>(tries)));
      // Whether to pay again is for the caller, who knows the budgets.
      const std::optional<v1::Reply> spent = SpendingOf(reply.status());
      if (spent || !absl::IsUnavailable(reply.status()) || tries >= model_.tries() ||
          pause > kLongestRetryAfter) {
        return WithSpending(
            Error(reply.status().code(), "the model {} failed{}: {}{}", model_.name(),
                  tries > 1 ? fmt::format(" {} times", tries) : "", Message(reply.status()),
                  status == 401 && key_.empty() ? HowToGiveKey() : ""),
            spent.value_or(v1::Reply()));
      }
      SleepFor(pause, stop);
      ++tries;
    }
    return Cancelled();
  }

 private:
  std::string HowToGiveKey() const {
    return http::ChannelOf(model_.base_url()) == http::Channel::kExposed
               ? ". No key is sent over plain HTTP; use HTTPS"
               : fmt::format(". Set {}", model_.key_variable());
  }

  ModelCall CallFor(const Provider& provider, const v1::GeneratorRequest& request) const {
    ModelCall call = provider.ask(model_, key_, request);
    call.headers.emplace_back("Content-Type: application/json");
    if (model_.has_temperature()) call.body["temperature"] = model_.temperature();
    call.body.merge_patch(extra_);
    if (call.body.value("stream", nlohmann::json()) != true) call.body.erase("stream_options");
    return call;
  }

  absl::StatusOr<v1::Reply> Exchange(const Provider& provider, const ModelCall& call,
                                     const v1::GeneratorRequest& request, http::Response& response,
                                     const std::stop_token& stop) const {
    absl::StatusOr<http::Response> whole = http::Send({.url = call.url,
                                                       .headers = call.headers,
                                                       .body = call.body.dump(),
                                                       .timeout = timeout_,
                                                       .streams = true},
                                                      stop, &response);
    const absl::Status sent = whole.status();
    if (sent.ok()) response = *std::move(whole);
    std::optional<v1::Reply> reply;
    if (response.status / 100 == 2) {
      reply = ReadEvents(provider, response);
      if (!reply) reply = provider.read(response.Json().value_or(Document()));
    }
    if (!reply && response.timed_out) reply.emplace();
    if (!reply) return sent.ok() ? FaultOf(response, key_) : sent;
    const bool was_cut = WasCut(request, *reply);
    Complete(request, *reply);
    if (reply->ending() == v1::Ending::UNSPECIFIED)
      return WithSpending(sent.ok() ? FaultOf(response, key_) : sent, *reply);
    if (!was_cut) return *std::move(reply);
    return WithSpending(Error(absl::StatusCode::kOutOfRange,
                              "the server cut the prompt to {} tokens; give the model a larger "
                              "context there",
                              reply->input_tokens()),
                        *reply);
  }

  void Complete(const v1::GeneratorRequest& request, v1::Reply& reply) const {
    reply.set_text(Secrets::OfHost().AddKey(key_).Mask(reply.text(), TextKind::kPatch));
    if (reply.model().empty()) reply.set_model(model_.name());
    EstimateTokens(request, reply);
    const double price = model_.input_price();
    const double read = model_.has_cache_read_price() ? model_.cache_read_price() : price / 10;
    const double write = model_.has_cache_write_price() ? model_.cache_write_price() : price * 1.25;
    reply.set_cost((reply.input_tokens() * price + reply.cache_read_tokens() * (read - price) +
                    reply.cache_write_tokens() * (write - price) +
                    reply.output_tokens() * model_.output_price()) /
                   1e6);
  }

  const Provider& provider_;
  const v1::ModelSettings model_;
  const std::string key_;
  const milliseconds timeout_;
  const nlohmann::json extra_;
};

absl::StatusOr<const Provider*> ProviderOf(const v1::ModelSettings& model) {
  const std::string url = BaseUrl(model.base_url()).start;
  const bool looks_anthropic = url.empty()
                                   ? model.name().starts_with("claude")
                                   : Contains(url, "anthropic") || url.ends_with("/messages");
  const bool needs_responses =
      url.ends_with("/responses") ||
      (!url.ends_with("/completions") &&
       RE2::PartialMatch(model.name(), R"(^(gpt|o\d)[\w.-]*-(codex|pro)\b)"));
  const std::string name = !model.provider().empty() ? AsciiLower(model.provider())
                           : looks_anthropic         ? "anthropic"
                           : needs_responses         ? "openai-responses"
                                                     : "openai";
  for (const auto provider : kProviders) {
    if (provider().name == name) return &provider();
  }
  return InvalidArgument(
      "`{}` is no provider; use openai, for any compatible server, openai-responses or anthropic",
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
  constexpr const char* kAzureKey = "AZURE_OPENAI_API_KEY";
  const bool has_azure_key = IsAzure(url) && !HostVariable(kAzureKey).empty();
  if (whole.key_variable().empty())
    whole.set_key_variable(has_azure_key ? kAzureKey : provider->key_variable);
  const std::string extra = model.extra_body().empty() ? "{}" : model.extra_body();
  if (!ParseJson(extra) || !Trim(extra).starts_with('{'))
    return InvalidArgument("the `extra_body` of {} must be a JSON object", model.name());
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
  return std::make_shared<ModelGenerator>(*provider, std::move(whole), std::move(key), timeout,
                                          nlohmann::json::parse(extra));
}

}  // namespace patchvet
