#include "gates/gate_case.h"

#include "base/settings.h"
#include "gates/changed_files.h"

namespace patchvet::test {
namespace {

MemoryTree::Files AsFiles(const Contents& contents) {
  MemoryTree::Files files;
  for (const auto& [path, content] : contents) files[path] = {.content = content};
  return files;
}

ChangeSet AsChanges(const PatchSpec& spec) {
  ChangeSet changes;
  for (const auto& [path, content] : spec.changed) {
    FileChange change{.path = path};
    if (spec.base.contains(path)) change.before = File{.content = spec.base.at(path)};
    if (content != kDeleted) change.after = File{.content = content};
    if (change.before != change.after) changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace

GateCase::GateCase(const PatchSpec& spec)
    : project_(spec.project),
      settings_(ParseSettings(spec.settings, kSettingsFileName).value()),
      base_(AsFiles(spec.base)),
      changes_(AsChanges(spec)),
      given_tests_(AsChanges({.base = spec.base, .changed = spec.given_tests})),
      patched_(base_, changes_),
      tools_(base_, patched_, project_) {}

absl::StatusOr<std::vector<v1::Finding>> GateCase::Check(Gate& gate) {
  const std::vector<ChangedFile> files = DescribeChanges(changes_);
  return gate.Check({.files = files,
                     .base = base_,
                     .patched = patched_,
                     .project = project_,
                     .settings = settings_,
                     .tools = tools_,
                     .given_tests = given_tests_});
}

absl::StatusOr<GateSet::Report> GateCase::Check(const GateSet& gates) {
  return gates.Check({.changes = changes_,
                      .base = base_,
                      .project = project_,
                      .settings = settings_,
                      .tools = tools_,
                      .given_tests = given_tests_},
                     nullptr);
}

std::vector<v1::Finding> Findings(Gate& gate, const PatchSpec& spec) {
  auto findings = GateCase(spec).Check(gate);
  EXPECT_EQ(findings.status(), absl::OkStatus());
  return findings.value_or(std::vector<v1::Finding>());
}

std::vector<std::string> Brief(const std::vector<v1::Finding>& findings) {
  std::vector<std::string> lines;
  lines.reserve(findings.size());
  for (const v1::Finding& finding : findings) {
    lines.push_back(fmt::format("{} {} {}:{}", v1::Severity::Value_Name(finding.severity()),
                                finding.rule(), finding.path(), finding.line()));
  }
  return lines;
}

}  // namespace patchvet::test
