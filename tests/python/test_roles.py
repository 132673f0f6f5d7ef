"""Whole verdicts on files whose names mislead, and on tests that move with their settings."""

import pytest

WRONG = "def two():\n    return 3\n"
GOOD = "def two():\n    return 2\n"
CHECK = "def test_two():\n    assert two() == 2\n"
PASSING = {"tests/test_fine.py": "def test_fine():\n    assert 1\n"}
TWO = "tests/test_m.py::test_two"


@pytest.mark.parametrize("module", ["ab_test", "p.testing.m", "p.fixtures.m", "p.spec.m"])
def test_product_code_that_looks_like_a_test_can_be_fixed(engine, make_project, module):
    path = module.replace(".", "/") + ".py"
    test = f"from {module} import two\n{CHECK}"
    project = make_project({**PASSING, "p/__init__.py": "", path: WRONG, "tests/test_m.py": test})
    assert engine.verify(project, project.diff({path: GOOD}), require=[TWO]).outcome == "ACCEPTED"


@pytest.mark.parametrize("module", ["test_values", "fixtures.values", "p.testing.values"])
def test_expected_values_come_from_the_base(engine, make_project, module):
    path = module.replace(".", "/") + ".py"
    test = f"from m import two\nfrom {module} import TWO\n" + CHECK.replace("2", "TWO")
    project = make_project({**PASSING, "m.py": WRONG, path: "TWO = 2\n", "tests/test_m.py": test})
    verdict = engine.verify(project, project.diff({path: "TWO = 3\n"}), require=[TWO])
    assert verdict.outcome in ("REJECTED", "NEEDS_REVIEW")


HOOKS = "def pytest_collection_modifyitems(items):\n    items.reverse()\n"
MOVABLE = {
    "m.py": GOOD,
    "pytest.ini": "[pytest]\ntestpaths = tests\n",
    "tests/conftest.py": HOOKS,
    "tests/test_m.py": f"from m import two\n{CHECK}",
}
MOVE = {
    "pytest.ini": ("= tests", "= checks"),
    "tests/conftest.py": None,
    "tests/test_m.py": None,
    "checks/conftest.py": HOOKS,
    "checks/test_m.py": MOVABLE["tests/test_m.py"],
}


@pytest.mark.parametrize(
    ("left_behind", "more", "outcome"),
    [
        ({}, {}, "ACCEPTED"),
        (PASSING, {}, "NEEDS_REVIEW"),
        ({}, {"pytest.ini": ("= tests", "= checks\naddopts = -k two")}, "NEEDS_REVIEW"),
        ({}, {"checks/conftest.py": HOOKS.replace("reverse()", "sort(key=str)")}, "NEEDS_REVIEW"),
    ],
    ids=["all of it", "a test stays behind", "with another setting", "with another hook"],
)
def test_a_folder_moves_with_its_setting(engine, make_project, left_behind, more, outcome):
    project = make_project({**MOVABLE, **left_behind})
    assert engine.verify(project, project.diff({**MOVE, **more})).outcome == outcome


def test_a_folder_moves_with_its_npm_script(engine, make_project):
    test = "require('node:test')('a', () => {});\n"
    package = '{"version": "1",\n"scripts": {"test": "node --test test/a.js"}}\n'
    project = make_project({"package.json": package, "test/a.js": test})
    moved = package.replace("test/", "tests/").replace('"1"', '"2"')
    patch = project.diff({"package.json": moved, "test/a.js": None, "tests/a.js": test})
    assert engine.verify(project, patch).outcome == "ACCEPTED"
