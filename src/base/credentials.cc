#include "base/credentials.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <forward_list>
#include <span>

#include <absl/strings/str_split.h>

#include "base/command_secrets.h"
#include "base/secrets.h"
#include "base/text.h"

namespace patchvet {
namespace {

constexpr std::string_view kDefaultCredentials[] = {
    "PATCHVET_TOKEN", "PATCHVET_WEBHOOK_SECRET", "PATCHVET_QUEUE", "GITHUB_TOKEN", "GH_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_APP_PRIVATE_KEY", "GITLAB_TOKEN",
    "GITEA_TOKEN",
    // GitLab's runners give a job its token under each of these.
    "CI_JOB_TOKEN", "CI_REPOSITORY_URL", "CI_REGISTRY_PASSWORD", "CI_DEPENDENCY_PROXY_PASSWORD"};

constexpr std::string_view kForges[] = {"github",    "gh",    "ghe",     "gitlab",   "gl",
                                        "glab",      "gitea", "forgejo", "codeberg", "gogs",
                                        "bitbucket", "git",   "actions", "ci"};
constexpr std::string_view kModelWords[] = {"model",  "models",    "llm",    "ai",     "copilot",
                                            "openai", "anthropic", "claude", "gemini", "hf"};
constexpr std::string_view kTokenStarts[] = {"ghp_",        "gho_",   "ghs_",  "ghu_",
                                             "github_pat_", "glpat-", "glcbt-"};
constexpr std::string_view kGitKey = "GIT_CONFIG_KEY_";
constexpr std::string_view kGitValue = "GIT_CONFIG_VALUE_";

bool HasWord(std::string_view name, std::span<const std::string_view> wanted) {
  const std::vector<std::string> words = absl::StrSplit(AsciiLower(name), absl::ByAnyChar("_-"));
  return std::ranges::find_first_of(words, wanted) != words.end();
}

bool NamesForgeToken(std::string_view name) {
  if (IsCredential(name) || name.starts_with("CI_JOB_JWT")) return true;
  // CI_MISTRAL_API_KEY is no forge's.
  if (name.starts_with("CI_") && name.ends_with("API_KEY")) return false;
  return HasWord(name, kForges) && IsSecretName(name) && !HasWord(name, kModelWords);
}

bool HoldsToken(std::string_view name, std::string_view value,
                std::span<const std::string_view> tokens) {
  constexpr size_t kShortestToken = 20;
  // There it is often in base64.
  if (name.starts_with("GIT_CONFIG_") && (Contains(AsciiLower(value), "authorization:") ||
                                          !Secrets().Find(value, TextKind::kName).empty()))
    return true;
  bool is_copy = false;
  for (const std::string_view token : tokens) {
    if (value != token && Contains(value, token)) return true;
    is_copy |= value == token;
  }
  for (const std::string_view start : kTokenStarts) {
    const size_t at = value.find(start);
    if (at == value.npos || value.size() - at < kShortestToken) continue;
    if (at > 0 && Contains(" :=/\"'", value.substr(at - 1, 1))) return true;
    is_copy |= at == 0;
  }
  // Under a name such as FOR_AGENT or OPENAI_API_KEY, a copy is meant to be passed on.
  return is_copy && IsSecretName(name) && !name.ends_with("API_KEY") && !HasWord(name, kModelWords);
}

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
  const std::vector<std::string> names = VariablesWithTokens();
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::count(names, variable.substr(0, variable.find('='))) > 0)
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
  return std::ranges::count(kDefaultCredentials, variable) > 0 ||
         std::ranges::count(TheHidden().variables, variable) > 0;
}

std::vector<std::string> EnvironmentForChildren() {
  std::vector<std::string> env;
  for (const auto& [name, value] : HostEnvironment()) {
    if (!IsCredential(name)) env.emplace_back(name.begin(), value.end());
  }
  return env;
}

std::vector<std::string> VariablesWithTokens() {
  constexpr size_t kShortest = 12;  // A shorter one may be in another value by chance.
  const auto variables = HostEnvironment();
  std::vector<std::string_view> tokens;
  for (const auto& [name, value] : variables) {
    if (value.size() >= kShortest && !value.starts_with('/') && NamesForgeToken(name))
      tokens.push_back(value);
  }
  std::vector<std::string> names;
  for (const auto& [name, value] : variables) {
    if (NamesForgeToken(name) || HoldsToken(name, value, tokens)) names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> EnvironmentForGenerators() {
  const std::vector<std::string> withheld = VariablesWithTokens();
  const auto is_withheld = [&](std::string_view name) {
    return std::ranges::count(withheld, name) > 0;
  };
  std::vector<std::string> env;
  for (const auto& [name, value] : HostEnvironment()) {
    const bool is_key = name.starts_with(kGitKey);
    if (is_key || name.starts_with(kGitValue)) {
      // Git fails if one of its numbered settings is missing.
      const std::string number(name.substr(name.rfind('_') + 1));
      if (is_withheld(std::string(kGitKey) + number) ||
          is_withheld(std::string(kGitValue) + number)) {
        env.push_back(std::string(name) + (is_key ? "=patchvet.withheld" : "=true"));
        continue;
      }
    }
    if (!is_withheld(name)) env.emplace_back(name.begin(), value.end());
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
    if (Contains(word, " ")) AddSecretsOfCommand(word, secrets);
    if (word.starts_with("--env=")) {
      word.remove_prefix(word.find('=') + 1);
    } else if (std::string_view(argv[i - 1]) != "--env") {
      continue;
    }
    if (const size_t equals = word.find('='); equals != word.npos)
      secrets.AddVariable("secret", word.substr(equals + 1));  // Here a wrong mask spoils nothing.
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
