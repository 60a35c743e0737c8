"""When each field of a review was written, so that two copies of it can be merged field by field.

`Review.changed_at` holds `first/last` for a field: when it first held something, and when it last changed. An emptied
field erases the versions between those two times. Its `last` is just after the version that was emptied, not the time
of emptying, so it never erases what another laptop wrote meanwhile.

Two laptops can fill in a field without knowing of each other. The latest then stands, and the other versions
follow its times as a JSON list of `[first, last, text]`. One of them stands again if the latest is emptied, so copies
merge to the same result in any order.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import orjson

from masft_core.model import AWAITED, Attribution, Review

FIELDS = {
    "status": ("status", "finished_at", "modes_covered", "codebook", "has_spans"),
    **{name: (name,) for name in ("unsure", "outcome", "memo", "credit", "details", "attributions")},
}
"""Each field that has times, with all that changes together with it."""
_NEVER_EMPTIED = ("credit", "details")
"""A version of these that gave way cannot stand again, so only its times are kept."""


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
    return "/".join(shown) + (f" {_json(others)}" if others else "")


def with_texts(text: str, change: Callable[[str], str]) -> str:
    """An entry of `changed_at`, with this change to the text of each of its other versions."""
    others = [[first, last, said and change(said)] for first, last, said in set_aside(text)]
    return entry(Times(*text.partition(" ")[0].split("/")), others)


def with_causes(changed_at: dict[str, str], change: Callable[[Attribution], Attribution]) -> dict[str, str]:
    """With this change to each cause that gave way."""
    if "attributions" not in changed_at:
        return changed_at
    changed = with_texts(changed_at["attributions"], lambda text: _json([change(cause) for cause in _causes(text)]))
    return changed_at | {"attributions": changed}


def _json(parts: object) -> str:
    return orjson.dumps(parts).decode()


def _causes(text: str) -> list[Attribution]:
    return [Attribution(**record) for record in orjson.loads(text)]


def _as_text(review: Review, name: str) -> str:
    """A version of a field as it is set aside. The modes that a review covers add up, and are no part of one."""
    if name == "status" and review.status != "in_progress":
        return _json([review.status, review.finished_at, review.codebook, review.has_spans])
    if is_blank(review, name) or name in _NEVER_EMPTIED:
        return ""
    if name == "attributions":
        return _json(review.attributions)
    return " ".join(sorted(review.unsure)) if name == "unsure" else getattr(review, name)


def _from_text(review: Review, name: str, text: str) -> Review:
    """A copy of the review with that version of a field."""
    holder = replace(review)
    if not text:
        for part in ("status", "finished_at") if name == "status" else (name,):
            setattr(holder, part, getattr(Review("", ""), part))
    elif name == "status":
        holder.status, holder.finished_at, holder.codebook, holder.has_spans = orjson.loads(text)
    elif name == "attributions":
        holder.attributions = _causes(text)
    else:
        setattr(holder, name, tuple(text.split()) if name == "unsure" else text)
    return holder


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
    others = set_aside(review.changed_at.get(name, ""))
    found = [_FieldVersion(Times(first, last), _from_text(review, name, text)) for first, last, text in others]
    return [*found, _FieldVersion(times(review, name), replace(review))]


def merge(review: Review, other: Review, name: str, other_is_newer: bool) -> None:
    """Give `review` the latest version of a field that nobody has replaced or emptied. A tie keeps what it has."""

    def order(one: _FieldVersion) -> tuple[str, bool, str]:
        is_filled = not is_blank(one.holder, name)
        return one.written.last, is_filled, "" if is_filled else _as_text(one.holder, name)

    ours, theirs = _versions(review, name), _versions(other, name)
    standing: list[_FieldVersion] = []
    for written, holder in sorted(
        ours + theirs if other_is_newer and is_blank(review, name) else theirs + ours, key=order
    ):
        # A version replaces those that were written within its times. One that never held anything replaces none.
        while written.first and standing and written.first <= standing[-1].written.last:
            written = written.joined(standing.pop().written)
        standing.append(_FieldVersion(written, holder))
    shown = max(reversed(standing), key=lambda one: (not is_blank(one.holder, name), bool(one.written.first)))
    others = [[*one.written, _as_text(one.holder, name)] for one in standing if one is not shown and one.written.first]
    take(review, shown.holder, name, shown.written)
    set_times(review, name, shown.written, others)
