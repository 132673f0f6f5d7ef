"""Compiles each source that it is sent, and never runs one. Works from Python 3.6 on.

An answer is "valid", "unknown", or "invalid LINE COLUMN END_LINE END_COLUMN VERSION MESSAGE".
"""

import sys


def compile_source(source: bytes) -> None:
    try:
        compile(source, "<patch>", "exec", dont_inherit=True)
    except SyntaxError:
        # Only for text do all versions count columns in characters.
        text = source.decode("utf-8-sig", "replace")
        if "\ufffd" not in text:
            compile(text, "<patch>", "exec", dont_inherit=True)
        raise


def opinion(source: bytes) -> str:
    try:
        compile_source(source)
    except (SyntaxError, ValueError) as error:
        place = [
            max(getattr(error, name, 0) or 0, 0)
            for name in ("lineno", "offset", "end_lineno", "end_offset")
        ]
        if not place[0] and b"\0" in source:
            place[0] = source.count(b"\n", 0, source.index(b"\0")) + 1
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        message = getattr(error, "msg", error)
        return " ".join(map(str, ["invalid", *place, version, message]))
    except (MemoryError, OverflowError, RecursionError):
        return "unknown"
    return "valid"


def serve() -> None:
    questions, answers = sys.stdin.buffer, sys.stdout.buffer
    for header in iter(lambda: questions.read(4), b""):
        source = questions.read(int.from_bytes(header, "little"))
        answer = opinion(source).encode("utf-8", "replace")
        answers.write(len(answer).to_bytes(4, "little") + answer)
        answers.flush()


serve()
