"""What the figures for a selection rest on: how many traces and reviews, and whose."""

from dataclasses import dataclass

import numpy as np

from masft_core.access.selection import Selection
from masft_core.codebook import Codebook
from masft_core.reports.comparison.statistics import MOST_GROUPS
from masft_core.reports.counting.cautions import label_cautions, outcome_cautions
from masft_core.reports.counting.grouping import NO_VALUE
from masft_core.reports.counting.population import load_population
from masft_core.reports.counting.scope import Scope, scope_of
from masft_core.runtime.operations import Context, operation


@dataclass(frozen=True)
class Basis:
    """What the figures for a selection rest on."""

    codebook: Codebook
    traces: int
    judged: int
    """Traces with a verdict, or a dispute, on some mode."""
    with_failure: int
    occurrences: int
    """Pairs of a trace and a failure that is present in it."""
    disputed: int
    known_outcomes: int
    reviews: dict[str, int]
    """The number of counted reviews from each source."""
    annotators: int
    credits: tuple[str, ...]
    hidden_traces: int
    scope: Scope
    """Of the shares."""
    selected: Scope
    """Of all the selected traces, reviewed or not."""
    cautions: list[str]
    on_outcomes: list[str]
    """Further cautions, for figures that count outcomes."""
    fields: dict[str, tuple[str, ...]]
    """The fields that make few enough groups to draw, with their values."""
    ungrouped: dict[str, int]
    """For each of those, the traces that have no value."""
    field_sizes: dict[str, int]
    """How many values each field has, however many that is."""


@operation()
def describe_basis(ctx: Context, selection: Selection) -> Basis:
    found = load_population(ctx, selection)
    present, kinds = found.verdicts[[mode.code for mode in found.codebook.failures]].to_numpy() == 1, found.kinds
    reviews = kinds[kinds["counted"] & ~kinds["awaits_labels"]]
    by_source = reviews.groupby("source")["n"].sum().sort_values(ascending=False, kind="stable")
    sizes = {str(field): int(size) for field, size in found.chosen.sizes.items()}
    fields = {
        field: tuple(name for name in found.groups(field).cat.categories if name != NO_VALUE)
        for field, size in sizes.items()
        if 0 < size <= MOST_GROUPS
    }
    return Basis(
        codebook=found.codebook,
        traces=len(found.traces),
        judged=int(found.judged.sum()),
        with_failure=int(np.any(present, axis=1).sum()),
        occurrences=int(present.sum()),
        disputed=int(found.disputed.sum().sum()),
        known_outcomes=int((found.traces["outcome"] != "unknown").sum()),
        reviews={str(source): int(n) for source, n in by_source.items()},
        annotators=reviews["annotator"].nunique(),
        credits=tuple(sorted(set(reviews["credit"].unique()) - {""})),
        hidden_traces=found.hidden_traces,
        scope=scope_of(ctx, selection),
        selected=scope_of(ctx, selection, "labels"),
        cautions=label_cautions(ctx, selection),
        on_outcomes=outcome_cautions(ctx, selection),
        fields=fields,
        ungrouped={field: int((found.groups(field) == NO_VALUE).sum()) for field in fields},
        field_sizes=sizes,
    )
