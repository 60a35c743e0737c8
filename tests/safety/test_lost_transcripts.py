"""Following the advice that the commands give once the traces file is lost."""

import math

from masft_core import Project
from masft_core.importing.live.collecting import collect
from masft_core.runtime.session import FolderSession
from tests.importing.live.spans import chat, root, send
from tests.safety.projects import exported, rows, write_traces
from tests.support import LEAD, apply, change, label_change, masft


def test_the_advice_names_the_project_and_the_import_says_what_is_back(tmp_path):
    files, old, new = write_traces(tmp_path / "files", range(2)), Project(tmp_path / "old"), tmp_path / "new"
    old.import_traces(files)
    masft("backup", tmp_path / "labels.zip", "--labels-only", project=old.path)
    assert f"`masft --project {new} import PATH...`" in masft("restore", tmp_path / "labels.zip", project=new).stderr
    assert "2 lost transcripts are back." in masft("import", files, project=new).stdout
    assert "back" not in masft("import", files, project=new).stdout


def test_a_live_run_that_grew_after_the_backup_comes_back_in_a_new_folder(tmp_path):
    folder, new, backup = tmp_path / "project", tmp_path / "new", tmp_path / "whole.zip"
    with FolderSession(folder, actor=LEAD) as session:
        send(session, root("a"), chat("a", 2, "And the lids?", "Five lids."))
        collect(session, math.inf)
    masft("backup", backup, project=folder)
    with FolderSession(folder, actor=LEAD) as session:
        send(session, chat("a", 1, "Count the jars.", "There are four."))
        collect(session, math.inf)
        [trace_id] = (row["trace_id"] for row in rows(session, "traces"))
        # As a page that still shows the first two turns sends them.
        apply(session, label_change(trace_id, "FM-1.1", (1, 0, 1, 9), "Five lids"))
        apply(session, change(trace_id, "set_attributions", attributions=[{"agent": "Keeper", "turn": 1}]))
        assert [label["start_turn"] for label in rows(session, "labels")] == [3]
    (folder / "traces.duckdb").unlink()

    advice = masft("check", project=folder, expect=1).stdout
    assert "restore that backup into a new folder" in advice and "otlp://" not in advice
    masft("restore", backup, project=new)
    tables = [tmp_path / f"{name}.csv" for name in ("reviews", "labels", "attributions")]
    for table in tables:
        masft("export", table.stem, "-o", table, project=folder)
    masft("import-labels", *tables, project=new)
    found = exported(new, ["labels", "attributions"])
    assert [(label["start_turn"], label["quote"]) for label in found["labels"]] == [(1, "Five lids")]
    assert [(cause["agent"], cause["turn"]) for cause in found["attributions"]] == [("Keeper", 1)]
