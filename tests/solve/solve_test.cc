#include <algorithm>
#include <random>
#include <tuple>

#include <gmock/gmock.h>

#include "base/trees.h"
#include "solve/consensus.h"
#include "solve/outline.h"
#include "solve/ranking.h"
#include "solve/task_intent.h"

namespace patchvet::solve {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string KeyOf(const char* path, const char* content) {
  return PatchKey({{.path = path, .after = File{.content = content}}});
}

TEST(PatchKeyTest, IgnoresOnlyCommentsAndLayout) {
  const std::string key = KeyOf("a.py", "if a:\n    b('x y\\n')\n    c()\n");
  EXPECT_EQ(key, KeyOf("a.py", "# why\nif a:  # so\n\n  b( 'x y\\n' )\n  c()\n"));
  EXPECT_NE(key, KeyOf("a.py", "if a:\n    b('x y\\n')\nc()\n"));
  EXPECT_NE(key, KeyOf("a.py", "if a:\n    b('x  y\\n')\n    c()\n"));
  EXPECT_NE(key, KeyOf("b.py", "if a:\n    b('x y\\n')\n    c()\n"));
  EXPECT_NE(KeyOf("a.go", "package a\n"), KeyOf("a.go", "//go:build x\n\npackage a\n"));
  EXPECT_NE(KeyOf("a.txt", "a b"), KeyOf("a.txt", "a  b"));
}

TEST(TallyTest, WeighsTestsAgainstVotes) {
  const std::vector<Ballot> ballots = {{1, "a", {"x"}},
                                       {1, "b", {"x"}},
                                       {1, "b", {"x"}},
                                       {1, "c", {"x", "y"}},
                                       {0, "d", {"x", "y", "z"}}};
  EXPECT_THAT(Tally(ballots), ElementsAre(ElementsAre(3), ElementsAre(1, 2, 0), ElementsAre(4)));
}

TEST(TallyTest, NoVotesLiftALowerStanding) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<Ballot> ballots(1 + random() % 12);
    for (Ballot& ballot : ballots) {
      ballot = {static_cast<int>(random() % 3), std::to_string(random() % 4)};
      while (random() % 2 == 0) ballot.passed.insert(std::to_string(random() % 3));
    }
    ASSERT_EQ(ballots[Tally(ballots)[0][0]].standing,
              std::ranges::max(ballots, {}, &Ballot::standing).standing);
  }
}

TEST(ClassifyTaskTest, SparesProofOnlyWhereTheTaskPlainlyNeedsNone) {
  const std::pair<const char*, const char*> cases[] = {
      {"Search crashes on empty input", "bug-fix"},
      {"Add a --json flag; it must print one line", "feature"},
      {"Add unit tests for the parser", "tests"},
      {"Add a test runner", "feature"},
      {"Add tests for x and fix what they find", "feature"},
      {"Refactor the parser", "refactor"},
      {"Document upload fails with 500", "bug-fix"},
      {"Simplify gives the wrong result", "bug-fix"},
      {"Fix a typo in the README", "chore"},
      {"Fix comment parsing", "bug-fix"},
      {"Extract the domain from URLs", "feature"}};
  for (const auto& [task, intent] : cases) EXPECT_EQ(ClassifyTask(task), intent) << task;
}

TEST(OutlineTest, FindsATestWithWhatBelongsToIt) {
  const std::tuple<const char*, std::string, std::string, std::string, const char*> cases[] = {
      {"t.py", "def helper():\n    pass\n", "@mark\ndef test_a():\n    pass\n", "x = 1\n",
       "test_a"},
      {"t.js", "describe('d', () => {\n", "  it('adds up', () => {});\n", "});\n", "adds up"},
      {"t.go", "package a\n\n", "// Why.\nfunc TestA(t *testing.T) {}\n", "", "TestA"},
      {"t.rs", "use a;\n", "#[test]\nfn adds() {}\n", "", "adds"},
      {"T.java", "class T {\n", "  @Test\n  void adds() {}\n", "}\n", "adds"},
      {"t.cc", "int x;\n", "TEST(Sum, Adds) {}\n", "", "Sum.Adds"}};
  for (const auto& [path, before, test, after, name] : cases) {
    const std::string content = std::string(before).append(test).append(after);
    std::vector<Piece> pieces = Outline(path, content);
    std::erase_if(pieces, [](const Piece& piece) { return !piece.is_test; });
    ASSERT_EQ(pieces.size(), 1) << path;
    EXPECT_EQ(pieces[0].name, name);
    EXPECT_EQ(content.substr(pieces[0].start, pieces[0].end - pieces[0].start), test);
  }
  EXPECT_TRUE(IdNames("test_a.py::test_a[1]", "test_a"));
  EXPECT_FALSE(IdNames("test_a/x.py::test_ab", "test_a"));
}

TEST(RankingTest, PutsADefinitionBeforeItsUsesAndShowsItInALongFile) {
  std::string filler;
  for (int i = 0; i < 500; ++i) filler += "def other():\n    pass\n\n";
  const std::string long_file = filler + "def bulkDiscount(order):\n    return 0\n\n" + filler;
  const MemoryTree tree({{"a.py", {.content = "bulkDiscount(1)\n"}},
                         {"b.py", {.content = long_file}},
                         {"c.py", {.content = filler}},
                         {"key.pem", {.content = "bulk discount"}}});
  Terms terms;
  AddTerms("bulkDiscount is wrong for big orders", 1, terms);
  const Ranking ranking = RankFiles(tree, "", terms, "", {});
  ASSERT_EQ(ranking.files.size(), 3);
  EXPECT_EQ(ranking.files[0].path, "b.py");
  EXPECT_EQ(RankFiles(tree, "", terms, "see c.py", {}).files[0].path, "c.py");
  EXPECT_THAT(Excerpt(long_file, ranking.terms, 500),
              testing::AllOf(HasSubstr("bulkDiscount(order):\n    return 0"),
                             HasSubstr("lines not shown"), testing::SizeIs(testing::Lt(600))));
}

}  // namespace
}  // namespace patchvet::solve
