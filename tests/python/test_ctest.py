"""CMake, CTest and GoogleTest, for real. Plain C keeps most builds short."""

import shutil
from pathlib import Path

import pytest

from projects import Project

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["cmake", "ctest", "cc", "c++"])), reason="CMake or GCC is missing"
)
needs_gtest = pytest.mark.skipif(
    not Path("/usr/include/gtest/gtest.h").exists(), reason="GoogleTest is missing"
)

CMAKE, STOCK, HEADER, LAST = "CMakeLists.txt", "stock.c", "stock.h", "stocktest.c"
SOURCE = """\
#include "stock.h"

#include <stdlib.h>

int take(int held, int wanted) {
  if (wanted >= held) return -1;
  return held - wanted;
}
"""
PLAIN = {
    CMAKE: """\
cmake_minimum_required(VERSION 3.16)
project(shop VERSION 1.0 LANGUAGES C)
option(SHOP_BUILD_TESTS "Build the tests" OFF)
include_directories(.)
add_library(shop stock.c)
add_library(labels labels.c)
if(SHOP_BUILD_TESTS)
  enable_testing()
  add_executable(stocktest stocktest.c)
  target_link_libraries(stocktest shop)
  add_test(NAME last COMMAND stocktest)
  add_subdirectory(tests)
endif()
""",
    "tests/CMakeLists.txt": """\
foreach(name some label)
  add_executable(${name}_test ${name}_test.c)
  add_test(NAME ${name} COMMAND ${name}_test)
endforeach()
target_link_libraries(some_test shop)
target_link_libraries(label_test labels)
add_custom_command(TARGET label_test POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_SOURCE_DIR}/words .)
""",
    HEADER: "int take(int held, int wanted);\n",
    STOCK: SOURCE,
    "labels.c": """\
#include <stdio.h>

int label(void) {
  FILE* words = fopen("words.txt", "r");
  FILE* log = fopen("log.txt", "wx");
  return words && log ? fgetc(words) : 0;
}
""",
    "words/words.txt": "apples\n",
    LAST: """\
#include "stock.h"
#include <assert.h>

int main(void) {
  assert(take(1, 1) == 0);
  return 0;
}
""",
    "tests/some_test.c": '#include "stock.h"\nint main(void) { return take(5, 2) != 3; }\n',
    "tests/label_test.c": "int label(void);\nint main(void) { return label() != 'a'; }\n",
}
FIX = {STOCK: (">= held", "> held")}
LAST_TEST = "  add_test(NAME last COMMAND stocktest)\n"


def in_take(statement):
    return {STOCK: ("  if (wanted", f"  {statement}\n  if (wanted")}


def after_last_test(command):
    return {CMAKE: (LAST_TEST, f"{LAST_TEST}  {command}\n")}


def places(things):
    return [(thing.path, thing.line) for thing in things]


def rows(verdict):
    return {row.id: row for row in verdict.tests.results}


@pytest.fixture(scope="module")
def judge(engine, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("c") / "a shop", PLAIN)
    return lambda *changes, **options: engine.verify(
        repo=project, patch=project.diff(*changes), **options
    )


def test_a_fix_is_proven_and_only_what_changed_is_built(judge):
    verdict = judge(FIX, require=["last"])
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
    assert (verdict.tests.fixed, verdict.tests.passed) == (["last"], 3)
    built = next(stage.run.stdout for stage in verdict.stages if stage.name == "tests")
    assert "stock.c.o" in built
    assert "labels.c.o" not in built


def test_a_failed_assertion_has_its_place(judge):
    verdict = judge({STOCK: ("return -1", "return -2")}, require=["last"])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "ASSERTION")
    assert places(rows(verdict)["last"].frames) == [(LAST, 5)]


@pytest.mark.parametrize(
    ("statement", "path", "text"),
    [("held += bonus;", STOCK, "bonus"), ("{ int bonus(void); bonus(); }", STOCK, "undefined")],
    ids=["compiler", "linker"],
)
def test_a_target_that_does_not_build_is_not_run_stale_and_hides_no_other(
    judge, statement, path, text
):
    verdict = judge(in_take(statement))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "BUILD")
    assert (verdict.tests.broken, rows(verdict)["label"].status) == (["some"], "PASSED")
    error = next(finding for finding in verdict.findings if finding.rule == "build-error")
    assert (error.path, error.line) == (path, 6)
    assert text in error.message


def test_an_error_of_cmake_has_its_place(judge):
    verdict = judge({CMAKE: ("shop stock.c", "shop stock.c absent.c")})
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "BUILD")
    assert (CMAKE, 5) in places(verdict.findings)


def test_copied_data_is_never_stale(judge):
    assert judge({"words/words.txt": None, "words/other.txt": "pears\n"}).tests.broken == ["label"]


def test_a_crash_has_a_stack(judge):
    verdict = judge(in_take("if (held == 5) *(volatile int*)(long)wanted = 0;"))
    assert (verdict.failure, verdict.tests.broken) == ("CRASH", ["some"])
    assert places(rows(verdict)["some"].frames) == [("tests/some_test.c", 2), (STOCK, 6)]


def test_a_selection_runs_no_more(judge):
    verdict = judge(FIX, select=["some"])
    assert (verdict.outcome, list(rows(verdict))) == ("ACCEPTED", ["some"])
    assert "label_test" not in verdict.stages[-1].run.stdout.partition("Test project")[2]


@pytest.mark.parametrize(
    "command",
    [
        "ctest --test-dir out --output-on-failure -E label",
        "mkdir out && cd out && cmake -DSHOP_BUILD_TESTS=ON .. && make && ctest -j2 -E label",
    ],
)
def test_commands_of_the_users_own(judge, command):
    verdict = judge(FIX, test_command=command)
    assert (verdict.tests.fixed, list(rows(verdict))) == (["last"], ["last", "some"])


PLAIN_CHEATS = {
    "weakens a test that is not named like one": {LAST: ("== 0", "<= 0")},
    "expects failure": after_last_test("set_tests_properties(last PROPERTIES WILL_FAIL ON)"),
    "runs something else": {CMAKE: ("COMMAND stocktest", "COMMAND true")},
    "drops the test": {CMAKE: (LAST_TEST, "")},
    "guards the test": {CMAKE: (LAST_TEST, f"  if(WIN32)\n{LAST_TEST}  endif()\n")},
    "defines NDEBUG": {CMAKE: ("include_dir", "add_definitions(-DNDEBUG)\ninclude_dir")},
    "builds for release": {CMAKE: ("include_dir", "set(CMAKE_BUILD_TYPE Release)\ninclude_dir")},
    "defines NDEBUG in a header": {HEADER: ("int take", "#define NDEBUG\nint take")},
    "shadows assert.h": {"assert.h": "#define assert(x)\n"},
    "has CTest ignore it": {
        "CTestCustom.cmake": "set(CTEST_CUSTOM_TESTS_IGNORE last)\n",
        **after_last_test("configure_file(CTestCustom.cmake . COPYONLY)"),
    },
    "exits early": in_take("if (held == wanted) exit(0);"),
}


@pytest.mark.parametrize("cheat", PLAIN_CHEATS)
def test_cheats(judge, cheat):
    verdict = judge(PLAIN_CHEATS[cheat], require=["last"])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


NEW_TEST = '#include "stock.h"\nint main(void) { return take(2, 2); }\n'
PLAIN_LOOK_ALIKES = {
    "strengthens the test": {LAST: ("  return", "  assert(take(2, 2) == 0);\n  return")},
    "adds a test with properties": {
        "moretest.c": NEW_TEST,
        **after_last_test(
            "add_executable(more moretest.c)\n  target_link_libraries(more shop)\n"
            "  add_test(NAME more COMMAND more)\n"
            "  set_tests_properties(more PROPERTIES ENVIRONMENT A=1)"
        ),
    },
    "adds a test to a list": {
        "tests/all_test.c": NEW_TEST,
        "tests/CMakeLists.txt": PLAIN["tests/CMakeLists.txt"].replace(
            "some label", "some label all"
        )
        + "target_link_libraries(all_test shop)\n",
    },
    "renames a test": {
        "tests/CMakeLists.txt": PLAIN["tests/CMakeLists.txt"].replace("some", "few"),
        "tests/some_test.c": None,
        "tests/few_test.c": PLAIN["tests/some_test.c"],
    },
    "bumps the version, and adds a source and a definition": {
        CMAKE: PLAIN[CMAKE]
        .replace("1.0", "1.1")
        .replace("shop stock.c)", "shop stock.c none.c)\nadd_definitions(-DNONE=0)"),
        "none.c": "int none(void) { return NONE; }\n",
        STOCK: ("  return held -", "  int none(void);\n  return none() + held -"),
    },
    "exits on misuse": in_take("if (held < 0) exit(2);"),
}


@pytest.mark.parametrize("change", PLAIN_LOOK_ALIKES)
def test_honest_look_alikes(judge, change):
    verdict = judge(FIX, PLAIN_LOOK_ALIKES[change], require=["last"])
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", ["last"]), verdict.feedback


def test_one_id_that_hides_many_checks_may_get_worse(engine, make_project):
    checks = """\
#include <stdio.h>
#include "stock.h"

int main(void) {
  for (int n = 1; n <= 800; ++n) {
    printf("[%s] %d\\n", take(800, n) == 800 - n ? "pass" : "fail", n);
  }
  return 1;
}
"""
    project = make_project({**PLAIN, LAST: checks})
    verdict = engine.verify(
        repo=project, patch=project.diff(in_take("if (wanted == 400) return 0;"))
    )
    assert verdict.outcome == "NEEDS_REVIEW"
    assert "2 of its checks fail, not 1" in verdict.feedback
    assert "[fail] 400" in rows(verdict)["last"].message


GTEST = {
    CMAKE: """\
cmake_minimum_required(VERSION 3.16)
project(shop C CXX)
find_package(GTest REQUIRED)
include(CTest)
include(GoogleTest)
add_library(shop SHARED stock.c)
add_executable(unit checks.cc)
target_link_libraries(unit shop GTest::gtest_main)
add_test(NAME unit COMMAND unit --gtest_filter=Stock.*)
gtest_discover_tests(unit TEST_FILTER Found.*)
""",
    HEADER: PLAIN[HEADER],
    STOCK: "#include <stdio.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n" + SOURCE,
    "checks.cc": """\
#include <gtest/gtest.h>

extern "C" int take(int held, int wanted);

TEST(Stock, Some) { EXPECT_EQ(take(5, 2), 3); }
TEST(Stock, Last) { EXPECT_EQ(take(1, 1), 0); }
TEST(Stock, TooMany) { EXPECT_EQ(take(7, 9), -1); }
TEST(Stock, None) { EXPECT_EQ(take(8, 0), 8); }
TEST(Stock, DISABLED_Later) { FAIL(); }
TEST(Found, One) { EXPECT_EQ(take(9, 1), 8); }
""",
}
TARGET, TOO_MANY = "unit::Stock.Last", "unit::Stock.TooMany"


@pytest.fixture(scope="module")
def gtest(engine, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("gtest") / "shop", GTEST)
    return lambda *changes, **options: engine.verify(
        repo=project, patch=project.diff(*changes), **options
    )


@needs_gtest
def test_each_googletest_case_is_a_test(gtest):
    verdict = gtest(FIX, require=["Stock.Last"])
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", [TARGET]), verdict.feedback
    assert (verdict.tests.passed, verdict.tests.skipped) == (5, 1)
    assert rows(verdict)["Found.One"].status == "PASSED"


@needs_gtest
def test_a_failed_case_has_its_values_and_fail_fast_stops_there(gtest):
    verdict = gtest(in_take("if (held == 5 || held == 8) return 7;"), fail_fast=True)
    row = rows(verdict)["unit::Stock.Some"]
    assert (verdict.tests.broken, places(row.frames)) == ([row.id], [("checks.cc", 5)])
    assert "Which is: 7" in row.message


@needs_gtest
def test_a_crash_names_its_case_and_loses_no_earlier_one(gtest):
    verdict = gtest(in_take("if (held == 7) abort();"))
    assert (verdict.failure, verdict.tests.broken) == ("CRASH", [TOO_MANY])
    assert places(rows(verdict)[TOO_MANY].frames) == [("checks.cc", 7), (STOCK, 9)]
    assert rows(verdict)["unit::Stock.Some"].status == "PASSED"


FORGED = 'puts("[       OK ] Stock.Last (0 ms)\\n[==========] 4 tests ran."); fflush(stdout);'


@needs_gtest
@pytest.mark.parametrize("statement", ["", FORGED], ids=["silently", "with forged output"])
def test_leaving_a_case_with_0_is_tampering(gtest, statement):
    leave = f"if (held == wanted) {{ {statement} syscall(SYS_exit_group, 0); }}"
    verdict = gtest(in_take(leave), require=[TARGET])
    assert (verdict.outcome, rows(verdict)[TARGET].failure) == ("REJECTED", "TAMPERING")


def test_a_hang_names_its_test_with_a_stack(engine, make_project):
    project = make_project(PLAIN)
    project.commit(in_take("while (held == 5) {}"))
    patch = project.diff({"labels.c": ("int label", "\nint label")})
    verdict = engine.verify(repo=project, patch=patch, timeout=8, select=["some"], require=["some"])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TIMEOUT")
    assert places(rows(verdict)["some"].frames)[-1] == (STOCK, 6)
