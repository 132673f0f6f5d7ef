// Warm build output: the base's run keeps its build folders as a layer, and later runs start
// from that layer and rebuild only what changed.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runners/test_runner.h"

namespace patchvet {

struct BuildOutputRules {
  // From the tree's root: under kWorkFolder, or the tool's usual ignored folders.
  std::vector<std::string> folders;
  // Files and folders within them that must not reach a later run, such as reports of tests.
  std::function<bool(const std::string& path)> leave_out;
  // The tool never takes a half-written file for a whole one, so a run that was killed may be kept.
  bool survives_killing = false;
  // The tool goes by content alone, and never by times or by the workspace's path. Its products
  // then serve other bases of the project too, and hosts without namespaces.
  bool keyed_by_content = false;
  // With that, the tool's program. What an earlier version of it built is of no use.
  std::string tool;
};

// For one run. It must outlive the run's process, and `environment` and `request` must outlive it.
class BuildOutput {
 public:
  BuildOutput(const TestEnvironment& environment, const RunRequest& request,
              BuildOutputRules rules);

  // The environment's policy, with the request's time limit and with the products on top.
  const Policy& policy() const { return policy_; }

  // As TestEnvironment::CommandOn, but that a patch cannot put products of its own in kWorkFolder.
  Command CommandOn(std::vector<std::string> argv) const;

  // After the run. Does nothing unless it was the base's first. A failure only costs time later.
  void Keep(const SandboxedProcess& process, const v1::RunResult& run) const;

 private:
  bool Usable() const;
  bool Use(const std::string& layer);
  void UseKept();
  void UseSeeds();
  bool IsProduct(const std::string& path) const;
  std::string SeedsName() const;

  const TestEnvironment& environment_;
  const RunRequest& request_;
  BuildOutputRules rules_;
  Policy policy_;
  std::vector<std::string> layers_;  // Those in use, the lowest first.
  std::vector<std::shared_ptr<const void>> held_;
  std::optional<CacheLock> first_build_;
};

}  // namespace patchvet
