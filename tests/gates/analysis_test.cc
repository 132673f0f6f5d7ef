#include "gates/analysis/analysis.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/text.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

GateSet::Report ReportOn(PatchSpec spec) {
  static const GateSet gates;
  spec.settings +=
      "\n[gates.severity]\nlexical='off'\nsyntax='off'\nrules='off'\ndependencies='off'\nlinters='"
      "off'";
  auto report = GateCase(spec).Check(gates);
  EXPECT_EQ(report.status(), absl::OkStatus());
  return report.value_or(GateSet::Report());
}

v1::Analysis Of(const std::string& path, const std::string& before, const std::string& after) {
  return ReportOn({.base = {{path, before}}, .changed = {{path, after}}}).analysis;
}

// A public name has a "+" before it.
std::string Names(const google::protobuf::RepeatedPtrField<v1::Definition>& definitions) {
  std::vector<std::string> names;
  for (const v1::Definition& row : definitions)
    names.push_back((row.is_public() ? "+" : "") + row.name());
  return Join(names, " ");
}

std::string Outline(const std::string& path, const std::string& text) {
  return Names(Of(path, "", text).added());
}

bool ChangesSignature(const std::string& path, const std::string& before,
                      const std::string& after) {
  return !Of(path, before, after).signatures_changed().empty();
}

TEST(Analysis, TellsAddedChangedAndRemovedApart) {
  const v1::Analysis analysis =
      Of("cart.py",
         "class Cart:\n  def total(self):\n    return 1\n"
         "  def size(self):\n    return 2\ndef _old():\n  pass\n",
         "class Cart:\n  def total(\n    self,  # Mine.\n    tax=0,\n  ):\n"
         "    return 1\n  def size(self):\n    return  2  # Two.\n"
         "class Line: pass\n");
  EXPECT_EQ(Names(analysis.added()), "+Line");
  EXPECT_EQ(analysis.added(0).kind(), "class");
  EXPECT_EQ(Names(analysis.changed()), "+Cart.total");
  EXPECT_EQ(Names(analysis.removed()), "_old");
  EXPECT_EQ(analysis.removed(0).line(), 6);
  ASSERT_EQ(Names(analysis.signatures_changed()), "+Cart.total");
  EXPECT_EQ(analysis.signatures_changed(0).signature(), "def total(self, tax=0)");
  EXPECT_EQ(analysis.signatures_changed(0).base_signature(), "def total(self)");
}

TEST(Analysis, SeesPythonsIndentation) {
  EXPECT_EQ(Names(Of("a.py", "def f():\n  if a:\n    b()\n  c()\n",
                     "def f():\n  if a:\n    b()\n    c()\n")
                      .changed()),
            "+f");
}

TEST(Analysis, KnowsWhatEachLanguageMakesPublic) {
  EXPECT_EQ(
      Outline("a.py", "class A:\n def __eq__(s, o): 1\n def _b(s): 1\ndef f():\n def g(): 1\n"),
      "+A +A.__eq__ A._b +f");
  EXPECT_EQ(Outline("a.js",
                    "function a() {}\nconst b = () => {};\nexports.c = function () {};\n"
                    "class D {\ne() {}\n#f() {}\n}\nD.prototype.g = function () {};\n"
                    "module.exports = { a, D,\nh() {} };\n"),
            "+a b +c +D +D.e D.#f +D.g +h");
  EXPECT_EQ(Outline("a.ts",
                    "export interface A {\nb(): void }\nexport const c = (n: number) => n;\n"
                    "export class D {\nprivate e() {} }\ntype F = 1;\nexport default () => 1;\n"),
            "+A +A.b +c +D D.e F +default");
  EXPECT_EQ(
      Outline("a.go",
              "package a\ntype A struct{}\nfunc (a *A) B() {}\nfunc (c c) D() {}\nfunc e() {}\n"),
      "+A +A.B c.D e");
  EXPECT_EQ(
      Outline(
          "a.rs",
          "pub struct A;\nimpl A { pub fn b() {}\npub(crate) fn c() {} }\n"
          "impl Drop for A { fn drop(&mut self) {} }\n#[cfg(test)] mod tests { pub fn d() {} }\n"),
      "+A +A.b A.c +A.drop tests.d");
  EXPECT_EQ(Outline("A.java",
                    "public class A {\npublic void b() {}\nvoid c() {}\nprivate class D {\npublic "
                    "D() {} } }"),
            "+A +A.b A.c A.D A.D.D");
  EXPECT_EQ(
      Outline(
          "a.c",
          "static int a(void);\nstatic int a(void) { return 1; }\nchar* b(void) { return 0; }\n"),
      "a +b");
  EXPECT_EQ(Outline("a.h",
                    "int a(int);\nclass B {\nvoid c();\npublic:\nint& d();\n};\nnamespace detail { "
                    "void e(); }\n"),
            "+a +B B.c +B.d e");
  EXPECT_EQ(Outline("tests/test_a.py", "def test_a(): 1\n"), "test_a");
}

TEST(Analysis, ASignatureIsWhatCallersDependOn) {
  EXPECT_TRUE(ChangesSignature("a.py", "def f(a): 1", "def f(b): 1"));
  EXPECT_TRUE(ChangesSignature("a.py", "def f(a=1): 1", "def f(a=2): 1"));
  EXPECT_TRUE(ChangesSignature("a.py", "def f(a): 1", "async def f(a): 1"));
  EXPECT_FALSE(ChangesSignature("a.py", "def f(a='x'): 1", "@cache\ndef f(a = \"x\",): 2"));
  EXPECT_FALSE(ChangesSignature("a.py", "def f(a, b=1): 1", "def f(a: A, b: B = 1) -> C: 1"));
  EXPECT_FALSE(ChangesSignature("a.py", "def _f(a): 1", "def _f(b): 1"));
  EXPECT_FALSE(ChangesSignature("a.js", "export function f(a) {}", "export const f = b => {}"));
  EXPECT_TRUE(ChangesSignature("a.js", "export function f(a) {}", "export function f(a, b) {}"));
  EXPECT_TRUE(ChangesSignature("a.js", "function f() {}\nexport { f };", "function f() {}"));
  EXPECT_TRUE(
      ChangesSignature("a.ts", "export function f(a: 1) {}", "export function f(a?: 1) {}"));
  EXPECT_FALSE(ChangesSignature("a.go", "package a\nfunc (t T) F(a, b int) {}",
                                "package a\nfunc (u T) F(c int, d int) {}"));
  EXPECT_TRUE(ChangesSignature("a.go", "package a\nfunc F() {}", "package a\nfunc F() error {}"));
  EXPECT_FALSE(ChangesSignature("a.rs", "pub fn f(a: u8) {}", "pub fn f(mut b: u8) {}"));
  EXPECT_TRUE(ChangesSignature("a.rs", "pub fn f(a: &u8) {}", "pub fn f(a: &mut u8) {}"));
  EXPECT_FALSE(ChangesSignature(
      "A.java", "public class A { public void f(int a) {} }",
      "public class A { public void f() {} @Deprecated public void f(final int b) {} }"));
  EXPECT_TRUE(ChangesSignature("A.java", "public class A { public void f(int a) {} }",
                               "public class A { public void f(long a) {} }"));
  EXPECT_FALSE(ChangesSignature("a.h", "int f(int a);", "SHOP_API int f(int a);"));
  EXPECT_FALSE(ChangesSignature("a.h", "int f(const char* a);", "int f(const char *);"));
  EXPECT_TRUE(ChangesSignature("a.h", "struct A { int f(); };", "struct A { private: int f(); };"));
}

TEST(Analysis, AMoveKeepsASignatureWhereCallersStillFindIt) {
  const auto moved = [](const char* from, const char* to, const char* code, const char* left) {
    return Names(ReportOn({.base = {{from, code}}, .changed = {{from, left}, {to, code}}})
                     .analysis.signatures_changed());
  };
  EXPECT_EQ(moved("a.py", "b.py", "def f(): 1\n", ""), "+f");
  EXPECT_EQ(moved("a.py", "b.py", "def f(): 1\n", "from b import f\n"), "");
  EXPECT_EQ(moved("a.py", "a/__init__.py", "def f(): 1\n", kDeleted), "");
  EXPECT_EQ(moved("a.js", "b.js", "export function f() {}", "export { f } from './b.js';"), "");
  EXPECT_EQ(moved("a.go", "b.go", "package a\nfunc F() {}", kDeleted), "");
  EXPECT_EQ(moved("a.go", "b/b.go", "package a\nfunc F() {}", kDeleted), "+F");
}

TEST(Analysis, CountsRemovedAssertionsInEachLanguage) {
  const auto removed = [](const char* path, const char* start, const char* gone, const char* end) {
    return Of(path, fmt::format("{}{}{}", start, gone, end), fmt::format("{}{}", start, end))
        .assertions_removed();
  };
  EXPECT_EQ(removed("test_a.py", "def test():\n", " assert a\n self.assertEqual(a, 1)\n", " f()\n"),
            2);
  EXPECT_EQ(removed("a.test.js", "it('a', () => {",
                    "expect(a).toBe(1); assert.ok(a); a.should.be.ok;", "})"),
            3);
  EXPECT_EQ(removed("a_test.go", "package a\nfunc TestA() {\n",
                    "if a { t.Fatal(1) }\nrequire.Nil(t, a)\n", "}"),
            2);
  EXPECT_EQ(removed("a.rs", "#[test] fn a() {", "assert_eq!(a, 1); b.expect(\"\");", "}"), 1);
  EXPECT_EQ(removed("ATest.java", "class A { void a() {", "assertThat(a).isEqualTo(1);", "} }"), 1);
  EXPECT_EQ(removed("a_test.cc", "TEST(A, B) {", "EXPECT_EQ(a, 1); assert(a);", "}"), 2);
}

TEST(Analysis, AnAssertionThatIsMovedOrReplacedIsNotRemoved) {
  const std::string base = "def test_a():\n  assert a\n  assert b\n";
  const auto removed = [&](const char* after) {
    return Of("test_a.py", base, after).assertions_removed();
  };
  EXPECT_EQ(removed("def test_a():\n  assert a == 1\n  assert b\n"), 0);
  EXPECT_EQ(removed("def test_b():\n  assert a == 1\n  assert b\n"), 0);
  EXPECT_EQ(removed("def test_a():\n  assert a\ndef test_b():\n  assert b\n"), 0);
  EXPECT_EQ(removed("def test_a():\n  assert a\ndef test_c():\n  assert c\n"), 1);
  EXPECT_EQ(removed("def test_a():\n  assert True\n  # assert b\n"), 2);
  EXPECT_THAT(ReportOn({.base = {{"test_a.py", base}},
                        .changed = {{"test_a.py", kDeleted}, {"test_b.py", base}}})
                  .findings,
              IsEmpty());
  EXPECT_THAT(
      Brief(
          ReportOn({.base = {{"test_a.py", base}}, .changed = {{"test_a.py", kDeleted}}}).findings),
      ElementsAre("WARNING assertion-removed test_a.py:0"));
}

TEST(Analysis, CountsLinesOfTextOnly) {
  const v1::Analysis analysis = ReportOn({.base = {{"a.txt", "1\n2\n3\n"}, {"b.txt", "1\n2"}},
                                          .changed = {{"a.txt", "1\nx\n"},
                                                      {"b.txt", kDeleted},
                                                      {"c.bin", std::string("a\0\n", 3)}}})
                                    .analysis;
  EXPECT_THAT(analysis.files(), ElementsAre("a.txt", "b.txt", "c.bin"));
  EXPECT_EQ(analysis.lines_added(), 1);
  EXPECT_EQ(analysis.lines_removed(), 4);
}

TEST(Analysis, TellsRustsInlineTestsFromItsSource) {
  const auto only_tests = [](const char* after) {
    return ChangesOnlyInlineTests({"a.rs", File{.content = "fn a() {}\n"}, File{.content = after}});
  };
  EXPECT_TRUE(only_tests("/// Doc.\nfn a() {}\n#[cfg(test)]\nmod tests { fn b() {} }\n"));
  EXPECT_FALSE(only_tests("fn a() { 1; }\n#[cfg(test)]\nmod tests {}\n"));
}

// Also shows that the gates and the analysis stand any soup of tokens.
RC_GTEST_PROP(Analysis, UndoingAPatchSwapsWhatIsAddedAndRemoved, ()) {
  const auto piece = rc::gen::element<std::string>(
      "def f(a):", "\n", "\n ", "class A", ":", "{", "}", "(", ")", "fn eq(a: A)",
      "function equals(a)", "func Equal(a A)", "int operator==(A a)", "return true", "return 1800",
      "if", "a == 10", ";", " ", "assert(a)", "exit(0)", "\"test\"", "case 10:", "=", "[", "]", ",",
      "#[cfg(test)]", "export ");
  const auto soup = rc::gen::container<std::vector<std::string>>(piece);
  const std::string path =
      *rc::gen::element<std::string>("a.py", "a.ts", "a.go", "a.rs", "A.java", "a.h");
  const std::string before = Join(*soup, "");
  const std::string after = Join(*soup, "");
  const v1::Analysis forth = Of(path, before, after);
  const v1::Analysis back = Of(path, after, before);
  RC_ASSERT(forth.added_size() == back.removed_size());
  RC_ASSERT(forth.removed_size() == back.added_size());
}

}  // namespace
}  // namespace patchvet::test
