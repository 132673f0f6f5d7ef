#include "ecosystems/go/go_output.h"

#include <algorithm>
#include <vector>

#include <re2/re2.h>

#include "base/path.h"
#include "base/status.h"
#include "base/text.h"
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
  static const LazyRE2 kFrame = {R"((?m)^(?:\S*/)?([^\s/]+)\([^()\n]*\)\n\t(.+?):(\d+)(?: |$))"};
  std::string function;
  std::string path;
  uint32_t line = 0;
  for (re2::StringPiece rest = re2::StringPiece(stack);
       RE2::FindAndConsume(&rest, *kFrame, &function, &path, &line);) {
    if (const auto in_tree = path.starts_with('/') ? places.InTree(path) : std::nullopt) {
      places.AddOuterFrame({*in_tree, line}, function, result);
    }
  }
}

// t.Log and t.Error print the same, so only the line that called them can tell.
bool OnlyLogs(std::string_view code) {
  static const LazyRE2 kLogs = {R"(\b(?:[lL]og|Skip|[dD]ebug|Info|Print|Trace|Warn)(?:f|ln)?\()"};
  static const LazyRE2 kFails = {R"(\.(?:Error|Fatal)f?\(($|[^)])|\b(?:assert|require)\.)"};
  return RE2::PartialMatch(re2::StringPiece(code), *kLogs) &&
         !RE2::PartialMatch(re2::StringPiece(code), *kFails);
}

// The compiler counts bytes.
uint32_t InCodePoints(std::string_view line, uint32_t column) {
  return column == 0 ? 0 : static_cast<uint32_t>(CountCodePoints(line.substr(0, column - 1))) + 1;
}

}  // namespace

std::string_view FindCrash(std::string_view output) {
  static const LazyRE2 kStart = {R"((?m)^(panic: |fatal error: |SIG[A-Z]+: ))"};
  re2::StringPiece found;
  if (!RE2::PartialMatch(re2::StringPiece(output), *kStart, &found)) return "";
  const std::string_view crash = output.substr(found.data() - output.data());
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
  std::string message(
      Trim(crash.substr(0, std::min(crash.find("\n\n"), crash.find("\ngoroutine ")))));
  RE2::GlobalReplace(&message, *kNoise, "");
  result.clear_frames();

  if (result.failure() != Failure::TIMEOUT) {
    const size_t colon = message.find(": ");
    result.set_exception(Abbreviate(message.substr(0, colon), 200));
    result.set_message(Abbreviate(message.substr(std::min(colon + 2, message.size())), 4000));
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
    if (Trim(line).empty() || RE2::PartialMatch(re2::StringPiece(line), *kFraming)) continue;
    std::string file;
    uint32_t number = 0;
    const bool is_entry = RE2::PartialMatch(re2::StringPiece(line), *kEntry, &file, &number);
    if (const auto path = is_entry ? places.InTree(file, folder) : std::nullopt) {
      if (checks.empty()) place = {*path, number};
      const std::string_view code = places.Line(*path, number);
      if (!OnlyLogs(code)) checks.emplace_back(code);
    }
    if (line.starts_with("    ")) line.remove_prefix(4);
    kept.push_back(line);
  }
  result.set_message(Abbreviate(Join(kept, "\n"), kLongestMessage));
  if (result.status() != v1::TestStatus::FAILED) return;
  result.set_failure(Failure::ASSERTION);
  SetFailedChecks(checks, result);
  if (place) places.AddOuterFrame(*place, "", result);
}

v1::TestResult DescribeBuild(std::string_view output, std::string_view folder, SourcePlaces& places,
                             runners::SuiteRun& suite) {
  static const LazyRE2 kError = {R"((?:vet: )?(\S.*?\.\w+):(\d+)(?::(\d+))?: (.*))"};
  static const LazyRE2 kOfModules = {
      "disabled by GOPROXY|missing go.sum entry|no required module provides|cannot find module|"
      "updates to go.mod needed|inconsistent vendoring|dial tcp"};
  static const LazyRE2 kOfHost = {"requires go >=|C compiler .* not found|build cache"};
  std::vector<std::string> errors;
  const std::vector<std::string_view> lines = Lines(output);
  for (size_t i = 0; i < lines.size(); ++i) {
    std::string file;
    std::string column;
    std::string message;
    SourcePlaces::Place place;
    const std::string_view line = lines[i];
    if (Trim(line).empty() || line.starts_with("# ")) continue;
    const bool placed =
        RE2::FullMatch(re2::StringPiece(line), *kError, &file, &place.line, &column, &message);
    const std::optional<std::string> path = placed ? places.InTree(file, folder) : std::nullopt;
    if (!path) {
      errors.emplace_back(line);
      continue;
    }
    while (i + 1 < lines.size() && lines[i + 1].starts_with('\t')) {
      message.append("\n").append(lines[++i]);
    }
    place.path = *path;
    RE2::FullMatch(column, R"((\d+))", &place.column);
    place.column = InCodePoints(places.Line(place.path, place.line), place.column);
    errors.push_back(places.AddBuildError(place, message, suite));
  }
  v1::TestResult result;
  result.set_status(v1::TestStatus::FAILED);
  result.set_failure(RE2::PartialMatch(re2::StringPiece(output), *kOfHost) ? Failure::ENVIRONMENT
                     : RE2::PartialMatch(re2::StringPiece(output), *kOfModules)
                         ? Failure::DEPENDENCY
                         : Failure::BUILD);
  result.set_message(errors.empty() ? "it does not build" : Abbreviate(Join(errors, "\n"), 4000));
  return result;
}

}  // namespace patchvet::go
