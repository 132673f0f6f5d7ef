// Chat Completions, as OpenAI, vLLM, llama.cpp and Ollama serve it.
#include "generator/provider.h"

namespace patchvet {
namespace {

using nlohmann::json;

constexpr std::string_view kOwnUrl = "https://api.openai.com/v1";

std::string OpenAiEndpoint(const std::string& base_url) {
  constexpr std::string_view kPath = "/chat/completions";
  if (base_url.ends_with(kPath)) return base_url;
  const bool has_path = base_url.find('/', base_url.find("//") + 2) != base_url.npos;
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

std::optional<v1::Reply> ReadOpenAiReply(const json& body) {
  const auto message = ValueAt<json>(body, "/choices/0/message");
  if (!message.is_object()) return std::nullopt;
  v1::Reply reply;
  const auto refusal = ValueAt<std::string>(message, "/refusal");
  const auto reason = ValueAt<std::string>(body, "/choices/0/finish_reason");
  reply.set_text(refusal.empty() ? TextOf(ValueAt<json>(message, "/content")) : refusal);
  reply.set_ending(!refusal.empty() || reason == "content_filter" ? v1::Ending::REFUSED
                   : reason == "length" || reason == "abort" || reason == "error"
                       ? v1::Ending::TRUNCATED
                       : v1::Ending::COMPLETE);
  reply.set_input_tokens(ValueAt<uint32_t>(body, "/usage/prompt_tokens"));
  reply.set_output_tokens(ValueAt<uint32_t>(body, "/usage/completion_tokens"));
  return reply;
}

}  // namespace

const Provider& OpenAiProvider() {
  static constexpr Provider kProvider{"openai",         kOwnUrl,       "OPENAI_BASE_URL",
                                      "OPENAI_API_KEY", OpenAiRequest, ReadOpenAiReply};
  return kProvider;
}

}  // namespace patchvet
