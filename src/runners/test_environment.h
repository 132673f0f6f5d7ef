#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "patchvet/files.h"
#include "runners/checkout_files.h"
#include "runners/shared_sandbox.h"
#include "snapshot/cache.h"

namespace patchvet {

// In the workspace's root: where caches and build output go that are to be kept in a layer.
inline constexpr std::string_view kWorkFolder = ".patchvet";

// Where one call's commands run: a base, its sandbox, and its limits.
struct TestEnvironment {
  const Cache& cache;
  std::shared_ptr<SharedSandbox> sandbox;
  const FileTree& base;  // What `policy.layers` hold.
  Policy policy;
  std::string root;     // Where the tree is mounted.
  std::string project;  // The folder within it in which commands run.
  std::vector<std::string> env;
  std::string host_key;  // Changes with the toolchain, the dependencies and the variables.
  ChangeSet generated;   // Files of the checkout that every run gets, though `base` lacks them.
  ChangeSet tool_files;  // Settings of package managers, for every run, by absolute path.
  bool fast = true;      // The fork server and cached bytecode may be used.
  std::stop_token stop;
  std::stop_token overdue;                        // Ends a run as its time limit would.
  std::vector<std::shared_ptr<const void>> held;  // Keeps `policy.layers` in the cache.
  // Called by Await once a run has ended, while its files are still there.
  std::function<void(const SandboxedProcess&)> after_run;
  std::shared_ptr<CheckoutFiles> checkout = std::make_shared<CheckoutFiles>();

  // If set, gives a run with these changes what must be built from them. Returns what is wrong if
  // they break that build.
  std::function<absl::StatusOr<std::string>(const ChangeSet&, TestEnvironment&)> rebuild;

  // Puts a layer of the cache on top of the others.
  absl::Status AddLayer(const std::string& name);

  // A command that runs on the base with `changes` made. It points into `changes` and into this.
  Command CommandOn(const ChangeSet& changes, std::vector<std::string> argv) const;

  // Cancelled, and not a result, if the call is cancelled meanwhile. `enough` ends a run that has
  // told what the caller needs.
  absl::StatusOr<v1::RunResult> Await(SandboxedProcess& process,
                                      std::function<void(std::string_view)> on_report = {},
                                      const std::stop_token& enough = {}) const;
};

}  // namespace patchvet
