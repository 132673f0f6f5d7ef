// What patchvet_native.sh reports, whichever build tool it stands in for.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ecosystems/native/ctest_roles.h"
#include "ecosystems/native/native_failures.h"
#include "runners/tool_run.h"

namespace patchvet::native {

// A test's command as patchvet_trace.c names it.
std::string TracedCommand(const std::vector<std::string>& words);

class NativeReport {
 public:
  // Both must outlive this object.
  NativeReport(ToolRun& run, const CTestRoles& roles) : run_(run), roles_(roles) {}
  virtual ~NativeReport() = default;

  void Read(std::string_view line);
  virtual SuiteRun Finish() && = 0;

 protected:
  virtual void OnSection(std::string_view /*kind*/, const std::string& /*name*/,
                         const std::string& /*text*/) {}
  virtual void OnEvent(std::string_view /*event*/) {}
  virtual void OnLine(std::string_view /*line*/) {}

  void AddStack(const std::string& command, v1::TestResult& result) const;
  // For a program that exited with 0: the failure, if the patch made it leave before its checks.
  std::optional<v1::TestResult> EarlyExitOf(const std::string& command) const;
  void ForgetStack(const std::string& command) { stacks_.erase(command); }

  // Adds problems for a build that failed, or for a command that never came to `driver`.
  void ReportBuild(std::string_view driver);
  // Notes the changed code that nothing read.
  void ReportUnbuilt();

  ToolRun& run_;
  const CTestRoles& roles_;
  std::optional<BuildFailure> build_failure_;
  bool hides_unknown_tests_ = false;  // That failure does.

 private:
  struct Stack {
    std::string event;
    bool reaches_main = false;
    v1::TestResult frames;
  };

  void ReadEvent(std::string_view event);
  void ReadSection();
  void ReadStack(const std::vector<std::string_view>& fields);

  std::string interrupted_line_;
  std::optional<std::string> section_;
  std::string section_text_;
  std::map<std::string, Stack> stacks_;  // By command.
  std::set<std::string> unread_;
  bool reads_are_unknown_ = false;
};

}  // namespace patchvet::native
