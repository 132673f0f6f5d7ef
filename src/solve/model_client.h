#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>

#include "patchvet/v1/solution.pb.h"
#include "solve/plan.h"
#include "solve/prompts.h"

namespace patchvet::solve {

// One side of a talk with the generator.
struct Conversation {
  v1::Purpose::Value purpose = v1::Purpose::EDIT;
  uint32_t candidate = 1;
  // The first messages, for a budget in bytes.
  std::function<Prompts::Messages(size_t budget)> opening;
  size_t budget = 0;          // Halved whenever the prompt proves too long.
  Prompts::Messages history;  // Pairs of a reply and its feedback.
};

// Asks the generator, and keeps the accounts of all candidates. Safe to use from several threads.
class ModelClient {
 public:
  ModelClient(Generator& generator, const Plan& plan, std::stop_token stop)
      : generator_(generator), plan_(plan), stop_(std::move(stop)) {}

  // ResourceExhausted once a budget is spent, which the replies under way may overshoot.
  absl::StatusOr<v1::Reply> Ask(Conversation& conversation, uint32_t attempt);

  void AddTotals(v1::Solution& solution) const;
  const std::stop_token& stop() const { return stop_; }

 private:
  absl::Status CheckBudgets() const;
  void Account(const v1::GeneratorRequest& request, v1::Reply& reply);

  Generator& generator_;
  const Plan& plan_;
  const std::stop_token stop_;
  mutable std::mutex mutex_;
  uint64_t input_tokens_ = 0;
  uint64_t output_tokens_ = 0;
  double cost_ = 0;
};

}  // namespace patchvet::solve
