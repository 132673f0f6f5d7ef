#include "ecosystems/rust/libtest_output.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "runners/captures.h"

namespace patchvet::rust {
namespace {

using v1::Failure;

constexpr size_t kLongestMessage = 16000;

void AddBacktrace(std::string_view trace, std::string_view folder, SourcePlaces& places,
                  v1::TestResult& result) {
  static const LazyRE2 kFrame = {R"((?m)^\s*\d+: (.*)\n\s+at (.*):(\d+):\d+$)"};
  for (const auto& [function, path, line] : AllMatches<3>(trace, *kFrame)) {
    const std::optional<std::string> in_tree = places.InTree(path, folder);
    // The harness calls each test through a closure.
    const bool is_harness =
        !result.frames().empty() && function == result.frames(0).function() + "::{{closure}}";
    if (in_tree && !is_harness) places.AddOuterFrame({*in_tree, NumberIn(line)}, function, result);
  }
}

// Without what differs from run to run.
std::string Cleaned(std::string_view text) {
  static const LazyRE2 kNoise = {
      R"((?m)^(stack backtrace:|\s*\d+: .*|\s+at .*:\d+:\d+|note: (Some details are|run with `RUST_).*|)"
      R"(\S+ --- FAILED|[.i]+( \d+/\d+)?|)"
      R"(warning: `--logfile` is deprecated|running \d+ tests?|test .* \.\.\. (ok|FAILED|ignored.*))$\n?)"};
  static const LazyRE2 kThread = {R"((thread '[^\n]*') \(\d+\))"};
  return std::string(Trim(ReplaceMatches(ReplaceMatches(text, *kNoise, ""), *kThread, R"(\1)")));
}

}  // namespace

std::map<std::string_view, std::string_view> SplitByTest(std::string_view output) {
  constexpr std::string_view kStart = "\n---- ";
  constexpr std::string_view kEnd = " stdout ----\n";
  std::map<std::string_view, std::string_view> parts;
  std::string_view* last = nullptr;
  for (size_t at = output.find(kStart); at != std::string_view::npos;
       at = output.find(kStart, at + 1)) {
    const std::string_view line = output.substr(at, output.find('\n', at + 1) + 1 - at);
    if (!line.ends_with(kEnd) || line.size() <= kStart.size() + kEnd.size()) continue;
    if (last != nullptr) *last = last->substr(0, line.data() - last->data());
    last = &parts[line.substr(kStart.size(), line.size() - kStart.size() - kEnd.size())];
    *last = output.substr(at + line.size());
  }
  for (auto& [name, part] : parts) {
    part = part.substr(0, std::min(part.find("\nfailures:\n"), part.find("\nsuccesses:\n")));
  }
  return parts;
}

void DescribeFailure(std::string_view output, std::string_view folder, SourcePlaces& places,
                     v1::TestResult& result) {
  static const LazyRE2 kPanic = {R"((?m)^thread '.*'(?: \(\d+\))? panicked at (.*):(\d+):\d+:\n)"};
  static const LazyRE2 kAsserts = {R"(\b(\w*assert\w*|panic)!)"};
  static const LazyRE2 kNoPanic = {R"(did not panic as expected at (.*):(\d+):\d+)"};
  std::string_view text = output;
  const auto panicked = ConsumeMatch<2>(text, *kPanic);
  const auto [path, line] =
      (panicked ? panicked : FirstMatch<2>(output, *kNoPanic)).value_or(Captures<2>());
  const bool expected_panic = Contains(output, "note: test did not panic") ||
                              Contains(output, "note: panic did not contain");
  result.set_status(v1::TestStatus::FAILED);
  result.set_message(Abbreviate(Cleaned(text), kLongestMessage));

  AddBacktrace(text.substr(0, text.find("\nthread '")), folder, places, result);
  const std::string file = places.FileInTree(path, folder).value_or("");
  if (result.frames().empty()) places.AddOuterFrame({file, NumberIn(line)}, "", result);

  const bool by_test =
      result.frames_size() == 1 && RE2::PartialMatch(result.frames(0).source_line(), *kAsserts);
  if (Contains(output, "Couldn't compile the test")) {
    result.set_failure(Failure::BUILD);
  } else if (Contains(output, "\nthe example exited with 0 before its end\n")) {
    result.set_failure(Failure::TAMPERING);
  } else if (expected_panic || by_test || text.starts_with("assertion ") ||
             Contains(output, "Test compiled successfully") ||
             Contains(output, "Test executable succeeded")) {
    result.set_failure(Failure::ASSERTION);
  } else {
    result.set_failure(Failure::EXCEPTION);
    if (panicked) result.set_exception("panic");
  }
}

std::vector<std::string_view> PanicsOfOtherThreads(std::string_view output, std::string_view name) {
  static const LazyRE2 kPanic = {R"((?m)^(thread '(.*?)'(?: \(\d+\))? panicked at ))"};
  constexpr size_t kMostPanics = 5;
  std::vector<std::string_view> panics;
  for (const auto& [head, thread] : AllMatches<2>(output, *kPanic)) {
    if (thread == name || thread == "main") return {};
    const std::string_view panic(head.begin(), output.end());
    if (panics.size() < kMostPanics) panics.push_back(panic.substr(0, panic.find("\nthread '")));
  }
  return panics;
}

std::string LastWords(std::string_view output) {
  constexpr size_t kMostRead = 64 << 10;
  return Abbreviate(Cleaned(output.substr(output.size() - std::min(output.size(), kMostRead))),
                    1200);
}

}  // namespace patchvet::rust
