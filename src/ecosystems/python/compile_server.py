"""Compiles each source that it is sent, and never runs one. Works from Python 3.6 on.

An answer is "valid", "unknown", or "invalid LINE COLUMN END_LINE END_COLUMN VERSION MESSAGE".
"""

import __future__

import sys

MOST_BYTES_REMEMBERED = 32 << 20
FUTURE_FLAGS = sum(
    {getattr(__future__, name).compiler_flag for name in __future__.all_feature_names}
)


def is_recoded(source: bytes) -> bool:
    comments = [line.lower() for line in source.split(b"\n", 2)[:2] if b"#" in line]
    return any(b"coding" in line and b"coding: utf-8" not in line for line in comments)


def declares_a_global(source: bytes) -> bool:
    return any(b"global" + after in source for after in (b" ", b"\t", b"\\", b"\f"))


class Pieces:
    """Most of a patched file is as it was, so this remembers the definitions that compiled.

    If each top-level piece compiles alone then so does the whole, except where one piece changes
    the meaning of another: by an encoding, a late future import or a global declaration.
    """

    def __init__(self) -> None:
        self.valid = {(0, b"")}
        self.size = 0

    def all_compile(self, source: bytes) -> bool:
        """False says nothing about the source."""
        if b"\0" in source or is_recoded(source) or declares_a_global(source):
            return False
        for start in (b"def ", b"async def ", b"class ", b"@"):
            source = source.replace(b"\n\n" + start, b"\n\n\0" + start)
        first, *others = source.split(b"\0")
        if any(b"__future__" in piece or is_recoded(piece) for piece in others):
            return False
        if self.size > MOST_BYTES_REMEMBERED:
            self.valid.clear()
            self.size = 0
        try:
            flags = compile(first, "<patch>", "exec", dont_inherit=True).co_flags & FUTURE_FLAGS
            for piece in others:
                if (flags, piece) not in self.valid:
                    compile(piece, "<patch>", "exec", flags, dont_inherit=True)
                    self.valid.add((flags, piece))
                    self.size += len(piece)
        except (SyntaxError, ValueError):
            return False
        return True


PIECES = Pieces()


def compile_source(source: bytes) -> None:
    if PIECES.all_compile(source):
        return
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
