"""The rows of the agreement report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from masft_core.analysis.agreement import measures, unitizing
from masft_core.analysis.agreement.bootstrap import Bootstrap, percentile_interval
from masft_core.analysis.agreement.marks import Marks
from masft_core.analysis.agreement.measures import Tally
from masft_core.analysis.agreement.panels import Panels
from masft_core.analysis.intervals import ratio
from masft_core.codebook import Codebook
from masft_core.plurals import count

Row = dict[str, Any]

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
    """The codes of the modes that each figure pools: all of them, a category's, or one."""
    found = {ALL: [mode.code for mode in codebook.modes]}
    for category in codebook.categories:
        if codes := [mode.code for mode in codebook.modes if mode.category == category.code]:
            found |= {category.code: codes} | {code: [code] for code in codes}
    return found


def as_frame(rows: Sequence[Row]) -> pd.DataFrame:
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

    def row(self, measure: str, values: np.ndarray, note: str | None = None) -> Row:
        """`values` holds the figure and then its resamples."""
        row: Row = {"mode": self.mode, "unit": self.unit, "measure": measure, "annotators": self.annotators}
        row |= {"n": round(self.n), "traces": self.traces}
        if np.isnan(values[0]):
            return row | {"reason": self.reason}
        notes = [note] if note else []
        if self.traces >= 2 and (interval := percentile_interval(values[1:])):
            row["ci_low"], row["ci_high"] = interval
            if interval[1] - interval[0] < 1e-9:
                notes.append("An interval without width means too little variation to resample, not certainty.")
        else:
            notes.append("Too few traces for an interval.")
        return row | {"value": values[0], "note": " ".join(notes) or None}


class Report:
    """Scores one set of panels. Every figure uses the same resamples."""

    def __init__(self, panels: Panels, scopes: dict[str, list[str]]) -> None:
        self.panels, self.scopes = panels, list(scopes)
        self.bootstrap = Bootstrap(panels.trace_count)
        self.member = np.array([[code in codes for codes in scopes.values()] for code in panels.modes], dtype=float)

    def verdict_rows(self, marks: Marks, unit: str) -> list[Row]:
        """Figures on present-or-absent verdicts, where an item is one mode on one trace or on one turn."""
        pair_rows, mean_kappa, pairs_used = self._pairs(marks, unit)
        tally = Tally.of(self._pooled(self._tally_sums(marks)))
        values = {measure.__name__: measure(tally) for measure in GROUP_MEASURES}
        rows = []
        for place, scope in enumerate(self.scopes):
            names, traces = self._coverage(marks, place)
            absent, present = tally.answers[0, place]
            reason = self._no_variation(names, unit, traces, absent, present)
            basis = _Basis(scope, unit, names, tally.items[0, place], traces, reason)
            rows.append(basis.row("mean_cohen_kappa", mean_kappa[:, place], pairs_used[place]))
            rows += [basis.row(name, figures[:, place]) for name, figures in values.items()]
            rows += pair_rows[place]
        return rows

    def span_rows(self, marks: Marks) -> list[Row]:
        """Figures on passages. `marks` counts characters."""
        chances = marks.judges.ravel()[marks.cell] - 1
        spans = [marks.by_cell(marks.cell, values) for values in (None, chances - marks.misses, chances)]
        counts = self._totals(self.panels.trace, np.stack(spans, axis=-1))
        alpha = unitizing.unitizing_alpha(self._totals(self.panels.trace, unitizing.disagreements(marks)))
        overlap = ratio(counts[..., 1], counts[..., 2])
        rows = []
        for place, scope in enumerate(self.scopes):
            names, traces = self._coverage(marks, place)
            n = counts[0, place, 0]
            reason = f"{count(n, 'span')} marked in {count(traces, 'shared trace')}: there is nothing to compare."
            basis = _Basis(scope, "span", names, n, traces, reason if traces else self._nothing_shared(names, "span"))
            rows += [basis.row("overlap_f1", overlap[:, place]), basis.row("unitizing_alpha", alpha[:, place])]
        return rows

    def attribution_rows(self, attributions: pd.DataFrame) -> list[Row]:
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

    def _pooled(self, by_mode: np.ndarray) -> np.ndarray:
        """From sums by resample and mode to sums by resample and scope."""
        return self.member.T @ by_mode

    def _totals(self, trace: np.ndarray, by_mode: np.ndarray) -> np.ndarray:
        return self._pooled(self.bootstrap.totals(trace, by_mode))

    def _tally_sums(self, marks: Marks) -> np.ndarray:
        """The sums of a `Tally` by resample and mode. Items are first counted by how many said present of how many."""
        cell, length, present = marks.stretches
        judged = np.flatnonzero(marks.judges)
        unmarked = (marks.length[:, None] - marks.by_cell(cell, length)).ravel()[judged]
        cell, length, present = np.r_[cell, judged], np.r_[length, unmarked], np.r_[present, np.zeros_like(judged)]
        base = len(self.panels.annotators) + 1
        pattern, votes = pd.factorize(marks.judges.ravel()[cell] * base + present)
        panel, mode = np.divmod(cell, len(self.panels.modes))
        shape = (self.bootstrap.blocks, len(self.panels.modes), len(votes))
        slot = (self.bootstrap.block_of[self.panels.trace[panel]] * shape[1] + mode) * shape[2] + pattern
        items = np.bincount(slot, length, minlength=int(np.prod(shape))).reshape(shape)
        judges, present = np.divmod(votes, base)
        sums = items @ measures.item_sums(np.stack([judges - present, present], axis=-1))
        return np.tensordot(self.bootstrap.weights, sums, axes=1)

    def _pairs(self, marks: Marks, unit: str) -> tuple[list[list[Row]], np.ndarray, list[str | None]]:
        """By scope: a row for each pair's kappa, the mean of those that are defined, and a note if some are not."""
        rows: list[list[Row]] = [[] for _ in self.scopes]
        total, defined = np.zeros((2, len(self.bootstrap.weights), len(self.scopes)))
        sharing = np.zeros(len(self.scopes), dtype=int)
        for names, trace, tables in self._pair_tables(marks):
            if not len(trace):
                reason = self._nothing_shared(names, unit)
                for place, scope in enumerate(self.scopes):
                    rows[place].append(_Basis(scope, unit, names, 0, 0, reason).row("cohen_kappa", np.array([np.nan])))
                continue
            pooled = self._totals(trace, tables).reshape(-1, len(self.scopes), 2, 2)
            kappa = measures.cohen_kappa(pooled)
            total += np.nan_to_num(kappa)
            defined += ~np.isnan(kappa)
            traces = np.count_nonzero(tables.sum(axis=-1) @ self.member, axis=0)
            sharing += traces > 0
            for place, scope in enumerate(self.scopes):
                table = pooled[0, place]
                reason = self._no_variation(names, unit, traces[place], *(table.sum(axis=0) + table.sum(axis=1)))
                basis = _Basis(scope, unit, names, table.sum(), int(traces[place]), reason)
                rows[place].append(basis.row("cohen_kappa", kappa[:, place]))
        notes = [
            f"The mean of {used:.0f} of {pairs} pairs; kappa is undefined for the rest." if used < pairs else None
            for used, pairs in zip(defined[0], sharing, strict=True)
        ]
        return rows, ratio(total, defined), notes

    def _pair_tables(self, marks: Marks) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
        """For each pair of annotators: their traces, and by trace and mode the items marked by neither, one or both."""
        panels, reviews, modes = self.panels, len(marks.known), len(self.panels.modes)
        first, second = panels.couples
        one, other = marks.overlaps
        low, high = np.sort([marks.review[one], marks.review[other]], axis=0)
        slot = np.searchsorted(first * reviews + second, low * reviews + high) * modes + marks.mode[one]
        shared = np.minimum(marks.end[one], marks.end[other]) - marks.start[other]
        in_both = np.bincount(slot, shared, minlength=len(first) * modes).reshape(len(first), modes)
        couples = pd.DataFrame({"a": panels.rater[first], "b": panels.rater[second]}).groupby(["a", "b"]).indices
        for pair in combinations(range(len(panels.annotators)), 2):
            couple = couples.get(pair, np.zeros(0, dtype=int))
            a, b, both = first[couple], second[couple], in_both[couple]
            only_a, only_b = marks.marked[a] - both, marks.marked[b] - both
            neither = marks.length[panels.panel[a], None] - only_a - only_b - both
            tables = np.stack([neither, only_b, only_a, both], axis=-1) * (marks.known[a] & marks.known[b])[..., None]
            yield [panels.annotators[rater] for rater in pair], panels.trace[panels.panel[a]], tables

    def _coverage(self, marks: Marks, scope: int) -> tuple[list[str], int]:
        """The annotators and the number of traces behind a scope's figures."""
        reviews = np.flatnonzero(marks.known[:, self.member[:, scope] > 0].any(axis=1))
        return self._names(reviews), int(np.count_nonzero(np.bincount(self.panels.trace[self.panels.panel[reviews]])))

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
        counts = ", ".join(f"{name} {self.panels.finished[name]:,}" for name in names[:6]) + ", …" * (len(names) > 6)
        judged = "judged this" if unit == "trace" else "judged this with spans"
        return (
            f"No finished trace in common: 0 traces on which two annotators {judged} in the same round. "
            f"Finished reviews: {counts or 'none'}."
        )
