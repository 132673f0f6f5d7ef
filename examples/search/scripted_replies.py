"""Stands in for a model, so that `solve` can be shown offline. Every reply is scripted."""

import json
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TESTS = """\
tests/test_queries.py
```python
from search import search


def test_upper_case_finds_lower_case():
    assert search(["green tea", "coffee"], "TEA") == ["green tea"]


def test_a_query_of_spaces_finds_nothing():
    assert search(["green tea"], "  ") == []


def test_an_absent_word_finds_nothing():
    assert search(["green tea"], "milk") == []
```
"""

request = json.load(sys.stdin)
print("This reply is scripted. No model wrote it.\n")
if request["purpose"] == "TESTS":
    print(TESTS)
else:
    print((HERE / ("wrong.patch" if request["attempt"] == 1 else "right.patch")).read_text())
