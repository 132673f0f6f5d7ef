"""The version of a tool that a project asks for: installed, got by a manager, or named."""

import os
import shutil
import sys

import pytest
from registries import Registry

from projects import FIX, command_line, on_import, write

NODE = "#!/bin/sh\necho v99.1.0\n"
HEADER = "".join(
    f"#define NODE_{part}_VERSION {number}\n"
    for part, number in (("MAJOR", 99), ("MINOR", 1), ("PATCH", 0))
)
INSTALLATION = {"bin/node": NODE, "include/node/node_version.h": HEADER}
PINNED = {"package.json": "{}\n", ".nvmrc": "99\n"}


@pytest.fixture
def channel():
    server = Registry()
    server.add_conda_packages({"nodejs": INSTALLATION}, "99.1.0")
    yield server
    server.close()


@pytest.fixture
def user(engine, channel, tmp_path):
    """Calls the command line as a user whose only channel is on loopback."""
    write(tmp_path, {"home/.condarc": f"channel_alias: {channel.url}\n"})
    env = {
        "HOME": str(tmp_path / "home"),
        "PATH": os.environ["PATH"],
        "PATCHVET_HOME": str(tmp_path / "cache"),
    }

    def call(*arguments, **options):
        done = command_line(*arguments, env=env, **options)
        return (done.stdout + done.stderr).decode()

    return call


def test_an_installed_version_is_used(user, make_project, tmp_path):
    prefix = tmp_path / "home/.nvm/versions/node/v99.1.0"
    write(prefix, INSTALLATION)
    (prefix / "bin/node").chmod(0o755)
    assert user("run", "--repo", make_project(PINNED), "--", "node", "-v") == "v99.1.0\n"


@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")
def test_only_the_caller_lets_a_manager_get_a_version(user, make_project, channel):
    project = make_project({**PINNED, "patchvet.toml": '[setup]\ncommand = "true"\n'})
    told = user("doctor", "--repo", project)
    assert "`node` in the version `99` (.nvmrc)" in told
    assert "(the package `nodejs`), or let `--setup auto` get it with micromamba" in told
    assert not channel.requests

    granted = ("run", "--repo", project, "--setup-allow-host", "auto", "--", "node", "-v")
    assert user(*granted) == "v99.1.0\n"
    channel.requests.clear()
    assert (user(*granted), channel.requests) == ("v99.1.0\n", [])

    project.commit({".nvmrc": "98\n"})
    told = user("doctor", "--repo", project, "--setup-allow-host", "auto")
    assert "micromamba could not get it" in told and "does not exist" in told


def test_the_caller_names_the_python(user, shop, make_virtualenv, tmp_path):
    make_virtualenv(tmp_path / "own")
    shown = ("--", "python3", "-c", "import sys; print(sys.prefix)")
    assert user("run", "--repo", shop, "--python", tmp_path / "own", *shown) == f"{tmp_path}/own\n"

    def verify(python):
        return user("verify", "--repo", shop, "--python", python, "-", stdin=shop.diff(FIX))

    assert verify(sys.executable).startswith("ACCEPTED")
    absent = verify("3.99")
    assert absent.startswith("INCONCLUSIVE") and "`3.99` (--python) is needed" in absent
    assert "takes a version such as 3.12" in verify("3; id")


def test_syntax_is_not_judged_by_a_version_that_the_project_rules_out(user, shop):
    def check(oldest):
        shop.commit({"pyproject.toml": f'[project]\nname = "shop"\nrequires-python = ">={oldest}"'})
        return user("check", "--repo", shop, "-", stdin=shop.diff(on_import("unless x: y")))

    assert check("3.6").startswith("REJECTED")
    told = check("3.99")
    assert told.startswith("INCONCLUSIVE") and "`>=3.99` (pyproject.toml)" in told
