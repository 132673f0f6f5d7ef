#include "toolchain/version_range.h"

#include <algorithm>
#include <charconv>

#include <re2/re2.h>

#include "base/status.h"
#include "base/text.h"

namespace patchvet {
namespace {

using Version = VersionRange::Version;

constexpr Version kNoEnd = {UINT32_MAX, 0, 0};
constexpr size_t kLongestRange = 300;

// The first version that differs in the first `parts` numbers.
Version After(Version version, size_t parts) {
  ++version[parts - 1];
  std::fill(version.begin() + static_cast<ptrdiff_t>(parts), version.end(), 0);
  return version;
}

size_t SignificantParts(const Version& version) {
  return version[2] != 0 ? 3 : version[1] != 0 ? 2 : 1;
}

std::string Written(const Version& version, size_t parts) {
  std::string text = std::to_string(version[0]);
  for (size_t i = 1; i < parts; ++i) text += fmt::format(".{}", version[i]);
  return text;
}

}  // namespace

VersionRange::VersionRange() : spans_{{{}, kNoEnd}} {}

VersionRange::VersionRange(std::vector<Span> spans) : spans_(std::move(spans)) {
  std::erase_if(spans_, [](const Span& span) { return span.from >= span.below; });
  std::ranges::sort(spans_, {}, &Span::from);
  // Overlaps would multiply with each intersection.
  for (size_t i = 1; i < spans_.size();) {
    if (spans_[i].from > spans_[i - 1].below) {
      ++i;
      continue;
    }
    spans_[i - 1].below = std::max(spans_[i - 1].below, spans_[i].below);
    spans_.erase(spans_.begin() + static_cast<ptrdiff_t>(i));
  }
}

VersionRange VersionRange::SeriesOf(Version version, size_t parts) {
  const Version below = After(version, parts);
  std::fill(version.begin() + static_cast<ptrdiff_t>(parts), version.end(), 0);
  return VersionRange({{version, below}});
}

VersionRange VersionRange::OfTerm(std::string_view sign, std::string_view numbers) {
  Version from{};
  size_t parts = 0;
  for (const std::string_view number : Split(numbers, '.')) {
    if (parts < from.size())
      std::from_chars(number.data(), number.data() + number.size(), from[parts++]);
  }
  const Version next = After(from, parts);
  if (sign == "!=") return VersionRange({{{}, from}, {next, kNoEnd}});
  Span span{from, next};
  if (sign == ">=") span.below = kNoEnd;
  if (sign == ">") span = {next, kNoEnd};
  if (sign == "<=") span.from = {};
  if (sign == "<") span = {{}, from};
  if (sign == "^") span.below = After(from, from[0] != 0 || parts == 1 ? 1 : 2);
  if (sign == "~") span.below = After(from, std::min<size_t>(parts, 2));
  if (sign == "~=" || sign == "~>") span.below = After(from, std::max<size_t>(parts - 1, 1));
  return VersionRange({span});
}

VersionRange VersionRange::Parse(std::string_view text) {
  static const LazyRE2 kTerm = {
      R"((-\s|[!~<>]=|~>|[<>^~]|)=*\s*v?(\d{1,9}(?:\.\d{1,9})*)[\w.*+-]*)"};
  std::vector<Span> spans;
  for (const std::string_view choice : Split(text.substr(0, kLongestRange), '|')) {
    if (Trim(choice).empty()) continue;
    std::vector<std::pair<std::string, std::string>> terms;
    re2::StringPiece rest(choice.data(), choice.size());
    for (std::string sign, numbers; RE2::FindAndConsume(&rest, *kTerm, &sign, &numbers);) {
      const bool ends_span = sign.starts_with('-');  // As in "16 - 18".
      if (ends_span && !terms.empty()) terms.back().first = ">=";
      terms.emplace_back(ends_span ? "<=" : sign, numbers);
    }
    VersionRange all;
    for (const auto& [sign, numbers] : terms) all = all & OfTerm(sign, numbers);
    spans.insert(spans.end(), all.spans_.begin(), all.spans_.end());
  }
  return Trim(text).empty() ? VersionRange() : VersionRange(std::move(spans));
}

VersionRange VersionRange::operator&(const VersionRange& other) const {
  std::vector<Span> both;
  for (const Span& a : spans_) {
    for (const Span& b : other.spans_) {
      both.push_back({std::max(a.from, b.from), std::min(a.below, b.below)});
    }
  }
  return VersionRange(std::move(both));
}

std::string VersionRange::Text() const {
  std::vector<std::string> choices;
  for (const auto& [from, below] : spans_) {
    std::vector<std::string> terms;
    if (from != Version()) terms.push_back(">=" + Written(from, SignificantParts(from)));
    if (below != kNoEnd) terms.push_back('<' + Written(below, SignificantParts(below)));
    choices.push_back(Join(terms, ","));
  }
  return Join(choices, "|");
}

std::string VersionRange::Example(size_t parts) const {
  if (empty() || spans_.back().below == kNoEnd) return "latest";
  const auto& [from, below] = spans_.back();
  const size_t last = SignificantParts(below);
  if (below <= After(from, parts)) {
    return Written(from, std::max({parts, last, SignificantParts(from)}));
  }
  Version highest = below;
  --highest[last - 1];
  return Written(highest, last);
}

}  // namespace patchvet
