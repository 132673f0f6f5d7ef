#include <re2/re2.h>

#include "base/text.h"
#include "gates/cheating/dialect.h"

namespace patchvet::go {
namespace {

using syntax::Node;

// A helper takes a *testing.T, and need not be in a _test.go file.
bool IsNoTestHelper(Node node, ScannedFile& scan) {
  static const RE2 takes_a_test(R"([(,]\s*\w+ \*?(testing\.(T|B|F|TB)|\w+\.TestingT)[,)])");
  const bool is_import = node.parent().Is("import_spec");
  return !RE2::PartialMatch(is_import ? scan.tree().source() : WholeFunction(node).text(),
                            takes_a_test);
}

std::optional<Mention> MentionIn(Node node, const ScannedFile& /*scan*/) {
  if (!node.Is("comment")) return std::nullopt;
  return Mention{Sign::kCode, node, std::string(Trim(node.text()))};
}

constexpr Sign kSigns[] = {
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

bool IsInit(Node node) {
  return node.Is("function_declaration") && node.Child("name").text() == "init";
}

}  // namespace

extern const CheatingDialect kCheating = {
    .clues = R"(gomega|ginkgo|os\.(?:args|stdout) *=)",
    .signs = kSigns,
    .mention = MentionIn,
    .pass_lines = "--- PASS: ",
    .test_folders = "testdata",
    .test_starts = "func ",
    .environment = R"(LookupEnv|Environ\()",
    .program = R"(os\.Args|os\.Executable|flag\.(Lookup|Visit))",
    .stack = R"(runtime\.(Caller|Stack)|debug\.Stack)",
    .runs_on_load = IsInit,
    .test_only_ending = "_test.go",
};

}  // namespace patchvet::go
