#pragma once

#include <map>
#include <string>
#include <vector>

#include "patchvet/v1/verdict.pb.h"

namespace patchvet {

// What a test is run with. Its result may depend on the tests before it.
enum class Company { kAlone, kSuite, kEither };

// A test's results on one side.
struct Tally {
  int runs = 0;  // Also those that gave it no result.
  int passes = 0;
  v1::TestResult pass;
  std::vector<v1::TestResult> failures;  // Skips too.

  int failed() const { return static_cast<int>(failures.size()); }
  bool varies() const { return passes > 0 && !failures.empty(); }
};

// The results that one side's tests have had during this verdict.
class Samples {
 public:
  // `result` is null if the run gave the test none.
  void Add(const std::string& id, const v1::TestResult* result, Company company);
  bool Has(const std::string& id) const { return by_id_.contains(id); }
  Tally Of(const std::string& id, Company company = Company::kEither) const;

 private:
  std::map<std::string, std::vector<std::pair<Company, v1::TestResult>>> by_id_;
};

}  // namespace patchvet
