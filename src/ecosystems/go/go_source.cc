#include "ecosystems/go/go_source.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace patchvet::go {

std::string_view SourceFile::Package() const {
  const syntax::Node clause = root().FirstNamedChild();
  return clause.Is("package_clause") ? clause.FirstNamedChild().text() : "";
}

std::string SourceFile::BuildConstraint() const {
  std::string old_style;
  for (syntax::Node node = root().FirstChild(); node.is_comment(); node = node.NextSibling()) {
    std::string_view comment = node.text();
    if (ConsumePrefix(comment, "//go:build")) return std::string(Trim(comment));
    if (ConsumePrefix(comment, "// +build ")) old_style += Trim(comment);
  }
  return old_style;
}

bool SourceFile::ImportsWithin(std::string_view import_path) const {
  return std::ranges::any_of(root().Subtree(), [&](syntax::Node node) {
    return node.Is("import_spec") &&
           IsWithin(node.Child("path").FirstNamedChild().text(), import_path);
  });
}

std::multimap<std::string_view, syntax::Node> SourceFile::Functions() const {
  std::multimap<std::string_view, syntax::Node> functions;
  for (const syntax::Node node : root().Children()) {
    if (node.Is("function_declaration")) functions.emplace(node.Child("name").text(), node);
  }
  return functions;
}

}  // namespace patchvet::go
