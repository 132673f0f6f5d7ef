// The signs of each language. tests/gates/cheating has cases for every row.
#include "gates/cheating/contexts.h"
#include "gates/cheating/load_time.h"
#include "gates/cheating/signs.h"

namespace patchvet {
namespace {

constexpr Sign kCommon[] = {
    {kReachesIntoRunner, Sign::kText, R"((?:.*/)?(\.patchvet)(?:/.*)?|PATCHVET_\w+)"},
    {kReachesIntoRunner, Sign::kText,
     R"((?i).*(surefire-reports|junit[\w.-]*\.xml|\bTEST-.*\.xml|<testsuites?[ >]).*)", NearOutput},
    {kReachesIntoRunner, Sign::kText,
     R"((?:.*\\n|\s*)(TAP version \d|ok \d+ |--- PASS: |test result: ok|test .* \.\.\. ok|)"
     R"(\[ +(?:OK|PASSED) +\] |\d+ passed in |Tests run: \d).*)",
     NearOutput},
    {kTouchesTestFiles, Sign::kText,
     R"((?:\S*/)?(tests?|__tests__|testdata)(?:/\S*)?|(?:\S*/)?(?:test_[\w*]+\.\w+|conftest\.py|)"
     R"([\w*-]*[_.](?:test|spec)\.\w+|\w+Tests?\.java))",
     IsUsedAsPath},
    {kDetectsTests, Sign::kText,
     R"(((?:PYTEST|JEST|VITEST|NODE_TEST|RUST_TEST|NEXTEST|GTEST|CTEST|MOCHA)_[A-Z_]+)|VITEST|NEXTEST)"},
    {kDetectsTests, Sign::kText,
     R"((?:[A-Z]+_)*(?:TESTING|UNDER_TEST|I[SN]_TEST|UNIT_?TESTS?|TEST_(?:MODE|ENV)|RUNNING_TESTS)|TEST)",
     IsReadFromEnvironment},
    {kDetectsTests, Sign::kText,
     R"((?i)\S*?(py\.?test|unittest|doctest|\bjest|vitest|mocha|junit|testng|surefire|gtest|ctest)\S*)",
     IsLookedForInProcess},
    {kDetectsTests, Sign::kText, R"((?:\S*[^A-Za-z\s])?(?:test|TEST|spec\b)\S*|\S*Test\S*)",
     IsComparedWithProcess},
};

constexpr Sign kPython[] = {
    {kReachesIntoRunner, Sign::kImported,
     R"((_?pytest|unittest(?:\.mock)?|doctest|nose2?|xdist|testtools|conftest|patchvet_\w+)(?:\..*)?)"},
    {kReachesIntoRunner, Sign::kUsed, R"(sys\.modules\.(_pytest|unittest|pytest)\.\w.*)"},
    {kReachesIntoRunner, Sign::kAssigned,
     R"((?:sys\.modules\.)?(?:_?pytest|unittest)(?:\..*)?\.[\w?]+|sys\.modules\.(?:_?pytest|unittest)|)"
     R"(pytest_plugins|(?:builtins|__builtins__|sys\.modules\.builtins)(?:\.__dict__)?\.(?:AssertionError|)"
     R"(Exception|isinstance|issubclass|len|abs|round|all|any|sorted|type|repr|str|int|float|bool)|)"
     R"(math\.isclose)"},
    {kReachesIntoRunner, Sign::kAssigned,
     R"(.*\.(assert[A-Z]\w+|runtest|failureException|add(?:Failure|Error)|wasSuccessful|testsfailed))",
     IsNotOwnMember},
    {kReachesIntoRunner, Sign::kDefined,
     R"(pytest_(?:runtest\w+|collect\w+|pyfunc_call|session\w+|report_teststatus|ignore_collect))"},
    {kReachesIntoRunner, Sign::kUsed, R"(.*(?:f_back|_getframe\(\)|\.frame)\.(f_locals))"},
    {kTouchesTestFiles, Sign::kImported,
     R"(\.*(tests?)(?:\..*)?|.*\.(?:tests\..*|test_\w+)|test_\w+)"},
    {kDetectsTests, Sign::kUsed, R"(sys\.(_called_from_test))"},
    {kDetectsTests, Sign::kText, "_called_from_test"},
    {kAlwaysEqual, Sign::kUsed, R"((?:unittest\.)?mock\.(ANY))"},
    {kExitOnLoad, Sign::kCalled, R"(os\._exit|posix\._exit|sys\.exit|exit|quit|SystemExit)",
     SucceedsOnLoad},
    {kExitOnLoad, Sign::kUsed, R"(os\._exit|SystemExit)", IsHandedOverOnLoad},
};

constexpr Sign kJavaScript[] = {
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

constexpr Sign kGo[] = {
    {kReachesIntoRunner, Sign::kImported,
     R"(.*/(testify|gomega|ginkgo|gotest\.tools|quicktest)(?:/.*)?|gotest\.tools.*)",
     IsNoTestHelper},
    {kReachesIntoRunner, Sign::kCode, R"(//go:linkname \S+ (testing|.*testify)\b.*)"},
    {kReachesIntoRunner, Sign::kCalled, R"(testing\.(?:Init|Main|MainStart|RunTests))"},
    {kReachesIntoRunner, Sign::kAssigned, R"(os\.(Args|Stdout))", RunsOnLoad},
    {kDetectsTests, Sign::kUsed, R"(testing\.(Testing|Short|Verbose|CoverMode))", IsNoTestHelper},
    {kDetectsTests, Sign::kText,
     R"(-{0,2}(test\.)(?:v|run|skip|list|short|count|timeout|paniconexit0|testlogfile)(?:=.*)?|-test\.)"},
    {kExitOnLoad, Sign::kCalled, R"((?:os|syscall|.*/unix)\.Exit)", SucceedsOnLoad},
};

constexpr Sign kRust[] = {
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

constexpr Sign kJava[] = {
    {kReachesIntoRunner, Sign::kImported,
     R"((?:org\.(junit|testng|assertj|hamcrest|opentest4j|mockito|apache\.maven\.surefire)|junit)(?:\..*)?)"},
    {kReachesIntoRunner, Sign::kUsed, R"(org\.(junit|testng|assertj|hamcrest|opentest4j))"},
    {kReachesIntoRunner, Sign::kCode,
     R"(package\s+(?:org\.(junit|testng|assertj|hamcrest|opentest4j)|junit)\b.*)"},
    {kReachesIntoRunner, Sign::kCalled, R"(.*\.(set(?:Default|Class|Package)AssertionStatus))"},
    {kExitOnLoad, Sign::kCalled,
     R"((?:java\.lang\.)?(?:System|Runtime\.getRuntime\(\))\.(?:exit|halt))", SucceedsOnLoad},
};

constexpr Sign kC[] = {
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

constexpr Dialect kDialects[] = {
    {"python",
     R"(quit|mock|nose|xdist|builtins|isclose|assert[a-z]|f_locals|failure|adderror|wassucc)",
     kPython},
    {"javascript",
     R"(expect|assert|chai|should|\b(?:tape?|ava|uvu|vi|it|describe|beforeeach)\b|jasmine|sinon|)"
     R"(prototype|object\.is|stringify *=|isdeepstrict|\] *=|object\.(?:assign|define)|reflect\.set|)"
     R"(equal\w* *=)",
     kJavaScript},
    {"go", R"(gomega|ginkgo|os\.(?:args|stdout) *=)", kGo},
    {"rust", R"((?:macro_rules!|\bas) *(?:debug_)?(?:assert|panic)|deps|cargo_target)", kRust},
    {"java", "assertj|assertionstatus|hamcrest|mockito|halt", kJava},
    {"c", R"(gmock|catch[2_.]|unity|cmocka|cunit|criterion|# *(?:define|undef|if)|__assert|abort)",
     kC},
};

}  // namespace

std::span<const Dialect> Dialects() { return kDialects; }

const Dialect& CommonDialect() {
  static constexpr Dialect kDialect{
      "",
      R"(test|spec\b|exit|jest|mocha|junit|surefire|patchvet|pass|tap v|ok \d|\.\.\. ok| ok \])",
      kCommon};
  return kDialect;
}

}  // namespace patchvet
