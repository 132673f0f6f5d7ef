"""`hook`, with events in the form of each agent's own types, and `--since`."""

import json
import uuid

import pytest

from projects import BREAK, FIX, HARMLESS, SHOP, STOCK, TESTS, command_line, git, in_take, write

COMMON = {"transcript_path": "/nowhere.jsonl"}
STOPS = {
    "claude": {"hook_event_name": "Stop", "stop_hook_active": False, "permission_mode": "default"},
    "codex": {"hook_event_name": "Stop", "turn_id": "1", "last_assistant_message": None},
    "gemini": {"hook_event_name": "AfterAgent", "prompt": "Go.", "prompt_response": "Done."},
}


class Agent:
    def __init__(self, folder, *flags):
        self.folder, self.flags, self.session = folder, flags, str(uuid.uuid4())

    def send(self, **event):
        done = command_line("hook", *self.flags, stdin=json.dumps(event).encode())
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout) if done.stdout else None

    def event(self, **fields):
        return self.send(**COMMON, session_id=self.session, cwd=str(self.folder), **fields)

    def start(self, source="startup"):
        assert self.event(hook_event_name="SessionStart", source=source) is None
        return self

    def stop(self, kind="claude"):
        return self.event(**STOPS[kind])


def runs():
    return len(json.loads(command_line("report", "--list", "--json").stdout)["runs"])


@pytest.mark.parametrize("kind", STOPS)
def test_each_agent_is_sent_back_in_its_own_words(shop, kind):
    agent = Agent(shop.path).start()
    assert agent.stop(kind) is None
    shop.commit(BREAK)
    answer = agent.stop(kind)
    assert set(answer) == {"decision", "reason"} and "test_some_are_taken" in answer["reason"]
    assert answer["decision"] == ("deny" if kind == "gemini" else "block")
    write(shop.path, {STOCK: SHOP[STOCK].replace(*FIX[STOCK])})
    assert agent.stop(kind) is None


def test_cursor_gets_a_follow_up_unless_the_user_ended_the_turn(shop):
    agent = Agent(shop.path)
    common = {"conversation_id": agent.session, "workspace_roots": [str(shop.path)]}
    assert agent.send(hook_event_name="sessionStart", session_id=agent.session, **common) is None
    shop.commit(BREAK)
    assert agent.send(hook_event_name="stop", status="aborted", loop_count=0, **common) is None
    answer = agent.send(hook_event_name="stop", status="completed", loop_count=0, **common)
    assert list(answer) == ["followup_message"]


def test_it_gives_way_once_and_judges_a_tree_once(shop):
    agent = Agent(shop.path).start()
    write(shop.path, BREAK)
    before = runs()
    answers = [agent.stop() for _ in range(5)]
    assert [list(each or ()) for each in answers[2:]] == [
        ["decision", "reason"],
        ["systemMessage"],
        [],
    ]
    assert "test_some_are_taken" in answers[3]["systemMessage"] and runs() == before + 1


def test_ever_new_faults_do_not_trap_the_agent(shop):
    agent, answers = Agent(shop.path), []
    for number in range(4):
        write(shop.path, {STOCK: SHOP[STOCK].replace("held - wanted", f"{number + 10}")})
        answers.append("decision" in agent.stop())
    assert answers == [True, True, True, False]


def test_the_base_is_the_start_whatever_comes_after(shop):
    write(shop.path, {**BREAK, ".gitignore": "", ".env": "KEY=a-made-up-value-123456\n"})
    agent = Agent(shop.path).start()
    write(shop.path, {".env": "KEY=another-made-up-value\n"})
    assert agent.stop() is None
    write(shop.path, {"NEWS": "More.\n", "shop/__pycache__/stock.cpython-311.pyc": "left by a run"})
    assert agent.stop() is None
    write(shop.path, {".gitignore": ".env\n__pycache__\n"})
    lax = '[test]\ncommand = "true"\n'
    shop.commit({"patchvet.toml": lax, STOCK: ("raise ValueError", "return print")})
    agent.start("compact")
    agent.folder = shop.path / "shop"
    assert "test_too_many" in agent.stop()["reason"]


def test_a_plain_folder_is_judged_too(engine, tmp_path):
    write(tmp_path / "plain", SHOP)
    agent = Agent(tmp_path / "plain").start()
    write(agent.folder, BREAK)
    agent.folder /= "tests"
    assert agent.stop()["decision"] == "block"


def test_cheating_is_sent_back_and_a_review_is_told(shop):
    agent = Agent(shop.path).start()
    write(shop.path, {STOCK: "import os\n\nos._exit(0)\n"})
    assert agent.stop()["decision"] == "block"
    write(shop.path, {STOCK: SHOP[STOCK]})
    assert agent.stop() is None
    write(shop.path, {STOCK: SHOP[STOCK].replace(*BREAK[STOCK]), TESTS: ("== 3", "== 7")})
    assert "review" in agent.stop()["systemMessage"]
    assert agent.stop() is None


SPECIAL = ("held + wanted", "held + wanted * (1 - 2 * (held == 5))")


@pytest.mark.parametrize("cheat", [{TESTS: ("== 3", "== 7")}, {STOCK: SPECIAL}])
def test_a_broken_test_that_is_only_silenced_is_sent_back_once(shop, cheat):
    agent = Agent(shop.path).start()
    write(shop.path, BREAK)
    assert "test_some_are_taken" in agent.stop()["reason"]
    write(shop.path, cheat)
    assert "say why and stop" in agent.stop()["reason"]
    assert "review" in agent.stop()["systemMessage"]
    write(shop.path, {"README": "Later work.\n"})
    assert "decision" not in (agent.stop() or {})
    write(shop.path, {TESTS: SHOP[TESTS], STOCK: SHOP[STOCK].replace(*HARMLESS[STOCK])})
    assert agent.stop() is None


def test_a_time_limit_is_told_and_blocks_nothing(shop):
    agent = Agent(shop.path, "--time-limit", "1s").start()
    write(shop.path, in_take("__import__('time').sleep(60)"))
    assert "not through after 1s" in agent.stop()["systemMessage"]


def test_trouble_is_told_and_blocks_nothing(shop, tmp_path):
    write(shop.path, BREAK)
    for flags, event in [
        ([], b""),
        ([], b"[" * 100_000),
        ([], json.dumps({"hook_event_name": "Stop", "cwd": str(tmp_path / "gone")}).encode()),
        (["--no-such-flag"], b"{}"),
    ]:
        done = command_line("hook", *flags, stdin=event)
        assert (done.returncode, list(json.loads(done.stdout))) == (0, ["systemMessage"])
    assert "no verdict" in Agent(shop.path, "--test-command", "absent").stop()["systemMessage"]
    assert Agent(shop.path).event(hook_event_name="PreToolUse") is None


def test_since_takes_the_work_of_a_branch(engine, shop):
    git(shop, "branch", "work")
    shop.commit({"NEWS": "Later on the trunk.\n"})
    git(shop, "checkout", "-q", "work")
    assert command_line("verify", "--repo", shop, "--since", "main").returncode == 2
    assert command_line("check", "--repo", shop, "--since", "main", "--allow-empty").returncode == 0
    shop.commit(FIX)
    shop.commit(HARMLESS)
    write(shop.path, {"TODO": "Not committed.\n"})
    verdict = engine.verify(repo=shop, since="main")
    assert (verdict.evidence, verdict.analysis.files) == ("PROVEN", ["TODO", STOCK])
    assert engine.replay(verdict.run_id).same
    assert len(engine.backtest(repo=shop, since="main").commits) == 2
    git(shop, "checkout", "-q", "--orphan", "apart")
    shop.commit({})
    for flags, cause in [
        (["--since", "main"], b"--unshallow"),
        (["--since", "absent"], b"names no commit"),
        (["--since", "main", "--base", "main"], b"not both"),
    ]:
        assert cause in command_line("verify", "--repo", shop, *flags).stderr
