"""Every report and every option, declared once. The command, `Project.stats`, the pages and the manual follow this."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from masft_core.access.selection import Selection
from masft_core.access.versions import version_cautions
from masft_core.errors import UsageError
from masft_core.runtime.operations import Session

if TYPE_CHECKING:
    import pandas as pd

    from masft_core.reports.counting.scope import FigureKind

OptionValue = str | float | bool | None
Ground = Literal["labels", "shares", "outcomes", "panels", "sample"]


@dataclass(frozen=True)
class Report:
    name: str
    module: str
    """Its operation is `<name>_report` there. The module is loaded on use, since SciPy is slow to start."""
    rests_on: tuple[Ground, ...] = ("labels",)
    """What it counts, and so which cautions go with it."""

    @property
    def operation(self) -> Callable[..., "pd.DataFrame"]:
        return getattr(importlib.import_module(f"{__package__}.{self.module}"), f"{self.name}_report")

    @property
    def kind(self) -> "FigureKind":
        if "sample" in self.rests_on:
            return "estimate"
        if "shares" in self.rests_on:
            return "shares"
        return "labels" if {"labels", "panels"} & set(self.rests_on) else "traces"

    @property
    def options(self) -> list[inspect.Parameter]:
        """The arguments that follow the context and the selection."""
        return list(inspect.signature(self.operation).parameters.values())[2:]


@dataclass(frozen=True)
class Option:
    help: str
    takes: str | tuple[str, ...] = ""
    """Its choices, or what the value stands for, where N and SHARE are numbers. Nothing makes it a switch."""


REPORTS = {
    report.name: report
    for report in (
        Report("distribution", "distribution.query", ("labels", "shares")),
        Report("categories", "distribution.query", ("labels", "shares")),
        Report("positions", "locations", ("labels", "shares")),
        Report("agents", "locations", ("labels", "shares")),
        Report("blame", "locations", ("labels", "shares")),
        Report("cooccurrence", "cooccurrence", ("labels", "shares")),
        Report("order", "cooccurrence", ("labels", "shares")),
        Report("outcomes", "outcomes", ("outcomes",)),
        Report("reliability", "trials", ("outcomes",)),
        Report("signals", "signals.query", ("outcomes",)),
        Report("systems", "comparison.query", ("labels", "outcomes")),
        Report("compare", "comparison.query", ("labels", "outcomes")),
        Report("flips", "comparison.query", ("labels", "outcomes")),
        Report("interaction", "interaction.query", ()),
        Report("traffic", "interaction.query", ()),
        Report("volume", "interaction.query", ()),
        Report("estimate", "estimate.query", ("labels", "sample")),
        Report("saturation", "saturation"),
        Report("agreement", "agreement.query", ("panels",)),
        Report("attribution", "scoreboard.query"),
        Report("scoreboard", "scoreboard.query"),
    )
}
OPTIONS = {
    "by": Option("group by system, outcome, source_file or a metadata key", "FIELD"),
    "repeat": Option("the field that tells repeats apart, such as a seed", "FIELD"),
    "expected": Option("runs in each repeat; a missing one fails", "N"),
    "within": Option("count co-occurrence within each value of this field", "FIELD"),
    "level": Option("modes, or their categories", ("mode", "category")),
    "baseline": Option("the group that the others are compared with", "GROUP"),
    "mode": Option("list the tasks that flipped in this mode, not in success", "CODE"),
    "sample": Option("traces to sample from each system", "N"),
    "judge": Option("narrow the estimate with this annotator's verdicts on the other traces", "ANNOTATOR"),
    "width": Option("count the further reviews that an interval this wide needs (default: 0.2)", "SHARE"),
    "unit": Option("only this part of the agreement report", ("trace", "turn", "span", "attribution", "own")),
    "after_reveal": Option("count what people changed after seeing others' labels"),
}


def run_report(session: Session, name: str, selection: Selection, options: Mapping[str, OptionValue]) -> "pd.DataFrame":
    """Its rows, stamped with what they count. Each row of shares says so too."""
    from masft_core.reports.counting.scope import scope_of

    if name not in REPORTS:
        raise UsageError(f"There is no report “{name}”. Choose from {', '.join(REPORTS)}.")
    accepted = REPORTS[name].options
    given = {key: value for key, value in options.items() if value is not None}
    if unknown := given.keys() - {parameter.name for parameter in accepted}:
        raise UsageError(f"The {name} report has no option “{min(unknown)}”.")
    if missing := [item.name for item in accepted if item.default is item.empty and item.name not in given]:
        raise UsageError(f"The {name} report needs the option “{missing[0]}”.")
    table = session.call(REPORTS[name].operation, selection, **given)
    scope = session.call(scope_of, selection, REPORTS[name].kind)
    if scope.kind == "shares":
        table = table.assign(describes=scope.describes)
    if scope.kind in ("shares", "estimate"):
        table = table.assign(shares_of=scope.shares_of)
    return scope.stamp(table)


def report_cautions(session: Session, name: str, selection: Selection, options: Mapping[str, OptionValue]) -> list[str]:
    """What a reader should know before trusting that report."""
    from masft_core.reports.counting.cautions import label_cautions, outcome_cautions
    from masft_core.reports.counting.scope import scope_of

    grounds, cautions = REPORTS[name].rests_on, []
    if "panels" in grounds:
        from masft_core.reports.agreement.query import agreement_overview

        cautions += session.call(agreement_overview, selection, bool(options.get("after_reveal"))).cautions
    if "labels" in grounds:
        cautions += session.call(label_cautions, selection)
    if judge := options.get("judge"):
        cautions += session.call(version_cautions, Selection(annotator=str(judge)))
    if "outcomes" in grounds or selection.outcomes or options.get("by") == "outcome":
        cautions += session.call(outcome_cautions, selection)
    if "shares" in grounds and (scope := session.call(scope_of, selection)).misleads:
        cautions.append(scope.sentence)
    if "sample" in grounds:
        from masft_core.reports.estimate.query import sample_cautions

        cautions += session.call(sample_cautions, selection)
    return cautions
