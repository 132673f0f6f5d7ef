import os
import subprocess
import sys

import pytest

import patchvet
from projects import SHOP, Project
from records import Store


def fail_a_skip_in_ci(report):
    """Only what no script can install excuses a test there: what "this host" is or allows."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith("this host"):
            report.outcome, report.longrepr = "failed", f"CI skips no test: {reason}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_a_skip_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_a_skip_in_ci((yield).get_result())


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    os.environ["PATCHVET_HOME"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def engine(home):
    with patchvet.Engine() as warm:
        try:
            warm.run(["true"], repo=home)
        except patchvet.UnavailableError as error:
            if os.environ.get("CI"):
                raise
            pytest.skip(f"this host cannot isolate: {error}")
        yield warm


@pytest.fixture
def make_project(tmp_path):
    return lambda files, name="project", *options: Project(tmp_path / name, files, *options)


@pytest.fixture
def shop(make_project, engine):
    return make_project(SHOP)


@pytest.fixture
def make_virtualenv():
    """A real one that finds this pytest. Returns its folder of packages."""

    def make(folder):
        command = [sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", folder]
        subprocess.run(command, check=True)
        if "site-packages" in pytest.__file__ and sys.prefix != sys.base_prefix:
            pytest.skip("pytest is in a virtualenv, which another one cannot build on")
        return next(folder.glob("lib/*/site-packages"))

    return make


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store/runs.db")


@pytest.fixture
def recorder(store, home):
    """An engine that records in `store`."""
    with patchvet.Engine(store=store.path) as own:
        yield own
