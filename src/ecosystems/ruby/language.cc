#include "gates/syntax/own_parsers.h"

namespace patchvet::ruby {
namespace {

constexpr SyntaxCheck kSyntaxCheck = {
    .command = {.words = "ruby --disable-gems -W0 -c",
                .reads_input = true,
                .error = R"((?m)(?:^|: )-:(?P<line>\d+): (?P<message>.*))"}};

}  // namespace

std::span<const syntax::Language> Languages() {
  static constexpr syntax::Language kLanguage = {
      .name = "ruby",
      .title = "Ruby",
      .extensions = ".rb .rake .gemspec .ru",
      .interpreters = "ruby",
      .directives = "frozen_string_literal: coding:",
      .verbatim = "heredoc_body regex",
      .kinds = {.functions = "method singleton_method", .types = "class module"},
      .syntax_check = &kSyntaxCheck,
  };
  return {&kLanguage, 1};
}

}  // namespace patchvet::ruby
