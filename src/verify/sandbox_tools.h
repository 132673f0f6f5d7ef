#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "job/job.h"
#include "patchvet/gates.h"

namespace patchvet {

// The gates' way into the sandbox. Nothing is looked up or started until a gate asks.
class SandboxTools final : public Tools {
 public:
  SandboxTools(const Job& job, const ChangeSet& changes) : job_(job), changes_(changes) {}

  const std::string& Root() const override { return job_.place().root; }
  std::optional<std::string> Find(std::string_view program) override;
  std::vector<std::string> ImportFolders(std::string_view interpreter) override;
  bool HasInstalled(const std::string& path) override;
  absl::StatusOr<v1::RunResult> Run(Side side, const Tools::Command& command) override;
  absl::StatusOr<std::string> Ask(const std::vector<std::string>& argv, std::string_view question,
                                  std::chrono::milliseconds timeout) override;

  // Of the last command that ran.
  v1::Isolation isolation() const;

 private:
  const Toolchain& ProjectToolchain();
  Toolchain ToolchainFor(const std::vector<std::string>& argv);

  const Job& job_;
  const ChangeSet& changes_;
  std::once_flag detected_;
  std::optional<Toolchain> toolchain_;
  mutable std::mutex mutex_;
  std::map<std::string, Toolchain, std::less<>> by_program_;  // By the path that Find returned.
  v1::Isolation isolation_;
};

}  // namespace patchvet
