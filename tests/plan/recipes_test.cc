#include "plan/recipes.h"

#include <random>

#include <gmock/gmock.h>

#include "base/path.h"
#include "base/text.h"
#include "base/trees.h"
#include "plan/reading.h"
#include "support/scratch.h"

namespace patchvet {
namespace {

using test::Contents;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kWorkflowPath = ".github/workflows/ci.yml";

constexpr const char* kWorkflow = R"(on: [push]
env: {MODE: test}
jobs:
  docs:
    steps:
      - run: site build
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [ubuntu-latest, windows-latest]
        version: [1, 2]
        exclude: [{version: 1}]
        include: [{version: 2, extra: fast}]
    steps:
      - uses: some/setup-tool@v4
        with: {version: "${{ matrix.version }}"}
      - run: windows-only
        if: runner.os == 'Windows'
      - working-directory: lib
        env: {TOKEN: "${{ secrets.TOKEN }}"}
        run: |
          tool install --extra ${{ matrix.extra }}
          tool test --key ${{ secrets.KEY }} 2>&1 | tee log
)";

constexpr const char* kGitLab = R"(variables: {MODE: test}
.base: &base
  image: tool:1.2
  before_script: [cd lib]
unit:
  <<: *base
  script:
    - tool test $MODE
on-windows:
  extends: .base
  tags: [windows]
  script: [other test]
)";

constexpr const char* kMakefile = R"(TOOL ?= tool
FLAGS := -q
ifeq ($(OS),Windows_NT)
FLAGS += --windows
else
FLAGS += --unix
endif
export MODE = test
LOOP = $(LOOP)
generate: test
	@$(TOOL) generate $(shell date) $(LOOP)
test: generate
	-cd lib && $(TOOL) test \
	  $(FLAGS)
)";

constexpr const char* kJustfile = R"(export MODE := "test"
tool := env_var_or_default("TOOL", "tool")
generate:
    @{{tool}} generate
[windows]
test:
    other test
test level="2" *more: generate
    {{tool}} test --level {{level}} {{more}}
)";

Recipes RecipesOf(const Contents& contents) {
  MemoryTree::Files files;
  for (const auto& [path, content] : contents) files[path].content = content;
  return Recipes::Of(MemoryTree(std::move(files)), "");
}

// Each as "FOLDER$ COMMAND".
std::vector<std::string> Commands(const std::vector<Step>& steps) {
  std::vector<std::string> commands;
  commands.reserve(steps.size());
  for (const Step& step : steps) commands.push_back(step.folder + "$ " + Join(step.words, " "));
  return commands;
}

TEST(RecipesTest, AWorkflowGivesTheStepsThatRunOnLinux) {
  const Recipes recipes = RecipesOf({{kWorkflowPath, kWorkflow}});
  ASSERT_THAT(Commands(recipes.steps()),
              ElementsAre("$ some/setup-tool", "lib$ tool install --extra fast", "lib$ tool test",
                          "$ site build"));
  EXPECT_THAT(recipes.steps()[2].env, ElementsAre("MODE=test"));
  EXPECT_EQ(recipes.steps()[2].source, ".github/workflows/ci.yml:24");
  EXPECT_THAT(recipes.Values("some/setup-tool", "version"), ElementsAre("2"));
  EXPECT_THAT(recipes.Values("tool install", "--extra"), ElementsAre("fast"));
  EXPECT_THAT(recipes.Running("site"), IsEmpty());
}

TEST(RecipesTest, AGitLabJobHasWhatItInherits) {
  const Recipes recipes = RecipesOf({{".gitlab-ci.yml", kGitLab}});
  ASSERT_THAT(Commands(recipes.steps()), ElementsAre("$ image tool:1.2", "lib$ tool test test"));
  EXPECT_EQ(recipes.steps()[1].source, ".gitlab-ci.yml:8");
}

TEST(RecipesTest, AMakefilesTargetFollowsThoseThatItNeeds) {
  const Recipes recipes = RecipesOf({{"Makefile", kMakefile}});
  ASSERT_THAT(Commands(recipes.steps()),
              ElementsAre("$ make test", "$ tool generate", "lib$ tool test -q --unix"));
  EXPECT_EQ(recipes.steps()[2].Variable("MODE"), "test");
  EXPECT_EQ(recipes.steps()[2].source, "Makefile:13");
}

TEST(RecipesTest, AJustfilesRecipeHasItsDefaults) {
  const Recipes recipes = RecipesOf({{"justfile", kJustfile}});
  ASSERT_THAT(Commands(recipes.steps()),
              ElementsAre("$ just test", "$ tool generate", "$ tool test --level 2"));
  EXPECT_EQ(recipes.steps()[2].Variable("MODE"), "test");
}

TEST(RecipesTest, CallsAreFollowedIntoTargetsAndScripts) {
  const Recipes recipes =
      RecipesOf({{".gitlab-ci.yml", "test: {script: make -C lib check WHAT=all}"},
                 {"lib/Makefile", "check:\n\t../ci/run.sh\n\ttool test $(WHAT)\n"},
                 {"ci/run.sh", "#!/bin/sh\ntool build\n"}});
  EXPECT_THAT(Commands(recipes.steps()),
              ElementsAre("$ make -C lib check WHAT=all", "lib$ ../ci/run.sh", "lib$ tool build",
                          "lib$ tool test all"));
}

TEST(ScriptTest, OnlyWhatSurelyRunsInTheTreeIsAStep) {
  constexpr const char* kScript = R"(A=1
(cd sub && timeout 5 env B=2 first $A > out) || rescue
cat <<END
inside
END
second # third
cd ..
outside
)";
  EXPECT_THAT(Commands(StepsOfScript(kScript, {})), ElementsAre("sub$ first 1", "$ second"));
}

TEST(ScriptTest, AShellReadsTheWordsOfAnyStepAsTheyAre) {
  const test::ScratchFolder folder;
  std::mt19937 random(1);
  constexpr std::string_view kSigns = "ab '\"\\$`;&|<>(){}*?~#=!\n";
  Step step{.words = {"printf", "%s,"}};
  std::string expected;
  for (int i = 0; i < 300; ++i) {
    std::string& word = step.words.emplace_back();
    for (size_t left = random() % 6; left > 0; --left) word += kSigns[random() % kSigns.size()];
    expected += word + ',';
  }
  EXPECT_EQ(folder.Shell(step.CommandLine()), expected);
}

TEST(ExpressionTest, WhatOnlyARunCanTellStaysUnknown) {
  const recipes::Variables context = {{"matrix", ""}, {"matrix.os", "Ubuntu-22"}};
  const auto value = [&](std::string_view text) {
    return recipes::Evaluate(text, context).value_or("unknown");
  };
  EXPECT_EQ(value("startsWith(matrix.os, 'ubuntu') && 'yes' || 'no'"), "yes");
  EXPECT_EQ(value("!(matrix.absent == '') || format('{0}!', 1)"), "1!");
  EXPECT_EQ(value("github.ref == 'main' && false"), "false");
  EXPECT_EQ(value("github.ref == 'main'"), "unknown");
  EXPECT_EQ(value(std::string(100'000, '(')), "unknown");
}

TEST(RecipesTest, NoDamagedFileGivesAStepOutsideTheTreeOrWithAnUnknownWord) {
  const Contents samples = {{kWorkflowPath, kWorkflow},
                            {".gitlab-ci.yml", kGitLab},
                            {"Makefile", kMakefile},
                            {"justfile", kJustfile}};
  const std::vector<std::string> pieces = {
      "$(", "${{", "}}", "{{", ")",  "'",   "\"",        "\\\n",  "\n\t", "../",    "/",
      "$X", "#",   ":",  "=",  "\1", " * ", "&& cd .. ", "make ", "-C ",  "sh -c ", "\xff"};
  std::mt19937 random(1);
  size_t steps = 0;
  for (int round = 0; round < 250; ++round) {
    for (auto [path, text] : samples) {
      for (size_t edits = 1 + random() % 4; edits > 0; --edits) {
        const size_t at = random() % text.size();
        const size_t length = random() % 4;
        text.replace(at, length, pieces[random() % pieces.size()]);
      }
      const Recipes recipes = RecipesOf({{path, text}});
      for (const Step& step : recipes.steps()) {
        ++steps;
        ASSERT_FALSE(step.words.empty()) << text;
        ASSERT_FALSE(step.folder.starts_with('/') || HasComponent(step.folder, "..")) << text;
        ASSERT_FALSE(Contains(step.folder + step.CommandLine(), recipes::kUnknown)) << text;
      }
    }
  }
  EXPECT_GT(steps, 1000);
}

}  // namespace
}  // namespace patchvet
