"""Times several ways of doing one job against each other, and prints the rows."""

from __future__ import annotations

import statistics
import subprocess
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from pathlib import Path

WARM_UP_ROUNDS = 3


class WrongResultError(Exception):
    """A side gave the wrong answer, so its time means nothing."""


def require(holds: bool, otherwise: object) -> None:
    if not holds:
        raise WrongResultError(otherwise)


def run(*command: str | Path, cwd: Path | None = None, given: str = "", code: int = 0) -> str:
    """Runs a program of the host, with no shell in between. Returns all that it printed."""
    done = subprocess.run(
        command,
        cwd=cwd,
        input=given,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    require(done.returncode == code, f"{command} exited with {done.returncode}:\n{done.stdout}")
    return done.stdout


def _nothing(_: int) -> None:
    pass


@dataclass
class Side:
    """Each callable gets the round's number. Only `work` is timed."""

    work: Callable[[int], object]
    before: Callable[[int], object] = _nothing
    after: Callable[[int], object] = _nothing


def measure(
    sides: Mapping[str, Side], rounds: int, pause: float = 0.1, warm_up: int = WARM_UP_ROUNDS
) -> dict[str, list[float]]:
    """Milliseconds by side. In each round every side runs once, so that all meet the same machine.

    The pause keeps what one side leaves to the background from being charged to the next.
    """
    times: dict[str, list[float]] = {name: [] for name in sides}
    for number in range(warm_up + rounds):
        for name, side in sides.items():
            side.before(number)
            time.sleep(pause)
            started = time.perf_counter()
            side.work(number)
            times[name].append((time.perf_counter() - started) * 1000)
            side.after(number)
    return {name: measured[warm_up:] for name, measured in times.items()}


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def spread(values: Sequence[float]) -> str:
    """The median, and the 10th and 90th percentiles."""
    tenths = statistics.quantiles(values, n=10, method="inclusive")
    return f"{_figure(statistics.median(values))} ({_figure(tenths[0])}-{_figure(tenths[-1])})"


@dataclass
class Row:
    """`ours` and `theirs` are milliseconds, round by round."""

    work: str
    ours: Sequence[float]
    peer: str
    theirs: Sequence[float]
    # At least one of them: how many times faster, or at most how many times the peer's time.
    faster: float | None = None
    slower: float | None = None
    holds: bool = True  # Whatever else the row must meet.

    HEADING = (
        "| Work | Against | Patchvet, ms | Peer, ms | Ratio | Must reach | Met |\n"
        "|---|---|---|---|---|---|---|"
    )

    def __str__(self) -> str:
        ratio = statistics.median(self.theirs) / statistics.median(self.ours)
        result, goal, met = f"{ratio:.1f} times faster", "", None
        if self.slower is not None or ratio < 1:
            result = f"{1 / ratio:.2f} times its time"
        if self.slower is not None:
            goal, met = f"{self.slower:g}", 1 / ratio <= self.slower
        elif self.faster is not None:
            goal, met = f"{self.faster:g}", ratio >= self.faster
        verdict = "" if met is None else "yes" if met and self.holds else "**no**"
        cells = (
            self.work,
            self.peer,
            spread(self.ours),
            spread(self.theirs),
            result,
            goal,
            verdict,
        )
        return "| " + " | ".join(cells) + " |"
