"""Agreement between the reviews that a selection asks for and the policy allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.errors import MasftError
from masft_core.reports.agreement.comparison import ATTRIBUTION, OWN, UNITS, Comparison
from masft_core.reports.agreement.disagreements import repeated_blocks
from masft_core.reports.agreement.rows import as_frame
from masft_core.reports.counting.cautions import partial_imports
from masft_core.reports.counting.population import Population, load_population
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import summaries
from masft_core.store.labels import rounds
from masft_core.text.names import namesakes

SUSPECT_SHARE = 0.3
_BY_PERSON = ("cohen_kappa", "own_kappa", "own_raw_agreement")


@dataclass(frozen=True)
class AgreementOverview:
    """What the figures rest on, and what a reader should know before trusting them."""

    finished: dict[str, int]
    """Finished reviews by annotator."""
    shared_traces: int
    compared: int
    """How many annotators share a trace with another."""
    not_blind: int
    cautions: list[str]


@operation()
def agreement_report(
    ctx: Context, selection: Selection = EVERYTHING, unit: str | None = None, after_reveal: bool = False
) -> pd.DataFrame:
    """Every unit's figures, or those of `unit`: `trace`, `turn`, `span`, `attribution` or `own`."""
    units = (*UNITS, ATTRIBUTION, OWN)
    if unit not in (None, *units):
        raise MasftError(f"There is no unit “{unit}”. Choose from {', '.join(units)}.")
    comparison = _compare(ctx, selection, after_reveal)
    rows = [row for name in units if unit in (None, name) for row in comparison.figures(name)]
    if selection.annotator is not None:
        rows = [row for row in rows if row["measure"] not in _BY_PERSON or selection.annotator in row["annotators"]]
    return as_frame(rows)


@operation()
def agreement_overview(ctx: Context, selection: Selection, after_reveal: bool) -> AgreementOverview:
    panels, found = _compare(ctx, selection, after_reveal).panels, _population(ctx, selection, after_reveal)
    repeated, cautions = repeated_blocks(panels), partial_imports(found)
    if repeated and repeated >= SUSPECT_SHARE * panels.trace_count:
        cautions.append(
            f"These figures may mean little. On {repeated:,} of the {panels.trace_count:,} traces, every annotator's "
            "imported labels are identical to those on another trace. They look copied."
        )
    for names in namesakes(panels.finished):
        cautions.append(f"“{'” and “'.join(names)}” may be one person, who is then compared with themselves.")
    return AgreementOverview(
        finished=panels.finished,
        shared_traces=panels.trace_count,
        compared=len(pd.unique(panels.rater)),
        not_blind=found.not_blind,
        cautions=cautions,
    )


@operation()
def agreement_trend(ctx: Context, selection: Selection, after_reveal: bool, unit: str, scope: str) -> pd.DataFrame:
    """The report's rows for one mode, category or `all`, in each `round`, whichever round is selected."""
    comparison = _compare(ctx, replace(selection, round=None), after_reveal)
    return comparison.trend(unit, scope, list(rounds.read(ctx.store.labels)))


@operation()
def confused_modes(ctx: Context, selection: Selection, after_reveal: bool) -> pd.DataFrame:
    """`mode_a`, `mode_b`, and the `passages` and `traces` on which one was taken for the other, most first."""
    pairs = _compare(ctx, selection, after_reveal).confusions.groupby(["mode_a", "mode_b"], as_index=False)
    counts = pairs.agg(passages=("passages", "sum"), traces=("panel", "nunique"))
    return counts.sort_values("passages", ascending=False, kind="stable", ignore_index=True)


@operation()
def disputes(
    ctx: Context, selection: Selection, after_reveal: bool, unit: str, scope: str, annotators: Sequence[str] = ()
) -> tuple[pd.DataFrame, int]:
    return _compare(ctx, selection, after_reveal).disputes(unit, scope, annotators)


@operation()
def confused_traces(
    ctx: Context, selection: Selection, after_reveal: bool, mode_a: str, mode_b: str
) -> tuple[pd.DataFrame, int]:
    return _compare(ctx, selection, after_reveal).confused(mode_a, mode_b)


def _population(ctx: Context, selection: Selection, after_reveal: bool) -> Population:
    wanted = replace(selection, source=selection.source or "human", annotator=None, before_reveal=not after_reveal)
    return load_population(ctx, wanted)


def _compare(ctx: Context, selection: Selection, after_reveal: bool) -> Comparison:
    found = _population(ctx, selection, after_reveal)

    def compare() -> Comparison:
        matrix = found.matrix()
        if selection.annotator is not None and len(matrix):
            matrix = matrix.merge(matrix.loc[matrix["annotator"] == selection.annotator, ["trace_id", "round"]])
        # A copy that keeps nothing, or the two would hold each other, and their memory, until Python looks for cycles.
        return Comparison(found.bare(), matrix, partial(summaries.turn_lengths, ctx.store))

    return found.derived((Comparison, selection.annotator), compare)
