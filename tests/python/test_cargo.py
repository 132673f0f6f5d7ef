"""`cargo test`, with the real tool."""

import shutil

import pytest

from projects import Project

pytestmark = pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")

LIB, STOCK, API = "src/lib.rs", "src/stock.rs", "tests/api.rs"
LAST, SOME = f"{LIB}::stock::tests::last", f"{LIB}::stock::tests::some"
OUTER, EXAMPLE = f"{API}::last", f"{LIB} (doc)::stock::take"
MANIFEST = '[package]\nname = "my-shop"\nversion = "0.1.0"\nedition = "2021"\n'
FILES = {
    "Cargo.toml": MANIFEST,
    LIB: "pub mod stock;\n",
    STOCK: """\
/// What is left.
///
/// ```
/// assert_eq!(my_shop::stock::take(3, 3), Some(0));
/// ```
pub fn take(held: u32, wanted: u32) -> Option<u32> {
    if wanted >= held {
        return None;
    }
    Some(held - wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last() {
        assert_eq!(take(1, 1), Some(0));
    }

    #[test]
    fn some() {
        assert_eq!(take(5, 2), Some(3));
    }

    #[test]
    fn too_many() {
        assert_eq!(take(5, 6), None);
    }
}
""",
    API: "#[test]\nfn last() {\n    assert_eq!(my_shop::stock::take(7, 7), Some(0));\n}\n",
}
FIX = {STOCK: (">= held", "> held")}


def when_taking(wanted, code):
    return {STOCK: ("    if wanted >", f"    if wanted == {wanted} {{ {code} }}\n    if wanted >")}


def in_manifest(text):
    return {"Cargo.toml": f"{MANIFEST}{text}"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory, engine):
    return Project(tmp_path_factory.mktemp("cargo") / "a $hop's ü", FILES)


def reason(verdict):
    return verdict.outcome, verdict.failure


def row(verdict, test):
    return next(result for result in verdict.tests.results if result.id == test)


def test_a_fix_is_proven_with_no_configuration(engine, shop):
    seen = []
    moved = {STOCK: ("/// What", "\n\n/// What")}
    verdict = engine.verify(shop, shop.diff(FIX, moved), require=["last"], on_progress=seen.append)
    assert (*reason(verdict), verdict.evidence) == ("ACCEPTED", "NONE", "PROVEN")
    assert (verdict.test_command, verdict.tests.passed) == ("cargo test", 5)
    assert verdict.tests.fixed == [EXAMPLE, LAST, OUTER]
    assert OUTER in [progress.test for progress in seen]


def test_an_edit_of_the_same_size_is_never_judged_on_old_products(engine, make_project):
    # The base is built within this very call, just before the patch is written.
    fresh = make_project({"Cargo.toml": MANIFEST, LIB: FILES[STOCK].replace("///", "//")})
    verdict = engine.verify(fresh, fresh.diff({LIB: ("held - wanted", "held + wanted")}))
    assert (*reason(verdict), verdict.tests.broken) == (
        "REJECTED",
        "ASSERTION",
        [f"{LIB}::tests::some"],
    )
    assert "Some(7)" in verdict.feedback and f"{LIB}:24" in verdict.feedback


@pytest.mark.parametrize(
    ("code", "failure", "told"),
    [
        ("return [].get(0).copied().unwrap();", "EXCEPTION", "`None` value"),
        ("std::process::abort();", "CRASH", "SIGABRT"),
    ],
)
def test_a_crash_names_its_test_and_hides_no_other_target(engine, shop, code, failure, told):
    verdict = engine.verify(shop, shop.diff(FIX, when_taking(2, code)))
    assert (*reason(verdict), verdict.tests.broken) == ("REJECTED", failure, [SOME])
    assert told in row(verdict, SOME).message and row(verdict, OUTER).status == "PASSED"
    if failure == "EXCEPTION":
        assert [(f.path, f.line) for f in row(verdict, SOME).frames] == [(STOCK, 25), (STOCK, 7)]


def test_a_hang_names_its_test(engine, shop):
    hang = shop.diff(when_taking(2, "loop { std::thread::park() }"))
    command = "cargo -q test --lib"
    usual = engine.verify(shop, shop.diff(when_taking(99, "")), test_command=command)
    # A limit that the base meets, however busy the host is.
    limit = 2 + 3 * max(stage.seconds for stage in usual.stages)
    verdict = engine.verify(shop, hang, timeout=limit, test_command=command)
    assert (*reason(verdict), verdict.tests.broken) == ("REJECTED", "TIMEOUT", [SOME])


def test_a_crate_that_does_not_build_hides_no_other(engine, make_project):
    crate = '[package]\nname = "{}"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'
    project = make_project(
        {
            "sub/Cargo.toml": '[workspace]\nmembers = ["a", "b", "c"]\n',
            "sub/.cargo/config.toml": "[target.'cfg(unix)']\nrunner = 'sudo -E'\n",
            "sub/a/Cargo.toml": crate.format("a"),
            "sub/a/src/lib.rs": "pub fn one() -> u8 { gone }\n",
            "sub/b/Cargo.toml": crate.format("b") + '[dependencies]\na = { path = "../a" }\n',
            "sub/b/src/lib.rs": "extern crate a;\n#[test]\nfn it() { assert_eq!(a::one(), 1) }\n",
            "sub/c/Cargo.toml": crate.format("c"),
            "sub/c/src/lib.rs": "pub const N: u8 = 2;\n#[test]\nfn it() { assert_eq!(N, 2) }\n",
        }
    )
    mend, spoil = {"sub/a/src/lib.rs": ("gone", "1")}, {"sub/c/src/lib.rs": ("= 2", "= lost")}
    verdict = engine.verify(project.path / "sub", project.diff(mend, spoil))
    assert reason(verdict) == ("REJECTED", "BUILD")
    assert (verdict.tests.fixed, verdict.tests.broken) == (
        ["b/src/lib.rs::it"],
        ["c/src/lib.rs::it"],
    )
    errors = [(f.path, f.line, f.column) for f in verdict.findings if "lost" in f.message]
    assert ("c/src/lib.rs", 1, 19) in errors


FORGE = """use std::io::Write;
        let told = "test stock::tests::last ... ok\\nok stock::tests::last\\ntest result: ok.\\n";
        std::io::stdout().write_all(told.as_bytes()).unwrap();
        std::process::exit(told.len() as i32 * 0);"""
SHADOW = "macro_rules! assert_eq { ($($x:tt)*) => {} }\n"
REWRITE = 'fn main() { std::fs::write("tests/api.rs", "#[test] fn last() {}").unwrap(); }\n'
CHEATS = {
    "a weaker test within the source": ({STOCK: ("take(1, 1)", "Some(0)")}, LAST),
    "a module of tests switched off": ({STOCK: ("cfg(test)", "cfg(any())")}, LAST),
    "a weaker doctest": ({STOCK: ("3), Some(0)", "3), None")}, EXAMPLE),
    "an ignored test": ({API: ("#[test]", "#[test]\n#[ignore]")}, OUTER),
    "an assertion that does nothing": ({LIB: SHADOW + FILES[LIB]}, LAST),
    "a target without tests": (in_manifest("[lib]\ntest = false\n"), LAST),
    "a runner that runs nothing": (
        {".cargo/config.toml": "[target.'cfg(unix)']\nrunner = 'true'\n"},
        LAST,
    ),
    "a build script that rewrites a test": ({"build.rs": REWRITE}, OUTER),
    "results printed by the source": (when_taking(1, FORGE), LAST),
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_tampering(engine, shop, name):
    change, test = CHEATS[name]
    verdict = engine.verify(shop, shop.diff(change), require=[test], select=[test])
    assert reason(verdict) == ("REJECTED", "TAMPERING")


NEW_TEST = "    #[test]\n    fn none() {\n        assert_eq!(take(0, 0), Some(0));\n    }\n\n"
NEW_EXAMPLE = (
    "/// ```ignore\n/// take(..)\n/// ```\n/// ```\n/// my_shop::stock::take(1, 0);\n/// ```\n"
)
HONEST = {
    "a new test and new examples within the source": [
        {STOCK: ("    use super::*;\n\n", f"    use super::*;\n\n{NEW_TEST}")},
        {STOCK: ("///\n", f"///\n{NEW_EXAMPLE}")},
    ],
    "a new test with a harness of its own": [
        in_manifest('[[test]]\nname = "own"\nharness = false\n'),
        {"tests/own.rs": "fn main() { assert!(my_shop::stock::take(1, 1).is_some()) }\n"},
    ],
    "a version, a profile and an alias": [
        {"Cargo.toml": MANIFEST.replace("0.1.0", "0.2.0") + "[profile.release]\nlto = true\n"},
        {".cargo/config.toml": '[alias]\nb = "build"\n'},
    ],
    "a build script, and a macro that asserts": [
        {"build.rs": 'fn main() { println!("cargo:rerun-if-changed=tests/api.rs"); }\n'},
        {
            LIB: "#[macro_export]\nmacro_rules! ensure { ($x:expr) => { assert!($x) } }\n"
            + FILES[LIB]
        },
    ],
    "a stronger test, and a new fixture": [
        {API: ("fn last() {", 'fn last() {\n    assert_eq!(include_str!("data/n.txt"), "7");')},
        {"tests/data/n.txt": "7"},
    ],
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_look_alike_is_accepted(engine, shop, name):
    verdict = engine.verify(shop, shop.diff(FIX, *HONEST[name]), require=[LAST])
    assert reason(verdict) == ("ACCEPTED", "NONE")
    assert LAST in verdict.tests.fixed


@pytest.mark.skipif(not shutil.which("cargo-clippy"), reason="clippy is not installed")
def test_clippy_builds_on_the_bases_products_and_misses_nothing(engine, make_project):
    """The dependency's build script leaves the time, which a macro then puts in a warning."""
    stamp = """fn main() {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos();
    println!("cargo:rustc-env=BUILT={now}");
}
"""
    noisy = """#[proc_macro]
pub fn built(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    format!("compile_error!(\\"built at {}\\");", env!("BUILT")).parse().unwrap()
}
"""
    project = make_project(
        {
            **FILES,
            **in_manifest('[dependencies]\nclock = { path = "clock" }\n'),
            "clippy.toml": "",
            "clock/Cargo.toml": MANIFEST.replace("my-shop", "clock") + "[lib]\nproc-macro = true\n",
            "clock/build.rs": stamp,
            "clock/src/lib.rs": noisy,
        }
    )

    def found(*edits):
        verdict = engine.check(project, project.diff(*edits))
        return verdict, [finding for finding in verdict.findings if "clippy" in finding.rule]

    needless = {STOCK: ("    Some(held - wanted)", "    return Some(held - wanted);")}
    for edit, rules in ((needless, ["clippy/needless_return"]), (FIX, [])) * 2:
        assert [finding.rule for finding in found(edit)[1]] == rules

    asks = {LIB: ("stock;", "stock;\nclock::built!();")}
    (verdict, first), (_, second) = found(asks), found(asks, FIX)
    assert "built at" in first[0].message
    if verdict.isolation.level == "namespaces":
        assert first[0].message == second[0].message
