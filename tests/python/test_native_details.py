"""What the Cargo and CTest runners tell the judge beside a test's status."""

import shutil

import pytest
from test_ctest import needs_gtest

from projects import Project


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {programs[0]}")


def rows(verdict):
    return {row.id.split("::")[-1]: row for row in verdict.tests.results}


RUST = """\
/// ```
/// assert_eq!(shop::left(), 0);
/// ```
pub fn left() -> u32 {
    1
}

/// ```
/// assert_eq!(shop::other(), 1);
/// ```
pub fn other() -> u32 {
    1
}

#[test]
fn waits() {
    std::thread::sleep(std::time::Duration::from_millis(200));
}

#[test]
#[ignore]
fn later() {}

#[cfg_attr(unix, ignore)]
#[test]
fn elsewhere() {}
"""


@needs("cargo")
def test_cargo_has_markers_and_times_and_sees_a_doctest_leave(engine, tmp_path):
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    shop = Project(tmp_path / "shop", {"Cargo.toml": manifest, "src/lib.rs": RUST})
    leaves = {
        "src/lib.rs": ("left() -> u32 {\n    1", "left() -> u32 {\n    std::process::exit(0)")
    }
    verdict = engine.verify(shop, shop.diff(leaves), require=["src/lib.rs (doc)::left"])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback
    by_name = rows(verdict)
    assert (by_name["left"].failure, by_name["other"].status) == ("TAMPERING", "PASSED")
    assert (by_name["later"].exception, by_name["elsewhere"].exception) == ("skip", "")
    assert by_name["waits"].seconds > 0


@needs("cargo")
def test_a_panic_in_a_thread_that_no_one_joins_needs_review(engine, tmp_path):
    source = "pub fn start() {}\n\n#[test]\nfn starts() {\n    start();\n}\n"
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'
    shop = Project(tmp_path / "shop", {"Cargo.toml": manifest, "src/lib.rs": source})
    body = "let t = std::thread::spawn(|| Vec::<u8>::new()[0]); while !t.is_finished() {}"
    verdict = engine.verify(
        shop, shop.diff({"src/lib.rs": ("start() {}", f"start() {{ {body} }}")})
    )
    assert verdict.outcome == "NEEDS_REVIEW", verdict.feedback
    assert "unhandled-error" in [finding.rule for finding in verdict.findings]


GTEST = {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.16)
project(shop CXX)
enable_testing()
find_package(GTest REQUIRED)
add_executable(shop_test tests/shop_test.cc)
target_link_libraries(shop_test GTest::gtest_main)
add_test(NAME unit COMMAND shop_test)
""",
    "tests/shop_test.cc": """\
#include <gtest/gtest.h>
TEST(Shop, Fine) {}
TEST(Shop, Several) {
  EXPECT_EQ(1, 2);
  EXPECT_TRUE(false);
}
TEST(Shop, One) { ASSERT_EQ(1, 2); }
TEST(Shop, Host) { GTEST_SKIP(); }
TEST(Shop, DISABLED_Later) {}
""",
}


@needs("cmake", "ctest", "c++")
@needs_gtest
def test_googletest_has_markers_and_each_failed_check(engine, tmp_path):
    shop = Project(tmp_path / "shop", GTEST)
    by_name = rows(engine.verify(shop, shop.diff({"spare.cc": "int spare;\n"})))
    assert by_name["Shop.Several"].failed_subtests == ["EXPECT_EQ(1, 2);", "EXPECT_TRUE(false);"]
    assert [frame.line for frame in by_name["Shop.Several"].frames] == [4]
    assert by_name["Shop.One"].failed_subtests == []
    assert by_name["Shop.Host"].exception == ""
    assert by_name["Shop.DISABLED_Later"].exception == "skip"
