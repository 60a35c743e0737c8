import json

import pytest

from masft_core.importing.reread.sources import stored_traces
from masft_core.importing.traces import files
from masft_core.importing.traces.files import import_traces
from masft_core.store.content import turns
from masft_core.store.labels import traces
from tests.support import masft


@pytest.mark.parametrize("batch", [1, 3, 1000])
def test_a_file_that_spans_batches_keeps_its_order_and_its_bytes(workspace, tmp_path, monkeypatch, batch):
    monkeypatch.setattr(files, "BATCH_TRACES", batch)
    monkeypatch.setattr(turns, "SOURCE_PART_BYTES", 16)
    runs = [{"name": f"run-{n}", "turns": [{"speaker": "A", "text": f"Step {n % 6}"}]} for n in range(7)]
    path = tmp_path / "runs.jsonl"
    path.write_text("\n".join(map(json.dumps, runs)))
    rows = import_traces(workspace.session(), [path]).rows
    assert [row.status for row in rows] == ["added"] * 6 + ["already there"]
    ids = traces.ids_by_key(workspace.store)
    assert list(ids.values()) == [row.trace_id for row in rows[:6]]
    source_ids = [file.source_id for trace in workspace.session().call(stored_traces) for file in trace.files]
    assert set(turns.read_sources(workspace.store, source_ids)) == {path.read_bytes()}


def test_the_import_command_stores_labels_without_pandas(corpus, tmp_path):
    """The command hides pandas from itself to start sooner, so nothing on its way may come to need it."""
    done = masft("import", corpus / "who_and_when", project=tmp_path / "project")
    assert "Reviews: 0" not in done.stdout and "masft:" not in done.stderr
