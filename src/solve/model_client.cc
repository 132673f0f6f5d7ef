#include "solve/model_client.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "generator/spending.h"

namespace patchvet::solve {
namespace {

constexpr int kMostHalvings = 5;
constexpr int kMostLostReplies = 2;  // To time-outs and broken streams.

uint32_t Saturated(uint64_t count) {
  return static_cast<uint32_t>(std::min<uint64_t>(count, UINT32_MAX));
}

// The newest exchange is always there, and older ones as far as they fit.
v1::GeneratorRequest RequestOf(const Conversation& conversation, uint32_t attempt) {
  v1::GeneratorRequest request;
  request.set_purpose(conversation.purpose);
  request.set_candidate(conversation.candidate);
  request.set_attempt(attempt);
  for (v1::ChatMessage& message : conversation.opening(conversation.budget))
    *request.add_messages() = std::move(message);
  const Prompts::Messages& history = conversation.history;
  size_t first = history.size();
  for (size_t bytes = 0; first > 0; first -= 2) {
    bytes += history[first - 2].content().size() + history[first - 1].content().size();
    if (first < history.size() && bytes > conversation.budget / 2) break;
  }
  for (size_t i = first; i < history.size(); ++i) {
    *request.add_messages() =
        Say(history[i].role().c_str(), Abbreviate(history[i].content(), conversation.budget));
  }
  return request;
}

}  // namespace

absl::Status ModelClient::CheckBudgets() const {
  const std::lock_guard lock(mutex_);
  if (plan_.token_budget != 0 && input_tokens_ + output_tokens_ >= plan_.token_budget) {
    return Error(absl::StatusCode::kResourceExhausted, "the budget of {} tokens is spent",
                 plan_.token_budget);
  }
  if (plan_.cost_budget > 0 && cost_ >= plan_.cost_budget)
    return Error(absl::StatusCode::kResourceExhausted, "the cost budget of {} is spent",
                 plan_.cost_budget);
  return absl::OkStatus();
}

absl::StatusOr<v1::Reply> ModelClient::Ask(Conversation& conversation, uint32_t attempt) {
  const Stopwatch stopwatch;
  for (int halvings = 0, lost = 0; !stop_.stop_requested();) {
    RETURN_IF_ERROR(CheckBudgets());
    const v1::GeneratorRequest request = RequestOf(conversation, attempt);
    absl::StatusOr<v1::Reply> reply = generator_.Generate(request, stop_);
    if (reply.ok()) {
      reply->set_seconds(stopwatch.Seconds());
      Account(request, *reply);
      return reply;
    }
    if (stop_.stop_requested()) break;
    std::optional<v1::Reply> spent = SpendingOf(reply.status());
    if (spent) Account(request, *spent);
    if (absl::IsOutOfRange(reply.status()) && halvings++ < kMostHalvings) {
      conversation.budget /= 2;
    } else if (!spent || !absl::IsUnavailable(reply.status()) || lost++ == kMostLostReplies) {
      return Unavailable("{}", Message(reply.status()));
    }
  }
  return Cancelled();
}

void ModelClient::Account(const v1::GeneratorRequest& request, v1::Reply& reply) {
  reply.set_text(ToValidUtf8(Secrets::OfHost().Mask(reply.text(), TextKind::kPatch)));
  if (reply.ending() == v1::Ending::UNSPECIFIED) reply.set_ending(v1::Ending::COMPLETE);
  EstimateTokens(request, reply);
  const std::lock_guard lock(mutex_);
  input_tokens_ += reply.input_tokens();
  output_tokens_ += reply.output_tokens();
  cost_ += reply.cost();
}

void ModelClient::AddTotals(v1::Solution& solution) const {
  const std::lock_guard lock(mutex_);
  solution.set_input_tokens(Saturated(input_tokens_));
  solution.set_output_tokens(Saturated(output_tokens_));
  solution.set_cost(cost_);
}

}  // namespace patchvet::solve
