"""What `solve` asks of a generator, and what it returns. The schema documents each field."""

from __future__ import annotations

import dataclasses
import enum
import json
import threading
from dataclasses import dataclass
from typing import Callable, Union

from ._errors import PromptTooLongError
from ._library import library
from ._results import Outcome, Verdict, _Named


class Purpose(_Named):
    """What a generator is asked for."""

    UNSPECIFIED = enum.auto()
    EDIT = enum.auto()
    TESTS = enum.auto()


class Ending(_Named):
    """Why a reply stopped."""

    UNSPECIFIED = enum.auto()
    COMPLETE = enum.auto()
    TRUNCATED = enum.auto()
    REFUSED = enum.auto()


class ChatMessage(dict[str, str]):
    """A dict, as models' own packages take it, whose two items are also attributes."""

    @property
    def role(self) -> str:
        """One of system, user and assistant."""
        return self["role"]

    @property
    def content(self) -> str:
        """The text."""
        return self["content"]


class GeneratorRequest:
    """One question. After the first attempt, the last message is the newest feedback."""

    def __init__(self, text: bytes, reply: int) -> None:
        fields = json.loads(text)
        self.purpose = Purpose(fields["purpose"])
        self.candidate: int = fields["candidate"]
        self.attempt: int = fields["attempt"]
        self.messages = [ChatMessage(message) for message in fields["messages"]]
        self._lock = threading.Lock()
        self._reply: int | None = reply

    @property
    def cancelled(self) -> bool:
        """The answer is not wanted any more, so a slow generator may stop."""
        with self._lock:
            return bool(library().patchvet_reply_cancelled(self._reply))

    def _expire(self) -> None:
        with self._lock:
            self._reply = None


@dataclass(frozen=True)
class Reply:
    """A generator's answer, with what it knows about it."""

    text: str
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    tokens_estimated: bool = False
    cost: float = 0
    seconds: float = 0
    ending: Ending = Ending.COMPLETE


Generator = Callable[[GeneratorRequest], Union[str, bytes, Reply]]


def answer(generator: Generator, request_json: bytes, reply: int) -> None:
    """Asks `generator`, and hands the library what it says."""
    request = GeneratorRequest(request_json, reply)
    try:
        said: object = generator(request)
    except PromptTooLongError as error:
        library().patchvet_reply_set_error(reply, str(error).encode(errors="replace"), 1)
        return
    finally:
        request._expire()
    if isinstance(said, Reply):
        metadata = {**dataclasses.asdict(said), "text": ""}
        library().patchvet_reply_set_metadata(reply, json.dumps(metadata).encode())
        said = said.text
    if not isinstance(said, (str, bytes)):
        raise TypeError(f"a generator returns text or a Reply, not {type(said).__name__}")
    text = said.encode(errors="replace") if isinstance(said, str) else said
    library().patchvet_reply_set_text(reply, text, len(text))


@dataclass(frozen=True)
class Attempt:
    """One reply and its verdict."""

    candidate: int
    attempt: int
    verdict: Verdict
    reply: Reply
    remedy: str
    repeated: bool


@dataclass(frozen=True)
class DroppedTest:
    """A generated test that could not be used."""

    name: str
    reason: str


@dataclass(frozen=True)
class GeneratedTests:
    """The tests that the generator wrote before any patch."""

    files: list[str]
    kept: list[str]
    dropped: list[DroppedTest]
    replies: list[Reply]


@dataclass(frozen=True)
class Group:
    """Candidates that agree."""

    candidates: list[int]
    outcome: Outcome
    tests_passed: int


@dataclass(frozen=True)
class Solution:
    """The patch is `verdict.diff`."""

    outcome: Outcome
    verdict: Verdict
    attempts: list[Attempt]
    run_id: str
    summary: str
    intent: str
    candidate: int
    attempt: int
    tests: GeneratedTests
    groups: list[Group]
    agreement: float
    input_tokens: int
    output_tokens: int
    cost: float
    seconds: float
