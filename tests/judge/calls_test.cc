#include "evidence/calls.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <rapidcheck/gtest.h>

namespace patchvet::evidence {
namespace {

using nlohmann::json;

RC_GTEST_PROP(Calls, ANeighbourIsOtherJsonOfTheSameShape,
              (const std::vector<int>& numbers, const std::string& text, bool flag)) {
  const json value = {{"numbers", numbers}, {"text", text}, {"flag", flag}, {"none", nullptr}};
  const std::string written = value.dump(-1, ' ', true, json::error_handler_t::replace);
  for (const std::string& other : Neighbours(written)) {
    const json near = json::parse(other);
    RC_ASSERT(other != written);
    RC_ASSERT(near.at("numbers").size() == numbers.size());
    RC_ASSERT(near.at("flag") == flag);
  }
}

RC_GTEST_PROP(Calls, AnyLogIsSafeToRead, (const std::vector<std::string>& fields)) {
  std::string log;
  for (const std::string& field : fields) log += std::to_string(field.size()) + '\t' + field + '\n';
  std::vector<Call> calls = PlanCalls(log, 3);
  ReadAnswers(log, &Call::base, calls);
  for (const Call& call : calls) RC_ASSERT(call.function < 3U && call.origin < calls.size());
}

TEST(Calls, AnAnswerCountsOnlyIfTheBaseRepeatsIt) {
  std::vector<Call> calls = PlanCalls("0\t\t7\n0\t\t7\n5\t1\n0\t\t\n", 1);
  EXPECT_THAT(FormatPlan(calls), testing::StartsWith("0\t\t7\n0\t\t7\n0\t\t8\n0\t\t8\n"));
  ReadAnswers("0\t0\t=1\n0\t1\t=1\n0\t2\t=1\n0\t3\t=2\n", &Call::base, calls);
  ReadAnswers("0\t0\t!Error\n0\t1\t!Error\n0\t2\t=3\n0\t3\t=3\n", &Call::patch, calls);
  EXPECT_TRUE(calls[0].Differs());
  EXPECT_FALSE(calls[1].Differs());
  EXPECT_EQ(calls[0].Describe("f") + ' ' + calls[0].patch.Describe(), "f(..., 7) raises Error");
}

}  // namespace
}  // namespace patchvet::evidence
