"""The exploration reports. Pages, `masft stats`, `Project.stats` and the HTML report all call these."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from masft_core.analysis import comparison, cooccurrence, distribution, locations, outcomes
from masft_core.analysis.grouping import NO_VALUE, fields_of
from masft_core.analysis.reliability import reliability
from masft_core.codebook import Codebook
from masft_core.errors import NotFoundError
from masft_core.project.counting.cautions import label_cautions, outcome_cautions
from masft_core.project.counting.population import load_population
from masft_core.project.counting.scope import Scope, scope_of
from masft_core.project.runtime.operations import Context, operation
from masft_core.project.runtime.selection import Selection
from masft_core.store.counting import passages
from masft_core.store.counting.passages import Wanted


@dataclass(frozen=True)
class Basis:
    """What the figures for a selection rest on."""

    codebook: Codebook
    traces: int
    judged: int
    """Traces with a verdict, or a dispute, on some mode."""
    with_failure: int
    occurrences: int
    """Pairs of a trace and a mode that is present in it."""
    disputed: int
    known_outcomes: int
    reviews: dict[str, int]
    """The number of counted reviews from each source."""
    annotators: int
    credits: tuple[str, ...]
    hidden_traces: int
    scope: Scope
    cautions: list[str]
    on_outcomes: list[str]
    """Further cautions, for figures that count outcomes."""
    fields: dict[str, tuple[str, ...]]
    """The fields that make few enough groups to draw, with their values."""
    field_sizes: dict[str, int]
    """How many values each field has, whether or not it is among those."""


@operation()
def describe_basis(ctx: Context, selection: Selection) -> Basis:
    found = load_population(ctx, selection)
    present, kinds = found.verdicts.to_numpy() == 1, found.kinds
    reviews = kinds[kinds["counted"] & ~kinds["awaits_labels"]]
    by_source = reviews.groupby("source")["n"].sum().sort_values(ascending=False, kind="stable")
    sizes = dict(zip(fields_of(found.traces), found.chosen.sizes.tolist(), strict=True))
    fields = {
        field: tuple(name for name in found.groups(field).cat.categories if name != NO_VALUE)
        for field, size in sizes.items()
        if 0 < size <= comparison.MOST_GROUPS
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
        cautions=label_cautions(ctx, selection),
        on_outcomes=outcome_cautions(ctx, selection),
        fields=fields,
        field_sizes=sizes,
    )


@operation()
def distribution_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return distribution.distribution(found.verdicts, found.disputed, found.groups(by), found.tasks, found.codebook)


@operation()
def open_code_counts(ctx: Context, selection: Selection) -> pd.DataFrame:
    """`code, name, traces, labels` for each open code in use, the commonest first."""
    found = load_population(ctx, selection)
    names = {code.code: code.name for code in found.codebook.open_codes}
    if not names:
        return pd.DataFrame(columns=["code", "name", "traces", "labels"])
    table = passages.uses(found.counted, Wanted("nothing", tuple(names))).astype({"traces": int, "labels": int})
    return table.assign(name=table["code"].map(names))[["code", "name", "traces", "labels"]]


@operation()
def categories_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return distribution.categories(found.verdicts, found.covered, found.groups(by), found.tasks, found.codebook)


@operation()
def positions_report(ctx: Context, selection: Selection) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return locations.positions(passages.positions(found.counted), found.modes)


@operation()
def agents_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    groups = found.groups(by).cat
    return locations.agents(passages.agents(found.counted, groups.codes.to_numpy()), groups.categories)


@operation()
def blame_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return locations.blame(found.causes(deciding=True), found.groups(by))


@operation()
def cooccurrence_report(
    ctx: Context, selection: Selection, *, level: str = "mode", within: str | None = None
) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return cooccurrence.cooccurrence(found.at_level(level), found.groups(within) if within else None, found.tasks)


@operation()
def order_report(ctx: Context, selection: Selection) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return cooccurrence.order(passages.first_spans(found.counted), found.modes)


@operation()
def outcomes_report(
    ctx: Context, selection: Selection, *, by: str | None = None, repeat: str | None = None, expected: int | None = None
) -> pd.DataFrame:
    found = load_population(ctx, selection)
    repeats = found.groups(repeat) if repeat else None
    return outcomes.outcomes(outcomes.successes(found.traces), found.groups(by), found.tasks, repeats, expected)


@operation()
def reliability_report(ctx: Context, selection: Selection, *, by: str | None = None) -> pd.DataFrame:
    found = load_population(ctx, selection)
    return reliability(outcomes.successes(found.traces), found.groups(by), found.tasks)


@operation()
def systems_report(ctx: Context, selection: Selection, *, by: str = "system", level: str = "mode") -> pd.DataFrame:
    found = load_population(ctx, selection)
    return comparison.homogeneity(found.measures(level), found.groups(by), found.tasks)


@operation()
def compare_report(
    ctx: Context, selection: Selection, *, by: str, baseline: str | None = None, level: str = "mode"
) -> pd.DataFrame:
    found = load_population(ctx, selection)
    groups = found.groups(by)
    if by == "outcome":
        groups = groups.cat.set_categories(groups.cat.categories.drop("unknown", errors="ignore"))
        return comparison.compare(found.at_level(level), groups, found.tasks, baseline)
    return comparison.compare(found.measures(level), groups, found.tasks, baseline)


@operation()
def flips_report(
    ctx: Context, selection: Selection, *, by: str, baseline: str | None = None, mode: str | None = None
) -> pd.DataFrame:
    """Of success, or of one mode."""
    found = load_population(ctx, selection)
    values = outcomes.successes(found.traces)
    if mode is not None:
        meant = found.codebook.find(mode)
        if meant is None or meant.code not in found.modes:
            raise NotFoundError(f"The codebook has no mode “{mode}”. Choose from {', '.join(found.modes)}.")
        values = found.verdicts[meant.code]
    return comparison.flips(values, found.groups(by), found.tasks, found.traces, baseline)
