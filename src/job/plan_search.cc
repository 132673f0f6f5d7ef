#include "job/plan_search.h"

#include <algorithm>
#include <ctime>

#include "base/hash.h"
#include "base/path.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/wire.h"
#include "job/plan_candidates.h"
#include "job/setup.h"
#include "job/setup_advice.h"
#include "job/time_limit.h"
#include "job/tools.h"

namespace patchvet {
namespace {

// Part of every key. Raise it when PlanRecord, the search or an ecosystem's remedies change.
constexpr std::string_view kPlanVersion = "3";
constexpr size_t kMostPlanTries = 8;
// Beside three times what the first plan's run took.
constexpr std::chrono::minutes kSearchTime(5);
constexpr int64_t kSecondsThatChanceHolds = int64_t{24} * 3600;
// Another installation may skip a few tests, such as those for the absence of a package.
constexpr size_t kPassesGainedForOneLost = 10;

bool MaySetUp(const Job& job) { return job.settings.setup.command == kDefaultSetup; }

bool ChangesSetUp(const Plan& plan) {
  return !plan.setup_steps.empty() || !plan.setup_command.empty() || !plan.setup_env.empty() ||
         !plan.tools.empty();
}

std::optional<PlanRecord> RecallPlan(const Job& job, const std::string& name) {
  const std::string kept = job.resources.cache().Get(name).value_or("");
  PlanRecord record;
  wire::Reader reader(kept);
  reader(record);
  const bool holds = record.holds_until == 0 || std::time(nullptr) < record.holds_until;
  return reader.ok() && holds ? std::optional(std::move(record)) : std::nullopt;
}

// What every search goes by.
KeyBuilder KeyOfSearch(const Job& job) {
  Plan plan = job.plan;
  wire::Writer writer;
  writer(plan);
  const JobSettings& settings = job.settings;
  KeyBuilder key;
  key.Add(kPlanVersion).Add(writer.bytes()).Add(job.place().root).Add(job.place().folder);
  key.Add(job.ecosystem != nullptr ? job.ecosystem->name : "").Add(settings.test_command);
  key.Add(settings.setup.command).AddAll(settings.setup.allow_hosts);
  key.Add(fmt::format("{} {}", settings.setup.timeout.count(), settings.limits.memory));
  return key;
}

// Depth first: after a remedy that changes the trouble, it goes on from there.
class Search {
 public:
  // Without a `tree`, a set-up that works is all that it looks for.
  Search(const Job& job, const Snapshot* tree, const ChangeSet& changes, const OnPlanTry& on_try)
      : job_(job), tree_(tree), changes_(changes), on_try_(on_try) {}

  // The cache keeps the result as `name`.
  absl::StatusOr<PlanRecord> Run(PlanAttempt attempt, const std::string& name) && {
    const Node first{job_, {}, std::move(attempt)};
    first_ = &first.attempt;
    const std::vector<PlanChange> changes = ChangesAfter(first);
    if (changes.empty()) return PlanRecord{job_.plan};
    ASSIGN_OR_RETURN(const CacheLock lock, job_.resources.cache().Lock(name, job_.stop));
    record_.trouble = first_->signature;
    if (std::optional<PlanRecord> known = RecallPlan(job_, name);
        known && (!known->reasons.empty() || known->trouble == record_.trouble)) {
      return *std::move(known);
    }

    const Stopwatch stopwatch;
    const TimeLimit limit(job_.stop,
                          kSearchTime + 3 * std::chrono::duration<double>(
                                                first.attempt.results.run().run().seconds()));
    stop_ = limit.token();
    record_.plan = job_.plan;
    seen_ = {job_.plan};
    most_passed_ = first.attempt.passed;
    may_be_chance_ = first.attempt.trouble == Trouble::Kind::kSetup;
    Explore(first, changes);
    // A remedy gets no credit for a trouble that has passed by itself.
    const bool has_passed = tree_ != nullptr && most_passed_ > first_->passed &&
                            Try(job_, /*afresh=*/true).passed >= most_passed_;
    if (job_.stop.stop_requested()) return Cancelled();
    if (has_passed) return PlanRecord{job_.plan};
    record_.seconds = stopwatch.Seconds();
    // What failed for want of a network or of time may work the next time.
    may_be_chance_ |= stop_.stop_requested();
    if (may_be_chance_) record_.holds_until = std::time(nullptr) + kSecondsThatChanceHolds;
    if (most_passed_ > 0 || !may_be_chance_) {
      wire::Writer writer;
      writer(record_);
      job_.resources.cache().Put(name, writer.bytes()).IgnoreError();
    }
    return std::move(record_);
  }

 private:
  struct Node {
    Job job;
    std::vector<std::string> reasons;
    PlanAttempt attempt;
    bool has_guessed_command = false;
  };

  // True once a better plan is found.
  bool Explore(const Node& from, const std::vector<PlanChange>& changes) {
    for (const PlanChange& change : changes) {
      if (tries_ == kMostPlanTries || stop_.stop_requested()) break;
      Plan plan = from.job.plan;
      plan.Add(change.remedy.change);
      if (std::ranges::count(seen_, plan) > 0) continue;
      seen_.push_back(plan);
      ++tries_;
      if (on_try_) on_try_("plan: " + change.remedy.reason);
      Node next{from.job.WithPlan(std::move(plan)), from.reasons};
      next.job.stop = stop_;
      next.reasons.push_back(change.remedy.reason);
      next.has_guessed_command =
          from.has_guessed_command || (change.is_guess && !change.remedy.change.command.empty());
      const std::optional<std::string> doubt =
          change.is_guess ? Probe(next.job, from) : std::nullopt;
      if (!doubt) next.attempt = Try(next.job);
      const bool is_better = !doubt && Weigh(next);
      if (!is_better) {
        record_.failures.push_back(
            fmt::format("{}: {}", change.remedy.reason, doubt.value_or(WhyNot(next))));
      }
      const bool goes_on = !doubt && next.attempt.trouble && (is_better || HasMoved(next, from));
      if ((goes_on && Explore(next, ChangesAfter(next))) || is_better) return true;
    }
    return false;
  }

  // Takes a plan that is the best so far.
  bool Weigh(const Node& node) {
    const PlanAttempt& attempt = node.attempt;
    may_be_chance_ |= attempt.trouble == Trouble::Kind::kSetup;
    // Better than no command at all: the patch may mend what fails.
    if (first_->trouble == Trouble::Kind::kNoRunner && record_.reasons.empty() &&
        attempt.FailsHonestly()) {
      Take(node);
    }
    if (attempt.passed <= most_passed_ || HidesTests(node) ||
        (node.has_guessed_command && !attempt.TakesOverFrom(*first_))) {
      return false;
    }
    most_passed_ = attempt.passed;
    Take(node);
    return true;
  }

  void Take(const Node& node) {
    record_.plan = node.job.plan;
    record_.reasons = node.reasons;
  }

  // A patch could break such tests unnoticed.
  bool HidesTests(const Node& node) const {
    const size_t lost = node.attempt.PassesLostSince(*first_);
    const bool installs = node.job.grounding != job_.grounding;
    return lost > 0 &&
           (!installs || node.attempt.passed < first_->passed + lost * kPassesGainedForOneLost);
  }

  std::string WhyNot(const Node& node) const {
    const PlanAttempt& attempt = node.attempt;
    if (stop_.stop_requested()) return "the time for the search ran out";
    if (attempt.passed > 0 && HidesTests(node)) return "tests that passed no longer do";
    if (attempt.passed > most_passed_) return "it does not run the tests that failed";
    return attempt.passed > 0 ? "no more tests pass" : attempt.summary;
  }

  bool HasMoved(const Node& next, const Node& from) const {
    const PlanAttempt& now = next.attempt;
    if (tree_ != nullptr && now.trouble == Trouble::Kind::kSetup) return false;
    if (now.passed < from.attempt.passed) return false;
    return now.signature != from.attempt.signature || now.command != from.attempt.command;
  }

  PlanAttempt Try(const Job& job, bool afresh = false) const {
    const absl::Status set_up = job.SetUp();
    if (!set_up.ok()) return PlanAttempt::OfError(Trouble::Kind::kSetup, set_up);
    if (tree_ == nullptr) return {.passed = 1};
    const auto suite = TestSuite::Open(job, *tree_, changes_, job.NewToolchain());
    absl::StatusOr<Results> base = suite.ok() ? (*suite)->MeasureBase(afresh) : suite.status();
    if (base.ok()) return PlanAttempt::OfRun((*suite)->runner().CommandLine(), *std::move(base));
    PlanAttempt attempt = PlanAttempt::OfError(Trouble::Kind::kNoRunner, base.status());
    attempt.command = job.plan.command;
    return attempt;
  }

  // Where most of a suite works, a guess first runs only the files that did not load. Says why, if
  // that shows it to be of no use.
  std::optional<std::string> Probe(const Job& job, const Node& from) const {
    const std::set<std::string> files = from.attempt.UnloadedFiles();
    if (files.empty() || from.attempt.passed <= from.attempt.failed) return std::nullopt;
    v1::Request request = job.request;
    request.clear_require();
    request.clear_may_change();
    request.clear_select();
    for (const std::string& file : files)
      request.add_select(ToValidUtf8(RelativePath(file, job.place().folder)));
    absl::StatusOr<Job> narrow = job.With(request, job.stop);
    if (!narrow.ok()) return std::nullopt;
    narrow->grounding = job.grounding;
    const PlanAttempt attempt = Try(*narrow);
    return attempt.passed > 0 ? std::nullopt : std::optional(attempt.summary);
  }

  std::vector<PlanChange> ChangesAfter(const Node& node) {
    const PlanAttempt& attempt = node.attempt;
    const Trouble trouble{.kind = *attempt.trouble,
                          .output = attempt.output,
                          .command = attempt.command,
                          .base = tree_ != nullptr ? *tree_ : *job_.base,
                          .project = job_.place().folder,
                          .plan = node.job.plan,
                          .may_set_up = MaySetUp(job_)};
    std::vector<PlanChange> changes;
    for (const Planner* planner : Planners()) {
      if (planner->remedies == nullptr) continue;
      for (Remedy& remedy : planner->remedies(trouble)) {
        if (IsAllowed(remedy.change)) changes.push_back({std::move(remedy)});
      }
    }
    if (tree_ == nullptr || !job_.settings.test_command.empty() || node.has_guessed_command)
      return changes;
    if (!candidates_) candidates_ = FindTestCandidates(*job_.base, job_.place().folder);
    for (PlanChange& guess : GuessesAfter(attempt, *candidates_, job_.ecosystem))
      changes.push_back(std::move(guess));
    return changes;
  }

  bool IsAllowed(const Plan& change) const {
    return (MaySetUp(job_) || !ChangesSetUp(change)) &&
           (job_.settings.test_command.empty() || change.command.empty());
  }

  const Job& job_;
  const Snapshot* tree_;
  const ChangeSet& changes_;  // They only choose what the suite is built with.
  const OnPlanTry& on_try_;
  const PlanAttempt* first_ = nullptr;
  std::optional<std::vector<TestCandidate>> candidates_;
  std::stop_token stop_;
  std::vector<Plan> seen_;
  size_t tries_ = 0;
  size_t most_passed_ = 0;
  bool may_be_chance_ = false;
  PlanRecord record_;
};

// It holds for as long as the failed set-up would be the same, so also for later commits.
absl::StatusOr<std::string> NameOfSetUpRecord(const Job& job) {
  BaseImage ground;
  ASSIGN_OR_RETURN(ground.image, job.OpenImage());
  ASSIGN_OR_RETURN(ProjectTools tools, ChooseTools(job, *job.base, /*may_fetch=*/false));
  ground.tools = std::move(tools.chosen);
  return "plan-" + KeyOfSearch(job).Add(Setup::Of(job, *job.base, ground).key()).Key();
}

}  // namespace

std::string PlanRecord::Failures() const {
  if (failures.empty()) return "";
  return "\nTried on the base, without success:\n- " + Join(failures, "\n- ");
}

SetUpJob SetUpByPlan(const Job& job, const OnPlanTry& on_try,
                     const std::function<absl::Status(const Job&)>& set_up) {
  const auto under = [&](PlanRecord record) {
    auto planned = std::make_shared<const Job>(job.WithPlan(record.plan));
    absl::Status status = set_up ? set_up(*planned) : planned->SetUp();
    return SetUpJob{std::move(planned), std::move(status), std::move(record)};
  };
  if (!MaySetUp(job)) return under({job.plan});
  // Only a project whose set-up has once failed pays for the record's name.
  const Cache& cache = job.resources.cache();
  const std::string marker = "plan-needed-" + KeyOfSearch(job).Key();
  if (cache.Get(marker)) {
    if (auto known = RecallPlan(job, NameOfSetUpRecord(job).value_or("plan-")))
      return under(*std::move(known));
  }
  SetUpJob first = under({job.plan});
  if (!FailedSetupIn(first.status)) return first;
  const auto search = [&]() -> absl::StatusOr<PlanRecord> {
    ASSIGN_OR_RETURN(const std::string name, NameOfSetUpRecord(job));
    return Search(job, nullptr, {}, on_try)
        .Run(PlanAttempt::OfError(Trouble::Kind::kSetup, first.status), name);
  };
  absl::StatusOr<PlanRecord> found = search();
  if (found.ok() && !found->reasons.empty()) {
    cache.Put(marker, "yes").IgnoreError();
    return under(*std::move(found));
  }
  first.status =
      found.ok() ? Unavailable("{}{}", Message(first.status), found->Failures()) : found.status();
  return first;
}

TestPlanning::TestPlanning(const Job& job, const Snapshot& tree, ChangeSet changes,
                           OnPlanTry on_try)
    : first_(std::make_shared<const Job>(job)),
      job_(first_),
      tree_(tree),
      changes_(std::move(changes)),
      on_try_(std::move(on_try)) {}

absl::StatusOr<std::unique_ptr<TestSuite>> TestPlanning::OpenAsPlanned() const {
  return TestSuite::Open(*job_, tree_, changes_, job_->NewToolchain());
}

bool TestPlanning::Adopt(PlanRecord record) {
  settled_ = true;
  record_ = std::move(record);
  if (record_.reasons.empty()) return false;
  job_ = std::make_shared<const Job>(first_->WithPlan(record_.plan));
  return true;
}

absl::StatusOr<std::unique_ptr<TestSuite>> TestPlanning::Open() {
  absl::StatusOr<std::unique_ptr<TestSuite>> suite = OpenAsPlanned();
  const absl::Status status = suite.status();
  const bool has_no_runner = absl::IsNotFound(status) || absl::IsUnavailable(status);
  if (settled_ || (!status.ok() && !has_no_runner) || !first_->SetUp().ok()) return suite;

  // All that the first plan's run of the base depends on.
  const v1::Request& request = first_->request;
  const JobSettings& settings = first_->settings;
  KeyBuilder key = KeyOfSearch(*first_);
  key.Add(git::Hex(tree_.id())).AddAll(request.select()).AddAll(request.require());
  key.Add(settings.file.test().before()).AddAll(settings.test_reports).AddAll(settings.env);
  key.Add(fmt::format("{} {} {} {}", settings.limits.wall.count(), settings.limits.processes,
                      settings.limits.cpu ? settings.limits.cpu->count() : 0,
                      settings.limits.disk.value_or(0)));
  if (suite.ok()) {
    const TestEnvironment& environment = (*suite)->environment();
    command_ = (*suite)->runner().CommandLine();
    key.Add(command_).Add((*suite)->runner().Variant());
    key.Add(environment.host_key).AddAll(environment.policy.layers);
  } else {
    Toolchain toolchain = first_->NewToolchain();
    toolchain.AddByManifests();
    toolchain.AddDefaultInterpreters();
    key.Add(Message(status)).Add(toolchain.Fingerprint()).Add(toolchain.SystemFingerprint());
  }
  memory_ = "plan-" + key.Key();
  std::optional<PlanRecord> record = RecallPlan(*first_, memory_);
  // A search in vain says nothing of a base whose trouble has passed.
  if (record && record->reasons.empty()) record.reset();
  if (!record && has_no_runner) {
    ASSIGN_OR_RETURN(record,
                     Search(*first_, &tree_, changes_, on_try_)
                         .Run(PlanAttempt::OfError(Trouble::Kind::kNoRunner, status), memory_));
  }
  if (record && Adopt(*std::move(record))) return OpenAsPlanned();
  return suite;
}

absl::StatusOr<bool> TestPlanning::Improve(const Results& base) {
  const auto is_well = [](const auto& test) {
    return test.second.status() != v1::TestStatus::FAILED;
  };
  if (settled_ || (base.run().problems().empty() && base.AnyPassed() &&
                   std::ranges::all_of(base.tests(), is_well))) {
    return false;
  }
  PlanAttempt attempt = PlanAttempt::OfRun(command_, base);
  if (!attempt.trouble) return false;
  ASSIGN_OR_RETURN(PlanRecord record,
                   Search(*first_, &tree_, changes_, on_try_).Run(std::move(attempt), memory_));
  return Adopt(std::move(record));
}

absl::StatusOr<std::pair<std::unique_ptr<TestSuite>, Results>> TestPlanning::Settle() {
  ASSIGN_OR_RETURN(std::unique_ptr<TestSuite> suite, Open());
  ASSIGN_OR_RETURN(Results base, suite->MeasureBase());
  ASSIGN_OR_RETURN(const bool changed, Improve(base));
  if (changed) return Settle();
  return std::pair(std::move(suite), std::move(base));
}

}  // namespace patchvet
