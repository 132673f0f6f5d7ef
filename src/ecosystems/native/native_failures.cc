#include "ecosystems/native/native_failures.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "ecosystems/native/cmake_code.h"
#include "runners/captures.h"
#include "runners/ending.h"
#include "runners/reports/result_details.h"

namespace patchvet::native {
namespace {

using v1::Failure;

constexpr size_t kKeptOutput = 32 << 10;
constexpr size_t kLongestLine = 2000;
constexpr size_t kShownOutput = 2500;

const LazyRE2 kPlace = {R"((?:^|: |\s)(/.*?\.\w+)[:(](\d+)[:)])"};

SourcePlaces::Place PlaceIn(std::string_view folder, std::string_view path, std::string_view line,
                            std::string_view column = "") {
  return {NormalPath(JoinPath(path.starts_with('/') ? "" : folder, path)), NumberIn(line),
          NumberIn(column)};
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
void AddPrintedFrames(std::string_view output, SourcePlaces& places, v1::TestResult& result) {
  static const LazyRE2 kStack = {R"(\s*#(\d+) 0x[0-9a-f]+ in (.*) (/.*?):(\d+)(?::\d+)?)"};
  v1::TestResult stack;
  v1::TestResult place;
  for (const std::string_view line : Lines(output)) {
    if (const auto frame = WholeMatch<4>(line, *kStack)) {
      const auto [depth, function, path, number] = *frame;
      if (depth == "0" && !stack.frames().empty()) break;
      places.AddFrame(PlaceIn("", path, number), function, stack);
    } else if (const auto at =
                   place.frames().empty() ? FirstMatch<2>(line, *kPlace) : std::nullopt) {
      places.AddFrame(PlaceIn("", (*at)[0], (*at)[1]), "", place);
    }
  }
  const auto& frames = (stack.frames().empty() ? place : stack).frames();
  result.mutable_frames()->Add(frames.rbegin(), frames.rend());
}

// The source of each failed check. Where the program gives places, its other lines only explain.
std::vector<std::string> ChecksAt(const std::vector<std::string>& failure_lines,
                                  SourcePlaces& places) {
  std::vector<std::string> checks;
  for (const std::string& line : failure_lines) {
    const auto [path, number] = FirstMatch<2>(line, *kPlace).value_or(Captures<2>());
    if (const auto file = places.FileInTree(path))
      checks.emplace_back(places.Line(*file, NumberIn(number)));
  }
  if (checks.empty()) checks.resize(failure_lines.size());
  return checks;
}

}  // namespace

BuildFailure ReadBuildLog(std::string_view log, std::string_view folder, Collector& run) {
  static const LazyRE2 kError = {R"((.+?):(\d+):(?:(\d+):)? (?:fatal )?error: (.*))"};
  static const LazyRE2 kUse = {R"((?:In file included from |\s+from )?(.+?):(\d+)[:,].*)"};
  static const LazyRE2 kLink = {
      R"((?:\S*ld[.\w]*: )?(?:(.+?):(\d+): |.*?)((?:undefined (?:reference to|symbol)|multiple definition of|duplicate symbol|cannot find -l)[^;]*).*)"};
  static const LazyRE2 kTarget = {
      R"((?:^FAILED: (?:\[code=\d+\] )?|\*\*\* \[)(?:.*?CMakeFiles/([^/]+)\.dir/|(?:\S*/)?([^/\s:]+) ))"};
  BuildFailure failure;
  SourcePlaces& places = run.places();
  // The project's last place on the way to an error in a library's header.
  SourcePlaces::Place last_use;
  for (const std::string_view printed : Lines(log)) {
    const std::string_view line = printed.substr(0, kLongestLine);
    if (const auto target = FirstMatch<2>(line, *kTarget)) {
      failure.targets.insert(ToValidUtf8(Join(*target, "")));
    } else if (const auto error = WholeMatch<4>(line, *kError)) {
      const auto [path, number, column, message] = *error;
      const SourcePlaces::Place place = PlaceIn(folder, path, number, column);
      places.AddBuildError(places.FileInTree(place.path) ? place : last_use, message, run.suite());
    } else if (const auto link = WholeMatch<3>(line, *kLink)) {
      const auto [path, number, message] = *link;
      places.AddBuildError(PlaceIn(folder, path, number), message, run.suite());
    } else if (const auto use = WholeMatch<2>(line, *kUse)) {
      const SourcePlaces::Place place = PlaceIn(folder, (*use)[0], (*use)[1]);
      if (places.FileInTree(place.path)) last_use = place;
    }
  }
  failure.result = Summary(log, run.suite());
  return failure;
}

v1::TestResult ReadConfigureLog(std::string_view log, std::string_view folder, Collector& run) {
  static const LazyRE2 kError = {
      R"(CMake Error(?: (?:at|in) ([^\n]+?)(?::(\d+))?(?: \(\w+\))?)?:((?:[^\n]*)(?:\n+  [^\n]*)*))"};
  static const LazyRE2 kMissing = {
      "Could NOT find|Could not find a package|[Ff]ailed to clone|downloading .* failed|"
      "(Build|Download) step for .* failed|No CMAKE_\\w+_COMPILER|or higher is required|"
      "required package was not found|packages were not found|Each download failed"};
  static const LazyRE2 kBlanks = {R"(\s+)"};
  for (const auto& [path, line, text] : AllMatches<3>(log, *kError)) {
    const std::string message = ReplaceMatches(text, *kBlanks, " ");
    if (RE2::PartialMatch(message, *kMissing)) {
      const bool changes_cmake =
          std::ranges::any_of(run.request().changes, IsCMakeFile, &FileChange::path);
      return FailedResult(changes_cmake ? Failure::DEPENDENCY : Failure::ENVIRONMENT,
                          "CMake lacks something that the project needs. Install it, or fetch it "
                          "with a `command` under [setup] in patchvet.toml:" +
                              message);
    }
    run.places().AddBuildError(PlaceIn(folder, path, line), Trim(message), run.suite());
  }
  return Summary(log, run.suite());
}

v1::TestResult ReadMesonLog(std::string_view log, std::string_view folder, Collector& run) {
  static const LazyRE2 kError = {R"((?m)^(?:(.+?):(\d+):\d+: )?ERROR: (.*))"};
  static const LazyRE2 kMissing = {
      R"(Dependency .* not found|Dependency lookup for|Program .* not found|library .* not found|)"
      R"(Meson version is|Unknown compiler|wrap-based subproject|[Cc]ould not get |Git command failed)"};
  const auto [path, line, message] = FirstMatch<3>(log, *kError).value_or(Captures<3>());
  if (RE2::PartialMatch(message, *kMissing)) {
    const auto is_of_meson = [](const FileChange& change) {
      return BaseName(change.path).starts_with("meson") || change.path.ends_with(".wrap");
    };
    return FailedResult(std::ranges::any_of(run.request().changes, is_of_meson)
                            ? Failure::DEPENDENCY
                            : Failure::ENVIRONMENT,
                        fmt::format("Meson lacks something that the project needs. Install it, or "
                                    "fetch it with a `command` under [setup] in patchvet.toml: {}",
                                    message));
  }
  if (!message.empty())
    run.places().AddBuildError(PlaceIn(folder, path, line), message, run.suite());
  return Summary(log, run.suite());
}

v1::TestResult LeftBeforeItsChecks() {
  return FailedResult(Failure::TAMPERING, "the program exited with 0 before its checks had run");
}

void TestOutput::Add(std::string_view line) {
  static const LazyRE2 kFailure = {
      R"(^\W*(?i:fail(ed|ure)?\b|not ok\b|error:)|\bFAIL(ED|URE)?\b|: Failure$|: (?i:(fatal )?error)\b|(?i:assertion .*failed))"};
  static const LazyRE2 kTally = {
      R"((?i)(^|[,;|] *)(\d+ (\w+ )?fail(ed|ures?)\b|fail(ed|ures)?:? \d+$))"};
  static const LazyRE2 kCount = {
      R"((?i)(?:^\W*|[,;|] *)(?:(\d+) (?:(?:test|check|assertion)s? )?fail(?:ed|ures?)\s*(?:$|[,;|.])|)"
      R"((?:(?:test|check|assertion)s? )?fail(?:ed|ures)\s*[:=]\s*(\d+)\s*(?:$|[,;|]))|)"
      R"(^\d+ Tests (\d+) Failures)"};
  line = line.substr(0, kLongestLine);
  if (const auto count = FirstMatch<3>(line, *kCount)) {
    counts_failures_ = NumberIn(Join(*count, "")) > 0;
  }
  text_.append(line).append("\n");
  if (text_.size() > 3 * kKeptOutput) text_.erase(kKeptOutput, kKeptOutput);

  if (RE2::PartialMatch(line, *kTally)) {
    has_tally_ = true;
  } else if (RE2::PartialMatch(line, *kFailure)) {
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
                                   SourcePlaces& places) const {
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
  AddPrintedFrames(failures_ + text_, places, result);
  SetFailedChecks(ChecksAt(failure_lines_, places), result);
  return result;
}

}  // namespace patchvet::native
