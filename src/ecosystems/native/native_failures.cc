#include "ecosystems/native/native_failures.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"
#include "runners/reports/result_details.h"

namespace patchvet {
namespace {

using v1::Failure;

constexpr size_t kKeptOutput = 32 << 10;
constexpr size_t kLongestLine = 2000;
constexpr size_t kShownOutput = 2500;

const LazyRE2 kPlace = {R"((?:^|: |\s)(/.*?\.\w+)[:(](\d+)[:)])"};

std::string From(std::string_view folder, const std::string& path) {
  return path.starts_with('/') ? path : JoinPath(folder, path);
}

v1::TestResult Summary(std::string_view log, const SuiteRun& suite) {
  if (suite.build_errors().empty()) {
    return FailedResult(Failure::BUILD, "the build failed: " + Abbreviate(Trim(log), 2000));
  }
  const v1::Finding& first = suite.build_errors(0);
  const std::string place =
      first.path().empty() ? "" : fmt::format("{}:{}: ", first.path(), first.line());
  return FailedResult(Failure::BUILD,
                      fmt::format("the build failed: {}{}", place, first.message()));
}

std::string_view Tail(std::string_view text, size_t size) {
  if (text.size() <= size) return text;
  text.remove_prefix(text.size() - size);
  return text.substr(text.find('\n') + 1);
}

// A sanitizer's stack, or else the place of the first check that failed.
void AddPrintedFrames(std::string_view output, LiveRun& live, v1::TestResult& result) {
  static const LazyRE2 kStack = {R"(\s*#(\d+) 0x[0-9a-f]+ in (.*) (/.*?):(\d+)(?::\d+)?)"};
  v1::TestResult stack;
  v1::TestResult place;
  for (const std::string_view printed : Lines(output)) {
    const std::string line(printed);
    int depth = 0;
    std::string function;
    std::string path;
    uint32_t number = 0;
    if (RE2::FullMatch(line, *kStack, &depth, &function, &path, &number)) {
      if (depth == 0 && !stack.frames().empty()) break;
      live.AddFrame(path, number, function, stack);
    } else if (place.frames().empty() && RE2::PartialMatch(line, *kPlace, &path, &number)) {
      live.AddFrame(path, number, "", place);
    }
  }
  const auto& frames = (stack.frames().empty() ? place : stack).frames();
  result.mutable_frames()->Add(frames.rbegin(), frames.rend());
}

// The source of each failed check. Where the program gives places, its other lines only explain.
std::vector<std::string> ChecksAt(const std::vector<std::string>& failure_lines, LiveRun& live) {
  std::vector<std::string> checks;
  for (const std::string& line : failure_lines) {
    std::string path;
    uint32_t number = 0;
    if (!RE2::PartialMatch(line, *kPlace, &path, &number)) continue;
    if (const auto file = live.InTree(path)) checks.emplace_back(live.LineOf(*file, number));
  }
  if (checks.empty()) checks.resize(failure_lines.size());
  return checks;
}

}  // namespace

BuildFailure ReadBuildLog(std::string_view log, std::string_view folder, LiveRun& live) {
  static const LazyRE2 kError = {R"((.+?):(\d+):(?:(\d+):)? (?:fatal )?error: (.*))"};
  static const LazyRE2 kUse = {R"((?:In file included from |\s+from )?(.+?):(\d+)[:,].*)"};
  static const LazyRE2 kLink = {
      R"((?:\S*ld[.\w]*: )?(?:(.+?):(\d+): |.*?)((?:undefined (?:reference to|symbol)|multiple definition of|duplicate symbol|cannot find -l)[^;]*).*)"};
  static const LazyRE2 kTarget = {
      R"((?:^FAILED: (?:\[code=\d+\] )?|\*\*\* \[)(?:.*?CMakeFiles/([^/]+)\.dir/|(?:\S*/)?([^/\s:]+) ))"};
  BuildFailure failure;
  std::string used_in;  // The project's last place on the way to an error in a library's header.
  uint32_t used_at = 0;
  for (const std::string_view printed : Lines(log)) {
    const std::string line(printed.substr(0, kLongestLine));
    std::string path;
    std::string number;
    std::string column;
    std::string message;
    const auto value = [](const std::string& digits) {
      uint32_t parsed = 0;
      return RE2::FullMatch(digits, "(.+)", &parsed) ? parsed : 0;
    };
    if (RE2::PartialMatch(line, *kTarget, &path, &message)) {
      failure.targets.insert(ToValidUtf8(path + message));
    } else if (RE2::FullMatch(line, *kError, &path, &number, &column, &message)) {
      const bool is_own = live.InTree(From(folder, path)).has_value();
      live.AddBuildError(is_own ? From(folder, path) : used_in, is_own ? value(number) : used_at,
                         is_own ? value(column) : 0, message);
    } else if (RE2::FullMatch(line, *kLink, &path, &number, &message)) {
      live.AddBuildError(From(folder, path), value(number), 0, message);
    } else if (RE2::FullMatch(line, *kUse, &path, &number) && live.InTree(From(folder, path))) {
      used_in = From(folder, path);
      used_at = value(number);
    }
  }
  failure.result = Summary(log, live.suite());
  return failure;
}

v1::TestResult ReadConfigureLog(std::string_view log, std::string_view folder, bool changes_cmake,
                                LiveRun& live) {
  static const LazyRE2 kError = {
      R"(CMake Error(?: (?:at|in) ([^\n]+?)(?::(\d+))?(?: \(\w+\))?)?:((?:[^\n]*)(?:\n+  [^\n]*)*))"};
  static const LazyRE2 kMissing = {
      "Could NOT find|Could not find a package|[Ff]ailed to clone|downloading .* failed|"
      "(Build|Download) step for .* failed|No CMAKE_\\w+_COMPILER|or higher is required|"
      "required package was not found|packages were not found|Each download failed"};
  re2::StringPiece rest(log.data(), log.size());
  std::string path;
  std::string number;
  std::string message;
  while (RE2::FindAndConsume(&rest, *kError, &path, &number, &message)) {
    RE2::GlobalReplace(&message, R"(\s+)", " ");
    if (RE2::PartialMatch(message, *kMissing)) {
      return FailedResult(changes_cmake ? Failure::DEPENDENCY : Failure::ENVIRONMENT,
                          "CMake lacks something that the project needs. Install it, or fetch it "
                          "with a `command` under [setup] in patchvet.toml:" +
                              message);
    }
    uint32_t line = 0;
    RE2::FullMatch(number, "(.+)", &line);
    live.AddBuildError(From(folder, path), line, 0, Trim(message));
  }
  return Summary(log, live.suite());
}

void TestOutput::Add(std::string_view line) {
  static const LazyRE2 kFailure = {
      R"(^\W*(?i:fail(ed|ure)?\b|not ok\b|error:)|\bFAIL(ED|URE)?\b|: Failure$|: (?i:(fatal )?error)\b|(?i:assertion .*failed))"};
  static const LazyRE2 kTally = {
      R"((?i)(^|[,;|] *)(\d+ (\w+ )?fail(ed|ures?)\b|fail(ed|ures)?:? \d+$))"};
  line = line.substr(0, kLongestLine);
  text_.append(line).append("\n");
  if (text_.size() > 3 * kKeptOutput) text_.erase(kKeptOutput, kKeptOutput);

  const re2::StringPiece piece(line.data(), line.size());
  if (RE2::PartialMatch(piece, *kTally)) {
    has_tally_ = true;
  } else if (RE2::PartialMatch(piece, *kFailure)) {
    ++failure_count_;
    if (failure_lines_.size() < kMostFailedChecks) failure_lines_.emplace_back(line);
    lines_of_failure_ = 5;  // The values often follow.
  } else if (line.starts_with("[pass") || Contains(line, "PASS") || line.starts_with("ok ")) {
    lines_of_failure_ = 0;
  }
  if (lines_of_failure_ > 0 && failures_.size() < kShownOutput) failures_.append(line).append("\n");
  lines_of_failure_ = std::max(0, lines_of_failure_ - 1);
}

v1::TestResult TestOutput::Explain(Failure::Value failure, std::string_view ending,
                                   LiveRun& live) const {
  std::string message(ending);
  // One id may stand for hundreds of checks. The count shows when a failing test got worse.
  if (!ending.empty() && failure_count_ > 0 && !has_tally_) {
    message +=
        fmt::format("; {} failed by its output",
                    failure_count_ == 1 ? "1 check" : fmt::format("{} checks", failure_count_));
  }
  if (text_.size() <= kShownOutput) {
    message.append("\n").append(text_);
  } else if (const size_t report = text_.find("Sanitizer: "); report != std::string::npos) {
    message.append("\n").append(text_, text_.rfind('\n', report) + 1, kShownOutput);
  } else {
    message.append("\n").append(failures_).append("...\n").append(
        Tail(text_, failures_.empty() ? kShownOutput : 300));
  }
  static const LazyRE2 kAssertion = {"Assertion .* failed"};
  static const LazyRE2 kThrown = {"terminate called after throwing an instance of '(.*)'"};
  std::string thrown;
  if (failure == Failure::CRASH && RE2::PartialMatch(text_, *kAssertion)) {
    failure = Failure::ASSERTION;
  } else if (RE2::PartialMatch(text_, *kThrown, &thrown) || Contains(text_, "C++ exception")) {
    if (failure == Failure::CRASH || failure == Failure::ASSERTION) failure = Failure::EXCEPTION;
  } else if (failure == Failure::ASSERTION && Contains(text_, "Sanitizer: ")) {
    failure = Failure::CRASH;
  }
  v1::TestResult result = FailedResult(failure, message);
  result.set_exception(Abbreviate(thrown, 200));
  AddPrintedFrames(failures_ + text_, live, result);
  SetFailedChecks(ChecksAt(failure_lines_, live), result);
  return result;
}

}  // namespace patchvet
