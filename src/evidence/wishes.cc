#include "evidence/wishes.h"

#include "base/numbers.h"

namespace patchvet::evidence {
namespace {

constexpr uint32_t kUsualMutations = 20;

absl::Status CheckPercentage(uint32_t value, std::string_view name) {
  if (value <= 100) return absl::OkStatus();
  return InvalidArgument("`evidence.{}` is a percentage from 0 to 100, not {}", name, value);
}

}  // namespace

absl::StatusOr<Wishes> ReadWishes(const v1::Request& request,
                                  const v1::EvidenceSettings& settings) {
  RETURN_IF_ERROR(CheckPercentage(settings.min_coverage(), "min_coverage"));
  RETURN_IF_ERROR(CheckPercentage(settings.min_mutations_noticed(), "min_mutations_noticed"));
  Wishes wishes{
      .coverage = request.coverage() || settings.coverage() || settings.min_coverage() > 0,
      .mutations = request.mutations() > 0 ? request.mutations() : settings.mutations(),
      .min_coverage = settings.min_coverage(),
      .min_mutations_noticed = settings.min_mutations_noticed()};
  if (wishes.mutations == 0 && wishes.min_mutations_noticed > 0) wishes.mutations = kUsualMutations;
  if (!settings.mutation_time().empty()) {
    ASSIGN_OR_RETURN(wishes.mutation_time,
                     ParseDuration(settings.mutation_time(), "evidence.mutation_time"));
  }
  return wishes;
}

}  // namespace patchvet::evidence
