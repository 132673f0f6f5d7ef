#include "ecosystems/rust/cargo_target.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "base/text.h"
#include "ecosystems/rust/cargo_tree.h"
#include "runners/build_variants.h"
#include "runners/captures.h"
#include "runners/reports/result_details.h"

namespace patchvet::rust {
namespace {

using v1::Failure;
using v1::TestStatus;
using Clock = std::chrono::steady_clock;

constexpr size_t kLongestMessage = 16000;

// The text that tests print explains results, and never decides whether a test passed.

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

// What each test printed, by its name. The parts point into `output`.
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

// Makes `result` the failure that a test of the package in `folder` printed.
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

// The first few, from what the test `name` printed. None if its own thread panicked too, as it does
// where it expects that.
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

// The last words of a program that died, without libtest's own lines.
std::string LastWords(std::string_view output) {
  constexpr size_t kMostRead = 64 << 10;
  return Abbreviate(Cleaned(output.substr(output.size() - std::min(output.size(), kMostRead))),
                    1200);
}

struct Doctest {
  std::string_view item;
  std::string_view file;
  uint32_t line = 0;

  auto operator<=>(const Doctest&) const = default;
};

Doctest ReadDoctestName(std::string_view name) {
  static const LazyRE2 kName = {R"((.*?) - (.*?) ?\(line (\d+)\))"};
  const auto [file, item, line] = WholeMatch<3>(name, *kName).value_or(Captures<3>{"", name});
  return {item.empty() ? "crate" : item, file, NumberIn(line)};
}

// From the end of its name to the brace that rustfmt puts under its start.
std::string_view CodeOf(std::string_view source, std::string_view function) {
  const size_t start = source.find(fmt::format("fn {}(", function));
  if (start == std::string_view::npos) return "";
  const std::string_view line = source.substr(source.rfind('\n', start) + 1);
  const std::string closer = fmt::format("\n{}}}", line.substr(0, line.find_first_not_of(" \t")));
  source.remove_prefix(start + 3 + function.size());
  const std::string_view first = source.substr(0, source.find('\n'));
  return Trim(first).ends_with('}') ? first : source.substr(0, source.find(closer));
}

// As by `#[cfg_attr(windows, ignore)]`, and not by a bare `#[ignore]`.
bool IsIgnoredByCondition(std::string_view source, std::string_view function) {
  static const LazyRE2 kCondition = {R"(#\[cfg_attr\([^\]]*\bignore\b[^{}]*$)"};
  const size_t end = source.find(fmt::format("fn {}(", function));
  return end != std::string_view::npos && RE2::PartialMatch(source.substr(0, end), *kCondition);
}

}  // namespace

void TargetRun::ReadLine(std::string_view line) {
  Pass* pass = !passes_.empty() ? &passes_.back() : listing_ ? &*listing_ : nullptr;
  const bool open = pass != nullptr && !pass->exit_code;
  if (open && (ConsumePrefix(line, "printed ") || ConsumePrefix(line, "listed "))) {
    pass->printed.append(line).append("\n");
    if (passes_.empty()) TakeListed(line);
  } else if (open && ConsumePrefix(line, "end ") && ParseNumber(line)) {
    pass->exit_code = run_.TakeExitCode(line);
    last_wait_ = std::chrono::duration<double>(Clock::now() - last_news_).count();
  } else if (open) {
    if (!passes_.empty()) TakeLogged(line);
  } else if (ConsumePrefix(line, "start ")) {
    last_news_ = Clock::now();
    passes_.push_back({.threads = std::max(NumberIn(line), 1U), .times = {last_news_}});
  } else if (line == "listing") {
    listing_.emplace();
    last_news_ = Clock::now();
  } else if (line == "whole") {
    whole_ = true;
    TakeListed("main: test");
  } else {
    unbuilt_ |= line == "unbuilt";
  }
}

void TargetRun::TakeListed(std::string_view line) {
  constexpr std::string_view kEnd = ": test";
  listing_ended_ |= line.ends_with(" benchmarks") || line.ends_with(" benchmark");
  if (!line.ends_with(kEnd)) return;
  line.remove_suffix(kEnd.size());
  if (!index_.emplace(line, tests_.size()).second) return;
  tests_.push_back({std::string(line), ResultWith(TestStatus::NOT_RUN)});
}

// "ok NAME", "failed NAME", "ignored NAME", or one of the last two with ": why" before the name.
void TargetRun::TakeLogged(std::string_view line) {
  constexpr size_t kLongestEntry = 16 << 10;
  if (entry_.size() > kLongestEntry || line.starts_with("ok ") || line.starts_with("failed") ||
      line.starts_with("ignored")) {
    entry_.clear();
  }
  if (!entry_.empty()) entry_ += '\n';
  entry_ += line.substr(0, kLongestEntry);
  const std::string_view entry = entry_;
  const std::string_view word = entry.substr(0, entry.find_first_of(" :"));
  if (word != "ok" && word != "failed" && word != "ignored") return;
  for (size_t space = entry.find(' '); space != std::string_view::npos;
       space = entry.find(' ', space + 1)) {
    const auto found = index_.find(entry.substr(space + 1));
    if (found == index_.end()) continue;
    Test& test = tests_[found->second];
    done_ += test.last_pass == 0 ? 1 : 0;
    test.last_pass = passes_.size();
    if (test.result.status() != TestStatus::FAILED) {  // Nothing said later takes that back.
      test.result.set_status(word == "ok"       ? TestStatus::PASSED
                             : word == "failed" ? TestStatus::FAILED
                                                : TestStatus::SKIPPED);
      const std::string_view why = entry.substr(word.size(), space - word.size());
      test.result.set_message(Abbreviate(Trim(why.substr(why.empty() ? 0 : 1)), 4000));
    }
    Pass& pass = passes_.back();
    size_t& next = pass.first_unreported;
    while (next < tests_.size() && tests_[next].last_pass == passes_.size()) ++next;
    last_news_ = Clock::now();
    // Stable libtest gives no times. But each result frees a thread for the next test on its list.
    const size_t waited_for = std::max(found->second + 1, pass.threads) - pass.threads;
    const Clock::time_point started = pass.times[std::min(waited_for, pass.times.size() - 1)];
    test.result.set_seconds(std::chrono::duration<double>(last_news_ - started).count());
    if (pass.times.size() <= tests_.size()) pass.times.push_back(last_news_);
    return entry_.clear();
  }
}

std::string TargetRun::IdOf(std::string_view name) const {
  return ToValidUtf8(fmt::format("{}::{}", target_.id, name));
}

// libtest starts tests in the order of its list.
std::string TargetRun::Running() const {
  if (passes_.empty() || passes_.back().exit_code) return "";
  const size_t next = passes_.back().first_unreported;
  if (next >= tests_.size()) return "";
  const std::string& name = tests_[next].name;
  return IdOf(target_.doctests ? ReadDoctestName(name).item : name);
}

void TargetRun::ExplainFailures() {
  std::map<std::string_view, std::string_view> outputs;
  for (const Pass& pass : passes_) outputs.merge(SplitByTest(pass.printed));
  for (Test& test : tests_) {
    v1::TestResult& result = test.result;
    if (result.status() == TestStatus::SKIPPED && result.message().empty()) {
      result.set_message("it is marked #[ignore]");
    }
    if (result.status() != TestStatus::FAILED) continue;
    if (const auto found = outputs.find(test.name); found != outputs.end()) {
      DescribeFailure(found->second, target_.package, run_.places(), result);
      continue;
    }
    // The command has --nocapture, or libtest did not reach its end, where it prints the failures.
    const std::string_view all = printed();
    const size_t start = all.find(fmt::format("thread '{}' ", test.name));
    if (start != std::string_view::npos) {
      const size_t end = std::min(all.find("\ntest ", start), all.find("\nthread '", start));
      DescribeFailure(all.substr(start, end - start), target_.package, run_.places(), result);
    } else {
      result.set_failure(Failure::ASSERTION);
      if (result.message().empty()) result.set_message("it failed");
    }
  }
}

v1::TestResult TargetRun::Ending(const Pass& pass) const {
  v1::TestResult ending = run_.EarlyEnding(pass.exit_code);
  if (const std::string words = LastWords(pass.printed); !words.empty()) {
    ending.mutable_message()->append("\n" + words);
  }
  ending.set_seconds(pass.exit_code
                         ? last_wait_
                         : std::chrono::duration<double>(Clock::now() - last_news_).count());
  return ending;
}

void TargetRun::ExplainEnding() {
  if (listing_ && (listing_->exit_code != 0 || !listing_ended_)) {
    tests_.clear();
    v1::TestResult problem = Ending(*listing_);
    if (target_.doctests && problem.failure() == Failure::CRASH)
      problem.set_failure(Failure::BUILD);
    return run_.AddProblem(target_.id, std::move(problem));
  }
  if (passes_.empty()) return;
  const Pass& first = passes_[0];
  if (whole_) {
    v1::TestResult& result = tests_[0].result;
    result = first.exit_code == 0 ? ResultWith(TestStatus::PASSED) : Ending(first);
    result.set_seconds(last_wait_);
    if (first.exit_code.value_or(0) > 0 && first.exit_code < kOutOfTime) {
      DescribeFailure(first.printed, target_.package, run_.places(), result);
    }
    return;
  }

  // The pass that ran tests one by one knows best. If it ended well, the first must do.
  for (const Pass* pass : {&std::as_const(passes_).back(), &first}) {
    if (pass->first_unreported == tests_.size()) continue;
    tests_[pass->first_unreported].result = Ending(*pass);
    return;
  }
  const auto failed = [](const Test& test) { return test.result.status() == TestStatus::FAILED; };
  if (first.exit_code != 0 && std::ranges::none_of(tests_, failed))
    run_.AddProblem(target_.id, Ending(first));
}

void TargetRun::Record(Test& test, std::string_view name, const std::string& file) {
  test.result.set_id(IdOf(name));
  (*run_.suite().mutable_files())[test.result.id()] = ToValidUtf8(file);
  RecordInVariant(std::move(test.result), target_.variant, run_);
}

void TargetRun::RecordTests() {
  static const LazyRE2 kExpectsPanic = {R"((?i)join\(\)\s*\.\w*err|panic|poison)"};
  std::map<std::string_view, std::string_view> outputs = SplitByTest(printed());
  for (Test& test : tests_) {
    const std::string file = FileOfItem(run_.tree(), target_.root_file, test.name);
    const std::string& source = run_.places().Text(file);
    const std::string function = test.name.substr(test.name.rfind(':') + 1);
    if (test.result.status() == TestStatus::SKIPPED && !IsIgnoredByCondition(source, function)) {
      test.result.set_exception(std::string(kSkippedByMarker));
    }
    if (test.result.status() == TestStatus::PASSED) {
      for (const std::string_view panic : PanicsOfOtherThreads(outputs[test.name], test.name)) {
        if (RE2::PartialMatch(fmt::format("{} {}", test.name, CodeOf(source, function)),
                              *kExpectsPanic))
          break;
        v1::TestResult error;
        error.set_id(IdOf(test.name));
        DescribeFailure(panic, target_.package, run_.places(), error);
        run_.AddUnhandled(std::move(error));
      }
    } else if (const std::string_view code = CodeOf(source, function); !code.empty()) {
      (*run_.suite().mutable_code_hashes())[IdOf(test.name)] = KeyBuilder().Add(code).Key();
    }
    Record(test, test.name, file);
  }
}

// An item's examples are numbered in order. One marked `ignore` is an illustration, and no test.
void TargetRun::RecordDoctests() {
  std::multimap<Doctest, Test*> in_order;
  for (Test& test : tests_) {
    if (test.result.status() != TestStatus::SKIPPED)
      in_order.emplace(ReadDoctestName(test.name), &test);
  }
  std::map<std::string_view, int> counts;
  for (const auto& [place, test] : in_order) {
    const auto& [item, named_file, line] = place;
    const std::string file =
        run_.places().InTree(named_file, target_.package).value_or(target_.root_file);
    if (test->result.status() == TestStatus::FAILED) {
      // Lines within an example are those of a program that rustdoc wrote.
      auto& frames = *test->result.mutable_frames();
      const auto is_in_example = [](const v1::Frame& frame) {
        return frame.function().empty() || Contains(frame.function(), "rust_out::");
      };
      frames.erase(std::remove_if(frames.begin(), frames.end(), is_in_example), frames.end());
      run_.places().AddOuterFrame({file, line}, item, test->result);
    }
    const int count = ++counts[item];
    const std::string name = count == 1 ? std::string(item) : fmt::format("{}[{}]", item, count);
    Record(*test, name, file);
    // This lets it go when its item goes. What it expects is the base's already.
    (*run_.suite().mutable_examples())[IdOf(name)] = "";
  }
}

void TargetRun::Finish() && {
  ExplainFailures();
  ExplainEnding();
  target_.doctests ? RecordDoctests() : RecordTests();
}

}  // namespace patchvet::rust
