"""When each field of a review was written, so that two copies of it can be merged field by field.

`Review.changed_at` holds `first/last` for a field: when it first held something, and when it last changed. An emptied
field erases the versions between those two times. Its `last` is just after the version that was emptied, not the time
of emptying, so it never erases what another laptop wrote meanwhile.

Two laptops can fill in a field without knowing of each other. The latest text then stands, and the other versions
follow its times as a JSON list of `[first, last, text]`. With them, copies merge to the same result in any order.
"""

from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import orjson

from masft_core.model import AWAITED, Review

FIELDS = {
    "status": ("status", "finished_at", "modes_covered", "codebook", "has_spans"),
    **{name: (name,) for name in ("unsure", "outcome", "memo", "credit", "details", "attributions")},
}
"""Each field that has times, with all that changes together with it."""
_TEXTS = ("memo", "outcome")
"""A version of these that gave way keeps its text, and stands again if the later one is emptied."""


class Times(NamedTuple):
    first: str = ""
    last: str = ""

    def joined(self, other: "Times") -> "Times":
        return Times(min(filter(None, (self.first, other.first)), default=""), max(self.last, other.last))


def times(review: Review, name: str) -> Times:
    return Times(*review.changed_at[name].partition(" ")[0].split("/")) if name in review.changed_at else Times()


def set_aside(text: str) -> list[list[str]]:
    """The first time, last time and text of the other versions in an entry of `changed_at`."""
    return orjson.loads(text.partition(" ")[2] or "[]")


def entry(shown: Times, others: list[list[str]]) -> str:
    return "/".join(shown) + (f" {orjson.dumps(others).decode()}" if others else "")


def all_times(review: Review, name: str) -> Times:
    """From the first to the last of all the versions of a field that the review has met."""
    found = times(review, name)
    for first, last, _ in set_aside(review.changed_at.get(name, "")):
        found = found.joined(Times(first, last))
    return found


def set_times(review: Review, name: str, given: Times, others: list[list[str]] | None = None) -> None:
    rest = {field: text for field, text in review.changed_at.items() if field != name}
    review.changed_at = rest | ({name: entry(given, others or [])} if given.last else {})


def take(review: Review, source: Review, name: str, written: Times) -> None:
    for part in FIELDS[name]:
        setattr(review, part, copy(getattr(source, part)))
    set_times(review, name, written)


def carried(table: str, n_attributions: int) -> list[str]:
    """The fields that a row of an exported table holds. Each table can say that there are no attributions."""
    names = list(FIELDS)[:-1] if table == "reviews" else ["status", "unsure"]
    return [*names, "attributions"] if table == "attributions" or not n_attributions else names


def is_blank(review: Review, name: str) -> bool:
    if name == "details":
        return not review.details.keys() - {AWAITED}
    return review.status != "finished" if name == "status" else not getattr(review, name)


def value(review: Review, name: str) -> list[object]:
    return [getattr(review, part) for part in FIELDS[name]]


def note_change(review: Review, name: str, time: str) -> None:
    was = all_times(review, name)
    if not is_blank(review, name):
        set_times(review, name, was.joined(Times(time, time)))
    elif was.first:
        set_times(review, name, Times(was.first, _just_after(was.last)))
    else:
        set_times(review, name, Times("", time))


def _just_after(time: str) -> str:
    return (datetime.fromisoformat(time) + timedelta(microseconds=1)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def note_changes(before: Review, after: Review) -> None:
    for name in FIELDS:
        if value(before, name) != value(after, name):
            note_change(after, name, after.updated_at)


def fill_in(review: Review) -> None:
    """A field that holds something and has no times is as old as the review."""
    for name in FIELDS.keys() - review.changed_at.keys():
        if not is_blank(review, name) or (name == "status" and review.status == "skipped"):
            note_change(review, name, (name == "status" and review.finished_at) or review.updated_at)


class _FieldVersion(NamedTuple):
    written: Times
    holder: Review
    """A review with this version of the field."""


def _versions(review: Review, name: str) -> list[_FieldVersion]:
    """Those that are set aside, and then the one that stands."""
    empty = replace(review)
    for part in ("status", "finished_at") if name == "status" else (name,):
        setattr(empty, part, getattr(Review("", ""), part))
    found = []
    for first, last, text in set_aside(review.changed_at.get(name, "")):
        holder = replace(empty)
        if text and name in _TEXTS:
            setattr(holder, name, text)
        found.append(_FieldVersion(Times(first, last), holder))
    return [*found, _FieldVersion(times(review, name), replace(review))]


def merge(review: Review, other: Review, name: str, other_is_newer: bool) -> None:
    """Give `review` the latest version of a field that nobody has replaced or emptied. A tie keeps what it has."""
    ours, theirs = _versions(review, name), _versions(other, name)
    both = ours + theirs if other_is_newer and is_blank(review, name) else theirs + ours
    standing: list[_FieldVersion] = []
    for written, holder in sorted(both, key=lambda one: (one.written.last, not is_blank(one.holder, name))):
        # A version replaces those that were written within its times. One that never held anything replaces none.
        while written.first and standing and written.first <= standing[-1].written.last:
            written = written.joined(standing.pop().written)
        standing.append(_FieldVersion(written, holder))
    shown = next((one for one in reversed(standing) if not is_blank(one.holder, name)), standing[-1])
    others = []
    for written, holder in (one for one in standing if one is not shown and one.written.first):
        if is_blank(holder, name):
            others.append([*written, ""])
        elif name in _TEXTS:
            others.append([*written, getattr(holder, name)])
        else:
            others.append([written.first, _just_after(written.last), ""])
    take(review, shown.holder, name, shown.written)
    set_times(review, name, shown.written, others)
