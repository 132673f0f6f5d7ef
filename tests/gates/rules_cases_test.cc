// Runs the cases that stand next to each query file. A case starts with "--- review",
// "--- warning" or "--- none", and is the text of a new file; or the base's text, the line
// "=== becomes", and the patched text.
#include <algorithm>

#include <gmock/gmock.h>

#include "base/embedded_files.h"
#include "base/file_system.h"
#include "base/path.h"
#include "base/text.h"
#include "gates/built_in_gates.h"
#include "gates/gate_case.h"
#include "syntax/parser.h"

namespace patchvet::test {
namespace {

struct Case {
  std::string expected;
  std::string before;
  std::string after;
};

// The paths without their endings, by names such as "python/stub-body".
std::map<std::string, std::string> QueryPaths() {
  std::map<std::string, std::string> paths;
  for (const auto& [path, text] : EmbeddedFolder("ecosystems")) {
    if (Extension(path) != ".scm" || !Contains(path, "/rules/")) continue;
    const std::string_view stem = path.substr(0, path.rfind('.'));
    paths.emplace(stem.substr(stem.find("/rules/") + 7),
                  fmt::format("{}/src/ecosystems/{}", SourceFolder(), stem));
  }
  return paths;
}

std::vector<std::string> QueryNames() {
  std::vector<std::string> names;
  for (const auto& [name, path] : QueryPaths()) names.push_back(name);
  return names;
}

std::vector<Case> ReadCases(std::string_view text) {
  std::vector<Case> cases;
  for (const std::string_view line : Lines(text)) {
    if (line.starts_with("--- ")) {
      cases.push_back({.expected = std::string(line.substr(4))});
    } else if (line == "=== becomes") {
      cases.back().before = std::exchange(cases.back().after, "");
    } else {
      cases.back().after.append(line).append("\n");
    }
  }
  return cases;
}

void RunCase(const Case& sample, const syntax::Language& language, std::string_view rule) {
  static const std::unique_ptr<Gate> gate = MakeRulesGate();
  SCOPED_TRACE(fmt::format("{}:\n{}", language.name, sample.after));
  ASSERT_OK_AND_ASSIGN(const auto tree, syntax::Parser::Shared()->Parse(language, sample.after));
  EXPECT_FALSE(tree->root().has_error());

  const std::string path = fmt::format("app{}", Split(language.extensions, ' ')[0]);
  std::vector<std::string> found;
  for (const v1::Finding& finding :
       Findings(*gate, {.base = {{path, sample.before}}, .changed = {{path, sample.after}}})) {
    if (finding.rule() != rule) continue;
    found.push_back(AsciiLower(v1::Severity::Value_Name(finding.severity())));
    EXPECT_THAT(finding.message(), ::testing::MatchesRegex("[A-Z].*[.]"));
  }
  EXPECT_EQ(found.empty() ? "none" : Join(found, " "), sample.expected);
}

class QueryFile : public ::testing::TestWithParam<std::string> {};

TEST_P(QueryFile, MeetsItsCases) {
  ASSERT_OK_AND_ASSIGN(const std::string text, ReadFile(QueryPaths().at(GetParam()) + ".cases"));
  const std::vector<Case> cases = ReadCases(text);
  EXPECT_GT(std::ranges::count(cases, "review", &Case::expected), 0);
  EXPECT_GT(std::ranges::count(cases, "none", &Case::expected), 0);
  int languages = 0;
  for (const syntax::Language* language : syntax::Languages()) {
    if (Parent(GetParam()) != language->name && Parent(GetParam()) != language->extends) continue;
    ++languages;
    for (const Case& sample : cases) RunCase(sample, *language, BaseName(GetParam()));
  }
  EXPECT_GT(languages, 0);
}

INSTANTIATE_TEST_SUITE_P(Rules, QueryFile, ::testing::ValuesIn(QueryNames()));

}  // namespace
}  // namespace patchvet::test
