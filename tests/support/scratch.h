// Throw-away folders and real git repositories for tests.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "base/status.h"

// Unwraps an absl::StatusOr, or fails the test with its message.
#define ASSERT_OK_AND_ASSIGN(target, ...)                         \
  auto PATCHVET_UNIQUE_NAME(asserted_, __LINE__) = (__VA_ARGS__); \
  ASSERT_TRUE(PATCHVET_UNIQUE_NAME(asserted_, __LINE__).ok())     \
      << PATCHVET_UNIQUE_NAME(asserted_, __LINE__).status();      \
  target = *std::move(PATCHVET_UNIQUE_NAME(asserted_, __LINE__))

#define ASSERT_OK(status) ASSERT_EQ((status), absl::OkStatus())

namespace patchvet::test {

using Contents = std::map<std::string, std::string>;

// The root of the source tree, for test data.
std::string SourceFolder();

class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }

  void Write(const Contents& files) const;

  // Every regular file below the folder, but for those in .git.
  Contents Read() const;

  // Runs `script` with sh in the folder and returns its output. Fails the test if it fails.
  std::string Shell(std::string_view script, std::string_view input = "") const;

  // Writes and commits `files`, making the folder a git repository first if it is none.
  void Commit(const Contents& files) const;

 private:
  std::string path_;
};

}  // namespace patchvet::test
