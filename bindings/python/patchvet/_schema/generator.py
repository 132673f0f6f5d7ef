"""Written by scripts/generate_bindings.py from generator.proto. Do not edit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypedDict

from .._named import Named


class Purpose(Named):
    UNSPECIFIED = "UNSPECIFIED"
    EDIT = "EDIT"
    TESTS = "TESTS"


class Ending(Named):
    UNSPECIFIED = "UNSPECIFIED"
    COMPLETE = "COMPLETE"
    TRUNCATED = "TRUNCATED"
    REFUSED = "REFUSED"


@dataclass(frozen=True)
class Reply:
    text: str
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    # The generator gave no counts, so they are guessed from the length of the text.
    tokens_estimated: bool = False
    # In the currency of the prices. 0 if they are not known.
    cost: float = 0
    seconds: float = 0
    ending: Ending = Ending.COMPLETE
    # Of `input_tokens`, those that the server read from its prompt cache, and wrote to it.
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0


class ModelSettings(TypedDict, total=False):
    """[[models]]: a model behind an HTTP API."""

    name: str
    # Such as "http://localhost:8080/v1". Default: $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, and
    # then the provider's own.
    base_url: str
    # "openai", for any server of Chat Completions; "openai-responses"; or "anthropic". Default:
    # by the URL, or else the name.
    provider: str
    # The variable that holds the key. Default: OPENAI_API_KEY, AZURE_OPENAI_API_KEY or
    # ANTHROPIC_API_KEY.
    key_variable: str
    # It includes thinking. Default: the server's own, or 64000 for Anthropic, which has none.
    max_output_tokens: int
    temperature: float
    # For a million tokens.
    input_price: float
    output_price: float
    # How long the server may stay silent. Default "10m".
    timeout: str
    # How often a request is sent before the next model gets it. Default 5.
    tries: int
    # How hard the model thinks, in the provider's words: "low", "medium", "high" and so on.
    effort: str
    # A JSON object that is merged into each request. A null takes a field out.
    extra_body: str
    # For a million tokens of the prompt cache. Default: a tenth of `input_price` to read, and a
    # quarter more than it to write.
    cache_read_price: float
    cache_write_price: float
