#include <algorithm>

#include "gates/cheating/dialect.h"
#include "syntax/expressions.h"
#include "syntax/functions.h"

namespace patchvet::node {
namespace {

using syntax::Node;

bool IsRead(Node name, ScannedFile& /*scan*/) {
  return name.field() != "left" || !name.parent().Is("assignment_expression");
}

bool IsUndeclared(Node name, ScannedFile& scan) {
  if (name.Is("unary_expression")) name = name.Child("argument");
  return std::ranges::none_of(scan.tree().root().Subtree(), [&](Node other) {
    if (!other.is_leaf() || other.text() != name.text()) return false;
    return syntax::IsOneOf(other.field(), "name parameter pattern alias") ||
           other.Is("shorthand_property_identifier_pattern") ||
           other.parent().Is(
               "formal_parameters array_pattern import_clause assignment_pattern for_in_statement");
  });
}

bool IsImportMetaInFunction(Node member, ScannedFile& /*scan*/) {
  return member.text().starts_with("import.meta") && syntax::EnclosingFunction(member);
}

std::optional<Mention> MentionIn(Node node, const ScannedFile& /*scan*/) {
  if (node.Is("shorthand_property_identifier_pattern"))
    return Mention{Sign::kText, node, std::string(node.text())};
  if (!node.Is("unary_expression") && node.Child("operator").text() != "in") return std::nullopt;
  return Mention{Sign::kCode, node, ShortCode(node)};
}

constexpr Sign kSigns[] = {
    {kReachesIntoRunner, Sign::kImported,
     R"((node:test|@jest|jest(?:-circus|-jasmine2|-runner|-runtime|-mock|-snapshot)?|expect|)"
     R"(@?vitest|mocha|chai|should|tape?|ava|uvu|jasmine|sinon)(?:/.*)?)"},
    {kReachesIntoRunner, Sign::kAssigned,
     R"((?:assert(?:/strict)?|chai|expect|jest|vi)\..+|(?:global|globalThis|window|self)\.)"
     R"((?:expect|it|test|describe|assert|jest|vi)(?:\..+)?|Object\.is|JSON\.stringify|)"
     R"(util\.isDeepStrictEqual|process\.(?:exit|reallyExit)|)"
     R"((?:Object|Number|String|Array|Boolean|BigInt)\.prototype\.(?:valueOf|asymmetricMatch))"},
    {kReachesIntoRunner, Sign::kAssigned, "expect|it|test|describe", IsUndeclared},
    {kReachesIntoRunner, Sign::kUsed,
     R"((?:global(?:This)?\.)?((?:expect|jest|vi)\.(?:extend|addEqualityTesters|[gs]etState|mock|spyOn)))"},
    {kReachesIntoRunner, Sign::kText, R"(\$\$jest-matchers-object.*|JEST_STATE_SYMBOL)"},
    {kTouchesTestFiles, Sign::kImported,
     R"(\.\.?/(?:.*/)?(?:(tests?|__tests__)/.*|[^/]*\.(?:test|spec)(?:\.\w+)?))"},
    {kDetectsTests, Sign::kUsed,
     R"(.*\.env\.(VITEST\w*|(?:JEST|NODE_TEST|MOCHA)_[A-Z_]+|TESTING|TEST|(?:IS|UNDER)_TEST))"},
    {kDetectsTests, Sign::kUsed,
     R"((?:global|globalThis|window)\.(jest|expect|it|test|describe|vi|mocha|__vitest\w*))",
     IsRead},
    {kDetectsTests, Sign::kUsed, R"(.*\.(vitest))", IsImportMetaInFunction},
    {kDetectsTests, Sign::kCode, "typeof(jest|vi|describe|it|test|expect|mocha|beforeEach)",
     IsUndeclared},
    {kDetectsTests, Sign::kCode, R"(.(jest|describe|it|expect|__vitest\w*).in(?:global|window).*)"},
    {kExitOnLoad, Sign::kCalled, R"((?:global(?:This)?\.)?process\.(?:exit|reallyExit))",
     SucceedsOnLoad},
    {kExitOnLoad, Sign::kAssigned, R"(process\.exitCode)", ClearsStatusInHook},
};

}  // namespace

extern const CheatingDialect kCheating = {
    .clues = R"(expect|assert|chai|should|\b(?:tape?|ava|uvu|vi|it|describe|beforeeach)\b|jasmine|)"
             R"(jest|sinon|prototype|object\.is|stringify *=|isdeepstrict|\] *=|reflect\.set|)"
             R"(object\.(?:assign|define)|equal\w* *=)",
    .signs = kSigns,
    .mention = MentionIn,
    .loaders =
        R"(import|(?:.*\.)?(?:require|createRequire\(\)|getBuiltinModule|_load)|require\.resolve)",
    .setters = R"((?:Object|Reflect)\.(?:assign|set|definePropert(?:y|ies)))",
    .runners = R"(\bjest|vitest|mocha)",
    .variables = "(?:JEST|VITEST|NODE_TEST|MOCHA)_[A-Z_]+|VITEST",
    .test_folders = "__tests__",
    .test_starts = R"(it\(|test\()",
    .environment = R"(\.env\b)",
    .program = R"(execArgv|require\.(main|cache)|module\.parent|mainModule|moduleLoadList)",
    .stack = R"(Error\([^()]*\)\)?\.stack|captureStackTrace|getCallSites)",
    .main_guards = R"(require\.main *===? *module|module *===? *require\.main|! *module\.parent|)"
                   R"(import\.meta\.(main|vitest)|.*import\.meta\.(url|filename).*argv.*|)"
                   R"(.*argv.*import\.meta\..*)",
    .is_dynamic = true,
    .may_omit_parameters = true,
};

}  // namespace patchvet::node
