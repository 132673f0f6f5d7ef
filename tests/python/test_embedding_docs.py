"""Runs the programs on the pages about embedding, and the examples."""

import json
import os
import re
import subprocess
import sys

import pytest
from embedding import BUILD, McpClient, node_command, search_checkout

from projects import PROGRAM, ROOT


def programs(page, language):
    """Each with the output that the page shows after it, or None."""
    text = (ROOT / "docs/guides" / page).read_text()
    found = re.findall(rf"^```{language}\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", text, re.S | re.M)
    assert found
    return [
        pytest.param(code, shown or None, id=f"{page}-{number}")
        for number, (code, shown) in enumerate(found, 1)
    ]


@pytest.fixture
def search(engine, tmp_path):
    return search_checkout(tmp_path)


def output_of(folder, *command):
    env = {**os.environ, "PYTHONPATH": str(ROOT / "bindings/python")}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("code", "shown"), programs("python.md", "python"))
def test_python(search, tmp_path, monkeypatch, code, shown):
    if "report" in code:
        monkeypatch.setenv("PATCHVET_HOME", str(tmp_path / "home"))
    (tmp_path / "main.py").write_text(code)
    assert output_of(search, sys.executable, tmp_path / "main.py") == shown


@pytest.mark.parametrize(("code", "shown"), programs("node.md", "js"))
def test_node(search, tmp_path, code, shown):
    (tmp_path / "main.mjs").write_text(code)
    assert output_of(search, *node_command(tmp_path), tmp_path / "main.mjs") == shown


@pytest.mark.parametrize(("code", "shown"), programs("embedding.md", "c"))
def test_c(search, tmp_path, code, shown):
    (tmp_path / "main.c").write_text(code)
    flags = [f"-I{ROOT}/capi/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lpatchvet"]
    output_of(tmp_path, "cc", "-Wall", "-Werror", "main.c", *flags)
    assert json.loads(output_of(search, tmp_path / "a.out"))["outcome"] == "ACCEPTED"


@pytest.mark.parametrize(("code", "shown"), programs("embedding.md", "cpp"))
def test_cpp(search, code, shown):
    assert (BUILD / "tests/embedding_page.cc").read_text() == code, "build the tests again"
    assert output_of(search, BUILD / "tests/embedding_page") == shown


@pytest.mark.parametrize(("code", "shown"), programs("agents.md", "json"))
def test_the_mcp_setting_serves_the_tools_of_the_table(search, code, shown):
    setting = json.loads(code)["mcpServers"]["patchvet"]
    assert [setting["command"], setting["args"][0]] == [os.path.basename(PROGRAM), "mcp"]
    with McpClient(*setting["args"][1:], cwd=search) as client:
        tools = client.ask("tools/list")["result"]["tools"]
    rows = re.findall(
        r"^\| `(\w+)` \| (.*?) \|", (ROOT / "docs/guides/agents.md").read_text(), re.M
    )
    assert {name: set(re.findall(r"`(\w+)`", cell)) for name, cell in rows} == {
        tool["name"]: set(tool["inputSchema"]["properties"]) for tool in tools
    }


def test_the_agent_loop(engine, tmp_path):
    diff = output_of(tmp_path, sys.executable, ROOT / "examples/python/agent_loop.py")
    assert "+    words = query.casefold().split()" in diff
