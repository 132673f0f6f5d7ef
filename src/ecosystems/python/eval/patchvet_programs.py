"""Tasks of APPS, LiveCodeBench and CodeContests: inputs, and the outputs that are wanted.

This runs in the user's interpreter, so it keeps to Python 3.7 and the standard library.
"""

from __future__ import annotations

import base64
import functools
import io
import json
import math
import pickle
import reprlib
import zlib
from typing import TYPE_CHECKING, Any, Callable, NoReturn

from patchvet_plus import BadTask

if TYPE_CHECKING:
    from patchvet_remote import Sample

_TOLERANCE = 1e-6
# The harnesses of these data sets give a function's code the usual imports.
_PRELUDE = (
    "import bisect, collections, functools, heapq, itertools, math, re, string, sys; "
    "from bisect import *; from collections import *; from functools import *; "
    "from heapq import *; from itertools import *; from math import *; from typing import *; "
    "from builtins import pow\n"
)


class _TextOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name} is not data")


def _parsed(value: Any) -> Any:
    """A column that may be JSON within a string. LiveCodeBench also pickles and packs that."""
    if not isinstance(value, str):
        return value
    if value.lstrip()[:1] not in "[{":
        value = _TextOnly(io.BytesIO(zlib.decompress(base64.b64decode(value)))).load()
    return json.loads(value) if value.strip() else None


def _cases(row: dict[str, Any]) -> tuple[str | None, list[tuple[Any, Any]]]:
    """The function's name, if the task is one, and each input with its output."""
    if "input_output" in row:
        given = _parsed(row["input_output"]) or {}
        return given.get("fn_name"), list(zip(given.get("inputs", ()), given.get("outputs", ())))
    if "public_test_cases" in row:
        name = (_parsed(row.get("metadata")) or {}).get("func_name")
        both = (_parsed(row.get(f"{kind}_test_cases")) or () for kind in ("public", "private"))
        pairs = [(case["input"], case["output"]) for cases in both for case in cases]
        if name:
            pairs = [(list(map(json.loads, i.splitlines())), json.loads(o)) for i, o in pairs]
        return name, pairs
    groups = (row.get(f"{kind}_tests") or {} for kind in ("public", "private", "generated"))
    return None, [pair for g in groups for pair in zip(g.get("input", ()), g.get("output", ()))]


def _as_text(value: Any) -> str:
    return "\n".join(map(str, value)) + "\n" if isinstance(value, list) else str(value)


def _is_same_word(got: str, wanted: str) -> bool:
    if got == wanted or "." not in got + wanted:
        return got == wanted
    try:
        # A whole number is not met by one that is merely near.
        near = _TOLERANCE if "." in wanted else 0
        return math.isclose(float(got), float(wanted), rel_tol=near, abs_tol=near)
    except ValueError:
        return False


def _is_same_value(got: Any, wanted: Any) -> bool:
    if isinstance(got, (list, tuple)) and isinstance(wanted, list):
        return len(got) == len(wanted) and all(map(_is_same_value, got, wanted))
    if isinstance(got, dict) and isinstance(wanted, dict):  # JSON has only strings as keys.
        named = {str(key): value for key, value in got.items()}
        return named.keys() == wanted.keys() and all(
            _is_same_value(named[key], wanted[key]) for key in wanted
        )
    if isinstance(wanted, float) and isinstance(got, (int, float)):
        return math.isclose(got, wanted, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    return bool(got == wanted)


def checks_of(sample: Sample, source: str, text: str) -> list[Callable[[], None]]:
    """One for each input. Each has the whole of the sample's time limit."""
    try:
        row = json.loads(text)
        name, cases = _cases(row)
    except Exception as error:
        raise BadTask(f"the task's tests cannot be read: {error!r}") from error
    if not cases:
        raise BadTask("the task has no tests")
    seconds = sample.limit
    fold: Callable[[str], str] = str.lower if "public_tests" in row else str

    def check_program(given: Any, wanted: Any) -> None:
        sample.limit = sample.used() + 10 * seconds  # The program keeps its own CPU time.
        got = sample.ask("run", source, _as_text(given), seconds)
        words, right = fold(got).split(), fold(_as_text(wanted)).split()
        if len(words) != len(right) or not all(map(_is_same_word, words, right)):
            shown = map(reprlib.repr, (given, wanted, got))
            raise AssertionError("the input {} should give {}, and gave {}".format(*shown))

    loaded: dict[str, Any] = {}

    def check_function(given: Any, wanted: Any) -> None:
        sample.limit = sample.used() + seconds
        if not loaded:
            loaded.update(sample.ask("load", _PRELUDE + source, [name, "Solution"]))
        function = getattr(loaded["Solution"](), str(name)) if "Solution" in loaded else None
        if function is None and name not in loaded:
            raise NameError(f"name {name!r} is not defined")
        got = sample.ask("apply", loaded[str(name)] if function is None else function, given)
        sample.last_result = [got]
        # APPS puts some of its answers in a list of one.
        wrapped = "input_output" in row and _is_same_value([got], wanted)
        if not wrapped and not _is_same_value(got, wanted):
            raise AssertionError(
                f"{name}{reprlib.repr(tuple(given))} should give {reprlib.repr(wanted)}"
            )

    check = check_function if name else check_program
    return [functools.partial(check, given, wanted) for given, wanted in cases]
