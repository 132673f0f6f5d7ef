#include "syntax/language.h"

#include "base/path.h"
#include "base/text.h"

namespace patchvet::syntax {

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
