// Data sets name a repository and a version. The user says where those are tested.
#pragma once

#include <string>
#include <vector>

#include "eval/dataset.h"

namespace patchvet::eval {

struct Setting {
  // `command`, which may be blank, with the interpreter in it.
  std::string WithInterpreter(std::string command) const;

  v1::Request request;
  std::string interpreter;  // Its path or name. Empty: detect one.
};

class Environments {
 public:
  // For an EvalRequest or a RewardRequest.
  template <typename Asked>
  static absl::StatusOr<Environments> Read(const Asked& request);

  // The task's request, under the evaluation's, under those of the environments that fit.
  Setting For(const Problem& problem) const;

 private:
  absl::Status AddFile(const std::string& path);
  absl::Status Add(v1::EvalEnvironment environment, const std::string& folder,
                   std::string interpreter = "");
  std::string FindCheckout(const std::string& repo) const;

  v1::Request common_;
  std::vector<std::pair<v1::EvalEnvironment, std::string>> environments_;  // With interpreters.
  std::vector<std::string> folders_;                                       // Of checkouts.
};

}  // namespace patchvet::eval
