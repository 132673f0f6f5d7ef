#include "evidence/strength.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "base/finding.h"
#include "base/path.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/trees.h"
#include "evidence/mutations.h"
#include "evidence/probes.h"
#include "runners/run_suite.h"

namespace patchvet::evidence {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;
using v1::Failure;
using v1::Severity;
using v1::TestStatus;
using WeakLines = google::protobuf::RepeatedPtrField<v1::WeakLine>;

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

// Runs the tests on altered versions of a patch. Both measures fill in their part of `strength`.
// FailedPrecondition says why a measure cannot be taken.
class Experiments {
 public:
  Experiments(const StrengthInput& inquiry, const v1::Tests& tests,
              const std::vector<Source>& sources)
      : inquiry_(inquiry), flaky_(tests.flaky().begin(), tests.flaky().end()), sources_(sources) {}

  absl::Status MeasureCoverage(v1::Strength& strength) {
    Probes probes;
    const std::vector<ProbedLine> lines = ProbeAddedLines(sources_, probes);
    if (lines.empty()) return absl::OkStatus();

    Announce("coverage", "", 0, 0);
    ASSIGN_OR_RETURN(const ProbedRun probed, probes.Run(inquiry_.environment, inquiry_.runner,
                                                        Request({.changes = inquiry_.changes})));
    const SuiteRun& run = probed.run;

    v1::Strength found;
    for (const ProbedLine& line : lines) {
      if (probed.Hit(line.probe)) continue;
      *found.add_unexecuted() = line.source->Weak(line.line);
    }
    // A test that the probes upset may have ended before a line that it would reach.
    if (!found.unexecuted().empty() && !IsSpotless(run)) {
      ASSIGN_OR_RETURN(const Control* control, RunControl());
      if (FirstNotPassed(control->passing, run)) {
        return absl::FailedPreconditionError(
            "a test fails once probes are put in the changed files");
      }
    }
    found.set_executable_lines(static_cast<uint32_t>(lines.size()));
    strength.MergeFrom(found);
    return absl::OkStatus();
  }

  absl::Status MeasureMutations(syntax::Parser& parser, v1::Strength& strength) {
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

 private:
  // How the patch does as it is.
  struct Control {
    std::set<std::string> passing;
    std::vector<std::string> others;
    std::set<std::string> problems;
    std::chrono::milliseconds time{};
  };
  enum class Outcome : uint8_t { kNoticed, kUnnoticed, kNotBuilt, kOutOfTime };

  RunRequest Request(RunRequest request) const {
    request.selection = inquiry_.selection;
    request.build_output = inquiry_.build_output;
    return request;
  }

  absl::StatusOr<SuiteRun> Run(RunRequest request) const {
    if (inquiry_.environment.stop.stop_requested()) return Cancelled();
    return RunSuite(inquiry_.runner, inquiry_.environment, Request(std::move(request)));
  }

  absl::StatusOr<const Control*> RunControl() {
    if (!control_) {
      const Clock::time_point started = Clock::now();
      ASSIGN_OR_RETURN(const SuiteRun run, Run({.changes = inquiry_.changes}));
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

  absl::StatusOr<Outcome> Try(const ChangeSet& mutated, const Control& control,
                              milliseconds time_left) const {
    const milliseconds patience =
        std::min(kMostSlowdown * control.time + kGrace, inquiry_.environment.policy.limits.wall);
    ASSIGN_OR_RETURN(const SuiteRun run, Run({.changes = mutated,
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

  void Announce(const char* stage, const std::string& what, size_t done, size_t total) const {
    if (!inquiry_.on_progress) return;
    v1::Progress progress;
    progress.set_stage(stage);
    progress.set_test(ToValidUtf8(what));
    progress.set_done(static_cast<uint32_t>(done));
    progress.set_total(static_cast<uint32_t>(total));
    inquiry_.on_progress(progress);
  }

  const StrengthInput& inquiry_;
  const std::set<std::string> flaky_;
  const std::vector<Source>& sources_;
  std::optional<Control> control_;
};

// The words for one of the two measures.
struct Measure {
  const char* stage;
  std::string_view line_rule;
  std::string_view threshold_rule;
  std::string_view verb;
  std::string_view things;
  std::string_view advice;
};

constexpr Measure kCoverage = {.stage = "coverage",
                               .line_rule = "line-not-executed",
                               .threshold_rule = "low-coverage",
                               .verb = "execute",
                               .things = "changed lines",
                               .advice = "Add tests that reach these, or remove them"};
constexpr Measure kMutations = {.stage = "mutations",
                                .line_rule = "mutation-not-noticed",
                                .threshold_rule = "weak-tests",
                                .verb = "notice",
                                .things = "mutations of the changed lines",
                                .advice = "Add assertions that would fail with each of these"};

class Reporter {
 public:
  Reporter(const StrengthInput& inquiry, v1::Verdict& verdict)
      : inquiry_(inquiry), verdict_(verdict) {}

  // Under a threshold, what cannot be measured does not pass.
  void Unmeasured(std::string_view what, std::string_view path, std::string_view why,
                  bool has_threshold) {
    Add({.rule = "strength-not-measured",
         .severity = has_threshold ? Severity::ERROR : Severity::WARNING,
         .path = path,
         .message =
             fmt::format("{} cannot be measured{}: {}", what,
                         has_threshold ? ", though the settings have a threshold" : "", why)});
  }

  // Runs `work` as a stage.
  absl::Status Take(const Measure& measure, uint32_t threshold,
                    const std::function<absl::Status()>& work) {
    const Stopwatch stopwatch;
    absl::Status status = work();
    v1::Stage& stage = *verdict_.add_stages();
    stage.set_name(measure.stage);
    stage.set_seconds(stopwatch.Seconds());
    if (!absl::IsFailedPrecondition(status)) return status;
    Unmeasured(measure.stage, "", Message(status), threshold > 0);
    return absl::OkStatus();
  }

  void Report(const Measure& measure, const WeakLines& weak, uint64_t total, uint32_t threshold) {
    const uint64_t held = total - weak.size();
    if (held * 100 < total * threshold) {
      Add({.rule = measure.threshold_rule,
           .path = weak[0].path(),
           .line = weak[0].line(),
           .message = fmt::format("the tests {} {} of {} {} ({}%), and {}% are required. {}: {}",
                                  measure.verb, held, total, measure.things, held * 100 / total,
                                  threshold, measure.advice, Places(weak))});
    }
    for (const v1::WeakLine& line : weak) {
      Add({.rule = measure.line_rule,
           .severity = Severity::WARNING,
           .path = line.path(),
           .line = line.line(),
           .message = line.mutated_line().empty()
                          ? "no test executes this line"
                          : fmt::format("no test fails if this line becomes `{}`",
                                        Trim(line.mutated_line())),
           .source_line = line.source_line()});
    }
  }

 private:
  void Add(FindingFields fields) {
    fields.failure = v1::Failure::UNPROVEN;
    *verdict_.add_findings() = MakeFinding(fields);
  }

  std::string Places(const WeakLines& weak) const {
    constexpr int kMostNamed = 6;
    constexpr size_t kLongestQuotation = 80;
    std::vector<std::string> places;
    for (int i = 0; i < std::min(weak.size(), kMostNamed); ++i) {
      std::string& place = places.emplace_back(fmt::format(
          "{}:{}", RelativePath(weak[i].path(), inquiry_.environment.project), weak[i].line()));
      if (weak[i].mutated_line().empty()) continue;
      place += fmt::format(" as `{}`", Abbreviate(Trim(weak[i].mutated_line()), kLongestQuotation));
    }
    if (weak.size() > kMostNamed) {
      places.push_back(fmt::format("and {} more", weak.size() - kMostNamed));
    }
    return Join(places, ", ");
  }

  const StrengthInput& inquiry_;
  v1::Verdict& verdict_;
};

}  // namespace

absl::Status MeasureStrength(const StrengthInput& inquiry, v1::Verdict& verdict) {
  const EvidenceOptions& evidence_options = inquiry.evidence_options;
  if ((!evidence_options.coverage && evidence_options.mutations == 0) ||
      std::ranges::count(verdict.findings(), Severity::ERROR, &v1::Finding::severity) > 0) {
    return absl::OkStatus();
  }
  const std::shared_ptr<syntax::Parser> parser = syntax::Parser::Shared();
  const PatchedTree patched(inquiry.environment.base, inquiry.changes);
  Classifier kinds(inquiry.environment.base, patched, inquiry.environment.project);
  const auto is_source = [&](const FileChange& change) {
    return inquiry.measures(change.path) &&
           IsSource(inquiry.environment, inquiry.runner, kinds, change);
  };
  ASSIGN_OR_RETURN(const Sources sources, ReadSources(inquiry.changes, is_source, *parser));
  Reporter reporter(inquiry, verdict);
  for (const Sources::Unread& file : sources.unread) {
    reporter.Unmeasured(
        "the tests' hold on this file", file.path, file.why,
        evidence_options.min_coverage > 0 || evidence_options.min_mutations_noticed > 0);
  }

  Experiments experiments(inquiry, verdict.tests(), sources.read);
  v1::Strength& strength = *verdict.mutable_strength();
  if (evidence_options.coverage) {
    RETURN_IF_ERROR(reporter.Take(kCoverage, evidence_options.min_coverage,
                                  [&] { return experiments.MeasureCoverage(strength); }));
    reporter.Report(kCoverage, strength.unexecuted(), strength.executable_lines(),
                    evidence_options.min_coverage);
  }
  if (evidence_options.mutations > 0) {
    RETURN_IF_ERROR(reporter.Take(kMutations, evidence_options.min_mutations_noticed,
                                  [&] { return experiments.MeasureMutations(*parser, strength); }));
    reporter.Report(kMutations, strength.unnoticed(), strength.mutations(),
                    evidence_options.min_mutations_noticed);
  }
  return absl::OkStatus();
}

}  // namespace patchvet::evidence
