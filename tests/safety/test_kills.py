from random import Random

from masft_core.runtime.workspace import Workspace
from masft_core.store import files
from tests.importing.reread.earlier import cut_earlier
from tests.safety import kills
from tests.safety.projects import exported, tag
from tests.support import LEAD


def test_a_kill_during_tagging_loses_no_acknowledged_label_and_retries_land_once(project, trace_id):
    assert kills.kill_while_tagging(project, trace_id, 2, Random(1))["acknowledged labels"] >= 2


def test_a_kill_during_import_leaves_no_half_trace_and_a_rerun_completes_it(tmp_path):
    assert kills.kill_while_importing(tmp_path, 2, Random(1)).total() == 2


def test_a_kill_during_a_reread_leaves_each_trace_as_it_was_or_whole(tmp_path):
    workspace = Workspace(tmp_path / "earlier")
    for number in range(12):
        trace_id = cut_earlier(
            workspace.session(), f"run-{number}", [f"Task {number}", "Which?", "The plan is made."], [0, 2]
        )
        tag(workspace.session(LEAD), trace_id)
    workspace.close()
    assert kills.kill_while_rereading(tmp_path / "earlier", tmp_path, 2, Random(1)).total() == 2


def test_a_kill_during_a_migration_loses_nothing(project, tmp_path):
    assert kills.kill_while_migrating(project, tmp_path, 2, Random(1)).total() == 2


def test_a_migration_is_announced_and_its_backup_restores_in_the_earlier_version(project, expected, command, tmp_path):
    with kills.next_format():
        assert "older format" in command("check").out
        workspace = Workspace(project)
        [notice] = workspace.notices
        workspace.close()
    [backup] = (project / "backups").glob("*-before-upgrade.zip")
    assert str(backup) in notice
    command("restore", backup, project=tmp_path / "earlier")
    without_transcripts = [label | {"turns_fingerprint": None} for label in expected["labels"]]
    assert exported(tmp_path / "earlier", ["labels"])["labels"] == without_transcripts


def test_what_a_kill_leaves_of_a_first_creation_is_started_afresh(tmp_path):
    (tmp_path / f"{files.CONTENT_FILE}.partial").write_bytes(b"DU")
    (tmp_path / f"{files.CONTENT_FILE}.partial.wal").write_bytes(b"d\x00")
    (tmp_path / files.LABELS_FILE).touch()
    workspace = Workspace(tmp_path)
    assert workspace.notices == []
    workspace.close()
    assert {path.name for path in tmp_path.glob("*.duckdb*")} == {files.CONTENT_FILE, files.LABELS_FILE}
