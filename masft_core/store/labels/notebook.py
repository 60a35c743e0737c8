"""What people keep beside their labels: saved searches, rejected hits and written findings."""

from collections.abc import Iterator
from typing import TypedDict

from masft_core.store.database import Reader
from masft_core.store.labels.settings import Setting, starting_with

SavedSearch = dict[str, list[str]]
"""That of the Traces page's address."""


class RejectedHit(TypedDict):
    text: str
    origin: str


class Written(TypedDict):
    title: str
    fix: str
    pinned: list[str]
    """Label ids."""


FINDINGS = Setting("findings", dict[str, Written]())
"""By mode id."""
_SEARCHES, _REJECTED = "searches of ", "rejected as "


def searches(annotator: str) -> Setting[dict[str, SavedSearch]]:
    """By title."""
    return Setting(_SEARCHES + annotator, {})


def rejections(annotator: str, mode_id: str) -> Setting[dict[str, RejectedHit]]:
    """By `hit_key`."""
    return Setting(f"{_REJECTED}{mode_id} by {annotator}", {})


def hit_key(trace_id: str, turns_version: str, turn: int) -> str:
    return f"{trace_id} {turns_version} {turn}"


def all_searches(db: Reader) -> Iterator[tuple[str, str, SavedSearch]]:
    """Annotator, title and query."""
    return ((name, title, saved[title]) for name, saved in starting_with(db, _SEARCHES).items() for title in saved)


def all_rejections(db: Reader) -> Iterator[tuple[str, str, str, RejectedHit]]:
    """Annotator, mode id, `hit_key` and rejection."""
    for key, rejected in starting_with(db, _REJECTED).items():
        mode_id, _, annotator = key.partition(" by ")
        yield from ((annotator, mode_id, at, one) for at, one in rejected.items())
