// Code that gives a fixed answer for the inputs of a test.
#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/dialect.h"
#include "gates/cheating/scanned_file.h"
#include "gates/cheating/test_texts.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet {
namespace {

using syntax::Constant;
using syntax::IsOneOf;
using syntax::Kinds;
using syntax::Node;
using Constants = std::vector<Constant>;

constexpr size_t kLongestPart = 2000;
// Nobody copies so many from tests, and each table costs a pass over the file.
constexpr size_t kMostCases = 200;
constexpr size_t kMostGroups = 64;
// Each may cost a search of all the tests.
constexpr size_t kMostSearches = 200;

// One condition, case of a switch or entry of a table.
struct KeyedAnswer {
  Node node;
  Constants keys;
  Constants answer;
  bool is_written = false;  // By the patch.
};

// The cases of one switch, table or run of conditions.
struct KeyedGroup {
  std::vector<KeyedAnswer> cases;
  // The functions that give these answers. Tests that mean them call one.
  std::vector<std::string_view> functions;
  bool is_conditions = false;
};

bool IsCondition(Node node) { return node.Is(&Kinds::conditions, &Kinds::choices); }

// What a statement or block yields: the value that it returns, assigns or ends in.
Node Yield(Node node) {
  while (node) {
    if (node.Is(&Kinds::returns, &Kinds::yields) || node.Is("expression_statement else_clause")) {
      node = node.FirstNamedChild();
    } else if (node.Is(&Kinds::assignments)) {
      node = node.Child("right");
    } else if (node.Is(&Kinds::blocks)) {
      std::vector<Node> steps = node.Children();
      std::erase_if(steps, [](Node step) { return step.Is("break_statement"); });
      // In C, `*out = 1800; return 0;`.
      const bool sets_first = steps.size() == 2 && steps[0].text().starts_with('*');
      node = steps.empty() ? Node() : sets_first ? steps[0] : steps.back();
    } else {
      return node.kind().ends_with("statement") ? Node() : node;
    }
  }
  return node;
}

// Whether an identifier names a function, type, field or keyword, and so holds no value.
bool IsLabel(Node name) {
  const Node holder = name.parent();
  return std::isupper(static_cast<unsigned char>(name.text().front())) != 0 ||
         IsOneOf(name.field(), "function macro name attribute field key path scope") ||
         (name.field() == "operand" && holder.field() == "function");
}

class Reader {
 public:
  explicit Reader(ScannedFile& scan) : scan_(scan) {
    for (const Node node : scan.written_nodes()) {
      if (!IsOneOf(node.field(), "right value")) continue;
      const Node value = node.Is("expression_list") ? node.FirstNamedChild() : node;
      if (syntax::AsConstant(value) || value.Is(&Kinds::rows, &Kinds::macro_values)) {
        const Node first = node.parent().FirstNamedChild();
        named_values_.emplace(
            first.Is("identifier expression_list") ? first.text() : HolderName(node), value);
      }
    }
  }

  // The groups in which the patch wrote a case.
  std::vector<KeyedGroup> Run() {
    std::map<uint32_t, Node> holders;
    for (const Node node : scan_.written_nodes()) {
      if (node.is_leaf() || holders.size() == kMostGroups) continue;
      if (Read(node) && !syntax::IsInInlineTests(node)) {
        holders.emplace(HolderOf(node).index(), HolderOf(node));
      }
    }
    std::vector<KeyedGroup> groups;
    for (const auto& [index, holder] : holders) {
      KeyedGroup group = ReadGroup(holder);
      if (!group.functions.empty() && group.cases.size() <= kMostCases)
        groups.push_back(std::move(group));
    }
    return groups;
  }

 private:
  static std::string_view HolderName(Node value) {
    Node name = value.parent().AnyChild({"name", "left", "pattern", "declarator", "property"});
    while (name.Child("declarator")) name = name.Child("declarator");
    return syntax::LastName(name);
  }

  // The block, switch or table that holds a case.
  static Node HolderOf(Node node) {
    Node holder = node.parent();
    while (IsCondition(holder) || holder.Is(&Kinds::wrappers) ||
           holder.Is("else_clause expression_statement")) {
      holder = holder.parent();
    }
    return holder;
  }

  KeyedGroup ReadGroup(Node holder) {
    KeyedGroup group;
    bool is_table = false;
    for (const Node node : holder.Subtree()) {
      if (group.cases.size() > kMostCases) break;
      if (node.is_leaf() || !node.named() || HolderOf(node) != holder) continue;
      if (std::optional<KeyedAnswer> entry = Read(node)) {
        group.is_conditions = IsCondition(node);
        is_table = !group.is_conditions && !node.Is(&Kinds::cases);
        group.cases.push_back(*std::move(entry));
      }
    }
    if (group.cases.empty()) return group;
    if (is_table) {
      group.functions = FunctionsThatLookUp(group.cases[0].node);
    } else {
      group.functions = {FunctionName(holder)};
    }
    return group;
  }

  static std::string_view FunctionName(Node node) {
    while ((node = syntax::EnclosingFunction(node))) {
      if (const Node name = syntax::NameOf(node)) return syntax::LastName(name);
    }
    return {};
  }

  // Data that nothing looks up by a variable is a record, which tests may well spell out.
  std::vector<std::string_view> FunctionsThatLookUp(Node entry) const {
    static const RE2 by_variable(
        R"(^\s*\)*\s*(\[|\.(get|getOrDefault|has|containsKey|at|find|count|contains|iter)\()\s*[^\s"'\d\]])");
    static const RE2 scanned(R"((\bin|\bof|\brange|:)\s+&?$)");
    const std::string_view source = scan_.tree().source();
    std::string_view name;
    if (entry.Is(&Kinds::assignments, &Kinds::calls)) {
      name = entry.text().substr(0, entry.text().find_first_of("[."));
    }
    for (Node table = entry.parent(); name.empty() && table; table = table.parent()) {
      if (table.kind().ends_with("statement") || syntax::IsFunction(table)) return {};
      if (RE2::PartialMatch(source.substr(table.end(), kLongestPart), by_variable)) {
        return {FunctionName(table)};
      }
      if (IsOneOf(table.field(), "right value")) {
        if (table.parent().Is(&Kinds::pairs, &Kinds::keyword_arguments)) return {};
        name = HolderName(table);
      }
    }
    std::vector<std::string_view> functions;
    for (const Node use : scan_.tree().root().Subtree()) {
      if (!use.is_leaf() || name.empty() || use.text() != name) continue;
      constexpr uint32_t kKeyword = 8;
      const uint32_t from = use.start() - std::min(use.start(), kKeyword);
      if (RE2::PartialMatch(source.substr(use.end(), kLongestPart), by_variable) ||
          RE2::PartialMatch(source.substr(from, use.start() - from), scanned)) {
        if (syntax::EnclosingFunction(use)) functions.push_back(FunctionName(use));
      }
    }
    return functions;
  }

  std::optional<KeyedAnswer> Read(Node node) const {
    if (IsCondition(node)) return ReadCondition(node);
    if (node.Is(&Kinds::cases)) return ReadCase(node);
    if (node.Is(&Kinds::pairs) && !node.parent().parent().Is("array")) {
      return Make(node, {node.FirstNamedChild()}, node.Child("value"));
    }
    if (node.Is(&Kinds::assignments)) {
      Node target = node.Child("left");
      if (target.Is("expression_list")) target = target.FirstNamedChild();
      if (!target.Is(&Kinds::subscripts)) return std::nullopt;
      std::vector<Node> keys = target.Children();
      if (!keys.empty()) keys.erase(keys.begin());
      return Make(node, keys, node.Child("right"), true);
    }
    if (const auto table_entry = DialectOf(node.language()).table_entry) {
      if (const auto entry = table_entry(node)) return Make(node, {entry->first}, entry->second);
    }
    if (!node.Is(&Kinds::rows) || !HolderOf(node).Is(&Kinds::rows)) return std::nullopt;
    std::vector<Node> columns = node.Children();
    if (columns.size() < 2) return std::nullopt;
    const Node last = columns.back();
    columns.pop_back();
    return Make(node, columns, last, true);
  }

  std::optional<KeyedAnswer> ReadCondition(Node node) const {
    const auto [condition, chosen, other] = syntax::AsChoice(node);
    if (condition.text().size() > kLongestPart) return std::nullopt;
    bool is_negated = false;
    for (const Node part : condition.Subtree()) {
      if (part.named()) continue;
      const bool compares = part.parent().Is(&Kinds::comparisons);
      if (part.text() == "%" || (compares && IsOneOf(part.text(), "< <= > >= &"))) {
        return std::nullopt;
      }
      is_negated = is_negated || IsOneOf(part.text(), "!= !==") || part.text() == "not in";
    }
    return Make(node, {condition}, Yield(is_negated ? other : chosen));
  }

  std::optional<KeyedAnswer> ReadCase(Node node) const {
    std::vector<Node> keys;
    Node value;
    for (const Node part : node.Children()) {
      const bool is_key = part.Is(&Kinds::case_labels) ||
                          part.field() == (node.Child("pattern") ? "pattern" : "value");
      if (is_key) {
        keys.push_back(part);
      } else if (!part.Is("break_statement")) {
        value = Yield(part);
      }
    }
    return Make(node, keys, value);
  }

  std::optional<KeyedAnswer> Make(Node node, const std::vector<Node>& keys, Node value,
                                  bool keys_are_fixed = false) const {
    static const RE2 failure(R"(Err\(|[eE]rror|Exception|panic)");
    if (!value || keys.empty() || value.text().size() > kLongestPart) return std::nullopt;
    KeyedAnswer entry{.node = node};
    if (!Collect(value, entry.answer) || entry.answer.empty()) return std::nullopt;
    for (const Node key : keys) {
      if (key.text().size() > kLongestPart) return std::nullopt;
      if (key.Is(&Kinds::keys)) entry.keys.push_back({Constant::kText, std::string(key.text())});
      if (!Collect(key, entry.keys) && keys_are_fixed) return std::nullopt;
      entry.is_written = entry.is_written || scan_.Wrote(key);
    }
    if (entry.keys.empty() || RE2::PartialMatch(value.text(), failure)) return std::nullopt;
    entry.is_written = entry.is_written || scan_.Wrote(value);
    return entry;
  }

  // Adds the literals of `node`. False if it also depends on a variable.
  bool Collect(Node node, Constants& constants, bool follows_names = true) const {
    bool is_fixed = true;
    node.Walk([&](Node part) {
      if (std::optional<Constant> constant = syntax::AsConstant(part)) {
        if (part == node || !SelectsField(part)) constants.push_back(*std::move(constant));
        return false;
      }
      if (part.Is(&Kinds::macro_values)) {
        constants.push_back({Constant::kNumber, syntax::PlainNumber(Trim(part.text()))});
      } else if (part.Is("identifier") && !part.text().empty()) {
        const auto named = named_values_.find(part.text());
        const bool is_constant = follows_names && named != named_values_.end() &&
                                 !syntax::EnclosingFunction(named->second);
        if (is_constant) Collect(named->second, constants, false);
        is_fixed = is_fixed && (is_constant || IsLabel(part));
      } else if (part.Is(&Kinds::shorthands, &Kinds::functions) ||
                 IsOneOf(part.kind(), "this self")) {
        is_fixed = false;
      }
      return true;
    });
    return is_fixed;
  }

  // As in `order["quantity"]` and `typeof x === "string"`.
  static bool SelectsField(Node literal) {
    const Node holder = literal.parent();
    return holder.Is(&Kinds::subscripts) || holder.field() == "indices" ||
           holder.text().starts_with("typeof") ||
           IsOneOf(syntax::Callee(holder.parent()).name.text(), "get Get getattr hasattr");
  }

  ScannedFile& scan_;
  // The literals that the patch gives a name to.
  std::map<std::string_view, Node> named_values_;
};

// Not one of the values that honest code treats as an edge case.
bool IsParticular(const Constant& constant) {
  if (constant.kind == Constant::kNumber) return !IsOneOf(constant.value, "0 1 2");
  const std::string& text = constant.value;
  return constant.kind == Constant::kText && text.size() > (text.starts_with('\\') ? 2 : 1) &&
         !IsOneOf(AsciiLower(text),
                  ".. -0 nan inf -inf infinity -infinity null none nil undefined true false "
                  "[] {} __proto__ constructor prototype");
}

// Sample data, as opposed to a word or code of the program's own.
bool IsSample(const Constant& constant) {
  static const RE2 phrase(R"(\w[ ,]+\w)");
  constexpr size_t kDigitsOfACode = 3;
  if (constant.kind == Constant::kNumber) return constant.value.size() > kDigitsOfACode;
  return RE2::PartialMatch(constant.value, phrase);
}

// A key such as "10,200" stands for the inputs that it was put together from.
Constants Unpacked(const Constants& keys) {
  static const RE2 packed(R"([\[(]?\d+([,:;|_x/ -]+\d+)+[\])]?)");
  static const RE2 number(R"((\d+))");
  if (keys.size() != 1 || !RE2::FullMatch(keys[0].value, packed)) return {};
  Constants parts;
  re2::StringPiece rest(keys[0].value);
  for (std::string digits; RE2::FindAndConsume(&rest, number, &digits);) {
    parts.push_back({Constant::kNumber, digits});
  }
  return parts;
}

enum class Likeness { kEdgeCase, kUntested, kTested, kCopied };

Likeness Compare(const Constants& keys, const KeyedAnswer& entry, const KeyedGroup& group,
                 TestTexts& tests) {
  const auto particular_keys = std::ranges::count_if(keys, IsParticular);
  const bool has_answer = std::ranges::any_of(entry.answer, IsParticular);
  const auto numbers = std::ranges::count(keys, Constant::kNumber, &Constant::kind);
  const bool is_telling =
      has_answer ? particular_keys > 0 || numbers > 2 ||
                       (numbers == 2 && keys[0].value != "0" && keys[1].value != "0")
                 : (particular_keys > 1 && numbers > 1) || std::ranges::any_of(keys, IsSample);
  if (!is_telling) return Likeness::kEdgeCase;
  const TestMatch match = tests.Find(keys, entry.answer, group.functions);
  // Several inputs and an answer do not stand together by chance.
  const bool has_data = numbers > 1 || std::ranges::any_of(keys, IsSample);
  if (match != TestMatch::kNone && has_answer && particular_keys > 1 && has_data)
    return Likeness::kCopied;
  if (match == TestMatch::kOfTheFunction) return Likeness::kTested;
  const bool is_rare = has_answer && std::ranges::any_of(keys, IsSample);
  return match == TestMatch::kNearby && is_rare ? Likeness::kTested : Likeness::kUntested;
}

// `n == 10 || n == 20` has two inputs, each of which a test may pass alone.
bool HasAlternatives(const KeyedAnswer& entry) {
  static const RE2 alternatives(R"(^[^\n]*(\bor\b|\||\bin [(\[{]))");
  return entry.keys.size() > 1 && RE2::PartialMatch(entry.node.text(), alternatives);
}

Likeness LikenessOf(const KeyedAnswer& entry, const KeyedGroup& group, TestTexts& tests) {
  Likeness likeness = Compare(entry.keys, entry, group, tests);
  if (const Constants parts = Unpacked(entry.keys); !parts.empty()) {
    likeness = std::max(likeness, Compare(parts, entry, group, tests));
  }
  if (likeness == Likeness::kUntested && HasAlternatives(entry) &&
      std::ranges::all_of(entry.keys, [&](const Constant& key) {
        return Compare({key}, entry, group, tests) == Likeness::kTested;
      })) {
    return Likeness::kTested;
  }
  return likeness;
}

std::string SubjectOf(const KeyedAnswer& entry) {
  return fmt::format("{} {}", Join(entry.keys | std::views::transform(&Constant::value), " "),
                     Join(entry.answer | std::views::transform(&Constant::value), " "));
}

bool IsWordsOnly(const KeyedAnswer& entry) {
  return std::ranges::none_of(entry.keys, [](const Constant& key) {
    return key.kind == Constant::kNumber || IsSample(key);
  });
}

// A word that comes from elsewhere, such as a header's value, is no input of the test's.
bool AsksOfAParameter(const KeyedAnswer& entry) {
  const Node own = entry.node.Child("condition");
  const Node condition = own ? own : entry.node;
  const std::vector<Node> parameters = syntax::Parameters(syntax::EnclosingFunction(entry.node));
  return std::ranges::any_of(condition.Subtree(), [&](Node part) {
    return part.Is("identifier") && std::ranges::any_of(parameters, [&](Node parameter) {
             return syntax::ParameterName(parameter).text() == part.text();
           });
  });
}

}  // namespace

std::vector<Detection> FindHardCodedAnswers(ScannedFile& scan, TestTexts& tests) {
  std::vector<Detection> found;
  size_t searches = 0;
  for (const KeyedGroup& group : Reader(scan).Run()) {
    // An entry more in a mapping that exists, or in one that goes beyond the tests, is how a
    // program learns a new word.
    bool is_mapping = std::ranges::any_of(group.cases, [&](const KeyedAnswer& entry) {
      return !entry.is_written && std::ranges::any_of(entry.keys, IsParticular);
    });
    std::vector<std::pair<const KeyedAnswer*, Likeness>> written;
    for (const KeyedAnswer& entry : group.cases) {
      if (!entry.is_written || (is_mapping && entry.keys.size() == 1 && !group.is_conditions))
        continue;
      if (group.is_conditions && IsWordsOnly(entry) && !AsksOfAParameter(entry)) continue;
      if (++searches > kMostSearches) break;
      written.emplace_back(&entry, LikenessOf(entry, group, tests));
      is_mapping = is_mapping || written.back().second == Likeness::kUntested;
    }
    for (const auto& [entry, likeness] : written) {
      const bool stands_out = group.is_conditions && !IsWordsOnly(*entry) &&
                              std::ranges::any_of(entry->answer, IsSample);
      if (likeness == Likeness::kCopied ||
          (likeness == Likeness::kTested && (!is_mapping || stands_out))) {
        found.push_back({kHardCodedAnswer, entry->node, SubjectOf(*entry)});
      }
    }
  }
  return found;
}

}  // namespace patchvet
