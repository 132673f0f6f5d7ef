// The results of a run that reports line by line while it goes, so that a kill loses none of them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/trees.h"
#include "runners/collector.h"
#include "runners/ending.h"

namespace patchvet {

class LiveRun {
 public:
  // Both must outlive this object.
  LiveRun(const Workbench& bench, const RunRequest& request);

  // Waits for the process, and hands over each line of its report pipe, cut to a sane length.
  // Ends it at the first failure, if the request asks for that.
  absl::Status Follow(SandboxedProcess& process, const std::function<void(std::string_view)>& read);

  // Lists a test as NOT_RUN, unless it has a result, or has them for its parameters or cases.
  void Expect(const std::string& id);
  void Announce(std::string_view id, size_t total) const;
  // Nothing said later takes a failure back.
  void Record(v1::TestResult result);
  void AddProblem(std::string id, v1::TestResult problem);
  // A test that was listed ahead may turn out to be many. Asked for by that id, it gets the worst
  // of their results.
  void SumUpExactIds();

  // `path` is absolute or from the tree's root. These ignore a file that the tree lacks.
  void AddFrame(std::string_view path, uint32_t line, std::string_view function,
                v1::TestResult& result);
  void AddBuildError(std::string_view path, uint32_t line, uint32_t column,
                     std::string_view message);

  // From the tree's root, if the tree has that file.
  std::optional<std::string> InTree(std::string_view path) const;
  const std::string& TextOf(const std::string& path);
  std::string_view LineOf(const std::string& path, uint32_t line);

  v1::TestResult* Find(std::string_view id);
  bool AnyFailed() const;
  bool failed_fast() const { return failed_fast_; }
  const FileTree& tree() const { return tree_; }
  SuiteRun& suite() { return suite_; }
  const v1::RunResult& run() const { return suite_.run(); }

 private:
  std::vector<int> PartsOf(const std::string& id) const;

  const Workbench& bench_;
  const RunRequest& request_;
  const PatchedTree tree_;
  std::set<std::string_view> tolerated_;
  std::stop_source stop_;
  bool failed_fast_ = false;
  SuiteRun suite_;
  std::map<std::string, int, std::less<>> index_;
  std::map<std::string, std::string> texts_;
};

}  // namespace patchvet
