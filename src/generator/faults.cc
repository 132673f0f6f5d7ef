#include "generator/faults.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "base/secrets.h"
#include "base/status.h"
#include "base/text.h"

namespace patchvet {
namespace {

// The words of OpenAI, vLLM, llama.cpp, Anthropic, Ollama and Gemini.
constexpr std::string_view kSaysTooLong[] = {"context_length_exceeded",
                                             "maximum context length",
                                             "maximum model length",
                                             "exceed_context_size_error",
                                             "exceeds the available context",
                                             "prompt is too long",
                                             "exceed context limit",
                                             "exceeds the context length",
                                             "exceeds the context window",
                                             "prompt too long",
                                             "exceeds the maximum number of tokens",
                                             "Request too large for"};
// These come with 429, like a rate limit, but no wait helps.
constexpr std::string_view kSaysOutOfMoney[] = {"insufficient_quota",
                                                "enforced_spend_limit_reached"};

bool SaysAny(std::string_view text, const auto& phrases) {
  return std::ranges::any_of(phrases,
                             [&](std::string_view phrase) { return Contains(text, phrase); });
}

}  // namespace

absl::Status FaultOf(const http::Response& response, const std::string& key) {
  const Document json = response.Json().value_or(Document());
  const Document& body = json.At(0)["error"].present ? json.At(0) : json;  // Gemini sends a list.
  std::string said;
  for (const Document* place : {&body["error"]["message"], &body["response"]["error"]["message"],
                                &body["error"], &body["message"], &body["detail"]}) {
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

bool AdaptTo(std::string_view refusal, nlohmann::json& body) {
  const std::string said(refusal);
  const auto names = [&](const char* field) {
    return body.contains(field) && RE2::PartialMatch(said, fmt::format(R"(\b{}\b)", field));
  };
  for (const char* field : {"temperature", "cache_control", "stream_options", "stream"}) {
    if (!names(field)) continue;
    body.erase(field);
    if (!body.contains("stream")) body.erase("stream_options");
    return true;
  }
  if (!names("max_tokens") || !body["max_tokens"].is_number_unsigned()) return false;
  const auto most = body["max_tokens"].get<uint64_t>();
  if (Contains(said, "max_completion_tokens") && Contains(said, "instead")) {
    body["max_completion_tokens"] = most;
    body.erase("max_tokens");
    return true;
  }
  body["max_tokens"] = most / 2;
  return most / 2 >= 4000;
}

bool WasCut(const v1::GeneratorRequest& request, const v1::Reply& reply) {
  constexpr size_t kSmallestContext = 2048;
  size_t words = 0;
  for (const v1::ChatMessage& message : request.messages()) {
    const std::string& text = message.content();
    for (size_t i = 0; i < text.size(); ++i)
      words +=
          absl::ascii_isalnum(text[i]) && (i == 0 || !absl::ascii_isalnum(text[i - 1])) ? 1 : 0;
  }
  return words > kSmallestContext && reply.input_tokens() != 0 && reply.input_tokens() < words;
}

}  // namespace patchvet
