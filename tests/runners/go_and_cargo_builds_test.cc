// Which further builds a change needs. tests/python runs them with the real tools.
#include <gmock/gmock.h>
#include <re2/re2.h>

#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/go/go_builds.h"
#include "ecosystems/rust/cargo_builds.h"

namespace patchvet::builds_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Texts = std::map<std::string, std::string>;

// The change turns each "OLD" into "NEW".
struct Change {
  explicit Change(const Texts& texts) : base(TreeOf(texts, "OLD")), patched(TreeOf(texts, "NEW")) {
    for (const auto& [path, text] : texts) {
      if (Contains(text, "OLD")) choice.changed.push_back(path);
    }
  }

  static MemoryTree TreeOf(const Texts& texts, std::string_view word) {
    MemoryTree::Files files;
    for (auto [path, text] : texts) {
      RE2::GlobalReplace(&text, "OLD", std::string(word));
      files[path].content = text;
    }
    return MemoryTree(std::move(files));
  }

  MemoryTree base;
  MemoryTree patched;
  RunnerChoice choice{.base = base, .patched = patched};
};

std::vector<std::string> CargoCalls(Texts texts, std::string_view command = "cargo test") {
  texts["Cargo.toml"].insert(0, R"(package.name = "p"
features = {default = ["std", "fast"], std = [], fast = [], a = [], b = [], both = ["a", "b"]}
dependencies.serde = {version = "1", optional = true}
)");
  const Change change(texts);
  std::vector<std::string> calls;
  for (const auto& build : rust::BuildsFor(change.choice, *ShellCommand::Parse(command)).more) {
    calls.emplace_back(
        Trim(fmt::format("{} {}{}", build.package, Join(build.Options(change.patched), " "),
                         build.unstable ? " unstable" : "")));
  }
  return calls;
}

std::string CallsForLibrary(const std::string& source) {
  return Join(CargoCalls({{"src/lib.rs", source}}), "; ");
}

TEST(CargoBuildsTest, FindsTheFeaturesOfAChangedLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"#[cfg(feature = \"a\")]\nfn f<A, B>() where A: X, B: Y {\nOLD\n}", "--features=a"},
      {"#[cfg(feature = \"a\")]\nfn f() { '}'; r#\"\"}\"#; /* /* } */ */\nOLD }", "--features=a"},
      {"#[cfg(feature = \"a\")]\nconst X: S = S {}\n.OLD();", "--features=a"},
      {"/// OLD\n#[cfg(feature = \"serde\")]\nimpl X for Y {}", "--features=serde"},
      {"#[cfg_attr(feature = \"serde\", derive(OLD))]\nstruct S;", "--features=serde"},
      {"#[cfg(all(unix, feature = \"a\", feature = \"b\"))] mod m {\nOLD }", "--features=a,b"},
      {"#[cfg(any(windows, feature = \"b\"))] fn OLD() {}", "--features=b"},
      {"#[cfg(all(has_atomics, feature = \"b\"))] fn OLD() {}", "--features=b"},
      {"#[cfg(not(feature = \"std\"))] fn OLD() {}", "--no-default-features --features=fast"},
      {"cfg_if! { if #[cfg(feature = \"std\")] {} else if #[cfg(feature = \"a\")] {\nOLD\n} }",
       "--no-default-features --features=a,fast"},
      {"cfg_select! { windows => {}\nfeature = \"b\" => {\nOLD\n} _ => {} }", "--features=b"},
      {"macro_rules! with_a { ($($i:item)*) => { $(#[cfg(feature = \"a\")] $i)* } }\n"
       "with_a! {\nfn OLD() {}\n}",
       "--features=a"},
      {"#![cfg_attr(feature = \"a\", feature(x))]\n#[cfg(feature = \"a\")] fn OLD() {}",
       "--features=a unstable"},
      {"#[cfg(all(feature = \"a\", feature = \"fast\"))] compile_error!(\"\");\n"
       "#[cfg(feature = \"a\")] fn OLD() {}",
       "--no-default-features --features=a,std"},
      {"#[cfg(feature = \"a\")] fn OLD() {}\n#[cfg(feature = \"b\")] fn OLD() {}",
       "--features=a; --features=b"},
      {"fn OLD() {}\n#[test]\n#[cfg(feature = \"a\")] fn t() {}\n"
       "#[cfg(feature = \"b\")]\n#[test] fn u() {}",
       "--features=a,b"},
      {"#[cfg(feature = \"a\")] fn f() {}\nfn OLD() {}", ""},
      {"struct S {\n#[cfg(feature = \"a\")] a: M<K, V>,\nOLD: u8 }", ""},
      {"#[cfg(feature = \"std\")] fn OLD() {}", ""},
      {"#[cfg(all(windows, feature = \"a\"))] fn OLD() {}", ""},
      {"#[cfg(feature = \"unknown\")] fn OLD() {}", ""},
      {"#[cfg(\nOLD ) ] } mod # [ cfg_attr (", ""},
  };
  for (const auto& [source, calls] : cases) EXPECT_EQ(CallsForLibrary(source), calls) << source;
}

TEST(CargoBuildsTest, FindsTheFeaturesOfAChangedFile) {
  EXPECT_THAT(CargoCalls({{"src/lib.rs", "#[cfg(feature = \"a\")] pub mod x;"},
                          {"src/x.rs", "#[cfg(feature = \"b\")] #[path = \"z.rs\"] mod y;"},
                          {"src/z.rs", "mod w;"},
                          {"src/w.rs", "OLD"}}),
              ElementsAre("--features=a,b"));
  EXPECT_THAT(CargoCalls({{"Cargo.toml", R"(test = [{name = "t", required-features = ["both"]}])"},
                          {"tests/t.rs", "#![cfg(feature = \"serde\")]\nOLD"}}),
              ElementsAre("--features=both,serde"));
  EXPECT_THAT(CargoCalls({{"src/lib.rs", "#[cfg(feature = \"a\")] fn OLD() {}"},
                          {"tests/t.rs", R"(#![cfg(all(feature = "a", feature = "b"))])"},
                          {"tests/u.rs", R"(#![cfg(feature = "serde")])"}}),
              ElementsAre("--features=a", "--features=a,b"));
}

TEST(CargoBuildsTest, AddsWhatTheCommandLeavesOutOfAWorkspace) {
  const Texts workspace = {
      {"Cargo.toml", R"(workspace.members = ["crates/*"])"},
      {"src/lib.rs", "#[cfg(feature = \"a\")] fn OLD() {}"},
      {"crates/near/Cargo.toml",
       "package.name = 'near'\ndependencies.p = {path = '../..', features = ['both']}"},
      {"crates/far/Cargo.toml", "package.name = 'far'\ndev-dependencies.near.path = '../near'"},
      {"crates/other/Cargo.toml", "package.name = 'other'"}};
  EXPECT_THAT(CargoCalls(workspace), ElementsAre("--features=a", "crates/far", "crates/near"));
  EXPECT_THAT(CargoCalls(workspace, "cargo test --workspace"), IsEmpty());
}

std::string GoCalls(Texts texts) {
  texts.insert({{"go.mod", "module m"}, {"m_test.go", ""}});
  const Change change(texts);
  std::vector<std::string> calls;
  for (const go::GoBuild& build : go::BuildsFor(change.choice)) {
    std::vector<std::string> words = build.Variables();
    if (!build.module.empty()) words.insert(words.begin(), build.module + ':');
    std::ranges::move(build.Arguments(change.patched), std::back_inserter(words));
    calls.push_back(Join(words, " "));
  }
  return Join(calls, "; ");
}

TEST(GoBuildsTest, FindsTheTagsOfAChangedFile) {
  const std::pair<const char*, const char*> cases[] = {
      {"/* Licence */\r\n//go:build (a || windows) && !b\r\n", "-tags=a ./..."},
      {"// +build windows a,b\n", "-tags=a,b ./..."},
      {"//go:build race", "-race ./..."},
      {"//go:build !cgo", "CGO_ENABLED=0 ./..."},
      {"//go:build !a && linux && go1.18", ""},
      {"//go:build windows && a", ""},
      {"//go:build ignore", ""},
      {"package m\n//go:build a", ""},
  };
  for (const auto& [head, calls] : cases) {
    EXPECT_EQ(GoCalls({{"x.go", fmt::format("{}\npackage m // OLD", head)}}), calls) << head;
  }
  EXPECT_EQ(GoCalls({{"x_plan9.go", "//go:build a\nOLD"}}), "");
  EXPECT_EQ(GoCalls({{"x/x_test.go", "//go:build slow\nOLD"}}), "-tags=slow ./x");
}

TEST(GoBuildsTest, AddsTheModulesThatTheCommandLeavesOut) {
  EXPECT_EQ(GoCalls({{"cmd/go.mod", ""}, {"cmd/main.go", "OLD"}}), "cmd: ./...");
  EXPECT_EQ(GoCalls({{"go.work", "use ."},
                     {"m.go", "OLD"},
                     {"near/go.mod", "replace m => ../"},
                     {"near/a_test.go", ""},
                     {"other/go.mod", ""},
                     {"other/a_test.go", ""}}),
            "near: GOWORK=off ./...");
}

}  // namespace
}  // namespace patchvet::builds_test
