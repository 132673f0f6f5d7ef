// A path on a line of its own, then all of the file in a code fence.

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "edit/formats/diff.h"
#include "edit/formats/path_line.h"
#include "edit/formats/scanner.h"

namespace patchvet::edit {
namespace {

// Such a file may well hold fences and edits of its own.
bool IsDocument(std::string_view path) {
  const std::string extension = AsciiLower(Extension(path));
  return extension == ".md" || extension == ".markdown" || extension == ".mdx" ||
         extension == ".rst" || extension == ".txt";
}

bool IsPatchFile(std::string_view path) {
  return path.ends_with(".diff") || path.ends_with(".patch");
}

// The line that closes the fence at `opener`, or the number of lines. A fence with a language
// inside it opens a block of the file's own.
size_t FindCloser(const Scanner& scanner, size_t opener) {
  const Fence outer = *Fence::Parse(scanner.Text(opener));
  size_t depth = 0;
  for (size_t i = opener + 1; i < scanner.lines.size(); ++i) {
    const std::optional<Fence> fence = Fence::Parse(scanner.Text(i));
    if (!fence || !outer.IsRivalledBy(*fence) || fence->indent.size() > outer.indent.size()) {
      continue;
    }
    if (!fence->info.empty()) {
      ++depth;
    } else if (depth-- == 0) {
      return i;
    }
  }
  return scanner.lines.size();
}

// Whether the fence holds an edit to the file, and not the file.
bool HoldsEdit(const Scanner& scanner, size_t opener, std::string_view path) {
  const size_t first = scanner.SkipBlank(opener + 1);
  if (!IsPatchFile(path) && (HoldsDiffLines(scanner, opener) || StartsDiffHeader(scanner, first) ||
                             IsHunkHeader(scanner.Text(first)))) {
    return true;
  }
  if (StartsBeginPatch(scanner, first)) return true;
  for (size_t i = first; i < scanner.lines.size() && !Fence::Parse(scanner.Text(i)); ++i) {
    if (StartsSearchReplace(scanner, i)) return true;
    if (IsDocument(path) && i > first) break;
  }
  return false;
}

// Whether what seemed to close the file may have opened a block within it: then the next fence
// is bare too, and labels no other file.
bool MayGoOn(const Scanner& scanner, size_t opener, size_t closer) {
  const Fence outer = *Fence::Parse(scanner.Text(opener));
  for (size_t i = closer + 1; i < scanner.lines.size(); ++i) {
    const std::optional<Fence> fence = Fence::Parse(scanner.Text(i));
    if (!fence) continue;
    return outer.IsClosedBy(*fence) && LabelAbove(scanner, i).empty() && !HoldsEdit(scanner, i, "");
  }
  return false;
}

}  // namespace

bool StartsWholeFile(const Scanner& scanner, size_t index) {
  if (scanner.fence || !Fence::Parse(scanner.Text(index))) return false;
  const std::string_view path = LabelAbove(scanner, index);
  return !path.empty() && !HoldsEdit(scanner, index, path);
}

void ReadWholeFile(Scanner& scanner) {
  const size_t opener = scanner.at;
  const std::string_view path = LabelAbove(scanner, opener);
  const size_t closer = FindCloser(scanner, opener);
  if (closer == scanner.lines.size()) {
    return scanner.RefuseAsCutOff("inside the code block for " + Quote(path));
  }
  if (IsDocument(path) && MayGoOn(scanner, opener, closer)) {
    return scanner.RefuseAsMalformed(closer,
                                     "may end the file or start a code block within it. Put the "
                                     "file in a longer fence, such as ````");
  }
  WholeText whole{.fenced = true};
  const size_t returns_from_saving = scanner.lines[opener].ending.size() - 1;
  for (const auto& [text, ending] : scanner.Slice(opener + 1, closer)) {
    whole.text.append(text).append(ending.substr(std::min(returns_from_saving, ending.size() - 1)));
  }
  scanner.Add({.action = Operation::Action::kCreateOrModify,
               .path = std::string(path),
               .content = std::move(whole)});
  scanner.at = closer + 1;
}

}  // namespace patchvet::edit
