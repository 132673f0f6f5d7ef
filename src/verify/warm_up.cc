#include "verify/warm_up.h"

#include "base/background.h"
#include "base/trees.h"
#include "job/calls.h"

namespace patchvet {
namespace {

absl::Status StartRunner(const Job& job, const GivenTests& tests, const ChangeSet& changes) {
  std::vector<std::string> dropped;
  const ChangeSet beside_the_tests = SpareGivenTests(changes, tests, nullptr, dropped);
  const PatchedTree patched(*tests.base, beside_the_tests);
  Toolchain toolchain = job.NewToolchain();
  ASSIGN_OR_RETURN(const std::unique_ptr<TestRunner> runner,
                   ChooseRunner(job.RunnerChoiceFor(*tests.base, patched), toolchain));
  ASSIGN_OR_RETURN(const Workbench bench,
                   job.Bench(tests.base.get(), toolchain, runner->Environment()));
  runner->WarmUp(bench, beside_the_tests);
  return absl::OkStatus();
}

}  // namespace

WarmUp::WarmUp(const Job& job, const GivenTests& tests, const ChangeSet& changes)
    : pass_on_(job.stop, [this] { stop_.request_stop(); }) {
  Job own = job;
  own.stop = stop_.get_token();
  // Whatever fails here fails again in its turn, and is reported then.
  thread_ = StartQuietThread([own = std::move(own), &tests, &changes] {
    Guarded([&] { return StartRunner(own, tests, changes); }).IgnoreError();
  });
}

}  // namespace patchvet
