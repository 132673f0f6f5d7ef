"""The set-up's layer: when it is made, what it holds, and what happens when it fails."""

import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from registries import Registry

import patchvet
from projects import FIX, SHOP, command_line, write

STAMP = "mkdir deps && cat /proc/sys/kernel/random/uuid > deps/stamp"
SHOW_STAMP = ["cat", "deps/stamp"]


@pytest.fixture
def registry():
    server = Registry()
    server.pages["/data"] = "served"
    yield server
    server.close()


def download(registry):
    script = f"import urllib.request as r; r.urlretrieve('{registry.url}/data', 'data')"
    return f'{sys.executable} -c "{script}"'


def test_it_runs_again_only_when_what_it_reads_changes(engine, make_project):
    settings = '[setup]\ncommand = "sh scripts/get.sh -r lists/all.txt"\ninputs = ["*.cfg"]\n'
    project = make_project(
        {
            "patchvet.toml": settings,
            "scripts/get.sh": STAMP,
            "lists/all.txt": "-r more.txt\r\n",
            "lists/more.txt": "",
            "main.py": "",
        }
    )
    stamps = {engine.run(SHOW_STAMP, project).stdout}
    for change, runs_again in [
        ({"main.py": "x = 1", "README": "a"}, False),
        ({"sub/package-lock.json": "{}"}, True),
        ({"lists/more.txt": "a"}, True),
        ({"scripts/get.sh": STAMP + "\n"}, True),
        ({"sub/a.cfg": ""}, True),
        ({"main.py": None}, False),
    ]:
        project.commit(change)
        stamp = engine.run(SHOW_STAMP, project).stdout
        assert stamp and (stamp not in stamps) == runs_again, change
        stamps.add(stamp)
    assert engine.run(SHOW_STAMP, project, setup="none").exit_code == 1


def test_processes_that_start_together_share_one_run(engine, make_project, registry):
    project = make_project({"a": ""})
    flags = ["--setup", download(registry), "--setup-allow-host", registry.host, "--repo", project]
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: command_line("run", *flags, "--", "cat", "data"), range(3)))
    assert [run.stdout for run in runs] == [b"served"] * 3
    assert registry.requests == ["/data"]


def test_tracked_files_win_and_runs_leave_nothing(engine, make_project):
    script = f"{STAMP}; echo setup | tee kept later; rm gone"
    project = make_project({"kept": "base\n", "gone": "base\n", "get.sh": script})

    def run(script):
        return engine.run(["sh", "-c", script], project, setup="sh get.sh").stdout

    stamp = run("cat deps/stamp")
    assert run("cat kept gone later; rm deps/stamp; touch deps/new") == "base\nbase\nsetup\n"
    project.commit({"later": "tracked\n", "kept": None})
    assert run("cat later deps/*; ls kept") == "tracked\n" + stamp


def test_what_is_copied_or_built_from_the_source_does_not_go_stale(engine, make_project):
    project = make_project({"src/a.ts": "1", "tool.py": "one", "lib.py": ""})
    setup = "mkdir dist copy && cp src/a.ts dist/a.js && cp t*.py copy && echo theirs > copy/b.py"
    assert engine.run(["test", "-e", "dist"], project, setup=setup).exit_code == 1
    project.commit({"tool.py": "two "})
    assert (
        engine.run(["cat", "copy/tool.py", "copy/b.py"], project, setup=setup).stdout
        == "two theirs\n"
    )


def test_a_failure_says_why_and_is_not_kept(engine, shop, registry):
    setup = f"echo $TOKEN; {download(registry)}"
    verdict = engine.verify(shop, shop.diff(FIX), setup=setup, env=["TOKEN=a-long-secret"])
    assert (verdict.outcome, verdict.failure) == ("INCONCLUSIVE", "ENVIRONMENT")
    assert "URLError" in verdict.feedback and "--setup-allow-host" in verdict.feedback
    assert "a-long-secret" not in repr(verdict)

    # The tests' hosts are not the set-up's, and the other way round.
    denied = command_line(
        "run", "--repo", shop, "--setup", setup, "--allow-host", registry.host, "--", "true"
    )
    assert denied.returncode == 125 and not registry.requests
    fetch = ["sh", "-c", f"cat data && {download(registry)}"]
    result = engine.run(fetch, shop, setup=setup, setup_allow_hosts=[registry.host])
    assert (result.stdout, result.exit_code, registry.requests) == ("served", 1, ["/data"])


def test_it_has_a_time_limit_of_its_own(engine, make_project):
    project = make_project({"patchvet.toml": '[setup]\ncommand = "sleep 60"\ntimeout = "100ms"\n'})
    with pytest.raises(patchvet.UnavailableError, match="did not end within"):
        engine.run(["true"], project)


def test_no_exec_binds_the_command_and_not_the_set_up(engine, make_project):
    result = engine.run(
        ["sh", "-c", "read s < deps/stamp && echo read; cat a"],
        make_project({"a": "ran"}),
        setup=STAMP,
        no_exec=True,
    )
    assert result.stdout == "read\n"


def test_a_link_in_the_layer_shows_nothing_of_the_host(
    engine, make_project, make_virtualenv, tmp_path
):
    (make_virtualenv(tmp_path / "private") / "secret.py").write_text("")
    setup = (
        f"mkdir -p .venv/bin && ln -s {tmp_path}/private/bin/python3 .venv/bin/python3 && "
        f"touch .venv/pyvenv.cfg && ln -s {tmp_path}/private venv"
    )
    script = f"import os; print(os.path.exists('{tmp_path}/private'))"
    assert (
        engine.run(["python3", "-c", script], make_project({"a": ""}), setup=setup).stdout
        == "False\n"
    )


def test_the_layer_replaces_a_dependency_folder_only_if_it_has_one(engine, make_project):
    project = make_project(
        {".gitignore": "node_modules\n", "package.json": "{}", "p/package.json": "{}"}
    )
    write(project, {"node_modules/a": "host ", "p/node_modules/a": "nested"})
    show = ["sh", "-c", "cat node_modules/a p/node_modules/a"]
    assert (
        engine.run(show, project).stdout
        == engine.run(show, project, setup=STAMP).stdout
        == "host nested"
    )
    setup = "mkdir node_modules && printf 'layer ' > node_modules/a"
    assert engine.run(show, project, setup=setup).stdout == "layer nested"


def test_the_gates_see_what_is_installed(engine, make_project):
    project = make_project({"package.json": "{}", "a.js": "", "requirements.txt": "", "a.py": ""})
    patch = project.diff({"a.js": "require('tiny-js');\n", "a.py": "import tiny_py\n"})

    def blamed(setup):
        findings = engine.check(project, patch, setup=setup).findings
        return sorted(finding.path for finding in findings if finding.failure == "DEPENDENCY")

    assert blamed("none") == ["a.js", "a.py"]
    install = "python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; touch tiny_py.py"
    assert blamed(f"mkdir -p node_modules/tiny-js; {install}") == []


def test_missing_dependencies_bring_the_offer(engine, shop):
    shop.commit({"requirements.txt": "absent\n", "tests/conftest.py": "import absent\n"})
    verdict = engine.verify(shop, shop.diff(FIX))
    assert verdict.outcome == "INCONCLUSIVE"
    assert "--setup auto" in verdict.feedback and "-r requirements.txt" in verdict.feedback


GET = "mkdir deps && grep -v broken requirements.txt > deps/list"
NEEDS_TWO = {
    "tests/test_list.py": "def test_two():\n    assert 'two' in open('deps/list').read()\n"
}


def with_setup(make_project, more=""):
    settings = f'{SHOP["patchvet.toml"]}[setup]\ncommand = "sh get.sh"\n{more}'
    return make_project(
        {
            **SHOP,
            **NEEDS_TWO,
            "patchvet.toml": settings,
            "get.sh": GET,
            "requirements.txt": "# one\n",
        }
    )


def test_a_patch_gets_no_layer_by_default(engine, make_project):
    project = with_setup(make_project)
    verdict = engine.verify(project, project.diff({"requirements.txt": "# two\n"}))
    assert verdict.tests.fixed == [] and "setup-not-repeated" in [f.rule for f in verdict.findings]
    verdict = engine.verify(project, project.diff({"get.sh": "exit 1\n"}))
    assert verdict.outcome == "NEEDS_REVIEW"


def test_a_patch_gets_a_layer_that_is_its_own(engine, make_project):
    project = with_setup(make_project, "for_patches = true\n")
    verdict = engine.verify(project, project.diff({"requirements.txt": "# two\n"}))
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", ["tests/test_list.py::test_two"])
    assert engine.run(["cat", "deps/list"], project).stdout == "# one\n"
    verdict = engine.verify(project, project.diff({"requirements.txt": "# broken\n"}))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "DEPENDENCY")


def test_an_image_brings_its_programs_and_variables(engine, make_project, tmp_path):
    if engine.run(["true"], tmp_path).isolation.level != "namespaces":
        pytest.skip("this host lacks the namespaces that an image needs")
    root, image = tmp_path / "root", tmp_path / "image"
    programs = ["/bin/sh", "/bin/mkdir"]
    needed = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
    for path in {
        *programs,
        *(word for word in needed.split() if word[0] == "/" and word[-1] != ":"),
    }:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    write(root, {"opt/real/greet": "#!/bin/sh\necho $GREETING\n", "usr/share/a": ""})
    (root / "opt/real/greet").chmod(0o755)
    (root / "opt/tools").symlink_to("/opt/real")
    image.mkdir()
    with tarfile.open(image / "layer.tar", "w") as layer:
        layer.add(root, ".")
    digest = hashlib.sha256((image / "layer.tar").read_bytes()).hexdigest()
    manifest = [{"Config": "config.json", "Layers": ["layer.tar"]}]
    config = {
        "rootfs": {"diff_ids": [f"sha256:{digest}"]},
        "config": {"Env": ["PATH=/opt/tools:/bin", "GREETING=hello"]},
    }
    write(image, {"manifest.json": json.dumps(manifest), "config.json": json.dumps(config)})

    project = make_project({"a.py": ""})
    script = f"read said < deps/said; echo $said; greet; test -e {sys.executable} # python3"
    result = engine.run(
        ["sh", "-c", script], project, rootfs=image, setup="mkdir deps; greet > deps/said"
    )
    assert (result.stdout, result.exit_code) == ("hello\nhello\n", 1)
    assert engine.run(["greet"], project, rootfs=image, env={"GREETING": "mine"}).stdout == "mine\n"


def test_a_workspace_has_the_layer_and_cannot_change_it(engine, make_project):
    project = make_project({"patchvet.toml": f'[setup]\ncommand = "{STAMP}"\n'})
    stamp = engine.run(SHOW_STAMP, project).stdout
    with engine.workspace(project) as scratch:
        assert scratch.run(SHOW_STAMP).stdout == stamp != ""
        assert not scratch.diff()
        scratch.run(["sh", "-c", "echo mine > deps/stamp"])
        assert scratch.run(SHOW_STAMP).stdout == "mine\n"
    assert engine.run(SHOW_STAMP, project).stdout == stamp
