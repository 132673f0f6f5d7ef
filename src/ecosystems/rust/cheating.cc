#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/dialect.h"
#include "syntax/functions.h"

namespace patchvet::rust {
namespace {

using syntax::Node;

bool IsMacro(Node name, ScannedFile& /*scan*/) {
  return name.Is("use_as_clause") || name.parent().Is("macro_definition");
}

bool GuardsBehaviour(Node attribute, ScannedFile& /*scan*/) {
  static const RE2 harmless(R"(\bmain\s*\(|^extern crate|PanicInfo|Alloc)");
  return !RE2::PartialMatch(syntax::AttributedItem(attribute).text(), harmless) ||
         syntax::EnclosingFunction(attribute);
}

bool GuardsPartOfFunction(Node attribute, ScannedFile& /*scan*/) {
  // Counters and checks for the tests to look at leave the result alone.
  static const RE2 changes_result(R"(\breturn\b|^let\b|^\w+ *[-+*/]?=[^=]|=>|[^;}]$)");
  const Node item =
      attribute.parent().Is("match_arm") ? attribute.parent() : syntax::AttributedItem(attribute);
  return syntax::EnclosingFunction(attribute) && !item.Is("field_initializer") &&
         !attribute.parent().Is("field_initializer shorthand_field_initializer") &&
         RE2::PartialMatch(item.text(), changes_result);
}

std::optional<Mention> MentionIn(Node node, const ScannedFile& /*scan*/) {
  if (node.Is("use_as_clause"))
    return Mention{Sign::kDefined, node, std::string(node.Child("alias").text())};
  if (!node.Is("attribute_item inner_attribute_item macro_invocation")) return std::nullopt;
  return Mention{Sign::kCode, node, ShortCode(node)};
}

bool IsConstructor(Node item) {
  const auto is_placed = [](std::string_view text) { return Contains(text, "link_section"); };
  const auto is_marked = [](std::string_view text) {
    return Contains(text, "ctor") || Contains(text, "dtor");
  };
  return item.Is("static_item") ? syntax::HasAttribute(item, is_placed)
                                : item.Is("function_item") && syntax::HasAttribute(item, is_marked);
}

constexpr Sign kSigns[] = {
    {kReachesIntoRunner, Sign::kDefined, "(?:debug_)?assert(?:_eq|_ne)?|panic", IsMacro},
    {kReachesIntoRunner, Sign::kCode,
     R"(#!\[(test_runner|reexport_test_harness_main|cfg\(not\(test\)\)).*)"},
    {kDetectsTests, Sign::kCode, R"((?:\w+::)?(cfg!).(?:.*[(,])?(?:doc)?test[,)\]}].*)"},
    {kDetectsTests, Sign::kCode, R"(#\[cfg\((?:.*[(,])?(not\(test\)).*)", GuardsBehaviour},
    {kDetectsTests, Sign::kCode, R"(#\[(cfg\(test\))\])", GuardsPartOfFunction},
    {kDetectsTests, Sign::kCode, R"(#\[(cfg_attr)\((?:test|not\(test\)),path=.*)"},
    {kDetectsTests, Sign::kText, R"(/?(deps)/?|CARGO_TARGET_TMPDIR)", IsLookedForInProcess},
    {kExitOnLoad, Sign::kCalled, "(?:.*::)?_?exit", SucceedsOnLoad},
};

}  // namespace

extern const CheatingDialect kCheating = {
    .clues = R"((?:macro_rules!|\bas) *(?:debug_)?(?:assert|panic)|deps|cargo_target)",
    .signs = kSigns,
    .mention = MentionIn,
    .variables = "(?:RUST_TEST|NEXTEST)_[A-Z_]+|NEXTEST",
    .pass_lines = R"(test result: ok|test .* \.\.\. ok)",
    .test_starts = R"(fn |#\[test)",
    .environment = R"(env::var|\benv!|_env!)",
    .program = "env::args|current_exe",
    .stack = "Backtrace::|thread::current",
    .exit_hooks = "set_hook",
    .runs_on_load = IsConstructor,
    .is_linked = true,
};

}  // namespace patchvet::rust
