"""Patchvet in the forms that frameworks for training and for agents ask for."""

import functools
import os

from patchvet import Engine


@functools.cache
def _engine_of(_process: int) -> Engine:
    return Engine()


def shared_engine() -> Engine:
    """One for each process, since these frameworks fork and pickle what they are given."""
    return _engine_of(os.getpid())
