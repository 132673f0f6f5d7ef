#include "judge/sampler.h"

#include <algorithm>

#include "judge/failures.h"

namespace patchvet {
namespace {

using v1::StoppedBy;

// CPU time and the tests' own waiting, which a busy machine changes little.
double CostOf(const Results& results) {
  const v1::RunResult& run = results.run().run();
  double in_tests = 0;
  for (const auto& [id, result] : results.tests()) in_tests += result.seconds();
  return run.stopped_by() != StoppedBy::NONE ? run.seconds()
                                             : std::max(run.cpu_seconds(), in_tests);
}

StoppedBy::Value EndOf(const Results& results) { return results.run().run().stopped_by(); }

}  // namespace

absl::Status Sampler::Take(const Ids& ids, Company company,
                           const std::function<Need(const std::string&)>& need_of, Seeds seeds) {
  const int most_in_a_round = company == Company::kAlone ? 2 : 1;
  int patch_seed = 1;
  int base_seed = 0;
  const auto next = [&](int& seed) { return seeds == Seeds::kSame ? 0 : seed++ % kHashSeeds; };
  for (double spent = 0;;) {
    std::map<std::pair<int, bool>, Ids> wanted;  // By the run's place in the round, and its side.
    for (const std::string& id : ids) {
      const Need need = need_of(id);
      for (int i = 0; i < most_in_a_round && spent < need.budget; ++i) {
        if (i < need.patch) wanted[{i, true}].insert(id);
        if (i < need.base && !baseline_.IsAdmitted(id)) wanted[{i, false}].insert(id);
      }
    }
    if (wanted.empty()) return absl::OkStatus();
    std::vector<Suite::Run> runs;
    runs.reserve(wanted.size());
    for (const auto& [key, its_ids] : wanted) {
      runs.push_back(
          RunOf(key.second, its_ids, company, next(key.second ? patch_seed : base_seed)));
    }
    ASSIGN_OR_RETURN(const std::vector<Results> results, suite_.MeasureAll(runs, &early_));
    auto run = results.begin();
    for (const auto& [key, its_ids] : wanted) {
      spent += CostOf(*run);
      if (key.second) {
        Observe(*run++, its_ids, company);
      } else {
        RETURN_IF_ERROR(baseline_.Observe(*run++, its_ids, company));
      }
    }
  }
}

void Sampler::StartEarly(const Ids& ids, const Ids& on_base) {
  std::vector<Suite::Run> runs;
  for (int seed = 1; seed < kHashSeeds && !ids.empty(); ++seed) {
    runs.push_back(RunOf(true, ids, Company::kAlone, seed));
  }
  if (!on_base.empty()) runs.push_back(RunOf(false, on_base, Company::kAlone, 0));
  early_ = suite_.StartEarly(runs);
}

Suite::Run Sampler::RunOf(bool of_patch, const Ids& ids, Company company, int seed) const {
  Suite::Run run{.stage = of_patch ? "rerun" : "base rerun",
                 .changes = of_patch ? &changes_ : nullptr,
                 .seed = seed};
  if (company == Company::kSuite) return run;
  run.selection = Exactly(ids);
  // A hang needs no second and third full time limit to be believed.
  const Results& base = baseline_.results();
  const bool hung = std::ranges::any_of(ids, [&](const std::string& id) {
    return first_.Find(id) != nullptr && first_.Find(id)->failure() == v1::Failure::TIMEOUT;
  });
  if (of_patch && hung && EndOf(base) == StoppedBy::NONE) {
    const std::chrono::duration<double> patience(
        std::min(first_.run().run().seconds(), 10 * base.run().run().seconds() + 2));
    run.timeout = std::chrono::ceil<std::chrono::milliseconds>(patience);
  }
  return run;
}

void Sampler::Observe(const Results& run, const Ids& ids, Company company) {
  // A suite that keeps outgrowing a limit is stopped now in this test and now in that.
  const bool outgrows_again = company == Company::kSuite && EndOf(first_) != StoppedBy::NONE &&
                              EndOf(run) != StoppedBy::NONE &&
                              EndOf(baseline_.results()) == StoppedBy::NONE;
  // A new test with a random id cannot be told from its siblings.
  const auto unknown = std::ranges::find_if(run.tests(), [&](const auto& test) {
    return test.second.status() == v1::TestStatus::FAILED && !first_.Has(test.first);
  });
  for (const std::string& id : ids) {
    const v1::TestResult* before = first_.Find(id);
    if (!samples_.Has(id)) samples_.Add(id, before, Company::kSuite);
    const v1::TestResult* now = run.Find(id);
    if (outgrows_again && before != nullptr && HitALimit(*before)) now = before;
    if (now == nullptr && unknown != run.tests().end() &&
        run.FileOf(unknown->first) == first_.FileOf(id)) {
      now = &unknown->second;
    }
    samples_.Add(id, now, company);
  }
}

Tally Sampler::WithPatch(const std::string& id, Company company) const {
  if (samples_.Has(id)) return samples_.Of(id, company);
  Samples only_first;
  only_first.Add(id, first_.Find(id), Company::kSuite);
  return only_first.Of(id, company);
}

bool Sampler::CanSeparate(size_t tests) const {
  return suite_.trial().runner.CanSelect() &&
         tests < std::max(first_.tests().size(), baseline_.results().tests().size());
}

}  // namespace patchvet
