#include <algorithm>
#include <filesystem>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "eval/suite/sets.h"
#include "eval/suite/task_request.h"
#include "eval/task_file.h"
#include "history/masking.h"
#include "patchvet/engine.h"
#include "reports/words.h"

namespace patchvet {
namespace {

using v1::Outcome;

absl::Status CheckSolved(const v1::Run& run) {
  const auto refuse = [&](std::string_view why) {
    return InvalidArgument("run {} cannot be promoted: {}", run.id(), why);
  };
  const v1::Decision::Value decision = run.review().decision();
  if (decision == v1::Decision::REFUSED) return refuse("a reviewer refused its patch");
  if (run.outcome() != Outcome::ACCEPTED &&
      (run.outcome() != Outcome::NEEDS_REVIEW || decision != v1::Decision::MERGED)) {
    return refuse("it is not solved, but " + reports::OutcomeOf(run.outcome(), run.failure()));
  }
  if (run.diff_masked())
    return refuse("its patch or its tests held a secret, which was not recorded");
  if (run.base().root().empty() || run.verdict().diff().empty())
    return refuse("it has no patch to a repository");
  return RefuseMaskedCommands(run);
}

// Judges the run's patch by the task, and fills in the task's tests and reference.
absl::StatusOr<v1::Verdict> TryOut(Engine& engine, const v1::Run& run, Call call, v1::Task& task) {
  call.record = false;
  call.on_run = nullptr;
  const std::string& whole = run.verdict().diff();
  v1::Request request = task.request();
  // With no words, the tests are all that says what is to be done.
  ASSIGN_OR_RETURN(
      const std::string rest,
      eval::TakeOverTests(ResourcesOf(engine), whole, !task.task().empty(), call.stop, request));
  ASSIGN_OR_RETURN(v1::Verdict verdict, engine.Verify(request, rest, call));
  if (verdict.outcome() != Outcome::ACCEPTED && rest != whole) {
    // Its tests may not stand alone, as where the patch also adds them to the build.
    task.set_reference_patch(whole);
    return engine.Verify(task.request(), whole, call);
  }
  *task.mutable_request() = std::move(request);
  task.set_reference_patch(rest);
  return verdict;
}

// Gives how many tests tell a solution from a patch that does nothing.
size_t RequireFixedTests(const v1::Tests& tests, v1::Request& request) {
  size_t telling = 0;
  for (const std::string& id : tests.fixed()) {
    if (std::ranges::binary_search(tests.added(), id)) continue;  // Only this patch has it.
    ++telling;
    if (std::ranges::count(request.require(), id) == 0) request.add_require(id);
  }
  return telling;
}

std::string TextFromTests(const v1::Request& request) {
  if (request.require().empty() || !request.hidden_tests_text().empty())
    return "Make the project's tests pass.";
  return "Make these tests pass:\n- " + Join(request.require(), "\n- ");
}

// Equal for two runs at one task, so that both land in one set.
std::string IdOf(const v1::Run& run, std::string_view text) {
  const v1::Request& request = run.request();
  KeyBuilder key;
  key.Add(run.base().tree()).Add(run.base().folder()).Add(text).AddAll(request.require());
  key.Add(request.test_patch_text()).Add(request.hidden_tests_text());
  const std::string project = JoinPath(run.base().root(), run.base().folder());
  return fmt::format("{}-{}", BaseName(project), key.Key().substr(0, 10));
}

// A file that is kept in the repository must work in every clone.
std::string RepoAsSeenFrom(const std::string& file, const v1::RunBase& base) {
  std::error_code error;
  const std::string path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(file, error), error);
  std::string project = JoinPath(base.root(), base.folder());
  if (file.empty() || error || !IsWithin(path, base.root())) return project;
  const std::string relative = RelativePath(project, Parent(path));
  return relative.empty() ? "." : relative;
}

absl::Status Keep(const v1::PromoteRequest& request, v1::Promotion& out) {
  const v1::Task& task = out.task();
  ASSIGN_OR_RETURN(const auto earlier_run, eval::AppendTask(request.out(), task));
  out.set_added(!earlier_run);
  if (!earlier_run || *earlier_run == task.source_run() || request.task_id().empty())
    return absl::OkStatus();
  return InvalidArgument("{} has another task with the id `{}`", request.out(), task.task_id());
}

}  // namespace

absl::StatusOr<v1::Promotion> Promote(Engine& engine, const v1::PromoteRequest& request,
                                      const Call& call) {
  ASSIGN_OR_RETURN(const std::string_view set, eval::ReadSetName(request.set()));
  ASSIGN_OR_RETURN(const v1::Run run, engine.GetRun(request.run()));
  RETURN_IF_ERROR(CheckSolved(run));
  v1::Promotion out;
  v1::Task& task = *out.mutable_task();
  task.set_task(Trim(request.task()).empty() ? run.request().task() : ToValidUtf8(request.task()));
  task.set_set(std::string(set.empty() && run.held_out() ? kHeldOutSet : set));
  task.set_regression(true);
  task.set_source_run(run.id());
  *task.mutable_request() = eval::JudgingRequest(run, request.env());

  ASSIGN_OR_RETURN(const v1::Verdict verdict, TryOut(engine, run, call, task));
  if (verdict.outcome() != Outcome::ACCEPTED) {
    return InvalidArgument("run {} cannot be promoted: as a task's answer, its own patch is {}\n{}",
                           run.id(), reports::OutcomeOf(verdict.outcome(), verdict.failure()),
                           Trim(verdict.feedback()));
  }
  v1::Request& judging = *task.mutable_request();
  if (RequireFixedTests(verdict.tests(), judging) == 0)
    out.add_warnings("no test of the task fails on its base, so any harmless patch may pass it");
  if (task.task().empty()) {
    task.set_task(TextFromTests(judging));
    out.add_warnings(
        "the run has no text, so the task only asks that tests pass; --task gives one");
  }
  if (judging.base() == kWorktree)
    out.add_warnings("its base is the working files, so it holds only until they change");
  if (const std::vector<std::string> flags = eval::DropGrants(judging); !flags.empty())
    out.add_warnings("a task file cannot ask this of the host, so give `eval` " + Join(flags, " "));
  judging.set_repo(RepoAsSeenFrom(request.out(), run.base()));
  const std::string id = request.task_id().empty() ? run.task_id() : request.task_id();
  task.set_task_id(ToValidUtf8(id.empty() ? IdOf(run, task.task()) : id));
  if (!request.out().empty()) RETURN_IF_ERROR(Keep(request, out));
  return out;
}

}  // namespace patchvet
