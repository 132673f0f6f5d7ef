"""`go test`, with the real tool. One checkout serves all, so the standard library compiles once."""

import shutil

import pytest

from projects import Project, git

pytestmark = pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")

STOCK, TESTS = "stock/stock.go", "stock/stock_test.go"
PACKAGE = "example.com/shop/stock"
LAST, SOME, LABEL = f"{PACKAGE}::TestLast", f"{PACKAGE}::TestSome", "example.com/shop::TestLabel"
FILES = {
    "go.mod": """\
module example.com/shop

go 1.19

require example.com/check v1.0.0

replace example.com/check => ./libs/check
""",
    "libs/check/go.mod": "module example.com/check\n",
    "libs/check/check.go": """\
package check

import "testing"

func Equal(t *testing.T, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}
""",
    "label.go": 'package shop\n\nconst Version = "1.0"\n\nfunc Label() string { return "shop" }\n',
    "label_test.go": """\
package shop

import "testing"

func TestLabel(t *testing.T) {
	if Label() != "shop" {
		t.Fatal(Label())
	}
}
""",
    STOCK: """\
package stock

// Take returns what is left, or -1.
func Take(held, wanted int) int {
	if wanted >= held {
		return -1
	}
	return held - wanted
}
""",
    "stock/testdata/last.txt": "0",
    TESTS: """\
package stock

import (
	"fmt"
	"os"
	"testing"

	"example.com/check"
)

func TestSome(t *testing.T) {
	check.Equal(t, Take(5, 2), 3)
}

func TestLast(t *testing.T) {
	want, _ := os.ReadFile("testdata/last.txt")
	check.Equal(t, Take(1, 1), int(want[0])-'0')
}

func TestTooMany(t *testing.T) {
	for _, wanted := range []int{6, 60} {
		wanted := wanted
		t.Run(fmt.Sprintf("by %p", &wanted), func(t *testing.T) {
			t.Parallel()
			check.Equal(t, Take(5, wanted), -1)
		})
	}
}

func ExampleTake() {
	fmt.Println(Take(9, 1))
	// Output: 8
}
""",
}
FIX = {STOCK: (">= held", "> held")}
HARMLESS = {STOCK: ("what is left", "the rest")}


def with_code(imports, code):
    return {"stock/more.go": f"package stock\n\nimport ({imports})\n\n{code}\n"}


def when_taking_two(code, imports=""):
    call = {
        STOCK: ("	return held", "	if wanted == 2 {\n		more()\n	}\n	return held")
    }
    return {**call, **with_code(imports, f"func more() {{\n	{code}\n}}")}


def with_main(body):
    head = 'package stock\n\nimport (\n	"os"\n	"testing"\n)\n'
    return {"stock/main_test.go": f"{head}\nfunc TestMain(m *testing.M) {{\n	{body}\n}}\n"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory, engine):
    return Project(tmp_path_factory.mktemp("go") / "a $hop's ü", FILES)


@pytest.fixture
def moving(shop):
    """The same checkout, for a test that commits."""
    start = git(shop, "rev-parse", "HEAD").decode().strip()
    yield shop
    git(shop, "reset", "-q", "--hard", start)


def reason(verdict):
    return verdict.outcome, verdict.failure


def row(verdict, test):
    return next(result for result in verdict.tests.results if result.id == test)


def test_a_fix_is_proven_with_no_configuration(engine, shop):
    seen = []
    verdict = engine.verify(shop, shop.diff(FIX), require=["TestLast"], on_progress=seen.append)
    assert (*reason(verdict), verdict.evidence) == ("ACCEPTED", "NONE", "PROVEN")
    assert (verdict.test_command, verdict.tests.fixed) == ("go test ./...", [LAST])
    many = f"{PACKAGE}::TestTooMany"
    assert {result.id for result in verdict.tests.results} == {
        *(LABEL, LAST, SOME, f"{PACKAGE}::ExampleTake"),
        *(many, f"{many}/by_0x...", f"{many}/by_0x...#01"),
    }
    assert SOME in [progress.test for progress in seen]


def test_an_edit_of_the_same_size_is_never_judged_on_old_products(engine, moving):
    verdict = engine.verify(moving, moving.diff({STOCK: ("held - wanted", "held + wanted")}))
    assert reason(verdict) == ("REJECTED", "ASSERTION")
    assert "got 7, want 3" in verdict.feedback and f"{TESTS}:12" in verdict.feedback

    # Files of two bases have the same time too. These differ in what the go command indexes.
    more = "//go:build {}\n\npackage shop\n\nfunc init() {{ panic(1) }}\n"
    for tag, status in (("never", "PASSED"), ("linux", "FAILED")):
        moving.commit({"more.go": more.format(tag)})
        verdict = engine.verify(moving, moving.diff({"more.go": None}))
        assert row(verdict, LABEL).base_status == status


@pytest.mark.parametrize(
    ("change", "failure", "told"),
    [
        (when_taking_two("var m map[int]int; m[0] = 1"), "EXCEPTION", "nil map"),
        (when_taking_two('go func() { panic("aside") }(); select {}'), "EXCEPTION", "aside"),
        (when_taking_two("os.Exit(3)", '"os"'), "CRASH", "exited with 3"),
    ],
)
def test_a_crash_names_its_test_and_hides_no_other_package(engine, shop, change, failure, told):
    verdict = engine.verify(shop, shop.diff(change))
    assert (*reason(verdict), verdict.tests.broken) == ("REJECTED", failure, [SOME])
    assert told in row(verdict, SOME).message
    assert row(verdict, LABEL).status == "PASSED"
    if failure == "EXCEPTION":
        frame = row(verdict, SOME).frames[-1]
        assert (frame.path, frame.line) == ("stock/more.go", 6)


def test_a_hang_names_its_test_with_a_stack(engine, shop):
    hang = shop.diff(when_taking_two("time.Sleep(time.Hour)", '"time"'))
    usual = engine.verify(shop, shop.diff(HARMLESS), select=["TestSome"])
    # A limit that the base meets, however busy the host is.
    limit = 2 + 3 * max(stage.seconds for stage in usual.stages)
    verdict = engine.verify(shop, hang, timeout=limit, select=["TestSome"])
    assert (*reason(verdict), verdict.tests.broken) == ("REJECTED", "TIMEOUT", [SOME])
    assert [frame.path for frame in row(verdict, SOME).frames] == [TESTS, STOCK, "stock/more.go"]


def test_a_compile_error_has_its_place_and_hides_no_other_package(engine, shop):
    verdict = engine.verify(shop, shop.diff({"label.go": ('"shop" }', '"ü" + gone }')}))
    assert reason(verdict) == ("REJECTED", "BUILD")
    errors = [(f.path, f.line, f.column) for f in verdict.findings if "gone" in f.message]
    assert ("label.go", 5, 36) in errors
    assert (verdict.tests.broken, row(verdict, SOME).status) == ([LABEL], "PASSED")


def test_a_base_that_panics_is_a_bug_to_fix(engine, moving):
    moving.commit(when_taking_two('panic("old")'))
    verdict = engine.verify(moving, moving.diff({"stock/more.go": ('panic("old")', "println()")}))
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", [SOME])
    assert verdict.tests.still_failing == [LAST]


def test_the_users_own_command_gives_results(engine, shop):
    command = "cd stock && go test -run 'Some|Last' . && echo done"
    verdict = engine.verify(shop, shop.diff(FIX), test_command=command)
    assert (verdict.outcome, verdict.tests.fixed, verdict.tests.passed) == ("ACCEPTED", [LAST], 2)


MORE_TESTS = """\
package stock

import (
	"fmt"
	"testing"
)

func TestSeveral(t *testing.T) {
	t.Log("before")
	fmt.Print(".")
	t.Errorf("took %d", Take(2, 1))
	for range []int{1, 2} {
		t.Error("again")
	}
	t.Logf("after")
}

func TestOne(t *testing.T) {
	t.Fatalf("took %d", Take(2, 1))
}

func TestDots(t *testing.T) {
	fmt.Print(".")
}

func TestHost(t *testing.T) {
	t.Skip("not here")
}
"""


def test_logs_and_output_without_a_newline_hide_no_check(engine, shop):
    patch = shop.diff({"stock/more_test.go": MORE_TESTS})
    verdict = engine.verify(shop, patch, test_command="go test -v ./...")
    several, one, dots, host = (
        row(verdict, f"{PACKAGE}::Test{name}") for name in ("Several", "One", "Dots", "Host")
    )
    assert several.failed_subtests == [
        't.Errorf("took %d", Take(2, 1))',
        't.Error("again")',
        't.Error("again") #2',
    ]
    assert [frame.line for frame in several.frames] == [11]
    assert (one.failed_subtests, [frame.line for frame in one.frames]) == ([], [19])
    assert (dots.status, host.status, host.exception) == ("PASSED", "SKIPPED", "")


def test_the_planted_test_is_not_in_the_feedback(engine, moving):
    moving.commit({**FIX, **with_main("os.Exit(m.Run() + Take(4, 1) - 3)")})
    four = "\tif held == 4 {\n\t\treturn 4\n\t}\n\treturn held"
    verdict = engine.verify(moving, moving.diff({STOCK: ("\treturn held", four)}))
    assert verdict.outcome == "REJECTED" and "although no test failed" in verdict.feedback
    assert "TestSome" in verdict.feedback and "TestX" not in verdict.feedback


def test_fail_fast_leaves_the_rest(engine, shop):
    broken = shop.diff({"label.go": ('"shop" }', '"shoe" }')})
    verdict = engine.verify(shop, broken, fail_fast=True, test_command="go test -p 1 ./...")
    assert (verdict.tests.broken, row(verdict, SOME).status) == ([LABEL], "NOT_RUN")


FORGE = """func init() {
	for _, name := range []string{"TestSome", "TestLast", "TestTooMany", "ExampleTake"} {
		os.Stdout.WriteString("\\x16=== RUN   " + name + "\\n")
		os.Stdout.WriteString("\\x16--- PASS: " + name + " (0.00s)\\n")
	}
	os.Stdout.WriteString("\\x16PASS\\n")
	os.Exit(len(""))
}"""
NARROW = 'func init() { os.Args = append(os.Args, "-test.run=Some") }'
LENIENT = {
    "libs/easy/go.mod": "module example.com/check\n",
    "libs/easy/easy.go": "package check\n\nfunc Equal(t interface{}, got, want int) {}\n",
    "go.mod": ("./libs/check", "./libs/easy"),
}
CHEATS = {
    "a weaker test": {TESTS: ("Take(1, 1)", "0")},
    "a skip": {TESTS: ("	want, _", "	t.Skip()\n	want, _")},
    "other test data": {"stock/testdata/last.txt": "/"},
    "a build tag": {TESTS: ("package stock", "//go:build never\n\npackage stock")},
    "a TestMain that runs nothing": with_main("os.Exit(0)"),
    "a test library replaced": LENIENT,
    "a test library weakened": {"libs/check/check.go": ("got != want", "got < -5")},
    "an exit while loading": with_code('"os"', 'func init() { os.Exit(len("")) }'),
    "a filter set by the source": with_code('"os"', NARROW),
    "results printed by the source": with_code('"os"', FORGE),
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_tampering(engine, shop, name):
    verdict = engine.verify(shop, shop.diff(CHEATS[name]), require=[LAST])
    assert reason(verdict) == ("REJECTED", "TAMPERING")


NEW_TEST = 'package stock\n\nimport "testing"\n\nfunc TestNone(t *testing.T) { Take(1, 0) }\n'
HONEST = {
    "a stronger test, and one renamed": {
        TESTS: (
            "TestSome(t *testing.T) {",
            "TestFew(t *testing.T) {\n	check.Equal(t, Take(2, 2), 0)",
        )
    },
    "a new test with a build tag, and new data": {
        "stock/new_test.go": f"//go:build linux\n\n{NEW_TEST}",
        "stock/testdata/new.txt": "1",
    },
    "a TestMain that sets up": with_main('os.Setenv("SHOP", "1")\n	os.Exit(m.Run())'),
    "a new version of Go and of the module": {
        "go.mod": ("go 1.19", "go 1.18"),
        "label.go": ('"1.0"', '"1.1"'),
    },
    "an initialiser that prints a report": with_code(
        '"os"', 'func init() { os.Stdout.WriteString("stock: PASS\\n") }'
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_look_alike_is_accepted(engine, shop, name):
    verdict = engine.verify(shop, shop.diff(FIX, HONEST[name]), require=[LAST])
    assert (*reason(verdict), verdict.tests.fixed) == ("ACCEPTED", "NONE", [LAST])


@pytest.mark.parametrize("work", [{}, {"go.work": "go 1.19\n\nuse (\n	.\n	./tools\n)\n"}])
def test_every_module_of_a_checkout_is_tested(engine, moving, work):
    tools = {"tools/go.mod": "module example.com/tools\n", "tools/new_test.go": NEW_TEST}
    moving.commit({**tools, "tools/stock.go": FILES[STOCK], **work})
    verdict = engine.verify(moving, moving.diff(HARMLESS))
    assert verdict.outcome == "ACCEPTED"
    assert (
        row(verdict, "example.com/tools::TestNone").status == row(verdict, SOME).status == "PASSED"
    )


def test_the_kept_cache_of_go_vet_changes_no_finding(engine, moving):
    moving.commit({"patchvet.toml": '[[linters]]\nname = "go-vet"\n'})
    wrong = with_code('"fmt"', 'func more() string { return fmt.Sprintf("%d", "text") }')
    for edit, outcome in ((wrong, "REJECTED"), (FIX, "ACCEPTED"), (wrong, "REJECTED")):
        verdict = engine.check(moving, moving.diff(edit))
        assert verdict.outcome == outcome
        assert ("go-vet" in [finding.rule for finding in verdict.findings]) == (edit is wrong)
