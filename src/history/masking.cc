#include "history/masking.h"

#include <algorithm>
#include <array>

#include "base/file_system.h"
#include "base/key_shapes.h"
#include "base/path.h"
#include "base/text.h"
#include "job/job_secrets.h"
#include "project/env_files.h"
#include "snapshot/project.h"

namespace patchvet {
namespace {

// A variable's value may well be an ordinary word. To mask it in these fields would spoil the
// patch, the way to its project, or the choice of its tests.
constexpr std::string_view kVerbatimFields[] = {
    "diff",    "patch", "text",    "search", "replace",    "test_patch_text", "hidden_tests_text",
    "root",    "repo",  "path",    "folder", "read_only",  "rename_from",     "config",
    "rootfs",  "base",  "tree",    "commit", "templates",  "labels",          "model",
    "task_id", "env",   "require", "select", "may_change", "exclude",         "test_reports"};

TextKind KindOf(std::string_view field) {
  if (std::ranges::count(kVerbatimFields, field) > 0) return TextKind::kPatch;
  return IsOutputField(field) ? TextKind::kOutput : TextKind::kName;
}

bool FoundSecret(const v1::Verdict& verdict, v1::Severity::Value at_least) {
  return std::ranges::any_of(verdict.findings(), [&](const v1::Finding& finding) {
    return finding.rule() == "secret" && finding.severity() >= at_least;
  });
}

// Of a text file that is not UTF-8, whose secrets only `git apply` would show.
void CutBinaryForm(std::string& diff) {
  if (const size_t at = diff.find("\nGIT binary patch\n"); at != std::string::npos) {
    diff.replace(at + 1, std::string::npos, kSecretMask);
  }
}

std::vector<std::string> KeysInPatches(v1::Run& run) {
  constexpr size_t kMostKeys = 2000;
  // Whatever it holds is then a sample or has been allowed, and dispatch needs it as it is.
  const v1::Verdict& last = run.verdict();
  const bool may_be_dispatched =
      (last.outcome() == v1::Outcome::ACCEPTED || last.outcome() == v1::Outcome::NEEDS_REVIEW) &&
      !FoundSecret(last, v1::Severity::REVIEW);
  const std::string needed = may_be_dispatched ? last.diff() : "";

  std::vector<std::string> secrets;
  const auto take = [&](v1::Verdict& verdict, std::string_view source) {
    const bool found = FoundSecret(verdict, v1::Severity::NOTE);
    if (!found && !verdict.diff().empty()) return;  // An edit that was refused met no gate.
    for (const std::string_view text : {source, std::string_view(verdict.diff())}) {
      const std::vector<std::string_view> keys = KeysIn(text);
      for (size_t i = 0; i < std::min(keys.size(), kMostKeys); ++i) secrets.emplace_back(keys[i]);
    }
    if (found && verdict.diff() != needed) CutBinaryForm(*verdict.mutable_diff());
  };
  std::string source = run.patch();
  for (const v1::FileEdit& edit : run.request().edits()) {
    source.append("\n").append(edit.text()).append(edit.data());
    for (const v1::Replacement& one : edit.replacements())
      source.append("\n").append(one.replace());
  }
  if (run.has_verdict()) take(*run.mutable_verdict(), source);
  if (run.has_solution()) {
    for (v1::Attempt& attempt : *run.mutable_solution()->mutable_attempts()) {
      take(*attempt.mutable_verdict(), attempt.reply().text());
    }
  }
  std::erase_if(secrets, [&](const std::string& secret) { return Contains(needed, secret); });
  return secrets;
}

bool IsUntracked(Project* project, const std::string& path) {
  if (project == nullptr || !Exists(JoinPath(project->place().root, path))) return false;
  const Project::SnapshotPtr head = project->Head().value_or(nullptr);
  return head == nullptr || !head->Mode(path);
}

// One that a patch's author wrote, with settings but no password, is a file like any other.
bool MayHoldSecrets(const AddedEnvFile& file) {
  constexpr size_t kShortest = 8;
  if (Contains(file.path, "\\") || Contains(file.body, "\nGIT binary patch\n")) return true;
  return std::ranges::any_of(EnvFileVariables(file.text), [](const auto& variable) {
    const auto& [name, value] = variable;
    return !IsPlaceholder(value) &&
           (IsSecretName(name) ? value.size() >= kShortest : Secrets().Mask(value) != value);
  });
}

// Leaves the name of each such file in the diff, and the mask as its content. Whether there was
// any.
bool WithholdEnvFiles(v1::Verdict& verdict, Project* project, Secrets& secrets) {
  const std::string_view whole = verdict.diff();
  AddEnvFiles(whole, secrets);
  std::string diff;
  const char* copied = whole.begin();
  for (const AddedEnvFile& file : EnvFilesAddedBy(whole)) {
    if (Trim(file.text) == kSecretMask ||
        !Contains(file.body.substr(0, file.body.size() - 1), "\n"))
      continue;  // It has been withheld before, or is empty.
    if (!IsUntracked(project, file.path) && !MayHoldSecrets(file)) continue;
    diff.append(copied, file.body.begin());
    diff += fmt::format("index 0000000..0000000\n--- /dev/null\n+++ b/{}\n@@ -0,0 +1 @@\n+{}\n",
                        file.path, kSecretMask);
    copied = file.body.end();
    // The patch cannot be applied any more, so its other files can lose the passwords too.
    for (const auto& [name, value] : EnvFileVariables(file.text)) {
      if (IsSecretName(name)) secrets.AddKey(value);
    }
  }
  if (diff.empty()) return false;
  verdict.set_diff(diff.append(copied, whole.end()));
  for (v1::Finding& finding : *verdict.mutable_findings()) {
    if (IsEnvFile(finding.path())) finding.clear_source_line();
  }
  return true;
}

// The diff stands in for the other forms of such a patch.
void WithholdEnvFiles(v1::Run& run, Project* project, Secrets& secrets) {
  if (run.has_verdict() && WithholdEnvFiles(*run.mutable_verdict(), project, secrets)) {
    run.clear_patch();
    if (run.has_request()) run.mutable_request()->clear_edits();
  }
  if (!run.has_solution()) return;
  for (v1::Attempt& attempt : *run.mutable_solution()->mutable_attempts()) {
    if (WithholdEnvFiles(*attempt.mutable_verdict(), project, secrets))
      attempt.mutable_reply()->set_text(attempt.verdict().diff());
  }
}

void StripRequest(v1::Request& request, Secrets& secrets, bool has_secrets) {
  for (std::string& variable : *request.mutable_env()) {
    const size_t equals = variable.find('=');
    if (equals == std::string::npos) continue;
    secrets.AddVariable(variable.substr(0, equals), variable.substr(equals + 1));
    variable.resize(equals);
  }
  request.clear_generator_command();
  request.clear_agent_command();
  request.clear_base_url();
  request.clear_models();
  for (v1::FileEdit& edit : *request.mutable_edits()) {
    if (has_secrets && !edit.data().empty()) edit.set_data(std::string(kSecretMask));
  }
}

}  // namespace

void MaskSecrets(v1::Run& run, Secrets secrets, Project* project) {
  const auto judged_files = [&] {
    return std::array{run.verdict().diff(), run.request().test_patch_text(),
                      run.request().hidden_tests_text()};
  };
  const auto unmasked = judged_files();
  const std::vector<std::string> keys = KeysInPatches(run);
  for (const std::string& key : keys) secrets.Add(key, TextKind::kPatch);
  WithholdEnvFiles(run, project, secrets);
  if (run.has_request()) StripRequest(*run.mutable_request(), secrets, !keys.empty());

  if (run.has_solution() && run.has_verdict()) run.mutable_solution()->clear_verdict();
  ChangeTexts(run, [&](std::string_view field, std::string& text) {
    text = secrets.Mask(text, KindOf(field));
    if (field == "labels") text = Secrets().Mask(text, TextKind::kName);
    if (field == "repo" && Contains(text, "://")) text = secrets.Mask(text, TextKind::kName);
  });
  if (run.has_solution() && run.has_verdict()) {
    *run.mutable_solution()->mutable_verdict() = run.verdict();
  }
  if (judged_files() != unmasked) run.set_diff_masked(true);
}

absl::Status RefuseMaskedCommands(const v1::Run& run) {
  const v1::Request& request = run.request();
  for (const auto& [name, command] :
       {std::pair("test_command", &request.test_command()), std::pair("setup", &request.setup())}) {
    if (!Contains(*command, kSecretMask)) continue;
    return InvalidArgument(
        "the `{}` of the run {} held a secret, which was not recorded, so it cannot be run again; "
        "pass secrets with --env",
        name, run.id());
  }
  return absl::OkStatus();
}

}  // namespace patchvet
