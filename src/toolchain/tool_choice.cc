#include "toolchain/tool_choice.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace patchvet {
namespace {

VersionRange::Version NumbersOf(const ChosenTool& tool) {
  return VersionRange::Parse(tool.version).Lowest();
}

class VersionChooser {
 public:
  VersionChooser(const ToolNeed& need, const ToolSources& sources)
      : need_(need), sources_(sources), series_(need.tool.series) {
    const bool goes_by_usual = need.pin.IsAny() && sources.usual;
    target_ = goes_by_usual ? NumbersOf(*sources.usual) : (need.pin & need.range).Lowest();
  }

  ToolChoice Choose() {
    Found found;
    if (!need_.channel.empty()) {
      found = OnChannel(need_.channel);
      if (!found) found = sources_.fetch({}, need_.channel);
      if (found) return {found};
      found = OnChannel(SplitOnce(need_.channel, "-").first);
    } else if (!need_.pin.IsAny()) {
      const VersionRange series = need_.range & VersionRange::SeriesOf(target_, series_);
      found = Installed(need_.pin);
      if (!found) found = Fetched(need_.pin & series);
      if (found) return {found};
      found = Installed(series);
      if (!found) found = Fetched(series);
    }
    if (!found) found = Installed(need_.range);
    if (!found) found = FetchedInRange();
    if (found) {
      const bool fits = need_.channel.empty() && need_.pin.Admits(found->version);
      return {found, fits ? "" : need_.pin_text};
    }
    target_ = std::max(target_, need_.range.Lowest());
    found = Nearest([](const ChosenTool& /*tool*/) { return true; });
    return {found ? found : sources_.usual,
            need_.range_text.empty() ? need_.pin_text : need_.range_text};
  }

 private:
  using Found = std::optional<ChosenTool>;

  // The target's series, or else the next after it, or else the last before it; and of that, the
  // newest release. Previews come last.
  Found Nearest(const std::function<bool(const ChosenTool&)>& fits) {
    if (!installed_) installed_ = sources_.installed();
    const VersionRange::Version home = VersionRange::SeriesOf(target_, series_).Lowest();
    const auto rank = [&](const ChosenTool& tool) {
      const VersionRange::Version numbers = NumbersOf(tool);
      const VersionRange::Version series = VersionRange::SeriesOf(numbers, series_).Lowest();
      const bool is_older = series < home;
      return std::tuple(Contains(tool.version, "-"), is_older,
                        is_older ? VersionRange::Version() : series,
                        VersionRange::Version{~numbers[0], ~numbers[1], ~numbers[2]});
    };
    Found best;
    for (const ChosenTool& tool : *installed_) {
      if (fits(tool) && (!best || rank(tool) < rank(*best))) best = tool;
    }
    return best;
  }

  Found Installed(const VersionRange& versions) {
    if (sources_.usual && versions.Admits(sources_.usual->version)) return sources_.usual;
    return Nearest([&](const ChosenTool& tool) {
      return (!tool.version.empty() || versions.IsAny()) && versions.Admits(tool.version);
    });
  }

  Found OnChannel(std::string_view channel) {
    return Nearest([&](const ChosenTool& tool) {
      return Contains(tool.version, channel) || Contains(tool.path, '/' + std::string(channel));
    });
  }

  Found Fetched(const VersionRange& versions) {
    if (versions.empty() || std::ranges::count(tried_, versions) > 0) return std::nullopt;
    return sources_.fetch(tried_.emplace_back(versions), "");
  }

  // A release from the project's own time is likelier to work than the newest.
  Found FetchedInRange() {
    constexpr int kSeriesTried = 2;
    const bool is_pinned = !need_.pin.IsAny();
    if (is_pinned || (need_.tool.is_language && sources_.usual)) {
      VersionRange::Version next = std::max(target_, need_.range.Lowest());
      if (is_pinned) ++next[series_ - 1];
      for (int i = 0; i < kSeriesTried; ++i, ++next[series_ - 1]) {
        if (Found found = Fetched(need_.range & VersionRange::SeriesOf(next, series_)))
          return found;
      }
    }
    return Fetched(need_.range);
  }

  const ToolNeed& need_;
  const ToolSources& sources_;
  size_t series_;
  VersionRange::Version target_{};
  std::optional<std::vector<ChosenTool>> installed_;
  std::vector<VersionRange> tried_;
};

}  // namespace

ToolChoice ChooseVersion(const ToolNeed& need, const ToolSources& sources) {
  return VersionChooser(need, sources).Choose();
}

}  // namespace patchvet
