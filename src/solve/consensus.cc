#include "solve/consensus.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/hash.h"
#include "base/status.h"
#include "base/text.h"
#include "syntax/parser.h"

namespace patchvet::solve {
namespace {

using syntax::Node;

// White space counts in these, and not all their text is in a leaf. A literal that is made of
// other code, such as a function or a list, is not among them.
bool IsVerbatim(Node node) {
  const auto is_a = [&](std::string_view part) { return Contains(node.kind(), part); };
  if (node.is_leaf() || is_a("string") || is_a("heredoc") || is_a("regex")) return true;
  if (!is_a("literal")) return false;
  for (const Node part : node.Subtree()) {
    if (part != node && !part.is_leaf()) return false;
  }
  return true;
}

bool IsDirective(std::string_view comment, const syntax::Language& language) {
  return comment.starts_with("#!") ||
         std::ranges::any_of(Split(language.directives, ' '), [&](std::string_view mark) {
           return !mark.empty() && Contains(comment, mark);
         });
}

// False if the file does not parse.
bool AddShape(const FileChange& change, KeyBuilder& key) {
  const syntax::Language* language = syntax::LanguageOf(change.path, change.after->content);
  if (language == nullptr || change.after->mode == FileMode::kSymlink) return false;
  const auto tree = syntax::Parser::Shared()->Parse(*language, change.after->content);
  if (!tree.ok() || (*tree)->root().has_error()) return false;
  std::vector<Node> open;
  Node skipped;
  for (const Node node : (*tree)->root().Subtree()) {
    if (skipped && skipped.Encloses(node)) continue;
    while (!open.empty() && open.back() != node.parent()) open.pop_back();
    const bool ignored = node.is_comment() && !IsDirective(node.text(), *language);
    const bool verbatim = IsVerbatim(node) || node.Is(language->verbatim);
    if (!ignored)
      key.Add(fmt::format("{} {} {}", open.size(), node.kind(), verbatim ? node.text() : ""));
    if (ignored || verbatim) skipped = node;
    open.push_back(node);
  }
  return true;
}

bool Agree(const Ballot& a, const Ballot& b) {
  bool is_shown = !a.passed.empty() || a.key == b.key;
  for (const auto& [call, result] : a.results) {
    const auto other = b.results.find(call);
    if (other == b.results.end()) continue;
    if (other->second != result) return false;
    is_shown = true;
  }
  return is_shown && a.standing == b.standing && a.passed == b.passed;
}

}  // namespace

std::string PatchKey(const ChangeSet& changes, bool exact) {
  KeyBuilder key;
  for (const FileChange& change : changes) {
    key.Add(change.path)
        .Add(change.after ? std::to_string(static_cast<uint32_t>(change.after->mode)) : "");
    if (change.after && (exact || !AddShape(change, key))) key.Add(change.after->content);
  }
  return key.Key();
}

std::vector<std::vector<size_t>> Tally(const std::vector<Ballot>& ballots) {
  std::vector<std::vector<size_t>> groups;
  std::map<std::string, int> votes;
  for (size_t i = 0; i < ballots.size(); ++i) {
    const auto agrees = [&](size_t other) { return Agree(ballots[i], ballots[other]); };
    const auto group = std::ranges::find_if(
        groups, [&](const auto& members) { return std::ranges::all_of(members, agrees); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(i);
    ++votes[ballots[i].key];
  }
  for (std::vector<size_t>& group : groups)
    std::ranges::sort(group, {}, [&](size_t i) { return std::pair(-votes[ballots[i].key], i); });
  std::ranges::sort(groups, {}, [&](const std::vector<size_t>& group) {
    const Ballot& first = ballots[group[0]];
    const auto size = static_cast<double>(group.size());
    return std::tuple(-first.standing, -std::sqrt(size) * static_cast<double>(first.passed.size()),
                      -size, group[0]);
  });
  return groups;
}

}  // namespace patchvet::solve
