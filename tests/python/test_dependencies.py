"""Dependencies that a patch declares, and those that come from git."""

import pytest
from python_tools import packages, use_uv
from registries import Registry

from projects import FIX, SHOP, STOCK, git

DETECTED = {name: text for name, text in SHOP.items() if name != "patchvet.toml"}


@pytest.fixture
def registry():
    server = Registry()
    yield server
    server.close()


def rules(verdict):
    return {finding.rule for finding in verdict.findings}


def test_a_declared_dependency_is_installed_only_on_request(
    engine, make_project, registry, monkeypatch, tmp_path
):
    monkeypatch.setenv("PIP_INDEX_URL", f"{registry.url}/simple")
    use_uv(monkeypatch, tmp_path / "bin")
    registry.add_pytest()
    registry.add_wheel("tiny", "1", {"tiny.py": "ONE = 1"})
    project = make_project({**DETECTED, "requirements.txt": "pytest\n"})

    def verify(condition, **options):
        change = {
            STOCK: "import tiny\n\n\n" + SHOP[STOCK].replace(">= held", condition),
            "requirements.txt": "pytest\ntiny==1\n",
        }
        patch = project.diff(change)
        return engine.verify(project, patch, setup="auto", read_only=[packages()], **options)

    verdict = verify(">= held + tiny.ONE")
    assert (verdict.outcome, verdict.failure) == ("NEEDS_REVIEW", "DEPENDENCY"), verdict.feedback
    assert "dependency-not-installed" in rules(verdict)
    assert "--install-dependencies" in verdict.feedback
    assert not [path for path in registry.requests if "tiny" in path]

    verdict = verify(">= held + tiny.ONE", install_dependencies=True)
    assert (verdict.outcome, verdict.evidence) == ("NEEDS_REVIEW", "PROVEN")
    assert "dependency-not-installed" not in rules(verdict)
    assert verify(">= tiny.ONE", install_dependencies=True).outcome == "REJECTED"


def test_a_submodule_that_is_not_checked_out_gets_its_flag(engine, make_project, registry):
    library = make_project({"__init__.py": "ONE = 1\n"}, "library")
    git(library.path, "update-server-info")
    for path in (library.path / ".git").rglob("*"):
        if path.is_file():
            registry.pages[f"/{path.relative_to(library.path / '.git')}"] = path.read_bytes()
    registry.pages["/info/refs?service=git-upload-pack"] = registry.pages["/info/refs"]
    project = make_project(
        {
            **SHOP,
            "shop/__init__.py": "from vendored import ONE\n",
            ".gitmodules": f'[submodule "v"]\npath = vendored\nurl = {registry.url}/\n',
        }
    )
    patch = project.diff(FIX)
    commit = git(library.path, "rev-parse", "HEAD").decode().strip()
    git(project.path, "update-index", "--add", "--cacheinfo", f"160000,{commit},vendored")
    git(project.path, "commit", "-qm", "Add a submodule")

    verdict = engine.verify(project, patch, setup="true")
    assert (verdict.outcome, registry.requests) == ("INCONCLUSIVE", [])
    assert f"`--setup-allow-host {registry.host}`" in verdict.feedback
    verdict = engine.verify(project, patch, setup="true", setup_allow_hosts=[registry.host])
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
