"""Verdicts while the cache is evicted from under an engine."""

import os
from concurrent.futures import ThreadPoolExecutor

import patchvet
from projects import BREAK, FIX, command_line


def test_a_warm_engine_survives_eviction_by_itself_and_by_other_processes(
    shop, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATCHVET_HOME", os.fspath(tmp_path / "home"))
    monkeypatch.setenv("PATCHVET_CACHE_SIZE", "1KiB")
    patches = [shop.diff(FIX), shop.diff(BREAK)]

    def judge(patch):
        assert command_line("run", "--repo", shop, "--", "true").returncode == 0
        return small.verify(repo=shop, patch=patch).outcome

    with patchvet.Engine() as small, ThreadPoolExecutor(2) as pool:
        for commit in range(2):
            shop.commit({"notes": str(commit)})
            assert list(pool.map(judge, patches)) == ["ACCEPTED", "REJECTED"]

    kept = [
        path
        for kind in ("layers", "objects", "values")
        for path in tmp_path.glob(f"home/*/{kind}/*")
    ]
    assert [path.name for path in kept] == ["live"]
