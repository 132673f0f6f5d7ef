#include "eval/patches/named_tests.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/path.h"
#include "judge/results.h"

namespace patchvet::eval {
namespace {

using v1::TestStatus;

constexpr std::string_view kDataExtensions[] = {".csv", ".jpeg", ".jpg", ".json", ".md", ".pkl",
                                                ".png", ".toml", ".txt", ".yaml", ".yml"};

bool Passes(const v1::TestResult& result) {
  return result.status() == TestStatus::PASSED || result.exception() == "xfail";
}

std::string Converted(auto field, std::string text) {
  for (const auto convert : Supplied(field)) text = convert(text);
  return text;
}

bool IsNamedWhole(std::string_view id) {
  return std::ranges::any_of(Supplied(&EvalSupport::is_named_whole),
                             [&](auto is) { return is(id); });
}

class Matcher {
 public:
  Matcher(const std::vector<v1::TestResult>& results, const RepositoryTask& task) : task_(task) {
    for (const v1::TestResult& result : results) {
      by_id_[Converted(&EvalSupport::id_of_name, result.id())] = &result;
      // As in SWE-bench's parser, the last of several with one name counts.
      const size_t last = result.id().rfind("::", result.id().find('['));
      if (last != std::string_view::npos) by_name_[result.id().substr(last + 2)] = &result;
    }
    for (const v1::TestResult& result : results) {
      if (result.id().ends_with(']'))
        by_id_.emplace(Converted(&EvalSupport::name_of_id, result.id()), &result);
    }
  }

  // Null if there is no such test.
  const v1::TestResult* Find(const std::string& name) const {
    if (const auto exact = by_id_.find(Converted(&EvalSupport::id_of_name, name));
        exact != by_id_.end())
      return exact->second;
    if (const auto bare = by_name_.find(name); bare != by_name_.end()) return bare->second;
    const v1::TestResult* found = nullptr;
    const auto consider = [&](const v1::TestResult* result) {
      if (found == nullptr || Passes(*found) || result->status() == TestStatus::FAILED) {
        found = result;
      }
    };
    for (auto [alias, end] = task_.aliases.equal_range(name); alias != end; ++alias) {
      for (const auto& [id, result] : by_id_) {
        if (id.ends_with(alias->second)) consider(result);
      }
    }
    for (const auto* index : {&by_id_, &by_name_}) {
      for (auto it = index->lower_bound(name); it != index->end() && it->first.starts_with(name);
           ++it) {
        if (IsCutOff(name) || it->first[name.size()] == ' ') consider(it->second);
      }
    }
    if (found != nullptr || !FileInName(name).empty()) return found;
    for (const auto& [id, result] : by_id_) {
      if (NameCovers(name, id) && !IsNamedWhole(id)) consider(result);
    }
    return found;
  }

 private:
  const RepositoryTask& task_;
  std::map<std::string, const v1::TestResult*> by_id_;
  std::map<std::string, const v1::TestResult*> by_name_;
};

}  // namespace

std::vector<std::string> NamedFiles(const RepositoryTask& task, const ChangeSet& test_patch,
                                    const FileTree& tree) {
  std::set<std::string> files;
  for (const FileChange& change : test_patch) {
    if (change.after && std::ranges::count(kDataExtensions, Extension(change.path)) == 0) {
      files.insert(change.path);
    }
  }
  for (const auto* names : {&task.fail_to_pass, &task.pass_to_pass}) {
    for (const std::string& name : *names) {
      const std::string file = NormalPath(FileInName(name));
      if (!file.empty() && tree.Mode(file)) files.insert(file);
    }
  }
  return {files.begin(), files.end()};
}

std::vector<v1::TestResult> ResultsInLog(std::string_view log) {
  for (const auto read : Supplied(&EvalSupport::read_log)) {
    if (std::vector<v1::TestResult> results = read(log); !results.empty()) return results;
  }
  return {};
}

NamedOutcome ApplyRule(const RepositoryTask& task, const std::vector<v1::TestResult>& results) {
  const Matcher matcher(results, task);
  NamedOutcome outcome;
  bool patchs_fault = false;
  for (const auto* names : {&task.fail_to_pass, &task.pass_to_pass}) {
    const bool kept = names == &task.pass_to_pass;
    v1::NamedTestResults& list = kept ? outcome.pass_to_pass : outcome.fail_to_pass;
    for (const std::string& name : *names) {
      const v1::TestResult* result = matcher.Find(name);
      // Two instances of pytest itself name this, which their parser took from a line of progress.
      const bool is_no_test = kept && name == "[100%]";
      if (is_no_test || (result != nullptr &&
                         (Passes(*result) || (kept && result->status() == TestStatus::SKIPPED)))) {
        list.add_success(name);
        continue;
      }
      list.add_failure(name);
      patchs_fault |= !kept || (result != nullptr && result->base_status() != TestStatus::FAILED);
      if (!outcome.first_failure.id().empty()) continue;
      if (result != nullptr) outcome.first_failure = *result;
      outcome.first_failure.set_id(name.empty() ? "(no name)" : name);
    }
  }
  outcome.fails_on_base = !outcome.first_failure.id().empty() && !patchs_fault;
  return outcome;
}

}  // namespace patchvet::eval
