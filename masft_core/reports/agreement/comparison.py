"""One set of reviews, compared: its figures, its trend over rounds and the disagreements behind them."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from masft_core.codebook import Codebook
from masft_core.dataframes import records_of, rows_of
from masft_core.reports.agreement import disagreements
from masft_core.reports.agreement.marks import Marked, Marks, spans_in_parts, split_verdicts, trace_answers
from masft_core.reports.agreement.panels import Panels
from masft_core.reports.agreement.rows import COLUMNS, AgreementRow, AgreementRows, as_frame, scopes

UNITS = ("trace", "turn", "span")
ATTRIBUTION, OWN = "attribution", "own"
_OWN_MEASURES = {"mean_cohen_kappa": "own_kappa", "raw_agreement": "own_raw_agreement"}
MAX_LISTED = 200

TurnLengths = Callable[[Sequence[str]], pd.DataFrame]


class Compared(Marked, Protocol):
    """The rest of what is known about the reviews."""

    codebook: Codebook
    traces: pd.DataFrame
    """By trace id."""

    def causes(self) -> pd.DataFrame: ...


class Comparison:
    def __init__(self, compared: Compared, matrix: pd.DataFrame, turn_lengths: TurnLengths) -> None:
        """`matrix` holds the reviews that are to be compared."""
        self._compared, self._matrix, self._turn_lengths = compared, matrix, turn_lengths
        self.scopes = scopes(compared.codebook)
        self.panels = Panels(matrix, [mode.code for mode in compared.codebook.modes])
        self._figures: dict[str, list[AgreementRow]] = {}

    @cached_property
    def confusions(self) -> pd.DataFrame:
        return pd.concat([disagreements.confusions(marks) for marks in self._marks("span")], ignore_index=True)

    def figures(self, unit: str) -> list[AgreementRow]:
        """The report's rows for one of `UNITS`, for `ATTRIBUTION` or for `OWN`."""
        if unit not in self._figures:
            self._figures[unit] = self._score(unit, AgreementRows(self.panels, self.scopes))
        return self._figures[unit]

    def trend(self, unit: str, scope: str, round_order: Sequence[str]) -> pd.DataFrame:
        """One scope's figures in each round. Rounds that `round_order` lacks were imported, and come first."""
        ranks = {name: rank for rank, name in enumerate(round_order)}
        parts = []
        for name in sorted(self._matrix["round"].unique(), key=lambda name: (ranks.get(name, -1), _natural(name))):
            part = self._of(self._matrix[self._matrix["round"] == name])
            if len(part.panels):
                rows = part._score(unit, AgreementRows(part.panels, {scope: self.scopes[scope]}))
                parts.append(as_frame(rows).assign(round=name))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=[*COLUMNS, "round"])

    def disputes(self, unit: str, scope: str, annotators: Sequence[str] = ()) -> tuple[pd.DataFrame, int]:
        """The first of the disagreements behind a figure, described, and the number of them all."""
        if annotators:
            reviews = self.panels.reviews
            return self._of(reviews[reviews["annotator"].isin(annotators)]).disputes(unit, scope)
        if unit == ATTRIBUTION:
            points = disagreements.attributions_in_dispute(self.panels, self._compared.causes())
            points = points.drop_duplicates("panel")
        else:
            cells = [split_verdicts(self.panels)] if unit == "trace" else [m.disputed for m in self._marks(unit)]
            points = disagreements.cells_in_dispute(self.panels, np.concatenate(cells), unit)
            points = points[points["mode"].isin(self.scopes[scope])]
        return self._described([(panel, [mode] if mode else []) for panel, mode in _first(points, "mode")]), len(points)

    def confused(self, mode_a: str, mode_b: str) -> tuple[pd.DataFrame, int]:
        """Like `disputes`, for the traces on which two modes were mistaken for each other."""
        points = self.confusions[(self.confusions["mode_a"] == mode_a) & (self.confusions["mode_b"] == mode_b)]
        return self._described([(panel, [mode_a, mode_b]) for panel, _ in _first(points, "mode_a")]), len(points)

    def _of(self, matrix: pd.DataFrame) -> "Comparison":
        return Comparison(self._compared, matrix, self._turn_lengths)

    def _marks(self, unit: str) -> Iterator[Marks]:
        for spans in spans_in_parts(self.panels, self._compared):
            yield spans.by_order() if unit == "span" else spans.by_turn(self._compared.traces["n_turns"])

    def _score(self, unit: str, report: AgreementRows) -> list[AgreementRow]:
        if unit == ATTRIBUTION:
            return report.attribution_rows(self._compared.causes())
        if unit == OWN:
            return self._own_rows()
        if unit == "span":
            parts = spans_in_parts(self.panels, self._compared)
            return report.span_rows(spans.by_character(self._turn_lengths(spans.marked_trace_ids)) for spans in parts)
        answers = [trace_answers(self.panels)] if unit == "trace" else map(Marks.answers, self._marks(unit))
        return report.verdict_rows(answers, unit)

    def _own_rows(self) -> list[AgreementRow]:
        """Each annotator's last review of a trace against their one before, as if by two people."""
        again = self._matrix[self._matrix.duplicated(["annotator", "trace_id"], keep=False)]
        order = {name: rank for rank, name in enumerate(sorted(again["round"].unique(), key=_natural))}
        again = again.assign(order=again["round"].map(order)).sort_values(["finished_at", "order"])
        rows = []
        for name, theirs in again.groupby("annotator"):
            back = theirs.groupby("trace_id").cumcount(ascending=False)
            panels = Panels(theirs.assign(annotator=back.astype("str"), round="")[back < 2], self.panels.modes)
            rows += [
                row | {"measure": _OWN_MEASURES[row["measure"]], "annotators": [name]}
                for row in AgreementRows(panels, self.scopes).verdict_rows([trace_answers(panels)], "trace")
                if row["measure"] in _OWN_MEASURES and row["traces"]
            ]
        return rows

    def _described(self, points: list[tuple[int, list[str]]]) -> pd.DataFrame:
        """A row for each panel and its modes, with what each annotator said. No modes stands for the attribution."""
        reviews = self.panels.reviews[np.isin(self.panels.panel, [panel for panel, _ in points])]
        ids, causes = reviews["review_id"].tolist(), self._compared.causes()
        turns: dict[tuple[str, str], list[tuple[int, int]]] = {}
        for label in rows_of(self._compared.spans(reviews["review_id"])):
            turns.setdefault((ids[label.review], self.panels.modes[label.mode]), []).append(
                (label.start_turn, label.end_turn)
            )
        primary = {cause.review_id: cause for cause in rows_of(causes[causes["review_id"].isin(ids)])}
        members: dict[int, list[AgreementRow]] = {}
        for panel, review in zip(self.panels.panel[reviews.index], records_of(reviews), strict=True):
            members.setdefault(panel, []).append(review)

        rows = []
        for panel, modes in points:
            said, starts = [], []
            for review in members[panel]:
                cause = None if modes else primary.get(review["review_id"])
                marked = {mode: turns.get((review["review_id"], mode), []) for mode in modes}
                starts += [start for spans in marked.values() for start, _ in spans]
                starts += [cause.turn] if cause and pd.notna(cause.turn) else []
                answer = _verdicts(review, marked) if modes else _cause(cause)
                said.append(f"{review['annotator']}: {answer}")
            where = {name: members[panel][0][name] for name in ("trace_id", "round")}
            rows.append({**where, "mode": " and ".join(modes), "said": said, "turn": int(min(starts, default=0))})
        table = pd.DataFrame(rows, columns=["trace_id", "round", "mode", "said", "turn"])
        return table.join(self._compared.traces[["name", "system"]], on="trace_id")


def _first(points: pd.DataFrame, column: str) -> list[tuple[int, str]]:
    return list(points[["panel", column]].head(MAX_LISTED).itertuples(index=False, name=None))


def _verdicts(review: AgreementRow, marked: dict[str, list[tuple[int, int]]]) -> str:
    parts = []
    for mode, spans in marked.items():
        ranges = [str(start) if start == end else f"{start}–{end}" for start, end in sorted(set(spans))]
        if spans:
            answer = f"turn{'' if ranges[0].isdigit() and len(ranges) == 1 else 's'} {', '.join(ranges)}"
        else:
            answer = {1: "present", 0: "absent"}.get(review[mode], "unknown")
        parts.append(f"{mode} {answer}" if len(marked) > 1 else answer)
    return "; ".join(parts)


def _cause(cause: Any) -> str:
    if cause is None:
        return "no attribution"
    agent = cause.agent if pd.notna(cause.agent) else "no agent"
    return f"{agent}, {f'turn {cause.turn}' if pd.notna(cause.turn) else 'no turn'}"


def _natural(name: str) -> tuple[bool, list[str]]:
    """Sorts “Round 2” before “Round 10”, and both before a name without a number."""
    parts = re.split(r"(\d+)", name.casefold())
    return bool(name) and len(parts) == 1, [part.zfill(12) if part.isdigit() else part for part in parts]
