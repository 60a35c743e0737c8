"""Passages that share a query's words, or are like some that were tagged, best first."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from masft_core.access import policy
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.errors import MasftError, NotFoundError
from masft_core.runtime.operations import Context, Session, operation
from masft_core.search import bm25, word_index
from masft_core.search.bm25 import TermWeights
from masft_core.search.exact import Hit, hit_snippet, selected_keys
from masft_core.store.content import turns
from masft_core.store.labels import reviews, traces

HITS = 100


@dataclass(frozen=True)
class Passage:
    trace_id: str
    turn: int
    text: str


def find(
    session: Session, query: str, like: Sequence[str] | None, limit: int | None, selection: Selection
) -> list[Hit]:
    """By a query or, with `like`, by the passages of those labels."""
    if like:
        return session.call(search_like, session.call(tagged_passages, like), (), limit, selection)
    return session.call(ranked_search, query, limit, selection)


@operation()
def ranked_search(ctx: Context, query: str, limit: int | None = None, selection: Selection = EVERYTHING) -> list[Hit]:
    if not (counts := bm25.terms(query)):
        raise MasftError("A ranked search needs at least one word.")
    return _ranked(ctx, dict(counts), limit, selection, ())


@operation()
def search_like(
    ctx: Context,
    accepted: Sequence[Passage],
    rejected: Sequence[Passage] = (),
    limit: int | None = None,
    selection: Selection = EVERYTHING,
) -> list[Hit]:
    """The turns of the examples themselves are left out."""
    query = bm25.query_like([one.text for one in accepted], [one.text for one in rejected])
    return _ranked(ctx, query, limit, selection, {(one.trace_id, one.turn) for one in (*accepted, *rejected)})


@operation()
def tagged_passages(ctx: Context, label_ids: Sequence[str]) -> list[Passage]:
    """Somebody else's label counts as absent unless the actor may see it, and using it is then a reveal."""
    found, ids = {}, traces.ids_by_key(ctx.store)
    for label_id, key, annotator, source, in_round, turn, quote in reviews.find_labels(ctx.store.labels, label_ids):
        view = policy.visibility_of(ctx, [key])
        if key in ids and view.allows(key, annotator, source, in_round):
            if quote is None:
                raise MasftError(f"The label {label_id} is on a whole trace, so it has no passage to look for.")
            if not view.is_free(key, annotator, source) and key in view.finished | view.lifted:
                policy.record_reveals(ctx, view, [key])
            found[label_id] = Passage(ids[key], turn, quote)
    if missing := [label_id for label_id in label_ids if label_id not in found]:
        raise NotFoundError(f"There is no label with the id “{missing[0]}” that you may see.")
    return list(found.values())


def _ranked(
    ctx: Context, query: TermWeights, limit: int | None, selection: Selection, known: Collection[tuple[str, int]]
) -> list[Hit]:
    if limit is not None and limit < 1:
        raise MasftError("The limit must be at least 1.")
    ids, limit = traces.ids_by_key(ctx.store), limit or HITS
    keys, numbers, scores, weights = _scores(ctx, query, selected_keys(ctx, selection))
    if len(scores) > (most := limit + len(known)):
        good_enough = scores >= np.partition(scores, -most)[-most]
        keys, numbers, scores = keys[good_enough], numbers[good_enough], scores[good_enough]
    ranked = ((int(keys[row]), int(numbers[row]), scores[row]) for row in np.lexsort((numbers, keys, -scores)))
    best = list(islice((each for each in ranked if (ids.get(each[0]), each[1]) not in known), limit))
    if not best:
        return []
    names = traces.names(ctx.store, [key for key, _, _ in best])
    texts, hits = turns.speakers_and_texts(ctx.store, [(key, turn) for key, turn, _ in best]), []
    for key, turn, score in best:
        speaker, text = texts[key, turn]
        start, end = bm25.best_passage(text, weights)
        snippet_start, snippet = hit_snippet(text, start, end)
        hits.append(
            Hit(ids[key], turn, start, end, snippet, names[key], speaker, round(float(score), 3), snippet_start)
        )
    return hits


def _scores(
    ctx: Context, query: TermWeights, keys: list[int]
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64], TermWeights]:
    """Key, turn and score of each text of these traces that scores above 0, and each term's weight with its rarity."""
    hashes = word_index.hashed(list(query))
    parts, holding, n_texts, n_terms = [], np.zeros(len(hashes), int), 0, 0
    wanted = np.array(keys, int)
    for segment, its_keys in word_index.current(ctx.store):
        selected = np.isin(its_keys, wanted, kind="table")[segment.trace]
        if selected.any():
            postings, is_whole = list(segment.postings(hashes)), selected.all()
            for index, rows, _ in postings:
                holding[index] += len(rows) if is_whole else np.count_nonzero(selected[rows])
            n_texts, n_terms = n_texts + selected.sum(), n_terms + segment.length[selected].sum()
            parts.append((segment, its_keys, selected, postings))
    weights = np.array(list(query.values())) * bm25.rarity(holding, n_texts)
    found = [(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0))]
    for segment, its_keys, selected, postings in parts:
        scores, norms = np.zeros(len(selected)), bm25.length_norms(segment.length, n_terms / n_texts)
        for index, rows, counts in postings:
            scores[rows] += weights[index] * bm25.saturated(counts, norms[rows])
        scoring = selected & (scores > 0)
        found.append((its_keys[segment.trace[scoring]], segment.turn[scoring], scores[scoring]))
    by_key, by_turn, by_score = map(np.concatenate, zip(*found, strict=True))
    return by_key, by_turn, by_score, dict(zip(query, weights.tolist(), strict=True))
