"""Every shape of repository and project is read, and none is written."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from projects import BREAK, FIX, PROGRAM, SHOP, SOME, STOCK, TARGET, TESTS, command_line, git, write


def files_in(engine, folder, **options):
    return sorted(engine.run(["find", ".", "-type", "f"], folder, **options).stdout.split())


def test_nothing_in_the_repository_is_touched(engine, shop, tmp_path):
    def state():
        return {
            path: (*path.lstat()[1:7], path.lstat().st_ctime_ns) for path in shop.path.rglob("*")
        }

    (tmp_path / "tests.diff").write_bytes(shop.diff({"twin.py": SHOP[STOCK]}))
    write(shop.path, FIX)
    before = state()
    assert engine.verify(shop, test_patch=tmp_path / "tests.diff").tests.fixed == [TARGET]
    assert state() == before


def test_uncommitted_work_has_new_and_deleted_files_but_no_ignored_ones(engine, shop):
    write(shop.path, {"new.py": "X = 1\n", ".env": "private\n", "shop/__init__.py": None})
    diff = engine.check(shop).diff
    assert "b/new.py" in diff and "a/shop/__init__.py" in diff and ".env" not in diff
    assert "./new.py" in files_in(engine, shop, base="WORKTREE")
    assert "./new.py" not in files_in(engine, shop)


def test_line_ends_that_git_converted_are_no_change(engine, shop):
    git(shop.path, "config", "core.autocrlf", "true")
    (shop.path / TESTS).write_bytes(SHOP[TESTS].replace("\n", "\r\n").encode())
    write(shop.path, FIX)
    assert TESTS not in engine.check(shop).diff


def test_each_commit_shows_exactly_its_own_files(engine, make_project, home):
    project = make_project({"a/b/c": "1", "a/d": "2", "e": "3"})
    assert files_in(engine, project) == ["./a/b/c", "./a/d", "./e"]
    shutil.rmtree(project.path / "a/b")
    project.commit({"e": None, "a/b": "now a file"})
    project.commit({"e/f": "now in a folder", "a/d": None})
    assert files_in(engine, project) == ["./a/b", "./e/f"]
    assert files_in(engine, project, base="HEAD~2") == ["./a/b/c", "./a/d", "./e"]


def test_a_folder_in_a_checkout(engine, make_project):
    project = make_project({f"apps/shop/{name}": text for name, text in SHOP.items()})
    from_root = project.diff({f"apps/shop/{STOCK}": BREAK[STOCK]})
    for patch in (from_root, from_root.replace(b"/apps/shop/", b"/")):
        verdict = engine.verify(project.path / "apps/shop", patch)
        assert (verdict.tests.broken, verdict.findings[0].path) == ([SOME], TESTS)


def as_plain_folder(shop):
    shutil.rmtree(shop.path / ".git")
    return shop.path


def without_a_commit(shop):
    git(as_plain_folder(shop), "init", "-q")
    return shop.path


def as_untracked_folder(shop):
    return shutil.copytree(shop.path, shop.path / "inner", ignore=shutil.ignore_patterns(".git"))


def as_linked_worktree(shop):
    git(shop.path, "worktree", "add", "-q", "../linked")
    git(shop.path, "config", "extensions.worktreeConfig", "true")
    return shop.path.parent / "linked"


def as_sha256(shop):
    git(as_plain_folder(shop), "init", "-q", "--object-format=sha256")
    shop.commit({})
    write(shop.path, BREAK)
    return shop.path


def cloned(*options, name="clone"):
    def clone(shop):
        git(shop.path, "config", "uploadpack.allowFilter", "true")
        source = shop.path if "--shared" in options else shop.path.as_uri()
        git(shop.path.parent, "clone", "-q", *options, source, name)
        return shop.path.parent / name

    return clone


@pytest.mark.parametrize(
    "reshape",
    [
        as_plain_folder,
        without_a_commit,
        as_untracked_folder,
        as_linked_worktree,
        as_sha256,
        cloned("--bare"),
        cloned("--depth=1"),
        cloned("--shared"),
        cloned("--filter=blob:none"),
        cloned(name="größe, form: a\\b 'c'"),
    ],
)
def test_shapes_of_repository(engine, shop, reshape):
    patch = shop.diff(FIX)
    assert engine.verify(reshape(shop), patch).tests.fixed == [TARGET]


def test_a_plain_folder_hides_what_it_ignores_and_shows_each_edit(engine, shop):
    folder = as_plain_folder(shop)
    for text in ("one", "two"):
        write(folder, {".env": "private", "note": text})
        assert engine.run(["sh", "-c", "cat note .env"], folder).stdout == text


def test_submodules_are_there(engine, shop, make_project):
    git(
        shop.path,
        "submodule",
        "add",
        "-q",
        make_project({"inner.txt": "x"}, "library").path,
        "vendor",
    )
    shop.commit({})
    assert "./vendor/inner.txt" in files_in(engine, shop)


def test_an_uninstalled_src_layout_needs_no_settings(engine, make_project):
    project = make_project(
        {"src/shop/__init__.py": "", f"src/{STOCK}": SHOP[STOCK], TESTS: SHOP[TESTS]}
    )
    assert engine.verify(project, project.diff({f"src/{STOCK}": FIX[STOCK]})).tests.fixed == [
        TARGET
    ]


def test_an_editable_install_sees_the_patch_and_a_copy_is_noticed(
    engine, make_project, make_virtualenv
):
    files = {
        ".gitignore": ".venv\n",
        "lib/shop/__init__.py": "",
        f"lib/{STOCK}": SHOP[STOCK],
        TESTS: SHOP[TESTS],
    }
    project = make_project(files)
    patch = project.diff({f"lib/{STOCK}": BREAK[STOCK]})
    packages = make_virtualenv(project.path / ".venv")
    (packages / "shop.pth").write_text(f"{project.path}/lib\n")
    assert engine.verify(project, patch).tests.broken == [SOME]

    shutil.copytree(project.path / "lib/shop", packages / "shop")
    verdict = engine.verify(project, patch)
    assert verdict.outcome == "INCONCLUSIVE" and "site-packages/shop" in verdict.feedback


def test_a_dependency_folder_takes_writes_that_do_not_last(engine, shop, make_virtualenv):
    make_virtualenv(shop.path / ".venv")
    assert (
        engine.run(["sh", "-c", "echo x >> .venv/pyvenv.cfg && touch .venv/new"], shop).exit_code
        == 0
    )
    assert not (shop.path / ".venv/new").exists()
    assert engine.check(shop, edits=[{"path": ".venv/lib/evil.pth", "text": "x"}]).failure == "EDIT"


def test_links_in_a_repository_do_not_lead_to_the_host(engine, shop, tmp_path):
    write(tmp_path, {"private/key": "private"})
    for name in ("node_modules", "link"):
        (shop.path / name).symlink_to(tmp_path / "private")
    shop.commit({})
    for base in ("HEAD", "HEAD~1"):
        assert engine.run(["cat", "node_modules/key", "link/key"], shop, base=base).stdout == ""


@pytest.mark.parametrize("committed", [True, False])
def test_a_made_up_environment_does_not_lead_to_the_host(engine, shop, tmp_path, committed):
    """Read as text, the link to the interpreter names the private folder."""
    write(tmp_path, {"private/key": "private"})
    write(shop.path, {"e/pyvenv.cfg": "", "e/lib/k": "", "e/bin/k": "", "e/x/y/z/k": ""})
    for link, target in {
        "d": "x/y/z",
        "private": os.path.realpath(sys.executable),
        "bin/python3": "../d/../../../private",
    }.items():
        (shop.path / "e" / link).symlink_to(target)
    if committed:
        shop.commit({})
    result = engine.run(["sh", "-c", f"e/bin/python3 -V; cat {tmp_path}/private/key"], shop)
    assert "private" not in result.stdout and result.exit_code == 1


@pytest.mark.parametrize("name", ["deploy.py", "other/node_modules/tool/cli"])
def test_naming_a_file_of_the_host_does_not_show_it(engine, shop, tmp_path, name):
    write(tmp_path, {name: f"#!{sys.executable}\nprint('private')\n"})
    (tmp_path / name).chmod(0o755)
    assert engine.run([tmp_path / name], shop).exit_code == 127


def test_a_generated_version_module_is_there(engine, shop):
    shop.commit({".gitignore": "_version.py\nversion.py\n"})
    write(
        shop.path,
        {
            "shop/_version.py": "# file generated by setuptools-scm\n",
            "shop/version.py": "KEY = 1\n",
        },
    )
    assert [name for name in files_in(engine, shop) if "version" in name] == ["./shop/_version.py"]


def test_tests_that_need_git_get_one_commit_and_no_history(engine, shop):
    ask = "subprocess.check_output(['git', 'rev-list', '--all', '--count'])"
    shop.commit(
        {"tests/test_git.py": f"import subprocess\ndef test_it(): assert int({ask}) == 1\n"}
    )
    assert engine.verify(shop, shop.diff(FIX)).tests.failed == 0
    script = "echo >> shop/stock.py; git status --short; git fsck --strict"
    result = engine.run(["sh", "-ec", script], shop, base="HEAD~1")
    assert (result.stdout, result.exit_code) == (" M shop/stock.py\n", 0)
    assert engine.run(["test", "-e", ".git"], shop, base="HEAD~1").exit_code == 1


def test_processes_share_a_cache(shop, tmp_path):
    (tmp_path / "fix.diff").write_bytes(shop.diff(FIX))
    command = [PROGRAM, "verify", "--repo", shop.path, tmp_path / "fix.diff"]
    env = {**os.environ, "PATCHVET_HOME": str(tmp_path / "home")}
    running = [subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [process.wait(120) for process in running] == [0] * 4


IN_LIB = {"lib/shop/__init__.py": "", f"lib/{STOCK}": SHOP[STOCK], TESTS: SHOP[TESTS]}
FINDER = """\
import importlib.util, sys
MAPPING = {{"shop": {folder!r}}}
class Finder:
    def find_spec(name, *_):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


def test_an_older_pytest_places_failures_in_bytecode_from_another_workspace(shop):
    if command_line("run", "--repo", shop, "--process-level", "--", "true").returncode == 125:
        pytest.skip("this host has no process level")
    options = ["--json", "--process-level", "--test-command", "/usr/bin/python3 -m pytest"]
    ran = command_line("verify", "--repo", shop, *options, "-", stdin=shop.diff(BREAK))
    assert f"{TESTS}:7" in json.loads(ran.stdout)["feedback"]


@pytest.mark.parametrize("level", [[], ["--process-level"]])
@pytest.mark.parametrize("by_finder", [False, True])
def test_an_editable_install_outside_the_checkout_sees_the_patch(
    engine, make_project, make_virtualenv, tmp_path, level, by_finder
):
    project = make_project(IN_LIB, "größe a\\b")
    packages = make_virtualenv(tmp_path / "outside")
    finder = FINDER.format(folder=f"{project.path}/lib/shop")
    line = "import __editable___shop_finder" if by_finder else f"{project.path}/lib"
    write(packages, {"shop.pth": line + "\n", "__editable___shop_finder.py": finder})
    if command_line("run", "--repo", project, *level, "--", "true").returncode == 125:
        pytest.skip("this host has no process level")
    options = ["--test-command", f"{tmp_path}/outside/bin/python -m pytest", "--select", SOME]
    patch = project.diff({f"lib/{STOCK}": BREAK[STOCK]})
    ran = command_line("verify", "--repo", project, "--json", *level, *options, "-", stdin=patch)
    verdict = json.loads(ran.stdout)
    assert verdict["tests"]["broken"] == [SOME], verdict["feedback"]
    assert f"{TESTS}:7" in verdict["feedback"]


def test_code_off_the_import_path_is_found_or_concludes_nothing(engine, make_project):
    """As in a linked worktree, where the editable install is of the main checkout."""
    project = make_project({**IN_LIB, "tests/test_fine.py": "def test_fine(): pass\n"})
    patch = project.diff({f"lib/{STOCK}": BREAK[STOCK]})
    assert engine.verify(project, patch).tests.broken == [SOME]

    project.commit({"lib/shop/__init__.py": None})
    verdict = engine.verify(project, patch)
    assert verdict.outcome == "INCONCLUSIVE" and "No module named 'shop'" in verdict.feedback


def test_a_package_of_a_monorepo_is_judged_with_its_sibling(engine, make_project):
    project = make_project(
        {
            "pytest.ini": "[pytest]\npythonpath = libs\n",
            f"libs/{STOCK}": SHOP[STOCK],
            f"apps/till/{TESTS}": SHOP[TESTS],
        }
    )
    patch = project.diff({f"libs/{STOCK}": FIX[STOCK]})
    verdict = engine.verify(project.path / "apps/till", patch, require=[TARGET])
    assert verdict.tests.fixed == [f"apps/till/{TARGET}"]


def test_tests_run_on_the_code_of_a_submodule(engine, make_project):
    library = make_project({"stock.py": SHOP[STOCK]}, "library")
    project = make_project({TESTS: SHOP[TESTS].replace("shop.stock", "till"), "till.py": ""})
    git(project.path, "submodule", "add", "-q", library.path, "shop")
    project.commit({})
    edit = {"path": "till.py", "text": "from shop.stock import take\n"}
    assert SOME in engine.verify(project, edits=[edit]).tests.fixed
