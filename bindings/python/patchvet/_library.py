"""Loads libpatchvet and declares its functions."""

from __future__ import annotations

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from ._errors import (
    CancelledError,
    InvalidArgumentError,
    NotFoundError,
    PatchvetError,
    UnavailableError,
)

ProgressCallback = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
OutputCallback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_void_p, c_size_t)
GeneratorCallback = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, c_void_p)
GateCallback = GeneratorCallback

_OUT = POINTER(c_void_p)
_PLAIN_JOB = [c_void_p, c_char_p, c_void_p, _OUT]
_PATCH_JOB = [c_void_p, c_char_p, c_char_p, c_size_t, c_void_p, _OUT]
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "version": (c_char_p, []),
    "engine_new": (c_void_p, [c_char_p, _OUT]),
    "engine_free": (None, [c_void_p]),
    "verify": (c_void_p, _PATCH_JOB),
    "check": (c_void_p, _PATCH_JOB),
    "apply": (c_void_p, _PATCH_JOB),
    "verify_many": (
        c_void_p,
        [c_void_p, c_char_p, POINTER(c_char_p), POINTER(c_size_t), c_size_t, c_void_p, _OUT],
    ),
    "run": (c_void_p, _PLAIN_JOB),
    "backtest": (c_void_p, _PLAIN_JOB),
    "doctor": (c_void_p, _PLAIN_JOB),
    "trust": (c_void_p, _PLAIN_JOB),
    "cache": (c_void_p, _PLAIN_JOB),
    "get_run": (c_void_p, _PLAIN_JOB),
    "list_runs": (c_void_p, _PLAIN_JOB),
    "add_runs": (c_void_p, [c_void_p, c_char_p]),
    "record_review": (c_void_p, _PLAIN_JOB),
    "link_pull_request": (c_void_p, [c_void_p, c_char_p, c_char_p]),
    "report": (c_void_p, _PLAIN_JOB),
    "dashboard": (c_void_p, _PLAIN_JOB),
    "render": (c_void_p, [c_void_p, c_char_p, c_char_p, c_char_p, _OUT]),
    "replay": (c_void_p, _PLAIN_JOB),
    "prune_runs": (c_void_p, _PLAIN_JOB),
    "dispatch": (c_void_p, _PLAIN_JOB),
    "evaluate": (c_void_p, _PLAIN_JOB),
    "rewards": (c_void_p, _PLAIN_JOB),
    "promote": (c_void_p, _PLAIN_JOB),
    "split_dataset": (c_void_p, _PLAIN_JOB),
    "compare": (c_void_p, _PLAIN_JOB),
    "workspace_new": (c_void_p, _PLAIN_JOB),
    "workspace_free": (None, [c_void_p]),
    "workspace_run": (c_void_p, _PLAIN_JOB),
    "workspace_apply": (c_void_p, _PATCH_JOB),
    "workspace_read": (c_void_p, [c_void_p, c_char_p, _OUT]),
    "workspace_list": (c_void_p, [c_void_p, c_char_p, c_int, _OUT]),
    "workspace_write": (c_void_p, [c_void_p, c_char_p, c_char_p, c_size_t, c_int, c_void_p]),
    "workspace_remove": (c_void_p, [c_void_p, c_char_p, c_void_p]),
    "workspace_diff": (c_void_p, [c_void_p, _OUT]),
    "workspace_verify": (c_void_p, _PLAIN_JOB),
    "workspace_check": (c_void_p, _PLAIN_JOB),
    "workspace_branch": (c_void_p, [c_void_p, _OUT]),
    "workspace_restore": (c_void_p, [c_void_p, c_void_p, c_void_p]),
    "call_new": (c_void_p, []),
    "call_cancel": (None, [c_void_p]),
    "call_set_progress": (None, [c_void_p, ProgressCallback, c_void_p]),
    "call_set_output": (None, [c_void_p, OutputCallback, c_void_p]),
    "call_set_input": (None, [c_void_p, c_int]),
    "call_free": (None, [c_void_p]),
    "solve": (c_void_p, _PLAIN_JOB),
    "call_set_generator": (None, [c_void_p, GeneratorCallback, c_void_p]),
    "call_add_gate": (c_void_p, [c_void_p, c_char_p, GateCallback, c_void_p]),
    "reply_set_findings": (None, [c_void_p, c_char_p]),
    "reply_set_text": (None, [c_void_p, c_char_p, c_size_t]),
    "reply_set_metadata": (None, [c_void_p, c_char_p]),
    "reply_set_error": (None, [c_void_p, c_char_p, c_int]),
    "reply_cancelled": (c_int, [c_void_p]),
    "buffer_data": (c_void_p, [c_void_p]),
    "buffer_size": (c_size_t, [c_void_p]),
    "buffer_free": (None, [c_void_p]),
    "error_code": (c_int, [c_void_p]),
    "error_message": (c_char_p, [c_void_p]),
    "error_free": (None, [c_void_p]),
}
_ERRORS = {1: CancelledError, 3: InvalidArgumentError, 5: NotFoundError, 14: UnavailableError}
_NAME = "libpatchvet.so.1"


def _locate() -> str:
    """PATCHVET_LIBRARY; else beside the package, in its source tree's build, or installed."""
    package = Path(__file__).resolve().parent
    places = [package / "_native" / "lib" / _NAME, package / _NAME]
    if package.parent.parts[-2:] == ("bindings", "python"):
        places.append(package.parents[2] / "build" / "lib" / _NAME)
    return os.environ.get("PATCHVET_LIBRARY") or str(next(filter(Path.exists, places), _NAME))


@functools.cache
def library() -> ctypes.CDLL:
    """Calls through it release the GIL."""
    try:
        loaded = ctypes.CDLL(_locate())
    except OSError as error:
        advice = "build it with scripts/build, or set PATCHVET_LIBRARY to its path"
        raise UnavailableError(f"cannot load libpatchvet ({error}); {advice}") from error
    for name, (result, arguments) in _SIGNATURES.items():
        # An older library still serves the jobs that it has.
        if function := getattr(loaded, "patchvet_" + name, None):
            function.restype, function.argtypes = result, arguments
    return loaded


def raise_if_error(error: int | None) -> None:
    """Frees the error."""
    if error:
        kind = _ERRORS.get(library().patchvet_error_code(error), PatchvetError)
        message = library().patchvet_error_message(error).decode()
        library().patchvet_error_free(error)
        raise kind(message)
