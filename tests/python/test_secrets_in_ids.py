"""A value that the user gave stays out of test ids. What only looks like a secret stays."""

import json

from projects import FIX, write

TESTS = """\
import os

import pytest


@pytest.mark.parametrize("url", [os.environ["DATABASE_URL"], "http://user:pass@host"])
def test_url(url):
    assert False
"""


def test_a_known_value_in_an_id_is_neither_told_nor_kept(shop, store, home):
    shop.commit({"tests/test_url.py": TESTS})
    write(shop.path, FIX)
    flags = ["--repo", shop, "--env", "DATABASE_URL=postgres://u:InAnId93x@db/x"]
    verdict = store.json("verify", *flags, "--require", "tests/test_url.py", code=1)
    assert verdict["tests"]["blocking"] == [
        "tests/test_url.py::test_url[[secret]]",
        "tests/test_url.py::test_url[http://user:pass@host]",
    ]
    assert "InAnId" not in json.dumps(verdict)
    assert b"InAnId" not in store.raw()
    cached = [path.read_bytes() for path in home.glob("cache*/values/**/*") if path.is_file()]
    assert cached and not any(b"InAnId" in value for value in cached)
