"""The reviews and labels that a selection asks for and the policy allows, as tables in memory.

A large study has millions, so figures use `Population` and exports read a few traces at a time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import orjson
import pandas as pd

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.codebook import Codebook
from masft_core.model import AWAITED
from masft_core.reports.counting import awaited
from masft_core.reports.counting.population import Population
from masft_core.reports.counting.verdict_cache import chosen_by, counted_for
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import frames
from masft_core.store.counting.frames import Frames
from masft_core.store.counting.queries import REVIEW_ORDER
from masft_core.tables import TABLES

_FROM_REVIEW = ["review_id", "trace_id", "annotator", "source", "round", "status"]


@dataclass(frozen=True)
class LabelSet:
    """What one person may see of the selected traces. Modes are named as they are today, after any merges."""

    codebook: Codebook
    traces: pd.DataFrame
    """Every selected trace, reviewed or not: the `traces` table, with `n_chars`."""
    reviews: pd.DataFrame
    """The `reviews` table: any status and source that the selection allows."""
    labels: pd.DataFrame
    """The `labels` table, for those reviews. It includes retired modes."""
    attributions: pd.DataFrame
    matrix: pd.DataFrame
    """A row for each finished review: `review_id, trace_id, annotator, source, round, has_spans, finished_at`,
    then a column for each mode's code: 1 present, 0 absent, NaN unknown."""
    verdicts: pd.DataFrame
    """Indexed by `trace_id`, a row for every selected trace and a column for each mode's code: 1, 0 or NaN."""
    disputed: pd.DataFrame
    """Shaped like `verdicts`: True where a tie is why the verdict is unknown."""
    counted: frozenset[str]
    """Ids of the reviews that the verdicts rest on."""


@operation()
def load_labelset(ctx: Context, selection: Selection = EVERYTHING, modes: Sequence[str] | None = None) -> LabelSet:
    """With `modes`, its `labels` are only those that count for the modes with these ids."""
    chosen = chosen_by(ctx, selection)
    counted = counted_for(ctx, selection, chosen)
    codebook = counted.cache.rule.codebook
    with counted.open() as db:
        found = Population(ctx, chosen, counted, db)
        stored = frames.read(counted, db, modes and [part for mode_id in modes for part in codebook.parts(mode_id)])
        matrix = found.matrix(db).sort_values(REVIEW_ORDER.split(", "), ignore_index=True).drop(columns="by_id")
    reviews = _with_counts(stored).assign(trace_id=chosen.traces.index.array.take(stored.reviews["row"].to_numpy(int)))

    def with_review(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.join(reviews[_FROM_REVIEW].take(frame["review_row"].to_numpy()).reset_index(drop=True))

    def codes_of(text: str) -> str:
        return ";".join(sorted({codebook.current(mode_id).code for mode_id in text.split()}))

    labels = with_review(stored.labels).assign(
        mode=_mapped(stored.labels["mode_id"], lambda mode_id: codebook.current(mode_id).code),
        mode_name=_mapped(stored.labels["mode_id"], lambda mode_id: codebook.current(mode_id).name),
        mode_id=_mapped(stored.labels["mode_id"], lambda mode_id: codebook.current(mode_id).id),
    )
    shown = reviews.assign(
        modes_covered=_mapped(reviews["modes_covered"], codes_of), unsure=_mapped(_doubts(reviews, codebook), codes_of)
    )
    return LabelSet(
        codebook=codebook,
        traces=chosen.table.drop(columns="trace_key"),
        reviews=_declared(shown, "reviews"),
        labels=_declared(labels, "labels"),
        attributions=_declared(with_review(stored.attributions), "attributions"),
        matrix=matrix,
        verdicts=found.verdicts,
        disputed=found.disputed,
        counted=frozenset(reviews["review_id"][reviews["counted"]].tolist()),
    )


def own_labels(ctx: Context, modes: Sequence[str] | None = None) -> LabelSet:
    """Somebody without a name has none."""
    return load_labelset(ctx, Selection(source="human", annotator=ctx.actor.name or " "), modes)


def _mapped(values: pd.Series, change: Callable[[str], str]) -> pd.Series:
    """`change` applied once to each distinct value."""
    codes, distinct = pd.factorize(values)
    return pd.Series(pd.array([change(value) for value in distinct], dtype="str").take(codes), index=values.index)


def _with_counts(stored: Frames) -> pd.DataFrame:
    """The reviews with the number of their labels and attributions, counting those that an import has yet to bring."""
    n_labels, texts = stored.reviews["n_labels"].to_numpy(np.int64, copy=True), stored.reviews["details"]
    n_attributions = np.bincount(stored.attributions["review_row"].to_numpy(), minlength=len(texts))
    if len(rows := np.flatnonzero(texts.str.contains(f'"{AWAITED}":', regex=False))):
        shown, versions = texts.tolist(), stored.reviews["updated_at"].tolist()
        for row in rows:
            details = orjson.loads(shown[row])
            lacking = awaited.read(details, versions[row])
            n_labels[row] = lacking.labels or n_labels[row]
            n_attributions[row] = lacking.attributions or n_attributions[row]
            details.pop(AWAITED, None)
            shown[row] = orjson.dumps(details).decode()
        texts = pd.Series(shown, dtype="str")
    return stored.reviews.assign(details=texts, n_labels=n_labels, n_attributions=n_attributions)


def _declared(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    """The table's public columns, but for those that only an export works out."""
    return frame[[name for name in TABLES[table].columns if name in frame.columns]]


def _doubts(reviews: pd.DataFrame, codebook: Codebook) -> pd.Series:
    """Each review's `unsure`, less what a sure label outweighs since a merge."""
    if not any(mode.merged_into for mode in codebook.entries):
        return reviews["unsure"]
    texts = [
        text and " ".join(codebook.doubted(text.split(), compress(codebook.by_id, map(int, labelled))))
        for text, labelled in zip(reviews["unsure"].tolist(), reviews["labelled"].tolist(), strict=True)
    ]
    return pd.Series(texts, dtype="str")
