"""Whatever befalls the host or the cache between verdicts, each is that of an empty cache."""

import json
import random
import shutil
import sys
from types import SimpleNamespace

import pytest

import patchvet
from projects import BREAK, FIX, HARMLESS, SHOP, SOME, TESTS, command_line, in_take, write

# The file `trouble` stands for the state of the host.
HOST = """\
import os, signal, time
import pytest

def meet(moment):
    if open("{state}/trouble").read().startswith(moment):
        exec(open("{state}/trouble").read().partition(" ")[2])

meet("import")

@pytest.fixture(autouse=True)
def host(request):
    meet(request.node.name.split("_")[1])
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"
QUICK_TROUBLES = [
    f"{moment} {what}"
    for moment in ("import", "some", "the", "too")
    for what in ("assert False", KILL, "pytest.skip('busy', allow_module_level=True)")
]
LOAD = "some time.sleep(60)"
NEW_TEST = "from shop.stock import take\n\n\ndef test_all():\n    assert take(3, 3) == 0\n"
PATCHES = [
    [FIX],
    [HARMLESS],
    [BREAK],
    [FIX, {"tests/test_new.py": NEW_TEST}],
    [in_take("__import__('os').abort()")],
    [in_take("import pytest; pytest.skip()")],
    [{TESTS: ("test_some_are_taken", "test_some_more")}],
    [{TESTS: ("def test_some", "def was_some")}, BREAK],
]
LISTS = ("fixed", "broken", "still_failing", "added", "missing", "flaky", "blocking", "proving")


class Host:
    def __init__(self, make_project, make_virtualenv, folder):
        self.state = folder / "outside/state"
        self.home = folder / "home"
        self.options = {"read_only": [str(folder / "outside")], "timeout": "8s"}
        self.trouble("")
        dependent = "import depot\n\n\ndef test_depot():\n    assert depot.OPEN\n"
        self.project = make_project(
            {
                **SHOP,
                "patchvet.toml": "",
                "tests/conftest.py": HOST.format(state=self.state),
                "tests/test_depot.py": dependent,
            }
        )
        self.packages = make_virtualenv(self.project.path / ".venv")
        self.install(0)

    def trouble(self, what):
        write(self.state, {"trouble": what})

    def install(self, version):
        """Sound, broken or missing, as a package manager would leave it."""
        for old in self.packages.glob("depot*"):
            shutil.rmtree(old)
        if version < 2:
            files = {"depot/__init__.py": f"OPEN = {version == 0}\n"}
            write(self.packages, {**files, f"depot-{version}.dist-info/METADATA": "Name: depot\n"})
        self.version = version

    def damage_cache(self, chance):
        files = sorted(p for p in self.home.rglob("*") if p.is_file() and not p.is_symlink())
        kind = chance.choice(["remove", "truncate", "age", "all"])
        if kind == "all":
            shutil.rmtree(self.home, ignore_errors=True)
        elif kind == "age":
            for path in files:
                if path.exists() and path.stat().st_mtime < 1_700_000_000:
                    path.unlink(missing_ok=True)
        for path in chance.sample(files, min(len(files), 6)):
            if kind == "remove":
                path.unlink(missing_ok=True)
            elif kind == "truncate" and path.exists():
                path.chmod(0o644)
                path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.fixture
def host(engine, make_project, make_virtualenv, tmp_path):
    return Host(make_project, make_virtualenv, tmp_path)


def essence(verdict):
    rules = sorted({finding.rule for finding in verdict.findings})
    kinds = [verdict.outcome, verdict.failure, verdict.scope, verdict.evidence]
    return kinds, rules, {key: getattr(verdict.tests, key) for key in LISTS}


def one_shot(host, patch, home):
    flags = ["--repo", host.project, "--read-only", host.state.parent, "--timeout", "8s"]
    env = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "PATCHVET_HOME": str(home)}
    process = command_line("verify", *flags, "--no-record", "--json", "-", stdin=patch, env=env)
    return json.loads(process.stdout, object_hook=lambda fields: SimpleNamespace(**fields))


def test_each_of_50_verdicts_is_that_of_an_empty_cache(host, tmp_path):
    chance = random.Random(1)
    patches = [host.project.diff(*changes) for changes in PATCHES]
    expected = {}
    with patchvet.Engine(home=host.home, no_record=True) as warm:

        def verify(patch):
            return warm.verify(host.project, patch, **host.options)

        for number in range(50):
            fault = chance.choice(["none", "trouble", "damage", "dependency"])
            fault = "trouble" if number == 25 else fault
            if fault == "damage":
                host.damage_cache(chance)
            elif fault == "dependency" and chance.random() < 0.3:
                host.install(chance.randrange(3))
            elif fault == "trouble":
                # Half of the time, it is the first verdict on a base that meets the trouble.
                is_load = number == 25
                if is_load or chance.random() < 0.5:
                    host.project.commit({"README": str(number)})
                host.trouble(LOAD if is_load else chance.choice(QUICK_TROUBLES))
                verify(patches[1] if is_load else chance.choice(patches))
                host.trouble("")
            index = chance.randrange(len(patches))
            key = index, host.version
            if key not in expected:
                expected[key] = essence(one_shot(host, patches[index], tmp_path / f"empty{number}"))
            cold = number % 20 == 0
            verdict = one_shot(host, patches[index], host.home) if cold else verify(patches[index])
            assert essence(verdict) == expected[key], (number, fault, key)


def test_a_base_that_passed_is_not_replaced_by_one_under_load(engine, host):
    def verify(changes):
        options = {**host.options, "timeout": 3, "select": [SOME]}
        return engine.verify(host.project, host.project.diff(changes), **options)

    assert verify(HARMLESS).outcome == "ACCEPTED"
    host.trouble(LOAD)
    verdict = verify(BREAK)
    assert verdict.outcome == "INCONCLUSIVE" and "less busy" in verdict.feedback
    host.trouble("")
    verdict = verify(HARMLESS)
    assert (verdict.evidence, [s.name for s in verdict.stages if s.run][-1:]) == (
        "NO_REGRESSION",
        ["tests"],
    )


@pytest.mark.parametrize(("changes", "outcome"), [(BREAK, "REJECTED"), (HARMLESS, "ACCEPTED")])
def test_a_base_that_is_killed_before_its_tests_is_run_again(engine, host, changes, outcome):
    def calm_down(progress):
        if progress.stage == "tests":
            host.trouble("")

    host.trouble(f"import {KILL}")
    patch = host.project.diff(changes)
    verdict = engine.verify(host.project, patch, on_progress=calm_down, **host.options)
    assert (verdict.outcome, verdict.tests.fixed, verdict.tests.flaky) == (outcome, [], [])
