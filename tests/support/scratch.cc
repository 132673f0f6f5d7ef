#include "support/scratch.h"

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "base/child_process.h"
#include "base/file_system.h"
#include "base/path.h"

namespace patchvet::test {

std::string SourceFolder() { return PATCHVET_SOURCE; }

ScratchFolder::ScratchFolder() : path_(testing::TempDir() + "patchvet-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  path_ = RealPath(path_).value();
}

ScratchFolder::~ScratchFolder() { EXPECT_EQ(RemoveTree(path_), absl::OkStatus()); }

void ScratchFolder::Write(const Contents& files) const {
  for (const auto& [name, content] : files) {
    const std::string path = JoinPath(path_, name);
    ASSERT_OK(MakeFolders(std::string(Parent(path))));
    ASSERT_OK(WriteFile(path, content));
  }
}

Contents ScratchFolder::Read() const {
  Contents files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
    const std::string name = RelativePath(entry.path().native(), path_);
    if (entry.is_regular_file() && !entry.is_symlink() && !HasComponent(name, ".git")) {
      files[name] = ReadFile(entry.path()).value();
    }
  }
  return files;
}

std::string ScratchFolder::Shell(std::string_view script, std::string_view input) const {
  FdPair output = OutputPipe().value();
  const UniqueFd input_file = SealedMemoryFile("input", input).value();
  ChildProcess shell =
      ChildProcess::Start(
          {.argv = {"/bin/sh", "-ec", "cd \"$0\"\n" + std::string(script), path_},
           .env = {"PATH=" + HostVariable("PATH"), "HOME=" + HostVariable("HOME"), "LC_ALL=C.UTF-8",
                   "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=Test",
                   "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test",
                   "GIT_COMMITTER_EMAIL=test@example.com"},
           .descriptors = {input_file.get(), output.theirs.get(), STDERR_FILENO}})
          .value();
  output.theirs.Reset();
  std::string printed = ReadAll(output.ours.get()).value();
  EXPECT_EQ(shell.Wait(), 0) << script << "\n" << printed;
  return printed;
}

void ScratchFolder::Commit(const Contents& files) const {
  Write(files);
  Shell("[ -e .git ] || git init -q -b main; git add -A; git commit -q --allow-empty -m Change");
}

}  // namespace patchvet::test
