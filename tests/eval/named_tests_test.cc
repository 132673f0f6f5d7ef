#include "eval/patches/named_tests.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/trees.h"

namespace patchvet::eval {
namespace {

using testing::ElementsAre;

std::vector<std::string> Unresolved(std::string_view log, std::vector<std::string> names) {
  const NamedOutcome outcome = ApplyRule({.fail_to_pass = std::move(names)}, ResultsInLog(log));
  return {outcome.fail_to_pass.failure().begin(), outcome.fail_to_pass.failure().end()};
}

TEST(NamedTests, IdsMayBeBareTruncatedOrRewritten) {
  constexpr std::string_view kLog = R"(
PASSED t.py::test_a
PASSED t.py::test_b[one ... two]
FAILED t.py::test_b[three four] - assert 1 ...
PASSED t.py::test_b[three five]
XFAIL t.py::Class::test_c
PASSED t.py::test_d[/some/folder/file.dcm]
PASSED t.py::test_e[MouseButton.LEFT]
)";
  EXPECT_THAT(Unresolved(kLog, {"test_a", "t.py::test_b[one", "t.py::test_b[three", "test_c",
                                "t.py::test_d[/file.dcm]", "t.py::test_e[1]", "t.py::test", "test",
                                "u.py::test_a"}),
              ElementsAre("t.py::test_b[three", "t.py::test", "test", "u.py::test_a"));
}

TEST(NamedTests, ReadsTheLogsOfDjangoAndSympy) {
  constexpr std::string_view kLog = R"(
test_a (app.tests.Case.test_a) ... ok
test_b (app.tests.Case)
Says what it does. ... ok
test_c (app.tests.Case) ... System check identified no issues (0 silenced).
ok
test_d (app.tests.Case) ... FAIL
test_e (app.tests.Case) ... skipped 'no database'
test_f ok
test_g F
test_h ok                                [FAIL]
)";
  EXPECT_THAT(Unresolved(kLog, {"test_a (app.tests.Case)", "Says what it does.",
                                "test_c (app.tests.Case)", "test_d (app.tests.Case)",
                                "test_e (app.tests.Case)", "test_f", "test_g", "test_h"}),
              ElementsAre("test_d (app.tests.Case)", "test_e (app.tests.Case)", "test_g"));
}

TEST(NamedTests, ASkipIsNoRegression) {
  const NamedOutcome outcome =
      ApplyRule({.pass_to_pass = {"test_e (m.C)"}}, ResultsInLog("test_e (m.C) ... skipped 'why'"));
  EXPECT_THAT(outcome.pass_to_pass.success(), ElementsAre("test_e (m.C)"));
  EXPECT_EQ(outcome.first_failure.id(), "");
}

TEST(NamedTests, TheFilesOfTheNamedTestsAreChosen) {
  const MemoryTree tree({{"t.py", {.content = "def test_a(): ...\ndef test_slow(): ...\n"}},
                         {"u.py", {.content = "def test_b(x): ...\n"}},
                         {"helper.py", {.content = "def help(): ...\n"}}});
  const TestChoice choice = *Supplied(&EvalSupport::choose_tests)[0](
      "", {.fail_to_pass = {"test_a", "u.py::test_b[cut"}, .pass_to_pass = {"test_b"}},
      {"helper.py", "t.py", "u.py"}, tree);
  EXPECT_THAT(choice.select, ElementsAre("t.py", "u.py"));
  EXPECT_THAT(choice.require, ElementsAre("t.py::test_a"));
  EXPECT_THAT(choice.files, ElementsAre("t.py", "u.py"));
}

}  // namespace
}  // namespace patchvet::eval
