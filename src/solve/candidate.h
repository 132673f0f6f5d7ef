// One line of attempts: generate, judge, and feed back.
#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "solve/desk.h"
#include "solve/frozen_tests.h"
#include "solve/plan.h"
#include "solve/referee.h"

namespace patchvet::solve {

// Judges equal patches once, whichever candidates send them. Safe to use from several threads.
class Docket {
 public:
  struct Entry {
    v1::Verdict verdict;
    ChangeSet changes;  // As judged.
  };

  explicit Docket(const Referee& referee) : referee_(referee) {}

  // Sets `repeated` if the answer is that for an earlier patch.
  absl::StatusOr<Entry> Judge(const ChangeSet& changes, const Hearing& hearing, bool& repeated);

 private:
  absl::StatusOr<Entry> JudgeOnce(const std::string& key, const ChangeSet& changes,
                                  const Hearing& hearing, bool& repeated);

  const Referee& referee_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<absl::StatusOr<Entry>>> entries_;
};

// What all candidates share.
struct Contest {
  const Plan& plan;
  const Prompts& prompts;
  const Referee& referee;
  const FrozenTests& tests;
  Desk& desk;
  Docket& docket;
  std::string enforced_intent;
  OnProgress on_progress;
};

struct Candidate {
  struct Try {
    v1::Attempt attempt;
    ChangeSet changes;  // With the frozen tests. Empty if the reply held no edit.
  };

  std::vector<Try> tries;
  std::string ending;  // Why it stopped without a patch that stands.
  absl::Status error;  // From the desk or the referee.
};

Candidate RunCandidate(const Contest& contest, uint32_t number);

}  // namespace patchvet::solve
