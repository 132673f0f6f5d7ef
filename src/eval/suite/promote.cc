#include <algorithm>
#include <filesystem>

#include <google/protobuf/util/field_mask_util.h>

#include "base/file_system.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "eval/suite/sets.h"
#include "eval/task_file.h"
#include "history/masking.h"
#include "patchvet/engine.h"
#include "project/test_names.h"
#include "reports/words.h"
#include "verify/patch_reading.h"

namespace patchvet {
namespace {

using v1::Outcome;

// A field that is not here never reaches a task file.
constexpr const char* kJudgingFields =
    "config,timeout,cpu_time,memory,disk,processes,output,read_only,exclude,require,select,"
    "test_command,env,allow_hosts,setup,setup_allow_hosts,rootfs,isolation,no_exec,copy_workspace,"
    "may_change,intent,review,test_reports,test_patch_text,hidden_tests_text";

// What decided the run's verdict, on its very base. Nothing of the generator or of the recording.
// `env` has values for the run's variables.
v1::Request JudgingRequest(const v1::Run& run,
                           const google::protobuf::RepeatedPtrField<std::string>& env) {
  using google::protobuf::util::FieldMaskUtil;
  google::protobuf::FieldMask mask;
  FieldMaskUtil::FromString(kJudgingFields, &mask);
  v1::Request request = run.request();
  FieldMaskUtil::TrimMessage(mask, &request);
  auto& variables = *request.mutable_env();
  for (const std::string& variable : env) {
    const auto named = std::ranges::find(variables, variable.substr(0, variable.find('=')));
    *(named != variables.end() ? &*named : variables.Add()) = variable;
  }
  const v1::RunBase& base = run.base();
  request.set_repo(JoinPath(base.root(), base.folder()));
  request.set_base(base.worktree() ? std::string(kWorktree) : base.commit());
  return request;
}

// Clears what a task file may not ask of the host, and gives the flags that ask for it.
std::vector<std::string> DropGrants(v1::Request& request) {
  std::vector<std::string> flags;
  const auto drop_one = [&](const char* flag, std::string& value) {
    if (!value.empty()) flags.push_back(fmt::format("{} {}", flag, value));
    value.clear();
  };
  const auto drop_all = [&](const char* flag, auto& values) {
    for (std::string& value : values) drop_one(flag, value);
    values.Clear();
  };
  drop_one("--config", *request.mutable_config());
  drop_one("--rootfs", *request.mutable_rootfs());
  if (request.setup() == "auto") drop_one("--setup", *request.mutable_setup());
  drop_all("--read-only", *request.mutable_read_only());
  drop_all("--allow-host", *request.mutable_allow_hosts());
  drop_all("--setup-allow-host", *request.mutable_setup_allow_hosts());
  for (std::string& variable : *request.mutable_env())
    variable = variable.substr(0, variable.find('='));
  drop_all("--env", *request.mutable_env());
  return flags;
}

// Another solution will bring other tests, or none. So the tests in `patch` become the task's own,
// hidden or not, and this gives the rest of `patch`. That is all of it, with `request` unchanged,
// if it has no tests or nothing else.
absl::StatusOr<std::string> TakeOverTests(Resources& resources, const std::string& patch, bool hide,
                                          const std::stop_token& stop, v1::Request& request) {
  const v1::Request original = request;
  ASSIGN_OR_RETURN(const Job job, Job::Open(resources, original, stop));
  ASSIGN_OR_RETURN(const GivenTests given, ReadGivenTests(job));
  ASSIGN_OR_RETURN(const ReadEdit edit, ReadPatch(job, given, patch));
  const PatchedTree patched(*job.base, edit.changes);
  ChangeSet tests;
  ChangeSet rest;
  for (FileChange change : edit.changes) {
    const bool is_test = IsTestFile(change.path, job.place().folder, patched);
    change.renamed_from.clear();  // Its two halves may part.
    if (is_test && FindChange(given.changes, change.path) != nullptr) continue;
    (is_test ? tests : rest).push_back(std::move(change));
  }
  if (tests.empty() || rest.empty()) return patch;

  // Hidden tests apply on top of the shown ones.
  const Snapshot& below = hide ? *given.Shown().base : *job.base;
  const Snapshot& above = hide ? *given.base : *given.Shown().base;
  ASSIGN_OR_RETURN(const Project::SnapshotPtr with_tests, job.project->WithChanges(above, tests));
  ASSIGN_OR_RETURN(const ChangeSet all_tests, below.ChangesTo(*with_tests));
  ASSIGN_OR_RETURN(
      *(hide ? request.mutable_hidden_tests_text() : request.mutable_test_patch_text()),
      RenderDiff(all_tests));
  return RenderDiff(rest);
}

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
  ASSIGN_OR_RETURN(const std::string rest, TakeOverTests(ResourcesOf(engine), whole,
                                                         !task.task().empty(), call.stop, request));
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
  *task.mutable_request() = JudgingRequest(run, request.env());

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
  if (const std::vector<std::string> flags = DropGrants(judging); !flags.empty())
    out.add_warnings("a task file cannot ask this of the host, so give `eval` " + Join(flags, " "));
  judging.set_repo(RepoAsSeenFrom(request.out(), run.base()));
  const std::string id = request.task_id().empty() ? run.task_id() : request.task_id();
  task.set_task_id(ToValidUtf8(id.empty() ? IdOf(run, task.task()) : id));
  if (!request.out().empty()) RETURN_IF_ERROR(Keep(request, out));
  return out;
}

}  // namespace patchvet
