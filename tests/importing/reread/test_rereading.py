import json
from dataclasses import replace

import pytest

from masft_core.access.traces import edit_traces, get_trace
from masft_core.assist.detectors import ANNOTATOR
from masft_core.assist.run_detectors import run_detectors
from masft_core.cli import main
from masft_core.errors import OutdatedError
from masft_core.formats.pipeline import ReadOptions
from masft_core.importing.labels import LabelOptions, import_files, undo_label_import
from masft_core.importing.reread.rereading import reread
from masft_core.importing.reread.sources import count_due
from masft_core.importing.reread.storing import as_seen
from masft_core.importing.traces.files import import_traces
from masft_core.model import Span
from masft_core.review.editing import apply_changes
from masft_core.review.opening import Request, review_view
from masft_core.review.storage import read_reviews, save_reviews, while_blind
from masft_core.runtime import backup_and_check
from masft_core.runtime.operations import Actor
from masft_core.runtime.session import FolderSession
from masft_core.store.files import CONTENT_FILE
from masft_core.study import rounds
from tests.importing.live.spans import chat, request
from tests.importing.reread.earlier import as_first_release_exported, chat_log, cut_earlier, store_earlier
from tests.safety.projects import exported, rows
from tests.support import add_review, add_trace, apply, change, finish, label_change

AGAIN = "Let me try that search again."
TEXTS = ["Find the jars.", "Looking now.", AGAIN, "Nothing found.", AGAIN, "Four jars."]
SECOND_TRY, MOVED = (2, 7, 2, 10), (4, 7, 4, 10)


@pytest.fixture
def trace_id(lead):
    """Earlier readers lost the first two turns."""
    return cut_earlier(lead, "jars", TEXTS, [2, 3, 4, 5])


@pytest.fixture
def ann(workspace):
    return workspace.session(Actor("ann"))


def blame(trace_id, turn, agent="A", **fields):
    return change(trace_id, "set_attributions", attributions=[{"agent": agent, "turn": turn}], **fields)


def places(session):
    spans = [tuple(row[name] for name in Span.__slots__) for row in rows(session, "labels") if row["quote"]]
    return spans, [row["turn"] for row in rows(session, "attributions")]


def test_all_work_follows_its_text_and_nothing_else_changes(lead, ann, trace_id):
    later = add_trace(lead)
    lead.call(rounds.start_round, "pilot", rounds.Design(("ann",), 2, 1))
    lead.call(edit_traces, [trace_id], name="Mine", system="Ours", outcome="success", meta={"seed": "7"})
    model = add_review(lead, trace_id, "model", [("FM-1.3", Span(*SECOND_TRY))], ("A", 2), source="model")
    lead.call(save_reviews, [replace(model, labels=[replace(model.labels[0], related_turns=(0,))])])
    rejected = change(trace_id, "decide", suggestion_id=f"{model.review_id}:2:A", decision="rejected")
    apply(ann, label_change(trace_id, "FM-1.3", SECOND_TRY), blame(trace_id, 2), rejected)
    finish(ann, trace_id)
    ann.call(read_reviews, trace_id, reveal=True)
    apply(ann, blame(trace_id, 3))
    finish(lead, trace_id, "FM-1.3", round="pilot", source="adjudicated")
    before = {table: rows(lead, table) for table in ("traces", "reviews", "assignments", "turns")}

    preview = reread(lead, dry_run=True)
    assert rows(lead, "turns") == before["turns"] and lead.call(count_due) == 1 and not preview.backup
    report = reread(lead)
    assert report.rows == preview.rows and report.backup.exists() and not lead.call(count_due)
    assert [(row.trace_id, row.result) for row in report.rows] == [(trace_id, "cut anew"), (later, "left as it was")]
    assert [turn.text for turn in lead.call(get_trace, trace_id).turns] == TEXTS
    assert places(lead) == ([MOVED, MOVED], [5, 4])
    own = ann.call(read_reviews, trace_id, reveal=True)
    assert own.suggestions[0].labels[0].related_turns == (2,)
    blind = while_blind(own.own)
    assert (blind.labels[0].span, blind.attributions[0].turn) == (Span(*MOVED), 4)
    assert list(ann.call(review_view, Request(trace_id=trace_id))["decisions"]) == [f"{model.review_id}:4:A"]
    for table in ("traces", "reviews", "assignments"):
        moved = dict.fromkeys(("n_turns", "n_chars", "trace_turns", "turns_fingerprint", "before_reveal", "task"))
        assert [row | moved for row in rows(lead, table)] == [row | moved for row in before[table]]
    assert not lead.call(review_view, Request(trace_id=trace_id, adjudicate=True))["stale"]
    assert reread(lead).counts["cut anew"] == 0


def test_a_trace_stays_if_a_span_has_no_place_or_a_pattern_cut_it_and_a_renamed_agent_is_listed(lead, ann):
    def with_header(turns):
        return [replace(turns[0], text="A header that today's readers drop"), *turns]

    stays = store_earlier(lead, "stays.json", chat_log(["One.", "Two."]), with_header)
    renamed = store_earlier(lead, "new.json", chat_log(TEXTS), lambda turns: [replace(t, speaker="bot") for t in turns])
    pattern = ReadOptions(turn_pattern=r"^@(?P<speaker>\w+)")
    store_earlier(lead, "own.log", "@Ann hello\nBob: there\nCy: too\n@Bob bye\n", options=pattern)
    apply(ann, label_change(stays, "FM-1.1", (0, 2, 0, 8)), blame(renamed, 1, "bot"))
    report = reread(lead)
    assert [(row.result, row.turns_after) for row in report.rows] == [
        ("left as it was", 3),
        ("cut anew", 6),
        ("left as it was", 2),
    ]
    assert "no certain place" in report.rows[0].detail and "turn pattern" in report.rows[2].detail
    assert "“bot”" in report.rows[1].renamed and "“B”" in report.rows[1].renamed
    assert places(lead) == ([(0, 2, 0, 8)], [1]) and not lead.call(count_due)
    assert "by ann, the passage “header” in turn 0" in lead.call(as_seen, report.rows)[0].remarks
    lead.call(rounds.start_round, "pilot", rounds.Design((lead.actor.name,), 3, 1, pool=rounds.Pool(unused=False)))
    assert lead.call(as_seen, report.rows)[0].remarks == report.rows[0].detail and "header" not in report.rows[0].detail


def test_what_a_page_or_a_machine_made_on_the_old_turns_lands_on_the_same_text(lead, ann, trace_id):
    suggestion = add_review(lead, trace_id, "model", blames=("A", 0), source="model")
    reread(lead)
    apply(ann, label_change(trace_id, "FM-1.3", SECOND_TRY, "try"), blame(trace_id, 2))
    lead.call(save_reviews, [suggestion], {trace_id: ""})
    assert places(lead) == ([MOVED], [4, 2])
    with pytest.raises(OutdatedError):
        ann.call(review_view, Request(trace_id=trace_id, bare=True))
    assert not ann.call(apply_changes, [blame(trace_id, 2, cut="unknown")])[0]["ok"]
    apply(ann, blame(trace_id, 2, cut=ann.call(review_view, Request(trace_id=trace_id))["cut"]))
    assert places(lead)[1] == [2, 2]


def test_an_old_export_imports_onto_the_new_turns_and_an_undo_restores_moved_causes(lead, trace_id):
    add_review(lead, trace_id, "ann", [("FM-1.3", Span(*SECOND_TRY))], ("A", 2))
    export = as_first_release_exported(lead)
    add_review(lead, trace_id, "ann", [], ("A", 0), updated_at="2020-01-01T00:00:00.000000Z")
    import_files(lead, export, LabelOptions())
    reread(lead)
    assert places(lead) == ([MOVED], [4])
    lead.call(undo_label_import)
    assert places(lead) == ([], [2])
    assert not any(result.report.refused for result in import_files(lead, export, LabelOptions()))
    assert places(lead) == ([MOVED], [4])


def test_pieces_become_one_run_to_which_all_their_ids_and_reviews_lead(workspace, lead, ann, tmp_path):
    batches = [json.dumps(request(chat("a", at, f"Question {at}?", f"Answer {at}."))) for at in (1, 2)]
    first, second = (store_earlier(lead, f"{at}.json", batch) for at, batch in enumerate(batches))
    lead.call(rounds.start_round, "pilot", rounds.Design(("ann",), 2, 1))
    for piece in (first, second):
        apply(ann, label_change(piece, "FM-1.1", (1, 0, 1, 8)), blame(piece, 1, None))
        apply(ann, change(piece, "set_review", memo=piece), change(piece, "set_status", status="finished"))
    finish(lead, second, "FM-1.1", round="pilot", source="adjudicated")
    add_review(lead, second, "bob", [("FM-2.1", Span(0, 0, 0, 8))])
    export = as_first_release_exported(lead)

    assert [(row.result, row.joined_into) for row in reread(lead).rows] == [("joined", first)] * 2
    expected = [(1, 0, 1, 8), (3, 0, 3, 8), (2, 0, 2, 8)], [1, 3]
    assert places(lead) == expected and len(rows(lead, "assignments")) == 1
    assert ann.call(read_reviews, first).own.memo == f"{first}\n\n{second}"
    view = lead.call(review_view, Request(trace_id=second, turn=1, adjudicate=True))
    assert (view["trace"]["trace_id"], view["turn"], view["stale"]) == (first, 3, False)
    assert not ann.call(apply_changes, [blame(second, 0)])[0]["ok"]

    for at, batch in enumerate(batches):
        (tmp_path / f"{at}.json").write_text(batch)
    for paths in ([tmp_path / "1.json"], [tmp_path / "0.json", tmp_path / "1.json"]):
        assert [(row.status, row.trace_id) for row in import_traces(lead, paths).rows] == [("already there", first)]
    with workspace.store.labels.transaction() as tx:
        tx.execute("DELETE FROM reviews; DELETE FROM labels; DELETE FROM attributions")
    import_files(lead, export, LabelOptions())
    assert places(lead) == expected and reread(lead).counts == {"unchanged": 1}


def test_the_rest_of_a_run_that_is_imported_later_is_offered_for_a_reread(lead, tmp_path):
    paths = [tmp_path / "1.json", tmp_path / "2.json"]
    for at, path in enumerate(paths, 1):
        path.write_text(json.dumps(request(chat("a", at, f"Question {at}?", f"Answer {at}."))))
    [piece] = import_traces(lead, paths[1:]).rows
    assert "masft reread" in import_traces(lead, paths).warnings[0] and lead.call(count_due) == 1
    assert [(row.trace_id, row.turns_after) for row in reread(lead).rows] == [(piece.trace_id, 4)]


def test_labels_meet_the_turns_they_were_made_on_after_any_restore(workspace, lead, ann, trace_id, tmp_path, capsys):
    def state():
        assert backup_and_check.check(folder).sound
        with FolderSession(folder) as session:
            return places(session)

    folder, source = workspace.folder, tmp_path / "jars.json"
    source.write_text(chat_log(TEXTS))
    apply(ann, label_change(trace_id, "FM-1.3", (3, 0, 3, 4)), blame(trace_id, 2))
    whole = lead.call(backup_and_check.back_up, tmp_path / "whole.zip", False).path
    workspace.close()
    assert main(["reread", "--project", str(folder)]) == 0
    backup = capsys.readouterr().out.splitlines()[-1].partition(": ")[2]
    assert state() == ([(5, 0, 5, 4)], [4])
    assert main(["restore", str(whole), "--traces-only", "--project", str(folder)]) == 1
    assert main(["restore", backup, "--project", str(folder)]) == 0
    assert state() == ([(3, 0, 3, 4)], [2])

    (folder / CONTENT_FILE).unlink()
    main(["import", str(source), "--project", str(folder)])
    assert state() == ([(5, 0, 5, 4)], [None]) and "lost transcript" in capsys.readouterr().err
    assert "turn 2" in exported(folder, ["attributions"])["attributions"][0]["reason"]


def test_a_decision_stays_with_its_finding_when_the_detectors_run_again_on_new_turns(lead, ann):
    def suggestions():
        [machine] = lead.call(read_reviews, trace_id, reveal=True).suggestions
        return {label.label_id: (label.mode_id, label.span.start_turn) for label in machine.labels}

    again = "I will search the pantry shelves for the plum jars once more, starting with the top shelf on the left."
    texts = ["Find the jars.", "Looking now.", "Go on.", *[again, "Nothing was found on any of the shelves."] * 5]
    trace_id = cut_earlier(lead, "loop", texts, range(2, len(texts)))
    run_detectors(lead)
    before = suggestions()
    ids = [f"detector:{ANNOTATOR}:{label_id}" for label_id in before]
    apply(ann, *(change(trace_id, "decide", suggestion_id=each, decision="rejected") for each in ids))
    reread(lead)
    for _ in range(2):
        run_detectors(lead)
        assert before and suggestions() == {label_id: (mode, turn + 2) for label_id, (mode, turn) in before.items()}
    assert set(ann.call(review_view, Request(trace_id=trace_id))["decisions"]) == set(ids)
