#include "ecosystems/jvm/java_failures.h"

#include <algorithm>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "base/path.h"
#include "base/text.h"
#include "project/file_conventions.h"
#include "runners/captures.h"
#include "runners/ending.h"

namespace patchvet::jvm {
namespace {

using v1::Failure;

// A loader and a module may stand before the class: "app//a.B.c(B.java:1)".
const LazyRE2 kFrame = {R"(\s*at (?:[^\s(/]*/)*([^\s(/]+)\.([^.(]+)\(([^:)]*)(?::(\d+))?\).*)"};

constexpr const char* kSuppressed = "Suppressed: ";

struct CompileError {
  SourcePlaces::Place place;
  std::string message;
};

std::vector<CompileError> CompileErrors(std::string_view text) {
  // Each has a path, a line, a column and a message.
  static const LazyRE2 kErrors[] = {
      {R"((?:\[ERROR\] |e: )?(/.+?\.\w+): ?[\[(](\d+)(?:, ?(\d+))?[\])]:? (?:error: )?(.*))"},
      {R"(\s*(/.+?\.java):(\d+):() error: (.*))"},
      {R"((?:\[ERROR\] |e: )file://(/.+?\.kts?):(\d+):(\d+):? (.*))"},
      {R"(\[Error\] (/.+?\.scala):(\d+):(\d*):? (.*))"},
      {R"(\W*?(?:\w+ file '|script ')?(/.+?\.(?:groovy|gradle))'?: (\d+):() (.*))"}};
  const auto error_in = [](std::string_view line) -> std::optional<Captures<4>> {
    for (const LazyRE2& form : kErrors) {
      if (const auto error = WholeMatch<4>(line, *form)) return error;
    }
    return std::nullopt;
  };
  static const LazyRE2 kDetail = {
      R"((?:\[ERROR\])?\s+((?:symbol|location|required|found|reason)\s*:.*))"};
  static const LazyRE2 kBlanks = {R"(\s+)"};
  std::vector<CompileError> errors;
  for (const std::string_view printed : Lines(text)) {
    if (const auto error = error_in(printed)) {
      const auto [path, line, column, message] = *error;
      // Kotlin gives a URL.
      errors.push_back({{absl::StrReplaceAll(std::string(path), {{"%20", " "}}), NumberIn(line),
                         NumberIn(column)},
                        std::string(message)});
    } else if (const auto detail = WholeMatch<1>(printed, *kDetail); detail && !errors.empty()) {
      errors.back().message += "; " + ReplaceMatches((*detail)[0], *kBlanks, " ");
    }
  }
  return errors;
}

bool DecidesJvmDependencies(const std::string& path) {
  return IsListed(path, "pom.xml *.gradle *.gradle.kts gradle.properties *.versions.toml");
}

}  // namespace

void Traces::AddFrames(std::string_view trace, v1::TestResult& result) const {
  // Each cause lies deeper than the exception that wraps it, and repeats none of its frames.
  std::vector<v1::TestResult> causes(1);
  bool suppressed = false;
  for (const std::string_view printed : Lines(trace)) {
    const bool is_cause = printed.starts_with("Caused by: ");
    if (is_cause && causes.size() < 4) causes.emplace_back();
    suppressed = !is_cause && (suppressed || Trim(printed).starts_with(kSuppressed));
    const auto frame = suppressed ? std::nullopt : WholeMatch<4>(printed, *kFrame);
    if (!frame) continue;
    const auto [owner, method, name, line] = *frame;
    const std::vector<std::string> files = sources.FilesOf(owner, name);
    if (files.empty()) continue;
    const auto near =
        std::ranges::find_if(files, [&](auto& file) { return IsWithin(file, module); });
    places.AddFrame({near != files.end() ? *near : files[0], NumberIn(line)},
                    fmt::format("{}.{}", owner.substr(owner.rfind('.') + 1), method),
                    causes.back());
  }
  for (const v1::TestResult& cause : causes) {
    result.mutable_frames()->Add(cause.frames().rbegin(), cause.frames().rend());
  }
}

std::vector<std::string> Traces::FailedChecks(std::string_view trace) const {
  static const LazyRE2 kGathers = {R"(^\S*(MultipleFailures|SoftAssertion)Error\b)"};
  std::vector<std::string> parts = {std::string(trace)};
  if (RE2::PartialMatch(parts[0], *kGathers)) {
    // AssertJ has the place of each in its message.
    const char* start = Contains(trace, kSuppressed) ? kSuppressed : "\n-- failure ";
    parts = absl::StrSplit(std::string(trace), start);
    if (parts.size() > 1) parts.erase(parts.begin());
  }
  std::vector<std::string> lines;
  for (const std::string& part : parts) {
    v1::TestResult check;
    AddFrames(part, check);
    const auto& frames = check.frames();
    const auto is_of_tests = [](const v1::Frame& frame) {
      return !Contains(frame.path(), "src/main/");
    };
    const auto innermost = std::find_if(frames.rbegin(), frames.rend(), is_of_tests);
    lines.push_back(innermost == frames.rend() ? "" : innermost->source_line());
  }
  return lines;
}

v1::TestResult ReadJavaException(std::string_view trace, bool is_assertion) {
  static const LazyRE2 kType = {R"(^\s*((?:\w+\.)+[A-Z][\w$]*)(?::\s*|\s*$))"};
  std::string message;
  for (const std::string_view line : Lines(trace)) {
    if (RE2::FullMatch(line, *kFrame) || Trim(line).starts_with("... ")) continue;
    message.append(line).append("\n");
  }
  std::string type;
  if (RE2::PartialMatch(message, *kType, &type)) RE2::Replace(&message, *kType, "");

  const bool timed_out = type.ends_with(".TestTimedOutException") ||
                         (type.ends_with(".TimeoutException") && Contains(message, "timed out"));
  v1::TestResult result =
      FailedResult(timed_out                              ? Failure::TIMEOUT
                   : type == "java.lang.OutOfMemoryError" ? Failure::RESOURCE_LIMIT
                   : is_assertion                         ? Failure::ASSERTION
                                                          : Failure::EXCEPTION,
                   message);
  result.set_exception(Abbreviate(type, 200));
  return result;
}

v1::TestResult ReadBuildError(const BuildTool& tool, std::string_view text, std::string_view module,
                              Collector& run) {
  static const LazyRE2 kMissing = {
      "offline mode|[Cc]ould not be resolved|Could not (resolve|transfer|find artifact)|"
      "Non-resolvable|No plugin found for prefix|Error resolving version|"
      "was not found in any of the following|Cannot find a Java installation|No matching "
      "toolchains"};
  static const LazyRE2 kInScript = {R"((?:file|Script) '(/.*)' line: (\d+)\n(.*\n?.*))"};
  static const LazyRE2 kInPom = {
      R"((?:ERROR|FATAL)\] (.*) @ .*?(?:(/.*\.xml), )?line (\d+), column (\d+))"};
  std::vector<CompileError> errors = CompileErrors(text);
  if (Contains(text, "ompil") && tool.program != "mvn") {
    // Gradle's compilers print their errors, those of all modules together.
    std::vector<CompileError> printed = CompileErrors(run.run().stderr() + run.run().stdout());
    std::erase_if(printed, [&](const CompileError& error) {
      return !IsWithin(run.places().InTree(error.place.path).value_or(""), module);
    });
    if (!printed.empty()) errors = std::move(printed);
  }
  for (const auto& [place, message] : errors)
    run.places().AddBuildError(place, message, run.suite());
  if (!errors.empty()) {
    const auto& [place, message] = errors[0];
    const std::string path = run.places().FileInTree(place.path).value_or(place.path);
    return FailedResult(Failure::BUILD,
                        fmt::format("the build failed: {}:{}: {}", path, place.line, message));
  }
  if (RE2::PartialMatch(text, *kMissing)) {
    const bool changes_manifest =
        std::ranges::any_of(run.request().changes, DecidesJvmDependencies, &FileChange::path);
    return FailedResult(
        changes_manifest ? Failure::DEPENDENCY : Failure::ENVIRONMENT,
        fmt::format("{} lacks something that it has to download. Run `{} test` once "
                    "outside Patchvet, or pass `--setup auto`. {}",
                    tool.name, tool.program, Abbreviate(Trim(text), 1000)));
  }
  if (const auto error = FirstMatch<3>(text, *kInScript)) {
    const auto [path, line, message] = *error;
    run.places().AddBuildError({std::string(path), NumberIn(line)}, message, run.suite());
  }
  if (const auto error = FirstMatch<4>(text, *kInPom)) {
    const auto [message, path, line, column] = *error;
    run.places().AddBuildError({std::string(path), NumberIn(line), NumberIn(column)}, message,
                               run.suite());
  }
  return FailedResult(Failure::BUILD, text);
}

}  // namespace patchvet::jvm
