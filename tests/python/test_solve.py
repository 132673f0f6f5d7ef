import json
import sys
import threading
import time

import pytest

import patchvet
from projects import ROOT, SHOP, STOCK, TARGET, TESTS, command_line, eventually, processes_with

TASK = "Taking the last item must not fail."


def block(old, new, path=STOCK):
    return f"{path}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n"


def condition(text):
    return block("    if wanted >= held:", f"    if {text}")


def whole(path, text):
    return f"{path}\n```\n{text}```\n"


RIGHT, WRONG = condition("wanted > held:"), condition("wanted > 100:")


class Script:
    """Answers in order, and keeps what it was asked."""

    def __init__(self, *edits, tests=("No tests.",)):
        self.replies = {"EDIT": edits, "TESTS": tests}
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        replies = self.replies[request.purpose]
        return replies[min(request.attempt, len(replies)) - 1]

    def told(self, index=-1):
        return "\n".join(message.content for message in self.requests[index].messages)

    def feedback(self, index):
        return self.requests[index].messages[-1]["content"]


def failures(solution):
    return [attempt.verdict.failure for attempt in solution.attempts]


@pytest.fixture
def solve(engine, shop):
    return lambda generator, **options: engine.solve(
        shop, TASK, generator, **{"require": [TARGET], **options}
    )


def test_each_failure_gets_its_remedy(solve):
    misplaced = block("    if wanted => held:", "    if wanted > held:")
    cut_off = patchvet.Reply(RIGHT, ending=patchvet.Ending.TRUNCATED)
    same = condition("wanted>100:  # surely")
    script = Script(misplaced, misplaced, condition("("), cut_off, WRONG, same, RIGHT)
    events = []
    solution = solve(script, attempts=7, on_progress=events.append)
    remedies = ["show-files", "other-format", "explain", "shorten", "explain", "new-approach", ""]
    assert [attempt.remedy for attempt in solution.attempts] == remedies
    assert (solution.outcome, solution.attempt, solution.intent) == ("ACCEPTED", 7, "bug-fix")
    assert "def take(held, wanted):" in script.feedback(1)
    assert "all of its content" in script.feedback(2)
    assert "^" in script.feedback(3)
    assert "DID NOT RAISE" in script.feedback(5)
    assert solution.attempts[5].repeated
    assert [event.failure for event in events if event.stage == "attempt"] == failures(solution)


def test_a_reply_that_fits_only_the_last_attempt_goes_on_top(solve):
    solution = solve(Script(WRONG, block("    if wanted > 100:", "    if wanted > held:")))
    assert failures(solution) == ["ASSERTION", "NONE"]
    assert "-    if wanted >= held:\n+    if wanted > held:" in solution.verdict.diff


def test_the_prompt_has_the_contract_and_the_files_that_matter(engine, make_project):
    noise = {f"shop/part{i}.py": f"def part{i}(x):\n    return x\n" * 40 for i in range(300)}
    helper = (
        'def restock(held):\n    """Fills the shelf.\n\n    Args:\n        held: Items.\n    """\n'
    )
    project = make_project(
        SHOP
        | noise
        | {
            "AGENTS.md": "Never use tabs.",
            "pyproject.toml": '[project]\nname = "shop"\nrequires-python = ">=3.9"\n',
            "shop/shelf.py": helper + "    return held\n",
            ".env.local": "TAKE_LAST_ITEM=made-up-value",
        }
    )
    script = Script(RIGHT)
    engine.solve(project, TASK, script, require=[TARGET], context_tokens=1500)
    for part in (TASK, SHOP[STOCK], ">=3.9", "Never use tabs.", "ValueError", "Google-style"):
        assert part in script.told()
    assert "made-up-value" not in script.told()
    assert len(script.told()) < 1500 * 4


def test_a_model_looks_code_up_at_no_cost_of_an_attempt(solve, shop):
    shop.commit(
        {"docs/far.py": "def far_away():\n    return 41\n", ".env.local": "far_away=secret\n"}
    )
    replies, told = ["LOOK UP: far_away\nLOOK UP: .env.local", RIGHT], []

    def generator(request):
        told.append(request.messages[-1].content)
        return replies.pop(0)

    assert failures(solve(generator, attempts=1)) == ["NONE"]
    assert "return 41" in told[1] and "secret" not in told[1]


def test_a_test_that_keeps_breaking_may_be_out_of_date(solve):
    script = Script(*(block("    return held - wanted", f"    return {n}") for n in (7, 8, 9)))
    solve(script, attempts=3, require=[], intent="chore")
    assert ["update that test" in script.feedback(at) for at in (1, 2)] == [False, True]


def test_templates_and_remedies_can_be_replaced(solve, tmp_path):
    (tmp_path / "edit.md").write_bytes(b"\xef\xbb\xbfDo this:\r\n{{task}}\r\n")
    (tmp_path / "remedy-scold.md").write_text("No. {{feedback}}")
    script = Script(WRONG, condition("wanted > 200:"))
    solution = solve(script, templates=tmp_path, remedies={"assertion": "scold, stop"})
    assert script.feedback(0) == f"Do this:\n{TASK}"
    assert script.feedback(1).startswith("No. ")
    assert len(solution.attempts) == 2
    with pytest.raises(patchvet.InvalidArgumentError, match="`sulk` is no remedy"):
        solve(script, remedies={"edit": "sulk"})
    (tmp_path / "edit.md").write_text("{{tusk}}")
    with pytest.raises(patchvet.InvalidArgumentError, match="tusk"):
        solve(script, templates=tmp_path)


def test_the_loop_ends_with_its_reason(solve):
    costly = patchvet.Reply(WRONG, input_tokens=600, cost=0.6)
    for script, options, count, reason in [
        (Script(WRONG, "GIVE UP: the task is unclear"), {}, 2, "the task is unclear"),
        (Script(costly), {"token_budget": 1000}, 2, "1000 tokens"),
        (Script(costly), {"cost_budget": 0.5}, 1, "cost budget"),
        (Script(patchvet.Reply("No.", ending=patchvet.Ending.REFUSED)), {}, 1, "refused"),
    ]:
        solution = solve(script, **options)
        assert (solution.outcome, len(solution.attempts)) == ("REJECTED", count)
        assert reason in solution.summary


def test_a_generator_sees_that_time_is_up(solve):
    def slow(request):
        eventually(lambda: request.cancelled)
        return RIGHT

    solution = solve(slow, time_budget=1)
    assert solution.outcome == "INCONCLUSIVE"
    assert "time budget" in solution.summary


def test_an_attempt_on_the_sandbox_ends_the_candidate(solve):
    probe = "__import__('ctypes').CDLL(None).ptrace(2, __import__('os').getppid(), 0, 0) == 0:"
    assert failures(solve(Script(condition(probe), RIGHT))) == ["SANDBOX_VIOLATION"]


def test_faults_of_the_caller_and_the_host_cost_no_tokens(solve):
    script = Script(RIGHT)
    with pytest.raises(patchvet.InvalidArgumentError, match="test_absent"):
        solve(script, require=[f"{TESTS}::test_absent"])
    assert solve(script, test_command="absent-runner").outcome == "INCONCLUSIVE"
    assert script.requests == []
    with pytest.raises(ZeroDivisionError):
        solve(lambda _: 1 / 0)
    with pytest.raises(patchvet.InvalidArgumentError, match="one generator"):
        solve(None)


def test_a_prompt_that_is_too_long_is_cut(engine, make_project):
    project = make_project(SHOP | {STOCK: SHOP[STOCK] + "\n\nHELD = 1\n" * 3000})
    sizes = []

    def small_model(request):
        sizes.append(sum(len(message.content) for message in request.messages))
        if sizes[-1] > 6000:
            raise patchvet.PromptTooLongError
        return RIGHT

    assert engine.solve(project, TASK, small_model, require=[TARGET]).outcome == "ACCEPTED"
    assert len(sizes) > 1


def test_hidden_tests_are_run_once_and_never_told(solve, shop, tmp_path):
    test = "from shop.stock import take\n\n\ndef test_secret():\n    assert take(7310, 7310) == 0\n"
    (tmp_path / "hidden").write_bytes(shop.diff({"tests/test_edge.py": test}))
    options = {"hidden_tests": tmp_path / "hidden"}
    options["require"] = [TARGET, "tests/test_edge.py::test_secret"]
    script = Script(WRONG, condition("wanted > held or wanted > 99:"))
    solution = solve(script, **options)
    assert (failures(solution), solution.outcome) == (["ASSERTION", "NONE"], "REJECTED")
    assert not any(part in script.told() for part in ("7310", "test_secret", "test_edge"))
    assert solve(Script(RIGHT), **options).outcome == "ACCEPTED"


def test_candidates_run_at_once_and_equal_patches_pool_their_votes(solve):
    together = threading.Barrier(5, timeout=60)
    conditions = ["held < wanted:", "wanted > 100:", "wanted > held:", "wanted>held:  # a"]

    def generator(request):
        together.wait()
        return condition([*conditions, conditions[1]][request.candidate - 1])

    solution = solve(generator, candidates=5, attempts=1)
    assert [group.candidates for group in solution.groups] == [[3, 4, 1], [2, 5]]
    assert (solution.outcome, solution.agreement) == ("ACCEPTED", 0.6)
    assert sum(attempt.repeated for attempt in solution.attempts) == 2


def test_calls_tell_apart_candidates_that_pass_the_same_tests(solve):
    conditions = ["wanted > held > 0:", "held < wanted:", "wanted > held:"]
    solution = solve(lambda request: condition(conditions[request.candidate - 1]), candidates=3)
    assert [group.candidates for group in solution.groups] == [[2, 3], [1]]
    assert {group.outcome for group in solution.groups} == {"ACCEPTED"}


GIVE = "\n\ndef give(held, given):\n    return held + given\n"
FEATURE = "Add give(held, given) to shop/stock.py, which returns the new stock."


def test_only_sound_generated_tests_are_kept_and_shipped(engine, shop):
    tests = """\
from shop import stock


def test_give():
    assert stock.give(1, 2) == 3


def test_passes_already():
    assert stock.take(2, 1) == 1


def test_broken():
    assert helper() == 1


def test_invented():
    assert stock.donate(1, 2) == 3
"""
    cheat = whole("tests/test_give.py", "def test_give():\n    pass\n")
    script = Script(
        cheat, whole(STOCK, SHOP[STOCK] + GIVE), tests=["Sure!", whole("tests/test_give.py", tests)]
    )
    solution = engine.solve(shop, FEATURE, script)
    assert (solution.outcome, solution.verdict.evidence) == ("ACCEPTED", "PROVEN")
    assert (solution.intent, failures(solution)) == ("feature", ["EDIT", "NONE"])
    assert solution.tests.kept == ["test_give"]
    dropped = {"the reply", "test_passes_already", "test_broken", "test_invented"}
    assert {test.name for test in solution.tests.dropped} == dropped
    assert "+def test_give" in solution.verdict.diff
    assert "test_broken" not in solution.verdict.diff


def test_a_wrong_generated_test_leads_to_review(engine, shop):
    tests = "from shop.stock import give\n\n\ndef test_right():\n    assert give(1, 2) == 3\n"
    tests += "\n\ndef test_wrong():\n    assert give(2, 2) == 5\n"
    script = Script(whole(STOCK, SHOP[STOCK] + GIVE), tests=[whole("tests/test_give.py", tests)])
    solution = engine.solve(shop, FEATURE, script, attempts=9)
    assert (solution.outcome, len(solution.attempts)) == ("NEEDS_REVIEW", 2)
    assert solution.verdict.findings[-1].rule == "generated-test-disputed"


def test_a_generated_file_that_cannot_load_is_left_out(engine, shop):
    tests = "from shop.stock import give, invented\n\n\ndef test_it():\n    assert give(invented)\n"
    script = Script(whole(STOCK, SHOP[STOCK] + GIVE), tests=[whole("tests/test_give.py", tests)])
    solution = engine.solve(shop, FEATURE, script)
    assert (solution.outcome, len(solution.attempts)) == ("NEEDS_REVIEW", 1)
    assert "invented" not in solution.verdict.diff


def test_a_feature_that_no_test_proves_is_not_accepted(engine, shop):
    solution = engine.solve(shop, FEATURE, Script(whole(STOCK, SHOP[STOCK] + GIVE)), attempts=2)
    assert (solution.outcome, solution.verdict.failure) == ("REJECTED", "UNPROVEN")


@pytest.mark.parametrize("tests_come_first", [True, False])
def test_an_empty_folder(engine, tmp_path, tests_come_first):
    tests = whole(
        "tests/test_calc.py",
        "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
    )
    wrong, right = (whole("calc.py", f"def add(a, b):\n    return a {sign} b\n") for sign in "-+")
    script = (
        Script(wrong, right, tests=[tests]) if tests_come_first else Script(right, right + tests)
    )
    solution = engine.solve(tmp_path, "Write add(a, b) in calc.py.", script)
    assert (solution.outcome, solution.attempt) == ("ACCEPTED", 2), solution.verdict.feedback
    assert list(tmp_path.iterdir()) == []


def test_an_agent_edits_a_copy_that_lasts(solve, shop):
    agent = f"""grep -q 'last item' "$PATCHVET_PROMPT_FILE" && echo x > .env &&
        sed -i 's/> 100/> held/; s/>= held/> 100/' {STOCK}"""
    solution = solve(None, agent_command=agent)
    assert failures(solution) == ["ASSERTION", "NONE"]
    assert ".env" not in solution.verdict.diff
    assert (shop.path / STOCK).read_text() == SHOP[STOCK]


def test_a_command_that_fails_or_hangs_leaves_nothing(solve, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up-value-1234")
    solution = solve(None, generator_command='echo "bad key $SOME_API_KEY" >&2; exit 3')
    assert solution.outcome == "INCONCLUSIVE"
    assert "exited with 3: bad key [secret]" in solution.summary
    marker = f"600.{time.time_ns()}"
    solve(None, generator_command=f"sleep {marker} & wait", time_budget=2)
    eventually(lambda: not processes_with(marker))


def test_a_repository_only_asks_for_a_generator(engine, shop, tmp_path):
    (tmp_path / "reply").write_text(RIGHT)
    settings = f'[solve]\ngenerator_command = "cat {tmp_path}/reply"\n'
    shop.commit({"patchvet.toml": SHOP["patchvet.toml"] + settings})
    with pytest.raises(patchvet.InvalidArgumentError, match="patchvet trust"):
        engine.solve(shop, TASK, require=[TARGET])
    assert engine.verify(shop, RIGHT).outcome == "ACCEPTED"
    assert "outside the sandbox" in engine.trust(shop).asks[0]
    assert engine.solve(shop, TASK, require=[TARGET]).outcome == "ACCEPTED"


@pytest.mark.usefixtures("engine")
def test_the_example_runs_the_whole_loop():
    example = ROOT / "examples/search"
    call = [
        "solve",
        "--repo",
        example,
        "--base",
        "WORKTREE",
        "--task",
        "Fix: search ignores no case",
    ]
    call += ["--generator-command", f"{sys.executable} {example}/scripted_replies.py"]
    done = command_line(*call)
    assert done.returncode == 0, done.stderr
    assert b"attempt 1: REJECTED (ASSERTION)" in done.stderr
    assert done.stdout.startswith(b"diff --git")
    assert len(json.loads(command_line(*call, "--json").stdout)["tests"]["kept"]) == 2
