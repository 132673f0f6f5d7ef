"""How the time of a verdict grows with the repository, the suite, the patch and the output."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import repositories
from timing import Row, Side, measure
from verdicts import accepting

if TYPE_CHECKING:
    from collections.abc import Iterator

    import patchvet

MORE_FILES = 50_000
MOST_MIB = 100


def _fixes(repository: repositories.Repository, rounds: int, more: str = "") -> list[str]:
    return [repositories.shop_fix(repository, number, more) for number in range(rounds + 3)]


def large_repository(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    """Half of the files are Python modules, and half are text. pytest is told nothing of them."""
    more = {
        f"bulk/part{number // 100}/file{number}.{'py' if number % 2 else 'txt'}": f"N = {number}\n"
        for number in range(MORE_FILES)
    }
    shops = {
        "large": repositories.shop(folder / "large", more=more),
        "small": repositories.shop(folder / "small"),
    }
    work = f"Accepting verdict, {MORE_FILES:,} more files"
    sides = {size: accepting(engine, shop, _fixes(shop, 20), 20) for size, shop in shops.items()}
    times = measure(sides, 20)
    yield Row(work, times["large"], "the small repository", times["small"], slower=1.2)

    def on_new_commits(size: str) -> Side:
        return Side(sides[size].work, lambda n: shops[size].commit({"shop/count.py": f"N = {n}\n"}))

    times = measure({size: on_new_commits(size) for size in shops}, 10)
    work = "The same, each on a new base commit"
    yield Row(work, times["large"], "the small repository", times["small"], slower=1.2)


def _peak_mib() -> float:
    found = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) / 1024


def _tenfold(work: str, large: Side, peer: str, usual: Side) -> Row:
    Path("/proc/self/clear_refs").write_text("5")  # Starts the peak afresh.
    times = measure({"large": large, "usual": usual}, 5, warm_up=1)
    peak = _peak_mib()
    work = f"{work}; the host's peak is {peak:.0f} MiB"
    return Row(work, times["large"], peer, times["usual"], slower=10, holds=peak < MOST_MIB)


def ten_times(engine: patchvet.Engine, folder: Path) -> Iterator[Row]:
    def with_tests(count: int) -> Side:
        shop = repositories.shop(folder / f"tests{count}", modules=count // 5)
        return accepting(engine, shop, _fixes(shop, 3), count)

    yield _tenfold("2,000 tests", with_tests(2000), "200 tests", with_tests(200))

    shop = repositories.shop(folder / "shop")

    def with_lines(count: int) -> Side:
        lines = "".join(f"        share{line} = count * {line}\n" for line in range(count))
        return accepting(engine, shop, _fixes(shop, 3, lines), 20)

    yield _tenfold("A patch of 10,000 lines", with_lines(10_000), "1,000 lines", with_lines(1000))

    def with_output(megabytes: int) -> Side:
        test = f"def test_talks():\n    for _ in range({megabytes}000): print('x' * 999)\n"
        more = {"tests/test_talk.py": test, "pytest.ini": "[pytest]\naddopts = -s\n"}
        talker = repositories.shop(folder / f"output{megabytes}", more=more)
        return accepting(engine, talker, _fixes(talker, 3), 21)

    yield _tenfold("200 MB of output", with_output(200), "20 MB", with_output(20))
