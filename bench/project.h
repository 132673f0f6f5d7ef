// The project that the benchmarks work on.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "patchvet/engine.h"

namespace patchvet::environment {

// Runs a program of the host, with no shell in between. Throws unless it exits with 0.
std::string RunOnHost(const std::vector<std::string>& argv, std::string_view input = "");

// A git repository with 20 pytest tests, of which one fails, and a 1,000-line file.
class Project {
 public:
  Project();
  Project(const Project&) = delete;
  Project& operator=(const Project&) = delete;
  ~Project();

  // Each is different from all before it, so that no verdict could come from a cache.
  std::string NextFix();
  std::string NextChangeToTheLongFile();

  Engine& engine() { return *engine_; }
  v1::Request Request() const;
  std::string Path(std::string_view name) const;
  const std::string& python() const { return python_; }

 private:
  std::string folder_;
  std::string python_;
  std::unique_ptr<Engine> engine_;
  int patches_ = 0;
};

}  // namespace patchvet::environment
