#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "dispatch/dispatcher.h"
#include "edit/edit.h"
#include "history/masking.h"
#include "job/calls.h"
#include "job/given_tests.h"
#include "patchvet/engine.h"

namespace patchvet {
namespace {

constexpr const char* kLabel = "dispatch";  // Of the runs that verify a patch again.

std::string_view NameOf(std::string_view variable) {
  return variable.substr(0, variable.find('='));
}

// The run's request as `verify` takes it, without a base.
v1::Request RequestToVerify(const v1::Run& run, const v1::DispatchRequest& dispatch,
                            const std::string& repo) {
  v1::Request request = run.request();
  request.set_repo(repo);
  request.set_model(run.model());
  request.set_repo_name(run.repo());
  request.add_labels(kLabel);
  request.clear_task();
  request.clear_edits();
  request.clear_fail_fast();
  request.clear_affected();
  if (!request.test_patch_text().empty()) request.clear_test_patch();
  if (!request.hidden_tests_text().empty()) request.clear_hidden_tests();
  auto& env = *request.mutable_env();
  for (const std::string& variable : dispatch.env()) {
    const auto same = [&](const std::string& other) { return NameOf(other) == NameOf(variable); };
    env.erase(std::remove_if(env.begin(), env.end(), same), env.end());
    request.add_env(variable);
  }
  return request;
}

class EngineVerifier final : public dispatch::Verifier {
 public:
  EngineVerifier(Engine& engine, Resources& resources, const v1::Run& run, v1::Request request,
                 const Call& call)
      : engine_(engine),
        resources_(resources),
        run_(run),
        request_(std::move(request)),
        call_(call) {}

  absl::StatusOr<v1::Verdict> VerifyAgain(const std::string& commit) const override {
    RETURN_IF_ERROR(RefuseMaskedCommands(run_));
    v1::Request request = request_;
    request.set_base(commit);
    // Generated tests were run beside the caller's selection. Not every runner can select them.
    const auto& generated = run_.solution().tests().files();
    if (!request.select().empty() && !generated.empty()) {
      request.mutable_select()->Add(generated.begin(), generated.end());
      absl::StatusOr<v1::Verdict> verdict = engine_.Verify(request, run_.verdict().diff(), call_);
      if (!absl::IsInvalidArgument(verdict.status())) return verdict;
      request.clear_select();
    }
    return engine_.Verify(request, run_.verdict().diff(), call_);
  }

  absl::StatusOr<ChangeSet> ChangesOf(const v1::Verdict& verdict,
                                      const std::string& commit) const override {
    // Only what is needed to read the tests: the run's variables and files may be gone by now.
    v1::Request request;
    request.set_repo(request_.repo());
    request.set_base(commit);
    request.set_test_patch(request_.test_patch());
    request.set_test_patch_text(request_.test_patch_text());
    ASSIGN_OR_RETURN(const Job job, Job::OpenUngranted(resources_, request, call_.stop));
    ASSIGN_OR_RETURN(const GivenTests tests, ReadGivenTests(job));

    // As in ReadPatch, its author may have seen the base with the tests in it.
    for (const Snapshot* base : {job.base.get(), tests.base.get()}) {
      const ReadEdit edit = ReadEditText(verdict.diff(), {*base, ""});
      if (edit.refused() || RenderDiff(edit.changes).value_or("") != verdict.diff()) continue;
      ASSIGN_OR_RETURN(const ChangeSet patch, AsItWasRun(job, tests, edit.changes));
      return Compose(tests.changes, patch);
    }
    return InvalidArgument("the run's diff is not one of its base; verify the patch again");
  }

 private:
  // Where the patch and the given tests touch one file, the runner knows how to join them.
  absl::StatusOr<ChangeSet> AsItWasRun(const Job& light, const GivenTests& tests,
                                       const ChangeSet& changes) const {
    std::vector<std::string> dropped;
    ChangeSet beside = SpareGivenTests(changes, tests, nullptr, &dropped);
    if (dropped.empty()) return beside;
    ASSIGN_OR_RETURN(const Job job, light.With(request_, call_.stop));
    const PatchedTree patched(*tests.base, beside);
    Toolchain toolchain = job.NewToolchain();
    ASSIGN_OR_RETURN(const std::unique_ptr<TestRunner> runner,
                     job.FindRunner(*tests.base, patched, toolchain));
    return SpareGivenTests(changes, tests, runner.get());
  }

  Engine& engine_;
  Resources& resources_;
  const v1::Run& run_;
  const v1::Request request_;
  const Call& call_;
};

// "last" passes over dispatch's own runs, or else doing it twice would make two branches.
absl::StatusOr<v1::Run> FindRun(Engine& engine, const std::string& name) {
  const auto is_own = [](const auto& run) { return std::ranges::count(run.labels(), kLabel) > 0; };
  ASSIGN_OR_RETURN(v1::Run named, engine.GetRun(name));
  if (name != "last" || !is_own(named)) return named;
  v1::RunFilter recent;
  recent.set_held_out(v1::Inclusion::INCLUDE);
  recent.set_limit(1000);
  ASSIGN_OR_RETURN(const v1::RunSummaries list, engine.ListRuns(recent));
  const auto found = std::ranges::find_if_not(list.runs(), is_own);
  if (found == list.runs().end()) return named;
  return engine.GetRun(found->id());
}

absl::StatusOr<std::string> ProjectOf(const v1::Run& run, const v1::DispatchRequest& request) {
  if (Contains(request.repo(), {"\0", 1})) return InvalidArgument("`repo` holds a NUL byte");
  if (request.repo().empty()) {
    if (run.base().root().empty())
      return InvalidArgument("the run names no repository; give one with --repo");
    return JoinPath(run.base().root(), run.base().folder());
  }
  ASSIGN_OR_RETURN(const ProjectPlace place, ProjectPlace::Find(request.repo()));
  return JoinPath(place.root, run.base().folder());
}

}  // namespace

absl::StatusOr<v1::Dispatch> Engine::Dispatch(const v1::DispatchRequest& request,
                                              const Call& call) {
  return Guarded([&]() -> absl::StatusOr<v1::Dispatch> {
    if (request.run().empty() != request.has_inline_run())
      return InvalidArgument("give either a `run` or an `inline_run`");
    v1::Run run = request.inline_run();
    if (!request.has_inline_run()) {
      ASSIGN_OR_RETURN(run, FindRun(*this, request.run()));
    }
    ASSIGN_OR_RETURN(const std::string repo, ProjectOf(run, request));
    const EngineVerifier referee(*this, *resources_, run, RequestToVerify(run, request, repo),
                                 call);
    ASSIGN_OR_RETURN(v1::Dispatch result,
                     dispatch::Dispatch(request, run, repo, referee, call.stop));
    if (result.has_pull_request() && !request.has_inline_run() && !request.dry_run()) {
      const absl::Status linked = LinkPullRequest(run.id(), result.pull_request().url());
      if (!linked.ok())
        result.add_notes(
            ToValidUtf8(fmt::format("The request is not recorded: {}", Message(linked))));
    }
    return result;
  });
}

}  // namespace patchvet
