// Chat Completions, as OpenAI, Azure, vLLM, llama.cpp and Ollama serve it, and the Responses API.
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/url.h"
#include "generator/provider.h"

namespace patchvet {
namespace {

constexpr std::string_view kOwnUrl = "https://api.openai.com/v1";

std::string OpenAiEndpoint(const std::string& base_url, std::string_view path) {
  BaseUrl url(base_url);
  RE2::Replace(&url.start, "/(chat/completions|responses)$", "");
  // Azure has this API for a whole resource, and takes the deployment as the model.
  if (IsAzure(base_url) && path == "/responses")
    RE2::Replace(&url.start, "/deployments/[^/]+$", "");
  if (SplitUrl(url.start).rest.empty()) url.start += IsAzure(base_url) ? "/openai/v1" : "/v1";
  return fmt::format("{}{}{}", url.start, path, url.query);
}

// What the two APIs share.
ModelCall OpenAiCall(const v1::ModelSettings& model, const std::string& key,
                     const v1::GeneratorRequest& request, std::string_view path, const char* list) {
  ModelCall call{.url = OpenAiEndpoint(model.base_url(), path),
                 .body = {{"model", model.name()}, {"stream", true}}};
  for (const v1::ChatMessage& message : request.messages())
    call.body[list].push_back({{"role", message.role()}, {"content", message.content()}});
  const bool is_azure_key = IsAzure(model.base_url()) && !key.starts_with("eyJ");  // Not Entra's.
  if (!key.empty()) call.headers = {(is_azure_key ? "api-key: " : "Authorization: Bearer ") + key};
  return call;
}

void SetUsage(const Document& usage, const std::string& input, const std::string& output,
              v1::Reply& reply) {
  if (!usage[input].present) return;
  reply.set_input_tokens(usage[input].Number());
  reply.set_output_tokens(usage[output].Number());
  reply.set_cache_read_tokens(usage[input + "_details"]["cached_tokens"].Number());
  reply.set_cache_write_tokens(usage[input + "_details"]["cache_write_tokens"].Number());
}

ModelCall AskForCompletion(const v1::ModelSettings& model, const std::string& key,
                           const v1::GeneratorRequest& request) {
  ModelCall call = OpenAiCall(model, key, request, "/chat/completions", "messages");
  call.body["stream_options"] = {{"include_usage", true}};
  // OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
  const bool is_openai =
      IsAzure(call.url) || SplitUrl(call.url).host_and_port.ends_with(".openai.com");
  if (model.max_output_tokens() != 0)
    call.body[is_openai ? "max_completion_tokens" : "max_tokens"] = model.max_output_tokens();
  if (!model.effort().empty()) call.body["reasoning_effort"] = model.effort();
  return call;
}

// `part` is "message", or "delta" in a stream.
void AddChoice(const Document& body, std::string_view part, v1::Reply& reply) {
  const Document& choice = body["choices"].At(0);
  const std::string& refusal = choice[part]["refusal"].text;
  const std::string& reason = choice["finish_reason"].text;
  reply.mutable_text()->append(refusal.empty() ? TextOf(choice[part]["content"]) : refusal);
  if (!refusal.empty() || reason == "content_filter") reply.set_ending(v1::Ending::REFUSED);
  if (!reason.empty() && reply.ending() != v1::Ending::REFUSED) {
    const bool cut_off = reason == "length" || reason == "abort" || reason == "error";
    reply.set_ending(cut_off ? v1::Ending::TRUNCATED : v1::Ending::COMPLETE);
  }
  if (!body["model"].text.empty()) reply.set_model(body["model"].text);
  SetUsage(body["usage"], "prompt_tokens", "completion_tokens", reply);
}

std::optional<v1::Reply> ReadCompletion(const Document& body) {
  const Document& message = body["choices"].At(0)["message"];
  if (!message.present || !message.text.empty()) return std::nullopt;
  v1::Reply reply;
  reply.set_ending(v1::Ending::COMPLETE);
  AddChoice(body, "message", reply);
  return reply;
}

void AddChunk(const Document& chunk, v1::Reply& reply) { AddChoice(chunk, "delta", reply); }

ModelCall AskForResponse(const v1::ModelSettings& model, const std::string& key,
                         const v1::GeneratorRequest& request) {
  ModelCall call = OpenAiCall(model, key, request, "/responses", "input");
  call.body["store"] = false;  // By default, the provider keeps the project's code.
  if (model.max_output_tokens() != 0) call.body["max_output_tokens"] = model.max_output_tokens();
  if (!model.effort().empty()) call.body["reasoning"] = {{"effort", model.effort()}};
  return call;
}

std::optional<v1::Reply> ReadResponse(const Document& body) {
  const std::string& status = body["status"].text;
  if (status != "completed" && status != "incomplete") return std::nullopt;
  v1::Reply reply;
  bool refused = body["incomplete_details"]["reason"].text == "content_filter";
  for (const Document& item : body["output"].items) {
    if (item["type"].text != "message") continue;
    for (const Document& part : item["content"].items) {
      refused |= part["type"].text == "refusal";
      reply.mutable_text()->append(part["text"].text + part["refusal"].text);
    }
  }
  reply.set_ending(refused                  ? v1::Ending::REFUSED
                   : status == "incomplete" ? v1::Ending::TRUNCATED
                                            : v1::Ending::COMPLETE);
  reply.set_model(body["model"].text);
  SetUsage(body["usage"], "input_tokens", "output_tokens", reply);
  return reply;
}

// The last event holds the whole response.
void AddResponseEvent(const Document& event, v1::Reply& reply) {
  reply.mutable_text()->append(event["delta"].text);
  if (std::optional<v1::Reply> whole = ReadResponse(event["response"])) reply = *std::move(whole);
}

}  // namespace

bool IsAzure(std::string_view url) {
  const UrlParts parts = SplitUrl(url);
  return RE2::PartialMatch(AsciiLower(parts.host_and_port), R"(\.azure\.(com|us|cn)(:\d+)?$)") ||
         Contains(parts.rest, "api-version=");
}

const Provider& OpenAiProvider() {
  static constexpr Provider kProvider{"openai",         kOwnUrl,          "OPENAI_BASE_URL",
                                      "OPENAI_API_KEY", AskForCompletion, ReadCompletion,
                                      AddChunk};
  return kProvider;
}

const Provider& OpenAiResponsesProvider() {
  static constexpr Provider kProvider{"openai-responses", kOwnUrl,        "OPENAI_BASE_URL",
                                      "OPENAI_API_KEY",   AskForResponse, ReadResponse,
                                      AddResponseEvent};
  return kProvider;
}

}  // namespace patchvet
