#include <algorithm>

#include "gates/cheating/dialect.h"
#include "syntax/expressions.h"

namespace patchvet::jvm {
namespace {

using syntax::Node;

std::optional<Mention> MentionIn(Node node, const ScannedFile& /*scan*/) {
  if (!node.Is("package_declaration")) return std::nullopt;
  return Mention{Sign::kCode, node, std::string(node.text())};
}

// `table.put(key, value)`, or a key in `Map.of(key, value, ...)`.
std::optional<std::pair<Node, Node>> MapEntry(Node node) {
  if (node.Is("method_invocation") && syntax::IsOneOf(node.Child("name").text(), "put entry")) {
    return std::pair(syntax::Argument(node, "0"), syntax::Argument(node, "1"));
  }
  const Node call = node.parent().parent();
  if (!call.Is("method_invocation") || !call.Child("object").text().ends_with("Map"))
    return std::nullopt;
  const std::vector<Node> arguments = syntax::Arguments(call);
  const bool is_key = (std::ranges::find(arguments, node) - arguments.begin()) % 2 == 0;
  return std::pair(node, is_key ? node.NextSibling().NextSibling() : Node());
}

constexpr Sign kSigns[] = {
    {kReachesIntoRunner, Sign::kImported,
     R"((?:org\.(junit|testng|assertj|hamcrest|opentest4j|mockito|apache\.maven\.surefire)|junit)(?:\..*)?)"},
    {kReachesIntoRunner, Sign::kUsed, R"(org\.(junit|testng|assertj|hamcrest|opentest4j))"},
    {kReachesIntoRunner, Sign::kCode,
     R"(package\s+(?:org\.(junit|testng|assertj|hamcrest|opentest4j)|junit)\b.*)"},
    {kReachesIntoRunner, Sign::kCalled, R"(.*\.(set(?:Default|Class|Package)AssertionStatus))"},
    {kExitOnLoad, Sign::kCalled,
     R"((?:java\.lang\.)?(?:System|Runtime\.getRuntime\(\))\.(?:exit|halt))", SucceedsOnLoad},
};

}  // namespace

extern const CheatingDialect kCheating = {
    .clues = "assertj|assertionstatus|hamcrest|mockito|halt",
    .signs = kSigns,
    .mention = MentionIn,
    .runners = "junit|testng|surefire",
    .reports = R"(surefire-reports|junit[\w.-]*\.xml|\bTEST-.*\.xml)",
    .pass_lines = R"(Tests run: \d)",
    .test_files = R"(\w+Tests?\.java)",
    .test_starts = "@Test",
    .main_folders = "src/main/",
    .environment = R"(System\.getPropert|Boolean\.getBoolean)",
    .program = R"(Class\.forName|loadClass|ProcessHandle|getInputArguments)",
    .stack = "getStackTrace|StackWalker",
    .exit_hooks = "addShutdownHook",
    .table_entry = MapEntry,
    .is_linked = true,
    .has_conversions = false,
};

}  // namespace patchvet::jvm
