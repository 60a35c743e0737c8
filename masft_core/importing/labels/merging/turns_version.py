"""Which version of a trace a file's rows count their turns in, where a re-read has left several."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeVar

from masft_core.importing.labels.merging.span_check import SpanCheck
from masft_core.importing.labels.values import MATRIX_TIME, Incoming
from masft_core.model import Turn
from masft_core.review import field_times
from masft_core.review.joining import joined
from masft_core.review.span_mapping import UnplacedError
from masft_core.review.turns_version import follower_from
from masft_core.store.labels import rereads
from masft_core.store.labels.rereads import FormerTurnsVersion
from masft_core.store.store import Store

T = TypeVar("T")


class TurnsVersions:
    def __init__(self, store: Store, turns: Sequence[Turn]) -> None:
        self._store = store
        self._current, self._unknown = SpanCheck(turns), SpanCheck(turns, is_other_version=True)
        self._former: dict[FormerTurnsVersion, SpanCheck] = {}

    def check_for(self, item: Incoming) -> SpanCheck:
        formers = rereads.former_turns_versions(self._store).get(item.review.trace_id, [])
        is_redirected = item.review.trace_id in rereads.redirects(self._store)
        if item.trace_turns is not None:
            fitting = [self._from(former) for former in reversed(formers) if former.n_turns == item.trace_turns]
            if item.trace_turns == len(self._current.turns):
                fitting.insert(0, self._current)
            return next(iter([each for each in fitting if each.holds(item)] or fitting), self._current)
        # Only the first release's exports have times and do not say how many turns the trace had.
        if item.review.updated_at and formers and formers[0].readers == 1:
            return self._from(formers[0])
        if is_redirected:
            return self._from(formers[-1]) if formers else self._unknown
        return self._current

    def _from(self, former: FormerTurnsVersion) -> SpanCheck:
        if former not in self._former:
            try:
                follower = follower_from(self._store, former)
                self._former[former] = SpanCheck(follower.old_turns, follower)
            except UnplacedError:
                self._former[former] = self._unknown
        return self._former[former]


def for_whole_run(store: Store, pairs: list[tuple[T, Incoming]]) -> list[tuple[T, Incoming]]:
    """Each file's items of one trace, under its id. An export's reviews of its pieces are joined as a re-read does."""
    pieces: dict[str, dict[str, Incoming]] = defaultdict(dict)
    origins = []
    for _, item in pairs:
        origins.append(origin := item.review.trace_id)
        item.review.trace_id = rereads.current_id(store, origin)
        if item.review.updated_at > MATRIX_TIME and _was_a_piece(store, origin, item):
            pieces[item.review.review_id].setdefault(origin, item)
    result = []
    for (file, item), origin in zip(pairs, origins, strict=True):
        known = pieces.get(item.review.review_id, {})
        if len(known) < 2 or origin not in known:
            result.append((file, item))
            continue
        here = {
            at: other
            for (its_file, other), at in zip(pairs, origins, strict=True)
            if its_file is file and other.review.review_id == item.review.review_id and at in known
        }
        if item is next(iter(here.values())):
            # A table has no row for a review with none of its kind, which is part of the whole all the same.
            parts = [here.get(at) or _bare(known[at]) for at in rereads.former_turns_versions(store) if at in known]
            result += [(file, whole) for whole in _joined(parts, list(here.values()))]
    return result


def _was_a_piece(store: Store, trace_id: str, item: Incoming) -> bool:
    formers = rereads.former_turns_versions(store).get(trace_id, ())
    return any(former.is_piece and item.trace_turns in (None, former.n_turns) for former in formers)


def _bare(item: Incoming) -> Incoming:
    return replace(item, review=replace(item.review, labels=[], attributions=[]))


def _joined(parts: list[Incoming], otherwise: list[Incoming]) -> list[Incoming]:
    for part in parts:
        field_times.fill_in(part.review)
    try:
        review = reduce(joined, (part.review for part in parts))
    except UnplacedError:
        return otherwise
    n_labels, n_attributions = sum(part.n_labels for part in parts), sum(part.n_attributions for part in parts)
    return [replace(otherwise[0], review=review, n_labels=n_labels, n_attributions=n_attributions)]
