"""A run that is spread over several files."""

import json

import pytest

from masft_core.errors import MasftError
from masft_core.formats import registry
from masft_core.formats.base import Format, MultiFile, Run
from masft_core.importing.reread.sources import stored_traces
from masft_core.importing.traces.files import import_traces
from masft_core.model import ParsedTrace, Trace, Turn
from masft_core.store.content import turns


def runs_of(documents):
    events = [event for document in documents for event in document.data["events"]]
    if ["broken", ""] in events and len(documents) > 1:
        raise MasftError("An event is broken.")
    said = {run: [text for other, text in events if other == run] for run, _ in events}
    return [
        Run(ParsedTrace(Trace([Turn("A", text) for text in texts], run)), texts, pieces=[texts[:1]], ties=[run])
        for run, texts in said.items()
    ]


@pytest.fixture
def imported(workspace, tmp_path, monkeypatch):
    multi_file = MultiFile(lambda document: [run for run, _ in document.data["events"]], runs_of)
    batches = Format(
        "batches", "Batches", "", lambda _: True, lambda document: runs_of([document]), multi_file=multi_file
    )
    monkeypatch.setattr(registry, "FORMATS", (batches,))

    def run(**files):
        for name, events in files.items():
            (tmp_path / f"{name}.json").write_text(json.dumps({"events": events}))
        return import_traces(workspace.session(), [tmp_path / f"{name}.json" for name in files], relative_to=tmp_path)

    return run


def test_tied_files_are_read_together_and_each_is_linked_to_its_runs(imported, workspace):
    report = imported(a=[["x", "1"]], b=[["z", "9"]], c=[["y", "3"], ["x", "2"]], d=[["y", "4"]])
    assert [(row.name, row.n_turns) for row in report.rows] == [("x", 2), ("y", 2), ("z", 1)]
    stored = workspace.session().call(stored_traces)
    assert [[file.path for file in trace.files] for trace in stored] == [
        ["a.json", "c.json"],
        ["c.json", "d.json"],
        ["b.json"],
    ]
    [raw] = turns.read_sources(workspace.store, [stored[1].files[1].source_id])
    assert json.loads(raw) == {"events": [["y", "4"]]}


def test_a_run_of_which_a_piece_is_here_is_not_counted_twice(imported):
    [piece] = imported(a=[["x", "1"]]).rows
    [whole] = imported(a=[["x", "1"]], b=[["x", "2"]]).rows
    assert (whole.status, whole.trace_id) == ("already there", piece.trace_id)
    assert "a part of this run is already here" in whole.detail


def test_files_that_cannot_be_joined_are_read_apart_with_a_warning(imported):
    report = imported(a=[["x", "1"]], b=[["x", "2"], ["broken", ""]])
    assert [row.name for row in report.rows] == ["x", "x", "broken"]
    assert report.warnings[0].endswith("together with the other files of its run. An event is broken.")
