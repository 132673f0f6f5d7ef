#include "evidence/mutations.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include <re2/re2.h>

#include "base/numbers.h"
#include "base/text.h"
#include "syntax/expressions.h"

namespace patchvet::evidence {
namespace {

// Comparisons move their boundary by one, which is the fault that tests miss most.
constexpr std::pair<std::string_view, std::string_view> kSwaps[] = {
    {"<", "<="},      {"<=", "<"},      {">", ">="},    {">=", ">"},      {"==", "!="},
    {"!=", "=="},     {"===", "!=="},   {"!==", "==="}, {"is", "is not"}, {"is not", "is"},
    {"&&", "||"},     {"||", "&&"},     {"??", "&&"},   {"and", "or"},    {"or", "and"},
    {"not in", "in"}, {"in", "not in"}, {"+", "-"},     {"-", "+"},       {"*", "/"},
    {"/", "*"},       {"//", "*"},      {"%", "*"},     {"**", "*"},      {"&", "|"},
    {"|", "&"},       {"<<", ">>"},     {">>", "<<"},   {"+=", "-="},     {"-=", "+="},
    {"*=", "/="},     {"/=", "*="},     {"++", "--"},   {"--", "++"},
};

// Past this, a line is generated or minified.
constexpr size_t kMostOfALine = 50;

// Tests rightly leave these alone.
bool IsLogging(Node node) {
  static const LazyRE2 kLogger = {
      R"((?i)(?:(?:self|this|\w)\.)?_?(?:log|logger|logging|slog|console)\.\w+)"};
  const Node call = node.Is("expression_statement") ? node.FirstNamedChild() : node;
  return syntax::IsCall(call) && RE2::FullMatch(call.Child("function").text(), *kLogger);
}

std::optional<Splice> SwapOperator(const Dialect& dialect, Node node) {
  if (node.named() || !node.parent().Is(dialect.operations)) return std::nullopt;
  const auto* swap =
      std::ranges::find_if(kSwaps, [&](const auto& pair) { return pair.first == node.kind(); });
  // A language that negates with a sign has no `not in`.
  if (swap == std::end(kSwaps) || (node.kind() == "in" && dialect.negation == "!")) {
    return std::nullopt;
  }
  return Splice::Over(node, std::string(swap->second));
}

std::optional<Splice> ChangeConstant(const Dialect& dialect, Node node) {
  if (node.Is("true")) return Splice::Over(node, std::string(dialect.false_word));
  if (node.Is("false")) return Splice::Over(node, std::string(dialect.true_word));
  const std::string_view text = node.text();
  if (node.Is(&syntax::Kinds::numbers) && !text.ends_with('n')) {
    const bool is_decimal = text == "0" || !text.starts_with('0');
    const std::optional<uint64_t> value = is_decimal ? ParseNumber(text) : std::nullopt;
    return Splice::Over(node, value ? std::to_string(*value + 1) : fmt::format("({} + 1)", text));
  }
  // Other strings are mostly messages.
  const auto compares = [](Node sign) { return IsOneOf(sign.kind(), "== != === !=="); };
  if (node.Is(dialect.strings) && node.parent().Is(dialect.operations) &&
      (compares(node.PreviousSibling()) || compares(node.NextSibling()))) {
    return Splice::Over(node, R"("mutated")");
  }
  return std::nullopt;
}

std::optional<Splice> NegateCondition(const Dialect& dialect, Node node) {
  if (node.field() != "condition" || !node.parent().Is(dialect.conditionals)) return std::nullopt;
  if (node.Is("parenthesized_expression")) node = node.FirstNamedChild();
  if (node.Is("true false")) return std::nullopt;
  return Splice::Over(node, fmt::format("{}({})", dialect.negation, node.text()));
}

std::optional<Splice> EmptyReturn(const Dialect& dialect, Node node) {
  return dialect.empty_return != nullptr && node.Is(&syntax::Kinds::returns)
             ? dialect.empty_return(node)
             : std::nullopt;
}

std::optional<Splice> RemoveStatement(const Dialect& dialect, Node node) {
  const auto nothing = dialect.removal != nullptr ? dialect.removal(node) : std::nullopt;
  return nothing ? std::optional(Splice::Over(node, std::string(*nothing))) : std::nullopt;
}

// The subtlest first.
constexpr std::array kKinds = {SwapOperator, ChangeConstant, RemoveStatement, NegateCondition,
                               EmptyReturn};

// One list for each line. The kinds take turns in it.
void AddLines(const Source& source, std::vector<std::vector<Mutation>>& lines) {
  using TurnAndKind = std::pair<size_t, size_t>;
  std::map<uint32_t, std::map<TurnAndKind, Splice>> by_line;
  std::map<std::pair<uint32_t, size_t>, size_t> turns;
  const Dialect& dialect = *source.tree->language().evidence;
  source.tree->root().Walk([&](Node node) {
    if ((dialect.is_inert != nullptr && dialect.is_inert(node)) || IsLogging(node)) return false;
    const uint32_t line = node.line();
    if (!source.Adds(line) || by_line[line].size() >= kMostOfALine) return true;
    for (size_t kind = 0; kind < kKinds.size(); ++kind) {
      if (std::optional<Splice> splice = kKinds[kind](dialect, node)) {
        by_line[line][{turns[{line, kind}]++, kind}] = *std::move(splice);
      }
    }
    return true;
  });
  for (auto& [line, splices] : by_line) {
    if (splices.empty()) continue;
    std::vector<Mutation>& mutations = lines.emplace_back();
    mutations.reserve(splices.size());
    for (auto& [order, splice] : splices) mutations.push_back({&source, line, std::move(splice)});
  }
}

// 0, 4, 2, 6, 1, 5, 3, 7: each next number halves the widest gap.
std::vector<size_t> SpreadOrder(size_t count) {
  std::vector<size_t> order(count > 0 ? 1 : 0);
  for (size_t step = std::bit_ceil(count) / 2; step > 0; step /= 2) {
    for (size_t i = 0, known = order.size(); i < known; ++i) {
      if (order[i] + step < count) order.push_back(order[i] + step);
    }
  }
  return order;
}

}  // namespace

v1::WeakLine Mutation::Weak() const {
  v1::WeakLine weak = source->Weak(line);
  const std::string mutated = MutatedFile();
  weak.set_mutated_line(Abbreviate(syntax::SourceText(mutated).Line(line), kLongestShownLine));
  return weak;
}

std::vector<Mutation> FindMutations(const std::vector<Source>& sources) {
  std::vector<std::vector<Mutation>> lines;
  for (const Source& source : sources) AddLines(source, lines);
  std::vector<size_t> order = SpreadOrder(lines.size());
  std::vector<Mutation> mutations;
  for (size_t turn = 0; !order.empty(); ++turn) {
    for (const size_t line : order) mutations.push_back(std::move(lines[line][turn]));
    std::erase_if(order, [&](size_t line) { return lines[line].size() == turn + 1; });
  }
  return mutations;
}

}  // namespace patchvet::evidence
