#include "judge/test_text.h"

#include <vector>

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include "base/text.h"
#include "runners/captures.h"

namespace patchvet {

size_t CountWord(std::string_view text, std::string_view word) {
  const auto is_word_part = [&](size_t at) {
    return at < text.size() && (absl::ascii_isalnum(text[at]) || text[at] == '_');
  };
  size_t count = 0;
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
    if (!is_word_part(at - 1) && !is_word_part(at + word.size())) ++count;
  }
  return count;
}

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

std::string TextOfTest(std::string_view source, std::string_view id, bool with_markers) {
  constexpr size_t kOutside = std::string_view::npos;
  const std::string_view name = OwnName(id);
  std::string text;
  if (name.empty()) return text;
  std::string markers;  // The decorators or attributes above the line.
  bool is_marker = false;
  size_t depth = kOutside;
  for (const std::string_view line : Lines(source)) {
    const std::string_view code = Trim(line);
    if (code.empty()) continue;
    const size_t indent = line.find(code[0]);
    const bool continues =
        indent > depth || (indent == depth && Contains("{})]", code.substr(0, 1)));
    if (!continues) {
      const bool is_it = CountWord(code, name) > 0;
      is_marker = with_markers && !is_it && (code.starts_with('@') || code.starts_with("#["));
      depth = is_it || is_marker ? indent : kOutside;
      if (is_it) text += markers;
      if (!is_marker) markers.clear();
    }
    if (depth != kOutside) (is_marker ? markers : text).append(code).push_back('\n');
  }
  return text;
}

std::string CodeOfTest(std::string_view source, std::string_view id, bool with_markers) {
  static const LazyRE2 kComment = {R"((?m)(^| )(#|//)( [^'"\n]*)?$|^(# |//).*$)"};
  static const LazyRE2 kLayout = {R"([\s,;'"])"};
  const std::string code = ReplaceMatches(TextOfTest(source, id, with_markers), *kComment, "");
  return ReplaceMatches(code, *kLayout, "");
}

bool ChangesTest(const FileChange& change, std::string_view id) {
  if (!change.before || !change.after) return true;
  return CodeOfTest(change.before->content, id, /*with_markers=*/true) !=
         CodeOfTest(change.after->content, id, /*with_markers=*/true);
}

}  // namespace patchvet
