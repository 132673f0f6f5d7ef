#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "patchvet/engine.h"

namespace patchvet::cli {
namespace {

using Strings = google::protobuf::RepeatedPtrField<std::string>;

void AddText(CLI::App& job, const char* flag, const char* type, std::string* out,
             const char* help) {
  job.add_option(flag, *out, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

// One value for each use of the flag, so that it cannot swallow the patch's name.
void AddList(CLI::App& job, const char* flag, const char* type, Strings* out, const char* help) {
  const auto take = [out](const std::vector<std::string>& values) {
    out->Add(values.begin(), values.end());
  };
  job.add_option_function<std::vector<std::string>>(flag, take, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

void AddTable(CLI::App& job, const char* flag, const char* type,
              google::protobuf::Map<std::string, std::string>* out, const char* help) {
  const auto take = [=](const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      const size_t equals = entry.find('=');
      if (equals == std::string::npos)
        throw CLI::ValidationError(flag, std::string("write ") + type);
      (*out)[entry.substr(0, equals)] = entry.substr(equals + 1);
    }
  };
  job.add_option_function<std::vector<std::string>>(flag, take, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

void AddJson(CLI::App& job, Arguments& out) {
  job.add_flag_callback("--json", [&out] { out.format = "json"; }, "Print one JSON document");
}

void AddCacheSize(CLI::App& job, Arguments& out) {
  AddText(job, "--cache-size", "SIZE", out.options.mutable_cache_size(),
          "The cache's cap (default: $PATCHVET_CACHE_SIZE, then 10GiB)");
}

void AddCommon(CLI::App& job, Arguments& out) {
  AddText(job, "--repo", "DIR", out.request.mutable_repo(),
          "A checkout, a folder in one, or a plain folder (default: .)");
  AddJson(job, out);
}

void AddSandbox(CLI::App& job, Arguments& out) {
  v1::Request& request = out.request;
  AddText(job, "--base", "REV", request.mutable_base(),
          "A revision, or WORKTREE for the files as they are (default: HEAD)");
  AddText(job, "--config", "FILE", request.mutable_config(),
          "Settings to use in place of the base's patchvet.toml");
  AddText(job, "--timeout", "TIME", request.mutable_timeout(),
          "Wall time of each run (default: 10m)");
  AddText(job, "--cpu-time", "TIME", request.mutable_cpu_time(), "CPU time of each run");
  AddText(job, "--memory", "SIZE", request.mutable_memory(), "Resident memory (default: 4GiB)");
  AddText(job, "--disk", "SIZE", request.mutable_disk(), "Bytes written (default: as --memory)");
  AddText(job, "--output", "SIZE", request.mutable_output(),
          "Output kept of each stream (default: 1MiB)");
  job.add_option_function<uint32_t>(
         "--processes", [&request](uint32_t count) { request.set_processes(count); },
         "Processes and threads (default: 2048)")
      ->type_name("N")
      ->check(CLI::Range(1, 1 << 22).description(""));
  AddList(job, "--read-only", "PATH", request.mutable_read_only(), "Let runs read this host path");
  AddList(job, "--env", "NAME[=VALUE]", request.mutable_env(),
          "Give runs this variable; with no value, the host's own");
  AddText(job, "--cgroup", "DIR", out.options.mutable_cgroup(),
          "A delegated cgroup v2 folder to work beneath");
  AddList(job, "--allow-host", "HOST:PORT", request.mutable_allow_hosts(),
          "Let runs reach this host");
  AddText(job, "--setup", "CMD", request.mutable_setup(),
          "How to install dependencies, once; `auto` for the usual command");
  AddList(job, "--setup-allow-host", "HOST:PORT", request.mutable_setup_allow_hosts(),
          "Let only the set-up reach this host");
  AddText(job, "--rootfs", "IMAGE", request.mutable_rootfs(),
          "A folder, OCI layout or `docker save` archive to use in place of /usr");
  AddText(job, "--isolation", "LEVEL", request.mutable_isolation(),
          "The least isolation to run under: process (default) or namespaces");
  job.add_flag_callback(
      "--process-level", [&out] { out.options.set_process_level(true); },
      "Use no namespaces, even where they are allowed");
  job.add_flag_callback(
      "--no-exec", [&request] { request.set_no_exec(true); },
      "Let the command start no other program");
  job.add_flag_callback(
      "--copy-workspace", [&request] { request.set_copy_workspace(true); },
      "Copy the workspace for each run, in place of an overlay");
  AddText(job, "--audit-log", "FILE", out.options.mutable_audit_log(),
          "Where to append denials, connections and exceeded limits");
  AddCacheSize(job, out);
}

void AddJudging(CLI::App& job, Arguments& out) {
  v1::Request& request = out.request;
  AddList(job, "--require", "TEST", request.mutable_require(), "This test must pass");
  AddList(job, "--select", "PATH|TEST", request.mutable_select(),
          "Run only these tests, and the required ones");
  AddText(job, "--test-patch", "FILE", request.mutable_test_patch(),
          "Tests added to the base, which the patch cannot change");
  AddText(job, "--hidden-tests", "FILE", request.mutable_hidden_tests(),
          "The same, but nothing of them reaches the feedback");
  AddList(job, "--may-change", "TEST", request.mutable_may_change(),
          "The patch's version of this test counts, or its removal");
  AddText(job, "--intent", "KIND", request.mutable_intent(),
          "Hold the patch to bug-fix, feature, refactor, tests or chore");
  AddTable(job, "--review", "RULE=ACTION", request.mutable_review(),
           "What becomes of a rule's findings: allow, review or reject");
  job.add_flag_callback(
      "--coverage", [&request] { request.set_coverage(true); },
      "Find the changed lines that no test executes");
  job.add_option_function<uint32_t>(
         "--mutations", [&request](uint32_t count) { request.set_mutations(count); },
         "Try up to so many mutations of the changed lines")
      ->type_name("N");
  AddList(job, "--test-report", "GLOB", request.mutable_test_reports(),
          "JUnit XML or TAP files that the test command writes");
  AddText(job, "--test-command", "CMD", request.mutable_test_command(),
          "How to run the tests (default: detected)");
  job.add_flag_callback(
      "--fail-fast", [&request] { request.set_fail_fast(true); }, "Stop at the first new failure");
  job.add_flag_callback(
      "--cold", [&out] { out.options.set_cold(true); },
      "Use no fork server and no cached bytecode");
}

CLI::Option* AddPatch(CLI::App& job, Arguments& out, const char* help) {
  AddList(job, "--exclude", "GLOB", out.request.mutable_exclude(),
          "Drop these files from the patch");
  job.add_option("--format", out.format, "text, json or sarif")
      ->type_name("FORMAT")
      ->check(CLI::IsMember({"text", "json", "sarif"}).description(""));
  return job.add_option("PATCH", out.patches, help)->type_name("");
}

void AddCount(CLI::App& job, const char* flag, const std::function<void(const uint32_t&)>& set,
              const char* help) {
  job.add_option_function<uint32_t>(flag, set, help)
      ->type_name("N")
      ->check(CLI::PositiveNumber.description(""))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void AddGenerators(CLI::App& job, v1::Request& request) {
  const auto add_models = [&request](const std::vector<std::string>& names) {
    for (const std::string& name : names) request.add_models()->set_name(name);
  };
  job.add_option_function<std::vector<std::string>>(
         "--model", add_models,
         "A model behind an HTTP API; with more, candidates take turns and fall back")
      ->type_name("NAME")
      ->allow_extra_args(false);
  AddText(job, "--base-url", "URL", request.mutable_base_url(),
          "Its server, such as http://localhost:8080/v1 (default: the provider's)");
  AddText(job, "--generator-command", "CMD", request.mutable_generator_command(),
          "Or a program that reads a JSON request and prints the reply");
  AddText(job, "--agent-command", "CMD", request.mutable_agent_command(),
          "Or a program that edits a copy of the project");
}

CLI::App& AddSolve(CLI::App& app, Arguments& out) {
  v1::Request& request = out.request;
  CLI::App& job =
      *app.add_subcommand("solve", "Generate, judge and repair until a patch is accepted");
  job.footer("The patch goes to standard output, and all else to standard error.");
  AddText(job, "--task", "TEXT", request.mutable_task(), "What is to be done");
  job.add_option("--task-file", out.task_file, "The same from a file, or - for standard input")
      ->type_name("FILE")
      ->excludes("--task");
  AddGenerators(job, request);
  AddCount(
      job, "--attempts", [&request](uint32_t count) { request.set_attempts(count); },
      "Replies for each candidate (default: 4)");
  AddCount(
      job, "--candidates", [&request](uint32_t count) { request.set_candidates(count); },
      "Lines of attempts to choose among (default: 1)");
  job.add_flag_callback(
      "--generate-tests", [&request] { request.set_generate_tests(true); },
      "Ask for tests even where some are required");
  AddCount(
      job, "--token-budget", [&request](uint32_t count) { request.set_token_budget(count); },
      "Ask no more after so many tokens");
  job.add_option_function<double>(
         "--cost-budget", [&request](double cost) { request.set_cost_budget(cost); },
         "Ask no more after this cost")
      ->type_name("AMOUNT")
      ->check(CLI::PositiveNumber.description(""));
  AddText(job, "--time-budget", "TIME", request.mutable_time_budget(), "Stop after this time");
  AddCount(
      job, "--context-tokens", [&request](uint32_t count) { request.set_context_tokens(count); },
      "How much of the project a prompt may hold (default: 12000)");
  AddText(job, "--edit-format", "FORMAT", request.mutable_edit_format(),
          "What to ask for: search-replace, whole-file or diff");
  AddText(job, "--templates", "DIR", request.mutable_templates(),
          "Prompt templates that replace the built-in ones");
  AddTable(job, "--remedy", "FAILURE=STEPS", request.mutable_remedies(),
           "What to do about a failure");
  AddList(job, "--exclude", "GLOB", request.mutable_exclude(), "Drop these files from each patch");
  AddCount(
      job, "--jobs", [&out](uint32_t count) { out.options.set_jobs(count); },
      "How many patches to judge at once (default: one for each core)");
  return job;
}

void AddCache(CLI::App& app, Arguments& out) {
  CLI::App& cache = *app.add_subcommand("cache", "Show what the cache holds, or make it smaller");
  cache.require_subcommand(0, 1);
  CLI::App& inspect = *cache.add_subcommand("inspect", "List the entries (the default)");
  CLI::App& prune = *cache.add_subcommand("prune", "Remove the least recently used entries");
  prune.callback([&out] { out.cache.set_prune(true); });
  AddText(prune, "--to", "SIZE", out.cache.mutable_prune_to(), "Down to this (default: the cap)");
  CLI::App& clear = *cache.add_subcommand("clear", "Remove all that is not in use");
  clear.callback([&out] { out.cache.set_clear(true); });
  for (CLI::App* job : {&cache, &inspect, &prune, &clear}) {
    AddJson(*job, out);
    AddCacheSize(*job, out);
  }
}

}  // namespace

std::variant<Arguments, int> ParseArguments(int argc, char** argv) {
  Arguments out;
  CLI::App app(
      "Judges a patch: gates it, runs the tests in a sandbox, and compares them with the base.",
      "patchvet");
  app.set_version_flag("--version", "patchvet " + std::string(Version()));
  app.require_subcommand(0, 1);
  app.footer(
      "Exit codes: 0 accepted, 1 rejected, 2 bad call or setting, 3 needs review, 4 inconclusive.");

  CLI::App& verify = *app.add_subcommand("verify", "Judge a patch, or several at once");
  AddPatch(verify, out, "A file, or - for standard input (default: the uncommitted work)");
  verify
      .add_option_function<uint32_t>(
          "--jobs", [&out](uint32_t count) { out.options.set_jobs(count); },
          "How many patches to judge at once (default: one for each core)")
      ->type_name("N");
  CLI::App& check = *app.add_subcommand("check", "Read the edit and run the static gates only");
  AddPatch(check, out, "A file, or - for standard input (default: the uncommitted work)")
      ->expected(0, 1);
  CLI::App& apply =
      *app.add_subcommand("apply", "Write an edit to the working tree, whole or not at all");
  AddPatch(apply, out, "A file, or - for standard input")->expected(1)->required();
  apply.add_flag_callback(
      "--dry-run", [&out] { out.request.set_dry_run(true); }, "Show the result, and write nothing");
  CLI::App& run = *app.add_subcommand(
      "run", "Run one command in the sandbox, on a throw-away copy of the project");
  std::vector<std::string> command;
  run.add_option("COMMAND", command, "The program and its arguments, after --")->type_name("");
  run.footer(
      "Exits as the command did, with 124 on a time-out, and with 125 if the sandbox failed.");

  CLI::App& solve = AddSolve(app, out);
  CLI::App& doctor =
      *app.add_subcommand("doctor", "Show what this host can enforce, and what was detected");
  AddText(doctor, "--test-command", "CMD", out.request.mutable_test_command(),
          "How to run the tests (default: detected)");
  CLI::App& trust = *app.add_subcommand(
      "trust", "Grant what the project's patchvet.toml asks for, until it changes");
  AddText(trust, "--base", "REV", out.request.mutable_base(),
          "The revision that has the file (default: HEAD)");
  trust.add_flag_callback(
      "--revoke", [&out] { out.request.set_revoke(true); }, "Take the grant back");
  AddCache(app, out);

  for (CLI::App* job : {&verify, &solve, &check, &apply, &run, &doctor, &trust})
    AddCommon(*job, out);
  for (CLI::App* job : {&verify, &solve, &check, &run, &doctor}) AddSandbox(*job, out);
  for (CLI::App* job : {&verify, &solve, &check}) AddJudging(*job, out);

  // What follows `--` goes around the parser, which would read "[a,b]" as a list.
  char** const end = argv + argc;
  char** const dashes = std::find_if(argv, end, [](std::string_view word) { return word == "--"; });
  try {
    app.parse(static_cast<int>(dashes - argv), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitBadCall;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kExitBadCall;
  }
  out.job = app.get_subcommands().front()->get_name();
  std::vector<std::string>& operands = run.parsed() ? command : out.patches;
  if (dashes != end) operands.insert(operands.end(), dashes + 1, end);
  out.request.mutable_command()->Add(command.begin(), command.end());
  return out;
}

}  // namespace patchvet::cli
