#include "gates/gate_set.h"

#include <algorithm>
#include <exception>
#include <map>
#include <utility>

#include "base/finding.h"
#include "base/secrets.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "base/trees.h"
#include "gates/analysis/analysis.h"
#include "gates/built_in_gates.h"
#include "gates/changed_files.h"
#include "gates/severities.h"

namespace patchvet {
namespace {

constexpr size_t kMostFindingsOfARule = 20;

absl::Status CheckSettings(const v1::Settings& settings,
                           const std::vector<std::shared_ptr<Gate>>& gates) {
  if (settings.gates().severity().empty()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckSeverityWords(settings));
  // A caller's gate does not list its rules, so any name may be one of them.
  if (gates.size() > BuiltInGates().size()) return absl::OkStatus();
  std::vector<std::string> known;
  for (size_t i = 0; i < gates.size(); ++i) {
    known.emplace_back(gates[i]->Name());
    std::ranges::move(BuiltInGates()[i].rule_names(settings), std::back_inserter(known));
  }
  return CheckRuleNames(settings, known);
}

absl::StatusOr<std::vector<v1::Finding>> RunGate(Gate& gate, const GateInput& input) {
  try {
    return gate.Check(input);
  } catch (const std::exception& error) {
    return Unavailable("the gate `{}` failed: {}", gate.Name(), error.what());
  } catch (...) {
    return Unavailable("the gate `{}` threw an exception", gate.Name());
  }
}

// A rule's setting replaces its severity. A gate's setting is a ceiling for its other rules.
void ApplySeverities(const v1::Settings& settings, std::string_view gate,
                     std::vector<v1::Finding>& findings) {
  const auto ceiling = ConfiguredSeverity(settings, gate).value_or(v1::Severity::ERROR);
  for (v1::Finding& finding : findings) {
    // A caller's gate may leave these out, which must not let the patch pass.
    if (finding.severity() == v1::Severity::UNSPECIFIED) finding.set_severity(v1::Severity::ERROR);
    if (finding.failure() == v1::Failure::UNSPECIFIED) finding.set_failure(v1::Failure::POLICY);
    if (finding.rule().empty()) finding.set_rule(std::string(gate));
    finding.set_severity(ConfiguredSeverity(settings, finding.rule())
                             .value_or(std::min(finding.severity(), ceiling)));
  }
  std::erase_if(findings, [](const v1::Finding& finding) {
    return finding.severity() == v1::Severity::UNSPECIFIED;
  });
}

// `text` with "[secret]" for everything that looks like a credential.
std::string RedactSecrets(std::string_view text) { return Secrets().Mask(text, TextKind::kSource); }

v1::Finding FitToShow(v1::Finding finding) {
  for (std::string* text : {finding.mutable_rule(), finding.mutable_path(),
                            finding.mutable_message(), finding.mutable_source_line()}) {
    *text = ToValidUtf8(*text);
  }
  finding.set_message(RedactSecrets(finding.message()));
  finding.set_source_line(RedactSecrets(finding.source_line()));
  return finding;
}

// Severities are counted apart, so that a flood of notes cannot crowd out an error.
void AppendBounded(std::vector<v1::Finding> findings, std::vector<v1::Finding>& out) {
  std::map<std::pair<std::string, v1::Severity::Value>, size_t> counts;
  for (v1::Finding& finding : findings) {
    if (++counts[{finding.rule(), finding.severity()}] <= kMostFindingsOfARule) {
      out.push_back(FitToShow(std::move(finding)));
    }
  }
  for (const auto& [key, count] : counts) {
    if (count <= kMostFindingsOfARule) continue;
    out.push_back(
        MakeFinding({.rule = key.first,
                     .severity = v1::Severity::NOTE,
                     .message = fmt::format("Only the first {} findings of this rule are shown.",
                                            kMostFindingsOfARule)}));
  }
}

// A line from the middle of a key, or one that was cut short, is not recognised on its own.
void HideSecretLines(const std::vector<v1::Finding>& secrets, std::vector<v1::Finding>& findings) {
  for (const v1::Finding& secret : secrets) {
    if (secret.rule() != "secret") continue;
    for (v1::Finding& other : findings) {
      if (other.path() == secret.path() && other.line() >= secret.line() &&
          other.line() <= secret.end_line()) {
        other.clear_source_line();
      }
    }
  }
}

// A parameter's default may be a key.
void HideSecretsInSignatures(v1::Analysis& analysis) {
  for (auto* list : {analysis.mutable_added(), analysis.mutable_changed(),
                     analysis.mutable_removed(), analysis.mutable_signatures_changed()}) {
    for (v1::Definition& row : *list) {
      for (std::string* text : {row.mutable_signature(), row.mutable_base_signature()}) {
        if (text->find_first_of("\"'`") != std::string::npos) *text = RedactSecrets(*text);
      }
    }
  }
}

bool IsError(const v1::Finding& finding) { return finding.severity() == v1::Severity::ERROR; }

bool IsCostly(size_t gate) { return gate < BuiltInGates().size() && BuiltInGates()[gate].costly; }

// A GateInput, with what it refers to.
struct Described {
  explicit Described(const GateSet::Patch& patch)
      : files(DescribeChanges(patch.changes)),
        patched(patch.base, patch.changes),
        input{.files = files,
              .base = patch.base,
              .patched = patched,
              .project = patch.project,
              .settings = patch.settings,
              .tools = patch.tools,
              .given_tests = patch.given_tests} {}

  const std::vector<ChangedFile> files;
  const PatchedTree patched;
  const GateInput input;
};

absl::Status AddToReport(Gate& gate, const GateInput& input, GateSet::Report& report) {
  const Stopwatch stopwatch;
  ASSIGN_OR_RETURN(std::vector<v1::Finding> findings, RunGate(gate, input));
  ApplySeverities(input.settings, gate.Name(), findings);
  AppendBounded(std::move(findings), report.findings);

  v1::Stage& stage = report.stages.emplace_back();
  stage.set_name(ToValidUtf8(gate.Name()));
  stage.set_seconds(stopwatch.Seconds());
  return absl::OkStatus();
}

}  // namespace

GateSet::GateSet(const std::vector<std::shared_ptr<Gate>>& callers_gates)
    : parser_(syntax::Parser::Shared()) {
  for (const BuiltInGate& gate : BuiltInGates()) gates_.push_back(gate.make());
  Add(callers_gates);
}

void GateSet::Add(const std::vector<std::shared_ptr<Gate>>& callers_gates) {
  std::ranges::remove_copy(callers_gates, std::back_inserter(gates_), nullptr);
}

bool GateSet::HasCallersGates() const { return gates_.size() > BuiltInGates().size(); }

absl::StatusOr<GateSet::Report> GateSet::Check(const Patch& patch,
                                               const std::function<void(std::string_view)>& on_gate,
                                               Linters linters) const {
  RETURN_IF_ERROR(CheckSettings(patch.settings, gates_));
  const Described described(patch);
  Report report;
  for (size_t i = 0; i < gates_.size(); ++i) {
    Gate& gate = *gates_[i];
    if (IsOff(patch.settings, gate.Name())) continue;
    if (IsCostly(i) && std::ranges::any_of(report.findings, IsError)) continue;

    if (on_gate) on_gate(gate.Name());
    if (IsCostly(i) && linters == Linters::kLater) {
      report.linters_at = report.findings.size();
    } else {
      RETURN_IF_ERROR(AddToReport(gate, described.input, report));
    }
  }
  ASSIGN_OR_RETURN(Analysed analysed, Analyse(described.input, *parser_));
  report.analysis = std::move(analysed.analysis);
  // Its one rule is set along with those on cheating.
  ApplySeverities(patch.settings, "cheating", analysed.findings);
  AppendBounded(std::move(analysed.findings), report.findings);
  HideSecretsInSignatures(report.analysis);
  HideSecretLines(report.findings, report.findings);
  return report;
}

absl::StatusOr<GateSet::Report> GateSet::Lint(const Patch& patch, const Report& others) const {
  const Described described(patch);
  Report report;
  for (size_t i = 0; i < gates_.size(); ++i) {
    if (IsCostly(i)) RETURN_IF_ERROR(AddToReport(*gates_[i], described.input, report));
  }
  HideSecretLines(others.findings, report.findings);
  return report;
}

}  // namespace patchvet
