"""The rows of the agreement report."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, compress
from typing import Any

import numpy as np
import pandas as pd

from masft_core.codebook import Codebook
from masft_core.reports.agreement import measures, unitizing
from masft_core.reports.agreement.bootstrap import Bootstrap, percentile_intervals
from masft_core.reports.agreement.marks import Answers, Marks
from masft_core.reports.agreement.measures import AgreementSums
from masft_core.reports.agreement.pairs import Couples, pairs
from masft_core.reports.agreement.panels import Panels, sums_by
from masft_core.reports.intervals import ratio
from masft_core.text.plurals import count, first_few

AgreementRow = dict[str, Any]

ALL = "all"
COLUMNS = ["mode", "unit", "measure", "annotators", "value", "n", "traces", "ci_low", "ci_high", "reason", "note"]
TURN_TOLERANCES = (1, 3, 5)
GROUP_MEASURES = (
    measures.fleiss_kappa,
    measures.krippendorff_alpha,
    measures.gwet_ac1,
    measures.raw_agreement,
    measures.positive_agreement,
)


def scopes(codebook: Codebook) -> dict[str, list[str]]:
    """The codes of the modes that each figure pools: all failures, a category's, or one."""
    found = {ALL: [mode.code for mode in codebook.failures]}
    for category in codebook.categories:
        if codes := [mode.code for mode in codebook.modes if mode.category == category.code]:
            found |= {category.code: codes} | {code: [code] for code in codes}
    return found | {mode.code: [mode.code] for mode in codebook.own_codes}


def as_frame(rows: Sequence[AgreementRow]) -> pd.DataFrame:
    kinds = {"value": float, "n": int, "traces": int, "ci_low": float, "ci_high": float}
    return pd.DataFrame(rows, columns=COLUMNS).astype(kinds)


@dataclass(frozen=True)
class _Basis:
    """What some figures rest on."""

    mode: str
    unit: str
    annotators: list[str]
    n: float
    traces: int
    reason: str
    """Why one of them would be undefined."""

    def row(self, measure: str, values: np.ndarray, note: str | None = None) -> AgreementRow:
        """`values` holds the figure and then its resamples."""
        low, high = percentile_intervals(values[1:])
        return self.row_of(measure, values[0], low, high, note)

    def row_of(self, measure: str, value: float, low: float, high: float, note: str | None = None) -> AgreementRow:
        row: AgreementRow = {"mode": self.mode, "unit": self.unit, "measure": measure, "annotators": self.annotators}
        row |= {"n": round(self.n), "traces": self.traces}
        if math.isnan(value):
            return row | {"reason": self.reason}
        notes = [note] if note else []
        if self.traces >= 2 and not math.isnan(low):
            row["ci_low"], row["ci_high"] = low, high
            if high - low < 1e-9:
                notes.append("An interval without width means too little variation to resample, not certainty.")
        else:
            notes.append("Too few traces for an interval.")
        return row | {"value": value, "note": " ".join(notes) or None}


class AgreementRows:
    """Scores one set of panels. Every figure uses the same resamples."""

    def __init__(self, panels: Panels, scopes: dict[str, list[str]]) -> None:
        self.panels, self.scopes = panels, list(scopes)
        self.bootstrap = Bootstrap(panels.trace_count)
        self.member = np.array([[code in codes for codes in scopes.values()] for code in panels.modes], dtype=float)

    def verdict_rows(self, parts: Iterable[Answers], unit: str) -> list[AgreementRow]:
        """Figures on present-or-absent verdicts, where an item is one mode on one trace or on one turn."""
        sums, couples, known = zip(
            *((self._block_sums(each), Couples.of(each), each.known) for each in parts), strict=True
        )
        pair_rows, mean_kappa, pairs_used = self._pairs(couples, unit)
        tally, coverage = AgreementSums.of(self._resampled(sums)), self._coverage(known)
        values = {measure.__name__: measure(tally) for measure in GROUP_MEASURES}
        rows = []
        for index, (scope, (names, traces)) in enumerate(zip(self.scopes, coverage, strict=True)):
            absent, present = tally.answers[0, index]
            reason = self._no_variation(names, unit, traces, absent, present)
            basis = _Basis(scope, unit, names, tally.items[0, index], traces, reason)
            rows.append(basis.row("mean_cohen_kappa", mean_kappa[index], pairs_used[index]))
            rows += [basis.row(name, figures[:, index]) for name, figures in values.items()]
            rows += pair_rows[index]
        return rows

    def span_rows(self, parts: Iterable[Marks]) -> list[AgreementRow]:
        """Figures on passages. The marks count characters."""
        sums, known = zip(*((self._span_sums(marks), marks.known) for marks in parts), strict=True)
        counts = self._resampled(sums)
        alpha = unitizing.unitizing_alpha(counts[..., 3:])
        overlap = ratio(counts[..., 1], counts[..., 2])
        rows = []
        for index, (scope, (names, traces)) in enumerate(zip(self.scopes, self._coverage(known), strict=True)):
            n = counts[0, index, 0]
            reason = f"{count(n, 'span')} marked in {count(traces, 'shared trace')}: there is nothing to compare."
            basis = _Basis(scope, "span", names, n, traces, reason if traces else self._nothing_shared(names, "span"))
            rows += [basis.row("overlap_f1", overlap[:, index]), basis.row("unitizing_alpha", alpha[:, index])]
        return rows

    def attribution_rows(self, attributions: pd.DataFrame) -> list[AgreementRow]:
        """The share of pairs of reviews, both naming an agent or a turn, that name the same one."""
        agents, turns = self.panels.primary_attributions(attributions)
        first, second = self.panels.couples
        questions = [("same_agent", agents, 0, "an agent"), ("same_turn", turns, 0, "a decisive turn")]
        questions += [
            (f"turn_within_{turns_off}", turns, turns_off, "a decisive turn") for turns_off in TURN_TOLERANCES
        ]
        rows = []
        for name, answers, tolerance, what in questions:
            distance = np.abs(answers[first] - answers[second])
            both = ~np.isnan(distance)
            trace = self.panels.trace[self.panels.panel[first[both]]]
            totals = self.bootstrap.totals(trace, np.stack([distance[both] <= tolerance, both[both]], axis=-1))
            reason = f"In none of {count(self.panels.trace_count, 'shared trace')} did two annotators name {what}."
            names = self._names(np.r_[first[both], second[both]])
            basis = _Basis(ALL, "trace", names, len(trace), len(np.unique(trace)), reason)
            rows.append(basis.row(f"attribution_{name}", ratio(totals[:, 0], totals[:, 1])))
        return rows

    def _resampled(self, by_block: Sequence[np.ndarray]) -> np.ndarray:
        """From each part's sums by block and mode to sums by resample and scope."""
        return np.tensordot(self.bootstrap.weights, self.member.T @ np.sum(by_block, axis=0), axes=1)

    def _span_sums(self, marks: Marks) -> np.ndarray:
        chances = marks.judges.ravel()[marks.cell] - 1
        spans = [marks.by_cell(marks.cell, values) for values in (None, chances - marks.misses, chances)]
        sums = np.concatenate([np.stack(spans, axis=-1), unitizing.disagreements(marks)], axis=-1)
        return self.bootstrap.by_block(marks.panels.trace, sums)

    def _block_sums(self, answers: Answers) -> np.ndarray:
        """`AgreementSums` by block and mode. Items are first counted by how many said present of how many."""
        (cell, length, present), base, modes = answers.votes, len(self.panels.annotators) + 1, len(self.panels.modes)
        pattern, votes = pd.factorize(answers.judges.ravel()[cell] * base + present)
        shape = (self.bootstrap.blocks, modes, len(votes))
        slots = (self.bootstrap.block_of[answers.panels.trace][:, None] * modes + np.arange(modes)) * len(votes)
        items = np.bincount(slots.ravel()[cell] + pattern, length, minlength=math.prod(shape)).reshape(shape)
        judges, present = np.divmod(votes, base)
        return items @ measures.item_sums(np.stack([judges - present, present], axis=-1))

    def _pairs(
        self, couples: Sequence[Couples], unit: str
    ) -> tuple[list[list[AgreementRow]], np.ndarray, list[str | None]]:
        """By scope: a row for each pair's kappa, the mean of those that are defined, and a note if some are not."""
        total, defined = np.zeros((2, len(self.scopes), len(self.bootstrap.weights)))
        sharing, figures = np.zeros(len(self.scopes), dtype=int), {}
        for pair in pairs(self.panels, couples, self.member, self.bootstrap):
            is_defined = pair.kappa == pair.kappa
            total += np.where(is_defined, pair.kappa, 0)
            defined += is_defined
            sharing += pair.traces > 0
            columns = [pair.traces, pair.items, pair.present, pair.kappa[:, 0], percentile_intervals(pair.kappa[:, 1:])]
            figures[pair.raters] = np.column_stack(columns).tolist()
        rows: list[list[AgreementRow]] = [[] for _ in self.scopes]
        nothing = [[0, 0, 0, np.nan, np.nan, np.nan]] * len(self.scopes)
        for raters in combinations(range(len(self.panels.annotators)), 2):
            names = [self.panels.annotators[rater] for rater in raters]
            for index, (traces, items, present, value, low, high) in enumerate(figures.get(raters, nothing)):
                reason = (
                    self._no_variation(names, unit, int(traces), 2 * items - present, present)
                    if math.isnan(value)
                    else ""
                )
                basis = _Basis(self.scopes[index], unit, names, items, int(traces), reason)
                rows[index].append(basis.row_of("cohen_kappa", value, low, high))
        notes = [
            f"The mean of {used:.0f} of {shared} pairs; kappa is undefined for the rest." if used < shared else None
            for used, shared in zip(defined[:, 0], sharing, strict=True)
        ]
        return rows, ratio(total, defined), notes

    def _coverage(self, known: Sequence[np.ndarray]) -> list[tuple[list[str], int]]:
        """For each scope, the annotators and the number of traces behind its figures."""
        panels, judged = self.panels, np.concatenate(known)
        by_rater = sums_by(panels.rater, len(panels.annotators), judged, bool) @ self.member
        by_trace = sums_by(panels.trace[panels.panel], panels.trace_count, judged, bool) @ self.member
        names = [list(compress(panels.annotators, took_part)) or panels.annotators for took_part in by_rater.T]
        return list(zip(names, np.count_nonzero(by_trace, axis=0).tolist(), strict=True))

    def _names(self, reviews: np.ndarray) -> list[str]:
        raters = np.flatnonzero(np.bincount(self.panels.rater[reviews]))
        return [self.panels.annotators[rater] for rater in raters] or self.panels.annotators

    def _no_variation(self, names: list[str], unit: str, traces: int, absent: float, present: float) -> str:
        if not absent + present:
            return self._nothing_shared(names, unit)
        cause = f"Every verdict is “{'present' if present else 'absent'}”"
        return (
            f"{'No pair used both verdicts' if present and absent else cause} ({present:,.0f} present and "
            f"{absent:,.0f} absent, on {count(traces, 'trace')}), so agreement cannot be told from chance."
        )

    def _nothing_shared(self, names: list[str], unit: str) -> str:
        counts = first_few([f"{name} {self.panels.finished[name]:,}" for name in names], 6)
        judged = "judged this" if unit == "trace" else "judged this with spans"
        return (
            f"No finished trace in common: 0 traces on which two annotators {judged} in the same round. "
            f"Finished reviews: {counts or 'none'}."
        )
