"""`mcp`: what confines the agent, and bad messages. tests/mcp has the tests with the SDK."""

import json
import signal
import uuid

import pytest
from embedding import McpClient

from projects import (
    FIX,
    HARMLESS,
    SHOP,
    STOCK,
    TARGET,
    command_line,
    eventually,
    git,
    processes_with,
    write,
)

SECRET = "TOKEN=for-nobody"


def text_of(result):
    return result["content"][0]["text"]


def test_no_argument_loosens_the_flags(shop):
    with McpClient("--repo", shop, "--require", TARGET, "--timeout", "20s") as client:
        for name in ("repo", "base", "test_command", "read_only", "env", "allow_hosts", "config"):
            for tool, more in (("verify", {}), ("run", {"command": ["true"]})):
                refused = client.call(tool, **{name: "x"}, **more)
                assert refused["isError"] and f"no argument `{name}`" in text_of(refused)
        unfixed = client.call("verify", patch=shop.diff(HARMLESS).decode(), require=[])
        assert unfixed["structuredContent"]["tests"]["blocking"] == [TARGET]
        brief = client.call("run", command=["sleep", "10"], timeout=0.1)
        assert brief["structuredContent"]["stopped_by"] == "TIMEOUT"
    with McpClient("--repo", shop, "--timeout", "100ms") as client:
        capped = client.call("run", command=["sleep", "10"], timeout=60)
        assert capped["structuredContent"]["stopped_by"] == "TIMEOUT"


def test_apply_writes_only_what_the_agent_may_see(engine, make_project, tmp_path):
    outside = tmp_path / "outside"
    write(outside, {"note": SECRET})
    files = {f"app/{name}": text for name, text in SHOP.items()}
    project = make_project({**files, "other/a.py": "a = 1\n"})
    app = project.path / "app"
    (app / "link").symlink_to(outside)
    project.commit({})
    write(app, {".env": SECRET, ".venv/pyvenv.cfg": ""})
    forbidden = [
        {"path": "../other/a.py", "text": "a = 2\n"},
        {"path": "other/a.py", "remove": True},
        {"path": "b.py", "rename_from": "other/a.py"},
        {"path": "../../outside/note", "text": ""},
        {"path": str(outside / "note"), "text": ""},
        {"path": "link/note", "text": ""},
        {"path": "link/new", "text": ""},
        {"path": "../.git/hooks/pre-commit", "text": ""},
        {"path": "patchvet.toml", "remove": True},
        {"path": "shop/PATCHVET.toml", "text": ""},
        {"path": ".env", "text": ""},
        {"path": ".env", "replacements": [{"search": "TOKEN=for-somebody", "replace": ""}]},
        {"path": "shown", "rename_from": ".env"},
        {"path": ".venv/lib/first.pth", "text": ""},
        {"path": ".gitignore", "text": ""},
        {"path": ".gitignore", "text": SHOP[".gitignore"] + "!.env\n"},
        {"path": "shop/.gitignore", "text": "!*\n"},
    ]
    with McpClient("--repo", app) as client:
        for edit in forbidden:
            assert client.call("apply", edits=[{"path": "a.txt", "text": ""}, edit])["isError"], (
                edit
            )
        assert git(app, "status", "--porcelain") == b""
        assert [path.read_text() for path in (app / ".env", *outside.iterdir())] == [SECRET] * 2

        seen = client.call("run", command="cat .env link/note; ls")["structuredContent"]
        assert "patchvet.toml" in seen["stdout"]
        more = {"path": ".gitignore", "text": SHOP[".gitignore"] + "*.log\n"}
        assert not client.call("apply", edits=[more, {"path": "shop/new.py", "text": ""}])[
            "isError"
        ]
        assert (app / "shop/new.py").exists()
    assert SECRET not in json.dumps(client.heard)


def test_nothing_of_hidden_tests_reaches_the_agent(shop, tmp_path):
    test = "from shop.stock import take\n\n\ndef test_covert():\n    assert take(7331, 7331) == 0\n"
    hidden = tmp_path / "hidden.diff"
    hidden.write_bytes(shop.diff({"tests/test_covert.py": test}))
    flags = ["--hidden-tests", hidden, "--require", "tests/test_covert.py"]
    with McpClient("--repo", shop, *flags) as client:
        for change, outcome in ((HARMLESS, "REJECTED"), (FIX, "ACCEPTED")):
            verdict = client.call("verify", patch=shop.diff(change).decode())
            assert verdict["structuredContent"]["outcome"] == outcome
        assert client.call("verify", require=["tests/test_cover"])["isError"]
        assert "test_stock.py" in text_of(client.call("run", command="ls -R; cat tests/*"))
    assert any(message.get("method") == "notifications/progress" for message in client.heard)
    assert "covert" not in json.dumps(client.heard) and "7331," not in json.dumps(client.heard)

    in_sight = hidden.rename(shop.path / "hidden.diff")
    refused = command_line("mcp", "--repo", shop, "--hidden-tests", in_sight)
    assert (refused.returncode, b"could read the hidden tests" in refused.stderr) == (2, True)


def test_long_results_are_cut(shop):
    with McpClient("--repo", shop) as client:
        loud = client.call("run", command=["seq", "1000000"])["structuredContent"]
        assert loud["output_truncated"] and len(loud["stdout"]) < 34_000
        edits = [{"path": "long.txt", "text": "é\n" * 50_000}]
        long = client.call("apply", edits=edits, dry_run=True)["structuredContent"]
        assert long["shortened"] and len(long["diff"].encode()) < 17_000


def test_bad_messages_are_answered_and_the_server_goes_on(shop):
    request = b'{"jsonrpc": "2.0", "id": 0, "method": %b}'
    with McpClient("--repo", shop, version=None) as client:
        assert "initialize" in client.ask("tools/list")["error"]["message"]
        unknown = {"io.modelcontextprotocol/protocolVersion": "1999-01-01"}
        assert "2026-07-28" in client.ask("tools/list", _meta=unknown)["error"]["data"]["supported"]
        client.ask("initialize", protocolVersion="2025-11-25")
        for line, code in [
            (b"{", -32700),
            (b'"\xff"', -32700),
            (b"[" * 100_000, -32700),
            (b"[]", -32600),
            (b"7", -32600),
            (b" " * (65 << 20), -32600),
            (request % b"7", -32600),
            (b"\xef\xbb\xbf" + request % b'"resources/list"' + b"\r\n", -32601),
            (request % b'"tools/call"', -32602),
            (request % b'"tools/call", "params": [1]', -32602),
            (request % b'"tools/call", "params": {"name": "run", "arguments": 7}', -32602),
        ]:
            client.send(line)
            assert client.receive()["error"]["code"] == code, line[:80]
        for tool, arguments, named in [
            ("run", {}, "command"),
            ("run", {"command": ["true"], "timeout": "soon"}, "soon"),
            ("check", {"patch": 7}, "patch"),
            ("verify", {"edits": [{"path": STOCK, "txet": ""}]}, "txet"),
            ("apply", {}, "edit"),
        ]:
            refused = client.call(tool, **arguments)
            assert refused["isError"] and named in text_of(refused)
        assert client.ask("ping")["result"] == {}


def test_a_batch_is_answered_as_one(shop):
    params = {"name": "run", "arguments": {"command": ["true"]}}
    batch = [{"id": "a", "method": "tools/call", "params": params}, {"id": "b", "method": "ping"}]
    with McpClient("--repo", shop, version="2025-03-26") as client:
        client.send(json.dumps([{"jsonrpc": "2.0", **part} for part in batch]).encode())
        assert sorted(answer["id"] for answer in client.receive() if "result" in answer) == [
            "a",
            "b",
        ]


@pytest.mark.parametrize("way", ["end of input", "SIGTERM"])
def test_no_command_outlives_the_server(shop, way):
    marker = uuid.uuid4().hex
    with McpClient("--repo", shop) as client:
        command = ["sh", "-c", "sleep 100; :", marker]
        client.start("tools/call", name="run", arguments={"command": command})
        eventually(lambda: processes_with(marker))
        if way == "SIGTERM":
            client.process.terminate()
            client.process.wait(60)
    assert client.process.returncode == (-signal.SIGTERM if way == "SIGTERM" else 0)
    assert processes_with(marker) == []


def test_an_edit_is_judged_together_with_the_working_files(shop):
    def verify(**arguments):
        result = client.call("verify", **arguments)
        assert not result["isError"]
        return result["structuredContent"]

    fix = shop.diff(FIX).decode()
    with McpClient("--repo", shop) as client:
        assert "nothing to judge" in verify()["feedback"]
        write(shop.path, {"shop/__init__.py": "raise OSError\n"})
        assert verify(patch=fix)["outcome"] == "REJECTED"
        assert verify(edits=[{"path": "shop/__init__.py", "text": ""}])["outcome"] == "INCONCLUSIVE"
        write(shop.path, {"shop/__init__.py": "", **FIX})
        edit = {"path": STOCK, "replacements": [{"search": "> held:", "replace": "> held + 0:"}]}
        assert verify(edits=[edit])["evidence"] == verify(patch=fix)["evidence"] == "PROVEN"
