// What a request means for one run of cargo, as its scripts take it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "runners/shim.h"

namespace patchvet::cargo {

class Orders {
 public:
  // `tree` is the patched one. All three must outlive this object.
  Orders(const Workbench& bench, const RunRequest& request, const FileTree& tree);

  // Names the chosen targets, so that no others are built, unless the command names its own.
  std::vector<std::string> Narrow(std::vector<std::string> argv);

  void GiveTo(ShimmedRun& run) const;

  // The name of the planted test; empty if there is none.
  const std::string& planted() const { return planted_; }

 private:
  void Choose(std::string_view pattern);
  std::vector<std::string> OptionsFor(const std::string& root_file) const;
  std::string CrateOf(std::string_view id) const;
  void Plant();

  const Workbench& bench_;
  const RunRequest& request_;
  const FileTree& tree_;
  bool all_targets_ = false;
  bool all_names_ = false;
  bool doctests_ = false;
  std::set<std::vector<std::string>> targets_;  // The options that choose each.
  std::set<std::string> names_;
  std::set<std::string> items_;  // Whose doctests are wanted. An empty one stands for all.
  bool then_doctests_ = false;
  std::string planted_;
  std::string planted_path_;
  std::string planted_library_;
};

}  // namespace patchvet::cargo
