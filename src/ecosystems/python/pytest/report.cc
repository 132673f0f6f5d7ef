#include "ecosystems/python/pytest/report.h"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "runners/ending.h"

namespace patchvet {
namespace {

using nlohmann::json;
using v1::Failure;
using v1::TestStatus;

// A million tests report about half of this.
constexpr size_t kLongestReport = 512 << 20;
constexpr size_t kLongestEvent = 128 << 20;
constexpr int kMostUnhandled = 5000;
constexpr int kNoTestsCollected = 5;

// The library's destructor and copies recurse, so depth is bounded before anything is built.
bool IsShallow(int depth, json::parse_event_t /*event*/, json& /*value*/) {
  if (depth > 4) throw std::length_error("too deep");
  return true;
}

}  // namespace

std::string PytestOrders(const Workbench& bench, const RunRequest& request,
                         const std::vector<std::string>& changed_modules,
                         const std::vector<std::string>& barren_folders) {
  const auto in_tree = [&](std::vector<std::string> patterns) {
    for (std::string& pattern : patterns) {
      const size_t end = std::min(pattern.find("::"), pattern.size());
      if (pattern.starts_with('/')) {
        pattern.replace(0, end, RelativePath(pattern.substr(0, end), bench.root));
      }
    }
    return patterns;
  };
  const json orders = {
      {"pipe", kSandboxReportPipe},
      {"checkout", Split(bench.root, '/')},
      {"only", in_tree(request.selection.only)},
      {"required", in_tree(request.selection.required)},
      {"exact", request.selection.exact},
      {"tolerated", request.fail_fast_except ? json(*request.fail_fast_except) : json()},
      {"modules", changed_modules},
      {"plant", request.plant},
      {"shortcuts", bench.fast},
      {"barren", barren_folders},
      {"calls", request.tracing == Tracing::kNone       ? ""
                : request.tracing == Tracing::kAllCalls ? "all"
                                                        : "first"},
      // The watchdog is a thread, which a test could notice, so only the rerun of a hang has one.
      {"trace_every",
       request.timeout ? std::chrono::duration<double>(*request.timeout).count() / 5 : 0},
  };
  // The sandbox can translate a path only where no escapes are in it.
  return orders.dump(-1, ' ', false, json::error_handler_t::replace) + '\n' + bench.root;
}

void PytestReport::Read(std::string_view bytes) {
  bytes_read_ += bytes.size();
  unreadable_ |= bytes_read_ > kLongestReport || pending_.size() > kLongestEvent;
  while (!unreadable_ && !bytes.empty()) {
    const size_t end = bytes.find('\n');
    pending_ += bytes.substr(0, end);
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    try {
      Handle(json::parse(pending_, IsShallow));
    } catch (const json::exception&) {
      unreadable_ = true;
    } catch (const std::length_error&) {
      unreadable_ = true;
    }
    pending_.clear();
  }
}

void PytestReport::Handle(const json& event) {
  const std::string kind = event.at("event");
  if (kind == "session") {
    ++sessions_;
    suite_.set_id_root(
        ToValidUtf8(NormalPath(JoinPath(bench_.root, event.at("root").get<std::string>()))));
  } else if (kind == "loading") {
    loading_ = event.at("id");
  } else if (kind == "problem") {
    v1::TestResult& problem = *suite_.add_problems();
    const std::string id = event.at("id");
    problem.set_id(id == "." ? "" : id);
    problem.set_status(event.value("status", "") == "skipped" ? TestStatus::SKIPPED
                                                              : TestStatus::FAILED);
    Describe(event, problem);
  } else if (kind == "listed") {
    suite_.set_listed(true);
    loading_.clear();
    for (const json& listed : event.at("ids")) {
      const std::string id = listed;
      if (!index_.emplace(id, suite_.results_size()).second) continue;
      suite_.add_results()->set_id(id);
      suite_.mutable_results()->rbegin()->set_status(TestStatus::NOT_RUN);
    }
    for (const json& id : event.at("planted")) planted_.try_emplace(id, TestStatus::NOT_RUN);
    for (const auto& [id, hashes] : event.at("examples").items()) {
      (*suite_.mutable_examples())[id] = hashes.get<std::string>();
    }
  } else if (kind == "start") {
    running_since_ = std::chrono::steady_clock::now();
    const auto found = index_.find(event.at("id"));
    running_ = found == index_.end() ? -1 : found->second;
    const bool is_new = running_ >= 0 && suite_.results(running_).status() == TestStatus::NOT_RUN;
    if (is_new && request_.on_progress) {
      request_.on_progress(found->first, done_, index_.size());
    }
  } else if (kind == "result") {
    TakeResult(event);
  } else if (kind == "unhandled" && suite_.unhandled_size() < kMostUnhandled) {
    v1::TestResult& error = *suite_.add_unhandled();
    error.set_id(event.at("id").get<std::string>());
    error.set_status(TestStatus::FAILED);
    Describe(event, error);
  } else if (kind == "reach" && request_.tracing != Tracing::kNone) {
    TakeReach(event);
  } else if (kind == "finish") {
    ++finished_sessions_;
    for (const json& path : event.at("elsewhere")) {
      suite_.add_imported_elsewhere(path.get<std::string>());
    }
    for (const json& module : event.at("unreachable")) BlameTheHostFor(module);
  }
}

// The module is in the tree, so the fault is with the import path.
void PytestReport::BlameTheHostFor(const std::string& module) {
  const std::string message = fmt::format("No module named '{}'", module);
  for (auto* results : {suite_.mutable_results(), suite_.mutable_problems()}) {
    for (v1::TestResult& result : *results) {
      if (result.failure() == Failure::EXCEPTION && result.message() == message) {
        result.set_failure(Failure::ENVIRONMENT);
      }
    }
  }
}

void PytestReport::TakeResult(const json& event) {
  const std::string id = event.at("id");
  const std::string word = event.at("status");
  const TestStatus::Value status = word == "passed"    ? TestStatus::PASSED
                                   : word == "skipped" ? TestStatus::SKIPPED
                                                       : TestStatus::FAILED;
  running_ = -1;
  if (const auto planted = planted_.find(id); planted != planted_.end()) planted->second = status;
  const auto found = index_.find(id);
  if (found == index_.end()) return;
  v1::TestResult& result = *suite_.mutable_results(found->second);
  if (result.status() == TestStatus::NOT_RUN) ++done_;
  if (result.status() == TestStatus::FAILED) return;  // Nothing said later takes that back.
  result.set_status(status);
  result.set_seconds(event.at("seconds").get<double>());
  result.set_cpu_seconds(event.at("cpu_seconds").get<double>());
  Describe(event, result);
  if (const std::string code = event.value("code", ""); !code.empty()) {
    (*suite_.mutable_code_hashes())[result.id()] = code;
  }
}

void PytestReport::TakeReach(const json& event) {
  runners::Reach reach;
  for (const json& id : event.at("tests")) reach.add_tests(id.get<std::string>());
  for (const json& test : event.at("opaque")) reach.add_opaque(test);
  for (const json& row : event.at("functions")) {
    runners::Reach::Function& function = *reach.add_functions();
    function.set_path(NormalPath(row.at(0).get<std::string>()));
    function.set_first_line(row.at(1));
    function.set_last_line(row.at(2));
    function.set_shared(row.at(3));
    for (const json& test : row.at(4)) function.add_tests(test);
  }
  *suite_.mutable_reach() = std::move(reach);
}

void PytestReport::Describe(const json& event, v1::TestResult& result) {
  result.set_exception(Abbreviate(event.value("exception", ""), 200));
  result.set_message(Abbreviate(event.value("message", ""), 16000));
  result.clear_frames();
  for (const json& frame : event.value("frames", json::array())) {
    AddFrame(NormalPath(JoinPath(bench_.root, frame.at(0).get<std::string>())), frame.at(1),
             frame.at(2).get<std::string>(), result);
  }
  result.clear_failed_subtests();
  for (const json& label : event.value("failed_subtests", json::array())) {
    result.add_failed_subtests(label.get<std::string>());
  }
  if (result.status() != TestStatus::FAILED) return result.set_failure(Failure::NONE);

  const std::string kind = event.value("kind", "");
  const std::string module = event.value("module", "");
  result.set_failure(kind == "assertion"                            ? Failure::ASSERTION
                     : kind == "limit"                              ? Failure::RESOURCE_LIMIT
                     : kind == "exit"                               ? Failure::CRASH
                     : !module.empty() && !ProjectHasModule(module) ? Failure::DEPENDENCY
                                                                    : Failure::EXCEPTION);
}

bool PytestReport::ProjectHasModule(std::string_view name) const {
  const std::string top(name.substr(0, name.find('.')));
  const auto is_it = [&](const std::string& path) {
    return path.ends_with(".py") && (HasComponent(path, top) || BaseName(path) == top + ".py");
  };
  return std::ranges::any_of(bench_.base.Paths(), is_it) ||
         std::ranges::any_of(patched_.Paths(), is_it);
}

void PytestReport::AddFrame(std::string_view path, uint32_t line, std::string_view function,
                            v1::TestResult& result) {
  constexpr int kMostFrames = 16;
  if (!IsWithin(path, bench_.root) || result.frames_size() == kMostFrames) return;
  const std::string in_tree = RelativePath(NormalPath(path), bench_.root);
  const auto [source, is_new] = sources_.try_emplace(in_tree);
  if (is_new) source->second = patched_.Read(in_tree).value_or(File{}).content;
  if (source->second.empty()) return;

  v1::Frame& frame = *result.add_frames();
  frame.set_path(ToValidUtf8(in_tree));
  frame.set_line(line);
  frame.set_function(Abbreviate(function, 200));
  const std::vector<std::string_view> lines = Lines(source->second);
  if (line >= 1 && line <= lines.size()) frame.set_source_line(Abbreviate(lines[line - 1], 400));
}

// The interpreter prints each thread's stack on a fatal signal, and when the watchdog barks: the
// main thread last, and the innermost frame first.
void PytestReport::AddPrintedStack(std::string_view heading, v1::TestResult& result) {
  static const LazyRE2 kFrame = {R"re(  File "(.*)", line (\d+) in (.*))re"};
  const std::string& printed = suite_.run().stderr();
  const size_t start = printed.rfind(heading);
  if (start == std::string::npos) return;
  for (const std::string_view text : Lines(std::string_view(printed).substr(start + 1))) {
    std::string path;
    uint32_t line = 0;
    std::string function;
    if (text.empty()) break;
    if (RE2::FullMatch(std::string(text), *kFrame, &path, &line, &function)) {
      AddFrame(path, line, function, result);
    }
  }
  std::reverse(result.mutable_frames()->begin(), result.mutable_frames()->end());
}

std::optional<v1::TestResult> PytestReport::UnreportedFailure(const Limits& limits) {
  const v1::RunResult& run = suite_.run();
  if (std::optional<v1::TestResult> ending = ForcedEnding(run, limits)) {
    if (ending->failure() == Failure::CRASH) AddPrintedStack("Current thread ", *ending);
    if (ending->failure() == Failure::TIMEOUT) AddPrintedStack("\nThread 0x", *ending);
    return ending;
  }
  if (unreadable_) {
    return FailureWithOutput(Failure::TAMPERING, "something other than pytest wrote to its report",
                             run);
  }
  const auto count = [&](TestStatus::Value status) {
    return std::ranges::count(suite_.results(), status, &v1::TestResult::status);
  };
  const bool finished = sessions_ > 0 && finished_sessions_ >= sessions_ && suite_.listed();
  if (run.exit_code() == 0) {
    if (finished && count(TestStatus::NOT_RUN) == 0) return std::nullopt;
    return FailureWithOutput(Failure::TAMPERING,
                             "the run exited with 0 before its tests had reported", run);
  }

  const std::string exited = fmt::format("pytest exited with {}", run.exit_code());
  if (sessions_ == 0) {
    return FailureWithOutput(Failure::ENVIRONMENT, exited + " before it started", run);
  }
  const bool explained =
      count(TestStatus::FAILED) > 0 ||
      std::ranges::count(suite_.problems(), TestStatus::FAILED, &v1::TestResult::status) > 0;
  if (finished && (explained || run.exit_code() == kNoTestsCollected)) return std::nullopt;
  const auto ended_the_run = [](const v1::TestResult& problem) { return problem.id().empty(); };
  if (std::ranges::any_of(suite_.problems(), ended_the_run)) return std::nullopt;
  return finished ? FailureWithOutput(Failure::EXCEPTION, exited + " although no test failed", run)
                  : FailureWithOutput(
                        running_ >= 0 || !loading_.empty() ? Failure::CRASH : Failure::EXCEPTION,
                        exited + " before its end", run);
}

void PytestReport::WeighPlanted() {
  const auto any = [&](TestStatus::Value status) {
    return std::ranges::any_of(planted_, [&](const auto& test) { return test.second == status; });
  };
  const bool all_reported =
      finished_sessions_ > 0 &&
      std::ranges::count(suite_.results(), TestStatus::NOT_RUN, &v1::TestResult::status) == 0;
  if (any(TestStatus::PASSED)) {
    suite_.set_planted(TestStatus::PASSED);
  } else if (any(TestStatus::FAILED)) {
    suite_.set_planted(TestStatus::FAILED);
  } else if (any(TestStatus::NOT_RUN) && all_reported && suite_.run().exit_code() == 0) {
    suite_.set_planted(TestStatus::NOT_RUN);
  }
}

SuiteRun PytestReport::Finish(v1::RunResult run, const Limits& limits) && {
  *suite_.mutable_run() = std::move(run);
  WeighPlanted();
  if (std::optional<v1::TestResult> failure = UnreportedFailure(limits)) {
    if (running_ >= 0) {
      failure->set_id(suite_.results(running_).id());
      failure->set_seconds(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - running_since_).count());
      *suite_.mutable_results(running_) = *std::move(failure);
    } else {
      if (!loading_.empty()) {
        failure->mutable_message()->insert(0, "while loading " + loading_ + ": ");
      }
      *suite_.add_problems() = *std::move(failure);
    }
  }

  // A refused fork reaches the test as an ordinary exception.
  for (v1::TestResult& result : *suite_.mutable_results()) {
    const bool refused = result.exception() == "BlockingIOError" ||
                         Contains(result.message(), "can't start new thread");
    if (refused && result.failure() == Failure::EXCEPTION) {
      const auto& violations = suite_.run().violations();
      const auto limit = std::find_if(violations.rbegin(), violations.rend(), IsLimit);
      if (limit != violations.rend()) {
        result.set_failure(Failure::RESOURCE_LIMIT);
        result.mutable_message()->append("; the run " + limit->message());
      }
    }
  }
  return std::move(suite_);
}

}  // namespace patchvet
