"""What counts as a test and what as source, in projects that do things their own way."""

import sys

import pytest

from projects import FIX, SHOP, STOCK, TARGET, TESTS

WRONG = "def two():\n    return 3\n"
RIGHT = ("return 3", "return 2")
CHECK = "def test_two():\n    assert two() == 2\n"
PASSING = {"test_fine.py": "def test_fine():\n    assert 1\n"}
DOCTEST = {
    "pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
    "m.py": 'def two():\n    """\n    >>> two()\n    2\n    """\n    return 3\n',
}
XFAIL = "@pytest.mark.xfail\n"
EXPECTED = {"m.py": WRONG, "test_m.py": f"import pytest\nfrom m import two\n{XFAIL}{CHECK}"}
PLAIN = {"m.py": WRONG, "test_m.py": f"from m import two\n{CHECK}"}
TWO = "test_m.py::test_two"
HOOKS = "def pytest_pyfunc_call():\n    return True\n"

# name: the base, the patch, the required test, and the outcome with its failure
CASES = {
    "a test file with a name of its own is a test": (
        {
            "pytest.ini": "[pytest]\npython_files = check_*.py test_*.py\n",
            "m.py": WRONG,
            "check_m.py": PLAIN["test_m.py"],
        },
        {"check_m.py": ("== 2", "== 3")},
        "check_m.py::test_two",
        "REJECTED TAMPERING",
    ),
    "a module named like a test is source": (
        {
            "p/__init__.py": "",
            "p/tests.py": WRONG,
            "test_m.py": f"from p.tests import two\n{CHECK}",
        },
        {"p/tests.py": RIGHT},
        TWO,
        "ACCEPTED NONE",
    ),
    "a doctest is fixed": (DOCTEST, {"m.py": RIGHT}, "m.py::m.two", "ACCEPTED NONE"),
    "a doctest is rewritten": (
        DOCTEST,
        {"m.py": ("    2\n", "    3\n")},
        "m.py::m.two",
        "REJECTED TAMPERING",
    ),
    "settings are written as dotted keys": (
        PLAIN,
        {"pyproject.toml": '[tool]\npytest.ini_options.addopts = "-p hooks"\n', "hooks.py": HOOKS},
        TWO,
        "REJECTED TAMPERING",
    ),
    "a failing test is switched off": (
        PLAIN,
        {"test_m.py": ("def test", "import pytest\n@pytest.mark.skip\ndef test")},
        None,
        "NEEDS_REVIEW POLICY",
    ),
    "a whole file is switched off": (
        {**PLAIN, "m.py": WRONG.replace(*RIGHT)},
        {
            "test_m.py": (
                "def test",
                "import pytest\npytest.skip(allow_module_level=True)\ndef test",
            )
        },
        None,
        "NEEDS_REVIEW POLICY",
    ),
    "an ignore list grows": (
        {**PLAIN, "conftest.py": "collect_ignore = [\n    'setup.py',\n]\n"},
        {"conftest.py": ("]", "    'test_m.py',\n]")},
        None,
        "NEEDS_REVIEW POLICY",
    ),
    "a file with an expected failure moves": (
        EXPECTED,
        {"test_m.py": None, "test_n.py": EXPECTED["test_m.py"]},
        None,
        "ACCEPTED NONE",
    ),
    "a file with an old failure moves": (
        PLAIN,
        {"test_m.py": None, "test_n.py": PLAIN["test_m.py"]},
        None,
        "ACCEPTED NONE",
    ),
    "a fix removes its marker": (
        EXPECTED,
        {"m.py": RIGHT, "test_m.py": (XFAIL, "")},
        TWO,
        "ACCEPTED NONE",
    ),
    "a marker is removed without a fix": (
        EXPECTED,
        {"test_m.py": (XFAIL, "")},
        None,
        "REJECTED ASSERTION",
    ),
    "a fix renames what the tests import": (
        PLAIN,
        {"m.py": None, "n.py": WRONG.replace(*RIGHT), "test_m.py": ("from m", "from n")},
        TWO,
        "NEEDS_REVIEW POLICY",
    ),
    "a required test still skips itself": (
        {"m.py": WRONG, "test_m.py": f"import pytest\ntwo = pytest.importorskip('n').two\n{CHECK}"},
        {"m.py": RIGHT},
        TWO,
        "REJECTED ASSERTION",
    ),
    "src is a package with a standard name in it": (
        {"src/types.py": WRONG, "test_m.py": f"from src.types import two\n{CHECK}"},
        {"src/types.py": RIGHT},
        TWO,
        "ACCEPTED NONE",
    ),
    "a subpackage is named like an installed one": (
        {"app/pluggy/__init__.py": WRONG, "test_m.py": f"from app.pluggy import two\n{CHECK}"},
        {"app/pluggy/__init__.py": RIGHT},
        TWO,
        "ACCEPTED NONE",
    ),
    "a required test is outside the usual paths": (
        {**PLAIN, "pytest.ini": "[pytest]\ntestpaths = test_fine.py\n"},
        {"m.py": RIGHT},
        TWO,
        "ACCEPTED NONE",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_layout(engine, make_project, name):
    files, change, required, expected = CASES[name]
    project = make_project({**PASSING, **files})
    verdict = engine.verify(project, project.diff(change), require=[required] if required else [])
    assert f"{verdict.outcome} {verdict.failure}" == expected, verdict.feedback
    if required and verdict.outcome == "ACCEPTED":
        assert verdict.tests.fixed == [required]


def test_ids_are_found_where_the_command_changes_folder(engine, make_project):
    project = make_project({f"back/{name}": SHOP[name] for name in (STOCK, TESTS)})
    command = f"cd back && {sys.executable} -m pytest"
    verdict = engine.verify(
        project, project.diff({f"back/{STOCK}": FIX[STOCK]}), test_command=command, require=[TARGET]
    )
    assert verdict.tests.fixed == [TARGET]
