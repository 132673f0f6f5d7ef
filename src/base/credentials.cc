#include "base/credentials.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <forward_list>
#include <span>

#include "base/secrets.h"

namespace patchvet {
namespace {

constexpr std::string_view kUsualCredentials[] = {
    "PATCHVET_TOKEN", "PATCHVET_WEBHOOK_SECRET", "PATCHVET_QUEUE", "GITHUB_TOKEN", "GH_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN",
    // GitLab's runners give a job its token under each of these.
    "CI_JOB_TOKEN", "CI_REPOSITORY_URL", "CI_REGISTRY_PASSWORD", "CI_DEPENDENCY_PROXY_PASSWORD"};

struct Hidden {
  std::vector<std::string> variables;
  std::forward_list<std::string> copies;
};

// Never destroyed: the environment points into it.
Hidden& TheHidden() {
  static Hidden& hidden = *new Hidden;
  return hidden;
}

// /proc shows the memory that the process started with. Points `text` to a copy elsewhere, and
// returns the original to be overwritten.
std::span<char> MoveOutOfSight(char*& text) {
  // Or a child of the same user could read the copy in /proc/PID/mem.
  prctl(PR_SET_DUMPABLE, 0);
  const std::span<char> original(text, strlen(text));
  text = TheHidden().copies.emplace_front(text).data();
  return original;
}

void HideVariables() {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (IsCredential(variable.substr(0, variable.find('='))))
      std::ranges::fill(MoveOutOfSight(*entry), '\0');
  }
}

}  // namespace

std::vector<std::pair<std::string_view, std::string_view>> HostEnvironment() {
  std::vector<std::pair<std::string_view, std::string_view>> variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (const size_t equals = variable.find('='); equals != variable.npos)
      variables.emplace_back(variable.substr(0, equals), variable.substr(equals + 1));
  }
  return variables;
}

bool IsCredential(std::string_view variable) {
  return std::ranges::count(kUsualCredentials, variable) > 0 ||
         std::ranges::count(TheHidden().variables, variable) > 0;
}

std::vector<std::string> EnvironmentForChildren() {
  std::vector<std::string> env;
  for (const auto& [name, value] : HostEnvironment()) {
    if (!IsCredential(name)) env.emplace_back(name.begin(), value.end());
  }
  return env;
}

void HideCredential(const std::string& variable) {
  if (variable.empty() || IsCredential(variable)) return;
  TheHidden().variables.push_back(variable);
  HideVariables();
}

void HideCredentials(int argc, char** argv) {
  HideVariables();
  Secrets secrets = Secrets::OfHost();
  for (int i = 1; i < argc; ++i) {
    std::string_view word = argv[i];
    if (word.starts_with("--env=")) {
      word.remove_prefix(word.find('=') + 1);
    } else if (std::string_view(argv[i - 1]) != "--env") {
      continue;
    }
    if (const size_t equals = word.find('='); equals != word.npos)
      secrets.AddVariable(word.substr(0, equals), word.substr(equals + 1));
  }
  for (char*& argument : std::span(argv, argc).subspan(argc > 0 ? 1 : 0)) {
    const std::vector<std::string_view> parts = secrets.Find(argument, TextKind::kOutput);
    if (parts.empty()) continue;
    const std::span<char> original = MoveOutOfSight(argument);
    for (const std::string_view part : parts)
      std::ranges::fill(original.subspan(part.data() - original.data(), part.size()), '*');
  }
}

}  // namespace patchvet
