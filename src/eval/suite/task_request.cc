#include "eval/suite/task_request.h"

#include <algorithm>

#include <google/protobuf/util/field_mask_util.h>

#include "base/path.h"
#include "base/trees.h"
#include "project/test_names.h"
#include "verify/patch_reading.h"

namespace patchvet::eval {
namespace {

// A field that is not here never reaches a task file.
constexpr const char* kJudgingFields =
    "config,timeout,cpu_time,memory,disk,processes,output,read_only,exclude,require,select,"
    "test_command,env,allow_hosts,setup,setup_allow_hosts,rootfs,isolation,no_exec,copy_workspace,"
    "may_change,intent,review,test_reports,test_patch_text,hidden_tests_text";

}  // namespace

v1::Request JudgingRequest(const v1::Run& run,
                           const google::protobuf::RepeatedPtrField<std::string>& env) {
  using google::protobuf::util::FieldMaskUtil;
  google::protobuf::FieldMask mask;
  FieldMaskUtil::FromString(kJudgingFields, &mask);
  v1::Request request = run.request();
  FieldMaskUtil::TrimMessage(mask, &request);
  auto& variables = *request.mutable_env();
  for (const std::string& variable : env) {
    const auto named = std::ranges::find(variables, variable.substr(0, variable.find('=')));
    *(named != variables.end() ? &*named : variables.Add()) = variable;
  }
  const v1::RunBase& base = run.base();
  request.set_repo(JoinPath(base.root(), base.folder()));
  request.set_base(base.worktree() ? std::string(kWorktree) : base.commit());
  return request;
}

std::vector<std::string> DropGrants(v1::Request& request) {
  std::vector<std::string> flags;
  const auto drop_one = [&](const char* flag, std::string& value) {
    if (!value.empty()) flags.push_back(fmt::format("{} {}", flag, value));
    value.clear();
  };
  const auto drop_all = [&](const char* flag, auto& values) {
    for (std::string& value : values) drop_one(flag, value);
    values.Clear();
  };
  drop_one("--config", *request.mutable_config());
  drop_one("--rootfs", *request.mutable_rootfs());
  if (request.setup() == "auto") drop_one("--setup", *request.mutable_setup());
  drop_all("--read-only", *request.mutable_read_only());
  drop_all("--allow-host", *request.mutable_allow_hosts());
  drop_all("--setup-allow-host", *request.mutable_setup_allow_hosts());
  for (std::string& variable : *request.mutable_env())
    variable = variable.substr(0, variable.find('='));
  drop_all("--env", *request.mutable_env());
  return flags;
}

absl::StatusOr<std::string> TakeOverTests(Resources& resources, const std::string& patch, bool hide,
                                          const std::stop_token& stop, v1::Request& request) {
  const v1::Request original = request;
  ASSIGN_OR_RETURN(const Job job, Job::Open(resources, original, stop));
  ASSIGN_OR_RETURN(const GivenTests given, ReadGivenTests(job));
  ASSIGN_OR_RETURN(const ReadEdit edit, ReadPatch(job, given, patch));
  const PatchedTree patched(*job.base, edit.changes);
  ChangeSet tests;
  ChangeSet rest;
  for (FileChange change : edit.changes) {
    const bool is_test = IsTestFile(change.path, job.place().folder, patched);
    change.renamed_from.clear();  // Its two halves may part.
    if (is_test && FindChange(given.changes, change.path) != nullptr) continue;
    (is_test ? tests : rest).push_back(std::move(change));
  }
  if (tests.empty() || rest.empty()) return patch;

  // Hidden tests apply on top of the shown ones.
  const Snapshot& below = hide ? *given.Shown().base : *job.base;
  const Snapshot& above = hide ? *given.base : *given.Shown().base;
  ASSIGN_OR_RETURN(const Project::SnapshotPtr with_tests, job.project->WithChanges(above, tests));
  ASSIGN_OR_RETURN(const ChangeSet all_tests, below.ChangesTo(*with_tests));
  ASSIGN_OR_RETURN(
      *(hide ? request.mutable_hidden_tests_text() : request.mutable_test_patch_text()),
      RenderDiff(all_tests));
  return RenderDiff(rest);
}

}  // namespace patchvet::eval
