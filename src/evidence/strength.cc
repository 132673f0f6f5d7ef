#include "evidence/strength.h"

#include <algorithm>

#include "base/finding.h"
#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "evidence/experiments.h"
#include "gates/file_kinds.h"
#include "project/classifier.h"

namespace patchvet::evidence {
namespace {

using Clock = std::chrono::steady_clock;
using v1::Severity;
using WeakLines = google::protobuf::RepeatedPtrField<v1::WeakLine>;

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

bool IsSource(const StrengthInput& inquiry, const FileChange& change) {
  const FileRole role = inquiry.runner.RoleOf(change, inquiry.environment.base);
  const std::string path = RelativePath(change.path, inquiry.environment.project);
  if (role == FileRole::kTests || role == FileRole::kSettings || IsGenerated(path)) return false;
  const PatchedTree patched(inquiry.environment.base, inquiry.changes);
  Classifier kinds(inquiry.environment.base, patched, inquiry.environment.project);
  return !kinds.IsTest(change.path) && (!IsSampleMaterial(path) || kinds.IsImported(change.path));
}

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
    const Clock::time_point started = Clock::now();
    absl::Status status = work();
    v1::Stage& stage = *verdict_.add_stages();
    stage.set_name(measure.stage);
    stage.set_seconds(std::chrono::duration<double>(Clock::now() - started).count());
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
  const auto is_source = [&](const FileChange& change) { return IsSource(inquiry, change); };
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
