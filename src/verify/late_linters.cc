#include "verify/late_linters.h"

#include <algorithm>

#include "base/background.h"
#include "base/text.h"
#include "job/calls.h"
#include "verify/conclude.h"

namespace patchvet {
namespace {

template <typename Item>
void Insert(const google::protobuf::RepeatedPtrField<Item>& items, int at,
            google::protobuf::RepeatedPtrField<Item>& list) {
  list.Add(items.begin(), items.end());
  std::rotate(list.pointer_begin() + at, list.pointer_end() - items.size(), list.pointer_end());
}

}  // namespace

bool LateLinters::Suit(const Job& job) {
  const auto is_users = [](const v1::LinterSettings& linter) {
    return !Trim(linter.command()).empty();
  };
  return !job.resources.options().cold() && !job.resources.gates().HasCallersGates() &&
         std::ranges::none_of(job.settings.file.linters(), is_users) &&
         job.settings.allow_hosts.empty() && !job.settings.setup.for_patches;
}

LateLinters::LateLinters(const Job& job, const GateSet::Patch& patch, const ReviewPolicy& policy,
                         GateSet::Report others, v1::Verdict gated)
    : pass_on_(job.stop, [this] { stop_tests_.request_stop(); }),
      tests_job_(job),
      others_(std::move(others)),
      gated_(std::move(gated)) {
  tests_job_.stop = stop_tests_.get_token();
  thread_ = StartQuietThread([this, &gates = job.resources.gates(), patch, &policy] {
    linted_ = Guarded([&]() -> absl::StatusOr<v1::Verdict> {
      ASSIGN_OR_RETURN(const GateSet::Report report, gates.Lint(patch, others_));
      v1::Verdict linted;
      linted.mutable_findings()->Add(report.findings.begin(), report.findings.end());
      linted.mutable_stages()->Add(report.stages.begin(), report.stages.end());
      policy.Apply(linted);
      return linted;
    });
    if (!linted_.ok() || HasErrors(*linted_)) stop_tests_.request_stop();
  });
}

absl::StatusOr<LateLinters::Outcome> LateLinters::Finish(v1::Verdict& verdict) {
  thread_.join();
  const int findings_at = gated_.findings_size() - static_cast<int>(others_.findings.size() -
                                                                    others_.linters_at.value_or(0));
  const int stages_at = gated_.stages_size();
  const bool tests_count = linted_.ok() && !HasErrors(*linted_);
  if (!tests_count) verdict = gated_;
  RETURN_IF_ERROR(linted_.status());
  Insert(linted_->findings(), findings_at, *verdict.mutable_findings());
  Insert(linted_->stages(), stages_at, *verdict.mutable_stages());
  return Outcome{linted_->findings_size(), tests_count};
}

}  // namespace patchvet
