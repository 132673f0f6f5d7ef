#include "ecosystems/jvm/java_failures.h"

#include <algorithm>

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "base/path.h"
#include "base/text.h"

namespace patchvet {
namespace {

using v1::Failure;

// A loader and a module may stand before the class: "app//a.B.c(B.java:1)".
const LazyRE2 kFrame = {R"(\s*at (?:[^\s(/]*/)*([^\s(/]+)\.([^.(]+)\(([^:)]*)(?::(\d+))?\).*)"};

constexpr const char* kSuppressed = "Suppressed: ";

bool IsTraceLine(const std::string& line) {
  return RE2::FullMatch(line, *kFrame) || Trim(line).starts_with("... ");
}

struct CompileError {
  std::string path;
  uint32_t line = 0;
  uint32_t column = 0;
  std::string message;
};

std::vector<CompileError> CompileErrors(std::string_view text) {
  static const LazyRE2 kError = {
      R"((?:\[ERROR\] )?(/.+?\.\w+): ?[\[(](\d+)(?:, ?(\d+))?[\])] (?:error: )?(.*))"};
  static const LazyRE2 kDetail = {
      R"((?:\[ERROR\])?\s+((?:symbol|location|required|found|reason)\s*:.*))"};
  std::vector<CompileError> errors;
  for (const std::string_view printed : Lines(text)) {
    const std::string line(printed);
    CompileError error;
    std::string part;
    if (RE2::FullMatch(line, *kError, &error.path, &error.line, &part, &error.message)) {
      RE2::FullMatch(part, R"((\d+))", &error.column);
      errors.push_back(std::move(error));
    } else if (!errors.empty() && RE2::FullMatch(line, *kDetail, &part)) {
      RE2::GlobalReplace(&part, R"(\s+)", " ");
      errors.back().message.append("; ").append(part);
    }
  }
  return errors;
}

}  // namespace

void AddJavaFrames(std::string_view trace, std::string_view module, const JavaSources& sources,
                   LiveRun& live, v1::TestResult& result) {
  // Each cause lies deeper than the exception that wraps it, and repeats none of its frames.
  std::vector<v1::TestResult> causes(1);
  bool suppressed = false;
  for (const std::string_view printed : Lines(trace)) {
    const bool is_cause = printed.starts_with("Caused by: ");
    if (is_cause && causes.size() < 4) causes.emplace_back();
    suppressed = !is_cause && (suppressed || Trim(printed).starts_with(kSuppressed));
    if (suppressed) continue;
    std::string owner;
    std::string method;
    std::string name;
    std::string number;
    if (!RE2::FullMatch(std::string(printed), *kFrame, &owner, &method, &name, &number)) continue;
    const std::vector<std::string> files = sources.FilesOf(owner, name);
    if (files.empty()) continue;
    const auto near =
        std::ranges::find_if(files, [&](auto& file) { return IsWithin(file, module); });
    uint32_t line = 0;
    RE2::FullMatch(number, R"((\d+))", &line);
    live.AddFrame(near != files.end() ? *near : files[0], line,
                  fmt::format("{}.{}", owner.substr(owner.rfind('.') + 1), method), causes.back());
  }
  for (const v1::TestResult& cause : causes) {
    result.mutable_frames()->Add(cause.frames().rbegin(), cause.frames().rend());
  }
}

std::vector<std::string> FailedJavaChecks(std::string_view trace, std::string_view module,
                                          const JavaSources& sources, LiveRun& live) {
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
    AddJavaFrames(part, module, sources, live, check);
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
  for (const std::string_view printed : Lines(trace)) {
    const std::string line(printed);
    if (!IsTraceLine(line)) message.append(line).append("\n");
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

v1::TestResult ReadMavenError(std::string_view text, bool changes_pom, LiveRun& live) {
  static const LazyRE2 kMissing = {
      "offline mode|[Cc]ould not be resolved|Could not (resolve|transfer|find artifact)|"
      "Non-resolvable|No plugin found for prefix|Error resolving version"};
  static const LazyRE2 kInPom = {
      R"((?:ERROR|FATAL)\] (.*) @ .*?(?:(/.*\.xml), )?line (\d+), column (\d+))"};
  const std::vector<CompileError> errors = CompileErrors(text);
  for (const CompileError& error : errors) {
    live.AddBuildError(error.path, error.line, error.column, error.message);
  }
  if (!errors.empty()) {
    return FailedResult(Failure::BUILD,
                        fmt::format("the build failed: {}:{}: {}",
                                    live.InTree(errors[0].path).value_or(errors[0].path),
                                    errors[0].line, errors[0].message));
  }
  const std::string whole(text);
  if (RE2::PartialMatch(whole, *kMissing)) {
    return FailedResult(changes_pom ? Failure::DEPENDENCY : Failure::ENVIRONMENT,
                        "Maven lacks something that it has to download. Run `mvn test` once "
                        "outside Patchvet, or as `command` under [setup] in patchvet.toml. " +
                            Abbreviate(Trim(text), 1000));
  }
  CompileError error;
  if (RE2::PartialMatch(whole, *kInPom, &error.message, &error.path, &error.line, &error.column)) {
    live.AddBuildError(error.path, error.line, error.column, error.message);
  }
  return FailedResult(Failure::BUILD, text);
}

}  // namespace patchvet
