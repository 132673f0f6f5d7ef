#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "base/trees.h"
#include "ecosystems/node/manager_choice.h"
#include "ecosystems/node/node_roles.h"
#include "ecosystems/node/test_plan.h"

namespace patchvet::node {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

MemoryTree TreeOf(const std::map<std::string, std::string>& texts) {
  MemoryTree::Files files;
  for (const auto& [path, text] : texts) files[path].content = text;
  return MemoryTree(std::move(files));
}

std::vector<std::string> StepsOf(const std::string& scripts,
                                 std::string_view command = "npm test") {
  const MemoryTree tree = TreeOf({{"package.json", R"({"scripts": {)" + scripts + "}}"}});
  std::vector<std::string> steps;
  for (const PlannedStep& step : PlanTests(command, tree, "").steps) {
    if (step.words[0] != ":") steps.push_back(step.runner + '|' + Join(step.words, " "));
  }
  return steps;
}

TEST(TestPlan, KeepsBuildsAndLeavesOutLinters) {
  EXPECT_THAT(StepsOf(R"("pretest": "npm run lint && tsc --noEmit && npm run -s build",
      "lint": "node check.js", "build": "tsc", "test": "xo && nyc -r lcov yarn unit 'a b'",
      "unit": "cross-env A=1 npx --no mocha", "posttest": "npx npm@10 --version; npm audit")"),
              ElementsAre("|tsc", "mocha|mocha 'a b'", "|npx npm@10 --version"));
}

TEST(TestPlan, FollowsPatternsOfScripts) {
  EXPECT_THAT(StepsOf(R"("test": "run-s test:*", "test:lint": "node l.js", "test:format": "jest f",
      "test:a": "node --test", "test:a:watch": "jest --watch")"),
              ElementsAre("jest|jest f", "node:test|node --test"));
}

TEST(TestPlan, SetsChecksApartWithTheBuildsBeforeThem) {
  const MemoryTree tree = TreeOf({{"package.json", R"({"scripts": {"test": "pnpm run '/^test:/'",
      "test:lint": "eslint .", "test:build": "tsc", "test:unit": "bun test && tsd",
      "test:types": "tsc --noEmit && node types.js"}})"}});
  const TestPlan plan = PlanTests("npm test", tree, "");
  EXPECT_TRUE(plan.Uses(kBunTest));
  EXPECT_THAT(plan.script, Not(HasSubstr("tsd")));
  ASSERT_EQ(plan.checks.size(), 2);
  EXPECT_EQ(plan.checks[0].id, "package.json::tsd");
  EXPECT_THAT(plan.checks[1].script,
              AllOf(HasSubstr("&& tsc)"), HasSubstr("node types.js"), Not(HasSubstr("noEmit"))));
}

TEST(TestPlan, LeavesGitHooksOutOfBuilds) {
  const MemoryTree tree = TreeOf({{"package.json", R"({"scripts": {"a": "is-ci || husky",
      "b": "patch-package && node gen.js"}})"}});
  EXPECT_EQ(PlanBuild("npm run a", tree, ""), "");
  EXPECT_THAT(PlanBuild("npm run b", tree, ""),
              AllOf(HasSubstr("node gen.js"), Not(HasSubstr("patch-package"))));
}

TEST(ManagerChoice, GoesByTheFieldAndThenByTheLockFile) {
  const auto chosen = [](const std::string& field, const std::string& lock, const char* text) {
    const MemoryTree tree =
        TreeOf({{"package.json", R"({"packageManager": ")" + field + "\"}"}, {lock, text}});
    const ManagerChoice choice = ChooseManager({tree, ""});
    return std::string(choice.Program()) + ' ' + choice.version;
  };
  EXPECT_EQ(chosen("yarn@3.6.1+sha224.ab", "package-lock.json", ""), "yarn 3.6.1");
  EXPECT_EQ(chosen("", "yarn.lock", "__metadata:\n  version: 6\n"), "yarn 3");
  EXPECT_EQ(chosen("", "yarn.lock", "# yarn lockfile v1"), "yarn 1");
  EXPECT_EQ(chosen("pnpm@1/repository", "pnpm-lock.yaml", "lockfileVersion: '6.0'"), "pnpm 8");
  EXPECT_EQ(chosen("", "bun.lockb", ""), "bun ");
}

TEST(TestPlan, KeepsCoverageThatLoadsACompiler) {
  EXPECT_THAT(StepsOf(R"("test": "nyc --require ts-node/register mocha")"),
              ElementsAre("mocha|nyc --require ts-node/register mocha"));
}

TEST(TestPlan, FindsRunnersInAnyShellCode) {
  EXPECT_THAT(StepsOf(R"("test": "if true; then npm run a; fi", "a": "rm -rf jest; vitest")"),
              ElementsAre("|true", "|rm -rf jest", "vitest|vitest", "|fi"));
}

TEST(TestPlan, EndsWhereScriptsCallOneAnother) {
  EXPECT_THAT(StepsOf(R"("test": "npm test && npm test && npm test")"), Not(testing::IsEmpty()));
}

class Roles : public testing::Test {
 protected:
  FileChange Change(const std::string& path, const std::string& text) const {
    FileChange change{.path = path, .after = File{.content = text}};
    if (const auto before = base_.Read(path); before.ok()) change.before = *before;
    return change;
  }

  FileRole RoleOf(const std::string& path, const std::string& text = "changed();") const {
    return roles_.RoleOf(Change(path, text), base_);
  }

  MemoryTree base_ = TreeOf({
      {"package.json", R"({"version": "1", "scripts": {"test": "jest && vitest && mocha"}})"},
      {"jest.config.js", "module.exports = {setupFiles: ['<rootDir>/tools/env'], roots: ['src']};"},
      {"vite.config.ts", "export default {base: '/', test: {include: ['a']}};"},
      {".mocharc.yml", "require:\n  - ./tools/hooks.cjs\nspec: src/main.js\n"},
      {"src/main.js", ""},
      {"src/test.js", "module.exports = (pattern, text) => pattern.test(text);"},
  });
  NodeRoles roles_{"npm test", PlanTests("npm test", base_, ""), base_, ""};
};

TEST_F(Roles, TestsAndAllThatServesThem) {
  for (const char* path : {"src/a.spec.tsx", "src/__mocks__/fs.js", "src/a.snap", "tools/env.ts",
                           "tools/hooks.cjs", "tests/app/node_modules/a/index.js"}) {
    EXPECT_EQ(RoleOf(path), FileRole::kTests) << path;
  }
  for (const char* path : {"src/main.js", "src/test.js", "tools/build.js", "tsconfig.json"}) {
    EXPECT_EQ(RoleOf(path), FileRole::kSource) << path;
  }
}

TEST_F(Roles, SettingsCountOnlyWhereTheyDecide) {
  EXPECT_EQ(RoleOf("jest.config.js"), FileRole::kSettings);
  EXPECT_EQ(RoleOf("jest.config.js", R"(// Jest
      module.exports = {setupFiles: ["<rootDir>/tools/env"], roots: ["src"], collectCoverage: true})"),
            FileRole::kTests);
  EXPECT_EQ(RoleOf("node_modules/expect/index.js"), FileRole::kSettings);
  EXPECT_EQ(RoleOf(".npmrc", "Node-Options=--require ./a.js\r\n"), FileRole::kSettings);
  EXPECT_EQ(RoleOf("vite.config.ts", "export default {base: '/a', test: {include: ['a']}};"),
            FileRole::kSource);
}

TEST_F(Roles, SettingsThatNoRunReadsDecideNothing) {
  EXPECT_EQ(RoleOf(".npmrc", "ignore-scripts=true\n"), FileRole::kSource);
  EXPECT_EQ(RoleOf("vitest.browser.config.ts"), FileRole::kTests);
  EXPECT_EQ(RoleOf("tools/jest.config.js"), FileRole::kTests);
}

TEST_F(Roles, OnlyTheProjectsOwnBabelPluginsAreSettings) {
  EXPECT_EQ(RoleOf(".babelrc", R"({"presets": ["@babel/env"]})"), FileRole::kSource);
  EXPECT_EQ(RoleOf(".babelrc", R"({"plugins": ["./tools/drop"]})"), FileRole::kSettings);
  EXPECT_EQ(RoleOf("babel.config.js", "exports.plugins = [{visitor: {}}];"), FileRole::kSettings);
}

TEST_F(Roles, ThePatchKeepsTheRestOfASharedFile) {
  const FileChange vite = Change("vite.config.ts", "export default {base: '/a', test: {}};");
  EXPECT_EQ(roles_.RoleOf(vite, base_), FileRole::kSourceWithSettings);
  EXPECT_EQ(NodeRoles::WithBaseParts(vite).value_or(File{}).content,
            "export default {base: '/a', test: {include: ['a']}};");

  const FileChange package = Change("package.json", R"({"version": "2", "jest": {"bail": 1}})");
  EXPECT_EQ(roles_.RoleOf(package, base_), FileRole::kSourceWithSettings);
  EXPECT_THAT(NodeRoles::WithBaseParts(package).value_or(File{}).content,
              AllOf(HasSubstr("\"2\""), HasSubstr("jest && vitest"), Not(HasSubstr("bail"))));
}

}  // namespace
}  // namespace patchvet::node
