#pragma once

#include <stop_token>
#include <string>

#include "base/status.h"
#include "patchvet/files.h"
#include "patchvet/v1/dispatch.pb.h"

namespace patchvet::dispatch {

// What dispatching needs of the engine.
class Verifier {
 public:
  virtual ~Verifier() = default;

  // Judges the run's patch on `commit`, with all the tests that the run was given.
  virtual absl::StatusOr<v1::Verdict> VerifyAgain(const std::string& commit) const = 0;

  // The patch in `verdict`, which was judged on `commit`, with the given tests that are not hidden.
  virtual absl::StatusOr<ChangeSet> ChangesOf(const v1::Verdict& verdict,
                                              const std::string& commit) const = 0;
};

// `repo` is where the run's repository is now. Every step first looks for what an earlier or a
// concurrent call has done, in the repository, at the remote and on the forge; there is no other
// state.
absl::StatusOr<v1::Dispatch> Dispatch(const v1::DispatchRequest& request, const v1::Run& run,
                                      const std::string& repo, const Verifier& verifier,
                                      const std::stop_token& stop);

// Why the run may not be dispatched; empty if it may.
std::string Refusal(const v1::Run& run);

}  // namespace patchvet::dispatch
