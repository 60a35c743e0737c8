"""When each field of a review was written, so that two copies of it can be merged field by field.

`Review.changed_at` holds `first/last` for a field: when it first held something, and when it last changed. An emptied
field erases the versions between those two times. Its `last` is just after the version that was emptied, not the time
of emptying, so it never erases what another laptop wrote meanwhile.
"""

from copy import copy
from datetime import datetime, timedelta
from typing import NamedTuple

from masft_core.model import AWAITED, Review

FIELDS = {
    "status": ("status", "finished_at", "modes_covered", "codebook", "has_spans"),
    **{name: (name,) for name in ("unsure", "outcome", "memo", "credit", "details", "attributions")},
}
"""Each field that has times, with all that changes together with it."""


class Times(NamedTuple):
    first: str = ""
    last: str = ""

    def joined(self, other: "Times") -> "Times":
        return Times(min(filter(None, (self.first, other.first)), default=""), max(self.last, other.last))


def times(review: Review, name: str) -> Times:
    return Times(*review.changed_at[name].split("/")) if name in review.changed_at else Times()


def set_times(review: Review, name: str, given: Times) -> None:
    others = {field: text for field, text in review.changed_at.items() if field != name}
    review.changed_at = others | ({name: "/".join(given)} if given.last else {})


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
    was = times(review, name)
    if not is_blank(review, name):
        set_times(review, name, was.joined(Times(time, time)))
    elif was.first:
        just_after = datetime.fromisoformat(was.last) + timedelta(microseconds=1)
        set_times(review, name, Times(was.first, just_after.strftime("%Y-%m-%dT%H:%M:%S.%fZ")))
    else:
        set_times(review, name, Times("", time))


def note_changes(before: Review, after: Review) -> None:
    for name in FIELDS:
        if value(before, name) != value(after, name):
            note_change(after, name, after.updated_at)


def fill_in(review: Review) -> None:
    """A field that holds something and has no times is as old as the review."""
    for name in FIELDS.keys() - review.changed_at.keys():
        if not is_blank(review, name) or (name == "status" and review.status == "skipped"):
            note_change(review, name, (name == "status" and review.finished_at) or review.updated_at)
