#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/child_process.h"
#include "patchvet/gates.h"
#include "support/scratch.h"

namespace patchvet::test {

// Runs the host's real programs, unconfined, on a scratch copy of either side.
class HostTools final : public Tools {
 public:
  // The trees must outlive this object.
  HostTools(const FileTree& base, const FileTree& patched, std::string_view project);

  const std::string& Root() const override { return folder_.path(); }
  std::optional<std::string> Find(std::string_view program) override;
  std::vector<std::string> ImportFolders(std::string_view interpreter) override;
  absl::StatusOr<v1::RunResult> Run(Side side, const Command& command) override;
  absl::StatusOr<std::string> Ask(const std::vector<std::string>& argv, std::string_view question,
                                  std::chrono::milliseconds timeout) override;

  // Programs that Find treats as not installed. "*" hides all.
  std::set<std::string, std::less<>> hidden;
  // Files that are on both sides but in neither tree, such as those in node_modules.
  Contents untracked;
  // The side of each call of Run so far.
  std::vector<Side> runs;

 private:
  struct Server {
    UniqueFd socket;
    ChildProcess process;
  };

  absl::Status CheckOut(const FileTree& tree) const;

  const FileTree& base_;
  const FileTree& patched_;
  std::string project_;
  ScratchFolder folder_;
  std::map<std::vector<std::string>, Server> servers_;
};

// The program's path on the host's PATH. "python" is python3.
std::optional<std::string> FindOnHost(std::string_view program);

}  // namespace patchvet::test

#define SKIP_WITHOUT(program) \
  if (!::patchvet::test::FindOnHost(program)) GTEST_SKIP() << (program) << " is not on PATH"
