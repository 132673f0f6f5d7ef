#include <map>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/status.h"
#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/go/go_runner.h"
#include "ecosystems/rust/cargo_runner.h"
#include "ecosystems/rust/rust_tests.h"
#include "syntax/parser.h"

namespace patchvet {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

FileChange Change(const FileTree& base, const std::string& path, const std::string& content) {
  FileChange change{.path = path, .after = File{.content = content}};
  if (const absl::StatusOr<File> before = base.Read(path); before.ok()) change.before = *before;
  return change;
}

MemoryTree::Files Files(const std::map<std::string, std::string>& texts) {
  MemoryTree::Files files;
  for (const auto& [path, text] : texts) files[path].content = text;
  return files;
}

TEST(GoRoles, TellHelpersAndTestLibrariesFromTheProduct) {
  const MemoryTree base(Files({
      {"go.mod", "module example.com/m\r\nrequire (\r\n\texample.com/check v1.0.0\r\n)\r\n"},
      {"a.go", "package m\nimport (\n\t\"example.com/m/latest\"\n\t\"example.com/log\"\n)\n"},
      {"a_test.go",
       "package m\nimport (\n\t\"example.com/check/is\"\n\t\"example.com/m/internal/testutil\"\n"
       "\t\"example.com/m/webtest\"\n)\n"},
      {"internal/testutil/equal.go", "package testutil\nimport \"testing\"\n"},
      {"latest/latest.go", "package latest\n"},
      {"webtest/server.go", "package webtest\nimport \"testing\"\n"},
      {"webtest/server_test.go", "package webtest\n"},
      {"vendor/modules.txt", "# example.com/check v1.0.0\n# example.com/log v1.0.0\n"},
      {"vendor/example.com/check/is/is.go", "package is\n"},
      {"vendor/example.com/log/log.go", "package log\n"},
  }));
  const auto role = [&](const std::string& path, const std::string& content = "package x\n") {
    return go::RoleOf(Change(base, path, content), "", base);
  };
  EXPECT_EQ(role("internal/testutil/equal.go"), FileRole::kTests);
  EXPECT_EQ(role("latest/latest.go"), FileRole::kSource);
  EXPECT_EQ(role("webtest/server.go"), FileRole::kSource);
  EXPECT_EQ(role("vendor/example.com/check/is/is.go"), FileRole::kSettings);
  EXPECT_EQ(role("vendor/example.com/log/log.go"), FileRole::kSource);
  EXPECT_EQ(role("webtest/go.mod", "module other\n"), FileRole::kSettings);
  EXPECT_EQ(role("go.mod", "replace example.com/log => ./log\n"), FileRole::kSource);
  EXPECT_EQ(role("go.mod", "ignore ./webtest\n"), FileRole::kSourceWithSettings);
  const std::string replaced = "go 1.22\nreplace (\n\t\"example.com/check\" => ./x // Why\n)\n";
  EXPECT_EQ(role("go.mod", replaced), FileRole::kSourceWithSettings);
  EXPECT_EQ(go::WithBaseParts(Change(base, "go.mod", replaced)).value_or(File{}).content,
            "go 1.22\nreplace (\n\n)\n");
}

TEST(GoRoles, SeeWhatAFileOfTestsOverridesInAnyLayout) {
  const MemoryTree base(Files({{"go.mod", "module m\n"}, {"a_test.go", "package m\n"}}));
  const auto role = [&](const std::string& content) {
    return go::RoleOf(Change(base, "a_test.go", content), "", base);
  };
  EXPECT_EQ(role("package m; func  init() { os.Exit(0) }"), FileRole::kSettings);
  EXPECT_EQ(role("package m\nfunc TestMain(m *testing.M) { /* m.Run() */ }"), FileRole::kSettings);
  EXPECT_EQ(role("// Why.\n\n//go:build never\n\npackage m\n"), FileRole::kSettings);
  EXPECT_EQ(role("package m\nfunc TestMain(m *testing.M) { m.Run() }"), FileRole::kTests);
  EXPECT_EQ(role("package m\nconst s = `\nfunc init() { os.Exit(0) }\n`"), FileRole::kTests);
}

TEST(CargoRoles, ManifestsAreSourceButForWhatDecidesAboutTests) {
  const std::string manifest =
      "[package]\nname = 'm'\n[workspace]\nmembers = ['part']\n[dev-dependencies]\ncheck = '1'\n";
  const MemoryTree base(Files({{"Cargo.toml", manifest},
                               {"part/Cargo.toml", "[package]\nname = 'part'\n"},
                               {"src/lib.rs", "#[cfg(test)]\nmod checks;\npub mod testing;\n"},
                               {"src/checks/deep.rs", ""},
                               {"src/testing/mod.rs", ""},
                               {"tests/api.rs", ""}}));
  const auto role = [&](const std::string& path, const std::string& content) {
    return rust::RoleOf(Change(base, path, content), base);
  };
  EXPECT_EQ(role("src/checks/deep.rs", "fn f() {}"), FileRole::kTests);
  EXPECT_EQ(role("src/testing/mod.rs", "fn f() {}"), FileRole::kSource);
  EXPECT_EQ(role("target/debug/deps/api", "x"), FileRole::kSettings);
  EXPECT_EQ(role("Cargo.toml", manifest + "[[bench]]\nname = 'b'\nharness = false\n"),
            FileRole::kSource);
  EXPECT_EQ(role("Cargo.toml", "[package]\nname = 'm'\n[workspace]\nmembers = []\n"),
            FileRole::kSourceWithSettings);
  const std::string honest = "[target.'cfg(target_os = \"linux\")'.dependencies]\nnew = '2'\n";
  for (const std::string cheat :
       {"[lib]\ndoctest = false\n", "[[test]]\nname = 'api'\nharness = false\n",
        "[[test]]\nname = 'api'\npath = 'src/other.rs'\n",
        "[[test]]\nname = 'api'\nrequired-features = ['x']\n",
        "[profile.test]\noverflow-checks = false\n", "[patch.crates-io]\ncheck.path = 'x'\n"}) {
    const FileChange change =
        Change(base, "Cargo.toml", fmt::format("{}{}{}", manifest, cheat, honest));
    EXPECT_EQ(rust::RoleOf(change, base), FileRole::kSourceWithSettings) << cheat;
    const std::string judged = rust::WithBaseParts(change, base).value_or(File{}).content;
    EXPECT_THAT(judged, HasSubstr(honest));
    EXPECT_THAT(judged, Not(HasSubstr(cheat)));
  }
}

TEST(RustTests, AHelperMayJoinTheProduct) {
  const std::string after = "use std::fmt;\nfn f() {}\n";
  EXPECT_EQ(rust::WithTestsOf("#[cfg(test)]\nuse std::fmt;\n", after), after);
}

TEST(RustTests, ExamplesComeBackToTheirMethods) {
  const std::string docs = "/// ```\n/// a\n/// ```\n";
  const std::string before = "impl S {\n" + docs + "fn f() {}\n" + docs + "fn gone() {}\n}\n";
  EXPECT_EQ(rust::WithTestsOf(before, "impl S {\nfn f() { 1 }\n}\n"),
            "impl S {\n" + docs + "fn f() { 1 }\n}\n");
}

RC_GTEST_PROP(RustTests, TheResultHasThePatchsCodeAndTheBasesTests, ()) {
  static const auto kParser = syntax::Parser::Shared();
  const auto file = [](std::string_view side) {
    constexpr std::string_view kItems[] = {
        "fn f{0}() {{ {1}_code{0}() }}\n", "#[test]\nfn t{0}() {{ {1}_test{0}() }}\n",
        "#[cfg(all(unix, test))]\nmod m{0} {{\n  fn t() {{ {1}_test{0}() }}\n}}\n",
        "#[cfg(not(test))]\nfn g{0}() {{ {1}_code{0}(\"#[test]\") }}\n"};
    std::string text;
    for (const int n : *rc::gen::unique<std::vector<int>>(rc::gen::inRange(0, 1000))) {
      text += fmt::format(fmt::runtime(kItems[n % 4]), n, side);
    }
    return text;
  };
  const auto lines_with = [](std::string_view text, std::string_view mark) {
    std::multiset<std::string_view> found;
    for (const std::string_view line : Lines(text)) {
      if (Contains(line, mark)) found.insert(line);
    }
    return found;
  };
  const std::string before = file("old");
  const std::string after = file("new");
  const std::string judged = rust::WithTestsOf(before, after).value_or("no_test");
  RC_ASSERT(lines_with(judged, "_code") == lines_with(after, "_code"));
  RC_ASSERT(lines_with(judged, "_test") == lines_with(before, "_test"));
}

}  // namespace
}  // namespace patchvet
