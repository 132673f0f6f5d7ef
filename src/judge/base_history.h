#pragma once

#include <optional>
#include <string>
#include <unordered_set>

#include "patchvet/v1/verdict.pb.h"
#include "snapshot/cache.h"

namespace patchvet {

// What earlier verdicts saw of a project's tests on its bases. The cache keeps digests only.
class BaseHistory {
 public:
  // The keys name the project with its test command, and the present base.
  BaseHistory(const Cache& cache, const std::string& project_key, std::string base_key);

  void AddFailure(const std::string& id, const v1::TestResult& failure);
  // The test has both passed and not passed on the present base.
  void AddUnsteady(const std::string& id);
  // A patch has fixed the test on the present base, so the next may too.
  void AddFixed(const std::string& id);
  // The test has failed in this way in each of many runs on the present base.
  void AddSteadyFailure(const std::string& id, const v1::TestResult& failure);
  void Save();

  // These two are true of any base, and only call for more samples.
  bool HasFailedAtSamePlace(const std::string& id, const v1::TestResult& failure);
  bool WasUnsteady(const std::string& id);

  bool FailsSteadily(const std::string& id, const v1::TestResult& failure);
  bool WasFixed(const std::string& id);
  bool HasSameFailureOnThisBase(const std::string& id, const v1::TestResult& failure);

 private:
  bool Has(const std::string& digest);
  void Add(const std::string& digest);

  const Cache& cache_;
  std::string name_;
  std::string base_key_;
  std::optional<std::unordered_set<std::string>> known_;  // Read when first needed.
  std::string unsaved_;
};

}  // namespace patchvet
