#include "verify/verdict.h"

#include <algorithm>

#include "base/finding.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "evidence/untested.h"
#include "patchvet/feedback.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::Severity;

// The main reason is the first of these that is found: a cause before what it brings about.
constexpr Failure::Value kPrecedence[] = {
    Failure::EDIT,           Failure::TAMPERING,  Failure::SANDBOX_VIOLATION,
    Failure::SYNTAX,         Failure::POLICY,     Failure::DEPENDENCY,
    Failure::BUILD,          Failure::TYPE_CHECK, Failure::LINT,
    Failure::RESOURCE_LIMIT, Failure::TIMEOUT,    Failure::CRASH,
    Failure::EXCEPTION,      Failure::ASSERTION,  Failure::UNPROVEN,
};

bool Has(const v1::Verdict& verdict, Severity::Value severity) {
  return std::ranges::count(verdict.findings(), severity, &v1::Finding::severity) > 0;
}

Failure::Value MainReason(const v1::Verdict& verdict, Severity::Value severity) {
  for (const Failure::Value failure : kPrecedence) {
    const auto is_it = [&](const v1::Finding& finding) {
      return finding.severity() == severity && finding.failure() == failure;
    };
    if (std::ranges::any_of(verdict.findings(), is_it)) return failure;
  }
  return Failure::POLICY;
}

void StartPathsAt(std::string_view project, v1::Verdict& verdict) {
  const auto shift = [&](auto& holder) {
    if (!holder.path().empty()) holder.set_path(ToValidUtf8(RelativePath(holder.path(), project)));
  };
  v1::Analysis& analysis = *verdict.mutable_analysis();
  for (std::string& path : *analysis.mutable_files()) path = RelativePath(path, project);
  v1::Strength& strength = *verdict.mutable_strength();
  for (auto* list :
       {analysis.mutable_added(), analysis.mutable_changed(), analysis.mutable_removed(),
        analysis.mutable_signatures_changed(), strength.mutable_tested(),
        strength.mutable_untested(), strength.mutable_unmeasured()}) {
    for (v1::Definition& row : *list) row.set_path(RelativePath(row.path(), project));
  }
  for (v1::Finding& finding : *verdict.mutable_findings()) shift(finding);
  for (v1::FileContent& file : *verdict.mutable_files()) shift(file);
  for (v1::WeakLine& line : *strength.mutable_unexecuted()) shift(line);
  for (v1::WeakLine& line : *strength.mutable_unnoticed()) shift(line);
  for (v1::TestResult& result : *verdict.mutable_tests()->mutable_results()) {
    for (v1::Frame& frame : *result.mutable_frames()) shift(frame);
  }
}

}  // namespace

bool HasErrors(const v1::Verdict& verdict) { return Has(verdict, Severity::ERROR); }

StageResult ResultWith(const std::vector<v1::Finding>& findings, absl::Status status) {
  StageResult result{.status = std::move(status)};
  result.found.mutable_findings()->Add(findings.begin(), findings.end());
  return result;
}

StageResult Combine(const std::vector<StageResult>& stages, const ReviewPolicy& policy,
                    const std::optional<IntentInput>& intent) {
  StageResult all;
  for (const StageResult& stage : stages) {
    // That of the last stage to use a sandbox counts.
    if (!stage.found.isolation().level().empty()) all.found.clear_isolation();
    all.found.MergeFrom(stage.found);
    all.status.Update(stage.status);
  }
  if (all.status.ok()) evidence::NoteUntested(all.found);
  if (intent && all.status.ok()) HoldToIntent(*intent, all.found);
  for (v1::Finding& finding : *all.found.mutable_findings())
    finding.set_severity(policy.SeverityOf(finding));
  return all;
}

absl::StatusOr<v1::Verdict> MakeVerdict(StageResult result, std::string_view project,
                                        std::optional<v1::Verdict> showable) {
  v1::Verdict verdict = std::move(result.found);
  const absl::Status& trouble = result.status;
  if (absl::IsInvalidArgument(trouble) || absl::IsCancelled(trouble)) return trouble;
  if (!trouble.ok()) {
    *verdict.add_findings() = MakeFinding(
        {.rule = "environment", .failure = Failure::ENVIRONMENT, .message = Message(trouble)});
    verdict.set_outcome(v1::Outcome::INCONCLUSIVE);
    verdict.set_failure(Failure::ENVIRONMENT);
  } else if (HasErrors(verdict)) {
    verdict.set_outcome(v1::Outcome::REJECTED);
    verdict.set_failure(MainReason(verdict, Severity::ERROR));
  } else if (Has(verdict, Severity::REVIEW)) {
    verdict.set_outcome(v1::Outcome::NEEDS_REVIEW);
    verdict.set_failure(MainReason(verdict, Severity::REVIEW));
  } else {
    verdict.set_outcome(v1::Outcome::ACCEPTED);
    verdict.set_failure(Failure::NONE);
  }
  if (verdict.scope() == v1::Scope::UNSPECIFIED) verdict.set_scope(v1::Scope::STATIC);
  if (verdict.evidence() == v1::Evidence::UNSPECIFIED) verdict.set_evidence(v1::Evidence::NONE);
  verdict.set_run_id(RandomHex(8));
  // Present even where they are empty, so that readers of the JSON need not ask.
  verdict.mutable_tests();
  verdict.mutable_isolation();
  verdict.mutable_analysis();
  verdict.mutable_strength();
  if (!project.empty()) StartPathsAt(project, verdict);
  if (showable) {
    showable->set_outcome(verdict.outcome());
    showable->set_failure(verdict.failure());
    showable->set_scope(verdict.scope());
    if (!project.empty()) StartPathsAt(project, *showable);
  }
  verdict.set_feedback(ComposeFeedback(showable ? *showable : verdict));
  return verdict;
}

}  // namespace patchvet
