"""The engine and its workspaces for asyncio. Each method takes what its blocking twin does."""

from __future__ import annotations

import asyncio
import functools
import os
from typing import TYPE_CHECKING, Any, Callable, Generic, TypeVar

from . import _schema as v1
from ._bridge import in_thread, within_call
from ._engine import Engine
from ._workspace import Snapshot, Workspace

if TYPE_CHECKING:
    from collections.abc import Coroutine, Generator

    from typing_extensions import Concatenate, ParamSpec, Self, Unpack

    from ._bridge import AsyncGenerator
    from ._call import Cancellation, OnProgress
    from ._gates import Gates
    from ._options import Path
    from ._schema import EngineOptions, JudgeOptions, SolveOptions

    _Parameters = ParamSpec("_Parameters")

_Result = TypeVar("_Result")
_Blocking = TypeVar("_Blocking", Engine, Workspace, Snapshot)
_Opened = TypeVar("_Opened", bound="_Twin[Any]")

# Each call that is under way holds a thread, descriptors and perhaps a sandbox.
_MOST_AT_ONCE = max(16, 2 * (os.cpu_count() or 1))


class _Turns:
    """Lets so many calls in at once. A semaphore belongs to one loop, and an engine does not."""

    _latest: tuple[asyncio.AbstractEventLoop, asyncio.Semaphore] | None = None

    def semaphore(self) -> asyncio.Semaphore:
        loop, latest = asyncio.get_running_loop(), self._latest
        if latest is None or latest[0] is not loop:
            latest = self._latest = (loop, asyncio.Semaphore(_MOST_AT_ONCE))
        return latest[1]


class _Twin(Generic[_Blocking]):
    def __init__(self, blocking: _Blocking, turns: _Turns) -> None:
        self._blocking: _Blocking = blocking
        self._turns = turns

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Cancels the calls that are under way, and waits until nothing is left."""
        await in_thread(self._blocking.close)

    async def _call(self, method: Callable[..., _Result], *given: Any, **options: Any) -> _Result:
        if within_call.get():
            return await in_thread(method, self._blocking, *given, **options)
        async with self._turns.semaphore():
            return await in_thread(method, self._blocking, *given, **options)


def _awaitable(
    method: Callable[Concatenate[Any, _Parameters], _Result],
) -> Callable[Concatenate[Any, _Parameters], Coroutine[Any, Any, _Result]]:
    async def call(self: _Twin[Any], /, *given: Any, **options: Any) -> _Result:
        return await self._call(method, *given, **options)

    return functools.update_wrapper(call, method)


class _Opening(Generic[_Opened]):
    """Await it, or use it in `async with`."""

    def __init__(self, opening: Coroutine[Any, Any, _Opened]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, _Opened]:
        return self._opening.__await__()

    async def __aenter__(self) -> _Opened:
        self._opened = await self._opening
        return self._opened

    async def __aexit__(self, *_: object) -> None:
        await self._opened.close()


def _opening(
    kind: Callable[[Any, _Turns], _Opened], source: _Twin[Any], method: Any, **options: Any
) -> _Opening[_Opened]:
    async def open_it() -> _Opened:
        return kind(await source._call(method, **options), source._turns)

    return _Opening(open_it())


class AsyncSnapshot(_Twin[Snapshot]):
    """As `Snapshot`."""

    def branch(self) -> _Opening[AsyncWorkspace]:
        """A workspace with these files. Nothing is copied."""
        return _opening(AsyncWorkspace, self, Snapshot.branch)


class AsyncWorkspace(_Twin[Workspace]):
    """As `Workspace`. From `AsyncEngine.workspace`."""

    run = _awaitable(Workspace.run)
    apply = _awaitable(Workspace.apply)
    read = _awaitable(Workspace.read)
    read_bytes = _awaitable(Workspace.read_bytes)
    write = _awaitable(Workspace.write)
    remove = _awaitable(Workspace.remove)
    list = _awaitable(Workspace.list)
    diff = _awaitable(Workspace.diff)
    verify = _awaitable(Workspace.verify)
    check = _awaitable(Workspace.check)

    def branch(self) -> _Opening[AsyncWorkspace]:
        """Another workspace with these files. Nothing is copied. It is closed by itself."""
        return _opening(AsyncWorkspace, self, Workspace.branch)

    def snapshot(self) -> _Opening[AsyncSnapshot]:
        """The present files, to `restore` or to `branch` from. Nothing is copied."""
        return _opening(AsyncSnapshot, self, Workspace.snapshot)

    async def restore(self, snapshot: AsyncSnapshot | AsyncWorkspace) -> None:
        """Goes back to a snapshot, or takes over the files of a branch."""
        await self._call(Workspace.restore, snapshot._blocking)


class AsyncEngine(_Twin[Engine]):
    """As `Engine`, whose options it takes; or it serves the `engine` that it is given.

    Cancelling a task stops its call, and the task ends once the call's processes are gone.
    `on_progress` and `on_output` run on the loop, and may be coroutine functions. Gates are
    plain functions, and run on the library's threads.
    """

    def __init__(self, engine: Engine | None = None, /, **options: Unpack[EngineOptions]) -> None:
        if engine is not None and options:
            raise TypeError("give an engine or the options for one, not both")
        super().__init__(engine or Engine(**options), _Turns())

    def __reduce__(self) -> tuple[type[AsyncEngine], tuple[Engine]]:
        return AsyncEngine, (self._blocking,)

    verify = _awaitable(Engine.verify)
    verify_many = _awaitable(Engine.verify_many)
    check = _awaitable(Engine.check)
    apply = _awaitable(Engine.apply)
    run = _awaitable(Engine.run)
    backtest = _awaitable(Engine.backtest)
    doctor = _awaitable(Engine.doctor)
    trust = _awaitable(Engine.trust)
    cache = _awaitable(Engine.cache)
    get_run = _awaitable(Engine.get_run)
    list_runs = _awaitable(Engine.list_runs)
    add_runs = _awaitable(Engine.add_runs)
    record_review = _awaitable(Engine.record_review)
    link_pull_request = _awaitable(Engine.link_pull_request)
    report = _awaitable(Engine.report)
    dashboard = _awaitable(Engine.dashboard)
    render = _awaitable(Engine.render)
    replay = _awaitable(Engine.replay)
    prune_runs = _awaitable(Engine.prune_runs)
    dispatch = _awaitable(Engine.dispatch)
    rewards = _awaitable(Engine.rewards)
    promote = _awaitable(Engine.promote)
    split_dataset = _awaitable(Engine.split_dataset)
    compare = _awaitable(Engine.compare)

    async def solve(
        self,
        repo: Path = ".",
        task: str = "",
        generator: AsyncGenerator | None = None,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        gates: Gates | None = None,
        **options: Unpack[SolveOptions],
    ) -> v1.Solution:
        """As `Engine.solve`. `generator` may be async, and may yield its reply in pieces.

        It then runs on the loop, and is cancelled once its answer is not wanted.
        """
        hooks = {"generator": generator, "cancellation": cancellation, "on_progress": on_progress}
        return await in_thread(self._blocking.solve, repo, task, gates=gates, **hooks, **options)

    async def evaluate(
        self,
        dataset: Path | None = None,
        /,
        *,
        generator: AsyncGenerator | None = None,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **request: Unpack[v1.EvalRequest],
    ) -> v1.EvalSummary:
        """As `Engine.evaluate`, with a generator as for `solve`."""
        hooks = {"generator": generator, "cancellation": cancellation, "on_progress": on_progress}
        return await in_thread(self._blocking.evaluate, dataset, **hooks, **request)

    def workspace(
        self,
        repo: Path = ".",
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **options: Unpack[JudgeOptions],
    ) -> _Opening[AsyncWorkspace]:
        """A scratch copy whose files last between commands. Await it, or use `async with`."""
        given = {"repo": repo, "cancellation": cancellation, "on_progress": on_progress, **options}
        return _opening(AsyncWorkspace, self, Engine.workspace, **given)
