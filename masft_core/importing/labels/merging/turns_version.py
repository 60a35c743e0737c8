"""Which version of a trace a file's rows count their turns in, where a re-read has left several."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeVar

from masft_core.importing.labels.merging.span_check import SpanCheck
from masft_core.importing.labels.merging.turn_inference import TurnInference
from masft_core.importing.labels.values import MATRIX_TIME, Incoming
from masft_core.model import Turn
from masft_core.review import field_times
from masft_core.review.joining import joined
from masft_core.review.span_mapping import UnplacedError
from masft_core.review.turns_version import follower_from
from masft_core.store.content.turns import readers_of
from masft_core.store.labels import rereads, traces
from masft_core.store.labels.rereads import FormerTurnsVersion
from masft_core.store.store import Store

T = TypeVar("T")

_UNCHANGED_FORMATS = (
    "masft", "turn-table", "text", "tau-bench", "mast-study", "who-and-when", "chatdev", "metagpt", "metagpt-messages",
    "hyperagent", "appworld", "magentic-one", "openmanus", "crewai", "ag2", "mast-data",
)  # fmt: skip
"""Their readers still give the turns that the first release gave."""


def with_first_turns(store: Store, keys: Sequence[int]) -> set[int]:
    """Those of the traces whose turns are what the first release made of their file, or would have made."""
    formats = {row[0]: row[6] for row in reversed(traces.provenance(store.labels, keys))}
    readers = readers_of(store, list(keys))
    return {key for key in keys if key not in formats or formats[key] in _UNCHANGED_FORMATS or readers[key] == 1}


class TurnsVersions:
    def __init__(
        self, store: Store, turns: Sequence[Turn], items: Sequence[Incoming], has_first_turns: bool, fingerprint: str
    ) -> None:
        """`items` are all that the import says about the trace, and `fingerprint` is that of its `turns`."""
        self._store, self._items, self._has_first_turns, self._fingerprint = store, items, has_first_turns, fingerprint
        self._current, self._unknown = SpanCheck(turns), SpanCheck(turns, is_other_version=True)
        self._former: dict[FormerTurnsVersion, SpanCheck] = {}
        self._exported: dict[tuple[str, int | None, str], SpanCheck] = {}

    def check_for(self, item: Incoming) -> SpanCheck:
        formers = rereads.former_turns_versions(self._store).get(item.review.trace_id, [])
        is_redirected = item.review.trace_id in rereads.redirects(self._store)
        if item.turns_fingerprint:
            same = [former for former in formers if former.fingerprint == item.turns_fingerprint != self._fingerprint]
            return self._from(same[-1], item) if same else self._for_export(item)
        if item.trace_turns is not None:
            fitting = [self._from(former, item) for former in reversed(formers) if former.n_turns == item.trace_turns]
            if item.trace_turns == len(self._current.turns) or not fitting:
                fitting.insert(0, self._for_export(item))
            return fitting[0] if len(fitting) == 1 else next((one for one in fitting if one.holds(item)), fitting[0])
        # Only the first release's exports have times and do not say how many turns the trace had.
        if item.review.updated_at and formers and formers[0].readers == 1:
            return self._from(formers[0], item)
        if is_redirected and formers:
            return self._from(formers[-1], item)
        if item.review.updated_at:
            return self._for_export(item, is_redirected)
        return self._unknown if is_redirected else self._current

    def _for_export(self, item: Incoming, is_other: bool = False) -> SpanCheck:
        """For rows that count turns which the project has no record of. They may be today's."""
        export = _export_of(item)
        if export not in self._exported:
            current, n_exported = self._current, item.trace_turns
            items = [one for one in self._items if _export_of(one) == export and one.review.updated_at]
            if item.turns_fingerprint:
                is_same = item.turns_fingerprint == self._fingerprint
                is_other = not is_same
            elif n_exported is None:
                is_same = self._has_first_turns and all(map(current.holds, items))
            else:
                is_same = n_exported == len(current.turns) and (self._has_first_turns or all(map(current.holds, items)))
            if is_same and not is_other:
                self._exported[export] = current
            else:
                inference = TurnInference(current.transcript, items, n_exported, is_other)
                self._exported[export] = SpanCheck(current.turns, None, inference.has_changed, inference)
        return self._exported[export]

    def _from(self, former: FormerTurnsVersion, item: Incoming) -> SpanCheck:
        if former not in self._former:
            try:
                follower = follower_from(self._store, former)
                self._former[former] = SpanCheck(follower.old_turns, follower)
            except UnplacedError:
                return self._for_export(item, is_other=True) if item.review.updated_at else self._unknown
        return self._former[former]


def _export_of(item: Incoming) -> tuple[str, int | None, str]:
    """What the rows that count the same turns have in common."""
    return item.review.trace_id, item.trace_turns, item.turns_fingerprint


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
