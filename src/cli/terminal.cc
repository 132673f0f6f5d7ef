#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "base/file_system.h"
#include "base/finding.h"
#include "base/text.h"
#include "base/wait.h"
#include "patchvet/v1/analysis.pb.h"
#include "reports/words.h"

namespace patchvet::cli {
namespace {

using v1::Outcome;

constexpr std::string_view kWipeLine = "\r\x1b[K";

std::string Painted(bool colour, std::string_view code, std::string_view text) {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

std::string PaintedOutcome(bool colour, Outcome::Value outcome, v1::Failure::Value failure) {
  const char* code = outcome == Outcome::ACCEPTED   ? "1;32"
                     : outcome == Outcome::REJECTED ? "1;31"
                                                    : "1;33";
  return Painted(colour, code, reports::OutcomeOf(outcome, failure));
}

std::string Counted(size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string Size(double mib) {
  if (mib >= 1024) return fmt::format("{:.1f} GiB", mib / 1024);
  return mib >= 1 ? fmt::format("{:.1f} MiB", mib) : fmt::format("{:.1f} KiB", mib * 1024);
}

std::string Age(double seconds) {
  constexpr double kHour = 3600;
  if (seconds >= 48 * kHour) return fmt::format("{:.0f} days ago", seconds / (24 * kHour));
  if (seconds >= 2 * kHour) return fmt::format("{:.0f} hours ago", seconds / kHour);
  return seconds >= 120 ? fmt::format("{:.0f} minutes ago", seconds / 60) : "just now";
}

// These two are one line each, without its end. Empty if there is nothing to say.
std::string Describe(const v1::Analysis& analysis) {
  if (analysis.files().empty()) return "";
  std::vector<std::string> parts = {fmt::format("{}, +{} -{}",
                                                Counted(analysis.files().size(), "file", "files"),
                                                analysis.lines_added(), analysis.lines_removed())};
  std::vector<std::string> definitions;
  const auto count = [&](size_t number, std::string_view what) {
    if (number == 0) return;
    const std::string many =
        definitions.empty() ? Counted(number, "definition", "definitions") : std::to_string(number);
    definitions.push_back(fmt::format("{} {}", many, what));
  };
  count(analysis.added().size(), "added");
  count(analysis.changed().size(), "changed");
  count(analysis.removed().size(), "removed");
  if (!definitions.empty()) parts.push_back(Join(definitions, ", "));
  if (const size_t number = analysis.signatures_changed().size(); number != 0) {
    parts.push_back(Counted(number, "public signature changed", "public signatures changed"));
  }
  if (const size_t number = analysis.assertions_removed(); number != 0) {
    parts.push_back(Counted(number, "assertion removed", "assertions removed"));
  }
  if (!analysis.intent().empty()) {
    parts.push_back(analysis.intent() + (analysis.intent_stated() ? "" : " (inferred)"));
  }
  return Join(parts, "; ");
}

std::string Describe(const v1::Strength& strength) {
  std::vector<std::string> parts;
  if (const size_t lines = strength.executable_lines(); lines != 0) {
    parts.push_back(fmt::format("{} of {} executed", lines - strength.unexecuted().size(),
                                Counted(lines, "changed line", "changed lines")));
  }
  if (const size_t tried = strength.mutations(); tried != 0) {
    parts.push_back(fmt::format("{} of {} noticed", tried - strength.unnoticed().size(),
                                Counted(tried, "mutation", "mutations")));
  }
  if (const size_t left_out = strength.mutations_left_out(); left_out != 0) {
    parts.push_back(Counted(left_out, "mutation not tried", "mutations not tried"));
  }
  return Join(parts, "; ");
}

std::string Counts(const v1::Verdict& verdict) {
  const v1::Tests& tests = verdict.tests();
  std::vector<std::string> parts;
  const auto count = [&](size_t number, std::string_view what) {
    if (number != 0) parts.push_back(fmt::format("{} {}", number, what));
  };
  count(tests.passed(), "passed");
  count(tests.failed(), "failed");
  count(tests.skipped(), "skipped");
  if (parts.empty()) parts.emplace_back("no tests run");
  if (verdict.scope() == v1::Scope::SUBSET) parts.emplace_back("part of the suite");
  double seconds = 0;
  for (const v1::Stage& stage : verdict.stages()) seconds += stage.seconds();
  return fmt::format("{} in {:.2f}s", Join(parts, ", "), seconds);
}

std::string Row(std::string_view label, std::string_view value) {
  return value.empty() ? "" : fmt::format("  {:<14}{}\n", label, Printable(value));
}

std::string ListOf(std::string_view label,
                   const google::protobuf::RepeatedPtrField<std::string>& ids) {
  constexpr int kMostShown = 5;
  std::string text;
  for (int i = 0; i < std::min(ids.size(), kMostShown); ++i) {
    text += Row(label, ids[i]);
  }
  if (ids.size() > kMostShown) {
    text += Row(label, fmt::format("and {} more", ids.size() - kMostShown));
  }
  return text;
}

}  // namespace

bool WantsColour(int fd) {
  return isatty(fd) == 1 && HostVariable("NO_COLOR").empty() && HostVariable("TERM") != "dumb";
}

std::string Summarise(const v1::Verdict& verdict, bool colour, bool recorded) {
  const bool accepted = verdict.outcome() == Outcome::ACCEPTED;
  std::string text = fmt::format(
      "{}  {}\n", PaintedOutcome(colour, verdict.outcome(), verdict.failure()), Counts(verdict));

  const v1::Tests& tests = verdict.tests();
  google::protobuf::RepeatedPtrField<std::string> proving;
  std::ranges::set_difference(tests.proving(), tests.fixed(),
                              google::protobuf::RepeatedFieldBackInserter(&proving));
  text += ListOf("fixed", tests.fixed()) + ListOf("proven by", proving) +
          ListOf("added", tests.added()) + ListOf("flaky", tests.flaky()) +
          ListOf("missing", tests.missing());
  if (accepted) text += ListOf("still failing", tests.still_failing());
  text +=
      Row("changes", Describe(verdict.analysis())) + Row("strength", Describe(verdict.strength()));
  google::protobuf::RepeatedPtrField<std::string> calls;
  for (const v1::ChangedCall& call : verdict.strength().calls()) calls.Add(DescribeCall(call));
  if (accepted) text += ListOf("now", calls);
  if (recorded) text += Row("run", verdict.run_id());

  // An accepted patch's first line would only repeat the above.
  const std::string feedback = Printable(verdict.feedback());
  const std::vector<std::string_view> lines = Lines(feedback);
  if (!accepted) text += '\n';
  for (size_t i = accepted ? 1 : 0; i < lines.size(); ++i) {
    const bool starts_a_point = i > 0 && lines[i - 1].empty();
    text += lines[i].starts_with("  at ") ? Painted(colour, "36", lines[i])
            : starts_a_point              ? Painted(colour, "1", lines[i])
                                          : std::string(lines[i]);
    text += '\n';
  }
  return text;
}

std::string Summarise(const v1::Diagnosis& diagnosis, bool colour) {
  std::string text;
  for (const v1::Probe& probe : diagnosis.probes()) {
    const std::string_view code = probe.health() == v1::Health::OK        ? "32"
                                  : probe.health() == v1::Health::LIMITED ? "33"
                                                                          : "1;31";
    const std::string health =
        fmt::format("{:<9}", AsciiLower(v1::Health::Value_Name(probe.health())));
    text += fmt::format("{}{:<14}{}\n", Painted(colour, code, health), probe.name(),
                        Printable(probe.detail()));
    if (!probe.remedy().empty()) text += fmt::format("{:<23}{}\n", "", probe.remedy());
  }
  return text;
}

std::string Describe(const v1::Connection& connection) {
  return fmt::format("the command made {} to {}, sent {} and received {}",
                     Counted(connection.count(), "connection", "connections"), connection.address(),
                     Size(connection.sent_mib()), Size(connection.received_mib()));
}

std::string Summarise(const v1::CacheReport& report, const v1::CacheRequest& request) {
  std::string text;
  if (request.prune() || request.clear()) {
    text = fmt::format("Removed {}, {}.\n", Counted(report.removed_entries(), "entry", "entries"),
                       Size(report.removed_mib()));
  } else {
    for (const v1::CacheEntry& entry : report.entries()) {
      text += fmt::format("{:>10}  {:<16}{:<9}{}\n", Size(entry.size_mib()),
                          entry.in_use() ? "in use" : Age(entry.idle_seconds()), entry.kind(),
                          entry.name());
    }
  }
  return Printable(fmt::format("{}{} holds {} of at most {}.\n", text, report.folder(),
                               Size(report.size_mib()), Size(report.limit_mib())));
}

std::string Summarise(const v1::Backtest& backtest, bool colour) {
  std::string text = fmt::format(
      "{}{}: {} accepted ({} proven), {} to review, {} rejected, {} inconclusive\n"
      "A verdict took {:.1f}s at the median, and {:.1f}s at most.\n",
      backtest.cancelled() ? "Cancelled after " : "",
      Counted(backtest.commits().size(), "commit", "commits"), backtest.accepted(),
      backtest.proven(), backtest.needs_review(), backtest.rejected(), backtest.inconclusive(),
      backtest.median_seconds(), backtest.longest_seconds());
  for (const v1::BacktestCause& cause : backtest.causes()) {
    text += fmt::format("\n{} for {}, by the rule {}:\n  {}\n",
                        PaintedOutcome(colour, cause.outcome(), v1::Failure::NONE),
                        Counted(cause.commits(), "commit", "commits"), Printable(cause.rule()),
                        Printable(Abbreviate(cause.message(), 600)));
  }
  return text;
}

std::string Describe(const v1::JudgedCommit& commit, bool colour) {
  const bool proven =
      commit.outcome() == Outcome::ACCEPTED && commit.evidence() == v1::Evidence::PROVEN;
  return fmt::format("{:.9} {:>6.1f}s  {}{}{}  {}", commit.commit(), commit.seconds(),
                     PaintedOutcome(colour, commit.outcome(), v1::Failure::NONE),
                     proven                  ? ", proven"
                     : commit.rule().empty() ? ""
                                             : ", ",
                     Printable(commit.rule()), Printable(Abbreviate(commit.subject(), 72)));
}

std::string DescribeAttempt(const v1::Progress& progress, bool colour) {
  return fmt::format("candidate {}, attempt {}: {}", progress.candidate(), progress.attempt(),
                     PaintedOutcome(colour, progress.outcome(), progress.failure()));
}

void ProgressLine::Print(std::string_view line) {
  const std::lock_guard lock(mutex_);
  WriteAll(STDERR_FILENO, fmt::format("{}{}\n", shown() ? kWipeLine : "", line)).IgnoreError();
}

ProgressLine::ProgressLine() {
  if (isatty(STDERR_FILENO) == 1 && HostVariable("TERM") != "dumb") {
    painter_ = std::jthread([this](const std::stop_token& stop) { Paint(stop); });
  }
}

void ProgressLine::Update(const v1::Progress& progress) {
  std::string text = progress.stage();
  if (progress.attempt() != 0)
    text =
        fmt::format("candidate {}, attempt {}: {}", progress.candidate(), progress.attempt(), text);
  if (progress.total() != 0) {
    text += fmt::format(" {}/{}  {}", progress.done(), progress.total(), progress.test());
  }
  const std::lock_guard lock(mutex_);
  text_ = std::move(text);
}

void ProgressLine::Paint(const std::stop_token& stop) {
  using std::chrono::milliseconds;
  const auto started = std::chrono::steady_clock::now();
  bool painted = false;
  while (SleepFor(milliseconds(painted ? 100 : 500), stop)) {
    const std::lock_guard lock(mutex_);
    winsize window{};
    const size_t width =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1 ? window.ws_col : 80;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
    const std::string line = fmt::format("{:5.1f}s  {}", elapsed.count(), Printable(text_));
    const std::string fitted = ToValidUtf8(line.substr(0, std::min(line.find('\n'), width - 1)));
    WriteAll(STDERR_FILENO, std::string(kWipeLine) + fitted).IgnoreError();
    painted = true;
  }
  if (painted) WriteAll(STDERR_FILENO, kWipeLine).IgnoreError();
}

}  // namespace patchvet::cli
