#include "cli/figures.h"

#include <vector>

#include <fmt/core.h>

#include "base/text.h"
#include "cli/terminal.h"

namespace patchvet::cli {
namespace {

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

}  // namespace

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

}  // namespace patchvet::cli
