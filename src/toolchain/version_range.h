// Sets of versions, in the notations that manifests use for toolchains.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace patchvet {

class VersionRange {
 public:
  using Version = std::array<uint32_t, 3>;

  VersionRange();  // Every version.

  // Terms with the operators of npm, PEP 440 and RubyGems, which all must hold; "||" separates
  // alternatives. A bare "3.9" is every 3.9.x. Text that names no version allows any.
  static VersionRange Parse(std::string_view text);
  // All that share their first `parts` numbers with `version`.
  static VersionRange SeriesOf(Version version, size_t parts);

  VersionRange operator&(const VersionRange& other) const;
  bool operator==(const VersionRange&) const = default;

  bool empty() const { return spans_.empty(); }
  bool IsAny() const { return *this == VersionRange(); }
  // Whether any release that `version` may stand for is in it.
  bool Admits(std::string_view version) const { return !(*this & Parse(version)).empty(); }

  // Zeros if it is empty.
  Version Lowest() const { return empty() ? Version() : spans_.front().from; }
  // As in ">=3.9,<3.10|>=3.12". Empty for every version.
  std::string Text() const;
  // For installers that take no range: one version, or the highest series of `parts` numbers, or
  // "latest".
  std::string Example(size_t parts) const;

 private:
  struct Span {
    Version from;
    Version below;
    bool operator==(const Span&) const = default;
  };

  explicit VersionRange(std::vector<Span> spans);
  static VersionRange OfTerm(std::string_view sign, std::string_view numbers);

  std::vector<Span> spans_;  // None is empty, and they are sorted by their starts.
};

}  // namespace patchvet
