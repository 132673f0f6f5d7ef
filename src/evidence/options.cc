#include "evidence/options.h"

#include "base/numbers.h"
#include "base/text.h"

namespace patchvet::evidence {
namespace {

constexpr uint32_t kDefaultMutations = 20;

absl::Status CheckPercentage(uint32_t value, std::string_view name) {
  if (value <= 100) return absl::OkStatus();
  return InvalidArgument("`evidence.{}` is a percentage from 0 to 100, not {}", name, value);
}

}  // namespace

absl::StatusOr<EvidenceOptions> ReadEvidenceOptions(const v1::Request& request,
                                                    const v1::EvidenceSettings& settings) {
  RETURN_IF_ERROR(CheckPercentage(settings.min_coverage(), "min_coverage"));
  RETURN_IF_ERROR(CheckPercentage(settings.min_mutations_noticed(), "min_mutations_noticed"));
  if (request.task().size() > kLongestTask)
    return InvalidArgument("the task is longer than {}", FormatSize(kLongestTask));
  EvidenceOptions evidence_options{
      .execution = true,
      .all_calls = request.candidates() > 1,
      .task = Join(Lines(DecodeSavedText(request.task())), "\n"),
      .coverage = request.coverage() || settings.coverage() || settings.min_coverage() > 0,
      .mutations = request.mutations() > 0 ? request.mutations() : settings.mutations(),
      .min_coverage = settings.min_coverage(),
      .min_mutations_noticed = settings.min_mutations_noticed()};
  if (evidence_options.mutations == 0 && evidence_options.min_mutations_noticed > 0)
    evidence_options.mutations = kDefaultMutations;
  if (!settings.mutation_time().empty()) {
    ASSIGN_OR_RETURN(evidence_options.mutation_time,
                     ParseDuration(settings.mutation_time(), "evidence.mutation_time"));
  }
  return evidence_options;
}

}  // namespace patchvet::evidence
