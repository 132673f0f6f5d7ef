#include "task_functions.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "base/file_system.h"
#include "base/text.h"
#include "shim.h"

namespace patchvet::capi {
namespace {

template <typename Handle, typename... Rest>
Handle* HandleFor(patchvet_error* (*)(Handle*, Rest...), const TaskArguments& given) {
  if constexpr (std::is_same_v<Handle, patchvet_engine>) {
    return given.engine;
  } else {
    return given.workspaces[0];
  }
}

template <auto kFunction>
patchvet_error* Plain(TaskArguments& given) {
  return kFunction(HandleFor(kFunction, given), given.bytes[0].c_str(), given.call, &given.out);
}

template <auto kFunction>
patchvet_error* WithPatch(TaskArguments& given) {
  const std::string_view patch = given.bytes.size() > 1 ? given.bytes[1] : std::string_view();
  return kFunction(HandleFor(kFunction, given), given.bytes[0].c_str(), patch.data(), patch.size(),
                   given.call, &given.out);
}

template <auto kFunction>
patchvet_error* WithInput(TaskArguments& given) {
  if (given.bytes.size() == 1) return Plain<kFunction>(given);
  const absl::StatusOr<UniqueFd> input = SealedMemoryFile("stdin", given.bytes[1]);
  if (!input.ok()) return ErrorOf(input.status(), Missing::kIsUnavailable);
  patchvet_call_set_input(given.call, input->get());
  return Plain<kFunction>(given);
}

patchvet_error* VerifyMany(TaskArguments& given) {
  std::vector<const void*> patches;
  std::vector<size_t> sizes;
  for (size_t i = 1; i < given.bytes.size(); ++i) {
    patches.push_back(given.bytes[i].data());
    sizes.push_back(given.bytes[i].size());
  }
  return patchvet_verify_many(given.engine, given.bytes[0].c_str(), patches.data(), sizes.data(),
                              patches.size(), given.call, &given.out);
}

patchvet_error* Free(TaskArguments& given) {
  patchvet_engine_free(given.engine);
  for (patchvet_workspace* workspace : given.workspaces) patchvet_workspace_free(workspace);
  return nullptr;
}

struct Row {
  std::string_view name;
  TaskFunction function;
  std::string_view shape = "eb";
  size_t more_bytes = 0;  // So many may follow.
  size_t strings = 1;     // The first so many are passed on as C strings.
};

constexpr Row kRows[] = {
    {"verify", WithPatch<patchvet_verify>, "eb", 1},
    {"verify_many", VerifyMany, "eb", SIZE_MAX},
    {"check", WithPatch<patchvet_check>, "eb", 1},
    {"apply", WithPatch<patchvet_apply>, "eb", 1},
    {"run", WithInput<patchvet_run>, "eb", 1},
    {"solve", Plain<patchvet_solve>},
    {"backtest", Plain<patchvet_backtest>},
    {"doctor", Plain<patchvet_doctor>},
    {"trust", Plain<patchvet_trust>},
    {"cache", Plain<patchvet_cache>},
    {"get_run", Plain<patchvet_get_run>},
    {"list_runs", Plain<patchvet_list_runs>},
    {"record_review", Plain<patchvet_record_review>},
    {"report", Plain<patchvet_report>},
    {"dashboard", Plain<patchvet_dashboard>},
    {"replay", Plain<patchvet_replay>},
    {"prune_runs", Plain<patchvet_prune_runs>},
    {"dispatch", Plain<patchvet_dispatch>},
    {"evaluate", Plain<patchvet_evaluate>},
    {"rewards", Plain<patchvet_rewards>},
    {"promote", Plain<patchvet_promote>},
    {"split_dataset", Plain<patchvet_split_dataset>},
    {"compare", Plain<patchvet_compare>},
    {"add_runs",
     [](TaskArguments& given) { return patchvet_add_runs(given.engine, given.bytes[0].c_str()); }},
    {"link_pull_request",
     [](TaskArguments& given) {
       return patchvet_link_pull_request(given.engine, given.bytes[0].c_str(),
                                         given.bytes[1].c_str());
     },
     "ebb", 0, 2},
    {"render",
     [](TaskArguments& given) {
       return patchvet_render(given.engine, given.bytes[0].c_str(), given.bytes[1].c_str(),
                              given.bytes[2].c_str(), &given.out);
     },
     "ebbb", 0, 3},
    {"engine_free", Free, "e"},
    {"workspace_new",
     [](TaskArguments& given) {
       return patchvet_workspace_new(given.engine, given.bytes[0].c_str(), given.call, &given.made);
     }},
    {"workspace_free", Free, "w"},
    {"workspace_run", WithInput<patchvet_workspace_run>, "wb", 1},
    {"workspace_apply", WithPatch<patchvet_workspace_apply>, "wb", 1},
    {"workspace_verify", Plain<patchvet_workspace_verify>, "wb"},
    {"workspace_check", Plain<patchvet_workspace_check>, "wb"},
    {"workspace_read",
     [](TaskArguments& given) {
       return patchvet_workspace_read(given.workspaces[0], given.bytes[0].c_str(), &given.out);
     },
     "wb"},
    {"workspace_list",
     [](TaskArguments& given) {
       return patchvet_workspace_list(given.workspaces[0], given.bytes[0].c_str(), given.number,
                                      &given.out);
     },
     "wbi"},
    {"workspace_write",
     [](TaskArguments& given) {
       return patchvet_workspace_write(given.workspaces[0], given.bytes[0].c_str(),
                                       given.bytes[1].data(), given.bytes[1].size(), given.number,
                                       given.call);
     },
     "wbbi"},
    {"workspace_remove",
     [](TaskArguments& given) {
       return patchvet_workspace_remove(given.workspaces[0], given.bytes[0].c_str(), given.call);
     },
     "wb"},
    {"workspace_diff",
     [](TaskArguments& given) { return patchvet_workspace_diff(given.workspaces[0], &given.out); },
     "w"},
    {"workspace_restore",
     [](TaskArguments& given) {
       return patchvet_workspace_restore(given.workspaces[0], given.workspaces[1], given.call);
     },
     "ww"},
};

}  // namespace

absl::StatusOr<TaskFunction> FindTaskFunction(std::string_view name, const TaskArguments& given) {
  const Row* row = std::ranges::find(kRows, name, &Row::name);
  if (row == std::end(kRows)) {
    return InvalidArgument("a task has no function `{}`", Abbreviate(name, 80));
  }
  if (!given.shape.starts_with(row->shape) ||
      given.shape.size() - row->shape.size() > row->more_bytes ||
      given.shape.find_first_not_of('b', row->shape.size()) != std::string::npos) {
    return InvalidArgument("these are not the arguments of patchvet_{}", name);
  }
  for (size_t i = 0; i < std::min(row->strings, given.bytes.size()); ++i) {
    if (Contains(given.bytes[i], {"\0", 1})) {
      return InvalidArgument("a path, name or request holds a NUL byte");
    }
  }
  return row->function;
}

}  // namespace patchvet::capi
