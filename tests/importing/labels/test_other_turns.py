"""Exports from before a reader changed, imported into a project that never had the old turns."""

import json
import random

import pytest

from masft_core.access.traces import get_trace
from masft_core.formats.structure import READERS
from masft_core.importing.labels import LabelOptions, import_files
from masft_core.importing.traces.files import import_traces
from masft_core.model import Span, Turn
from masft_core.runtime.workspace import Workspace
from tests.importing.labels.laptops import export, load
from tests.importing.reread.earlier import as_first_release_exported, chat_log, store_earlier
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


OPENING, CLOSING = "Find the atlas and bring it to the counter.", "The atlas will wait at the counter until noon."
HANDED, WORK, POST = "Handed over to the clerk.", "Work as the clerk.", "POST /messages gave 200 OK"
CHANGED_READERS = {
    "swapped": ([HANDED, WORK], [WORK, HANDED], (19, 25), 2),
    "added and dropped": (['Bash("ls")', "Done."], ['Agent("count the jars")', 'Bash("ls")'], (8, 10), 2),
    "reworded": (['{"out": "a"}', "-", "-", '{"out": 0}'], ["out: a", "-", "-", '{"out": 0}'], (0, 5), 1),
    "dropped": (["It has started", "Is it closed?"], ["Is it closed?"], (12, 14), None),
    "split and joined": ([POST, "Usage"], [f"Log: {POST}", "Thought", "Call", f"Log: {POST} Usage"], (0, 26), 4),
}
"""The earlier turns, today's, the offsets of a span in the first of the earlier ones, and that turn's number today."""


def exported_without(lead, *columns):
    records = [{name: row[name] for name in row.keys() - columns} for row in rows(lead, "labels")]
    return {"labels.json": json.dumps(records).encode()}


def read_twice(lead, fresh, earlier, today):
    """One file, of which the exporting project has the earlier turns and the fresh one today's."""
    content = chat_log([OPENING, *today, CLOSING])
    store_earlier(fresh.session(), "run.json", content)
    with fresh.store.content.transaction() as tx:
        tx.update("contents", {"readers": READERS}, "true")
    turns = [Turn("AB"[at % 2], text) for at, text in enumerate((OPENING, *earlier, CLOSING))]
    return store_earlier(lead, "run.json", content, lambda _: turns)


@pytest.mark.parametrize("change", CHANGED_READERS)
def test_words_that_stand_in_a_neighbour_by_chance_do_not_draw_a_span_there(lead, fresh, change):
    earlier, today, (start, end), right = CHANGED_READERS[change]
    add_review(lead, read_twice(lead, fresh, earlier, today), "kim", [("FM-1.3", Span(1, start, 1, end))])
    for lacking in [(), ("turns_fingerprint",), ("turns_fingerprint", "trace_turns")]:
        [report] = load(fresh, exported_without(lead, *lacking))
        landed = [row["start_turn"] for row in rows(fresh.session(), "labels")]
        assert landed == ([] if "may count other turns" in report.refused else [right])


def test_an_export_says_that_its_turns_differ_although_every_quote_is_in_its_place(lead, fresh):
    trace_id = read_twice(lead, fresh, ["Try again.", "Try again.", "Log"], ["Wait.", "Try again.", "Try again."])
    add_review(lead, trace_id, "kim", [("FM-1.3", Span(2, 0, 2, 10))])
    assert "fits several" in load(fresh, export(lead.workspace, ["labels"]))[0].refused


@pytest.mark.parametrize("lacking", [("turns_fingerprint",), ()])
def test_a_quote_that_every_turn_has_lands_where_the_turns_are_the_same(lead, fresh, lacking):
    trace_id = read_twice(lead, fresh, ["OK"] * 8, ["OK"] * 8)
    add_review(lead, trace_id, "kim", [("FM-1.3", Span(turn, 0, turn, 2)) for turn in (2, 5)])
    load(fresh, exported_without(lead, *lacking))
    assert sorted(row["start_turn"] for row in rows(fresh.session(), "labels")) == [2, 5]
