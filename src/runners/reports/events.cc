#include "runners/reports/events.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <absl/strings/numbers.h>

#include "base/text.h"
#include "runners/ending.h"
#include "runners/reports/result_details.h"

namespace patchvet {
namespace {

using v1::Failure;
using v1::TestStatus;

constexpr size_t kLongestReport = 512 << 20;
constexpr size_t kLongestEvent = 64 << 20;
constexpr size_t kLongestEventLine = 64 << 10;
constexpr size_t kMostWriters = 200'000;
constexpr int kMostUnhandled = 200;

constexpr std::pair<std::string_view, Failure::Value> kFailures[] = {
    {"assertion", Failure::ASSERTION},  {"build", Failure::BUILD},     {"exit", Failure::CRASH},
    {"limit", Failure::RESOURCE_LIMIT}, {"timeout", Failure::TIMEOUT},
};

Failure::Value FailureOf(const Document& event) {
  const std::string& kind = event["kind"].text;
  if (kind == "exit" && event["exit_code"].text == "0") return Failure::TAMPERING;
  for (const auto& [name, failure] : kFailures) {
    if (name == kind) return failure;
  }
  return event["dependency"].text == "true" ? Failure::DEPENDENCY : Failure::EXCEPTION;
}

double SecondsOf(const Document& number) {
  double seconds = 0;
  return absl::SimpleAtod(number.text, &seconds) && std::isfinite(seconds) ? seconds : 0;
}

std::string_view ProcessOf(std::string_view writer) { return writer.substr(0, writer.rfind('.')); }

bool AnyIs(const auto& results, TestStatus::Value status) {
  return std::ranges::count(results, status, &v1::TestResult::status) > 0;
}

// For a process that said nothing as it went. A shell turns a signal into an exit code.
v1::TestResult SilentDeath(const v1::RunResult& run) {
  if (run.exit_code() == 0) {
    return FailureWithOutput(Failure::TAMPERING,
                             "the run exited with 0 before its tests had reported", run);
  }
  if (Contains(run.stderr() + run.stdout(), "JavaScript heap out of memory")) {
    return FailureWithOutput(Failure::RESOURCE_LIMIT, "Node ran out of memory", run);
  }
  const char* signal = run.exit_code() > 128 ? sigabbrev_np(run.exit_code() - 128) : nullptr;
  return FailureWithOutput(
      Failure::CRASH,
      signal != nullptr ? fmt::format("killed by SIG{}", signal) : "its process died", run);
}

}  // namespace

void EventReport::Read(std::string_view bytes) {
  bytes_read_ += bytes.size();
  unreadable_ |= bytes_read_ > kLongestReport || pending_.size() > kLongestEventLine;
  while (!unreadable_ && !bytes.empty()) {
    const size_t end = bytes.find('\n');
    pending_ += bytes.substr(0, end);
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    ReadLine(pending_);
    pending_.clear();
  }
}

void EventReport::ReadLine(std::string_view line) {
  const size_t space = line.find(' ');
  const std::string_view mark = space == std::string_view::npos ? "" : line.substr(space + 1, 1);
  unreadable_ = (mark != "." && mark != "+") || writers_.size() > kMostWriters;
  if (unreadable_) return;
  const std::string_view name = line.substr(0, space);
  Writer& writer = writers_[std::string(name)];
  writer.unfinished += line.substr(space + 2);
  unreadable_ = writer.unfinished.size() > kLongestEvent;
  if (mark == "+") return;
  const std::optional<Document> event = ParseJson(std::exchange(writer.unfinished, ""));
  unreadable_ |= !event;
  if (event) Handle(*event, name, writer);
}

void EventReport::Handle(const Document& event, std::string_view name, Writer& writer) {
  const std::string& kind = event["event"].text;
  const std::string& id = event["id"].text;
  if (kind == "cause") {
    writer.cause = Describe(event);
    return;
  }
  if (kind == "unhandled") return TakeUnhandled(event);
  writer.cause.reset();
  writer.since = Clock::now();
  stacks_.erase(std::string(ProcessOf(name)));
  if (kind == "stack") {
    stacks_[std::string(ProcessOf(name))] = Describe(event);
  } else if (kind == "enter") {
    writer.open = true;
    writer.place = id;
  } else if (kind == "close") {
    writer.open = false;
  } else if (kind == "listed") {
    TakeList(event);
  } else if (kind == "start") {
    std::erase(writer.running, id);
    writer.running.push_back(id);
    if (request_.on_progress) request_.on_progress(id, done_, std::max(index_.size(), done_));
  } else if (kind == "result") {
    TakeResult(event, writer);
  } else if (kind == "problem") {
    *suite_.add_problems() = Describe(event);
  } else if (kind == "planted" && suite_.planted() != TestStatus::PASSED) {
    suite_.set_planted(event["status"].text == "failed" ? TestStatus::FAILED : TestStatus::PASSED);
  } else if (kind == "elsewhere") {
    suite_.add_imported_elsewhere(event["path"].text);
  }
}

void EventReport::TakeList(const Document& event) {
  for (const Document& id : event["ids"].items) ResultOf(id.text);
  for (const Document& file : event["files"].items) (*suite_.mutable_files())[file.key] = file.text;
  for (const Document& hashes : event["examples"].items) {
    (*suite_.mutable_examples())[hashes.key] = hashes.text;
  }
}

v1::TestResult& EventReport::ResultOf(const std::string& id) {
  const auto [entry, is_new] = index_.try_emplace(id, suite_.results_size());
  if (is_new) {
    v1::TestResult& added = *suite_.add_results();
    added.set_id(id);
    added.set_status(TestStatus::NOT_RUN);
  }
  return *suite_.mutable_results(entry->second);
}

// A command may run a test several times. A failure then outweighs a pass, and a pass a skip.
void EventReport::TakeResult(const Document& event, Writer& writer) {
  v1::TestResult told = Describe(event);
  std::erase(writer.running, told.id());
  v1::TestResult& result = ResultOf(told.id());
  if (result.status() == TestStatus::NOT_RUN) ++done_;
  if (result.status() == TestStatus::FAILED ||
      (result.status() == TestStatus::PASSED && told.status() == TestStatus::SKIPPED)) {
    return;
  }
  result = std::move(told);
  if (const std::string& code = event["code"].text; !code.empty()) {
    (*suite_.mutable_code_hashes())[result.id()] = code;
  }
}

void EventReport::TakeUnhandled(const Document& event) {
  v1::TestResult error = Describe(event);
  const auto is_known = [&](const v1::TestResult& known) {
    return known.id() == error.id() && known.message() == error.message();
  };
  if (suite_.unhandled_size() < kMostUnhandled &&
      std::ranges::none_of(suite_.unhandled(), is_known)) {
    *suite_.add_unhandled() = std::move(error);
  }
}

// The hooks tell of an error when it is thrown, before the runner has made anything of it.
void EventReport::DropUnhandledThatFailed() {
  const auto failed_something = [&](const v1::TestResult& error) {
    const auto shows_it = [&](const v1::TestResult& result) {
      return result.status() == TestStatus::FAILED && result.exception() == error.exception() &&
             result.message().ends_with(error.message());
    };
    return std::ranges::any_of(suite_.results(), shows_it) ||
           std::ranges::any_of(suite_.problems(), shows_it);
  };
  auto& errors = *suite_.mutable_unhandled();
  errors.erase(std::remove_if(errors.begin(), errors.end(), failed_something), errors.end());
}

// An event gives the place of each failed check, or else its own labels.
void EventReport::DescribeChecks(const Document& event, v1::TestResult& result) {
  std::vector<std::string> lines;
  for (const Document& check : event["checks"].items) {
    if (lines.size() == kMostFailedChecks) break;
    v1::TestResult place;
    frames_.Add(check.At(0).text, check.At(1).Number(), "", place);
    lines.push_back(place.frames().empty() ? "" : place.frames(0).source_line());
  }
  SetFailedChecks(lines, result, event["soft"].text == "true");
  for (const Document& label : event["failed_subtests"].items) {
    result.add_failed_subtests(Abbreviate(label.text, 1000));
  }
}

v1::TestResult EventReport::Describe(const Document& event) {
  v1::TestResult result;
  const std::string& status = event["status"].text;
  result.set_id(event["id"].text);
  result.set_status(status == "passed"    ? TestStatus::PASSED
                    : status == "skipped" ? TestStatus::SKIPPED
                                          : TestStatus::FAILED);
  result.set_failure(result.status() == TestStatus::FAILED ? FailureOf(event) : Failure::NONE);
  result.set_exception(Abbreviate(event["exception"].text, 200));
  result.set_message(Abbreviate(event["message"].text, 16000));
  if (result.failure() == Failure::TAMPERING) {
    result.mutable_message()->append(" ended the run before its tests had reported");
  }
  result.set_seconds(SecondsOf(event["seconds"]));
  result.set_cpu_seconds(SecondsOf(event["cpu_seconds"]));
  DescribeChecks(event, result);
  for (const Document& frame : event["frames"].items) {
    frames_.Add(frame.At(0).text, frame.At(1).Number(), frame.At(2).text, result);
  }
  return result;
}

bool EventReport::WasCutShort() const {
  return std::ranges::any_of(writers_, [](const auto& writer) { return writer.second.open; });
}

// A runner's main process only waits for its workers. A limit ends all of those at once, and is the
// fault of the one that has been stuck for longest, and of any that was stuck for most of the run.
std::vector<std::string> EventReport::WritersAtFault(bool forced) const {
  std::vector<std::string> names;
  std::vector<std::string> waiting;
  for (const auto& [name, writer] : writers_) {
    const bool waits = writer.place.empty() && writer.running.empty();
    if (writer.open) (waits ? waiting : names).push_back(name);
  }
  if (names.empty() && !waiting.empty()) return {waiting.front()};
  if (!forced || names.empty()) return names;
  const auto since = [&](const std::string& name) { return writers_.at(name).since; };
  const Clock::time_point earliest = since(std::ranges::min(names, {}, since));
  std::erase_if(names, [&](const std::string& name) {
    const std::chrono::duration<double> stuck = Clock::now() - since(name);
    return since(name) != earliest && stuck.count() < suite_.run().seconds() / 2;
  });
  return names;
}

v1::TestResult EventReport::CauseOfDeath(const std::string& name,
                                         const std::optional<v1::TestResult>& forced) const {
  const Writer& writer = writers_.at(name);
  const bool exited = writer.cause && writer.cause->failure() != Failure::EXCEPTION;
  if (writer.cause && (!forced || exited)) {
    const v1::TestResult& cause = *writer.cause;
    if (!cause.frames().empty() || !writer.running.empty()) return cause;
    // The runner gave up by itself, as it does over its settings, and has printed why.
    const bool at_start = writers_.size() == 1 && writer.place.empty() && index_.empty();
    const bool of_the_host = at_start && cause.failure() == Failure::CRASH;
    return FailureWithOutput(of_the_host ? Failure::ENVIRONMENT : cause.failure(), cause.message(),
                             suite_.run());
  }
  v1::TestResult failure = forced ? *forced : SilentDeath(suite_.run());
  if (const auto stack = stacks_.find(ProcessOf(name)); stack != stacks_.end()) {
    *failure.mutable_frames() = stack->second.frames();
  }
  failure.set_seconds(std::chrono::duration<double>(Clock::now() - writer.since).count());
  return failure;
}

void EventReport::Blame(const Writer& writer, v1::TestResult failure) {
  const auto fail = [&](v1::TestResult& result) {
    failure.set_id(result.id());
    if (result.status() != TestStatus::FAILED) result = failure;
  };
  for (const std::string& id : writer.running) {
    if (PatternCovers(id, writer.running.back())) fail(ResultOf(id));
  }
  if (!writer.running.empty()) return;

  // It was loading, or in a hook, which would be the end of these tests again.
  if (!writer.place.empty()) {
    failure.mutable_message()->insert(0, fmt::format("in {}, outside any test: ", writer.place));
    for (v1::TestResult& result : *suite_.mutable_results()) {
      const bool is_left = result.status() == TestStatus::NOT_RUN;
      if (is_left && PatternCovers(writer.place, result.id())) fail(result);
    }
  }
  failure.set_id(writer.place);
  const auto is_known = [&](const v1::TestResult& problem) { return problem.id() == failure.id(); };
  if (std::ranges::none_of(suite_.problems(), is_known)) *suite_.add_problems() = failure;
}

std::optional<v1::TestResult> EventReport::UnreportedFailure() const {
  const v1::RunResult& run = suite_.run();
  if (unreadable_) {
    return FailureWithOutput(Failure::TAMPERING,
                             "something other than the test runner wrote to its report", run);
  }
  if (AnyIs(suite_.results(), TestStatus::FAILED) || AnyIs(suite_.problems(), TestStatus::FAILED)) {
    return std::nullopt;
  }
  if (run.exit_code() == 0) {
    const bool complete = !writers_.empty() && !AnyIs(suite_.results(), TestStatus::NOT_RUN);
    // With a selection, it may be that no process had anything to do.
    const Selection& selection = request_.selection;
    const bool idle = writers_.empty() && !(selection.only.empty() && selection.exact.empty());
    return complete || idle ? std::nullopt : std::optional(SilentDeath(run));
  }
  const std::string exited = fmt::format("the command exited with {}", run.exit_code());
  return writers_.empty()
             ? FailureWithOutput(Failure::ENVIRONMENT, exited + " before any test started", run)
             : FailureWithOutput(Failure::EXCEPTION, exited + " although no test failed", run);
}

SuiteRun EventReport::Finish(v1::RunResult run, const Limits& limits) && {
  *suite_.mutable_run() = std::move(run);
  suite_.set_listed(!writers_.empty() && !unreadable_);
  const std::optional<v1::TestResult> forced = ForcedEnding(suite_.run(), limits);
  const std::vector<std::string> names =
      unreadable_ ? std::vector<std::string>() : WritersAtFault(forced.has_value());
  for (const std::string& name : names) Blame(writers_.at(name), CauseOfDeath(name, forced));
  if (std::optional<v1::TestResult> failure =
          forced && names.empty() ? forced : UnreportedFailure()) {
    *suite_.add_problems() = *std::move(failure);
  }
  DropUnhandledThatFailed();
  return std::move(suite_);
}

}  // namespace patchvet
