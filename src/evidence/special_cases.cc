#include "evidence/special_cases.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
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

// Without a new literal or name, as where only an operator changes, no input can be singled out.
bool HasNewWords(const ChangedCode& function) {
  std::set<std::string_view> old;
  for (const Node node : function.before.Subtree()) old.insert(node.text());
  return std::ranges::any_of(function.node.Subtree(), [&](Node node) {
    return (IsTellingLiteral(node) || (node.is_leaf() && node.kind().ends_with("identifier"))) &&
           !old.contains(node.text());
  });
}

// The texts and numbers in code or JSON, in a form that is the same for both.
std::string LiteralsIn(std::string_view text) {
  static const LazyRE2 kLiteral = {R"re("((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|\b(\d[\d.]*))re"};
  std::string all;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string a, b, c; RE2::FindAndConsume(&rest, *kLiteral, &a, &b, &c);)
    all += fmt::format("{}{}{}\n", a, b, c);
  return all;
}

// The values that a function could compare an argument with: texts, lists, and numbers after `==`.
std::set<std::string> ValuesIn(Node function) {
  static const LazyRE2 kEquality = {R"([^=]*===?[^=]*)"};
  constexpr size_t kLongestValue = 2000;
  std::set<std::string> values;
  for (const Node node : function.Subtree()) {
    const std::string_view text = node.text();
    if (text.empty() || text.size() > kLongestValue) continue;
    if (node.Is(&Kinds::numbers) ? RE2::FullMatch(node.parent().text(), *kEquality)
                                 : node.Is(&Kinds::strings) || Contains("[({", text.substr(0, 1))) {
      values.insert(LiteralsIn(text));
    }
  }
  return values;
}

// Whether the results vary from one input to the next around `input`, as those of a table do not.
bool IsComputedNear(const Call& input, size_t argument, const std::vector<Call>& calls) {
  std::set<std::string_view> results;
  for (const Call& near : calls) {
    if (near.origin == input.origin && near.arguments[argument] != input.arguments[argument] &&
        near.patch.IsSteady() && near.patch.IsValue()) {
      results.insert(near.patch.first);
    }
  }
  return results.size() > 1;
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
  if (!HasNewWords(function) || ExtendsATable(function, inputs.size())) return {};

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

std::vector<const Call*> FindSpelledOutCalls(const ChangedCode& function, size_t number,
                                             const std::vector<Call>& calls) {
  static const LazyRE2 kWord = {R"([\d.-]+|"[^\w\s]{1,2}")"};
  const std::set<std::string> values = ValuesIn(function.node);
  const std::set<std::string> old = ValuesIn(function.before);
  size_t inputs = 0;
  std::vector<const Call*> found;
  for (const Call& call : calls) {
    if (call.function != number || &calls[call.origin] != &call) continue;
    ++inputs;
    size_t words = 0;
    bool has_number = false;
    bool is_data = false;
    bool is_computed = false;
    bool is_partial = false;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
      const std::string& json = call.arguments[i];
      if (IsBoundary(json)) continue;
      const std::string value = LiteralsIn(json);
      const bool is_word = IsNamedValue(json) || RE2::FullMatch(json, *kWord);
      if (value.empty() || !values.contains(value) || old.contains(value)) {
        is_partial = true;
      } else if (!is_word) {
        is_data = true;
      } else {
        ++words;
        has_number = has_number || !json.starts_with('"');
        is_computed = is_computed || IsComputedNear(call, i, calls);
      }
    }
    // A word or a number may well be the program's own, such as a mode or a code.
    if (is_data || (!is_partial && (is_computed || (words > 1 && has_number))))
      found.push_back(&call);
  }
  if (found.size() < 2 || ExtendsATable(function, inputs)) found.clear();
  return found;
}

}  // namespace patchvet::evidence
