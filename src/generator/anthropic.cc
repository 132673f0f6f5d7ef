// Anthropic's Messages API.
#include <nlohmann/json.hpp>

#include "generator/provider.h"

namespace patchvet {
namespace {

using nlohmann::json;

constexpr uint32_t kDefaultOutputTokens = 8192;

std::string AnthropicEndpoint(const std::string& base_url) {
  if (base_url.ends_with("/messages")) return base_url;
  return base_url + (base_url.ends_with("/v1") ? "/messages" : "/v1/messages");
}

http::Request AnthropicRequest(const v1::ModelSettings& model, const std::string& key,
                               const v1::GeneratorRequest& request) {
  json body = {{"model", model.name()},
               {"max_tokens",
                model.max_output_tokens() != 0 ? model.max_output_tokens() : kDefaultOutputTokens}};
  for (const v1::ChatMessage& message : request.messages()) {
    if (message.role() == "system") {
      body["system"] = message.content();
    } else {
      body["messages"].push_back({{"role", message.role()}, {"content", message.content()}});
    }
  }
  if (model.has_temperature()) body["temperature"] = model.temperature();
  http::Request out{.url = AnthropicEndpoint(model.base_url()),
                    .headers = {"anthropic-version: 2023-06-01"},
                    .body = body.dump()};
  if (!key.empty()) out.headers.push_back("x-api-key: " + key);
  return out;
}

std::optional<v1::Reply> ReadAnthropicReply(const Document& body) {
  const Document& content = body["content"];
  if (!content.present || !content.text.empty()) return std::nullopt;
  v1::Reply reply;
  reply.set_text(TextOf(content));
  const std::string& reason = body["stop_reason"].text;
  const bool cut_off =
      reason == "max_tokens" || reason == "model_context_window_exceeded" || reason == "pause_turn";
  reply.set_ending(reason == "refusal" ? v1::Ending::REFUSED
                   : cut_off           ? v1::Ending::TRUNCATED
                                       : v1::Ending::COMPLETE);
  reply.set_input_tokens(body["usage"]["input_tokens"].Number() +
                         body["usage"]["cache_creation_input_tokens"].Number() +
                         body["usage"]["cache_read_input_tokens"].Number());
  reply.set_output_tokens(body["usage"]["output_tokens"].Number());
  return reply;
}

}  // namespace

const Provider& AnthropicProvider() {
  static constexpr Provider kProvider{"anthropic",          "https://api.anthropic.com",
                                      "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY",
                                      AnthropicRequest,     ReadAnthropicReply};
  return kProvider;
}

}  // namespace patchvet
