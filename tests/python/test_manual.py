"""The README and the manual: their commands, their settings and their links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from projects import FIX, PROGRAM, ROOT, TARGET, command_line

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [text for kind, text in FENCED.findall(page.read_text()) if kind == language]


def commands(page):
    """Each call of the command line, as its arguments."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^|[|&] |=\S+ )(?:scripts/)?patchvet (.*)", line):
                words = shlex.split(found[1], comments=True)
                ends = [at for at, word in enumerate(words) if word in ("|", ">", "&", "&&")]
                yield words[: min(ends, default=None)]


def test_the_readmes_commands_on_the_example_give_what_it_shows(engine, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    on_the_example = [words for words in commands(README) if "examples/search" in words]
    done = [command_line(*words, cwd=tmp_path) for words in on_the_example]
    assert [each.returncode for each in done] == [1, 0, 0]

    def steady(text):
        return re.sub(r"in [\d.]+s|^  run .*\n", "", text, flags=re.MULTILINE).strip()

    assert steady(done[0].stdout.decode()) == steady(blocks(README, "")[0])


def test_the_readmes_commands_work_in_a_project_of_ones_own(shop):
    (shop.path / "reply.md").write_bytes(shop.diff(FIX))
    shop.commit({"Makefile": "lint:\n\ttest -f reply.md\n"})
    own = [words for words in commands(README) if "examples/search" not in words]
    # In this order: `apply` makes the uncommitted work that a bare `verify` judges.
    own.sort(key=lambda words: ("apply" in words) + 2 * (words == ["verify"]))
    assert len(own) > 5
    for words in own:
        if "--setup" not in words:  # It needs a registry.
            arguments = [TARGET if "::" in word else word for word in words]
            done = command_line(*arguments, cwd=shop.path)
            assert done.returncode == 0, (words, done.stdout, done.stderr)


def test_the_readmes_python_runs(shop):
    code = f"reply = {shop.diff(FIX)!r}\n{blocks(README, 'python')[0]}\nprint(verdict.outcome)"
    code = re.sub(r"tests/test_a.py::\w+", TARGET, code)
    env = {**os.environ, "PYTHONPATH": str(ROOT / "bindings/python")}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=shop.path, env=env)
    assert printed == b"ACCEPTED\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_every_command_has_the_flags_that_a_page_gives_it(page):
    for words in commands(page):
        own = words[: words.index("--")] if "--" in words else words
        name = own[: 2 if len(own) > 1 and own[1].isalpha() else 1]
        helped = subprocess.run([PROGRAM, *name, "--help"], capture_output=True, text=True)
        assert helped.returncode == 0 and f" {name[0]}" in helped.stdout, words
        known = set(re.findall(r"--[\w-]+", helped.stdout))
        assert {word.partition("=")[0] for word in own if word.startswith("--")} <= known, words


def test_the_generated_reference_is_current_and_has_every_flag():
    subprocess.run([sys.executable, ROOT / "scripts/generate_reference.py", "--check"], check=True)
    reference = (ROOT / "docs/reference/commands.md").read_text()
    names = re.findall(r"^## (\w+)$", reference, re.MULTILINE)
    assert {"verify", "serve", "cache"} <= set(names)
    for name in names:
        helped = command_line(name, "--help").stdout.decode()
        flags = re.findall(r"^  (?:-\w,)?(--[\w-]+)", helped, re.MULTILINE)
        assert [flag for flag in flags if flag not in reference] == ["--help"]


def test_the_pages_of_the_ecosystems_have_the_same_headings():
    folders = {path.name for path in (ROOT / "src/ecosystems").iterdir() if path.is_dir()}
    pages = [ROOT / f"docs/ecosystems/{name}.md" for name in folders - {"shell"}]
    headings = {tuple(re.findall(r"^## .*", page.read_text(), re.MULTILINE)) for page in pages}
    assert len(headings) == 1


def test_every_sample_of_a_projects_settings_is_taken(shop, tmp_path):
    # These pages are on other files: those of the service, and of data sets.
    others = ("service.md", "webhooks.md", "queues.md", "evaluation.md")
    samples = [text for page in PAGES if page.name not in others for text in blocks(page, "toml")]
    assert len(samples) > 10
    shop.commit({"security/osv/none.json": "{}\n"})
    for sample in samples:
        (tmp_path / "sample.toml").write_text(sample.replace("/opt/toolchain", "/usr/share"))
        done = command_line("check", "--repo", shop, "--config", tmp_path / "sample.toml", "-")
        assert done.returncode == 1 and b"EDIT" in done.stdout, (sample, done.stderr)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached, broken = {README}, []
    for page in PAGES:
        prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
            path, _, anchor = link.partition("#")
            target = Path(os.path.normpath(page.parent / path)) if path else page
            reached.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == [] and set(PAGES) <= reached
