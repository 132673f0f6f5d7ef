#include "dispatch/opening.h"

#include <algorithm>

#include "dispatch/retry_after.h"
#include "dispatch/texts.h"

namespace patchvet::dispatch {

v1::PullRequest Describe(const Pull& pull) {
  v1::PullRequest described;
  described.set_number(pull.number);
  described.set_url(pull.url);
  described.set_state(pull.state == Pull::State::kOpen     ? "open"
                      : pull.state == Pull::State::kMerged ? "merged"
                                                           : "closed");
  described.set_draft(pull.draft);
  return described;
}

absl::StatusOr<std::optional<Pull>> FindPull(const Forge& forge, const std::string& branch,
                                             const std::string& target, const std::string& run) {
  ASSIGN_OR_RETURN(std::vector<Pull> pulls, forge.FindPulls(branch, target));
  // A branch's name may have been used before.
  std::erase_if(pulls, [&](const Pull& pull) {
    return pull.state != Pull::State::kOpen && !branch.ends_with(run) &&
           ReadMark(pull.body).value_or(Mark()).run != run;
  });
  const auto best = std::ranges::min_element(
      pulls, {}, [](const Pull& pull) { return std::pair(pull.state, pull.number); });
  return best != pulls.end() ? std::optional(*best) : std::nullopt;
}

absl::StatusOr<v1::PullRequest> OpenOnce(const Forge& forge, const NewPull& pull,
                                         const std::string& run, const std::stop_token& stop) {
  for (int tries = 1;; ++tries) {
    const absl::StatusOr<Pull> opened = forge.OpenPull(pull);
    if (!opened.ok()) {
      // A forge that has just been pushed to may not know the branch yet, and one that fails to
      // answer may still have acted.
      const absl::Status& error = opened.status();
      const bool may_pass =
          absl::IsUnavailable(error) || absl::IsAlreadyExists(error) || absl::IsNotFound(error);
      if (!may_pass || RetryAfter(error)) return error;
      if (!SleepFor(kForgeBackoff.After(tries), stop)) return Cancelled();
    }
    ASSIGN_OR_RETURN(const std::optional<Pull> found,
                     FindPull(forge, pull.branch, pull.target, run));
    if (!opened.ok()) {
      if (found) return Describe(*found);
      if (tries == kForgeBackoff.tries) return opened.status();
      continue;
    }
    if (opened->number == 0)
      return absl::FailedPreconditionError("the forge's answer does not name the new request");
    // Gitea and GitLab look for a duplicate before they write, so two calls at once can both pass.
    if (found && found->state == Pull::State::kOpen && found->number < opened->number) {
      RETURN_IF_ERROR(forge.ClosePull(opened->number));
      return Describe(*found);
    }
    v1::PullRequest described = Describe(*opened);
    described.set_created(true);
    return described;
  }
}

}  // namespace patchvet::dispatch
