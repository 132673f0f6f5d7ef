#include "gates/analysis/blunted_tests.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"

namespace patchvet {
namespace {

std::string Blunted(const std::string& path, const std::string& before, const std::string& after) {
  std::vector<std::string> names;
  for (const BluntedTest& test :
       FindBluntedTests({{path, File{.content = before}, File{.content = after}}})) {
    names.push_back(test.name);
  }
  return Join(names, " ");
}

std::string InPython(const std::string& body) {
  return Blunted("test_a.py", "def test_a():\n  assert f('x') == 54\n  assert f('y') == 81\n",
                 "def test_a():\n  assert f('x') == 54\n" + body);
}

TEST(BluntedTests, CheckLess) {
  for (const char* body :
       {"  f('y')\n", "  f('y') == 81\n", "  assert f('y')\n", "  assert f('y') >= 81\n",
        "  assert f('z') == 0\n", "  assert f('y') == 81 or True\n",
        "  return\n  assert f('y') == 81\n", "  if False:\n    assert f('y') == 81\n",
        "  try:\n    assert f('y') == 81\n  except AssertionError:\n    pass\n"}) {
    EXPECT_EQ(InPython(body), "test_a") << body;
  }
  EXPECT_EQ(Blunted("a.test.js", "it('adds up', () => { expect(f()).toBe(5); });",
                    "it('adds up', () => { expect(f()).toBeDefined(); });"),
            "adds up");
  EXPECT_EQ(Blunted("a_test.go", "func TestA(t *T) { if f(1) != 5 || f(2) != 6 { t.Fail() } }\n",
                    "func TestA(t *T) { if f(1) != 5 { t.Fail() } }\n"),
            "TestA");
  EXPECT_EQ(Blunted("a.rs", "#[test] fn a() { assert_eq!(f(), 5); }",
                    "#[test] fn a() { assert!(f() > 0); }"),
            "a");
  EXPECT_EQ(Blunted("ATest.java", "class A { @Test void a() { assertEquals(5, f()); } }",
                    "class A { @Test void a() { assertNotNull(f()); } }"),
            "a");
}

TEST(BluntedTests, AreNotThoseThatSayTheSameOrMore) {
  for (const char* body :
       {"  assert f(\"y\") == 81, 'why'\n", "  assert f('z') == 0\n  assert f('y') == 81\n",
        "  for given, wanted in [('y', 81)]:\n    assert f(given) == wanted\n",
        "  check('y', 81)\ndef check(given, wanted):\n  assert f(given) == wanted\n",
        "def test_b():\n  assert f('y') == 81\n"}) {
    EXPECT_EQ(InPython(body), "") << body;
  }
  EXPECT_EQ(Blunted("a_test.go", "func TestA(t *T) { if f(1) != 5 { t.Error(\"bad\") } }\n",
                    "func TestA(t *T) { if f(1) != 5 { t.Fatal(\"wrong\") } }\n"),
            "");
}

}  // namespace
}  // namespace patchvet
