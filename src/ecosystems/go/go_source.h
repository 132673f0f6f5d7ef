// What a file of Go says, by its syntax tree.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "runners/parsed_source.h"

namespace patchvet::go {

class SourceFile : public ParsedSource {
 public:
  explicit SourceFile(std::string_view text) : ParsedSource("go", text) {}

  std::string_view Package() const;
  std::string BuildConstraint() const;
  bool ImportsWithin(std::string_view import_path) const;
  // By name, and without methods. There may be several of `init`.
  std::multimap<std::string_view, syntax::Node> Functions() const;
};

}  // namespace patchvet::go
