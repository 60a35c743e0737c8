"""Passages that share a query's words, or are like some that were tagged, best first.

A small corpus is ranked whole. In a large one the blocks' signatures stand in for an index: they say which blocks may
hold each word, and only those that may hold most of the query are read.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from masft_core.access import policy
from masft_core.access.selection import EVERYTHING, Selection
from masft_core.errors import MasftError, NotFoundError
from masft_core.runtime.operations import Context, Session, operation
from masft_core.search import bm25
from masft_core.search.bm25 import TermWeights
from masft_core.search.exact import Hit, hit_snippet, selected_keys
from masft_core.store.content import blocks, turns
from masft_core.store.labels import reviews, traces

HITS = 100
WHOLE_BYTES = 8_000_000
READ_BYTES = 3_000_000
"""How much of a corpus is read that is too large to rank whole."""
MOST_PROBED = 16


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
    ids, words = traces.ids_by_key(ctx.store), list(query)
    block_ids, share_read, beyond = _worth_reading(ctx, query, selected_keys(ctx, selection))
    texts = list(blocks.texts_at(ctx.store.content, block_ids))
    if not texts or not words:
        return []
    by_key: dict[int, list[int]] = {}
    for key, turn, _ in texts:
        by_key.setdefault(key, []).append(turn)
    speakers = {(key, turn): speaker for key, turn, _, speaker in turns.copies(ctx.store, by_key)}
    counted = [bm25.terms(f"{speakers[key, turn]} {text}") for key, turn, text in texts]
    counts = np.array([[of_text.get(word, 0) for word in words] for of_text in counted], dtype=float)
    holding = np.count_nonzero(counts, axis=0) * np.array([beyond.get(word, 1 / share_read) for word in words])
    weights = np.array(list(query.values())) * bm25.rarity(holding, len(texts) / share_read)
    scores = bm25.bm25(counts, np.array([of_text.total() for of_text in counted], dtype=float), weights)

    order = (row for row in np.argsort(-scores, kind="stable") if scores[row] > 0)
    best = [row for row in order if (ids[texts[row][0]], texts[row][1]) not in known][: limit or HITS]
    names, worth, hits = (
        traces.names(ctx.store, [texts[row][0] for row in best]),
        dict(zip(words, weights, strict=True)),
        [],
    )
    for row in best:
        key, turn, text = texts[row]
        start, end = bm25.best_passage(text, worth)
        snippet_start, snippet = hit_snippet(text, start, end)
        score = round(float(scores[row]), 3)
        hits.append(Hit(ids[key], turn, start, end, snippet, names[key], speakers[key, turn], score, snippet_start))
    return hits


def _worth_reading(
    ctx: Context, query: TermWeights, keys: list[int]
) -> tuple[list[tuple[int, int]], float, dict[str, float]]:
    """The blocks to read, their share of the text, and for some words how many times more blocks may hold them."""
    block_ids, sizes, _ = blocks.survey(ctx.store.content, keys, [])
    if sizes.sum() <= WHOLE_BYTES:
        return block_ids, 1.0, {}
    # A long word is rare, and a signature is surer of it.
    wanted = (word for word, weight in query.items() if weight > 0)
    probed = sorted(wanted, key=lambda word: -query[word] * min(len(word.encode()), 8))[:MOST_PROBED]
    block_ids, sizes, may_hold = blocks.survey(ctx.store.content, keys, [word.encode() for word in probed])
    holding = may_hold.sum(axis=0).astype(float)
    promise = may_hold @ (np.array([query[word] for word in probed]) * bm25.rarity(holding, len(block_ids)))
    order = np.lexsort((sizes, -promise))
    chosen = order[: np.searchsorted(np.cumsum(sizes[order]), READ_BYTES) + 1]
    beyond = holding / np.maximum(may_hold[chosen].sum(axis=0), 1)
    return [block_ids[row] for row in chosen], sizes[chosen].sum() / sizes.sum(), dict(zip(probed, beyond, strict=True))
