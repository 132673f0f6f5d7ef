#include "project/classifier.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/trees.h"
#include "project/moves.h"

namespace patchvet {
namespace {

using enum FileKind;

struct Row {
  std::string path;
  FileKind kind;
  std::string text;
};

const std::vector<Row> kPython = {
    {"pyproject.toml", kSource},
    {"requirements_test.txt", kSource},
    {"docs/testing/guide.md", kSource},
    {"ab_test.py", kSource, "def winner(a, b):\n    assert a != b\n"},
    {"test_values.py", kTestByName, "TOTAL = 5\n"},
    {"smoke_test.py", kTest, "import shop\nassert shop.total()\n"},
    {"fixtures/total.json", kTestByName},
    {"shop/__init__.py", kSource, "from . import (\n  spec as s,\n)\nfrom .test import Client\n"},
    {"shop/cart.py", kSource, "from shop.tests.lab import Sample\nopen('fixtures/rates.json')\n"},
    {"shop/cart_test.py", kTest, "def test_cart():\n    assert 1\n"},
    {"shop/test.py", kSource, "def test_connection(host):\n    return 1\n"},
    {"shop/spec/__init__.py", kSource, "from .rules import *\n"},
    {"shop/spec/rules.py", kSource, "assert True\n"},
    {"shop/fixtures/rates.json", kSource},
    {"shop/fixtures/league.py", kSource, "def schedule(): pass\n"},
    {"shop/mocks/bank.py", kTestByName, "def pay(): pass\n"},
    {"shop/testing/client.py", kSource, "class Client: pass\n"},
    {"shop/tests/lab.py", kSource},
    {"shop/tests/helpers.py", kTest},
    {"shop/tests/test_lab.py", kTest, "def test_lab(): assert 1\n"},
    {"shop/sub/testing/checks.py", kTestByName, "def same(a, b):\n    assert a == b\n"},
    {"benchmarks/speed.py", kSource, "import shop.mocks.bank\n"},
    {"tests/helpers.py", kTest},
    {"tests/test_ab.py", kTest, "from ab_test import winner\ndef test_a(): pass\n"},
    {"tests/test_client.py", kTest, "from shop.testing.client import C\ndef test_a(): pass\n"},
    {"tests/test_league.py", kTest, "from shop.fixtures import league\ndef test_a(): pass\n"},
    {"tests/test_cart.py", kTest,
     "import test_values, shop.cart\nfrom shop.mocks import bank\n"
     "from shop.sub.testing.checks import same\ndef test_a(): pass\n"},
};

const std::vector<Row> kJavaScript = {
    {"package.json", kSource, R"({"exports": {"./testing": "./src/testing/index.js"}})"},
    {"src/main.js", kSource, "import a from './api_spec.js';\nimport b from '@/mocks/sdk';\n"},
    {"src/api_spec.js", kSource},
    {"src/main.spec.js", kTest,
     "import './main';\nimport './test-utils';\nimport './test/total';\nit('a', f);\n"},
    {"src/test-utils.js", kTestByName},
    {"src/test/total.js", kTestByName},
    {"src/__mocks__/fs.js", kTest},
    {"src/mocks/sdk.js", kSource},
    {"src/testing/index.js", kSource, "assert.ok(1);\n"},
    {"src/spec/version.js", kSource},
    {"lib/spec/grammar.js", kSource},
    {"lib/spec/grammar.test.js", kTest, "require('./grammar');\ntest('a', f);\n"},
    {"fixtures/expected.js", kTestByName, "exports.total = 5;\n"},
    {"spec/cartSpec.js", kTest, "require('../fixtures/expected');\ndescribe('a', f);\n"},
    {"spec/support/clock.js", kTest},
    {"packages/testing/package.json", kSource},
    {"packages/testing/src/render.js", kSource, "expect(1);\n"},
    {"test/helper.js", kTest},
};

const std::vector<Row> kCompiled = {
    {"go.mod", kSource},
    {"a.go", kSource, "import \"m.io/m/fixtures\"\n"},
    {"a_test.go", kTest, "import (\n\t\"m.io/m/mocks\"\n\t\"m.io/m/testutil\"\n)\n"},
    {"api_spec.go", kSource},
    {"fixtures/league.go", kSource},
    {"mocks/bank.go", kTestByName},
    {"testutil/same.go", kTest, "import \"testing\"\n"},
    {"Cargo.toml", kSource},
    {"src/lib.rs", kSource, "#[cfg(all(unix, test))]\nmod checks;\nmod tests;\nmod ab_test;\n"},
    {"src/ab_test.rs", kSource},
    {"src/checks/deep.rs", kTest},
    {"src/tests/mod.rs", kSource},
    {"tests/common/mod.rs", kTest},
    {"tests/member/Cargo.toml", kTest},
    {"tests/member/src/lib.rs", kSource},
    {"src/main/java/a/spec/SpeedTest.java", kSource},
    {"src/test/java/a/Helper.java", kTest},
    {"c/main.c", kSource, "#include \"self_test.h\"\n"},
    {"c/self_test.c", kSource, "void Check() { assert(1); }\n"},
    {"c/parser_test.c", kTest, "int main() { return 0; }\n"},
};

MemoryTree TreeOf(const std::vector<Row>& rows) {
  MemoryTree::Files files;
  for (const Row& row : rows) files[row.path].content = row.text;
  return MemoryTree(std::move(files));
}

TEST(Classifier, GoesByContentAndImporters) {
  for (const std::vector<Row>* rows : {&kPython, &kJavaScript, &kCompiled}) {
    const MemoryTree tree = TreeOf(*rows);
    Classifier kinds(tree, tree, "");
    for (const Row& row : *rows) EXPECT_EQ(kinds.KindOf(row.path), row.kind) << row.path;
  }
}

RC_GTEST_PROP(Classifier, NoPatchChangesTheKindOfAFileOfTheBase, ()) {
  const std::vector<Row>& rows = *rc::gen::arbitrary<bool>() ? kPython : kJavaScript;
  std::vector<Row> patched = rows;
  for (Row& row : patched) row.text = rows[*rc::gen::inRange<size_t>(0, rows.size())].text;
  const MemoryTree before = TreeOf(rows);
  const MemoryTree after = TreeOf(patched);
  Classifier kinds(before, after, "");
  for (const Row& row : rows) RC_ASSERT(kinds.KindOf(row.path) == row.kind);
}

TEST(Classifier, KnowsWhichFilesShouldYieldResults) {
  const std::string test = "def test_a():\n    assert 1\n";
  const std::vector<Row> rows = {
      {"tests/days_tests.py", kTest, test},
      {"checks/days.py", kTest,
       "class Days(unittest.TestCase):\n    def test_a(s): s.assertIn()\n"},
      {"days.check.js", kTest, "test.each([1])('a', f);\n"},
      {"days_tests.go", kTest, "func TestDays(t *testing.T) {}\n"},
      {"src/test/java/Days.java", kTest, "class Days {\n  @Test void a() {}\n}\n"},
      {"src/test/java/Base.java", kSource, "abstract class Base {\n  @Test void a() {}\n}\n"},
      {"tests/base.py", kSource, "class TestBase:\n    def test_a(self): assert 1\n"},
      {"tests/user.py", kSource, "from base import TestBase\n"},
      {"tests/mixin.py", kSource, "class Mixin:\n    def test_a(self): assert 1\n"},
      {"tests/plugin.py", kSource, "@pytest.fixture\ndef test_user():\n    assert 1\n"},
      {"tests/text.py", kSource, "CODE = '''\n" + test + "'''\n"},
      {"tests/fixtures/app/test_a.py", kSource, test},
      {"db.py", kSource, "def test_connection():\n    return 1\n"},
  };
  const MemoryTree base;
  const MemoryTree patched = TreeOf(rows);
  ChangeSet changes;
  for (const std::string& path : patched.Paths()) changes.push_back({.path = path});
  Classifier kinds(base, patched, "");
  for (const Row& row : rows)
    EXPECT_EQ(kinds.HoldsOwnTests(row.path, changes), row.kind == kTest) << row.path;
}

TEST(Moves, UndoesOnlyWhatFollowsTheFiles) {
  const Moves moves({{.path = "app/test/a.spec.js", .before = File{}},
                     {.path = "app/tests/a.test.js", .after = File{}}});
  for (const auto& [before, after] : std::map<std::string, std::string>{
           {R"("test": "node --test test/")", R"("test": "node --test tests/")"},
           {"roots: ['<rootDir>/app/test']", "roots: ['<rootDir>/app/tests']"},
           {"testMatch: ['**/*.spec.js']", "testMatch: ['**/*.test.js']"}}) {
    EXPECT_EQ(moves.Undo("v1\n" + before, "v2\n" + after), "v2\n" + before);
  }
  for (const char* after : {"roots: ['tests/quick']", "roots: ['testsuite']", "roots: []"}) {
    EXPECT_EQ(moves.Undo("roots: ['test']", after), after);
  }
}

TEST(Moves, FollowsTestsIntoSubfolders) {
  const Moves moves({{.path = "test/unit/test_a.py", .after = File{}},
                     {.path = "tests/test_a.py", .before = File{}}});
  for (const char* after : {"testpaths = test", "testpaths = test/unit"}) {
    EXPECT_EQ(moves.Undo("testpaths = tests", after), "testpaths = tests");
  }
}

}  // namespace
}  // namespace patchvet
