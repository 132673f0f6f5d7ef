#include "runners/reports/tap.h"

#include <algorithm>
#include <cstdint>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "runners/reports/result_details.h"

namespace patchvet {
namespace {

using v1::TestStatus;

constexpr size_t kIndent = 4;
constexpr size_t kDeepest = 32;
constexpr size_t kLongestName = 1000;
constexpr size_t kLongestTapMessage = 4000;

class TapReader {
 public:
  // tape and its like name each group of assertions in a comment.
  explicit TapReader(bool comments_are_groups) : comments_are_groups_(comments_are_groups) {}

  void Read(std::string_view line) {
    static const LazyRE2 kPoint = {R"((not )?ok(?: +(\d+))?(?: +(?:- *)?(.*))?)", RE2::Latin1};
    static const LazyRE2 kPlan = {R"(1\.\.(\d+) *(?:#.*)?)", RE2::Latin1};
    const size_t indent = line.find_first_not_of(' ');
    const std::string text(Trim(line));
    if (text.empty() || ReadYaml(text, line, indent)) return;
    if (text.starts_with('#')) return ReadComment(Trim(std::string_view(text).substr(1)), indent);
    if (indent % kIndent != 0 || indent / kIndent >= kDeepest) return;

    std::string failed;
    std::string number;
    std::string rest;
    uint32_t planned = 0;
    if (RE2::FullMatch(text, *kPoint, &failed, &number, &rest)) {
      is_tap_ |= number == "1";
      AddPoint(indent / kIndent, failed.empty(), number, rest);
    } else if (indent == 0 && RE2::FullMatch(text, *kPlan, &planned)) {
      is_tap_ = true;
      planned_ += planned;
      ++plans_;
    } else if (indent == 0 && text.starts_with("TAP version ")) {
      is_tap_ = true;
      ++streams_;
    } else if (text.starts_with("Bail out!")) {
      bailed_ = Abbreviate(text, kLongestName);
    }
  }

  std::optional<TapReport> Finish() && {
    if (!is_tap_) return std::nullopt;
    CloseBelow(0, "");
    TapReport report{.results = std::move(levels_[0].results)};
    if (!bailed_.empty()) {
      report.shortfall = bailed_;
    } else if (plans_ < std::max<size_t>(streams_, 1)) {
      report.shortfall = "its TAP ends without a plan";
    } else if (planned_ != points_) {
      report.shortfall = fmt::format("its TAP plans {} tests and holds {}", planned_, points_);
    }
    return report;
  }

 private:
  struct Level {
    std::string name;  // From "# Subtest:", for a subtest whose own line never comes.
    std::vector<v1::TestResult> results;
  };

  bool ReadYaml(std::string_view text, std::string_view line, size_t indent) {
    if (!yaml_indent_) {
      if (text != "---" || indent == 0 || last_ == nullptr) return false;
      yaml_indent_ = indent;
      return true;
    }
    const size_t own = *yaml_indent_;
    if (indent < own || (text == "..." && indent == own)) {
      yaml_indent_.reset();
      return indent == own;
    }
    static const LazyRE2 kDuration = {R"(duration_ms: *([\d.]+))", RE2::Latin1};
    if (double milliseconds = 0; RE2::FullMatch(std::string(text), *kDuration, &milliseconds)) {
      last_->set_seconds(milliseconds / 1000);
    } else {
      Explain(line.substr(own));
    }
    return true;
  }

  void ReadComment(std::string_view text, size_t indent) {
    constexpr std::string_view kSubtest = "Subtest:";
    if (text.starts_with(kSubtest)) {
      last_ = nullptr;
      const size_t depth = std::min(indent / kIndent + 1, kDeepest);
      levels_.resize(std::max(levels_.size(), depth + 1));
      levels_[depth].name = Abbreviate(Trim(text.substr(kSubtest.size())), kLongestName);
    } else if (comments_are_groups_) {
      group_ = Abbreviate(text, kLongestName) + "::";
    } else {
      Explain(text);
    }
  }

  void Explain(std::string_view line) {
    if (last_ == nullptr || last_->status() != TestStatus::FAILED) return;
    std::string& message = *last_->mutable_message();
    if (message.size() > kLongestTapMessage) return;
    message.append(message.empty() ? "" : "\n").append(Abbreviate(line, kLongestTapMessage));
  }

  void AddPoint(size_t depth, bool ok, const std::string& number, std::string description) {
    static const LazyRE2 kDirective = {R"((?i)(?:^|\s)#\s*(skip|todo)\S*\s*(.*)$)", RE2::Latin1};
    static const LazyRE2 kTiming = {R"((?: *# *time=.*| \([\d.]+m?s\)| in \d+ms| \{)$)",
                                    RE2::Latin1};
    static const LazyRE2 kMilliseconds = {R"((?:# *time=| \(| in )([\d.]+)ms\)?$)", RE2::Latin1};
    std::string directive;
    std::string reason;
    if (RE2::PartialMatch(description, *kDirective, &directive, &reason)) {
      RE2::Replace(&description, *kDirective, "");
    }
    double milliseconds = 0;
    RE2::PartialMatch(description, *kMilliseconds, &milliseconds);
    RE2::Replace(&description, *kTiming, "");
    RE2::GlobalReplace(&description, R"(\\([#\\]))", R"(\1)");
    std::string name = Abbreviate(Trim(description), kLongestName);
    if (name.empty()) name = number.empty() ? "test" : "test " + number;

    CloseBelow(depth, name);
    if (depth == 0) ++points_;
    last_ = &levels_[depth].results.emplace_back();
    last_->set_id(group_ + name);
    last_->set_seconds(milliseconds / 1000);
    const bool to_do = AsciiLower(directive) == "todo";
    const bool skipped = to_do ? !ok : ok && !directive.empty();
    if (skipped && to_do) last_->set_exception(std::string(kFailedAsExpected));
    last_->set_status(skipped ? TestStatus::SKIPPED : ok ? TestStatus::PASSED : TestStatus::FAILED);
    last_->set_failure(skipped || ok ? v1::Failure::NONE : v1::Failure::ASSERTION);
    if (skipped) last_->set_message(Abbreviate(reason.empty() ? directive : reason, kLongestName));
  }

  // Moves the results of deeper levels up to `depth`, whose test has the name `name`.
  void CloseBelow(size_t depth, const std::string& name) {
    levels_.resize(std::max(levels_.size(), depth + 1));
    while (levels_.size() > depth + 1) {
      Level inner = std::move(levels_.back());
      levels_.pop_back();
      const std::string& parent = levels_.size() == depth + 1 && !name.empty() ? name : inner.name;
      for (v1::TestResult& result : inner.results) {
        if (!parent.empty()) result.mutable_id()->insert(0, parent + "::");
        levels_.back().results.push_back(std::move(result));
      }
    }
  }

  bool comments_are_groups_;
  bool is_tap_ = false;
  std::vector<Level> levels_;
  std::string group_;
  v1::TestResult* last_ = nullptr;
  std::optional<size_t> yaml_indent_;
  uint64_t planned_ = 0;
  uint64_t points_ = 0;
  size_t plans_ = 0;
  size_t streams_ = 0;
  std::string bailed_;
};

}  // namespace

std::optional<TapReport> ParseTap(std::string_view text) {
  static const LazyRE2 kColour = {"\x1b\\[[0-9;]*m", RE2::Latin1};
  // By how it starts, so that ids are the same in a run that is cut short.
  static const LazyRE2 kGrouped = {
      R"((?m)^TAP version 13\r?\n# [^\n]*\n(?:# [^\n]*\n)*(?:not )?ok 1 [^-])", RE2::Latin1};
  std::string plain = DecodeSavedText(text);
  RE2::GlobalReplace(&plain, *kColour, "");
  TapReader reader(RE2::PartialMatch(plain, *kGrouped));
  for (const std::string_view line : Lines(plain)) reader.Read(line);
  return std::move(reader).Finish();
}

}  // namespace patchvet
