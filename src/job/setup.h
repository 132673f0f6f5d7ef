// [setup]: a command that installs dependencies once, whose result is a layer under every run.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "job/job.h"
#include "setup/inputs.h"

namespace patchvet {

// The set-up of one tree, on one image.
class Setup {
 public:
  // Runs nothing. The layer of a tree with a patch in it is shared with no other tree, since the
  // patch's code has had a hand in it. `job` and `tree` must outlive the result.
  static Setup Of(const Job& job, const Snapshot& tree, const BaseImage::Image& image,
                  bool patched = false);

  // With "auto" spelt out. Empty if there is none.
  const std::string& command() const { return plan_.command; }
  const SetupInputs& inputs() const { return inputs_; }

  // Empty if it is not in the cache.
  std::optional<BaseImage::Layer> Find() const;

  // Runs the command unless its layer is there, and then sets `run`. Unavailable, with the end of
  // its output, if the command fails.
  absl::StatusOr<BaseImage::Layer> FindOrMake(std::optional<v1::RunResult>& run) const;

  // Runs the command even if its layer is there, and keeps nothing.
  absl::Status Try() const;

 private:
  Setup(const Job& job, const Snapshot& tree, SetupPlan plan, bool patched);

  absl::Status Run(bool keep, std::optional<v1::RunResult>& run) const;
  absl::Status Keep(int written) const;

  const Job& job_;
  const Snapshot& tree_;
  SetupPlan plan_;
  SetupInputs inputs_;
  std::map<std::string, File> scripts_;  // By absolute path.
  std::string layer_name_;
};

}  // namespace patchvet
