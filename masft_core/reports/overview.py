"""What can be said of some runs before anybody has read them. It reads no person's labels, so it is no reveal."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.signals import with_open_detections
from masft_core.dataframes import rows_of
from masft_core.reports.charts.base import percent
from masft_core.reports.counting.cautions import outcome_cautions
from masft_core.reports.counting.scope import Scope, scope_of
from masft_core.reports.counting.tallies import successes
from masft_core.reports.counting.verdict_cache import Chosen, chosen_by
from masft_core.reports.outcomes import outcomes
from masft_core.reports.signals import sentences
from masft_core.reports.signals.query import signals_report
from masft_core.reports.trials import likely_configuration, reliability
from masft_core.runtime.operations import Context, operation
from masft_core.store.content.costs import costs
from masft_core.store.labels import detections
from masft_core.text.plurals import agree, count

_FEWEST_MEASURED = 0.1
"""A measure that fewer of the runs state is no headline for all of them."""
MOST_GROUPS_SHOWN = 12


@dataclass(frozen=True)
class Headline:
    title: str
    value: str
    remark: str
    """What it counts, and how sure it is."""


@dataclass(frozen=True)
class Overview:
    """Whatever has no data is left out."""

    scope: Scope
    headlines: list[Headline]
    by: str | None
    """The field whose values are the configurations, or else the systems."""
    groups: pd.DataFrame
    """Rows of the outcomes report for each of those, if there are several."""
    signals: pd.DataFrame
    """The rows of the signals report."""
    without_detectors: int
    """The runs on which no detector has looked, and whose findings the actor would see."""
    cautions: list[str]

    @property
    def sentences(self) -> list[str]:
        """All of it as plain text."""
        return [
            self.scope.summary,
            *(f"{each.title}: {each.value} ({each.remark})." for each in self.headlines),
            *(
                f"{self.by} {row.group}: {percent(row.rate)} succeeded ({success_basis(row)})."
                for row in rows_of(self.groups)
            ),
            *map(sentences.sentence, rows_of(sentences.leading(self.signals))),
            *self.cautions,
        ]


@operation()
def overview(ctx: Context, selection: Selection = EVERYTHING, by: str | None = None) -> Overview:
    chosen = chosen_by(ctx, selection)
    succeeded, by = successes(chosen.traces), by or _telling_field(ctx, selection, chosen)
    groups = outcomes(succeeded, chosen.groups(by), chosen.tasks).query("n > 0")
    return Overview(
        scope_of(ctx, selection, "traces"),
        [*_of_outcomes(succeeded, chosen, by), *_of_costs(ctx, chosen)],
        by,
        groups if len(groups) > 1 else groups.head(0),
        signals_report(ctx, selection),
        _without_detectors(ctx, chosen),
        outcome_cautions(ctx, selection),
    )


def success_basis(row: Any) -> str:
    """For a row of the outcomes report."""
    return f"{row.successes:,} of {count(row.n, 'run')}, 95% interval {percent(row.ci_low)} to {percent(row.ci_high)}"


def _telling_field(ctx: Context, selection: Selection, chosen: Chosen) -> str | None:
    fields = [
        str(field) for field, size in chosen.sizes.items() if 1 < size <= MOST_GROUPS_SHOWN and field != "outcome"
    ]
    return likely_configuration(ctx, selection, fields) or ("system" if "system" in fields else None)


def _of_outcomes(succeeded: pd.Series, chosen: Chosen, by: str | None) -> list[Headline]:
    if succeeded.isna().all():
        return []
    [row] = rows_of(outcomes(succeeded, chosen.groups(None), chosen.tasks))
    unknown = agree("; {n} more {has|have} no outcome", row.unknown) if row.unknown else ""
    found = [Headline("Succeeded", percent(row.rate), success_basis(row) + unknown)]
    # Runs of one task under two configurations or systems are no trials of each other.
    trials_of = chosen.traces.groupby(
        [chosen.tasks, chosen.groups(by), chosen.groups("system")], observed=True
    ).ngroup()
    trials = succeeded.groupby(trials_of).count()
    if len(repeated := trials[trials > 1]):
        k = int(repeated.mode().min())
        [row] = rows_of(reliability(succeeded, chosen.groups(None), trials_of, only_k=k))
        tasks = count(row.tasks, "task") if by is None else f"{row.tasks:,} pairs of a task and a {by}"
        basis = f"of {tasks}, 95% interval {percent(row.pass_all_low)} to {percent(row.pass_all_high)}"
        found.append(Headline(f"Solved in all {k} trials (pass^{k})", percent(row.pass_all), basis))
    return found


def _of_costs(ctx: Context, chosen: Chosen) -> list[Headline]:
    runs = chosen.table[["trace_key", "n_turns"]].join(costs(ctx.store.content), on="trace_key")
    measures = [
        ("Length", runs["n_turns"], lambda turns: count(turns, "turn")),
        ("Tokens", runs["tokens"].dropna(), "{:,.0f}".format),
        ("Time", runs["seconds"].dropna(), duration),
    ]
    found = []
    for title, values, written in measures:
        if len(values) < _FEWEST_MEASURED * len(runs):
            continue
        if len(values) == 1:
            found.append(Headline(title, written(values.iloc[0]), "of 1 run"))
        elif len(values):
            remark = f"median of {count(len(values), 'run')}, at most {written(values.max())}"
            found.append(Headline(title, written(values.median()), remark))
    return found


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6_000 else f"{seconds / 3_600:,.1f} h"


def _without_detectors(ctx: Context, chosen: Chosen) -> int:
    keys = chosen.table["trace_key"]
    done = [key for _, covered in detections.coverage(ctx.store.labels) for key in covered]
    return len(with_open_detections(ctx, keys[~keys.isin(done)].tolist()))
