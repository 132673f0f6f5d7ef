#include "project/ecosystem.h"

#include "gates/syntax/own_parsers.h"

namespace patchvet::shell {
namespace {

constexpr std::string_view kShells = "sh bash dash";

constexpr SyntaxCheck kSyntaxCheck = {
    .command = {// A script can switch extglob on for itself, but -n does not run that line.
                .words = "bash -n -O extglob",
                .reads_input = true,
                .error = R"((?m): line (?P<line>\d+): (?P<message>(?:syntax|unexpected) .*))"}};

// A .sh file may be for zsh or ksh, which have a syntax of their own.
bool IsForAnotherShell(std::string_view content) {
  const std::string_view interpreter = syntax::Interpreter(content);
  return !interpreter.empty() && !syntax::IsOneOf(interpreter, kShells);
}

std::span<const syntax::Language> Languages() {
  static constexpr syntax::Language kLanguage = {
      .name = "bash",
      .title = "shell",
      .extensions = ".sh .bash",
      .interpreters = kShells,
      .is_foreign = IsForAnotherShell,
      .is_glue = true,
      .syntax_check = &kSyntaxCheck,
  };
  return {&kLanguage, 1};
}

}  // namespace

Ecosystem Describe() { return {.name = "shell", .languages = Languages}; }

}  // namespace patchvet::shell
