// Gemfiles and gemspecs are programs. This reads the lines that name a gem in the usual way.
#include "base/text.h"
#include "gates/dependencies/package_index.h"

namespace patchvet::ruby {
namespace {

std::optional<Manifest> ReadGems(std::string_view /*path*/, std::string_view text) {
  static const LazyRE2 kOwnName = {R"(\.name\s*=\s*['"]([\w.-]+))"};
  static const LazyRE2 kGem = {
      R"(^\s*(?:gem|\w+\.add_\w*dependency)[\s(]+(?:['"]|%q<)([\w.-]+)['">]([^#]*))"};
  static const LazyRE2 kConstraint = {R"(^[^,]*,[\s\[]*['"](?:= *)?([^'"]+))"};
  static const LazyRE2 kOrigin = {R"(\b(path|git|github|source)(?::|\s*=>)\s*['"]([^'"]+))"};
  Manifest manifest;
  RE2::PartialMatch(text, *kOwnName, &manifest.own_name);
  uint32_t number = 0;
  for (const std::string_view line : Lines(text)) {
    Requirement gem{.line = ++number};
    std::string options;
    std::string kind;
    if (!RE2::PartialMatch(line, *kGem, &gem.name, &options)) continue;
    RE2::PartialMatch(options, *kConstraint, &gem.constraint);
    RE2::PartialMatch(options, *kOrigin, &kind, &gem.origin);
    gem.is_exact = gem.constraint.find_first_of("0123456789") == 0;
    gem.is_local = kind == "path";
    if (gem.is_local) gem.origin.clear();
    manifest.requirements.push_back(std::move(gem));
  }
  return manifest;
}

}  // namespace

std::span<const PackageIndex> Indexes() {
  static const PackageIndex kIndex = {
      .name = "rubygems",
      .osv_name = "RubyGems",
      .manifests = "Gemfile *.gemspec",
      .read_manifest = ReadGems,
  };
  return {&kIndex, 1};
}

}  // namespace patchvet::ruby
