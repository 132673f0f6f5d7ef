#include "judge/samples.h"

#include "judge/failures.h"

namespace patchvet {

void Samples::Add(const std::string& id, const v1::TestResult* result, Company company) {
  v1::TestResult& sample = by_id_[id].emplace_back(company, v1::TestResult()).second;
  sample.set_status(v1::TestStatus::NOT_RUN);
  if (result != nullptr) sample = *result;
  sample.set_id(id);
}

Tally Samples::Of(const std::string& id, Company company) const {
  Tally tally;
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return tally;
  for (const auto& [its_company, result] : found->second) {
    if (company != Company::kEither && company != its_company) continue;
    ++tally.runs;
    if (Passes(result)) {
      ++tally.passes;
      tally.pass = result;
    } else if (result.status() != v1::TestStatus::NOT_RUN) {
      tally.failures.push_back(result);
    }
  }
  return tally;
}

}  // namespace patchvet
