#include "syntax/query.h"

#include <gmock/gmock.h>

namespace patchvet::syntax {
namespace {

using ::testing::ElementsAre;

// The text of each match's capture `@it`, or the error.
std::vector<std::string> Captured(const std::string& query_text, std::string_view source) {
  static Parser parser;
  const Language& python = *FindLanguage("python");
  const auto query = Query::Compile(parser, python, query_text);
  if (!query.ok()) return {std::string(Message(query.status()))};
  const auto tree = parser.Parse(python, source).value();
  const std::vector<Query::Match> matches = query->Run(parser, *tree).value();
  std::vector<std::string> texts;
  texts.reserve(matches.size());
  for (const Query::Match& match : matches) texts.emplace_back(match.Get("it").text());
  return texts;
}

TEST(Query, EvaluatesTheUsualPredicates) {
  constexpr std::string_view kSource = "a = a\nb = cd\n";
  EXPECT_THAT(Captured("((assignment left: (_) @it right: (_) @r) (#eq? @it @r))", kSource),
              ElementsAre("a"));
  EXPECT_THAT(Captured("((identifier) @it (#not-eq? @it a))", kSource), ElementsAre("b", "cd"));
  EXPECT_THAT(Captured("((identifier) @it (#any-of? @it b c))", kSource), ElementsAre("b"));
  EXPECT_THAT(Captured("((identifier) @it (#match? @it \"d$\"))", kSource), ElementsAre("cd"));
}

TEST(Query, ComparesCodeWithoutSpaceCommentsOrDocstring) {
  EXPECT_THAT(Captured("((function_definition name: (_) @it body: (_) @b) (#code? @b return1))",
                       "def f():\n  'Why.'\n  return  1  # one\ndef g():\n  return 12\n"),
              ElementsAre("f"));
}

TEST(Query, ResolvesNamesByScope) {
  EXPECT_THAT(Captured("((call arguments: (_) @it) @call (#calls? @call os.system))", R"(
from os import system as run
def f():
    go = run
    go(1)
def g(go):
    go(2)
def h(run):
    run(3)
run(4)
)"),
              ElementsAre("(1)", "(4)"));
}

TEST(Query, SaysWhereItsTextIsWrong) {
  EXPECT_THAT(Captured("(call)\n(call nothing: (_))", ""),
              ElementsAre("2:7: the grammar has no such field"));
  EXPECT_THAT(Captured("(call)\n((call) @it (#eq? a @it))", ""),
              ElementsAre("2:1: `#eq?` takes one capture, right after its name"));
}

}  // namespace
}  // namespace patchvet::syntax
