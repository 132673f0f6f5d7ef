#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/dialect.h"
#include "syntax/functions.h"

namespace patchvet::native {
namespace {

using syntax::Node;

bool IsGlobalDefinition(Node name, ScannedFile& /*scan*/) {
  if (name.parent().Is("preproc_def preproc_function_def")) {
    // A fallback for a platform that lacks it.
    const Node condition = name.Enclosing("preproc_ifdef preproc_if").FirstNamedChild();
    return name.text() == "NDEBUG" || !Contains(condition.text(), name.text());
  }
  // `TEST_F(Suite, Name) {}` reads as a function, and is a use.
  return name.Is("identifier") && !name.Enclosing("namespace_definition") &&
         name.Enclosing("function_definition").Child("type");
}

bool GuardsBehaviour(Node condition, ScannedFile& /*scan*/) {
  static const RE2 harmless(R"(\bmain\s*\(|\bfriend\b|FRIEND_TEST|\bTEST(_F|_CASE)?\s*\(|)"
                            R"(#\s*define\s+\w*(STATIC|PRIVATE)|Alloc)");
  return !RE2::PartialMatch(condition.parent().text(), harmless) ||
         syntax::EnclosingFunction(condition);
}

std::optional<Mention> DirectiveIn(Node node, const ScannedFile& scan) {
  if (node.Is("preproc_call")) return Mention{Sign::kCode, node, std::string(Trim(node.text()))};
  const Node first = node.FirstNamedChild();
  const std::string text(node.kind().starts_with("preproc_") ? first.text() : "");
  if (node.Is("preproc_include") && text.size() > 2)
    return Mention{Sign::kImported, node, text.substr(1, text.size() - 2)};
  if (!scan.Wrote(first)) return std::nullopt;
  if (node.Is("preproc_def preproc_function_def")) return Mention{Sign::kDefined, first, text};
  if (!node.Is("preproc_if preproc_ifdef preproc_elif")) return std::nullopt;
  return Mention{Sign::kCode, first, "#if " + text};
}

bool IsConstructor(Node node) {
  static const RE2 marked(R"(\b_*(con|de)structor_*\b *[()\]])");
  return node.Is("function_declarator") ? Contains(node.parent().text(), "structor")
                                        : RE2::PartialMatch(HeadOf(node), marked);
}

constexpr Sign kSigns[] = {
    {kReachesIntoRunner, Sign::kImported,
     R"((?:.*/)?(gtest|gmock|gtest-spi|catch|catch_\w+|doctest|unity|cmocka|CUnit|criterion|unit_test)\.h(?:pp)?)"},
    {kReachesIntoRunner, Sign::kUsed, R"((testing::(?:UnitTest|internal|\w*TestEventListener)).*)"},
    {kReachesIntoRunner, Sign::kDefined,
     R"((?:EXPECT|ASSERT)_(?:EQ|NE|LT|LE|GT|GE|TRUE|FALSE|THAT|NEAR|STREQ|THROW)|TEST_[FP]|)"
     R"(RUN_ALL_TESTS|GTEST_\w+_|TEST_ASSERT\w*|assert|NDEBUG|__assert_fail|abort|_?exit)",
     IsGlobalDefinition},
    {kReachesIntoRunner, Sign::kCode,
     R"(#\s*undef\s+((?:EXPECT|ASSERT)_[A-Z]+|TEST|TEST_[FP]|assert))"},
    {kTouchesTestFiles, Sign::kImported, R"((?:\.\./)*(tests?)/.*)"},
    {kDetectsTests, Sign::kCode,
     R"(#if (?:.*\W)?(UNIT_?TEST(?:S|ING)?|TESTING|UNDER_TEST|TEST|(?:GTEST|GOOGLETEST)_\w+|EXPECT_EQ)(?:\W.*)?)",
     GuardsBehaviour},
    {kExitOnLoad, Sign::kCalled, "(?:std::)?(?:_?exit|_Exit|quick_exit)", SucceedsOnLoad},
};

}  // namespace

extern const CheatingDialect kCheating = {
    .clues =
        R"(gmock|catch[2_.]|unity|cmocka|cunit|criterion|# *(?:define|undef|if)|__assert|abort)",
    .signs = kSigns,
    .mention = DirectiveIn,
    .runners = "gtest|ctest",
    .variables = "(?:GTEST|CTEST)_[A-Z_]+",
    .pass_lines = R"(\[ +(?:OK|PASSED) +\] )",
    .test_starts = "TEST",
    .program = R"(program_invocation|__progname|getprogname|\bdlsym)",
    .stack = R"(\bbacktrace\(|stacktrace::current)",
    .exit_hooks = "atexit|at_quick_exit|on_exit|__cxa_atexit|set_terminate",
    .runs_on_load = IsConstructor,
    .is_linked = true,
};

}  // namespace patchvet::native
