"""What a figure counts. Captions, report text, links to traces and downloads are all written from this one value."""

from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.access.versions import with_version
from masft_core.dataframes import among
from masft_core.reports.counting.population import Population, load_population
from masft_core.reports.counting.samples import Sample, all_samples, sample_of
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import traces
from masft_core.text.plurals import count

FigureKind = Literal["traces", "labels", "shares", "estimate"]
"""A figure counts traces alone, or labels, or shares of the reviewed traces, or estimates from the round's sample."""
COUNTS = "counts"
"""The key in a table's `attrs`, and the column of its download, that says what it counts."""


@dataclass(frozen=True)
class Scope:
    kind: FigureKind
    selection: Selection
    """The filters and the label source, with the version of a judge that has several."""
    traces: int
    """Those that pass the filters and, with a sample, that it was drawn from."""
    in_project: int
    sample: str | None = None
    """The round in which all the traces with a verdict were drawn."""
    sample_limits: tuple[str, ...] = ()
    reviewed: int | None = None
    """The traces with a verdict, where shares leave others out."""
    describes: str = ""
    """For shares: how the reviewed traces stand to the rest, in a few words."""
    sentence: str = ""
    """The same, as a sentence."""
    misleads: bool = False
    """Whether a reader would take the shares for a random sample's, which they are not."""

    @property
    def population(self) -> str:
        """Such as "116 traces with outcome failure"."""
        if limits := dict.fromkeys([*self.sample_limits, *self.selection.limits]):
            return f"{count(self.traces, 'trace')} with {' and '.join(limits)}"
        if self.traces < self.in_project:
            return f"{self.traces:,} of the project's {self.in_project:,} traces"
        return count(self.traces, "trace")

    @property
    def shares_of(self) -> str:
        """The words that go beside each share."""
        return self.population if self.reviewed is None else f"{self.reviewed:,} reviewed out of {self.population}"

    @property
    def summary(self) -> str:
        text = f"{'Estimated for' if self.kind == 'estimate' else 'Counts'} {self.shares_of}"
        if self.kind != "traces":
            text += f", from {self.selection.whose_labels}"
        if self.selection.judged_outcomes:
            text += ", with the outcomes that reviewers judged where none is known"
        return f"{text}."

    def stamp(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table, holding the summary. pandas keeps that through filters and sorts, and can save only text there."""
        stamped = table.copy(deep=False)
        stamped.attrs = {COUNTS: self.summary}
        return stamped


def with_counts(table: pd.DataFrame) -> pd.DataFrame:
    """A stamped table for a file, with what it counts as its last column."""
    return table.assign(**{COUNTS: table.attrs[COUNTS]}) if COUNTS in table.attrs else table


@operation()
def scope_of(ctx: Context, selection: Selection, kind: FigureKind = "shares") -> Scope:
    """Only that of shares reads any label."""
    ids = chosen_by(ctx, selection).traces.index
    scope = Scope(kind, with_version(ctx.store, selection), len(ids), traces.count(ctx.store))
    if kind == "estimate":
        return _in_sample(scope, ids, selection.round or "", sample_of(ctx, selection.round or ""))
    if kind == "shares":
        found = load_population(ctx, selection)
        return found.derived(Scope, lambda: _with_questions(_of_shares(scope, found, all_samples(ctx)), found))
    return scope


def _with_questions(scope: Scope, found: Population) -> Scope:
    """The traces on which only a question was answered are no part of any sample."""
    if further := int((found.verdicts.notna().any(axis=1) & ~found.judged).sum()):
        remark = f"Questions also count {count(further, 'further trace')} on which only they were answered."
        return replace(scope, sentence=f"{scope.sentence} {remark}")
    return scope


def _in_sample(scope: Scope, ids: pd.Index, name: str, sample: Sample) -> Scope:
    size = int(among(ids, sample.strata or sample.drawn).sum())
    # The traces that are known only by their number can be put through no filter.
    if len(ids) == scope.in_project:
        size += sum(sample.outside.values())
    return replace(scope, traces=size, sample=name, sample_limits=sample.limits)


def _of_shares(scope: Scope, found: Population, samples: dict[str, Sample]) -> Scope:
    ids, reviewed = found.traces.index, found.traces.index[found.judged]
    is_all = len(reviewed) == len(ids)
    pooled = replace(
        scope,
        reviewed=len(reviewed),
        describes="the reviewed traces",
        sentence="Shares describe only the traces that happen to be reviewed.",
    )
    within, remarks = None, []
    for name, sample in samples.items():
        in_draw = int(among(reviewed, sample.drawn).sum())
        if not (sample.drawn_from and in_draw) or (is_all and not (sample.strata and sample.outside)):
            continue
        of_sample, drawn = _in_sample(pooled, ids, name, sample), int(among(ids, sample.drawn).sum())
        covers_selection = among(ids, sample.strata).all()
        if in_draw == len(reviewed):
            if scope.selection.round == name or (in_draw == drawn and covers_selection):
                return _as_sample(of_sample, sample, drawn)
            within = within or of_sample
        if sample.limits and not covers_selection:
            source = f"{sample.drawn_from:,} with {' and '.join(sample.limits)}"
            remarks.append(f"The sample “{name}”, which holds {in_draw:,} of them, was drawn from {source}.")
    if is_all:
        return replace(scope, describes="every trace", sentence="Shares describe every one of these traces.")
    return replace(within or pooled, sentence=" ".join([pooled.sentence, *remarks]))


def _as_sample(scope: Scope, sample: Sample, drawn: int) -> Scope:
    """For shares whose traces are those of one sample. `drawn` of its traces pass the filters."""
    name, reviewed = scope.sample, scope.reviewed or 0
    if not sample.is_even:
        advice = "They are not weighted, so small strata count for too much. The estimate weights them."
        sentence = f"Shares describe the round “{name}” alone. {advice}"
        return replace(scope, describes="an unweighted sample", sentence=sentence, misleads=True)
    source = f"“{name}”, drawn from {scope.population}"
    if reviewed < drawn:
        sentence = f"Shares describe {reviewed:,} of the {drawn:,} traces of the unfinished sample {source}."
        return replace(scope, describes="an unfinished random sample", sentence=sentence)
    return replace(scope, describes="a random sample", sentence=f"Shares describe the random sample {source}.")
