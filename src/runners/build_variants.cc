#include "runners/build_variants.h"

#include <algorithm>

#include "base/text.h"

namespace patchvet {
namespace {

using NameSets = std::set<Condition::Names>;

// To give `condition` the value `wanted`.
NameSets WaysTo(const Condition& condition, bool wanted, const Condition::Lookup& can_set) {
  constexpr size_t kMostWays = 64;
  using Kind = Condition::Kind;
  if (condition.kind == Kind::kNot) return WaysTo(condition.parts[0], !wanted, can_set);
  NameSets ways = {Condition::Names()};
  if (condition.kind == Kind::kName) {
    if (wanted && can_set(condition.name)) ways = {Condition::Names{condition.name}};
    return ways;
  }
  const bool needs_all = (condition.kind == Kind::kAll) == wanted;
  for (const Condition& part : condition.parts) {
    NameSets of_part = WaysTo(part, wanted, can_set);
    if (!needs_all) {
      if (ways.size() < kMostWays) ways.merge(of_part);
      continue;
    }
    NameSets joined;
    for (const Condition::Names& way : ways) {
      for (Condition::Names more : of_part) {
        more.insert(way.begin(), way.end());
        if (joined.size() < kMostWays) joined.insert(std::move(more));
      }
    }
    ways = std::move(joined);
  }
  return ways;
}

}  // namespace

bool Condition::Holds(const Lookup& is_set) const {
  const auto holds = [&](const Condition& part) { return part.Holds(is_set); };
  return kind == Kind::kName  ? is_set(name)
         : kind == Kind::kAll ? std::ranges::all_of(parts, holds)
         : kind == Kind::kAny ? std::ranges::any_of(parts, holds)
                              : std::ranges::none_of(parts, holds);
}

bool Condition::Mentions(const Lookup& is_wanted) const {
  return kind == Kind::kName ? is_wanted(name)
                             : std::ranges::any_of(parts, [&](const Condition& part) {
                                 return part.Mentions(is_wanted);
                               });
}

std::vector<Condition::Names> Condition::Ways(const Lookup& can_set) const {
  const NameSets found = WaysTo(*this, true, can_set);
  std::vector<Names> ways(found.begin(), found.end());
  std::ranges::sort(ways, [](const Names& a, const Names& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  return ways;
}

void RecordInVariant(v1::TestResult result, std::string_view variant, Collector& collector) {
  if (result.status() == v1::TestStatus::FAILED && !variant.empty()) {
    const std::string label = ToValidUtf8(fmt::format("(with `{}`)", variant));
    v1::TestResult* known = collector.Find(result.id());
    if (known != nullptr && known->status() == v1::TestStatus::FAILED) {
      if (known->failed_subtests().empty()) known->add_failed_subtests("(its first failure)");
      return known->add_failed_subtests(label);
    }
    result.add_failed_subtests(label);
    result.mutable_message()->append("\n" + label);
  }
  collector.Record(std::move(result));
}

void NoteUnbuilt(const std::string& path, uint32_t line, bool can_be_built, SuiteRun& suite) {
  if (!IsValidUtf8(path)) return;
  (can_be_built ? suite.mutable_unbuilt() : suite.mutable_unbuildable())->Add(std::string(path));
  suite.add_notes(fmt::format("no build of the tests compiled the change {} {}{}",
                              line == 0 ? "to" : "at", path,
                              line == 0 ? "" : fmt::format(":{}", line)));
}

}  // namespace patchvet
