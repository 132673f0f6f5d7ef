#include "project/moves.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/path.h"
#include "base/text.h"
#include "project/test_names.h"

namespace patchvet {
namespace {

constexpr size_t kMostRenamings = 50;
constexpr size_t kMostLines = 2000;

bool IsWordPart(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

size_t SharedEnd(std::string_view a, std::string_view b) {
  return std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
}

// A word, or one other character.
std::string_view FirstToken(std::string_view text) {
  const size_t word = std::ranges::find_if_not(text, IsWordPart) - text.begin();
  return text.substr(0, std::max<size_t>(word, 1));
}

bool StartsWithWhole(std::string_view text, std::string_view part) {
  return text.starts_with(part) && (text.size() == part.size() || !IsWordPart(text[part.size()]));
}

}  // namespace

Moves::Moves(const ChangeSet& changes) {
  std::multimap<std::string, std::string_view> deleted;
  for (const FileChange& change : changes) {
    if (!change.after) deleted.emplace(SubjectName(change.path), change.path);
  }
  for (const FileChange& change : changes) {
    if (change.before || deleted.empty()) continue;
    std::string_view origin = change.renamed_from;
    if (origin.empty()) {
      const auto [first, last] = deleted.equal_range(SubjectName(change.path));
      const auto best = std::max_element(first, last, [&](const auto& a, const auto& b) {
        return SharedEnd(a.second, change.path) < SharedEnd(b.second, change.path);
      });
      if (best == last) continue;
      origin = best->second;
    }
    origins_.emplace(change.path, origin);
    if (renamings_.size() < kMostRenamings) AddRenamings(origin, change.path);
  }
}

// A setting may name the file, a folder above it, or a pattern of names, from any folder above.
void Moves::AddRenamings(std::string_view from, std::string_view to) {
  const auto add = [&](std::string_view old_text, std::string_view text) {
    while (!old_text.empty() && !text.empty() && old_text != text) {
      renamings_.emplace(old_text, text);
      const size_t slash = old_text.find('/');
      if (slash == old_text.npos || !text.starts_with(old_text.substr(0, slash + 1))) break;
      old_text.remove_prefix(slash + 1);
      text.remove_prefix(slash + 1);
    }
  };
  add(from, to);
  const std::string subject = SubjectName(from);
  const auto pattern = [&](std::string_view path) {
    std::string name(BaseName(path));
    const size_t at = AsciiLower(name).find(subject);
    return at == name.npos ? "" : name.replace(at, subject.size(), "*");
  };
  add(pattern(from), pattern(to));
  do {
    from = Parent(from);
    to = Parent(to);
    add(from, to);
  } while (!from.empty() && BaseName(from) == BaseName(to));
}

bool Moves::Follows(std::string_view old_line, std::string_view line) const {
  while (!old_line.empty() && !line.empty()) {
    const auto renaming = std::ranges::find_if(renamings_, [&](const auto& pair) {
      return StartsWithWhole(old_line, pair.first) && StartsWithWhole(line, pair.second);
    });
    if (renaming != renamings_.end()) {
      old_line.remove_prefix(renaming->first.size());
      line.remove_prefix(renaming->second.size());
      continue;
    }
    const std::string_view token = FirstToken(line);
    if (token != FirstToken(old_line)) return false;
    old_line.remove_prefix(token.size());
    line.remove_prefix(token.size());
  }
  return old_line.empty() && line.empty();
}

std::string Moves::Undo(std::string_view before, std::string_view after) const {
  std::vector<std::string_view> gone = Split(before, '\n');
  std::vector<std::string_view> lines = Split(after, '\n');
  if (std::max(gone.size(), lines.size()) > kMostLines) return std::string(after);
  const std::set<std::string_view> old_lines(gone.begin(), gone.end());
  std::erase_if(gone, [&](std::string_view line) { return std::ranges::count(lines, line) > 0; });
  for (std::string_view& line : lines) {
    if (old_lines.contains(line)) continue;
    const auto origin =
        std::ranges::find_if(gone, [&](std::string_view old) { return Follows(old, line); });
    if (origin != gone.end()) line = *origin;
  }
  return Join(lines, "\n");
}

}  // namespace patchvet
