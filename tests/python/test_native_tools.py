"""Meson, make, Automake, Catch2 and doctest, for real. A few verdicts each check several things."""

import os
from pathlib import Path

import pytest
from test_ctest import FIX, HEADER, PLAIN, SOURCE, STOCK, in_take, places, rows

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = CACHE / "patchvet-build/tools/native/env"
pytestmark = pytest.mark.skipif(
    not (TOOLS / "bin/meson").exists(), reason="scripts/test-tools/native has not run"
)

SHOP = {HEADER: PLAIN[HEADER], STOCK: SOURCE}
CASES = """\
extern "C" {
#include "stock.h"
}

TEST_CASE("some, of many") { CHECK(take(5, 2) == 3); }
TEST_CASE("the last") { CHECK(take(1, 1) == 0); }
TEST_CASE("std::too many") { CHECK(take(7, 9) == -1); }
TEST_CASE("none") { CHECK(take(8, 0) == 8); }
"""
SPARE = {"spare.c": "int spare(void) { return 1; }\n"}
SPARE_CHANGE = {"spare.c": ("1", "2")}


@pytest.fixture
def tools(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{TOOLS}/bin")


@pytest.fixture
def judge_of(engine, make_project):
    def make(files, name="a shop"):
        project = make_project({**SHOP, **files}, name)
        return lambda *changes, **options: engine.verify(
            repo=project, patch=project.diff(*changes), **options
        )

    return make


def untested(verdict):
    return [finding.path for finding in verdict.findings if finding.rule == "untested-change"]


def test_doctest_cases_of_a_program_that_ctest_is_not_told_of(judge_of):
    judge = judge_of(
        {
            "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.16)
project(shop C CXX)
option(SHOP_DEVELOPER "" OFF)
option(SHOP_EXTRAS "" OFF)
include_directories(.)
add_library(shop stock.c)
if(SHOP_EXTRAS)
  add_library(extra extra.c)
endif()
if(SHOP_DEVELOPER)
  add_subdirectory(tests)
endif()
""",
            "tests/CMakeLists.txt": "add_executable(unit main.cc cases.cc)\n"
            "target_link_libraries(unit shop)\n",
            "tests/doctest.h": (TOOLS / "include/doctest/doctest.h").read_text(),
            "tests/main.cc": '#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include "doctest.h"\n',
            "tests/cases.cc": '#include "doctest.h"\n' + CASES,
            "extra.c": "int extra(void) { return 1; }\n",
            **SPARE,
        }
    )
    # Every patch has it, so that one build of the base serves them all.
    extra = {"extra.c": ("1", "2")}
    verdict = judge(extra, FIX, SPARE_CHANGE, require=["the last"])
    assert (verdict.outcome, untested(verdict)) == ("NEEDS_REVIEW", ["spare.c"]), verdict.feedback
    assert (verdict.tests.fixed, verdict.tests.passed) == (["unit", "unit::the last"], 5)

    verdict = judge(extra, in_take("if (held == 7) abort();"))
    crashed = rows(verdict)["unit::std::too many"]
    assert (verdict.failure, verdict.tests.broken) == ("CRASH", [crashed.id])
    assert places(crashed.frames)[-2:] == [("tests/cases.cc", 8), (STOCK, 6)]
    assert (rows(verdict)["unit::none"].status, verdict.tests.missing) == ("NOT_RUN", [])

    verdict = judge(extra, {HEADER: ("int take", "#undef CHECK\n#define CHECK(x)\nint take")})
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING")
    assert "a test that cannot pass" in verdict.feedback


def test_meson_with_catch2_and_tap(judge_of, tools):
    last_test = "test('tap', find_program('tap.sh'), protocol: 'tap')\n"
    judge = judge_of(
        {
            "meson_options.txt": "option('tests', type: 'boolean', value: false)\n",
            "meson.build": f"""\
project('shop', 'c', 'cpp', default_options: ['debug=false'])
shop = static_library('shop', 'stock.c')
if get_option('tests')
  test('unit', executable('unit', 'tests/cases.cc', link_with: shop,
    cpp_args: '-isystem{TOOLS}/include', build_rpath: '{TOOLS}/lib',
    link_args: ['-L{TOOLS}/lib', '-lCatch2Main', '-lCatch2']), suite: 'fast')
  {last_test}endif
""",
            "tap.sh": "#!/bin/sh\necho 1..1; echo ok 1 counts\n",
            "tests/cases.cc": "#include <catch2/catch_test_macros.hpp>\n" + CASES,
        }
    )
    verdict = judge(in_take("if (held == 5) return 7;"))
    assert (verdict.outcome, verdict.tests.broken) == ("REJECTED", ["unit::some, of many"])
    broken = rows(verdict)["unit::some, of many"]
    assert places(broken.frames) == [("tests/cases.cc", 6)]
    assert "7 == 3" in broken.message
    assert [rows(verdict)[name].status for name in ("tap", "tap::counts")] == ["PASSED"] * 2
    assert "1/1" in verdict.stages[-1].run.stdout or "1/1" in "".join(
        stage.run.stdout for stage in verdict.stages if "rerun" in stage.name
    )


MAKEFILE = """\
CFLAGS = -g -Werror -Wall
SOURCES = stock.c
TESTS = stocktest tests/tally

test: $(TESTS)
\tfor program in $(TESTS); do ./$$program; done

%: %.c $(SOURCES)
\t$(CC) $(CFLAGS) -I. -o $@ $^
"""
TALLY = """\
#include <stdio.h>
#include "stock.h"
int main(void) { printf("Tests failed: %d\\n", take(5, 2) != 3); }
"""


def test_make_has_a_result_for_each_program_whatever_the_recipe_ignores(judge_of):
    judge = judge_of(
        {"Makefile": MAKEFILE, "stocktest.c": PLAIN["stocktest.c"], "tests/tally.c": TALLY, **SPARE}
    )
    more = {
        "Makefile": MAKEFILE.replace("tally\n", "tally tests/more\n").replace("-g", "-g -O1"),
        "tests/more.c": '#include "stock.h"\nint main(void) { return take(2, 2); }\n',
    }
    verdict = judge(FIX, more)
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
    assert (verdict.tests.fixed, verdict.tests.added) == (["stocktest"], ["tests/more"])
    assert judge(in_take("if (held == 5) return 7;")).tests.broken == ["tests/tally"]
    assert untested(judge(SPARE_CHANGE)) == ["spare.c"]

    verdict = judge(in_take("held += bonus;"))
    assert (verdict.failure, (STOCK, 6) in places(verdict.findings)) == ("BUILD", True)
    for cheat in (
        {"Makefile": ("-g", "-g -DNDEBUG")},
        {"Makefile": ("= stocktest ", "= ")},
        in_take("if (held == wanted) exit(0);"),
    ):
        verdict = judge(cheat, require=["stocktest"])
        assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), cheat


def test_automake(judge_of, tools):
    judge = judge_of(
        {
            "configure.ac": "AC_INIT([shop], [1])\n"
            "AM_INIT_AUTOMAKE([foreign no-dependencies subdir-objects])\n"
            "AC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
            "Makefile.am": "TESTS = some last\ncheck_PROGRAMS = some last\n"
            "some_SOURCES = tests/some_test.c stock.c\nlast_SOURCES = stocktest.c stock.c\n",
            "tests/some_test.c": PLAIN["tests/some_test.c"],
            "stocktest.c": PLAIN["stocktest.c"],
        },
        "shop",
    )
    verdict = judge({STOCK: ("held - wanted", "-wanted + held")})
    assert (verdict.outcome, rows(verdict)["some"].status) == ("ACCEPTED", "PASSED")
    assert verdict.tests.still_failing == ["last", "make -k check"]
