// Tests that the generator writes before any patch, and that every candidate is then held to.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "solve/model_client.h"
#include "solve/verifier.h"

namespace patchvet::solve {

struct FrozenTests {
  // `changes` with these tests, in place of its own versions of their files.
  ChangeSet AddedTo(ChangeSet patch) const;

  std::set<std::string> PassedIn(const v1::Verdict& verdict) const;

  // Whether only these tests speak against a patch that has had some effect on them.
  bool AloneReject(const v1::Verdict& verdict) const;

  // Whether all that rejects a patch is that these tests' files do not lint, build or load, and not
  // for want of something that the task names.
  bool AreBrokenIn(const v1::Verdict& verdict, std::string_view task) const;

  // The name of the test that a runner's id is of, with what it said on the base. Null if it is
  // none.
  const std::pair<const std::string, std::string>* Find(std::string_view id) const;

  ChangeSet changes;
  std::vector<std::string> files_with_tests;  // From the project's folder.
  // By name, what each said on the base.
  std::map<std::string, std::string> on_the_base;
  v1::GeneratedTests report;
};

// The generated tests are a model's too, so by themselves they prove no patch wrong.
void SendToReview(std::string_view why, v1::Verdict& verdict);

// Asks twice at most. With no usable test, `changes` is empty. Errors are the client's and the
// verifier's.
absl::Status GenerateTests(const Plan& plan, const Prompts& prompts, const Verifier& verifier,
                           ModelClient& model, const OnProgress& on_progress, FrozenTests& out);

}  // namespace patchvet::solve
