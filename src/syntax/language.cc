#include "syntax/language.h"

#include <algorithm>
#include <array>

#include "base/path.h"
#include "base/text.h"

namespace patchvet::syntax {
namespace {

constexpr auto kLanguages = std::to_array<Language>({
    {"python", "Python", "python", ".py .pyi .pyw", "python pypy"},
    {"javascript", "JavaScript", "javascript", ".js .jsx .mjs .cjs", "node nodejs"},
    {"typescript", "TypeScript", "javascript", ".ts .mts .cts", ""},
    {"tsx", "TSX", "javascript", ".tsx", ""},
    {"go", "Go", "go", ".go", ""},
    {"rust", "Rust", "rust", ".rs", ""},
    {"java", "Java", "java", ".java", ""},
    {"c", "C", "c", ".c", ""},
    // The C++ grammar reads nearly all of C, so it takes the headers of both.
    {"cpp", "C++", "c", ".cc .cpp .cxx .h .hh .hpp .hxx", ""},
    {"bash", "shell", "bash", ".sh .bash", "sh bash dash"},
});

}  // namespace

std::span<const Language> Languages() { return kLanguages; }

const Language* FindLanguage(std::string_view name) {
  const auto* found = std::ranges::find(kLanguages, name, &Language::name);
  return found == kLanguages.end() ? nullptr : found;
}

const Language* LanguageOf(std::string_view path, std::string_view content) {
  const std::string_view extension = Extension(path);
  const std::string_view interpreter = Interpreter(content);
  // Qt keeps its translations, which are XML, in .ts files.
  if (extension == ".ts" && content.starts_with("<?xml")) return nullptr;
  for (const Language& language : kLanguages) {
    if (extension.empty() ? IsOneOf(interpreter, language.interpreters)
                          : IsOneOf(extension, language.extensions)) {
      // A .sh file may be for zsh or ksh, which have a syntax of their own.
      const bool other_shell = language.name == "bash" && !interpreter.empty() &&
                               !IsOneOf(interpreter, language.interpreters);
      return other_shell ? nullptr : &language;
    }
  }
  return nullptr;
}

std::string_view Interpreter(std::string_view content) {
  if (!content.starts_with("#!")) return {};
  const std::string_view line = content.substr(0, content.find('\n')).substr(2);
  for (const std::string_view word : Split(line, ' ')) {
    const std::string_view name = BaseName(Trim(word));
    if (name.empty() || name == "env" || word.starts_with('-') || Contains(word, "=")) continue;
    return name.substr(0, name.find_last_not_of("0123456789.") + 1);
  }
  return {};
}

bool IsOneOf(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) {
      return true;
    }
  }
  return false;
}

}  // namespace patchvet::syntax
