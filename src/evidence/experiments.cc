#include "evidence/experiments.h"

#include <algorithm>
#include <tuple>

#include "base/file_system.h"
#include "base/path.h"
#include "base/posix.h"
#include "base/text.h"
#include "evidence/probes.h"

namespace patchvet::evidence {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using v1::Failure;
using v1::TestStatus;

// A mutation may make the tests this much slower before it counts as a hang.
constexpr int kMostSlowdown = 3;
constexpr milliseconds kGrace = std::chrono::seconds(5);

milliseconds Since(Clock::time_point start) {
  return std::chrono::ceil<milliseconds>(Clock::now() - start);
}

// One of `ids` that did not pass. Empty if all did.
std::optional<std::string> FirstNotPassed(std::set<std::string> ids, const SuiteRun& run) {
  for (const v1::TestResult& result : run.results()) {
    if (result.status() == TestStatus::PASSED) ids.erase(result.id());
  }
  return ids.empty() ? std::nullopt : std::optional(*ids.begin());
}

bool IsSpotless(const SuiteRun& run) {
  const auto count = [&](TestStatus::Value status) {
    return std::ranges::count(run.results(), status, &v1::TestResult::status);
  };
  return run.problems().empty() && count(TestStatus::PASSED) > 0 &&
         count(TestStatus::PASSED) + count(TestStatus::SKIPPED) == run.results_size();
}

// No test had a say.
bool FailedToBuild(const v1::TestResult& result) {
  return result.failure() == Failure::BUILD || result.failure() == Failure::SYNTAX ||
         result.failure() == Failure::TYPE_CHECK || result.failure() == Failure::ENVIRONMENT;
}

}  // namespace

void Experiments::Announce(const char* stage, const std::string& what, size_t done,
                           size_t total) const {
  if (!inquiry_.on_progress) return;
  v1::Progress progress;
  progress.set_stage(stage);
  progress.set_test(ToValidUtf8(what));
  progress.set_done(static_cast<uint32_t>(done));
  progress.set_total(static_cast<uint32_t>(total));
  inquiry_.on_progress(progress);
}

absl::StatusOr<SuiteRun> Experiments::Run(const TestEnvironment& environment,
                                          RunRequest request) const {
  if (environment.stop.stop_requested()) return Cancelled();
  request.selection = inquiry_.selection;
  request.build_output = inquiry_.build_output;
  return inquiry_.runner.Run(environment, request);
}

absl::StatusOr<const Experiments::Control*> Experiments::RunControl() {
  if (!control_) {
    const Clock::time_point started = Clock::now();
    ASSIGN_OR_RETURN(const SuiteRun run, Run(inquiry_.environment, {.changes = inquiry_.changes}));
    Control control{.time = Since(started)};
    for (const v1::TestResult& result : run.results()) {
      if (result.status() == TestStatus::PASSED && !flaky_.contains(result.id())) {
        control.passing.insert(result.id());
      } else {
        control.others.push_back(result.id());
      }
    }
    for (const v1::TestResult& problem : run.problems()) control.problems.insert(problem.id());
    if (run.run().stopped_by() != v1::StoppedBy::NONE) {
      return absl::FailedPreconditionError("the tests do not finish within the limits");
    }
    control_ = std::move(control);
  }
  if (control_->passing.empty()) return absl::FailedPreconditionError("no test passes");
  return &*control_;
}

absl::Status Experiments::MeasureCoverage(v1::Strength& strength) {
  TestEnvironment environment = inquiry_.environment;
  const std::string hits = JoinPath(kWorkFolder, "hits");
  const std::string folder = JoinPath(environment.root, hits);
  ChangeSet probed = inquiry_.changes;
  // Without namespaces the workspace is elsewhere, and only the variable is translated.
  const std::vector<ProbedLine> lines = PlaceProbes(
      sources_, environment.sandbox->get().HasNamespaces() ? folder : "/nonexistent", probed);
  if (lines.empty()) return absl::OkStatus();

  Announce("coverage", "", 0, 0);
  std::set<std::string> marks;
  environment.env.push_back(fmt::format("{}={}", kHitsVariable, folder));
  environment.generated.push_back({.path = hits + "/.gitignore", .after = File{.content = "*\n"}});
  environment.after_run = [&](const SandboxedProcess& process) {
    const auto written = OpenBeneath(process.WrittenFolder(), hits, O_RDONLY | O_DIRECTORY);
    if (!written.ok()) return;
    for (std::string& name : NamesIn(written->get())) marks.insert(std::move(name));
  };
  ASSIGN_OR_RETURN(const SuiteRun run, Run(environment, {.changes = probed}));

  v1::Strength found;
  for (const ProbedLine& line : lines) {
    if (marks.contains(std::to_string(line.probe))) continue;
    *found.add_unexecuted() = line.source->Weak(line.line);
  }
  // A test that the probes upset may have ended before a line that it would reach.
  if (!found.unexecuted().empty() && !IsSpotless(run)) {
    ASSIGN_OR_RETURN(const Control* control, RunControl());
    if (FirstNotPassed(control->passing, run)) {
      return absl::FailedPreconditionError("a test fails once probes are put in the changed files");
    }
  }
  found.set_executable_lines(static_cast<uint32_t>(lines.size()));
  strength.MergeFrom(found);
  return absl::OkStatus();
}

absl::StatusOr<Experiments::Outcome> Experiments::Try(const ChangeSet& mutated,
                                                      const Control& control,
                                                      milliseconds time_left) const {
  const milliseconds patience =
      std::min(kMostSlowdown * control.time + kGrace, inquiry_.environment.policy.limits.wall);
  ASSIGN_OR_RETURN(const SuiteRun run,
                   Run(inquiry_.environment, {.changes = mutated,
                                              .timeout = std::min(patience, time_left),
                                              .fail_fast_except = control.others}));
  if (run.run().stopped_by() == v1::StoppedBy::TIMEOUT && time_left < patience) {
    return Outcome::kOutOfTime;
  }
  const auto is_new_build_fault = [&](const v1::TestResult& result) {
    return FailedToBuild(result) && !control.problems.contains(result.id()) &&
           std::ranges::count(control.others, result.id()) == 0;
  };
  if (std::ranges::any_of(run.problems(), is_new_build_fault) ||
      std::ranges::any_of(run.results(), is_new_build_fault)) {
    return Outcome::kNotBuilt;
  }
  const bool noticed =
      run.run().stopped_by() != v1::StoppedBy::NONE || FirstNotPassed(control.passing, run);
  return noticed ? Outcome::kNoticed : Outcome::kUnnoticed;
}

absl::Status Experiments::MeasureMutations(syntax::Parser& parser, v1::Strength& strength) {
  const std::vector<Mutation> mutations = FindMutations(sources_);
  if (mutations.empty()) return absl::OkStatus();
  const size_t wanted = std::min<size_t>(inquiry_.evidence_options.mutations, mutations.size());
  Announce("mutations", "", 0, wanted);
  ASSIGN_OR_RETURN(const Control* control, RunControl());

  const Clock::time_point started = Clock::now();
  std::vector<const Mutation*> unnoticed;
  size_t tried = 0;
  size_t next = 0;
  for (; next < mutations.size() && tried < wanted; ++next) {
    const milliseconds time_left = inquiry_.evidence_options.mutation_time - Since(started);
    if (time_left <= milliseconds(0)) break;
    const Mutation& mutation = mutations[next];
    const Source& source = *mutation.source;
    const std::string text = mutation.MutatedFile();
    const auto tree = parser.Parse(source.tree->language(), text);
    if (!tree.ok() || (*tree)->root().has_error()) continue;
    ChangeSet mutated = inquiry_.changes;
    if (std::optional<File>& file = mutated[source.change].after) file->content = text;

    Announce("mutations", fmt::format("{}:{}", source.path, mutation.line), tried, wanted);
    ASSIGN_OR_RETURN(const Outcome outcome, Try(mutated, *control, time_left));
    if (outcome == Outcome::kOutOfTime) break;
    if (outcome != Outcome::kNotBuilt) ++tried;
    if (outcome == Outcome::kUnnoticed) unnoticed.push_back(&mutation);
  }

  strength.set_mutations_left_out(static_cast<uint32_t>(mutations.size() - next));
  if (tried == 0 && next < mutations.size()) {
    return absl::FailedPreconditionError("`mutation_time` is too short for one run of the tests");
  }
  strength.set_mutations(static_cast<uint32_t>(tried));
  std::ranges::sort(unnoticed, {}, [](const Mutation* mutation) {
    return std::tuple(mutation->source->change, mutation->splice.start, mutation);
  });
  for (const Mutation* mutation : unnoticed) *strength.add_unnoticed() = mutation->Weak();
  return absl::OkStatus();
}

}  // namespace patchvet::evidence
