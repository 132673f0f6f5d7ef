// The tokens of forges, the service and its queue, which Patchvet holds and its children do not.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace patchvet {

// Names and values, which point into the environment.
std::vector<std::pair<std::string_view, std::string_view>> HostEnvironment();

bool IsCredential(std::string_view variable);

// The credentials, and the other variables that hold a forge's token, by their name or their value.
std::vector<std::string> VariablesWithTokens();

// "NAME=value" for each of the host's variables that is no credential. Git may need the others
// to log in.
std::vector<std::string> EnvironmentForChildren();
// Without any of VariablesWithTokens.
std::vector<std::string> EnvironmentForGenerators();

// These two change the process, so they are for Patchvet's own programs, before any thread starts.

// Makes `variable` a credential, and takes its value out of /proc/PID/environ. getenv still has it.
void HideCredential(const std::string& variable);
// Hides the usual credentials, and overwrites the secrets in /proc/PID/cmdline. Afterwards `argv`
// points to whole copies.
void HideCredentials(int argc, char** argv);

}  // namespace patchvet
