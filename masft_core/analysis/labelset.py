"""The labels under study, row by row, with their verdicts."""

from dataclasses import dataclass

import pandas as pd

from masft_core.codebook import Codebook


@dataclass(frozen=True)
class LabelSet:
    """What one person may see of the selected traces. Modes are named as they are today, after any merges."""

    codebook: Codebook
    traces: pd.DataFrame
    """Every selected trace, reviewed or not: the `traces` table, with `n_chars`."""
    reviews: pd.DataFrame
    """The `reviews` table: any status and source that the selection allows."""
    labels: pd.DataFrame
    """The `labels` table, for those reviews. It includes open codes and retired modes."""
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
