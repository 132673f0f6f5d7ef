// Tools that the user's own managers install into the cache.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "snapshot/cache.h"
#include "toolchain/sandbox_files.h"
#include "toolchain/tool.h"
#include "toolchain/version_range.h"

namespace patchvet {

// For one tool. Of the project, only numbers of versions and a channel's name reach a manager.
class ToolCache {
 public:
  enum class Effort {
    kLookOnly,
    kFetch,  // But not what could not be had within the last day.
    kFetchAgain,
  };

  // The arguments must outlive this object. No manager is taken from the checkout at `root`.
  ToolCache(const Cache& cache, const Tool& tool, const std::string& root, std::stop_token stop)
      : cache_(cache), tool_(tool), root_(root), stop_(std::move(stop)) {}

  std::optional<ChosenTool> Get(const VersionRange& versions, const std::string& channel,
                                Effort effort);

  // The managers that could get the tool, and those of them that the user has.
  NameList Managers(bool installed) const;
  // Why the last try failed. Empty if there was none.
  const std::string& failure() const { return failure_; }
  bool remembered_a_failure() const { return remembered_a_failure_; }

 private:
  std::vector<const Installer*> Installers() const;
  std::string FindManager(std::string_view name) const;
  std::string LinkTo(const std::string& layer) const;
  std::string ProgramIn(const std::string& prefix) const;
  std::optional<ChosenTool> Find(const std::string& layer) const;
  absl::Status Fetch(const std::string& layer, const VersionRange& versions,
                     const std::string& channel) const;
  absl::Status Run(const Installer& installer, const std::string& prefix,
                   const VersionRange& versions, const std::string& channel) const;

  const Cache& cache_;
  const Tool& tool_;
  const std::string& root_;
  std::stop_token stop_;
  std::string failure_;
  bool remembered_a_failure_ = false;
};

}  // namespace patchvet
