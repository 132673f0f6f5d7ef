#include "ecosystems/rust/cargo_target.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <re2/re2.h>

#include "base/hash.h"
#include "base/text.h"
#include "ecosystems/rust/cargo_tree.h"
#include "ecosystems/rust/libtest_output.h"
#include "runners/ending.h"
#include "runners/reports/result_details.h"
#include "runners/shim.h"

namespace patchvet::cargo {
namespace {

using v1::Failure;
using v1::TestStatus;
using Clock = std::chrono::steady_clock;

bool TakeStart(std::string_view& text, std::string_view start) {
  const bool fits = text.starts_with(start);
  if (fits) text.remove_prefix(start.size());
  return fits;
}

struct Doctest {
  std::string file;
  std::string item;
  uint32_t line = 0;
};

Doctest ReadDoctestName(const std::string& name) {
  static const LazyRE2 kName = {R"((.*?) - (.*?) ?\(line (\d+)\))"};
  Doctest doctest;
  if (!RE2::FullMatch(name, *kName, &doctest.file, &doctest.item, &doctest.line)) {
    doctest.item = name;
  }
  if (doctest.item.empty()) doctest.item = "crate";
  return doctest;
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
  int code = 0;
  if (open && (TakeStart(line, "printed ") || TakeStart(line, "listed "))) {
    pass->printed.append(line).append("\n");
    if (passes_.empty()) TakeListed(line);
  } else if (open && line.starts_with("end ") &&
             RE2::FullMatch(std::string(line), R"(end (\d+))", &code)) {
    pass->exit_code = code;
    last_wait_ = std::chrono::duration<double>(Clock::now() - last_news_).count();
  } else if (open) {
    if (!passes_.empty()) TakeLogged(line);
  } else if (TakeStart(line, "start ")) {
    last_news_ = Clock::now();
    Pass& started = passes_.emplace_back(Pass{.times = {last_news_}});
    RE2::FullMatch(std::string(line), R"(([1-9]\d*))", &started.threads);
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
  tests_.emplace_back(Test{.name = std::string(line)}).result.set_status(TestStatus::NOT_RUN);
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

bool TargetRun::out_of_time() const {
  const auto ran_out = [](const Pass& pass) { return pass.exit_code == kOutOfTime; };
  return std::ranges::any_of(passes_, ran_out) || (listing_ && ran_out(*listing_));
}

// libtest starts tests in the order of its list.
std::string TargetRun::Running() const {
  if (passes_.empty() || passes_.back().exit_code) return "";
  const size_t next = passes_.back().first_unreported;
  if (next >= tests_.size()) return "";
  const std::string& name = tests_[next].name;
  return fmt::format("{}::{}", target_.id, target_.doctests ? ReadDoctestName(name).item : name);
}

void TargetRun::ExplainFailures(const Context& context) {
  std::map<std::string_view, std::string_view> outputs;
  for (const Pass& pass : passes_) outputs.merge(SplitByTest(pass.printed));
  for (Test& test : tests_) {
    v1::TestResult& result = test.result;
    if (result.status() == TestStatus::SKIPPED && result.message().empty()) {
      result.set_message("it is marked #[ignore]");
    }
    if (result.status() != TestStatus::FAILED) continue;
    if (const auto found = outputs.find(test.name); found != outputs.end()) {
      DescribeFailure(found->second, target_.package, context.places, result);
      continue;
    }
    // The command has --nocapture, or libtest did not reach its end, where it prints the failures.
    const std::string_view all = printed();
    const size_t start = all.find(fmt::format("thread '{}' ", test.name));
    if (start != std::string_view::npos) {
      const size_t end = std::min(all.find("\ntest ", start), all.find("\nthread '", start));
      DescribeFailure(all.substr(start, end - start), target_.package, context.places, result);
    } else {
      result.set_failure(Failure::ASSERTION);
      if (result.message().empty()) result.set_message("it failed");
    }
  }
}

void TargetRun::AddUnhandled(const Test& test, std::string_view code, std::string_view output,
                             const Context& context) const {
  static const LazyRE2 kExpectsIt = {R"((?i)join\(\)\s*\.\w*err|panic|poison)"};
  if (RE2::PartialMatch(fmt::format("{} {}", test.name, code), *kExpectsIt)) return;
  for (const std::string_view panic : PanicsOfOtherThreads(output, test.name)) {
    v1::TestResult& error = *context.suite.add_unhandled();
    error.set_id(ToValidUtf8(fmt::format("{}::{}", target_.id, test.name)));
    error.set_status(TestStatus::FAILED);
    DescribeFailure(panic, target_.package, context.places, error);
  }
}

v1::TestResult TargetRun::Ending(const Pass& pass, const Context& context) const {
  const std::optional<v1::TestResult> forced = ForcedEnding(context.suite.run(), context.limits);
  v1::TestResult ending =
      !pass.exit_code && forced ? *forced : EarlyEnding(pass.exit_code.value_or(0), context.limits);
  if (const std::string words = LastWords(pass.printed); !words.empty()) {
    ending.mutable_message()->append("\n" + words);
  }
  ending.set_seconds(pass.exit_code
                         ? last_wait_
                         : std::chrono::duration<double>(Clock::now() - last_news_).count());
  return ending;
}

void TargetRun::ExplainEnding(const Context& context) {
  const auto add_problem = [&](v1::TestResult problem) {
    problem.set_id(target_.id);
    *context.suite.add_problems() = std::move(problem);
  };
  if (listing_ && (listing_->exit_code != 0 || !listing_ended_)) {
    tests_.clear();
    v1::TestResult problem = Ending(*listing_, context);
    if (target_.doctests && problem.failure() == Failure::CRASH)
      problem.set_failure(Failure::BUILD);
    return add_problem(std::move(problem));
  }
  if (passes_.empty()) return;
  const Pass& first = passes_[0];
  if (whole_) {
    v1::TestResult& result = tests_[0].result;
    result = first.exit_code == 0 ? v1::TestResult() : Ending(first, context);
    result.set_seconds(last_wait_);
    result.set_status(first.exit_code == 0 ? TestStatus::PASSED : TestStatus::FAILED);
    if (first.exit_code.value_or(0) > 0 && first.exit_code < kOutOfTime) {
      DescribeFailure(first.printed, target_.package, context.places, result);
    }
    return;
  }

  // The pass that ran tests one by one knows best. If it ended well, the first must do.
  for (const Pass* pass : {&std::as_const(passes_).back(), &first}) {
    if (pass->first_unreported == tests_.size()) continue;
    tests_[pass->first_unreported].result = Ending(*pass, context);
    return;
  }
  const auto failed = [](const Test& test) { return test.result.status() == TestStatus::FAILED; };
  if (first.exit_code != 0 && std::ranges::none_of(tests_, failed))
    add_problem(Ending(first, context));
}

void TargetRun::AddResults(const Context& context) {
  const auto add = [&](Test& test, std::string_view name, const std::string& file) {
    test.result.set_id(ToValidUtf8(fmt::format("{}::{}", target_.id, name)));
    (*context.suite.mutable_files())[test.result.id()] = ToValidUtf8(file);
    return &(*context.suite.add_results() = std::move(test.result));
  };
  if (!target_.doctests) {
    std::map<std::string_view, std::string_view> outputs = SplitByTest(printed());
    for (Test& test : tests_) {
      const std::string file = FileOfItem(context.tree, target_.root_file, test.name);
      v1::TestResult* result = add(test, test.name, file);
      const bool passed = result->status() == TestStatus::PASSED;
      if (passed && !Contains(outputs[test.name], " panicked at ")) continue;
      const std::string& source = context.places.Text(file);
      const std::string function = test.name.substr(test.name.rfind(':') + 1);
      const std::string_view code = CodeOf(source, function);
      if (passed) AddUnhandled(test, code, outputs[test.name], context);
      if (result->status() == TestStatus::SKIPPED && !IsIgnoredByCondition(source, function)) {
        result->set_exception(std::string(kSkippedByMarker));
      }
      if (passed || code.empty()) continue;
      (*context.suite.mutable_code_hashes())[result->id()] = KeyBuilder().Add(code).Key();
    }
    return;
  }

  // An item's examples are numbered in order. One marked `ignore` is an illustration, and no test.
  std::multimap<std::tuple<std::string, std::string, uint32_t>, Test*> in_order;
  for (Test& test : tests_) {
    if (test.result.status() == TestStatus::SKIPPED) continue;
    Doctest doctest = ReadDoctestName(test.name);
    in_order.emplace(std::tuple(std::move(doctest.item), std::move(doctest.file), doctest.line),
                     &test);
  }
  std::map<std::string_view, int> counts;
  for (const auto& [place, test] : in_order) {
    const auto& [item, named_file, line] = place;
    const std::string file =
        context.places.InTree(named_file, target_.package).value_or(target_.root_file);
    if (test->result.status() == TestStatus::FAILED) {
      // Lines within an example are those of a program that rustdoc wrote.
      auto& frames = *test->result.mutable_frames();
      const auto is_in_example = [](const v1::Frame& frame) {
        return frame.function().empty() || Contains(frame.function(), "rust_out::");
      };
      frames.erase(std::remove_if(frames.begin(), frames.end(), is_in_example), frames.end());
      context.places.AddOuterFrame({file, line}, item, test->result);
    }
    const int count = ++counts[item];
    const v1::TestResult* added =
        add(*test, count == 1 ? item : fmt::format("{}[{}]", item, count), file);
    // This lets it go when its item goes. What it expects is the base's already.
    (*context.suite.mutable_examples())[added->id()] = "";
  }
}

void TargetRun::Finish(const Context& context) && {
  ExplainFailures(context);
  ExplainEnding(context);
  AddResults(context);
}

}  // namespace patchvet::cargo
