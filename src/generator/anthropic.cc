// Anthropic's Messages API.
#include "generator/provider.h"

namespace patchvet {
namespace {

// Thinking counts toward it, and only what is used is paid for.
constexpr uint32_t kDefaultOutputTokens = 64'000;

ModelCall AskForMessage(const v1::ModelSettings& model, const std::string& key,
                        const v1::GeneratorRequest& request) {
  BaseUrl url(model.base_url());
  if (!url.start.ends_with("/messages"))
    url.start += url.start.ends_with("/v1") ? "/messages" : "/v1/messages";
  ModelCall call{
      .url = url.start + url.query,
      .headers = {"anthropic-version: 2023-06-01"},
      .body = {{"model", model.name()},
               {"stream", true},
               {"cache_control", {{"type", "ephemeral"}}},  // Each attempt repeats the last prompt.
               {"max_tokens", model.max_output_tokens() != 0 ? model.max_output_tokens()
                                                             : kDefaultOutputTokens}}};
  for (const v1::ChatMessage& message : request.messages()) {
    if (message.role() == "system") {
      call.body["system"] = message.content();
    } else {
      call.body["messages"].push_back({{"role", message.role()}, {"content", message.content()}});
    }
  }
  if (!model.effort().empty()) call.body["output_config"] = {{"effort", model.effort()}};
  if (!key.empty()) call.headers.push_back("x-api-key: " + key);
  return call;
}

v1::Ending::Value EndingFor(const std::string& reason) {
  const bool cut_off =
      reason == "max_tokens" || reason == "model_context_window_exceeded" || reason == "pause_turn";
  return reason == "refusal" ? v1::Ending::REFUSED
         : cut_off           ? v1::Ending::TRUNCATED
                             : v1::Ending::COMPLETE;
}

// Counts are totals so far, and a later event may leave some out.
void AddUsage(const Document& usage, v1::Reply& reply) {
  const auto count = [&](const char* name, uint32_t before) {
    return std::max(usage[name].Number(), before);
  };
  const uint32_t uncached = count("input_tokens", reply.input_tokens() - reply.cache_read_tokens() -
                                                      reply.cache_write_tokens());
  reply.set_cache_read_tokens(count("cache_read_input_tokens", reply.cache_read_tokens()));
  reply.set_cache_write_tokens(count("cache_creation_input_tokens", reply.cache_write_tokens()));
  reply.set_input_tokens(uncached + reply.cache_read_tokens() + reply.cache_write_tokens());
  reply.set_output_tokens(count("output_tokens", reply.output_tokens()));
}

std::optional<v1::Reply> ReadMessage(const Document& body) {
  const Document& content = body["content"];
  if (!content.present || !content.text.empty()) return std::nullopt;
  v1::Reply reply;
  reply.set_text(TextOf(content));
  reply.set_ending(EndingFor(body["stop_reason"].text));
  reply.set_model(body["model"].text);
  AddUsage(body["usage"], reply);
  return reply;
}

void AddMessageEvent(const Document& event, v1::Reply& reply) {
  if (event["message"].present) reply.set_model(event["message"]["model"].text);
  AddUsage(event["message"].present ? event["message"]["usage"] : event["usage"], reply);
  const Document& delta = event["delta"];
  reply.mutable_text()->append(event["content_block"]["text"].text + delta["text"].text);
  if (!delta["stop_reason"].text.empty()) reply.set_ending(EndingFor(delta["stop_reason"].text));
}

}  // namespace

const Provider& AnthropicProvider() {
  static constexpr Provider kProvider{"anthropic",          "https://api.anthropic.com",
                                      "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY",
                                      AskForMessage,        ReadMessage,
                                      AddMessageEvent};
  return kProvider;
}

}  // namespace patchvet
