#pragma once

#include <string>
#include <variant>
#include <vector>

#include "patchvet/v1/cache.pb.h"
#include "patchvet/v1/request.pb.h"

namespace patchvet::cli {

inline constexpr int kExitBadCall = 2;

struct Arguments {
  std::string job;
  std::vector<std::string> patches;  // Paths, or "-".
  std::string task_file;
  std::string format = "text";
  v1::EngineOptions options;
  v1::Request request;
  v1::CacheRequest cache;
};

// The arguments, or an exit code once help or an error has been printed.
std::variant<Arguments, int> ParseArguments(int argc, char** argv);

}  // namespace patchvet::cli
