#include "syntax/parser.h"

#include <atomic>
#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include "base/file_system.h"
#include "base/text.h"
#include "support/scratch.h"

namespace patchvet::syntax {
namespace {

using ::testing::HasSubstr;

const Language& Python() { return *FindLanguage("python"); }

// The workers that this thread has started and not yet reaped.
std::vector<std::string> Workers() {
  const std::string listed = ReadFile("/proc/thread-self/children").value_or("");
  std::vector<std::string> pids;
  for (const std::string_view pid : Split(listed, ' ')) {
    if (!pid.empty()) pids.emplace_back(pid);
  }
  return pids;
}

#define SKIP_WITHOUT_CHILD_LIST() \
  if (!Exists("/proc/thread-self/children")) GTEST_SKIP() << "this kernel does not list children"

TEST(Parser, HasAGrammarForEachLanguage) {
  Parser parser;
  for (const Language* known : Languages()) {
    const Language& language = *known;
    ASSERT_OK_AND_ASSIGN(const auto empty, parser.Parse(language, ""));
    EXPECT_FALSE(empty->root().has_error()) << language.name;
    ASSERT_OK_AND_ASSIGN(const auto broken, parser.Parse(language, ") ( }"));
    EXPECT_FALSE(broken->Errors().empty()) << language.name;
  }
}

TEST(Parser, GivesNodesWithFieldsAndRelatives) {
  Parser parser;
  ASSERT_OK_AND_ASSIGN(const auto tree, parser.Parse(Python(), "# é\n'é'; f(a, b)\n"));
  const Node call = tree->root().Children().at(1).FirstNamedChild();
  EXPECT_EQ(call.kind(), "call");
  EXPECT_EQ(call.Child("arguments").Children().size(), 2);
  EXPECT_EQ(call.Child("arguments").PreviousSibling().text(), "f");
  EXPECT_EQ(call.Enclosing("module"), tree->root());
  EXPECT_EQ(tree->lines().PositionOf(call.start()), (Position{2, 6}));
  EXPECT_FALSE(call.Child("nothing").parent().NextSibling().FirstChild());
}

TEST(Parser, RefusesTreesPastItsDepth) {
  Parser parser;
  const std::string source = std::string(100'000, '[') + std::string(100'000, ']');
  const absl::Status status = parser.Parse(*FindLanguage("javascript"), source).status();
  EXPECT_TRUE(absl::IsAborted(status));
  EXPECT_THAT(status.ToString(), HasSubstr("levels of nesting"));
}

TEST(Parser, SurvivesTextThatCrashesAParser) {
  Parser parser;
  std::string key = "a";
  for (int i = 0; i < 1'000'000; ++i) key += ".a";
  EXPECT_TRUE(absl::IsAborted(parser.CheckToml("[" + key + "]\n").status()));
  EXPECT_TRUE(parser.Parse(Python(), "x = 1\n").ok());
}

TEST(Parser, RefusesTextPastItsLimit) {
  const auto tree = Parser().Parse(Python(), std::string(kLargestSource + 1, ' '));
  EXPECT_TRUE(absl::IsAborted(tree.status()));
  EXPECT_THAT(tree.status().ToString(), HasSubstr("4 MiB"));
}

TEST(Parser, StartsOneConfinedWorkerWhenFirstNeededAndEndsIt) {
  SKIP_WITHOUT_CHILD_LIST();
  {
    Parser parser;
    EXPECT_TRUE(Workers().empty());
    ASSERT_OK(parser.Parse(Python(), "a").status());
    ASSERT_OK(parser.Parse(Python(), "b").status());
    ASSERT_EQ(Workers().size(), 1);
    ASSERT_OK_AND_ASSIGN(const std::string status, ReadFile("/proc/" + Workers()[0] + "/status"));
    EXPECT_THAT(status, HasSubstr("NoNewPrivs:\t1"));
    EXPECT_THAT(status, HasSubstr("Seccomp:\t2"));
  }
  EXPECT_TRUE(Workers().empty());
}

TEST(Parser, DoesNotBlameTextForAWorkerThatWasKilled) {
  SKIP_WITHOUT_CHILD_LIST();
  Parser parser;
  ASSERT_OK(parser.Parse(Python(), "a").status());
  ASSERT_EQ(kill(std::stoi(Workers().at(0)), SIGKILL), 0);
  EXPECT_TRUE(parser.Parse(Python(), "b").ok());
}

TEST(Parser, ServesManyThreads) {
  Parser parser;
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads(12);
    for (size_t thread = 0; thread < threads.size(); ++thread) {
      threads[thread] = std::jthread([&, thread] {
        for (int i = 0; i < 20; ++i) {
          const std::string name = fmt::format("name_{}_{}", thread, i);
          const auto tree = parser.Parse(Python(), name + "\n");
          if (tree.ok() && (*tree)->root().FirstChild().text() == name) ++right;
        }
      });
    }
  }
  EXPECT_EQ(right, 240);
}

TEST(Tree, RefusesAnAnswerThatIsNoTreeOfTheSource) {
  const auto decode = [](std::vector<wire::NodeRecord> nodes) {
    wire::Writer answer;
    answer.Number(1).Text("kind").Number(1).Text("");
    answer.Text({reinterpret_cast<const char*>(nodes.data()), nodes.size() * sizeof nodes[0]});
    return Tree::Decode(Python(), "ab", answer.bytes()).ok();
  };
  const wire::NodeRecord root{.end = 2, .after = 2};
  EXPECT_TRUE(decode({root, {.end = 1, .after = 2}}));
  EXPECT_FALSE(decode({}));
  EXPECT_FALSE(decode({root, {.end = 3, .after = 2}}));
  EXPECT_FALSE(decode({root, {.end = 1, .after = 3}}));
  EXPECT_FALSE(decode({root, {.end = 1, .parent = 1, .after = 2}}));
  EXPECT_FALSE(decode({root, {.end = 1, .after = 2, .field = 1}}));
}

TEST(LanguageOf, GoesByExtensionAndThenByInterpreter) {
  const auto name = [](std::string_view path, std::string_view content) {
    const Language* language = LanguageOf(path, content);
    return language != nullptr ? language->name : "none";
  };
  EXPECT_EQ(name("a/b.tsx", ""), "tsx");
  EXPECT_EQ(name("bin/tool", "#!/usr/bin/env -S python3.11 -u\r\n"), "python");
  EXPECT_EQ(name("bin/tool", "#! /bin/sh\n"), "bash");
  EXPECT_EQ(name("tool.sh", "#!/bin/zsh\n"), "none");
  EXPECT_EQ(name("de.ts", "<?xml version=\"1.0\"?>"), "none");
  EXPECT_EQ(name("README", "text"), "none");
}

}  // namespace
}  // namespace patchvet::syntax
