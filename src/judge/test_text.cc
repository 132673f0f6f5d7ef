#include "judge/test_text.h"

#include <cctype>
#include <vector>

#include "base/text.h"

namespace patchvet {
namespace {

bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

bool HasWord(std::string_view line, std::string_view word) {
  for (size_t at = line.find(word); at != std::string_view::npos; at = line.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || !IsWordCharacter(line[at - 1])) &&
        (end == line.size() || !IsWordCharacter(line[end]))) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string_view OwnName(std::string_view id) {
  id = id.substr(0, id.find('['));
  for (const std::string_view separator : {"::", " > "}) {
    if (const size_t at = id.rfind(separator); at != std::string_view::npos) {
      id.remove_prefix(at + separator.size());
    }
  }
  if (Contains(id, " ")) return id;
  id = id.substr(0, id.find_first_of("/("));
  return id.substr(id.find_last_of(".#") + 1);
}

std::string TextOfTest(std::string_view source, std::string_view id) {
  constexpr size_t kOutside = std::string_view::npos;
  const std::string_view name = OwnName(id);
  std::string text;
  if (name.empty()) return text;
  size_t depth = kOutside;
  for (const std::string_view line : Lines(source)) {
    const std::string_view code = Trim(line);
    if (code.empty()) continue;
    const size_t indent = line.find(code[0]);
    const bool continues =
        indent > depth || (indent == depth && Contains("{})]", code.substr(0, 1)));
    if (!continues) depth = HasWord(code, name) ? indent : kOutside;
    if (depth != kOutside) text.append(code).push_back('\n');
  }
  return text;
}

bool ChangesTest(const FileChange& change, std::string_view id) {
  return !change.before || !change.after ||
         TextOfTest(change.before->content, id) != TextOfTest(change.after->content, id);
}

}  // namespace patchvet
