#include "flags/groups.h"

#include "job/request_fields.h"

namespace patchvet::flags {
namespace {

// The schema says which group each is in, and which jobs take it.
constexpr Flag kRequestFlags[] = {
    {"--repo DIR", "A checkout, a folder in one, or a plain folder (default: .)"},
    {"--task TEXT", "What is to be done"},
    {"--dry-run", "Show the result, and write nothing"},
    {"--revoke", "Take the grant back"},
    {"--base REV", "A revision, or WORKTREE for the files as they are (default: HEAD)"},
    {"--since REV", "Or take the base from where HEAD forked from this revision"},
    {"--config FILE", "Settings to use in place of the base's patchvet.toml"},
    {"--timeout TIME", "Wall time of each run (default: 10m)"},
    {"--cpu-time TIME", "CPU time of each run"},
    {"--memory SIZE", "Resident memory (default: 4GiB)"},
    {"--disk SIZE", "Bytes written (default: as --memory)"},
    {"--output SIZE", "Output kept of each stream (default: 1MiB)"},
    {"--processes", "Processes and threads (default: 2048)", 1, 1 << 22},
    {"--read-only PATH", "Let runs read this host path"},
    {"--env NAME[=VALUE]", "Give runs this variable; with no value, the host's own"},
    {"--allow-host HOST:PORT", "Let runs reach this host"},
    {"--setup CMD", "How to install dependencies, once; `auto` for the usual command"},
    {"--setup-allow-host HOST:PORT", "Let only the set-up reach this host"},
    {"--python VERSION|PATH", "The Python to use (default: the one that the project asks for)"},
    {"--rootfs IMAGE", "A folder, OCI layout or `docker save` archive to use in place of /usr"},
    {"--isolation LEVEL", "The least isolation to run under: process (default) or namespaces"},
    {"--no-exec", "Let the command start no other program"},
    {"--copy-workspace", "Copy the workspace for each run, in place of an overlay"},
    {"--exclude GLOB", "Drop these files from each patch"},
    {"--require TEST", "This test must pass"},
    {"--select PATH|TEST", "Run only these tests, and the required ones"},
    {"--test-patch FILE", "Tests added to the base, which the patch cannot change"},
    {"--hidden-tests FILE", "The same, but nothing of them reaches the feedback"},
    {"--may-change TEST", "The patch's version of this test counts, or its removal"},
    {"--intent KIND", "Hold the patch to bug-fix, feature, refactor, tests or chore"},
    {"--review RULE=ACTION", "What becomes of a rule's findings: allow, review or reject"},
    {"--coverage", "Find the changed lines that no test executes"},
    {"--mutations", "Try up to so many mutations of the changed lines", 0},
    {"--test-report GLOB", "JUnit XML or TAP files that the test command writes"},
    {"--test-command CMD", "How to run the tests (default: detected)"},
    {"--install-dependencies",
     "Install the dependencies that the patch declares, and test with them"},
    {"--fail-fast", "Stop at the first new failure"},
    {"--affected", "Run only the tests that reach the change, where that can be told"},
    {"--base-url URL", "Its server, such as http://localhost:8080/v1 (default: the provider's)"},
    {"--effort LEVEL", "How hard it thinks, such as low or high (default: the provider's)"},
    {"--generator-command CMD", "Or a program that reads a JSON request and prints the reply"},
    {"--agent-command CMD", "Or a program that edits a copy of the project"},
    {"--attempts", "Replies for each candidate (default: 4)"},
    {"--candidates", "Lines of attempts to choose among (default: 1)"},
    {"--generate-tests", "Ask for tests even where some are required"},
    {"--token-budget", "Ask no more after so many tokens"},
    {"--cost-budget", "Ask no more after this cost"},
    {"--time-budget TIME", "Stop after this time"},
    {"--context-tokens", "How much of the project a prompt may hold (default: 12000)"},
    {"--edit-format FORMAT", "What to ask for: search-replace, whole-file or diff"},
    {"--templates DIR", "Prompt templates that replace the built-in ones"},
    {.usage = "--remedy FAILURE=STEPS", .help = "What to do about a failure", .field = "remedies"},
    {"--label LABEL", "Record the run with this label"},
};

// The engine's options that go with a group.
void AddOptions(const Command& job, v1::FieldGroup::Value group, v1::EngineOptions& options) {
  if (group == v1::FieldGroup::SANDBOX) {
    job.Fields(options,
               {{"--cgroup DIR", "A delegated cgroup v2 folder to work beneath"},
                {"--process-level", "Use no namespaces, even where they are allowed"},
                {"--audit-log FILE", "Where to append denials, connections and exceeded limits"},
                kCacheSize});
  } else if (group == v1::FieldGroup::JUDGING) {
    job.Fields(options, {{"--cold", "Use no fork server and no cached bytecode"}});
  } else if (group == v1::FieldGroup::RECORDING) {
    job.Fields(options, {kStore, {"--no-record", "Record no run"}});
  }
}

}  // namespace

void AddRequestFlags(const Command& job, v1::JobKind::Value kind,
                     const std::vector<v1::FieldGroup::Value>& groups, v1::Request& request,
                     v1::EngineOptions& options) {
  for (const v1::FieldGroup::Value group : groups) {
    if (group == v1::FieldGroup::SOLVING) {
      job.Each(
          "--model", "NAME",
          [&request](const std::string& name) { request.add_models()->set_name(name); },
          "A model behind an HTTP API; with more, candidates take turns and fall back");
    }
    for (const Flag& flag : kRequestFlags) {
      const auto& use = flag.FieldIn(*v1::Request::descriptor()).options().GetExtension(v1::use);
      if (use.group() == group && Takes(kind, use)) job.Fields(request, {flag});
    }
    AddOptions(job, group, options);
  }
}

}  // namespace patchvet::flags
