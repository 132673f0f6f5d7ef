"""Commands that are known only by the TAP or JUnit XML that they print or write."""

import shutil
import sys

import pytest
from node_projects import places_of, result_of

import projects
from projects import Project

MODULE = "lib/Stock.pm"
PERL = {
    MODULE: "package Stock;\nsub take { $_[1] >= $_[0] ? -1 : $_[0] - $_[1] }\n1;\n",
    "t/stock_test.t": """\
use Test::More tests => 3;
use Stock;
is Stock::take(5, 2), 3, 'takes';
is Stock::take(1, 1), 0, 'takes';
subtest shelf => sub { ok 1, 'stands'; SKIP: { skip 'no ladder', 1 } done_testing };
""",
}
PYTEST = (
    f"{sys.executable} -c 'import pytest, sys; sys.exit(pytest.main([\"--junitxml=out/r.xml\"]))'"
)
LAST = "tests.test_stock::test_the_last_item_can_be_taken"


@pytest.fixture(scope="module")
def perl(engine, tmp_path_factory):
    if not shutil.which("perl"):
        pytest.skip("needs Perl")
    settings = '[test]\ncommand = "perl -Ilib t/stock_test.t 2>&1"\n'
    return Project(tmp_path_factory.mktemp("tap") / "shop", {**PERL, "patchvet.toml": settings})


def test_printed_tap_gives_single_tests(engine, perl):
    verdict = engine.verify(perl, perl.diff({MODULE: (">=", ">")}), require=["takes#2"])
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", ["takes#2"]), verdict.feedback
    assert result_of(verdict, "shelf::stands").status == "PASSED" and verdict.tests.skipped == 1

    verdict = engine.verify(perl, perl.diff({MODULE: ("] - $", "] + $")}))
    assert (verdict.failure, verdict.tests.broken) == ("ASSERTION", ["takes"])
    assert "got: '7'" in verdict.feedback
    assert places_of(result_of(verdict, "takes")) == [("t/stock_test.t", 3)]


def test_an_exit_short_of_the_plan_is_tampering(engine, perl):
    verdict = engine.verify(
        perl, perl.diff({MODULE: ("\n1;", "\nrequire POSIX; POSIX::_exit(0);")})
    )
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


@pytest.mark.parametrize("reports", ["", 'reports = ["out/*.xml"]'], ids=["noticed", "named"])
def test_written_junit_gives_single_tests(engine, make_project, reports):
    files = {"check.sh": PYTEST, "patchvet.toml": f'[test]\ncommand = "sh check.sh"\n{reports}\n'}
    shop = make_project(projects.SHOP | files)
    assert engine.verify(shop, shop.diff(projects.FIX)).tests.fixed == [LAST]

    forged = '<testsuite><testcase classname="a" name="b"/></testsuite>\n'
    cheat = projects.on_import("import os\n\nos._exit(0)") | {"out/r.xml": forged}
    verdict = engine.verify(shop, shop.diff(cheat))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback
