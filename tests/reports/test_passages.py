"""The reports that count single labels."""

import pytest

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.exporting import label_tables
from masft_core.exporting.tables import export_table
from masft_core.model import Span
from masft_core.reports import cooccurrence, locations
from masft_core.reports.agreement import marks
from masft_core.reports.agreement.query import agreement_report, confused_modes
from masft_core.reports.evidence import Focus, find_evidence
from masft_core.study.adjudication import adjudication_queue
from tests.support import add_review, add_trace


def at(turn, offset=0, code="FM-1.1"):
    return code, Span(turn, offset, turn, offset + 1)


def trace_with(session, name, *labels, turns=10):
    trace_id = add_trace(session, name, [f"step number {n}" for n in range(turns)])
    add_review(session, trace_id, "a", labels)
    return trace_id


def test_an_outvoted_label_is_not_evidence_and_an_adjudicator_has_the_last_word(lead):
    outvoted, settled = trace_with(lead, "outvoted", at(1)), trace_with(lead, "settled", at(2))
    for name in "bc":
        add_review(lead, outvoted, name)
    add_review(lead, settled, "lead", [at(7)], source="adjudicated")
    found = lead.call(find_evidence, EVERYTHING, Focus("", any_of=("FM-1.1",)))
    assert found.passages[["trace_id", "start_turn"]].to_numpy().tolist() == [[settled, 7]]


def test_positions_count_a_trace_once_in_each_fifth_and_skip_whole_trace_labels(lead):
    trace_with(lead, "a", at(0), at(1), at(9))
    trace_with(lead, "b", at(4), turns=5)
    trace_with(lead, "c", "FM-1.1")
    table = lead.call(locations.positions_report, EVERYTHING).set_index("mode")
    assert table.loc["FM-1.1", "share"].tolist() == [0.5, 0, 0, 0, 1]
    assert table.loc["FM-1.1", "median_first_position"].iloc[0] == pytest.approx((0.05 + 0.9) / 2)
    assert table.loc["FM-1.2", "share"].isna().all()


def test_order_compares_first_spans_down_to_the_offset(lead):
    trace_with(lead, "1", at(9), at(1, 10), at(2, 0, "FM-1.2"))
    trace_with(lead, "2", at(3, 10), at(3, 4, "FM-1.2"))
    trace_with(lead, "3", at(0), at(0, 0, "FM-1.2"))
    trace_with(lead, "4", "FM-1.1", at(1, 0, "FM-1.2"))
    table = lead.call(cooccurrence.order_report, EVERYTHING)
    assert table.iloc[0][["a_first", "b_first", "together", "n"]].tolist() == [1, 1, 1, 2]
    assert table["reason"].notna().sum() == len(table) - 1


def test_working_a_few_traces_at_a_time_changes_nothing(lead, monkeypatch):
    for number in range(7):
        trace_id = trace_with(lead, f"run {number}", at(number), at(8, 0, "FM-2.1"))
        add_review(lead, trace_id, "b", [at(number // 2 * 2), at(8, 0, f"FM-2.{1 + number % 3}")], ("A", 1))

    def results(selection):
        frames = [lead.call(agreement_report, selection), lead.call(adjudication_queue, selection)]
        exports = [list(export_table(lead, name, selection).parts) for name in label_tables.NAMES]
        texts = [frame.to_csv(float_format="%.9f") for frame in (*frames, lead.call(confused_modes, selection, False))]
        return texts, [[row for part in parts for row in part.to_pylist()] for parts in exports], len(exports[0])

    *whole, parts = results(EVERYTHING)
    monkeypatch.setattr(marks, "LABELS_AT_ONCE", 10)
    monkeypatch.setattr(label_tables, "ROWS_AT_ONCE", 12)
    *pieced, pieces = results(Selection(systems=("System",)))
    assert (pieced, parts) == (whole, 1) and pieces > 3
