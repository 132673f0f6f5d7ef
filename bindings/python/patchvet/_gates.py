"""Gates that are callbacks: what one is asked, and how its findings get back."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Callable

from . import _schema as v1
from ._decode import decode
from ._library import library
from ._options import encode

Findings = Iterable["v1.Finding"]
Gate = Callable[["v1.GateRequest"], Findings]
Gates = Mapping[str, Gate]  # By name.


def answer_gate(gates: Gates, request_json: bytes, reply: int) -> None:
    """Asks the gate that the request names, and hands the library what it finds."""
    request = decode(v1.GateRequest, json.loads(request_json))
    found: object = gates[request.gate](request)
    # To take None for no findings would let a gate that lacks its `return` pass everything.
    if not isinstance(found, Iterable) or isinstance(found, (str, bytes, Mapping)):
        raise TypeError(f"a gate returns or yields Findings, not {type(found).__name__}")
    library().patchvet_reply_set_findings(reply, encode({"findings": list(found)}))
