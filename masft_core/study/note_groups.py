"""Sorting one's own notes, and the own codes, into groups. A group is an own code."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fclusterdata

from masft_core.dataframes import rows_of
from masft_core.errors import MasftError
from masft_core.reports.counting.labelsets import own_labels
from masft_core.review.bulk_edits import Made, apply_all
from masft_core.runtime.operations import Context, operation
from masft_core.search.bm25 import terms
from masft_core.store.labels import rereads
from masft_core.study import codebook_edits

FARTHEST = 0.75
"""The mean cosine distance up to which two groups become one."""

MOST_NOTES = 1_000
ORIGIN = "group"
_PLACE = ["start_turn", "start_offset", "end_turn", "end_offset"]


@dataclass(frozen=True)
class Sortable:
    notes: dict[str, str]
    """By label id, the actor's notes on modes whose passage has no own code yet."""
    codes: dict[str, str]
    """Own codes' names, by id."""
    proposed: list[list[str]]
    """Ids of either kind that look alike."""


@operation()
def sortable(ctx: Context) -> Sortable:
    codes = ctx.codebook.own_codes
    labels = own_labels(ctx).labels
    is_open = labels["mode"].isin([code.code for code in codes])
    has_code = is_open.groupby([labels[name] for name in ("review_id", *_PLACE)], dropna=False).transform("any")
    noted = labels[~has_code.astype(bool) & (labels["note"] != "")].tail(MOST_NOTES)
    notes = dict(zip(noted["label_id"], noted["note"], strict=True))
    said = labels[is_open].groupby("mode")["note"].agg(lambda texts: " ".join(texts.head(5)))
    texts = {code.id: f"{code.name} {code.definition} {said.get(code.code, '')}" for code in codes} | notes
    ids = list(texts)
    proposed = [[ids[index] for index in group] for group in alike(list(texts.values()))]
    return Sortable(notes, {code.id: code.name for code in codes}, proposed)


@operation(lead=True)
def make_group(ctx: Context, name: str, members: Sequence[str]) -> Made:
    """Merges the own codes into the one of that name, and tags the passages of the notes with it too."""
    group = ctx.codebook.named(name := " ".join(name.split()))
    if group.category:
        raise MasftError(f"{group.title} is a mode already. Give the group another name.")
    group_id = group.id if group.id in ctx.codebook.by_id else codebook_edits.add_mode(ctx, name, "", "")
    for code in ctx.codebook.own_codes:
        if code.id in members and code.id != group_id:
            codebook_edits.merge_modes(ctx, code.id, group_id, f"Grouped {code.name} under {name}")
    labels = own_labels(ctx).labels
    labels = labels[labels["label_id"].isin(members)].drop_duplicates(["review_id", *_PLACE])
    versions, puts = rereads.current_turns_versions(ctx.store), []
    for row in rows_of(labels.astype(object).where(labels.notna(), None)):
        span = None if row.start_turn is None else {field: int(getattr(row, field)) for field in _PLACE}
        label = {"mode_id": group_id, "span": span}
        label |= {"agent": row.agent, "note": row.note, "origin": ORIGIN}
        puts.append(
            {"trace_id": row.trace_id, "round": row.round, "cut": versions.get(row.trace_id, ""), "label": label}
        )
    return apply_all(ctx, puts)


def alike(texts: Sequence[str]) -> list[list[int]]:
    """Groups of two or more texts that share telling words, as their indices. The largest comes first."""
    counted = {index: words for index, text in enumerate(texts) if (words := terms(text))}
    if len(counted) < 2:
        return []
    vocabulary = sorted(set().union(*counted.values()))
    holds = np.array([[word in words for word in vocabulary] for words in counted.values()], dtype=float)
    # Short words are mostly "the" and "of", and among a few texts their rarity would not show it.
    weights = np.log1p(len(counted) / holds.sum(axis=0)) * [0.3 if len(w.encode()) < 4 else 1 for w in vocabulary]
    numbers = fclusterdata(holds * weights, FARTHEST, "distance", "cosine", method="average")
    groups = [np.array(list(counted))[numbers == number].tolist() for number in np.unique(numbers)]
    return sorted((group for group in groups if len(group) > 1), key=lambda group: (-len(group), group))
