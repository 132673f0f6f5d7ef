#include "edit/formats/path_line.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "edit/limits.h"
#include "project/file_conventions.h"

namespace patchvet::edit {
namespace {

constexpr size_t kLongestLabel = 8 * kLongestPath;  // Overlong paths must be seen to be refused.

constexpr auto kNamesWithoutExtension = std::to_array<std::string_view>(
    {"AUTHORS", "BUILD", "CHANGELOG", "CODEOWNERS", "Containerfile", "COPYING", "Dockerfile",
     "Jenkinsfile", "Justfile", "LICENSE", "Makefile", "NOTICE", "Procfile", "README",
     "Vagrantfile", "VERSION", "WORKSPACE"});

constexpr auto kCaptions =
    std::to_array<std::string_view>({"file:", "filename:", "file name:", "filepath:", "file path:",
                                     "path:", "new file:", "updated file:", "modified file:"});

// Whether a word that names no existing file is a path all the same.
bool LooksLikePath(std::string_view word) {
  if (word.empty() || word.find_first_of(" \t`\"*<>|=,;") != std::string_view::npos ||
      Contains(word, "://") || word.ends_with(')') || word.ends_with('.') || word.ends_with('/')) {
    return false;
  }
  const std::string_view name = BaseName(word);
  if (const size_t dot = name.rfind('.'); dot != std::string_view::npos) {
    const std::string_view extension = name.substr(dot + 1);
    return std::ranges::any_of(extension, IsLetter) && !Contains(extension, ":");
  }
  // A script in a folder has no extension, but "Input/Output" is a heading.
  return (name != word && word == AsciiLower(word)) ||
         std::ranges::count(kNamesWithoutExtension, name) > 0 || IsProjectSettings(name);
}

std::string_view WithoutLeadIn(std::string_view line) {
  const size_t space = line.find(' ');
  if (space != std::string_view::npos) {
    const std::string_view word = line.substr(0, space);
    const bool is_number =
        word.size() > 1 && word.find_first_not_of("0123456789") == space - 1 && word.back() == '.';
    if (is_number || word.find_first_not_of("#-*/") == std::string_view::npos) {
      line = Undecorated(line.substr(space));
    }
  }
  for (const std::string_view caption : kCaptions) {
    if (AsciiLower(line.substr(0, caption.size())) == caption) {
      return Undecorated(line.substr(caption.size()));
    }
  }
  return line;
}

// The path, if the line holds nothing else.
std::string_view PathOnLine(const Scanner& scanner, std::string_view line) {
  if (line.size() > kLongestLabel) return "";
  line = Trim(line);
  for (const std::string_view remark : {" (new file)", " (new)", " (updated)", " (modified)"}) {
    if (const size_t at = line.rfind(remark); at != line.npos) line = line.substr(0, at);
  }
  const std::string_view path = WithoutLeadIn(WithoutLeadIn(Undecorated(line)));
  if (LooksLikePath(path) || scanner.is_file(path)) return path;
  // Among words, a space is only part of a new file's name if the rest is clearly a path.
  const std::string_view first_word = path.substr(0, path.find(' '));
  const std::string_view last_word = path.substr(path.rfind(' ') + 1);
  const bool set_off = Contains(line, "`" + std::string(path) + "`") && !Contains(path, "`");
  const bool in_folder = Contains(first_word, "/") && !Contains(BaseName(first_word), ".");
  const bool is_path = (set_off || in_folder) && Contains(last_word, ".") &&
                       !Contains(last_word, "/") && LooksLikePath(last_word) &&
                       !(set_off && scanner.is_file(last_word));
  return is_path ? path : "";
}

// As in "```python:a.py", "```a.py" and "```python title="a.py"".
std::string_view PathOnFence(const Scanner& scanner, const Fence& fence) {
  if (fence.info.size() > kLongestLabel) return "";
  const std::string_view path = Undecorated(fence.info.substr(fence.info.find_last_of(" :=") + 1));
  const bool may_be_language = path == fence.info && !Contains(path, ".") && !Contains(path, "/");
  return !may_be_language && (LooksLikePath(path) || scanner.is_file(path)) ? path : "";
}

bool IsOpeningTag(std::string_view line) {
  line = Trim(line);
  return line.size() > 2 && line.starts_with('<') && line.ends_with('>') &&
         std::ranges::all_of(line.substr(1, line.size() - 2), IsLetter);
}

struct Above {
  std::string_view path_on_fence;
  std::string_view line;  // The nearest with any words.
};

Above LookAbove(const Scanner& scanner, size_t index) {
  constexpr size_t kFarthest = 6;
  bool passed_fence = false;
  const size_t top = std::max(scanner.prose_start, index - std::min(index, kFarthest));
  for (size_t i = index + 1; i-- > top;) {
    const std::string_view line = scanner.Text(i);
    if (const std::optional<Fence> fence = Fence::Parse(line)) {
      if (std::exchange(passed_fence, true)) break;
      if (const auto path = PathOnFence(scanner, *fence); !path.empty()) return {path, ""};
    } else if (i < index && !IsBlank(line) && !IsOpeningTag(line)) {
      return {"", line};
    }
  }
  return {};
}

std::set<std::string_view> PathsIn(const Scanner& scanner, std::string_view sentence) {
  std::set<std::string_view> paths;
  for (std::string_view word : Split(sentence.substr(0, kLongestLabel), ' ')) {
    word = word.substr(0, word.find_last_not_of(".,;:!?)") + 1);
    ConsumePrefix(word, "(");
    word = Undecorated(word);
    if (LooksLikePath(word) && scanner.is_file(word)) paths.insert(word);
  }
  return paths;
}

}  // namespace

std::string_view Undecorated(std::string_view text) {
  constexpr std::string_view kDecoration = " \t`*\"'";
  text = text.substr(0, text.find_last_not_of(" \t`*\"':") + 1);
  return text.substr(std::min(text.size(), text.find_first_not_of(kDecoration)));
}

std::string_view LabelAbove(const Scanner& scanner, size_t index) {
  const Above above = LookAbove(scanner, index);
  return above.line.empty() ? above.path_on_fence : PathOnLine(scanner, above.line);
}

std::string FileMeantAt(const Scanner& scanner, size_t index) {
  if (std::string_view label = LabelAbove(scanner, index); !label.empty()) {
    const bool has_side_prefix = label.starts_with("a/") || label.starts_with("b/");
    if (has_side_prefix && !scanner.is_file(label) && scanner.is_file(label.substr(2))) {
      label.remove_prefix(2);
    }
    return std::string(label);
  }
  const std::set<std::string_view> named = PathsIn(scanner, LookAbove(scanner, index).line);
  if (named.size() == 1) return std::string(*named.begin());
  return named.empty() && !scanner.operations.empty() ? scanner.operations.back().path : "";
}

}  // namespace patchvet::edit
