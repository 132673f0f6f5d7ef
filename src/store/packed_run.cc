#include "store/packed_run.h"

#include "base/hash.h"

namespace patchvet::store {
namespace {

struct Role {
  std::string_view name;
  const std::string& (*read)(const v1::Run&);
  std::string* (*write)(v1::Run&);
};

constexpr Role kRoles[] = {
    {"patch", [](const v1::Run& run) -> auto& { return run.patch(); },
     [](v1::Run& run) { return run.mutable_patch(); }},
    {"diff", [](const v1::Run& run) -> auto& { return run.verdict().diff(); },
     [](v1::Run& run) { return run.mutable_verdict()->mutable_diff(); }},
    {"task", [](const v1::Run& run) -> auto& { return run.request().task(); },
     [](v1::Run& run) { return run.mutable_request()->mutable_task(); }},
    {"test patch", [](const v1::Run& run) -> auto& { return run.request().test_patch_text(); },
     [](v1::Run& run) { return run.mutable_request()->mutable_test_patch_text(); }},
    {"hidden tests", [](const v1::Run& run) -> auto& { return run.request().hidden_tests_text(); },
     [](v1::Run& run) { return run.mutable_request()->mutable_hidden_tests_text(); }},
};

}  // namespace

PackedRun PackedRun::Of(v1::Run run, v1::RunSummary summary) {
  PackedRun packed{.summary = std::move(summary),
                   .review = run.review(),
                   .pull_requests = {run.pull_requests().begin(), run.pull_requests().end()}};
  packed.summary.clear_review();
  run.clear_review();
  run.clear_pull_requests();
  if (run.has_solution() && run.has_verdict()) run.mutable_solution()->clear_verdict();
  for (const Role& role : kRoles) {
    if (role.read(run).empty()) continue;
    packed.inputs.push_back(
        {role.name, KeyBuilder().Add(role.read(run)).Key(), std::exchange(*role.write(run), "")});
  }
  packed.body = run.SerializeAsString();
  return packed;
}

v1::Run PackedRun::Unpacked() const {
  v1::Run run;
  run.ParseFromString(body);
  for (const Input& input : inputs) PutInput(input.role, input.content, run);
  FinishUnpacking(run);
  if (review.time() != 0) *run.mutable_review() = review;
  run.mutable_pull_requests()->Add(pull_requests.begin(), pull_requests.end());
  return run;
}

void PutInput(std::string_view role, std::string_view content, v1::Run& run) {
  for (const Role& known : kRoles) {
    if (known.name == role) *known.write(run) = content;
  }
}

void FinishUnpacking(v1::Run& run) {
  if (run.has_solution() && run.has_verdict()) {
    *run.mutable_solution()->mutable_verdict() = run.verdict();
  }
}

}  // namespace patchvet::store
