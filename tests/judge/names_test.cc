#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "judge/results.h"
#include "judge/test_text.h"

namespace patchvet {
namespace {

using v1::TestStatus;

constexpr std::string_view kGoId = "example.com/shop/stock::TestTake/too_many";

Results GoResults() {
  SuiteRun run;
  run.set_listed(true);
  for (const char* id : {"example.com/shop/stock::TestTake", "example.com/shop/till::TestPay"}) {
    v1::TestResult& result = *run.add_results();
    result.set_id(id);
    result.set_status(TestStatus::PASSED);
  }
  (*run.mutable_files())["example.com/shop/stock::TestTake"] = "stock/take_test.go";
  v1::TestResult& problem = *run.add_problems();
  problem.set_id("example.com/shop");
  problem.set_status(TestStatus::FAILED);
  problem.set_failure(v1::Failure::BUILD);
  return {std::move(run), {.root = "/shop", .paths = false, .command = "go test ./..."}};
}

TEST(Names, CoverWholePartsOnly) {
  for (const char* name : {"TestTake", "TestTake/too_many", "example.com/shop/stock"}) {
    EXPECT_TRUE(NameCovers(name, kGoId)) << name;
  }
  for (const char* name : {"TestTak", "Take", "too_many", "example.com/shop/st"}) {
    EXPECT_FALSE(NameCovers(name, kGoId)) << name;
  }
  for (const char* name : {"CartTest", "CartTest#adds", "CartTest.adds", "CartTest::adds"}) {
    EXPECT_TRUE(NameCovers(name, "com.example.CartTest#adds[0]")) << name;
  }
}

RC_GTEST_PROP(Names, AnyTextNamesItsOwnTestAndBreaksNothing, (const std::string& text)) {
  RC_PRE(!text.empty());
  RC_ASSERT(NameCovers(text, "package::" + text));
  RC_ASSERT(TextOfTest(text, text).size() <= text.size() + 1);
}

TEST(Results, APathFindsTestsThroughTheirFiles) {
  const Results results = GoResults();
  EXPECT_TRUE(results.HasAnyOf("/shop/stock"));
  EXPECT_TRUE(results.HasAnyOf("/shop/stock/take_test.go::TestTake"));
  EXPECT_FALSE(results.HasAnyOf("/shop/stock/take_test.go::TestPay"));
}

TEST(Results, AProblemHidesItsOwnPackageOnly) {
  const Results results = GoResults();
  EXPECT_EQ(results.StatusOf("example.com/shop::TestOpen"), TestStatus::FAILED);
  EXPECT_EQ(results.StatusOf("example.com/shop/stock::TestGone"), TestStatus::NOT_RUN);
  EXPECT_NE(results.ProblemFor("TestOpen"), nullptr);
  EXPECT_EQ(results.ProblemFor("TestPay"), nullptr);
}

TEST(Results, WhatWasNotSelectedIsDropped) {
  Results results = GoResults();
  results.Restrict({.only = {"TestPay"}});
  EXPECT_EQ(results.tests().size(), 1);
  EXPECT_TRUE(results.run().problems().empty());
}

TEST(TextOfTest, IsTheBlockUnderItsName) {
  const std::string source =
      "func TestTakeAll(t *T) {\n\tother()\n}\n\nfunc TestTake(t *T) {\r\n\tcheck()\r\n}\nvar x\n";
  EXPECT_EQ(TextOfTest(source, kGoId), "func TestTake(t *T) {\ncheck()\n}\n");
  EXPECT_EQ(TextOfTest(source, "shop::TestNone"), "");
}

}  // namespace
}  // namespace patchvet
