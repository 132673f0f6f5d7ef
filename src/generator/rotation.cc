#include <algorithm>
#include <optional>

#include "base/status.h"
#include "base/text.h"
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
    for (size_t i = 0; i < generators_.size(); ++i) {
      const size_t turn = (std::max(request.candidate(), 1U) - 1 + i) % generators_.size();
      absl::StatusOr<v1::Reply> reply = generators_[turn]->Generate(request, stop);
      if (stop.stop_requested()) return Cancelled();
      if (!reply.ok()) {
        too_long |= absl::IsOutOfRange(reply.status());
        faults.emplace_back(Message(reply.status()));
        continue;
      }
      if (refusal) {  // It was paid for too.
        reply->set_input_tokens(reply->input_tokens() + refusal->input_tokens());
        reply->set_output_tokens(reply->output_tokens() + refusal->output_tokens());
        reply->set_cost(reply->cost() + refusal->cost());
      }
      if (reply->ending() != v1::Ending::REFUSED) return reply;
      refusal = *std::move(reply);
    }
    if (refusal) return *std::move(refusal);
    return Error(too_long ? absl::StatusCode::kOutOfRange : absl::StatusCode::kUnavailable, "{}",
                 faults.empty() ? "there is no generator" : Join(faults, "; "));
  }

 private:
  std::vector<std::shared_ptr<Generator>> generators_;
};

}  // namespace

std::shared_ptr<Generator> MakeRotation(std::vector<std::shared_ptr<Generator>> generators) {
  return std::make_shared<Rotation>(std::move(generators));
}

}  // namespace patchvet
