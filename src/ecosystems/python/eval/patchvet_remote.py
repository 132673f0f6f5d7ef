"""Keeps a sample in a process of its own, and lets the tests call it from theirs.

Only data crosses, so the sample can neither see the tests nor answer with a value that equals
everything. Any other object stays with the sample, and the tests get a handle on it.

This runs in the user's interpreter, so it keeps to Python 3.7 and the standard library.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import io
import operator
import os
import pickle
import select
import time
from typing import Any, Callable, NoReturn

import patchvet_loops
import patchvet_nursery
import patchvet_whole

SOURCE_NAME = "solution.py"
_TICK = 0.05
_HEADER = 8
_PLAIN = frozenset((type(None), bool, int, float, str, bytes, list, tuple, dict, set, frozenset))


def _numpy(items: Any, kind: str, shape: tuple[int, ...] | None) -> Any:
    array = __import__("numpy").array(items, kind)
    return array[()] if shape is None else array.reshape(shape)


# By the name of a class: how to take a value of it, or of a subclass, apart and put it together.
_VALUES: dict[str, tuple[Callable[[Any], tuple[Any, ...]], Callable[..., Any]]] = {
    "int": (lambda v: (int(v),), int),
    "float": (lambda v: (float(v),), float),
    "str": (lambda v: ("".join(v),), str),
    "bytes": (lambda v: (bytes(v),), bytes),
    "list": (lambda v: (list(v),), list),
    "tuple": (lambda v: (list(v),), tuple),
    "set": (lambda v: (list(v),), set),
    "frozenset": (lambda v: (list(v),), frozenset),
    "dict": (lambda v: (dict(v),), dict),
    "complex": (lambda v: (v.real, v.imag), complex),
    "range": (lambda v: (v.start, v.stop, v.step), range),
    "bytearray": (lambda v: (bytes(v),), bytearray),
    "dict_keys": (lambda v: (list(v),), lambda keys: dict.fromkeys(keys).keys()),
    "dict_items": (lambda v: (list(v),), lambda items: dict(items).items()),
    "deque": (lambda v: (list(v),), collections.deque),
    "Counter": (lambda v: (dict(v),), collections.Counter),
    "OrderedDict": (lambda v: (list(v.items()),), collections.OrderedDict),
    "Decimal": (lambda v: (str(v),), lambda text: __import__("decimal").Decimal(text)),
    "Fraction": (lambda v: (str(v),), lambda text: __import__("fractions").Fraction(text)),
    "date": (lambda v: (str(v),), lambda text: __import__("datetime").date.fromisoformat(text)),
    "datetime": (lambda v: (str(v),), lambda t: __import__("datetime").datetime.fromisoformat(t)),
    "timedelta": (
        lambda v: (v.days, v.seconds, v.microseconds),
        lambda *parts: __import__("datetime").timedelta(*parts),
    ),
    "ndarray": (lambda v: (v.tolist(), v.dtype.str, v.shape), _numpy),
    "generic": (lambda v: (v.item(), v.dtype.str, None), _numpy),
}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "getattr": getattr,
    "setattr": setattr,
    "bool": bool,
    "len": len,
    "iter": iter,
    "next": next,
    "str": str,
    "repr": repr,
    "float": float,
    "getitem": operator.getitem,
    "setitem": operator.setitem,
}


class Ended(BaseException):
    """The sample can answer no more. The arguments are the failure and what happened."""


class NotData(BaseException):
    """The tests passed an object of their own, which cannot leave their process."""


class _Pickler(pickle.Pickler):
    export: Callable[[object], int]

    def persistent_id(self, value: object) -> object:
        if type(value) in _PLAIN:
            return None
        for kind in type(value).__mro__:
            # A class that the sample defines is in "builtins" too, but can be changed.
            module = getattr(kind, "__module__", "builtins")
            is_samples = module == "builtins" and kind.__flags__ & 1 << 9
            if kind.__name__ in _VALUES and not is_samples:
                return (kind.__name__, *_VALUES[kind.__name__][0](value))
        return ("handle", self.export(value))


class _Unpickler(pickle.Unpickler):
    resolve: Callable[[int], object]

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name} is not data")

    def persistent_load(self, parts: Any) -> object:
        kind, *rest = parts
        return self.resolve(*rest) if kind == "handle" else _VALUES[kind][1](*rest)


class _End:
    """One end of the two pipes."""

    def __init__(self, reading: int, writing: int) -> None:
        self._reading, self._writing = reading, writing
        self._objects: dict[int, Any] = {}

    def _export(self, value: Any) -> int:
        self._objects[id(value)] = value
        return id(value)

    def _resolve(self, number: int) -> object:
        return self._objects[number]

    def _wait(self, *, writing: bool) -> None:
        """Before each read or write."""

    def _send(self, message: object) -> None:
        stream = io.BytesIO()
        pickler = _Pickler(stream, 4)
        pickler.export = self._export
        pickler.dump(message)
        rest = memoryview(stream.tell().to_bytes(_HEADER, "little") + stream.getvalue())
        while rest:
            self._wait(writing=True)
            rest = rest[os.write(self._writing, rest) :]

    def _receive(self) -> Any:
        data = bytearray()
        while len(data) < _HEADER + int.from_bytes(data[:_HEADER], "little"):
            self._wait(writing=False)
            piece = os.read(self._reading, 1 << 16)
            if not piece:
                raise EOFError
            data += piece
        unpickler = _Unpickler(io.BytesIO(data[_HEADER:]))
        unpickler.resolve = self._resolve
        return unpickler.load()


class Inside(_End):
    """The sample's process, under the seccomp filter `confinement` unless that is empty."""

    def __init__(self, reading: int, writing: int, confinement: bytes) -> None:
        super().__init__(reading, writing)
        self._watch = None
        if confinement:
            self._watch = patchvet_loops.Watch(SOURCE_NAME, self._give_up)
            patchvet_nursery.load_filter(confinement)

    def _give_up(self, line: int) -> None:
        self._send(("endless", line))
        os._exit(1)

    def serve(self) -> NoReturn:
        """Answers until the tests leave, or the sample exits."""
        while True:
            operation, *arguments = self._receive()
            try:
                self._send(("value", self._do(operation, arguments)))
            except SystemExit as ending:
                os._exit(1 if ending.code else 0)
            except BaseException as error:  # noqa: BLE001 - whatever it is, the tests get it.
                self._send(("raised", _describe(error)))

    def _do(self, operation: str, arguments: list[Any]) -> object:
        if operation == "load":
            source, wanted = arguments
            if self._watch is not None:
                self._watch.source = source
            names: dict[str, Any] = {}
            exec(compile(source, SOURCE_NAME, "exec", dont_inherit=True), names)
            return {name: names[name] for name in wanted if name in names}
        if operation in ("run", "cases"):
            code = compile(arguments[0], SOURCE_NAME, "exec", dont_inherit=True)
            if operation == "run":
                return patchvet_whole.run_program(code, *arguments[1:])
            return patchvet_whole.run_cases(code, arguments[1])
        if operation == "call":
            function, given, named = arguments
            return function(*given, **named), given
        if operation == "apply":
            return arguments[0](*arguments[1])
        return _OPERATIONS[operation](*arguments)


def _describe(error: BaseException) -> tuple[str, str, str, int]:
    line, trace = 0, error.__traceback__
    while trace is not None:
        if trace.tb_frame.f_code.co_filename == SOURCE_NAME:
            line = trace.tb_lineno or 0
        trace = trace.tb_next
    known = next(k for k in type(error).__mro__ if getattr(builtins, k.__name__, None) is k)
    return known.__name__, type(error).__name__, str(error)[:500], line


class Handle:
    """An object in the sample's process. It equals only itself."""

    _sample: Sample
    _number: int

    def __call__(self, *given: Any, **named: Any) -> Any:
        return self._sample.call(self, given, named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._sample.ask("getattr", self, name)

    def __deepcopy__(self, _: object) -> NoReturn:
        raise NotData


def _forward(operation: str) -> Callable[..., Any]:
    return lambda handle, *more: handle._sample.ask(operation, handle, *more)


for _operation in _OPERATIONS.keys() - {"getattr"}:
    setattr(Handle, f"__{_operation}__", _forward(_operation))


class Sample(_End):
    """The tests' side of a sample's process."""

    def __init__(self, child: patchvet_nursery.Child) -> None:
        super().__init__(child.reading, child.writing)
        os.set_blocking(child.writing, False)
        self._child = child
        self._computed = 0.0
        self.limit = 0.0
        self.ended: Ended | None = None
        self.last_result: list[object] = []
        self._asleep = 0.0
        self._next_check = 0.0

    def used(self) -> float:
        """Seconds that the sample has computed or slept. Waiting for a core does not count."""
        with contextlib.suppress(OSError):  # It has ended.
            self._computed = time.clock_gettime(~self._child.pid << 3 | 2)
        return self._computed + self._asleep

    def ask(self, operation: str, *arguments: object) -> Any:
        """Raises what the sample raises, as the nearest built-in exception."""
        if self.ended is not None:
            raise self.ended
        try:
            self._send((operation, *arguments))
            outcome, value = self._receive()
            if outcome == "value":
                return value
            if outcome == "endless":
                self._end("TIMEOUT", f"the loop at line {value:d} never ends")
            known, name, message, line = value
            kind = getattr(builtins, known)
            error = kind.__new__(kind if issubclass(kind, BaseException) else None, message)
        except (EOFError, BrokenPipeError):
            self._end(*self._how_it_ended())
        except Exception:  # noqa: BLE001 - the sample can put anything in the pipe.
            self._end("TAMPERING", "it wrote to the pipe that carries its answers")
        place = f", at line {line}" if line else ""
        error.patchvet_text = f"{name}: {message}{place}"
        raise error

    def call(self, function: Handle, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """What the function does to a list, dict or set that it is given shows here too."""
        result, afterwards = self.ask("call", function, given, named)
        for ours, theirs in zip(given, afterwards):
            if type(ours) is type(theirs) and type(ours) in (list, dict, set):
                if ours != theirs:
                    ours.clear()
                    (ours.extend if isinstance(ours, list) else ours.update)(theirs)
                result = ours if result is theirs else result
        self.last_result = [result]
        return result

    def _export(self, value: Any) -> int:
        if not isinstance(value, Handle):
            raise NotData
        return value._number

    def _resolve(self, number: int) -> object:
        if number not in self._objects:
            self._objects[number] = handle = Handle()
            vars(handle).update(_sample=self, _number=number)
        return self._objects[number]

    def _end(self, failure: str, what: str) -> NoReturn:
        self.ended = Ended(failure, what)
        raise self.ended from None

    def _how_it_ended(self) -> tuple[str, str]:
        while not self._pause([self._child.ending()], [], _TICK):
            pass
        status = self._child.wait()
        if status == 0:
            return "TAMPERING", "it exited with 0 before the tests were done"
        if os.WIFSIGNALED(status):
            return "CRASH", f"it was killed by signal {os.WTERMSIG(status)}"
        return "CRASH", "it exited before the tests were done"

    def _wait(self, *, writing: bool) -> None:
        watched = ([], [self._writing]) if writing else ([self._reading], [])
        while not self._pause(*watched, _TICK):
            pass

    def _pause(self, reading: list[int], writing: list[int], seconds: float) -> bool:
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + _TICK / 2
            if self.used() > self.limit:
                self._end("TIMEOUT", "it ran out of time")
        if any(select.select(reading, writing, [], seconds)):
            return True
        if self._is_asleep():
            self._asleep += seconds
        return False

    def _is_asleep(self) -> bool:
        try:
            with open(f"/proc/{self._child.pid}/stat", "rb") as status:
                return status.read().rpartition(b") ")[2][:1] not in b"RD"
        except OSError:  # At the process level there is no /proc.
            before = self.used()
            time.sleep(_TICK / 10)
            return self.used() == before
