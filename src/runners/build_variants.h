// Code that only some builds take in, and the tests of one suite as several builds give them.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runners/collector.h"

namespace patchvet {

// When a piece of code is compiled. An empty one always holds.
struct Condition {
  enum class Kind { kAll, kAny, kNot, kName };
  using Names = std::set<std::string>;
  using Lookup = std::function<bool(const std::string& name)>;

  Kind kind = Kind::kAll;
  std::string name;
  std::vector<Condition> parts;

  static Condition Named(std::string name) { return {Kind::kName, std::move(name), {}}; }
  static Condition All(std::vector<Condition> parts) { return {Kind::kAll, "", std::move(parts)}; }
  static Condition Any(std::vector<Condition> parts) { return {Kind::kAny, "", std::move(parts)}; }
  static Condition Not(Condition part) { return {Kind::kNot, "", {std::move(part)}}; }

  bool operator==(const Condition&) const = default;

  bool Holds(const Lookup& is_set) const;
  bool Mentions(const Lookup& is_wanted) const;
  // Sets of names that may make it hold once they are set, the smallest first. They are only worth
  // trying, since the other names have their say too.
  std::vector<Names> Ways(const Lookup& can_set) const;
};

// Records a result of the build `variant`, where a test may run in several. A failure says which,
// and one that spreads to a further build has more `failed_subtests`. The first variant is "".
void RecordInVariant(v1::TestResult result, std::string_view variant, Collector& collector);

// Notes changed code that no build took in. `can_be_built` is false where none here could.
void NoteUnbuilt(const std::string& path, uint32_t line, bool can_be_built, SuiteRun& suite);

}  // namespace patchvet
