#include "judge/matching.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/hash.h"
#include "base/trees.h"
#include "judge/failures.h"
#include "runners/captures.h"

namespace patchvet {
namespace {

std::string_view FunctionOf(std::string_view id) { return id.substr(0, id.find('[')); }

std::string_view FileOrPackageOf(std::string_view id) {
  const size_t end = id.find("::");
  return id.substr(0, end == std::string_view::npos ? 0 : end);
}

std::string_view WithoutFileOrPackage(std::string_view id) {
  const size_t end = id.find("::");
  return id.substr(end != std::string_view::npos ? end : id.rfind('.', id.find('#')) + 1);
}

// Runners number the ids that repeat, and parameters that have no name.
std::string WithoutNumbers(std::string_view id) {
  static const LazyRE2 kNumber = {R"( ?#\d+\b|\[\d+\])"};
  return ReplaceMatches(id, *kNumber, "");
}

// Each gives a text that is the same for a test before and after, or none if it cannot tell.
using Likeness = std::string (*)(const Results& side, const v1::TestResult& result);

std::string ByNumberedId(const Results& /*side*/, const v1::TestResult& result) {
  return WithoutNumbers(result.id()) + PlaceOf(result);
}

std::string ByCode(const Results& side, const v1::TestResult& result) {
  const std::string code = side.CodeHash(result.id());
  return code.empty() ? ""
                      : fmt::format("{} {} {}", code, static_cast<int>(result.status()),
                                    result.id().substr(FunctionOf(result.id()).size()));
}

std::string ByName(const Results& /*side*/, const v1::TestResult& result) {
  return WithoutNumbers(WithoutFileOrPackage(result.id())) + PlaceOf(result);
}

std::string ByFailure(const Results& /*side*/, const v1::TestResult& result) {
  return result.frames().empty() ? "" : SignatureOf(result);
}

}  // namespace

Renamed PairByOrder(const Results& base, const Results& run, const Ids& candidates) {
  Renamed pairs;
  Ids left = candidates;
  for (const auto group_of : {FunctionOf, FileOrPackageOf}) {
    std::map<std::string_view, std::vector<std::string_view>> gone;
    std::map<std::string_view, std::vector<std::string_view>> come;
    for (const std::string& id : base.order()) {
      if (left.contains(id) && !run.Has(id)) gone[group_of(id)].push_back(id);
    }
    for (const std::string& id : run.order()) {
      if (!base.Has(id) && !pairs.contains(id)) come[group_of(id)].push_back(id);
    }
    for (const auto& [group, ids] : come) {
      for (size_t i = 0; i < ids.size() && ids.size() == gone[group].size(); ++i) {
        pairs.emplace(ids[i], gone[group][i]);
        left.erase(std::string(gone[group][i]));
      }
    }
  }
  return pairs;
}

Renamed FindMovedFailures(const Results& base, const Results& run, const ChangeSet& changes) {
  // The id may be another test's now, where tests were added to its file or taken from it.
  const auto differs = [&](const Results& side, const Results& other, const std::string& id) {
    return !other.Has(id) || (other.StatusOf(id) != side.StatusOf(id) &&
                              FindChange(changes, side.FileOf(id)) != nullptr);
  };
  std::vector<const v1::TestResult*> gone;
  for (const auto& [id, result] : base.tests()) {
    if (RanWithoutPassing(result) && differs(base, run, id)) gone.push_back(&result);
  }
  Renamed moved;
  for (const Likeness likeness : {ByNumberedId, ByCode, ByName, ByFailure}) {
    const auto text = [&](const Results& side, const Results& other, const v1::TestResult& result) {
      return likeness == ByNumberedId || likeness == ByFailure || !other.Has(result.id())
                 ? likeness(side, result)
                 : "";
    };
    std::multimap<std::string, const v1::TestResult*> by_text;
    for (const v1::TestResult* result : gone) by_text.emplace(text(base, run, *result), result);
    by_text.erase("");
    for (const auto& [id, result] : run.tests()) {
      if (by_text.empty()) break;
      if (!RanWithoutPassing(result) || moved.contains(id) || !differs(run, base, id)) continue;
      if (const auto old = by_text.extract(text(run, base, result))) {
        moved[id] = old.mapped()->id();
        std::erase(gone, old.mapped());
      }
    }
  }
  return moved;
}

Ids FindMovedWithTheirFiles(const Results& base, const Results& run, const ChangeSet& changes) {
  const auto text = [&](const Results& side, const std::string& id, bool added) -> std::string {
    const FileChange* change = FindChange(changes, side.FileOf(id));
    if (change == nullptr || (added ? change->before : change->after)) return "";
    const std::string& content = (added ? change->after : change->before)->content;
    return KeyBuilder().Add(content).Add(WithoutFileOrPackage(id)).Key();
  };
  std::multimap<std::string, std::string_view> gone;
  for (const auto& [id, result] : base.tests()) {
    if (!run.Has(id)) gone.emplace(text(base, id, false), id);
  }
  gone.erase("");
  Ids moved;
  for (const auto& [id, result] : run.tests()) {
    if (gone.empty() || !Passes(result) || base.Has(id)) continue;
    if (const auto old = gone.extract(text(run, id, true))) moved.emplace(old.mapped());
  }
  return moved;
}

}  // namespace patchvet
