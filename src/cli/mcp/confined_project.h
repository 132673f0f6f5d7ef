// One project, as far as an agent may use it and hear of it.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "patchvet/engine.h"
#include "verify/pipeline.h"

namespace patchvet::mcp {

// `given` is the user's request, from the server's flags. Of what an agent has `asked`, each job
// reads only the few fields that it names. Safe to use from several threads.
class ConfinedProject {
 public:
  using Patch = std::optional<std::string_view>;

  // InvalidArgument for flags that no call could work with, or that would show hidden tests.
  static absl::StatusOr<std::unique_ptr<ConfinedProject>> Open(Engine& engine, v1::Request given);

  const v1::Request& given() const { return given_; }
  bool has_hidden_tests() const { return !given_.hidden_tests().empty(); }

  // With hidden tests, the verdict has only its outcome, failure, scope, feedback and id.
  absl::StatusOr<v1::Verdict> Verify(const v1::Request& asked, Patch patch, const Call& call);
  absl::StatusOr<v1::Verdict> Check(const v1::Request& asked, Patch patch, const Call& call);
  absl::StatusOr<v1::Verdict> Apply(const v1::Request& asked, Patch patch, const Call& call);

  // On the working files. The agent's `timeout` can only be shorter than the user's.
  absl::StatusOr<v1::RunResult> Run(const v1::Request& asked, const Call& call);

 private:
  ConfinedProject(Engine& engine, v1::Request given) : engine_(engine), given_(std::move(given)) {}

  v1::Request ForJudging(const v1::Request& asked) const;
  // An edit together with the working files, which is what `apply` would leave.
  absl::StatusOr<v1::Verdict> Judge(const v1::Request& request, Patch patch, Depth depth,
                                    const Call& call);

  Engine& engine_;
  v1::Request given_;
  bool is_bare_ = false;
  bool has_work_ = false;  // The working files can differ from the base.
  std::vector<std::string> server_files_;
  std::mutex applying_;
};

}  // namespace patchvet::mcp
