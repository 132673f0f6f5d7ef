"""The engine's jobs on recorded runs and data sets."""

from __future__ import annotations

import abc
import itertools
import json
from typing import TYPE_CHECKING, Any, Literal

from . import _schema as v1
from ._call import Hooks
from ._decode import decode
from ._errors import InvalidArgumentError
from ._library import library
from ._options import as_c_string, encode

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

    from typing_extensions import Unpack

    from ._call import Cancellation, OnProgress
    from ._handle import Handle
    from ._options import Path
    from ._solving import Generator

_MISSING: Any = object()


def _from_array(value: Any) -> object:
    """Parquet's and Hugging Face's rows hold NumPy's values, and dates."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


class Records(abc.ABC):
    """A `run` is an id, a start of one, the URL of a pull request, or "last"."""

    @property
    @abc.abstractmethod
    def _handle(self) -> Handle: ...

    def get_run(self, run: str = "last") -> v1.Run:
        """All that was recorded of it."""
        return decode(v1.Run, self._handle.ask("get_run", {"run": run}))

    def list_runs(self, **wanted: Unpack[v1.RunFilter]) -> list[v1.RunSummary]:
        """The newest first."""
        return [decode(v1.RunSummary, run) for run in self._handle.ask("list_runs", wanted)["runs"]]

    def add_runs(self, runs: Iterable[v1.Run | Mapping[str, Any]]) -> None:
        """Records runs that were made elsewhere, all or none. A known id is skipped."""
        arguments = (self._handle.pointer, encode({"runs": runs}))
        self._handle.call(lambda *_: library().patchvet_add_runs(*arguments))

    def record_review(
        self,
        run: str,
        decision: v1.Decision | Literal["MERGED", "EDITED", "REFUSED"] | None = None,
        *,
        minutes: float | None = None,
        lines_changed: int | None = None,
        reviewer: str | None = None,
        note: str | None = None,
        time: float | None = None,
    ) -> v1.RunSummary:
        """What a person made of the patch. What is left out of an earlier review stays."""
        review = {
            "decision": decision,
            "minutes": minutes,
            "lines_changed": lines_changed,
            "reviewer": reviewer,
            "note": note,
            "time": time,
        }
        answer = self._handle.ask("record_review", {"run": run, "review": review})
        return decode(v1.RunSummary, answer)

    def link_pull_request(self, run: str, url: str) -> None:
        """From now on, `url` names the run."""
        arguments = (self._handle.pointer, as_c_string(run), as_c_string(url))
        self._handle.call(lambda *_: library().patchvet_link_pull_request(*arguments))

    def report(
        self, *, cancellation: Cancellation | None = None, **request: Unpack[v1.ReportRequest]
    ) -> v1.Report:
        """Figures over the recorded runs."""
        return decode(v1.Report, self._handle.ask("report", request, (), Hooks(cancellation)))

    def dashboard(
        self, *, cancellation: Cancellation | None = None, **request: Unpack[v1.ReportRequest]
    ) -> str:
        """The same as one HTML page, which needs no other file."""
        arguments = (self._handle.pointer, encode(request))
        job = library().patchvet_dashboard
        return self._handle.call(lambda *last: job(*arguments, *last), Hooks(cancellation)).decode()

    def render(
        self,
        result: v1.Report | v1.Run | v1.Replay | Sequence[v1.RunSummary],
        format: Literal["text", "json", "csv", "prometheus", "html"] = "text",
    ) -> str:
        """As the command line prints it. The last two formats are for a report or a run."""
        if isinstance(result, (v1.Report, v1.Run, v1.Replay)):
            kind, text = type(result).__name__, encode(vars(result))
        elif isinstance(result, (list, tuple)):
            kind, text = "RunSummaries", encode({"runs": result})
        else:
            raise TypeError("only a Report, a Run, a Replay or a list of runs can be rendered")
        arguments = (self._handle.pointer, kind.encode(), text, as_c_string(format))
        return self._handle.call(lambda _, out: library().patchvet_render(*arguments, out)).decode()

    def replay(
        self,
        run: str = "last",
        /,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **request: Unpack[v1.ReplayRequest],
    ) -> v1.Replay:
        """Does a run again from what was recorded. No model is asked."""
        hooks = Hooks(cancellation, on_progress)
        return decode(v1.Replay, self._handle.ask("replay", {"run": run, **request}, (), hooks))

    def prune_runs(
        self, *, cancellation: Cancellation | None = None, **request: Unpack[v1.PruneRequest]
    ) -> v1.Pruning:
        """Removes recorded runs."""
        return decode(v1.Pruning, self._handle.ask("prune_runs", request, (), Hooks(cancellation)))

    def dispatch(
        self,
        run: str | None = None,
        /,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **request: Unpack[v1.DispatchRequest],
    ) -> v1.Dispatch:
        """Turns a judged patch into a commit, a branch or a pull request, or gives a `refusal`."""
        hooks = Hooks(cancellation, on_progress)
        return decode(v1.Dispatch, self._handle.ask("dispatch", {"run": run, **request}, (), hooks))

    def evaluate(
        self,
        dataset: Path | None = None,
        /,
        *,
        generator: Generator | None = None,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **request: Unpack[v1.EvalRequest],
    ) -> v1.EvalSummary:
        """Grades `predictions`, or else a generator, on a data set."""
        hooks = Hooks(cancellation, on_progress, generator=generator)
        answer = self._handle.ask("evaluate", {"dataset": dataset, **request}, (), hooks)
        return decode(v1.EvalSummary, answer)

    def rewards(
        self,
        tasks: Iterable[Mapping[str, Any]],
        samples: Iterable[str | Iterable[str]],
        /,
        *,
        cancellation: Cancellation | None = None,
        **settings: Any,
    ) -> list[v1.Reward]:
        """Grades samples from memory. Each row of `tasks` has one sample, or a group of them.

        The rewards are in the samples' order. `settings` are those of a RewardRequest.
        """
        places: dict[str, int] = {}
        flat: list[dict[str, object]] = []
        for task, group in itertools.zip_longest(tasks, samples, fillvalue=_MISSING):
            if task is _MISSING or group is _MISSING:
                raise InvalidArgumentError("there must be as many tasks as samples or groups")
            place = places.setdefault(json.dumps(dict(task), default=_from_array), len(places))
            texts = [group] if isinstance(group, str) else group
            flat += [
                {"task": place, "text": text.encode(errors="replace").decode()} for text in texts
            ]
        request = {**settings, "tasks": list(places), "samples": flat}
        answer = self._handle.ask("rewards", request, (), Hooks(cancellation, None))
        return [decode(v1.Reward, reward) for reward in answer["rewards"]]

    def promote(
        self,
        run: str = "last",
        /,
        *,
        cancellation: Cancellation | None = None,
        on_progress: OnProgress | None = None,
        **request: Unpack[v1.PromoteRequest],
    ) -> v1.Promotion:
        """Makes a task for the regression suite of a solved run, and adds it to `out`."""
        hooks = Hooks(cancellation, on_progress)
        return decode(v1.Promotion, self._handle.ask("promote", {"run": run, **request}, (), hooks))

    def split_dataset(
        self, dataset: Path | None = None, /, **request: Unpack[v1.SplitRequest]
    ) -> v1.DatasetSplit:
        """Writes each task to a development file or a held-out one."""
        answer = self._handle.ask("split_dataset", {"dataset": dataset, **request})
        return decode(v1.DatasetSplit, answer)

    def compare(
        self, a: Path | None = None, b: Path | None = None, /, **request: Unpack[v1.CompareRequest]
    ) -> v1.Comparison:
        """Whether `b` beats `a`. Each is a folder that `evaluate` wrote, or a label of runs."""
        return decode(v1.Comparison, self._handle.ask("compare", {"a": a, "b": b, **request}))
