#include "solve/verifier.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>

#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "job/plan_search.h"
#include "solve/consensus.h"
#include "solve/outline.h"
#include "verify/suites.h"
#include "verify/verdict.h"

namespace patchvet::solve {
namespace {

auto TestNamesIn(v1::Request& request) {
  return std::array{request.mutable_require(), request.mutable_select(),
                    request.mutable_may_change()};
}

absl::StatusOr<Results> RunAllTests(const Job& job, const Snapshot& tree, v1::Request request) {
  for (auto* names : TestNamesIn(request)) names->Clear();
  ASSIGN_OR_RETURN(const Job all, job.With(request, job.stop));
  const SetUpJob set_up = SetUpByPlan(all);
  RETURN_IF_ERROR(set_up.status);
  TestPlanning planning(*set_up.job, tree, {});
  ASSIGN_OR_RETURN(auto settled, planning.Settle());
  return std::move(settled.second);
}

}  // namespace

absl::StatusOr<v1::Request> WithoutHiddenTests(const Job& job, const GivenTests& tests) {
  v1::Request request = job.request;
  if (!tests.without_hidden) return request;
  const std::string hidden_file = RealPath(request.hidden_tests()).value_or("");
  if (IsWithin(hidden_file, job.place().root) &&
      job.base->Mode(RelativePath(hidden_file, job.place().root))) {
    return InvalidArgument("{} is a file of the project, where a model would see it",
                           request.hidden_tests());
  }
  request.clear_hidden_tests();
  request.clear_hidden_tests_text();
  if (request.require().empty() && request.select().empty() && request.may_change().empty())
    return request;
  const Snapshot& shown = *tests.Shown().base;
  const absl::StatusOr<Results> run = RunAllTests(job, shown, request);
  if (absl::IsInvalidArgument(run.status()) || absl::IsCancelled(run.status())) return run.status();
  const Results base = run.value_or(Results());  // Any other error comes again with an attempt.

  // Of several suites, only the main one has been run.
  const ChangeSet none;
  const bool has_them_all = !base.tests().empty() && Suites(job, tests, none).IsPlain();

  absl::Status unknown;
  const auto is_hidden = [&](const std::string& name) {
    const auto fits = [&](const auto& test) {
      const std::string& id = test.first;
      return PatternCovers(name, id) || IdNames(id, name) || name.ends_with("/" + id);
    };
    if (shown.Mode(NormalPath(JoinPath(job.place().folder, name))) ||
        std::ranges::any_of(base.tests(), fits))
      return false;
    const std::string function = name.substr(0, name.find('['));
    const std::string last = function.substr(function.find_last_of(":.#/ ") + 1);
    const auto may_bring_it = [&](const FileChange& change) {
      return Contains(name, "[") || Contains(change.path, last) ||
             (change.after && Contains(change.after->content, last));
    };
    if (has_them_all && std::ranges::none_of(tests.changes, may_bring_it))
      unknown =
          InvalidArgument("the test `{}` does not exist, with or without the hidden tests", name);
    return true;
  };
  for (auto* names : TestNamesIn(request))
    names->erase(std::remove_if(names->begin(), names->end(), is_hidden), names->end());
  RETURN_IF_ERROR(unknown);
  return request;
}

absl::StatusOr<Verification> Verifier::Verify(const ChangeSet& changes,
                                              const VerifyOptions& options, Depth depth) const {
  const bool hidden = options.with_hidden_tests;
  v1::Request request = hidden ? job_.request : shown_request_;
  request.set_intent(options.intent);
  if (options.run_all) {
    request.clear_fail_fast();
    request.clear_affected();
  }
  const auto select = request.select().empty() ? std::vector<std::string>() : options.select;
  const PatchSource patch{.read = [&](const Job& job) { return ReadChanges(job, changes); }};
  return InTurn(std::move(request), select, hidden ? job_.stop : time_is_up_, [&](const Job& job) {
    return patchvet::Verify(job, hidden ? tests_ : tests_.Shown(), patch, depth,
                            options.on_progress);
  });
}

absl::StatusOr<Verification> Verifier::RunTests(const ChangeSet& new_tests,
                                                const std::vector<std::string>& select,
                                                const OnProgress& on_progress) const {
  v1::Request request = shown_request_;
  if (!new_tests.empty()) request.clear_require();
  request.clear_fail_fast();
  request.clear_affected();
  request.clear_select();
  return InTurn(std::move(request), select, time_is_up_, [&](const Job& job) {
    return VerifyTestsOnly(job, tests_.Shown(), new_tests, on_progress);
  });
}

absl::StatusOr<Verification> Verifier::InTurn(v1::Request request,
                                              const std::vector<std::string>& select,
                                              const std::stop_token& stop, const Work& work) const {
  request.clear_task();  // An attempt is held to tests, and not to the task's examples.
  request.set_candidates(shown_request_.candidates());
  std::unique_lock lock(mutex_);
  turn_ended_.wait(lock, [this] { return running_ < job_.resources.jobs(); });
  ++running_;
  lock.unlock();
  const absl::Cleanup end_turn = [&] {
    lock.lock();
    --running_;
    turn_ended_.notify_one();
  };
  const auto run = [&]() -> absl::StatusOr<Verification> {
    ASSIGN_OR_RETURN(const Job job, job_.With(request, stop));
    return work(job);
  };
  request.mutable_select()->Add(select.begin(), select.end());
  absl::StatusOr<Verification> result = run();
  if (select.empty() || !absl::IsInvalidArgument(result.status())) return result;
  request.clear_select();  // Not every runner can select, nor tell which file has which tests.
  return run();
}

v1::Verdict Verifier::Dismiss(const std::vector<v1::Finding>& findings,
                              absl::Status trouble) const {
  return *MakeVerdict(ResultWith(findings, std::move(trouble)), project());
}

absl::StatusOr<VerdictCache::Entry> VerdictCache::Verify(const ChangeSet& changes,
                                                         const VerifyOptions& options) {
  ASSIGN_OR_RETURN(Entry entry, VerifyOnce(PatchKey(changes), changes, options));
  // The gates also read comments and layout, so what they object to may be mended there.
  const v1::Verdict& verdict = entry.result.verdict;
  const bool gates_object =
      verdict.scope() == v1::Scope::STATIC || verdict.outcome() == v1::Outcome::NEEDS_REVIEW;
  if (!gates_object || entry.changes == changes) return entry;
  return VerifyOnce("exact " + PatchKey(changes, /*exact=*/true), changes, options);
}

absl::StatusOr<VerdictCache::Entry> VerdictCache::VerifyOnce(const std::string& key,
                                                             const ChangeSet& changes,
                                                             const VerifyOptions& options) {
  std::packaged_task<absl::StatusOr<Entry>()> task([&]() -> absl::StatusOr<Entry> {
    ASSIGN_OR_RETURN(Verification result, verifier_.Verify(changes, options));
    if (result.verdict.outcome() == v1::Outcome::INCONCLUSIVE) {  // The next try may fare better.
      const std::lock_guard lock(mutex_);
      entries_.erase(key);
    }
    return Entry{std::move(result), changes};
  });
  std::unique_lock lock(mutex_);
  const auto [place, is_new] = entries_.try_emplace(key, task.get_future());
  const auto answer = place->second;
  lock.unlock();
  if (is_new) task();
  ASSIGN_OR_RETURN(Entry entry, answer.get());
  entry.repeated = !is_new;
  return entry;
}

}  // namespace patchvet::solve
