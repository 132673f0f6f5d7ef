#include "job/job_secrets.h"

#include <algorithm>

#include "base/command_secrets.h"
#include "base/text.h"
#include "job/job.h"
#include "project/env_files.h"

namespace patchvet {
namespace {

// The settings in a tracked file are public.
void AddEnvFile(std::string_view text, Secrets& secrets, bool is_tracked = false) {
  constexpr size_t kLongest = 64 << 10;  // Each value costs a search through all output.
  for (const auto& [name, value] : EnvFileVariables(text.substr(0, kLongest))) {
    if (!is_tracked || IsSecretName(name)) secrets.AddVariable(name, value);
  }
}

// Only known values: an id that is written in the source may look like a secret, and must stay
// whole.
void MaskIds(const Secrets& secrets, v1::Tests& tests) {
  const auto mask = [&](std::string& id) {
    id = ToValidUtf8(secrets.Mask(id, TextKind::kName, /*known_only=*/true));
  };
  for (v1::TestResult& result : *tests.mutable_results()) mask(*result.mutable_id());
  for (auto* ids : {tests.mutable_fixed(), tests.mutable_broken(), tests.mutable_still_failing(),
                    tests.mutable_added(), tests.mutable_missing(), tests.mutable_flaky(),
                    tests.mutable_proving(), tests.mutable_blocking()}) {
    std::ranges::for_each(*ids, mask);
    std::sort(ids->begin(), ids->end());
  }
}

}  // namespace

Secrets SecretsOf(const Job& job) {
  Secrets secrets = Secrets::OfHost();
  for (const std::string_view variable : job.settings.env) {
    const std::string_view name = variable.substr(0, variable.find('='));
    if (std::ranges::count(job.settings.private_variables, name) > 0)
      secrets.AddVariable(name, variable.substr(name.size() + 1));
  }
  AddSecretsOfCommand(job.request.test_command(), secrets);
  AddSecretsOfCommand(job.request.setup(), secrets);
  if (!job.base_is_worktree) return secrets;
  for (const std::string& path : job.base->Paths()) {
    if (IsEnvFile(path)) AddEnvFile(job.base->Read(path).value_or(File()).content, secrets);
  }
  return secrets;
}

void AddEnvFiles(std::string_view diff, Secrets& secrets) {
  for (const AddedEnvFile& file : EnvFilesAddedBy(diff))
    AddEnvFile(file.text, secrets, !file.is_new);
}

void MaskSecretsIn(v1::Verdict& verdict, const Job& job) {
  Secrets secrets = SecretsOf(job);
  AddEnvFiles(verdict.diff(), secrets);
  secrets.MaskOutput(verdict);
  MaskIds(secrets, *verdict.mutable_tests());
  verdict.set_test_command(ToValidUtf8(secrets.Mask(verdict.test_command(), TextKind::kName)));
  for (std::string& variable : *verdict.mutable_environment())
    variable = ToValidUtf8(secrets.Mask(variable, TextKind::kName));
}

}  // namespace patchvet
