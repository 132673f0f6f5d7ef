#include <algorithm>
#include <optional>

#include "base/status.h"
#include "base/text.h"
#include "generator/spending.h"
#include "patchvet/generator.h"

namespace patchvet {
namespace {

class Rotation final : public Generator {
 public:
  explicit Rotation(std::vector<std::shared_ptr<Generator>> generators)
      : generators_(std::move(generators)) {}

  absl::StatusOr<v1::Reply> Generate(const v1::GeneratorRequest& request,
                                     const std::stop_token& stop) override {
    std::optional<v1::Reply> refusal;
    std::vector<std::string> faults;
    bool too_long = false;
    v1::Reply lost;
    for (size_t i = 0; i < generators_.size(); ++i) {
      const size_t turn = (std::max(request.candidate(), 1U) - 1 + i) % generators_.size();
      absl::StatusOr<v1::Reply> reply = generators_[turn]->Generate(request, stop);
      if (stop.stop_requested()) return Cancelled();
      if (!reply.ok()) {
        too_long |= absl::IsOutOfRange(reply.status());
        AddSpending(SpendingOf(reply.status()).value_or(v1::Reply()), lost);
        faults.emplace_back(Message(reply.status()));
        continue;
      }
      // They were paid for too.
      AddSpending(refusal.value_or(v1::Reply()), *reply);
      AddSpending(std::exchange(lost, {}), *reply);
      if (reply->ending() != v1::Ending::REFUSED) return reply;
      refusal = *std::move(reply);
    }
    if (refusal) {
      AddSpending(lost, *refusal);
      return *std::move(refusal);
    }
    return WithSpending(
        Error(too_long ? absl::StatusCode::kOutOfRange : absl::StatusCode::kUnavailable, "{}",
              faults.empty() ? "there is no generator" : Join(faults, "; ")),
        lost);
  }

 private:
  std::vector<std::shared_ptr<Generator>> generators_;
};

}  // namespace

std::shared_ptr<Generator> MakeRotation(std::vector<std::shared_ptr<Generator>> generators) {
  return std::make_shared<Rotation>(std::move(generators));
}

}  // namespace patchvet
