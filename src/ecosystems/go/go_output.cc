#include "ecosystems/go/go_output.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "runners/captures.h"
#include "runners/ending.h"
#include "runners/reports/result_details.h"

namespace patchvet::go {
namespace {

using v1::Failure;

constexpr size_t kLongestMessage = 16000;

std::vector<std::string_view> Goroutines(std::string_view crash) {
  constexpr std::string_view kStart = "\ngoroutine ";
  std::vector<std::string_view> stacks;
  for (size_t at = crash.find(kStart); at != std::string_view::npos;) {
    const size_t start = at;
    at = crash.find(kStart, start + 1);
    stacks.push_back(crash.substr(start, at - start));
  }
  return stacks;
}

bool Mentions(std::string_view stack, std::string_view name) {
  return std::ranges::any_of(std::string_view("(. \n"), [&](char after) {
    return Contains(stack, fmt::format(".{}{}", name, after));
  });
}

void AddFrames(std::string_view stack, SourcePlaces& places, v1::TestResult& result) {
  static const LazyRE2 kFrame = {R"((?m)^(?:\S*/)?([^\s/]+)\([^()\n]*\)\n\t(/.*?):(\d+)(?: |$))"};
  for (const auto& [function, path, line] : AllMatches<3>(stack, *kFrame)) {
    places.AddOuterFrame({std::string(path), NumberIn(line)}, function, result);
  }
}

// t.Log and t.Error print the same, so only the line that called them can tell.
bool OnlyLogs(std::string_view code) {
  static const LazyRE2 kLogs = {R"(\b(?:[lL]og|Skip|[dD]ebug|Info|Print|Trace|Warn)(?:f|ln)?\()"};
  static const LazyRE2 kFails = {R"(\.(?:Error|Fatal)f?\(($|[^)])|\b(?:assert|require)\.)"};
  return RE2::PartialMatch(code, *kLogs) && !RE2::PartialMatch(code, *kFails);
}

// The compiler counts bytes.
uint32_t InCodePoints(std::string_view line, uint32_t column) {
  return column == 0 ? 0 : static_cast<uint32_t>(CountCodePoints(line.substr(0, column - 1))) + 1;
}

}  // namespace

std::string_view FindCrash(std::string_view output) {
  static const LazyRE2 kStart = {R"((?m)^(panic: |fatal error: |SIG[A-Z]+: ))"};
  const auto start = FirstMatch<1>(output, *kStart);
  const std::string_view crash = start ? std::string_view((*start)[0].begin(), output.end()) : "";
  return Contains(crash, "\ngoroutine ") ? crash : "";
}

bool CrashNames(std::string_view crash, std::string_view name) {
  const std::vector<std::string_view> stacks = Goroutines(crash);
  return !stacks.empty() && Mentions(stacks[0], name);
}

void DescribeCrash(std::string_view crash, std::string_view name, SourcePlaces& places,
                   v1::TestResult& result) {
  static const LazyRE2 kNoise = {R"( \[recovered[^\]]*\](\n\tpanic: .*)?|\n\[signal .*)"};
  std::vector<std::string_view> stacks = Goroutines(crash);
  if (stacks.empty()) return;
  const size_t end = std::min(crash.find("\n\n"), crash.find("\ngoroutine "));
  const std::string message = ReplaceMatches(Trim(crash.substr(0, end)), *kNoise, "");
  result.clear_frames();

  if (result.failure() != Failure::TIMEOUT) {
    const auto [kind, details] = SplitOnce(message, ": ");
    result.set_exception(Abbreviate(kind, 200));
    result.set_message(Abbreviate(details, 4000));
    result.set_failure(message.starts_with("panic: test timed out") ? Failure::TIMEOUT
                       : message.starts_with("panic: os.Exit(0)") ||
                               message.starts_with("panic: unexpected call to os.Exit(0)")
                           ? Failure::TAMPERING
                       : message.starts_with("panic: ")     ? Failure::EXCEPTION
                       : Contains(message, "out of memory") ? Failure::RESOURCE_LIMIT
                                                            : Failure::CRASH);
  }
  if (result.failure() == Failure::TIMEOUT || Contains(message, "deadlock")) {
    // A subtest's goroutine comes after its parent's, which only waits.
    const auto last = std::find_if(stacks.rbegin(), stacks.rend(), [&](std::string_view stack) {
      return Mentions(stack, name) && Contains(stack, "testing.tRunner(") &&
             !Contains(stack, "testing.(*T).Run(");
    });
    if (last != stacks.rend()) stacks = {*last};
  }
  for (const std::string_view stack : stacks) {
    if (result.frames().empty()) AddFrames(stack, places, result);
  }
}

void DescribeLog(std::string_view output, std::string_view folder, SourcePlaces& places,
                 v1::TestResult& result) {
  // What the test printed before it may lack a newline.
  static const LazyRE2 kEntry = {R"((?:^\s+| {4})([^\s:][^:]*\.go):(\d+):)"};
  static const LazyRE2 kFraming = {R"(^\s*(=== [A-Z]+ |--- [A-Z]+: ))"};
  std::vector<std::string_view> kept;
  std::optional<SourcePlaces::Place> place;  // Of the first check, or else of the last log.
  std::vector<std::string> checks;
  for (std::string_view line : Lines(output)) {
    if (Trim(line).empty() || RE2::PartialMatch(line, *kFraming)) continue;
    const auto [file, number] = FirstMatch<2>(line, *kEntry).value_or(Captures<2>());
    if (const auto path = file.empty() ? std::nullopt : places.InTree(file, folder)) {
      if (checks.empty()) place = {*path, NumberIn(number)};
      const std::string_view code = places.Line(*path, NumberIn(number));
      if (!OnlyLogs(code)) checks.emplace_back(code);
    }
    ConsumePrefix(line, "    ");
    kept.push_back(line);
  }
  result.set_message(Abbreviate(Join(kept, "\n"), kLongestMessage));
  if (result.status() != v1::TestStatus::FAILED) return;
  result.set_failure(Failure::ASSERTION);
  SetFailedChecks(checks, result);
  if (place) places.AddOuterFrame(*place, "", result);
}

v1::TestResult DescribeBuild(std::string_view output, std::string_view folder,
                             Collector& collector) {
  static const LazyRE2 kError = {R"((?:vet: )?(\S.*?\.\w+):(\d+)(?::(\d+))?: (.*))"};
  static const LazyRE2 kOfModules = {
      "disabled by GOPROXY|missing go.sum entry|no required module provides|cannot find module|"
      "updates to go.mod needed|inconsistent vendoring|dial tcp"};
  static const LazyRE2 kOfHost = {"requires go >=|C compiler .* not found|build cache"};
  SourcePlaces& places = collector.places();
  std::vector<std::string> errors;
  const std::vector<std::string_view> lines = Lines(output);
  for (size_t i = 0; i < lines.size(); ++i) {
    if (Trim(lines[i]).empty() || lines[i].starts_with("# ")) continue;
    const auto [file, line, column, start] =
        WholeMatch<4>(lines[i], *kError).value_or(Captures<4>());
    const auto path = file.empty() ? std::nullopt : places.FileInTree(file, folder);
    if (!path) {
      errors.emplace_back(lines[i]);
      continue;
    }
    std::string message(start);
    while (i + 1 < lines.size() && lines[i + 1].starts_with('\t')) {
      message.append("\n").append(lines[++i]);
    }
    const uint32_t in_code_points =
        InCodePoints(places.Line(*path, NumberIn(line)), NumberIn(column));
    errors.push_back(
        places.AddBuildError({*path, NumberIn(line), in_code_points}, message, collector.suite()));
  }
  const auto is_of_vet = [](std::string_view line) { return line.starts_with("# ["); };
  if (std::ranges::any_of(lines, is_of_vet) && !Contains(output, "\nvet: ")) {
    errors.emplace_back(kFoundByVet);
  }
  return FailedResult(RE2::PartialMatch(output, *kOfHost)      ? Failure::ENVIRONMENT
                      : RE2::PartialMatch(output, *kOfModules) ? Failure::DEPENDENCY
                                                               : Failure::BUILD,
                      errors.empty() ? "it does not build" : Join(errors, "\n"));
}

}  // namespace patchvet::go
