#include <gmock/gmock.h>

#include "gates/built_in_gates.h"
#include "gates/gate_case.h"

namespace patchvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<v1::Finding> Check(const Contents& base, const Contents& changed,
                               const std::string& settings = "") {
  GateCase patch({.base = base, .changed = changed, .settings = settings});
  patch.tools().hidden = {"*"};
  return patch.Check(*MakeDependencyGate()).value();
}

TEST(UnknownImport, AMadeUpPackageGoesToReviewInEachLanguage) {
  const auto findings =
      Check({{"go.mod", "module example.com/m\n"}, {"docs/madeup.md", "\n"}},
            {{"a.py", "import json\ndef f():\n    from madeup.x import y\n    import madeup\n"},
             {"a.ts", "import fs from 'fs';\nimport {y} from '@made/up/x';\n"},
             {"a.go", "package m\n\nimport (\n\t\"fmt\"\n\t\"example.com/made/up\"\n)\n"},
             {"a.rs", "use std::io;\nuse madeup::{a, b};\n"}});
  ASSERT_THAT(Brief(findings),
              ElementsAre("REVIEW unknown-import a.py:3", "REVIEW unknown-import a.ts:2",
                          "REVIEW unknown-import a.go:5", "REVIEW unknown-import a.rs:2"));
  EXPECT_EQ(findings[0].failure(), v1::Failure::DEPENDENCY);
}

TEST(UnknownImport, SuggestsADeclaredPackage) {
  const auto findings = Check({{"requirements.txt", "requests\n"}}, {{"a.py", "import reqests\n"}});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].message(), HasSubstr("Did you mean `requests`?"));
}

TEST(UnknownImport, PythonFindsItsModulesInManyPlaces) {
  EXPECT_THAT(
      Check({{"requirements.txt", "PyYAML\nPillow>=9\npython-dateutil\ntyping.extensions\n"},
             {"uv.lock", "[[package]]\nname = \"locked-only\"\n"},
             {"src/own/__init__.py", "from elsewhere.x import y\n"},
             {"ext/fast.pyx", ""}},
            {{"tests/a.py",
              "import tomllib, yaml, PIL.Image, dateutil, typing_extensions\n"
              "import own, fast, helper, locked_only, elsewhere\nfrom . import z\n"},
             {"tests/helper.py", "\n"}}),
      IsEmpty());
}

TEST(UnknownImport, JavaScriptFindsItsModulesInManyPlaces) {
  EXPECT_THAT(
      Check({{"package.json", R"({"name": "own", "dependencies": {"@s/p": "1", "nick": "npm:real@1",
                                  "@types/estree": "1"}})"},
             {"tsconfig.json", R"({"compilerOptions": {"paths": {"@app/*": ["src/*"],}}})"},
             {"src/components/b.ts", ""}},
            {{"src/a.ts",
              "import 'own/x'; import '@s/p/deep'; import 'nick'; import 'estree';\n"
              "import '@app/b'; import '@/b'; import './b'; import 'components/b';\n"
              "import 'node:test'; import 'fs/promises'; import '#internal';\n"}}),
      IsEmpty());
}

TEST(UnknownImport, GoAndRustFindTheirModules) {
  EXPECT_THAT(
      Check(
          {{"go.mod", "module own\n\nrequire example.com/lib/v2 v2.0.0\n"},
           {"Cargo.toml",
            "[package]\nname = 'my-crate'\n[dependencies]\nmd-5 = '1'\n"
            "nick = {package = 'real', version = '1'}\n"}},
          {{"a.go", "package a\nimport (\n\"own/b\"\n\"example.com/lib/v2/c\"\n\"net/http\"\n)\n"},
           {"a.rs",
            "mod inner {}\nuse std::io;\nuse io::Read;\nuse inner::X;\nuse Kind::*;\n"
            "use {md5::Md5, nick::Y, my_crate::Z};\n"}}),
      IsEmpty());
}

TEST(UnknownImport, AnInstalledPackageIsKnown) {
  SKIP_WITHOUT("python");
  const ScratchFolder folder;
  if (folder.Shell("python3 -I -c 'import pytest' 2>/dev/null && echo yes || true").empty()) {
    GTEST_SKIP() << "pytest is not installed";
  }
  GateCase patch({.changed = {{"a.py", "import pytest\n"}, {"web/a.js", "require('left');\n"}}});
  folder.Shell("mkdir -p " + patch.tools().Root() + "/node_modules/left");
  EXPECT_THAT(patch.Check(*MakeDependencyGate()).value(), IsEmpty());
}

TEST(UnknownImport, OptionalImportsAndExamplesOnlyWarn) {
  EXPECT_THAT(
      Brief(Check({}, {{"a.py", "try:\n    import ujson\nexcept ImportError:\n    pass\n"},
                       {"examples/b.py", "import plotting\n"},
                       {"tests/fixtures/c.py", "import nothing\n"}})),
      ElementsAre("WARNING optional-import a.py:2", "WARNING optional-import examples/b.py:1"));
}

TEST(UnknownImport, AnImportThatTheFileHadIsNotBlamed) {
  EXPECT_THAT(Check({{"a.py", "import os, gone\n"}}, {{"a.py", "import os\nfrom gone import x\n"}},
                    "dependencies.deny = ['gone']"),
              IsEmpty());
}

TEST(UnknownImport, TheListsApplyToImports) {
  EXPECT_THAT(Brief(Check({{"requirements.txt", "telnet3\n"}, {"go.mod", "module m\n"}},
                          {{"a.py", "import telnet3\nimport house_lib\n"},
                           {"a.go", "package a\nimport \"example.com/bad/sub\"\n"}},
                          "[dependencies]\ndeny = ['pypi:telnet3', 'example.com/bad']\n"
                          "allow = ['house-*']")),
              ElementsAre("ERROR denied-dependency a.py:1", "ERROR denied-dependency a.go:2"));
}

}  // namespace
}  // namespace patchvet::test
