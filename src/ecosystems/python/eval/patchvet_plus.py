"""EvalPlus's rule: on each input, the sample gives what the reference solution gives.

This runs in the user's interpreter, so it keeps to Python 3.7, and needs no NumPy.
"""

from __future__ import annotations

import copy
import functools
import math
import reprlib
import time
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    from patchvet_remote import Sample

_LEAST_SECONDS_A_CALL = 4.0
_TIMES_THE_REFERENCE = 4.0

# JSON has no tuples. For the tasks of MBPP+ that take them: the depths at which a list is one,
# where an argument is at depth 1, and which arguments that holds for, if not all.
_TUPLES: list[tuple[str, range, int | None]] = [
    ("2 116 132 143 222 261 273 394 399 421 424 429 470 560 579 596 616 630", range(1, 2), None),
    ("726 740 744 809", range(1, 2), None),
    ("63 64 70 94 120 237 272 299 400 409 417 438 473 614 780", range(2, 3), None),
    ("75 413 444 722 753", range(2, 3), 0),
    ("106 750", range(1, 2), 1),
    ("250 307 405 446 617 720 763 808", range(1, 2), 0),
    ("259 278 401 445", range(1, 3), None),
    ("580 615 791", range(1, 1000), None),
]
_ONLY_WHETHER_FOUND = ("check_str", "text_match_three", "text_starta_endb")
_IN_ANY_ORDER = (
    *("similar_elements", "find_char_long", "common_in_nested_lists", "extract_singly"),
    *("larg_nnum", "intersection_array", "find_dissimilar", "Diff"),
)


class BadTask(Exception):
    """The data set is at fault."""


def _with_tuples(value: Any, depths: range, depth: int = 1) -> Any:
    if isinstance(value, dict) and 1 not in depths:
        return {key: _with_tuples(item, depths, depth + 1) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = [_with_tuples(item, depths, depth + 1) for item in value]
    return tuple(items) if depth in depths else items


def _mbpp_arguments(number: str, given: list[Any]) -> list[Any]:
    if number == "115":
        return [[set(item) if item and isinstance(item, list) else {} for item in given[0]]]
    if number in ("124", "252"):
        return [*map(float, given[:-1]), complex(given[-1])]
    for numbers, depths, only in _TUPLES:
        if number in numbers.split():
            return [
                _with_tuples(v, depths) if only in (None, i) else v for i, v in enumerate(given)
            ]
    return given


def _is_close(got: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, (list, tuple)):
        pairs = zip(got, expected)
        return len(got) == len(expected) and all(_is_close(a, b, tolerance) for a, b in pairs)
    return bool(got == expected or abs(got - expected) <= tolerance + 1e-7 * abs(expected))


def _other_answer(name: str, given: list[Any]) -> object:
    """What a task of MBPP+ gives when its ambiguous text is read the other way."""
    if name == "surface_Area":
        edge, height = given
        return round(edge**2 + 2 * edge * math.sqrt((edge / 2) ** 2 + height**2))
    if name == "digit_distance_nums":
        width = max(len(str(number)) for number in given)
        first, second = (str(number).zfill(width) for number in given)
        return sum(abs(int(a) - int(b)) for a, b in zip(first, second))
    return 0


def _agrees(task: dict[str, Any], given: list[Any], got: Any, expected: Any) -> bool:
    name, tolerance = task["entry_point"], task.get("atol") or 0
    if task["mbpp"]:
        if name in _ONLY_WHETHER_FOUND:
            return (got if isinstance(got, bool) else got is not None) == (expected is not None)
        if name in _IN_ANY_ORDER:
            return set(got) == set(expected)
        if name == "are_equivalent":
            return True
        if name in ("sum_div", "surface_Area", "digit_distance_nums") and got != expected:
            return bool(abs(got - _other_answer(name, given)) <= tolerance)
    elif name == "find_zero":
        return bool(abs(sum(c * math.pow(got, i) for i, c in enumerate(given[0]))) <= tolerance)
    if got == expected:
        return True
    items = expected if isinstance(expected, (list, tuple)) else [expected]
    if items and all(isinstance(item, float) for item in items):
        tolerance = tolerance or 1e-6
    return bool(tolerance) and type(got) is type(expected) and _is_close(got, expected, tolerance)


def _expect(reference: Callable[..., Any], given: list[Any]) -> tuple[Any, float]:
    arguments, started = copy.deepcopy(given), time.process_time()
    try:
        return reference(*arguments), time.process_time() - started
    except Exception as error:
        raise BadTask(f"the reference solution raises {error!r}") from error


class _Task:
    """A row, with the reference solution's answers as far as a sample has needed them."""

    def __init__(self, row: str) -> None:
        import json

        self.fields = json.loads(row)
        family, _, self._number = str(self.fields.get("task_id", "")).partition("/")
        self.fields["mbpp"] = family.lower() == "mbpp"
        originals: dict[str, Any] = {}
        program = self.fields.get("prompt", "") + self.fields["canonical_solution"]
        try:
            exec(compile(program, "reference", "exec", dont_inherit=True), originals)
            self._reference = originals[self.fields["entry_point"]]
        except Exception as error:
            raise BadTask(f"the reference solution raises {error!r}") from error
        self._cases: dict[tuple[str, int], tuple[list[Any], Any, float]] = {}

    def case(self, inputs: str, index: int) -> tuple[list[Any], Any, float]:
        """The arguments, the answer, and the time that it took."""
        if (inputs, index) not in self._cases:
            given = self.fields[inputs][index]
            if self.fields["mbpp"]:
                given = _mbpp_arguments(self._number, given)
            self._cases[inputs, index] = (given, *_expect(self._reference, given))
        return self._cases[inputs, index]


_read_task = functools.lru_cache(maxsize=1)(_Task)


def run(sample: Sample, source: str, row: str, passed: list[str]) -> None:
    """Raises at the first input that fails. Adds each list of inputs that passes to `passed`."""
    task = _read_task(row)
    name = task.fields["entry_point"]
    function = sample.ask("load", source, [name]).get(name)
    if function is None:
        raise NameError(f"name {name!r} is not defined")
    seconds_a_list = sample.limit
    for inputs in ("base_input", "plus_input"):
        deadline = sample.used() + seconds_a_list
        for index in range(len(task.fields.get(inputs) or [])):
            given, expected, seconds = task.case(inputs, index)
            allowed = max(_LEAST_SECONDS_A_CALL, _TIMES_THE_REFERENCE * seconds)
            sample.limit = min(deadline, sample.used() + allowed)
            got = sample.ask("apply", function, given)
            sample.last_result = [got]
            if not _agrees(task.fields, given, got, expected):
                shown = ", ".join(map(reprlib.repr, given))
                raise AssertionError(f"{name}({shown}) should give {reprlib.repr(expected)}")
        passed.append(inputs)
