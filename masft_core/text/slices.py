"""A very long text a slice at a time. One emoji makes Python keep it in four bytes a character, so copies are dear."""

from collections.abc import Iterable, Iterator

SLICE = 1_000_000


def slices(text: str) -> Iterable[str]:
    if len(text) <= SLICE:
        return (text,)
    return (text[start : start + SLICE] for start in range(0, len(text), SLICE))


def whole_lines(text: str) -> Iterator[list[str]]:
    """The lines of about a slice at a time."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + SLICE)
        end = len(text) if end < 0 else end
        yield text[start:end].split("\n")
        start = end + 1
