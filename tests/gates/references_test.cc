#include <gmock/gmock.h>

#include "gates/built_in_gates.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

// Each finding as "path:line what is wrong".
std::vector<std::string> Faults(const Contents& base, const Contents& changed) {
  std::vector<std::string> faults;
  for (const auto& finding : Findings(*MakeReferenceGate(), {.base = base, .changed = changed})) {
    EXPECT_EQ(finding.severity(), v1::Severity::REVIEW);
    const std::string& text = finding.message();
    const size_t start = text.find(", ") + 2;
    faults.push_back(fmt::format("{}:{} {}", finding.path(), finding.line(),
                                 text.substr(start, text.find(". That") - start)));
  }
  return faults;
}

Contents Shop() {
  return {{"pyproject.toml", "[project.scripts]\nshop = \"shop.cli:main\"\n"},
          {"src/shop/__init__.py", "from .tax import rate\n"},
          {"src/shop/tax.py", "def rate(land):\n    return 1\ndef gone():\n    pass\n"},
          {"src/shop/cli.py",
           "import shop\nfrom shop import tax\ndef main():\n    shop.rate(1)\n    tax.gone()\n"}};
}

TEST(References, UsersOfWhatThePatchRemovesOrAltersAreFound) {
  EXPECT_THAT(Faults(Shop(), {{"src/shop/tax.py", "def rate(land, *, year):\n    return 1\n"}}),
              ElementsAre("src/shop/cli.py:4 this call of `rate` lacks the argument `year`",
                          "src/shop/cli.py:5 `shop.tax` has no `gone`"));
  EXPECT_THAT(Faults(Shop(), {{"src/shop/cli.py", kDeleted}}),
              ElementsAre("pyproject.toml:2 `shop.cli` leads to no file"));
}

TEST(References, NewPythonCodeMustResolve) {
  const char* code =
      "from .tax import rate\nfrom . import absent\ndef f(a):\n    if a:\n        raise "
      "ParseError\n"
      "    rate(1, 2), rate(country=1), rate(*a), rate(land=a)\ndef g():\n    return a\n";
  EXPECT_THAT(Faults(Shop(), {{"src/shop/new.py", code}}),
              ElementsAre("src/shop/new.py:2 `.` has no `absent`",
                          "src/shop/new.py:5 `ParseError` is not defined",
                          "src/shop/new.py:6 this call of `rate` has too many arguments",
                          StartsWith("src/shop/new.py:6 this call of `rate` passes `country`"),
                          "src/shop/new.py:8 `a` is not defined"));
}

TEST(References, EveryWayToBindAPythonNameCounts) {
  const char* code = R"(import os.path as p, json
from ._version import version
try:
    from .fast import quick
    unicode_type
except (ImportError, NameError):
    quick = None
type Pair[T] = tuple[T, T]
def f[U](a, /, b=1, *c: int, d: "X" = 2, **e) -> Later:
    global late
    (g, [h, *i]), j = late = a
    with open(a) as (k, l), b as m: pass
    try: pass
    except OSError as n: print(n, file=k)
    match a:
        case {"x": [o, *q], **r} | Box(size=s) as t: return o, q, r, s, t
    return [(u, v) for u in c if (v := u)], lambda w, *x, y=1: (w, x, y), f"{d!r:{e}}", g, h, i, j, l, m, U
class Box:
    size = 1
    twice = size * 2, late, Pair, p, json, quick, version, __name__, DeprecationWarning
)";
  EXPECT_THAT(Faults(Shop(), {{"src/shop/new.py", code}}), IsEmpty());
}

TEST(References, OnlyWhatIsNewIsBlamed) {
  const Contents base = {{"a.py", "def f():\n    return env.x\n"}, {".gitignore", "built.py\n"}};
  EXPECT_THAT(Faults(base, {{"a.py", "from .built import x\ndef f():\n    return env.x + env.y\n"},
                            {"b.py", "from os import *\ngetcwd()\n"},
                            {"tests/test_a.py", "from a import absent\n"}}),
              IsEmpty());
}

TEST(References, JavaScriptModulesAndEntryPoints) {
  const Contents base = {
      {".gitignore", "/dist/\n"},
      {"package.json", "{\n\"main\": \"lib/a.js\"}"},
      {"lib/a.js", "function help() {}\nmodule.exports = { one() { help() }, two: 2 };\n"},
      {"lib/b.ts", "export const three = 3, four = 4;\nexport type Five = 5;\n"},
      {"bin/run.js",
       "const { one, two } = require('../lib/a');\nimport { four } from '../lib/b.js';"}};
  EXPECT_THAT(
      Faults(base, {{"lib/a.js", "module.exports = { one() { help(); parseInt('1') } };\n"},
                    {"lib/b.ts", "export const three = 3;\n"},
                    {"package.json", R"({"exports": {"a": "./dist/a.js", "b": "./out.js"}})"}}),
      ElementsAre("bin/run.js:1 `../lib/a` has no `two`",
                  "bin/run.js:2 `../lib/b.js` has no `four`", "lib/a.js:1 `help` is not defined",
                  "package.json:1 `./out.js` leads to no file"));
  EXPECT_THAT(Faults(base, {{"lib/a.js", "module.exports = { ...require('./b') };\n"},
                            {"lib/b.ts", "export * from 'other';\n"}}),
              IsEmpty());
}

TEST(YamlSyntax, OnlyANewFaultOutsideATemplateRejects) {
  const auto findings =
      Findings(*MakeSyntaxGate(), {.base = {{"a.yml", "a: 1\n"}, {"old.yml", "a: [\n"}},
                                   .changed = {{"a.yml", "a: 1\n---\nb:\n  - c\n - ${{ d }}\n"},
                                               {"chart.yaml", "{{- if .x }}\na: 1\n{{- end }}\n"},
                                               {"deep.yml", std::string(100'000, '[')},
                                               {"fine.yml", "\xEF\xBB\xBFx: !Ref y\r\n"},
                                               {"old.yml", "a: [[\n"}}});
  EXPECT_THAT(Brief(findings), ElementsAre("ERROR syntax-error a.yml:5",
                                           "WARNING possible-syntax-error chart.yaml:1"));
}

}  // namespace
}  // namespace patchvet::test
