"""The Python package: its types, errors, cancellation and progress."""

import dataclasses
import enum
import os
import re
import signal
import threading
import uuid

import pytest

import patchvet
from projects import (
    BREAK,
    FIX,
    ROOT,
    SHOP,
    SOME,
    STOCK,
    TARGET,
    eventually,
    in_take,
    processes_with,
)

HANG = in_take("import time; time.sleep(60)")


def test_the_types_are_those_of_the_schema():
    schema = "".join(path.read_text() for path in (ROOT / "include/patchvet/v1").glob("*.proto"))
    names = {
        message: re.findall(r"^[^/\n]*?(\w+) = \d+[;\s]", body, re.MULTILINE)
        for message, body in re.findall(
            r"^message (\w+) \{\n(.*?)^\}", schema, re.DOTALL | re.MULTILINE
        )
    }
    kinds = [getattr(patchvet, name) for name in patchvet.__all__]
    for kind in filter(dataclasses.is_dataclass, kinds):
        assert {field.name for field in dataclasses.fields(kind)} == {*names[kind.__name__]}
    for kind in (kind for kind in kinds if isinstance(kind, enum.EnumMeta)):
        assert [member.value for member in kind] == names[kind.__name__]
    positional = {"repo", "command", "stdin", "dry_run", "revoke", "task", "commits"}
    assert list(patchvet.ModelSettings.__annotations__) == names["ModelSettings"]
    assert set(patchvet.SolveOptions.__annotations__) == set(names["Request"]) - positional
    assert list(patchvet.EngineOptions.__annotations__) == names["EngineOptions"]
    assert list(patchvet.FileEdit.__annotations__) == names["FileEdit"]


def test_many_verdicts_come_in_order(engine, shop):
    events = []
    patches = [shop.diff(FIX), "no edit", shop.diff(BREAK).decode()] * 2
    verdicts = engine.verify_many(shop, patches, on_progress=events.append)
    assert [verdict.failure for verdict in verdicts] == ["NONE", "EDIT", "ASSERTION"] * 2
    assert verdicts[0].outcome is patchvet.Outcome.ACCEPTED
    assert {event.patch for event in events} == set(range(6))
    assert engine.verify_many(shop, []) == []


def test_progress_names_stages_and_tests(engine, shop):
    events = []
    engine.verify(shop, shop.diff(FIX), on_progress=events.append)
    assert events[0].stage == "edit"
    assert ("tests", TARGET, 1, 4, 0) in [dataclasses.astuple(event)[:5] for event in events]


def test_cancelling_stops_a_verdict(engine, shop):
    cancellation = patchvet.Cancellation()

    def cancel_in_the_hang(event):
        if (event.stage, event.test) == ("tests", SOME):
            cancellation.cancel()

    with pytest.raises(patchvet.CancelledError):
        engine.verify(
            shop, shop.diff(HANG), cancellation=cancellation, on_progress=cancel_in_the_hang
        )
    assert engine.verify(shop, shop.diff(FIX)).outcome == "ACCEPTED"


def test_a_callbacks_exception_is_raised_again(engine, shop):
    with pytest.raises(ZeroDivisionError):
        engine.verify(shop, shop.diff(HANG), on_progress=lambda event: 1 / 0)


@pytest.mark.parametrize("way", ["cancellation", "Ctrl-C", "close"])
def test_a_stopped_command_leaves_no_process(shop, way):
    marker = uuid.uuid4().hex
    cancellation = patchvet.Cancellation()
    with patchvet.Engine() as engine:
        stop = {
            "cancellation": cancellation.cancel,
            "Ctrl-C": lambda: os.kill(os.getpid(), signal.SIGINT),
            "close": engine.close,
        }[way]
        stopper = threading.Thread(
            target=lambda: (eventually(lambda: processes_with(marker)), stop())
        )
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        stopper.start()
        try:
            ending = engine.run(
                ["sh", "-c", "sleep 60; :", marker], shop, cancellation=cancellation
            ).stopped_by
        except KeyboardInterrupt:
            ending = "interrupted"
        finally:
            signal.signal(signal.SIGINT, handler)
        assert ending == ("interrupted" if way == "Ctrl-C" else "CANCELLED")
        assert processes_with(marker) == []
        stopper.join()


def test_run_takes_input_and_numbers_for_limits(engine, shop):
    result = engine.run(["wc", "-c"], shop, stdin="x" * 300_000, timeout=30, memory=64 << 20)
    assert (result.exit_code, result.stdout.strip()) == (0, "300000")


def test_apply_writes_only_when_told_to(engine, shop):
    edits = [{"path": STOCK, "replacements": [{"search": ">=", "replace": ">"}]}]
    fixed = SHOP[STOCK].replace(">=", ">")
    assert engine.apply(shop, edits=edits, dry_run=True).files[0].text == fixed
    assert (shop.path / STOCK).read_text() == SHOP[STOCK]
    assert engine.apply(shop, edits=edits).outcome == "ACCEPTED"
    assert (shop.path / STOCK).read_text() == fixed


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"repo": "/no/such/folder"}, "/no/such/folder"),
        ({"base": "no-such-branch"}, "no-such-branch"),
        ({"require": [TARGET[:-1]]}, f"did you mean `{TARGET}`"),
        ({"require": ["tests/test_absent.py::test_it"]}, "test_absent.py"),
        ({"select": ["nowhere"]}, "nowhere"),
        ({"timeout": "soon"}, "soon"),
        ({"memory": "0"}, "memory"),
        ({"memory": "256"}, "memory"),
        ({"test_patch": "/no/such.diff"}, "/no/such.diff"),
        ({"test_patch": "/dev/null"}, "does not apply"),
        ({"config": "/no/such.toml"}, "/no/such.toml"),
        ({"test_command": "pytest 'open"}, "quote"),
        ({"read_only": ["/no/such/path"]}, "/no/such/path"),
        ({"requier": ["x"]}, "requier"),
    ],
)
def test_a_bad_request_names_its_cause(engine, shop, options, named):
    with pytest.raises(patchvet.InvalidArgumentError, match=re.escape(named)):
        engine.verify(**{"repo": shop, "patch": shop.diff(FIX), **options})


def test_an_engine_can_be_closed_from_its_own_callback(shop):
    engine = patchvet.Engine()
    with pytest.raises(patchvet.CancelledError):
        engine.verify(shop, shop.diff(HANG), on_progress=lambda event: engine.close())


def test_a_closed_engine_refuses_calls(shop):
    engine = patchvet.Engine()
    engine.close()
    with pytest.raises(patchvet.InvalidArgumentError, match="closed"):
        engine.run(["true"], shop)


def test_the_engine_frees_its_own_cache_entries(engine, shop, tmp_path):
    with patchvet.Engine(home=tmp_path / "home", cache_size=1 << 30) as own:
        own.run(["true"], shop)
        assert own.cache().limit_mib == 1024
        assert own.cache(prune_to=0).removed_entries > 0
        assert own.run(["cat", STOCK], shop).stdout == SHOP[STOCK]
