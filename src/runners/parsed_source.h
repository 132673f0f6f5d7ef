#pragma once

#include <memory>
#include <string_view>

#include "syntax/parser.h"

namespace patchvet {

// A file's syntax tree, which its nodes point into.
class ParsedSource {
 public:
  ParsedSource(std::string_view language, std::string_view text)
      : tree_(syntax::Parser::Shared()
                  ->Parse(*syntax::FindLanguage(language), text)
                  .value_or(nullptr)) {}

  // The null node, which reads as an empty file, if the text is more than the parser can take.
  syntax::Node root() const { return tree_ != nullptr ? tree_->root() : syntax::Node(); }

 private:
  std::shared_ptr<const syntax::Tree> tree_;
};

}  // namespace patchvet
