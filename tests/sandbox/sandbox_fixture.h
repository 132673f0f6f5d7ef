#pragma once

#include <memory>
#include <string>

#include <gmock/gmock.h>

#include "base/unique_fd.h"
#include "patchvet/sandbox.h"
#include "support/scratch.h"

namespace patchvet {

struct Host {
  const char* name;
  bool process_level;
  bool cgroups;

  friend std::ostream& operator<<(std::ostream& out, const Host& host) { return out << host.name; }
};

// A sandbox with the layer "base", which holds sub/a.txt, at Path("project"). It shows
// Path("shown") and not Path("private.txt").
class SandboxTest : public testing::TestWithParam<Host> {
 protected:
  void SetUp() override;
  void TearDown() override;

  absl::StatusOr<std::unique_ptr<Sandbox>> Create(const HostView& view) const;
  std::string Path(std::string_view name) const;

  // On the layer "base".
  v1::RunResult Run(const Command& command, const Limits& limits = {},
                    const WaitOptions& options = {});
  v1::RunResult Shell(const std::string& script, const Limits& limits = {});
  v1::RunResult Python(const std::string& code, const Limits& limits = {});

  test::ScratchFolder folder_;
  std::unique_ptr<Sandbox> sandbox_;
  Policy policy_{.layers = {"base"}};
};

// A listener of the test's own, on the host's loopback.
struct Listener {
  Listener();

  UniqueFd socket;
  int port = 0;
};

MATCHER(Succeeds, "") {
  *result_listener << arg.stderr();
  return arg.exit_code() == 0;
}

// For Python code.
inline constexpr const char* kRaises = R"(
def raises(kind, call, *arguments):
    try: call(*arguments)
    except kind: return True
)";

// Each as "RULE SUBJECT".
std::vector<std::string> ViolationsOf(const v1::RunResult& result);

}  // namespace patchvet
