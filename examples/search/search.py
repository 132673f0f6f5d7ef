"""Keyword search over a list of notes."""


def search(notes: list[str], query: str) -> list[str]:
    """Returns the notes that hold every word of the query, those that start with it first."""
    words = query.split()
    first = words[0]
    found = [note for note in notes if all(word in note for word in words)]
    return sorted(found, key=lambda note: not note.startswith(first))
