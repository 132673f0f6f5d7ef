#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/finding.h"
#include "judge/comparison.h"
#include "judge/split_patch.h"

namespace patchvet {

// The id of a failure that belongs to no one test or file.
inline constexpr std::string_view kWholeRun = "(the test run)";

// All that was measured.
struct Record {
  // Where the base could not load a file, its tests are those that the base's copy yields now.
  bool IsAdded(const std::string& id) const;
  bool IsRequired(const std::string& id) const;
  bool MayChange(const std::string& id) const;
  // Whether the patch's version of a test that did not pass differs from the base's.
  bool IsRewritten(const std::string& id) const;
  // Whether the test's own lines are known to be as in the base.
  bool IsUntouched(const std::string& id) const;
  bool IsFlaky(const std::string& id) const {
    return judged.flaky.contains(id) || whole.flaky.contains(id);
  }
  // Empty if unknown.
  std::string FileOf(std::string_view id) const;

  const Suite& suite;
  const Results& base;
  const Comparison& judged;  // The patch's source under the base's tests and settings.
  // The patch as it stands. The same as `judged` unless `ran_patch_tests`.
  const Comparison& whole;
  const SplitPatch& patch;
  bool ran_patch_tests = false;
};

// What was made of each test that speaks against the patch.
struct Decisions {
  Results::ById blocking;
  Results::ById rewritten;  // Broken as the base has them, but not as the patch does.
  Ids altered_examples;
};

// Adds findings to a verdict, but only so many of a kind.
class Notes {
 public:
  explicit Notes(v1::Verdict& verdict) : verdict_(verdict) {}

  void Add(const FindingFields& fields);
  void Review(std::string_view rule, std::string_view path, std::string_view message,
              uint32_t line = 0);

  // These count only if no test proves the patch.
  void ReviewUnlessProven(std::string_view rule, std::string_view path, std::string_view message);
  std::vector<v1::Finding> unless_proven() && { return std::move(unless_proven_); }

 private:
  static constexpr size_t kMostOfAKind = 20;

  std::vector<v1::Finding> unless_proven_;
  v1::Verdict& verdict_;
  std::map<std::pair<std::string, v1::Failure::Value>, size_t> counts_;
};

}  // namespace patchvet
