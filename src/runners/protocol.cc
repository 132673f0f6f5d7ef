#include "runners/protocol.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/numbers.h>

#include "base/path.h"
#include "base/text.h"
#include "runners/ending.h"
#include "runners/reports/result_details.h"

namespace patchvet {
namespace {

using nlohmann::json;
using v1::Failure;
using v1::TestStatus;

constexpr uint64_t kMemoryOfAWorker = uint64_t{512} << 20;
// Watching for a hang costs a thread in each process, so long runs leave that to their reruns.
constexpr std::chrono::seconds kLongestWatchedRun(60);
constexpr size_t kMostUnfinishedEvents = 10'000;

constexpr std::pair<std::string_view, Failure::Value> kFailureKinds[] = {
    {"assertion", Failure::ASSERTION},   {"build", Failure::BUILD},
    {"dependency", Failure::DEPENDENCY}, {"exit", Failure::CRASH},
    {"limit", Failure::RESOURCE_LIMIT},  {"timeout", Failure::TIMEOUT},
};

TestStatus::Value StatusOf(const Document& event) {
  const std::string& status = event["status"].text;
  return status == "passed"    ? TestStatus::PASSED
         : status == "skipped" ? TestStatus::SKIPPED
                               : TestStatus::FAILED;
}

Failure::Value FailureOf(const Document& event) {
  const std::string& kind = event["kind"].text;
  if (kind == "exit" && event["exit_code"].text == "0") return Failure::TAMPERING;
  for (const auto& [name, failure] : kFailureKinds) {
    if (name == kind) return failure;
  }
  return kind.empty() && event["exception"].text.empty() ? Failure::ASSERTION : Failure::EXCEPTION;
}

double SecondsOf(const Document& number) {
  double seconds = 0;
  return absl::SimpleAtod(number.text, &seconds) && std::isfinite(seconds) ? seconds : 0;
}

std::vector<std::string> PatternsFrom(const std::string& folder,
                                      std::vector<std::string> patterns) {
  for (std::string& pattern : patterns) {
    if (!pattern.starts_with('/')) continue;
    const std::string path = pattern.substr(0, pattern.find("::"));
    pattern.replace(0, path.size(), IsWithin(folder, path) ? "" : RelativePath(path, folder));
  }
  return patterns;
}

// Empty, which asks for all tests, where an id cannot be a line.
std::string AsLines(const std::vector<std::string>& ids) {
  const auto fits = [](const std::string& id) { return !id.empty() && !Contains(id, "\n"); };
  return !ids.empty() && std::ranges::all_of(ids, fits) ? Join(ids, "\n") + '\n' : "";
}

}  // namespace

ProtocolRun::ProtocolRun(const TestEnvironment& environment, const RunRequest& request)
    : policy(environment.policy), collector(environment, request) {
  Limits& limits = policy.limits;
  limits.wall = request.timeout.value_or(limits.wall);
  const std::chrono::milliseconds limit = std::min(limits.wall, limits.cpu.value_or(limits.wall));
  const auto stack_at = std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::system_clock::now().time_since_epoch() + limit * 2 / 3);
  const std::string folder = JoinPath(environment.root, environment.project);
  orders = {
      {"project", environment.project},
      {"only", PatternsFrom(folder, request.selection.only)},
      {"required", PatternsFrom(folder, request.selection.required)},
      {"exact", request.selection.exact},
      {"tolerated", request.fail_fast_except ? json(*request.fail_fast_except) : json()},
      {"canary", request.canary},
      {"list_only", false},
      {"avoid", json::array()},
      {"stack_at", limit <= kLongestWatchedRun || request.timeout ? stack_at.count() : 0},
      {"workers", std::max<uint64_t>(limits.memory / kMemoryOfAWorker, 2)},
  };
}

absl::StatusOr<SandboxedProcess> ProtocolRun::Run(std::vector<std::string> argv,
                                                  const std::vector<std::string>& env,
                                                  const Starter& start) {
  const TestEnvironment& environment = collector.environment();
  Command command = environment.CommandOn(collector.request().changes, std::move(argv));
  const auto give = [&](std::string_view variable, std::string_view name, const File& file) {
    command.writes.push_back({JoinPath(kSandboxRunFolder, name), &file});
    command.env.push_back(fmt::format("{}={}", variable, command.writes.back().path));
  };
  const File all_orders{.content = orders.dump(-1, ' ', false, json::error_handler_t::replace)};
  const File tests{.content = AsLines(collector.request().selection.exact)};
  give("PATCHVET_ORDERS", "orders.json", all_orders);
  give(kTestsVariable, "tests", tests);
  command.env.push_back(fmt::format("PATCHVET_REPORT={}", kSandboxReportPipe));
  command.env.push_back("PATCHVET_WORKSPACE=" + environment.root);
  command.env.insert(command.env.end(), env.begin(), env.end());

  Collector::Launch launch{.on_line = [this](std::string_view line) {
    heard_ = true;
    Read(line);
  }};
  if (start) launch.start = [&] { return start(command); };
  return collector.Run(policy, command, launch);
}

void ProtocolRun::Read(std::string_view line) {
  if (!unreadable_.empty() || Trim(line).empty()) return;
  const Document event = ParseJson(line).value_or(Document());
  if (event["event"].text.empty() || parts_.size() > kMostUnfinishedEvents) {
    unreadable_ = Abbreviate(line, 200);
  } else if (event["event"].text != "part") {
    Handle(event);
  } else {
    const std::string& worker = event["worker"].text;
    parts_[worker] += event["text"].text;
    if (event["more"].text == "true") return;
    const std::string whole = std::move(parts_.extract(worker).mapped());
    // Not by Read, where parts within parts would recurse as deeply as a run likes.
    const Document joined = ParseJson(whole).value_or(Document());
    if (joined.present) return Handle(joined);
    unreadable_ = "parts of " + Abbreviate(whole, 200);
  }
}

void ProtocolRun::Handle(const Document& event) {
  const std::string& kind = event["event"].text;
  const std::string& worker = event["worker"].text;
  SuiteRun& suite = collector.suite();
  if (kind == "cause") {
    collector.SetCause(worker, Describe(event));
  } else if (kind == "stack") {
    collector.SetStack(worker, Describe(event));
  } else if (kind == "unhandled") {
    collector.AddUnhandled(Describe(event));
  } else if (kind == "elsewhere") {
    suite.add_imported_elsewhere(event["path"].text);
  } else if (kind == "root") {
    suite.set_id_root(
        ToValidUtf8(NormalPath(JoinPath(collector.environment().root, event["path"].text))));
  } else if (kind == "reach" && collector.request().tracing != Tracing::kNone) {
    TakeReach(event);
  } else if (kind == "environment") {
    ForEachResult(suite, [&](v1::TestResult& result) {
      if (result.status() == TestStatus::FAILED && result.message() == event["message"].text) {
        result.set_failure(Failure::ENVIRONMENT);
      }
    });
  } else {
    HandleProgress(kind, worker, event);
  }
}

void ProtocolRun::HandleProgress(const std::string& kind, const std::string& worker,
                                 const Document& event) {
  const std::string& id = event["id"].text;
  collector.NoteProgress(worker);
  if (kind == "enter") {
    collector.Enter(worker, id);
  } else if (kind == "end") {
    collector.Close(worker);
  } else if (kind == "listed") {
    TakeList(event);
  } else if (kind == "start") {
    collector.Start(id, worker);
  } else if (kind == "result") {
    TakeResult(worker, event);
  } else if (kind == "problem") {
    collector.AddProblem(id, Describe(event));
  } else if (kind == "canary") {
    awaits_canary_ = false;
    collector.RecordCanary(StatusOf(event));
  }
}

void ProtocolRun::TakeList(const Document& event) {
  SuiteRun& suite = collector.suite();
  suite.set_listed(true);
  for (const Document& id : event["ids"].items) collector.List(id.text);
  for (const Document& file : event["files"].items) (*suite.mutable_files())[file.key] = file.text;
  for (const Document& hashes : event["examples"].items) {
    (*suite.mutable_examples())[hashes.key] = hashes.text;
  }
  awaits_canary_ |= event["canary"].text == "true";
  if (event["complete"].text == "true") collector.KillAtFailure();
}

void ProtocolRun::TakeResult(const std::string& worker, const Document& event) {
  const v1::TestResult result = Describe(event);
  const v1::TestResult* known = collector.Find(result.id());
  if (known != nullptr && known->status() == TestStatus::FAILED) {
    if (result.status() == TestStatus::FAILED) collector.AddFurtherFailure(result);
  } else if (const std::string& code = event["code"].text; !code.empty()) {
    (*collector.suite().mutable_code_hashes())[result.id()] = code;
  }
  collector.Record(result, worker);
}

void ProtocolRun::TakeReach(const Document& event) {
  runners::Reach& reach = *collector.suite().mutable_reach() = {};
  for (const Document& id : event["tests"].items) reach.add_tests(id.text);
  for (const Document& test : event["opaque"].items) reach.add_opaque(test.Number());
  for (const Document& row : event["functions"].items) {
    runners::Reach::Function& function = *reach.add_functions();
    function.set_path(NormalPath(row.At(0).text));
    function.set_first_line(row.At(1).Number());
    function.set_last_line(row.At(2).Number());
    function.set_shared(row.At(3).text == "true");
    for (const Document& test : row.At(4).items) function.add_tests(test.Number());
  }
}

v1::TestResult ProtocolRun::Describe(const Document& event) {
  v1::TestResult result;
  result.set_id(event["id"].text);
  result.set_status(StatusOf(event));
  result.set_failure(result.status() == TestStatus::FAILED ? FailureOf(event) : Failure::NONE);
  result.set_seconds(SecondsOf(event["seconds"]));
  result.set_cpu_seconds(SecondsOf(event["cpu_seconds"]));
  result.set_exception(Abbreviate(event["exception"].text, 200));
  result.set_message(Abbreviate(event["message"].text, 16000));
  if (result.failure() == Failure::TAMPERING) {
    result.mutable_message()->append(" ended the run before its tests had reported");
  }

  SourcePlaces& places = collector.places();
  if (const Document& trace = event["trace"]; trace.present) {
    places.AddFramesFromText(trace.text, collector.environment().project, result);
  }
  for (const Document& frame : event["frames"].items) {
    places.AddFrame({frame.At(0).text, frame.At(1).Number()}, frame.At(2).text, result);
  }
  // An event gives the place of each failed check, or else its own labels.
  std::vector<std::string> lines;
  for (const Document& check : event["checks"].items) {
    if (lines.size() == kMostFailedChecks) break;
    const std::optional<std::string> file = places.FileInTree(check.At(0).text);
    lines.emplace_back(file ? places.Line(*file, check.At(1).Number()) : "");
  }
  SetFailedChecks(lines, result, event["soft"].text == "true");
  for (const Document& label : event["failed_subtests"].items) {
    result.add_failed_subtests(Abbreviate(label.text, 1000));
  }
  return result;
}

SuiteRun ProtocolRun::Finish(Collector::Ending ending) && {
  SuiteRun& suite = collector.suite();
  const v1::RunResult& run = suite.run();
  const int code = run.exit_code();
  const bool ended = !collector.IsAtWork();
  suite.set_listed(unreadable_.empty() &&
                   (suite.listed() || !suite.results().empty() || (heard_ && ended)));
  ending.started |= heard_;
  if (collector.failed_fast()) return std::move(collector).Finish(ending);

  if (const std::optional<v1::TestResult> forced = ForcedEnding(run, policy.limits)) {
    if (ended) collector.AddProblem("", *forced);
  } else if (!unreadable_.empty()) {
    const v1::TestResult failure = FailureWithOutput(
        Failure::TAMPERING,
        "something other than the test runner wrote to its report, and it is no event: " +
            unreadable_,
        run);
    if (!collector.Blame(failure)) collector.AddProblem("", failure);
  } else if (!heard_ && code != 0 && !collector.AnyFailed()) {
    const std::string what =
        fmt::format("the command exited with {} before any test started", code);
    collector.AddProblem("", FailureWithOutput(Failure::ENVIRONMENT, what, run));
  } else if (ended && code == 0 && !collector.AllReported() && !collector.AnyFailed()) {
    collector.AddProblem("", FailureWithOutput(Failure::TAMPERING, EarlyExit(0).message(), run));
  } else if (ended && code == 0 && collector.AllReported() && awaits_canary_) {
    collector.RecordCanary(TestStatus::NOT_RUN);
  }
  return std::move(collector).Finish(ending);
}

}  // namespace patchvet
