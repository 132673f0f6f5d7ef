// [setup]: a command that installs dependencies once, whose result is a layer under every run.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "job/job.h"
#include "setup/inputs.h"

namespace patchvet {

// What Job::SetUp has learnt, beside the BaseImage.
struct SetupFacts {
  std::optional<SetupInputs> inputs;  // Empty if there is no set-up.
  Rebuilds rebuilds;
  std::vector<std::string> programs;  // That the managers ask for.
  bool needs_git = false;
  std::vector<std::string> notes;    // Of what is not as the project asks.
  std::vector<std::string> missing;  // This and the next are as in ProjectTools.
  std::map<const Ecosystem*, std::string> outdated;

  std::mutex mutex;
  std::map<std::string, std::string> failed_builds;  // By the layer's name. They are not cached.
};

// The set-up of one tree, on one image and with one choice of tools.
class Setup {
 public:
  // Runs nothing of the project. The layer of a tree with a patch in it is shared with no other
  // tree, since the patch's code has had a hand in it. `job` and `tree` must outlive the result.
  static Setup Of(const Job& job, const Snapshot& tree, BaseImage ground, bool patched = false);

  // With "auto" spelt out. Empty if there is none.
  const std::string& command() const { return plan_.command; }

  // Changes with all that its result depends on.
  const std::string& key() const { return key_; }

  // `layer` is what FindOrMake gave, if there is a command.
  void Describe(const BaseImage::Layer& layer, SetupFacts& facts) const;

  // Empty if it is not in the cache.
  std::optional<BaseImage::Layer> Find() const;

  // Runs the command unless its layer is there, and then sets `run`. Unavailable, with the end of
  // its output, if the command fails.
  absl::StatusOr<BaseImage::Layer> FindOrMake(std::optional<v1::RunResult>& run) const;

  // Runs the command even if its layer is there, and keeps nothing.
  absl::Status Try() const;

 private:
  // What a set-up does without, after it has failed with it.
  struct Concessions {
    bool date = false;
    bool submodules = false;
  };

  Setup(const Job& job, const Snapshot& tree, SetupPlan plan, Rebuilds rebuilds, bool patched);

  std::string LayerName(Concessions without) const;
  absl::Status Run(bool keep, std::optional<v1::RunResult>& run) const;
  absl::Status RunOnce(bool keep, Concessions without, std::optional<v1::RunResult>& run) const;
  absl::Status Keep(int written, const std::string& name) const;

  const Job& job_;
  const Snapshot& tree_;
  SetupPlan plan_;
  SetupInputs inputs_;
  std::vector<std::string> programs_;
  std::map<std::string, File> scripts_;  // By absolute path.
  std::string date_;
  bool fetches_submodules_ = false;
  std::string key_;
};

// Adds each program that the command starts, and those of the project's manifests, for its scripts.
void AddPrograms(const std::string& command, Toolchain& toolchain);

// Sentences on the tools and submodules that `job` lacks, for whatever has failed.
std::string WhatIsLacking(const Job& job);
// `trouble` with those after it, if it is the host's.
absl::Status WithWhatIsLacking(const Job& job, const absl::Status& trouble);

}  // namespace patchvet
