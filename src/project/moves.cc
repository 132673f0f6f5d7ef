#include "project/moves.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/path.h"
#include "base/text.h"
#include "project/test_names.h"

namespace patchvet {
namespace {

constexpr size_t kMostRenamings = 300;
constexpr size_t kLongestSettings = 64 << 10;
constexpr size_t kMostLines = 100;  // Of those that the patch changes.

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
    while (!old_text.empty() && !text.empty() && old_text != text &&
           renamings_.size() < kMostRenamings) {
      renamings_.emplace(old_text, text);
      const size_t slash = old_text.find('/');
      if (slash == old_text.npos || !text.starts_with(old_text.substr(0, slash + 1))) break;
      old_text.remove_prefix(slash + 1);
      text.remove_prefix(slash + 1);
    }
  };
  add(from, to);
  const std::string_view old_path = from;
  const std::string subject = SubjectName(from);
  const auto pattern = [&](std::string_view path) {
    std::string name(BaseName(path));
    const size_t at = AsciiLower(name).find(subject);
    return at == name.npos ? "" : name.replace(at, subject.size(), "*");
  };
  add(pattern(from), pattern(to));
  for (from = Parent(from); !from.empty(); from = Parent(from)) {
    for (std::string_view folder = Parent(to); !folder.empty(); folder = Parent(folder)) {
      if (!IsWithin(to, from) || !IsWithin(old_path, folder)) add(from, folder);
    }
  }
}

bool Moves::Follows(std::string_view old_line, std::string_view line) const {
  // Several renamings may fit at one place, so each pair of offsets that is reached is tried.
  std::set<std::pair<size_t, size_t>> pending = {{0, 0}};
  while (!pending.empty()) {
    const auto [old_at, at] = pending.extract(pending.begin()).value();
    const std::string_view old_rest = old_line.substr(old_at);
    const std::string_view rest = line.substr(at);
    if (old_rest.empty() && rest.empty()) return true;
    if (const std::string_view token = FirstToken(rest); token == FirstToken(old_rest)) {
      pending.emplace(old_at + token.size(), at + token.size());
    }
    for (const auto& [from, to] : renamings_) {
      if (StartsWithWhole(old_rest, from) && StartsWithWhole(rest, to)) {
        pending.emplace(old_at + from.size(), at + to.size());
      }
    }
  }
  return false;
}

std::string Moves::Undo(std::string_view before, std::string_view after) const {
  std::vector<std::string_view> gone = Split(before, '\n');
  std::vector<std::string_view> lines = Split(after, '\n');
  if (std::max(before.size(), after.size()) > kLongestSettings) return std::string(after);
  const std::set<std::string_view> old_lines(gone.begin(), gone.end());
  const std::set<std::string_view> kept(lines.begin(), lines.end());
  std::erase_if(gone, [&](std::string_view line) { return kept.contains(line); });
  if (gone.size() > kMostLines) return std::string(after);
  for (std::string_view& line : lines) {
    if (old_lines.contains(line)) continue;
    const auto origin =
        std::ranges::find_if(gone, [&](std::string_view old) { return Follows(old, line); });
    if (origin != gone.end()) line = *origin;
  }
  return Join(lines, "\n");
}

}  // namespace patchvet
