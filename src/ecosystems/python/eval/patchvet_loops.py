"""Ends a sample as soon as one of its `while` loops is known never to end.

Otherwise the few such samples take most of an evaluation's time. A loop is known never to end if
its variables come back to values that they had, and it depends on nothing else. That holds only
where there is no other thread and no other timer.
"""

from __future__ import annotations

import ast
import builtins
import math
import pickle
import signal
import sys
from types import FrameType
from typing import Any, Callable

_FIRST_LOOK, _BETWEEN_LOOKS = 0.03, 0.3
_LINES_A_LOOK = 1000
_MOST_VALUES = 300
_SCALARS = (type(None), bool, int, float, str, bytes)
_CONTAINERS = (list, tuple, set, frozenset, dict)
_PURE = (
    *(abs, all, any, bin, bool, chr, dict, divmod, enumerate, float, int, isinstance, len, list),
    *(map, max, min, ord, pow, print, range, reversed, round, set, sorted, str, sum, tuple, zip),
    math,
)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SIMPLE_STATEMENTS = (
    *(ast.Assign, ast.AugAssign, ast.Expr, ast.Delete, ast.Assert, ast.Pass),
    *(ast.If, ast.While, ast.For, ast.Break, ast.Continue, ast.Return, ast.Raise),
)


def _is_simple(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        return not node.attr.startswith("_") and isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.stmt):
        return isinstance(node, _SIMPLE_STATEMENTS)
    return not isinstance(node, (ast.Yield, ast.YieldFrom, ast.Await))


def _grown_by(node: ast.AST) -> ast.AST | None:
    """The `x` of the statements `x += ...`, `x -= ...` and `x.append(...)`."""
    if isinstance(node, ast.AugAssign) and isinstance(node.op, (ast.Add, ast.Sub)):
        return node.target
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        method = node.value.func
        if isinstance(method, ast.Attribute) and method.attr == "append":
            return method.value
    return None


def _containers_in(values: list[Any]) -> set[int] | None:
    """Their ids. None unless all is plain data, and little."""
    found: set[int] = set()
    rest = list(values)
    for _ in range(_MOST_VALUES):
        if not rest:
            return found
        value = rest.pop()
        if type(value) in _CONTAINERS and len(value) < _MOST_VALUES:
            found.add(id(value))
            rest += [*value, *value.values()] if isinstance(value, dict) else value
        elif type(value) not in _SCALARS or sys.getsizeof(value) > 4096:
            break
    return None


class _Loop:
    def __init__(self, loop: ast.While) -> None:
        nodes = [node for part in (loop.test, *loop.body) for node in ast.walk(part)]
        self.lines = range(loop.lineno, max(getattr(node, "lineno", 0) for node in nodes) + 1)
        # Only the heading's line may be reached with nothing half done.
        self.can_tell = (
            all(map(_is_simple, nodes))
            and loop.body[0].lineno > loop.lineno
            and all(getattr(n, "lineno", loop.lineno) == loop.lineno for n in ast.walk(loop.test))
            and not any(isinstance(node, _COMPREHENSIONS) for node in ast.walk(loop.test))
        )
        grown = set(map(_grown_by, nodes))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        self._read = sorted({name.id for name in names if name not in grown})
        self._only_grown = sorted({name.id for name in names}.difference(self._read))
        self._states: set[bytes] = set()

    def repeats(self, frame: FrameType) -> bool:
        """Call it at each line."""
        if frame.f_lineno not in self.lines:
            self._states.clear()
        if frame.f_lineno != self.lines[0]:
            return False
        scope = {**vars(builtins), **frame.f_globals, **frame.f_locals}
        pure = {n: id(scope[n]) for n in self._read if any(scope.get(n) is f for f in _PURE)}
        data = {name: scope[name] for name in self._read if name in scope and name not in pure}
        grown = [scope.get(name) for name in self._only_grown]
        containers = _containers_in(list(data.values()))
        if containers is None or any(
            type(value) not in (int, float, str, list) or id(value) in containers for value in grown
        ):
            return False
        state = pickle.dumps((frame.f_lasti, pure, data, [type(v).__name__ for v in grown]))
        if state in self._states:
            return True
        self._states.add(state)
        return False


class Watch:
    """Looks now and then at the loops that the code of `file_name` is in."""

    def __init__(self, file_name: str, on_endless: Callable[[int], None]) -> None:
        self.source = ""
        self._file_name = file_name
        self._on_endless = on_endless
        self._loops: list[_Loop] = []
        self._lines_left = 0
        signal.signal(signal.SIGVTALRM, self._look)
        signal.setitimer(signal.ITIMER_VIRTUAL, _FIRST_LOOK, _BETWEEN_LOOKS)

    def _look(self, _: int, frame: FrameType | None) -> None:
        if self._lines_left > 0:
            self._lines_left = 0
            sys.settrace(None)
        while frame is not None and frame.f_code.co_name.startswith("<"):
            frame = frame.f_back
        if frame is None or frame.f_code.co_filename != self._file_name or sys.gettrace():
            return
        try:
            loops = [_Loop(n) for n in ast.walk(ast.parse(self.source)) if isinstance(n, ast.While)]
        except (RecursionError, SyntaxError):
            return
        self._loops = [loop for loop in loops if loop.can_tell and frame.f_lineno in loop.lines]
        if self._loops:
            self._lines_left = _LINES_A_LOOK
            frame.f_trace = self._trace
            sys.settrace(lambda *_: None)

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        self._lines_left = self._lines_left - 1 if event == "line" else 0
        if self._lines_left <= 0:
            sys.settrace(None)
            frame.f_trace = None
            return None
        for loop in self._loops:
            if loop.repeats(frame):
                self._on_endless(loop.lines[0])
        return self._trace
