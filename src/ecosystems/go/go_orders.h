// What a request means for each package, as package.sh takes it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runners/shim.h"

namespace patchvet::go {

class Orders {
 public:
  // `tree` is the patched one. All three must outlive this object.
  Orders(const Workbench& bench, const RunRequest& request, const FileTree& tree);

  // Names the chosen packages in place of `./...`, so that no others are built.
  std::vector<std::string> Narrow(std::vector<std::string> argv) const;

  void GiveTo(ShimmedRun& run) const;

  // The name of the planted test; empty if there is none.
  const std::string& planted() const { return planted_; }

 private:
  struct Package {
    std::vector<std::string> test_files;
    bool chosen = false;
    std::set<std::string> tests;  // Top-level ones.
    bool tolerates_failure = false;
    std::string planted_in;  // The package's name, if it gets the planted test.
  };

  void ChooseExactly(const std::vector<std::string>& ids);
  bool Choose(std::string_view pattern);
  void Plant(const ChangeSet& changes);

  const Workbench& bench_;
  const FileTree& tree_;
  std::map<std::string, Package, std::less<>> packages_;  // Those with tests, by folder.
  bool narrow_ = false;
  bool fail_fast_ = false;
  bool vetted_ = false;  // Only tests that have run before are asked for.
  std::string planted_;
};

}  // namespace patchvet::go
