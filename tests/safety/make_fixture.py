"""Build the project that every later version must open: `python -m tests.safety.make_fixture`.

Run it once for each format that is released. The zip of a released format is never made again.
"""

import json
import math
import tempfile
import zipfile
from pathlib import Path

from masft_core.access import policy, team
from masft_core.access.traces import edit_traces, set_deleted
from masft_core.importing.labels import LabelOptions, import_files
from masft_core.importing.live.collecting import collect
from masft_core.importing.reread import storing
from masft_core.importing.reread.sources import stored_traces
from masft_core.importing.traces.files import import_traces
from masft_core.importing.traces.options import ImportOptions
from masft_core.model import Span
from masft_core.review.storage import read_reviews
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from masft_core.store import files, schema
from masft_core.study import codebook_edits, rounds
from masft_core.tables import TABLES
from tests.importing.live.spans import chat, send
from tests.safety.projects import QUOTE, SPAN, exported, write_traces
from tests.support import LEAD, add_review, add_trace, apply, change, finish, label_change, mode_id

FIXTURES = Path(__file__).with_name("formats")
EXPECTED = "expected.json"
TURNS = [
    ("planner", "Count the 🍋 in both crates.\r\nThen stop."),
    ("counter", "Crate one holds twelve."),
    ("planner", "And the café's crate?"),
    ("counter", "Crate one holds twelve."),
    ("planner", "=12, then. Done."),
]
BOOKING = {
    "turns": [
        {"speaker": "booker", "kind": "tool_call", "tool": "book", "arguments": {"size": 5}, "input_tokens": 90},
        {"speaker": "tool", "kind": "tool_result", "text": "Full.", "error": True},
    ],
    "parts": [{"kind": "phase", "name": "Booking", "first_turn": 0, "last_turn": 1}],
    "expected": [{"tool": "book", "arguments": {"size": 6}}],
}


def _review_in_a_round(workspace, trace_id):
    lead = workspace.session(LEAD)
    first, second = (workspace.session(Actor(name)) for name in ("annotator-1", "annotator-2"))
    design = rounds.Design(("annotator-1", "annotator-2"), 1, 2, pool=rounds.Pool(systems=("Crates",)))
    lead.call(rounds.start_round, "pilot", design, True, hide_reference=True)
    suggested = add_review(lead, trace_id, "model-a", [("FM-1.3", Span(3, 0, 3, 9))], ("counter", 3), source="model")
    blame = [{"agent": "counter", "turn": 3, "reason": "It answers the earlier question."}]
    apply(
        first,
        label_change(trace_id, "FM-1.1", (0, 10, 0, 19), "🍋 in both"),
        label_change(trace_id, "FM-2.5", (2, 15, 3, 5), "crate?\nCrate"),
        label_change(trace_id, "FM-2.1", label_id="withdrawn"),
        change(trace_id, "delete_label", label_id="withdrawn"),
        change(trace_id, "decide", suggestion_id=suggested.labels[0].label_id, decision="rejected", reason="Asked."),
        change(trace_id, "set_attributions", attributions=blame),
        change(trace_id, "set_unsure", mode_id=mode_id("FM-2.6"), unsure=True),
        change(trace_id, "set_review", outcome="failure", memo="The second crate is never counted."),
        change(trace_id, "add_open_code", name="Stale answer"),
    )
    finish(first, trace_id)
    finish(second, trace_id, "FM-3.1", "FM-3.3")
    first.call(read_reviews, trace_id, reveal=True)
    finish(first, trace_id, "FM-3.1")
    lead.call(rounds.end_round, "pilot")
    apply(
        lead,
        change(trace_id, "flag_mode", mode_id=mode_id("FM-3.1"), note="Overlaps.", round="pilot", source="adjudicated"),
    )
    finish(lead, trace_id, "FM-3.1", round="pilot", source="adjudicated")


def _take_live(lead):
    """A run that got a late span and is due for a re-read, and one whose span is still waiting."""
    for spans in ([chat("a", 1, "Count the jars.", "There are four.")], [chat("a", 2, "And the lids?", "Five.")]):
        send(lead, *spans)
        collect(lead, now=math.inf)
    send(lead, chat("b", 1, "Count the jars.", "There are six."))
    lead.call(storing.mark, [lead.call(stored_traces)[-1].trace_id], True)


def _fill(workspace, scratch):
    lead = workspace.session(LEAD)
    report = import_traces(lead, [write_traces(scratch, range(2))], ImportOptions(meta={"seed": "7"}), None, scratch)
    started, deleted = (row.trace_id for row in report.rows)
    (scratch / "booking.json").write_text(
        json.dumps(BOOKING | {"remark": "This text stands in no turn of the trace, and so it is kept apart."}), "utf-8"
    )
    import_traces(lead, [scratch / "booking.json"], ImportOptions(), None, scratch)
    facts = {"system": "Crates", "task": "Count the lemons.", "outcome": "failure"}
    _review_in_a_round(workspace, add_trace(lead, "crates", TURNS, {"Expected answer": "30"}, **facts))
    for trace_id in (started, deleted):
        apply(workspace.session(Actor("annotator-1")), label_change(trace_id, "FM-3.2", SPAN, QUOTE))
    _take_live(lead)
    sheet = b"trace,FM-1.1,Flattery\ncrates,1,0\n"
    import_files(lead, [("sheet.csv", lambda: sheet)], LabelOptions(annotator="annotator-4"))
    lead.call(edit_traces, [started], outcome="success")
    lead.call(set_deleted, [deleted], True)
    lead.call(codebook_edits.merge_modes, mode_id("FM-3.3"), mode_id("FM-3.2"))
    lead.call(policy.set_suggestions_outside_rounds, True)
    team.sign_in(workspace, lead.call(team.invite, "annotator-1", "annotator").partition("=")[2])
    for database in (workspace.store.content, workspace.store.labels):
        empty = [table for table in database.tables() if not database.rows(f"FROM {table} LIMIT 1")]
        assert not empty, f"The fixture must use every table, and leaves out {empty}."


def build(target):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        workspace = Workspace(folder)
        try:
            _fill(workspace, Path(scratch, "files"))
        finally:
            workspace.close()
        expected = json.dumps(exported(folder, TABLES), ensure_ascii=False, indent=1)
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
            archive.writestr(EXPECTED, expected)
            for path in [
                *files.companions(folder / files.LABELS_FILE),
                folder / files.CONTENT_FILE,
                *folder.glob("*/*.zip"),
            ]:
                archive.write(path, path.relative_to(scratch))


def current_fixture():
    return FIXTURES / f"labels-{len(schema.LABEL_MIGRATIONS)}-traces-{len(schema.CONTENT_MIGRATIONS)}.zip"


if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    build(current_fixture())
    print(f"{current_fixture()}: {current_fixture().stat().st_size:,} bytes")
