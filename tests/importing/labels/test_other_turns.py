"""Exports from before a reader changed, imported into a project that never had the old turns."""

import random

import pytest

from masft_core.access.traces import get_trace
from masft_core.importing.labels import LabelOptions, import_files
from masft_core.importing.traces.files import import_traces
from masft_core.model import Span
from masft_core.runtime.workspace import Workspace
from tests.importing.labels.laptops import export, load
from tests.importing.reread.earlier import as_first_release_exported, store_earlier
from tests.safety.projects import rows
from tests.support import add_review


@pytest.fixture
def fresh(tmp_path):
    yield (project := Workspace(tmp_path / "fresh"))
    project.close()


@pytest.fixture
def shifted(corpus):
    return corpus.parent / "cases" / "exports" / "shifted_span" / "session.jsonl"


def in_both(lead, fresh, path):
    """The first release lacked turn 1 of these sessions, which says that a command is running."""
    import_traces(fresh.session(), [path])
    return store_earlier(lead, path.name, path.read_text(), lambda turns: [turns[0], *turns[2:]])


def bring(fresh, lead):
    return [result.report for result in import_files(fresh.session(), as_first_release_exported(lead), LabelOptions())]


def test_two_spans_with_the_same_words_both_move_on(lead, fresh, shifted):
    trace_id = in_both(lead, fresh, shifted)
    for turn in (1, 2):
        add_review(lead, trace_id, f"on-turn-{turn}", [("FM-3.3", Span(turn, 0, turn, 14))], (None, turn))
    assert not any(report.refused for report in bring(fresh, lead))
    expected = {"on-turn-1": 2, "on-turn-2": 3}
    assert {row["annotator"]: row["start_turn"] for row in rows(fresh.session(), "labels")} == expected
    assert {row["annotator"]: row["turn"] for row in rows(fresh.session(), "attributions")} == expected


def test_a_span_that_fits_two_turns_is_refused_although_its_old_place_holds_its_words(lead, fresh, shifted):
    add_review(lead, in_both(lead, fresh, shifted), "kim", [("FM-3.3", Span(2, 0, 2, 14))], ("user", None))
    assert "fits several" in bring(fresh, lead)[1].refused
    assert "fits several" in load(fresh, export(lead.workspace, ["labels"]))[0].refused
    assert rows(fresh.session(), "labels") == []


@pytest.mark.parametrize("n_spans", [3, 166])
def test_no_span_of_a_real_session_lands_on_another_turn(lead, fresh, corpus, n_spans):
    trace_id, chance = in_both(lead, fresh, corpus / "claude_code" / "subagents.jsonl"), random.Random(n_spans)
    texts, spans = [turn.text for turn in lead.call(get_trace, trace_id).turns], set()
    while len(spans) < n_spans:
        turn = chance.choice([number for number, text in enumerate(texts) if text.strip()])
        start = chance.choice([0, chance.randrange(len(texts[turn]))])
        span = Span(turn, start, turn, min(len(texts[turn]), start + chance.choice([6, 20, 80])))
        if span.quote(texts).strip():
            spans.add(span)
    review = add_review(lead, trace_id, "kim", [("FM-1.3", span) for span in sorted(spans)], ("user", None))
    left_out = bring(fresh, lead)[1].rows_left_out
    found = {row["label_id"]: (row["start_turn"], row["start_offset"]) for row in rows(fresh.session(), "labels")}
    right = {
        label.label_id: (label.span.start_turn + (label.span.start_turn > 0), label.span.start_offset)
        for label in review.labels
    }
    assert found.items() <= right.items() and len(found) == n_spans - left_out
    assert n_spans < 100 or not left_out
