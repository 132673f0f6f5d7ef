// Files such as .env, in which projects keep their passwords.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace patchvet {

// .env, .env.local, .envrc and prod.env, but not .env.example.
bool IsEnvFile(std::string_view path);

// The names and values, without quotes. A line that is commented out counts too.
std::vector<std::pair<std::string, std::string>> EnvFileVariables(std::string_view text);

struct AddedEnvFile {
  std::string path;       // From the tree's root, with git's escapes if it has odd characters.
  std::string text;       // The lines that are added.
  std::string_view body;  // The part of the diff that tells of its content.
  bool is_new = true;
};

// The env files that a verdict's `diff` adds, or adds to.
std::vector<AddedEnvFile> EnvFilesAddedBy(std::string_view diff);

}  // namespace patchvet
