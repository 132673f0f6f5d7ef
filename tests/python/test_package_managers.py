"""Real package managers against registries on loopback, which the user's settings name."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from registries import BACKEND, PYPROJECT, Registry

from projects import command_line, write


@pytest.fixture
def registry(engine, monkeypatch):
    server = Registry()
    monkeypatch.setenv("PIP_INDEX_URL", f"http://user:password@{server.host}/simple")
    monkeypatch.setenv("npm_config_registry", server.url)
    monkeypatch.setenv("GOPROXY", server.url)
    source = "VERSION = 1\ndef main(): print('tiny', VERSION)\n"
    server.add_wheel("tiny", "1", {"tiny.py": source}, "tiny = tiny:main")
    yield server
    server.close()


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def runs_offline(engine, project, registry, command, setup="auto", **options):
    """Sets up with an empty command, and returns the output of `command` in a later call."""
    options = {"setup": setup, "setup_allow_hosts": ["auto"], **options}
    engine.run(["true"], project, **options)
    assert registry.requests
    registry.requests.clear()
    result = engine.run(command, project, **options)
    assert (result.exit_code, registry.requests) == (0, []), result.stdout + result.stderr
    return result.stdout


PYTHON = {
    "pyproject.toml": PYPROJECT,
    "backend.py": BACKEND,
    "requirements.txt": "tiny==1\n",
    "lib/shop/__init__.py": "def price():\n    return 1\n",
    "tests/test_shop.py": (
        "import shop, tiny\n\n"
        "def test_tiny():\n    assert tiny.VERSION == 1\n\n"
        "def test_price():\n    assert shop.price() == 2\n"
    ),
}
DEARER = {
    "lib/shop/__init__.py": "from shop.cost import price\n",
    "lib/shop/cost.py": "import tiny\n\n\ndef price():\n    return tiny.VERSION + 1\n",
}


@pytest.mark.parametrize("python", ["own", "Debian's"])
def test_the_usual_python_set_up(engine, make_project, registry, monkeypatch, python):
    if python == "own":
        registry.add_pytest()
    else:
        monkeypatch.setenv("PATH", "/usr/bin:/bin")
        registry.add_pytest("/usr/lib/python3/dist-packages")
    project = make_project(PYTHON, "odd name")
    assert runs_offline(engine, project, registry, ["tiny"]) == "tiny 1\n"
    verdict = engine.verify(project, project.diff(DEARER), setup="auto")
    assert (verdict.outcome, verdict.tests.fixed) == (
        "ACCEPTED",
        ["tests/test_shop.py::test_price"],
    )
    assert not registry.requests
    assert verdict.isolation.warm or verdict.isolation.level == "process"

    # There the workspace has another path in each run.
    script = "tiny; python -c 'import shop; print(shop.price())'"
    flags = ["--process-level", "--setup", "auto", "--repo", project]
    assert command_line("run", *flags, "--", "sh", "-c", script).stdout == b"tiny 1\n1\n"


@pytest.mark.parametrize("pip", ["pip", f"{sys.executable} -m pip"])
def test_a_plain_install_leaves_no_copy_of_the_project(engine, make_project, registry, pip):
    if pip != "pip" and sys.prefix != sys.base_prefix:
        pytest.skip("a virtualenv of the host is read-only")
    project = make_project(PYTHON)
    options = {"setup": f"{pip} install -r requirements.txt .", "setup_allow_hosts": ["auto"]}
    runs_offline(engine, project, registry, ["python3", "-c", "import shop._built"], **options)
    verdict = engine.verify(project, project.diff(DEARER), **options)
    assert (verdict.outcome, verdict.tests.fixed) == (
        "ACCEPTED",
        ["tests/test_shop.py::test_price"],
    )


@needs("npm")
def test_the_usual_npm_set_up(engine, make_project, registry):
    files = {
        "index.js": "",
        "cli.js": "#!/usr/bin/env node\nconsole.log(require(process.cwd() + '/node_modules/own'))",
    }
    registry.add_npm_package("tiny", files, bin={"tiny": "cli.js"})
    manifest = {"dependencies": {"tiny": "1", "own": "file:own"}}
    project = make_project(
        {
            "package.json": json.dumps(manifest),
            ".npmrc": "install-links=true\n",
            "own/package.json": '{"name": "own", "version": "1.0.0"}',
            "own/index.js": "module.exports = 'old'",
        }
    )
    assert runs_offline(engine, project, registry, ["tiny"]) == "old\n"
    project.commit({"own/index.js": ("old", "new")})
    assert engine.run(["tiny"], project, setup="auto").stdout == "new\n" and not registry.requests


def also_from_the_users_cache(engine, project, registry, fetch, command):
    runs_offline(engine, project, registry, command)
    assert engine.run(command, project).exit_code != 0
    env = {**os.environ, "LD_PRELOAD": ""}  # rustc crashes with a sanitizer's allocator.
    subprocess.run(fetch, cwd=project, env=env, check=True, capture_output=True)
    result = engine.run(command, project)
    assert result.exit_code == 0, result.stderr


@needs("go")
def test_go_modules(engine, make_project, registry, monkeypatch, tmp_path):
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "modules"))
    sums = registry.add_go_module("example.com/tiny", "package tiny\nconst One = 1\n")
    project = make_project(
        {
            "go.mod": "module example.com/shop\ngo 1.17\nrequire example.com/tiny v1.0.0\n",
            "go.sum": sums,
            "a.go": 'package shop\nimport "example.com/tiny"\nconst One = tiny.One\n',
        }
    )
    fetch = ["go", "mod", "download", "-modcacherw"]
    also_from_the_users_cache(engine, project, registry, fetch, ["go", "build", "./..."])


@needs("cargo")
def test_crates(engine, make_project, registry, monkeypatch, tmp_path):
    mirror = (
        f'source.crates-io.replace-with = "ours"\nsource.ours.registry = "sparse+{registry.url}/"\n'
    )
    write(tmp_path / "cargo", {"config.toml": mirror, "credentials.toml": ""})
    if os.path.basename(os.path.dirname(os.path.dirname(shutil.which("cargo")))) not in (
        ".cargo",
        "usr",
    ):
        pytest.skip("this cargo is found through CARGO_HOME, which the test replaces")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    registry.add_crate("tiny", "pub const ONE: u8 = 1;")
    project = make_project(
        {
            "Cargo.toml": 'package = {name = "shop", version = "1.0.0"}\ndependencies.tiny = "1"',
            "src/lib.rs": "extern crate tiny;\npub use tiny::ONE;\n",
        }
    )
    command = ["sh", "-c", f"cargo check && test ! -e {tmp_path}/cargo/credentials.toml"]
    also_from_the_users_cache(engine, project, registry, ["cargo", "fetch"], command)


@needs("mvn")
def test_maven_repositories(engine, make_project, registry, monkeypatch, tmp_path):
    mirror = f"<mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{registry.url}</url></mirror>"
    write(tmp_path, {"home/.m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    parent = f"<parent>{registry.add_pom('tiny')}</parent><artifactId>shop</artifactId>"
    project = make_project(
        {"pom.xml": f"<project><modelVersion>4.0.0</modelVersion>{parent}</project>"}
    )
    command = ["sh", "-c", f"mvn -q validate && test ! -e {tmp_path}/home/.m2/settings.xml"]
    runs_offline(engine, project, registry, command, setup="mvn -q validate")

    assert engine.run(command, project).exit_code == 1
    monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={tmp_path}/home")
    subprocess.run(["mvn", "-q", "validate"], cwd=project, check=True, capture_output=True)
    assert engine.run(command, project).exit_code == 0
