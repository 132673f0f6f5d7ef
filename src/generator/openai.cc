// Chat Completions, as OpenAI, vLLM, llama.cpp and Ollama serve it.
#include <nlohmann/json.hpp>

#include "base/url.h"
#include "generator/provider.h"

namespace patchvet {
namespace {

using nlohmann::json;

constexpr std::string_view kOwnUrl = "https://api.openai.com/v1";

std::string OpenAiEndpoint(const std::string& base_url) {
  constexpr std::string_view kPath = "/chat/completions";
  if (base_url.ends_with(kPath)) return base_url;
  const bool has_path = SplitUrl(base_url).rest.starts_with('/');
  return fmt::format("{}{}{}", base_url, has_path ? "" : "/v1", kPath);
}

http::Request OpenAiRequest(const v1::ModelSettings& model, const std::string& key,
                            const v1::GeneratorRequest& request) {
  json body = {{"model", model.name()}};
  for (const v1::ChatMessage& message : request.messages()) {
    body["messages"].push_back({{"role", message.role()}, {"content", message.content()}});
  }
  // OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
  if (model.max_output_tokens() != 0)
    body[model.base_url() == kOwnUrl ? "max_completion_tokens" : "max_tokens"] =
        model.max_output_tokens();
  if (model.has_temperature()) body["temperature"] = model.temperature();
  http::Request out{.url = OpenAiEndpoint(model.base_url()), .body = body.dump()};
  if (!key.empty()) out.headers.push_back("Authorization: Bearer " + key);
  return out;
}

std::optional<v1::Reply> ReadOpenAiReply(const Document& body) {
  const Document& message = body["choices"].At(0)["message"];
  if (!message.present || !message.text.empty()) return std::nullopt;
  v1::Reply reply;
  const std::string& refusal = message["refusal"].text;
  const std::string& reason = body["choices"].At(0)["finish_reason"].text;
  reply.set_text(refusal.empty() ? TextOf(message["content"]) : refusal);
  reply.set_ending(!refusal.empty() || reason == "content_filter" ? v1::Ending::REFUSED
                   : reason == "length" || reason == "abort" || reason == "error"
                       ? v1::Ending::TRUNCATED
                       : v1::Ending::COMPLETE);
  reply.set_input_tokens(body["usage"]["prompt_tokens"].Number());
  reply.set_output_tokens(body["usage"]["completion_tokens"].Number());
  return reply;
}

}  // namespace

const Provider& OpenAiProvider() {
  static constexpr Provider kProvider{"openai",         kOwnUrl,       "OPENAI_BASE_URL",
                                      "OPENAI_API_KEY", OpenAiRequest, ReadOpenAiReply};
  return kProvider;
}

}  // namespace patchvet
