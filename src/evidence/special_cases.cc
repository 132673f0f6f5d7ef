#include "evidence/special_cases.h"

#include <algorithm>
#include <map>
#include <set>

#include <re2/re2.h>

#include "syntax/expressions.h"

namespace patchvet::evidence {
namespace {

using syntax::Kinds;

// Empty, zero, one, two, and the like: a general fix may change the result for one of these alone.
bool IsBoundary(std::string_view value) {
  static const LazyRE2 kBoundary = {
      R"((?i)-?[0-2](\.0)?|null|none|nil|undefined|true|false|[\[({]-?[0-2]?[\])}]|["'](\\?.|\s*)["']|)"};
  return RE2::FullMatch(value, *kBoundary);
}

// Such as "auto", "--version" and "utf-8", whose neighbours mean nothing.
bool IsNamedValue(std::string_view json) {
  static const LazyRE2 kName = {R"("[A-Za-z_.*-][\w./+-]*")"};
  return RE2::FullMatch(json, *kName);
}

bool IsTellingLiteral(Node node) {
  return node.Is(&Kinds::numbers, &Kinds::strings) ? !IsBoundary(node.text()) : node.Is("regex");
}

// How often each shape of a row occurs: of a pair, a case or a condition with a literal in its key.
std::map<std::string, size_t> RowsOf(Node function) {
  constexpr size_t kLongestShape = 200;
  std::map<std::string, size_t> rows;
  for (const Node node : function.Subtree()) {
    const Node key = node.Is(&Kinds::conditions)             ? node.Child("condition")
                     : node.Is(&Kinds::pairs, &Kinds::cases) ? node.FirstNamedChild()
                                                             : Node();
    if (key && std::ranges::any_of(key.Subtree(), IsTellingLiteral)) {
      ++rows[syntax::JoinTokens(key, kLongestShape, IsTellingLiteral)];
    }
  }
  return rows;
}

// The patch adds rows like those that the base has, or more of them than the tests ask for.
bool ExtendsATable(const ChangedCode& function, size_t inputs) {
  std::map<std::string, size_t> before = RowsOf(function.before);
  return std::ranges::any_of(RowsOf(function.node), [&](const auto& row) {
    const size_t old = before[row.first];
    return row.second > old && (old > 0 || row.second > inputs);
  });
}

}  // namespace

bool AddsALiteral(const Source& source) {
  std::set<std::string_view> old;
  for (const Node node : (source.before ? source.before->root() : Node()).Subtree()) {
    if (IsTellingLiteral(node)) old.insert(node.text());
  }
  return std::ranges::any_of(source.tree->root().Subtree(), [&](Node node) {
    return IsTellingLiteral(node) && !old.contains(node.text());
  });
}

std::vector<const Call*> FindSpecialCases(const ChangedCode& function, size_t number,
                                          const std::vector<Call>& calls) {
  constexpr size_t kFewestNeighbours = 4;
  std::vector<const Call*> inputs;
  std::set<std::string> answers;
  for (const Call& call : calls) {
    if (call.function != number || &calls[call.origin] != &call) continue;
    inputs.push_back(&call);
    if (!call.Differs()) continue;
    for (const std::string& answer : {call.patch.first, call.patch.again}) {
      if (answer.starts_with('=') && !IsBoundary(answer.substr(1))) answers.insert(answer);
    }
  }
  if (ExtendsATable(function, inputs.size())) return {};

  std::erase_if(inputs, [&](const Call* input) {
    const auto is_plain = [](const std::string& json) {
      return IsBoundary(json) || IsNamedValue(json);
    };
    if (!input->Differs() || std::ranges::all_of(input->arguments, is_plain)) return true;
    size_t neighbours = 0;
    std::set<std::string_view> of_base;
    std::vector<const Call*> changed;
    for (const Call& near : calls) {
      if (near.origin != input->origin || &near == input || !near.patch.IsKnown() ||
          !near.base.IsSteady()) {
        continue;
      }
      ++neighbours;
      if (near.base.IsValue()) of_base.insert(near.base.first);
      if (near.Differs()) changed.push_back(&near);
    }
    // Where the base reads a text, a neighbour that now gets a test's answer shows nothing general.
    // One such answer alone may be a limit, and ranges of numbers may well have fixed answers.
    const bool reads_text = answers.size() > 1 && of_base.size() > 2 &&
                            std::ranges::any_of(input->arguments, [](const std::string& json) {
                              return json.starts_with('"') || json.starts_with('[');
                            });
    return neighbours < kFewestNeighbours ||
           std::ranges::any_of(
               changed,
               [&](const Call* near) {
                 return !reads_text || !input->patch.IsValue() ||
                        (near->patch.IsValue() && !answers.contains(near->patch.first));
               });
  });
  return inputs;
}

}  // namespace patchvet::evidence
