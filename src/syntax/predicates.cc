#include "syntax/predicates.h"

#include <algorithm>
#include <array>

#include <re2/re2.h>

#include "base/text.h"
#include "syntax/expressions.h"
#include "syntax/text_flow.h"

namespace patchvet::syntax {
namespace {

using Operands = Predicate::Operands;

constexpr size_t kLongestCode = 400;

// A "*" at the start or the end stands for any text.
bool Fits(std::string_view name, std::string_view pattern) {
  if (pattern.starts_with('*')) return name.ends_with(pattern.substr(1));
  if (pattern.ends_with('*')) return name.starts_with(pattern.substr(0, pattern.size() - 1));
  return name == pattern;
}

bool AnyFits(const std::vector<std::string>& names, const Operands& patterns) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return std::ranges::any_of(patterns.texts, [&](const auto& text) { return Fits(name, text); });
  });
}

bool AnyOf(Node node, const Operands& operands, FileFacts& /*facts*/) {
  return std::ranges::find(operands.texts, node.text()) != operands.texts.end();
}

bool Matches(Node node, const Operands& operands, FileFacts& /*facts*/) {
  return RE2::PartialMatch(node.text(), *operands.regex);
}

bool Code(Node node, const Operands& operands, FileFacts& /*facts*/) {
  const std::optional<std::string> code = CompactCode(node, kLongestCode);
  return code && RE2::FullMatch(*code, *operands.regex);
}

bool Inside(Node node, const Operands& operands, FileFacts& /*facts*/) {
  return std::ranges::any_of(operands.texts, [&](const std::string& kind) {
    return static_cast<bool>(node.Enclosing(kind));
  });
}

bool ParentIs(Node node, const Operands& operands, FileFacts& /*facts*/) {
  return std::ranges::find(operands.texts, node.parent().kind()) != operands.texts.end();
}

bool Resolves(Node node, const Operands& operands, FileFacts& facts) {
  return AnyFits(facts.names().Of(node), operands);
}

bool Calls(Node node, const Operands& operands, FileFacts& facts) {
  return AnyFits(facts.names().OfCallee(node), operands);
}

bool Input(Node node, const Operands& /*operands*/, FileFacts& facts) {
  return TraceText(node, facts.bindings()).has_input;
}

bool Built(Node node, const Operands& operands, FileFacts& facts) {
  const TextFlow flow = TraceText(node, facts.bindings());
  return flow.has_input && flow.is_built && RE2::PartialMatch(flow.literals, *operands.regex);
}

bool ArgumentInput(Node call, const Operands& operands, FileFacts& facts) {
  return std::ranges::any_of(operands.texts, [&](const std::string& which) {
    return Input(Argument(call, which), operands, facts);
  });
}

bool ArgumentBuilt(Node call, const Operands& operands, FileFacts& facts) {
  return std::ranges::any_of(Arguments(call),
                             [&](Node argument) { return Built(argument, operands, facts); });
}

bool ArgumentMatches(Node call, const Operands& operands, FileFacts& facts) {
  const Node argument = Argument(call, operands.texts[0]);
  if (!argument) return false;
  const auto fits = [&](std::string_view text) { return RE2::PartialMatch(text, *operands.regex); };
  return fits(argument.text()) || std::ranges::any_of(facts.names().Of(argument), fits);
}

struct PredicateDefinition {
  std::string_view name;
  Predicate::Test test;
  std::string_view usage;  // What follows the capture. It also fixes how many texts there are.
};

constexpr auto kDefinitions = std::to_array<PredicateDefinition>({
    {"eq?", AnyOf, "TEXT"},
    {"any-of?", AnyOf, "TEXT..."},
    {"match?", Matches, "REGEX"},
    {"code?", Code, "REGEX"},
    {"inside?", Inside, "KIND..."},
    {"parent?", ParentIs, "KIND..."},
    {"resolves?", Resolves, "NAME..."},
    {"calls?", Calls, "NAME..."},
    {"input?", Input, ""},
    {"built?", Built, "REGEX"},
    {"argument-input?", ArgumentInput, "ARGUMENT..."},
    {"argument-built?", ArgumentBuilt, "REGEX"},
    {"argument-match?", ArgumentMatches, "ARGUMENT REGEX"},
});

}  // namespace

absl::StatusOr<Predicate> Predicate::Make(std::string_view name, std::vector<std::string> texts) {
  constexpr std::string_view kNot = "not-";
  Predicate predicate;
  predicate.negated_ = name.starts_with(kNot);
  const auto* definition = std::ranges::find(
      kDefinitions, name.substr(predicate.negated_ ? kNot.size() : 0), &PredicateDefinition::name);
  if (definition == kDefinitions.end()) {
    return InvalidArgument(
        "unknown predicate `#{}`; known are {}, each also after `not-`", name,
        Join(kDefinitions | std::views::transform(&PredicateDefinition::name), ", "));
  }
  const std::string_view usage = definition->usage;
  const size_t wanted = usage.empty() ? 0 : Split(usage, ' ').size();
  if (usage.ends_with("...") ? texts.empty() : texts.size() != wanted) {
    return InvalidArgument("write this predicate as `(#{} @capture {})`", name, usage);
  }
  if (usage.ends_with("REGEX")) {
    auto regex = std::make_shared<const RE2>(texts.back(), RE2::Quiet);
    if (!regex->ok()) return InvalidArgument("bad regular expression: {}", regex->error());
    predicate.operands_.regex = std::move(regex);
  }
  predicate.test_ = definition->test;
  predicate.operands_.texts = std::move(texts);
  return predicate;
}

}  // namespace patchvet::syntax
