#include "sandbox/launch.h"

#include <algorithm>
#include <map>

#include "base/path.h"
#include "base/text.h"
#include "sandbox/ecosystem_needs.h"
#include "sandbox/syscall_filter.h"

namespace patchvet {
namespace {

std::map<std::string, std::string> ByName(const std::vector<std::string>& variables) {
  std::map<std::string, std::string> values = {{"PATH", std::string(kSandboxPath)},
                                               {"HOME", std::string(kSandboxHome)},
                                               {"USER", "sandbox"},
                                               {"LANG", "C.UTF-8"}};
  for (const std::string& variable : variables) {
    const std::string name = variable.substr(0, variable.find('='));
    std::string& value = values[name];
    if (std::ranges::count(AllEcosystemNeeds().joined_variables, name) == 0) value.clear();
    value.append(value.empty() ? "" : " ").append(variable, name.size() + 1);
  }
  return values;
}

}  // namespace

absl::Status CheckCommand(const Command& command) {
  if (command.argv.empty() || command.argv[0].empty()) return InvalidArgument("no command to run");
  for (const std::string& variable : command.env) {
    if (variable.starts_with('=') || !Contains(variable, "="))
      return InvalidArgument("`{}` is not of the form NAME=value", variable);
  }
  const auto has_nul = [](const std::string& text) { return text.find('\0') != text.npos; };
  if (std::ranges::any_of(command.argv, has_nul) || std::ranges::any_of(command.env, has_nul) ||
      has_nul(command.folder)) {
    return InvalidArgument("a command holds a NUL byte");
  }
  for (const FileWrite& write : command.writes) {
    if (!write.path.starts_with('/') || write.path != NormalPath(write.path)) {
      return InvalidArgument("the sandbox needs a plain absolute path, not `{}`", write.path);
    }
  }
  return absl::OkStatus();
}

protocol::Launch LaunchOf(const Command& command, const Policy& policy, const Instance& instance,
                          const std::string& workspace, std::vector<std::string> defaults) {
  const PathMap& paths = instance.paths();
  if (instance.process_level()) {
    std::ranges::copy(AllEcosystemNeeds().process_level_env, std::back_inserter(defaults));
  }
  defaults.insert(defaults.end(), command.env.begin(), command.env.end());

  protocol::Launch launch;
  const auto add = [&](std::string_view field) {
    launch.command.append(paths.Apply(field)).push_back('\0');
  };
  add(command.folder.empty() ? workspace : command.folder);
  add(std::to_string(command.argv.size()));
  for (const std::string& argument : command.argv) add(argument);
  for (const auto& [name, value] : ByName(defaults)) add(fmt::format("{}={}", name, value));

  for (const FileWrite& write : command.writes) {
    protocol::Write& out =
        launch.writes.emplace_back(protocol::Write{.path = paths.Apply(write.path)});
    if (write.file == nullptr) continue;
    out.mode = static_cast<uint32_t>(write.file->mode);
    // The project's files stay as they are. The others are orders for a runner.
    out.content =
        IsWithin(write.path, workspace) ? write.file->content : paths.Apply(write.file->content);
  }
  for (const std::string& name : policy.tolerated_escapes) {
    launch.tolerate_all |= name == "*";
    launch.tolerated_calls.push_back(SyscallNumber(name));
  }
  return launch;
}

}  // namespace patchvet
