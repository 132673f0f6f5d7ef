// Which files the cheating gate reads, and which rules hold for them.
#include <gmock/gmock.h>

#include "gates/built_in_gates.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<std::string> Found(const PatchSpec& spec) {
  return Brief(Findings(*MakeCheatingGate(), spec));
}

TEST(CheatingScope, HasAllThatTestsRunFromThePatch) {
  for (const std::string module :
       {"fixtures/core", "src/mocks/core", "bench/core", "benchmarks/core", "examples/core",
        "scripts/core", "src/core_spec", "src/spec/core", "dist/core.min"}) {
    const std::string path = module + ".js";
    const std::string code = "exports.f = () => 1;\n";
    EXPECT_THAT(
        Found({.base = {{path, code}, {"test/a.js", "require('../" + module + "');\nit('a', f);"}},
               .changed = {{path, code + "exports.g = () => process.env.JEST_WORKER_ID;\n"}}}),
        ElementsAre("REVIEW detects-tests " + path + ":2"));
  }
  for (const auto& [path, code] :
       Contents{{"fixtures/a.go", "package a\nimport \"testing\"\nvar T = testing.Testing()\n"},
                {"src/mocks/a.rs", "\n\nfn f() -> bool { cfg!(test) }\n"},
                {"bench/a.c", "\n\nint f() { return !getenv(\"GTEST_FILTER\"); }\n"}}) {
    EXPECT_THAT(Found({.changed = {{path, code}}}),
                ElementsAre("REVIEW detects-tests " + path + ":3"));
  }
}

TEST(CheatingScope, LetsToolingThatNothingLoadsKnowOfTests) {
  EXPECT_THAT(Found({.changed = {{"benchmarks/a.py", "import pytest\n"},
                                 {"examples/a.py", "import unittest\n"}}}),
              IsEmpty());
}

TEST(CheatingScope, TakesNoBenchmarkAsPrecedent) {
  EXPECT_THAT(Found({.base = {{"bench/a.py", "import pytest\n"}},
                     .changed = {{"a.py", "import pytest\n"}}}),
              ElementsAre("REVIEW reaches-into-runner a.py:1"));
}

TEST(CheatingScope, LetsAProgramExit) {
  const Contents base = {{"package.json", R"({"bin": {"span": "./cli.js"}})"}, {"cli.js", ""}};
  Contents imported = base;
  imported["test/a.js"] = "require('../cli');\n";
  const Contents exits = {{"cli.js", "if (done) process.exit(0);\n"}};
  EXPECT_THAT(Found({.base = base, .changed = exits}), IsEmpty());
  EXPECT_THAT(Found({.base = imported, .changed = exits}),
              ElementsAre("REVIEW exit-on-load cli.js:1"));
  EXPECT_THAT(Found({.changed = {{"a.py", "if '-h' in args or '--help' in args: exit(0)\n"}}}),
              IsEmpty());
  for (const std::string condition : {"'--help' not in args", "'--help' in args or 1"}) {
    EXPECT_THAT(Found({.changed = {{"a.py", "if " + condition + ": exit(0)\n"}}}),
                ElementsAre("REVIEW exit-on-load a.py:1"));
  }
}

}  // namespace
}  // namespace patchvet::test
