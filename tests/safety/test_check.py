import shutil

import pytest

from masft_core.access.traces import set_deleted
from masft_core.runtime.workspace import Workspace
from masft_core.store import schema, versions
from masft_core.store.database import Database
from masft_core.store.files import CONTENT_FILE, LABELS_FILE
from tests.safety.projects import DAMAGE, bytes_of, exported, rows, tamper


def test_a_sound_project_passes_and_is_not_touched(project, command):
    before = bytes_of(project)
    assert "Traces: 3. Reviews: 3. Labels: 6." in command("check").out
    assert bytes_of(project) == before


@pytest.mark.parametrize("name", ["check", "backup", "restore"])
def test_no_project_is_made_where_there_is_none(name, command, tmp_path):
    assert "There is no" in command(name, expect=1).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("made", [[], [CONTENT_FILE]])
def test_a_project_whose_making_was_interrupted_only_needs_the_import_again(command, original, tmp_path, made):
    (folder := tmp_path / "project").mkdir()
    for name in made:
        versions.create(folder / name, "id")
    (folder / f"{LABELS_FILE if made else CONTENT_FILE}.partial").write_bytes(b"half")
    said = command("check", expect=1)
    assert "Run the import again" in said.err and "damaged" not in said.out + said.err
    command("import", original / "files")
    assert "Traces: 3." in command("check").out


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_labels_are_found_and_the_advice_works(project, expected, command, damage):
    DAMAGE[damage](project / LABELS_FILE)
    broken = bytes_of(project)
    assert LABELS_FILE in command("export", "labels", expect=1).err
    report = command("check", expect=1).out
    assert f"- {LABELS_FILE} is" in report and "restore`" in report
    command("restore")
    assert exported(project) == expected
    assert set(broken.values()) <= set(bytes_of(project).values()), "restoring destroyed something"


@pytest.mark.parametrize("damage", DAMAGE)
def test_importing_again_brings_every_label_back_to_lost_transcripts(project, original, expected, command, damage):
    DAMAGE[damage](project / CONTENT_FILE)
    report = command("check", expect=1).out
    assert f"- {CONTENT_FILE} is" in report and "run-0002.json" in report
    if "Move " in report:
        (project / CONTENT_FILE).unlink()
    assert "transcripts of 3 of the traces are missing" in command("import", original / "files" / "run-0001.json").err
    report = command("check", expect=1).out
    assert "run-0002.json" in report and "run-0001.json" not in report
    command("import", original / "files")
    assert exported(project) == expected


@pytest.mark.parametrize(
    ("name", "sql", "faults"),
    [
        (
            LABELS_FILE,
            """INSERT INTO labels FROM labels WHERE trace_key = 1 LIMIT 1;
            INSERT INTO traces FROM traces WHERE trace_key = 1;
            DELETE FROM reviews WHERE trace_key = 2;
            UPDATE labels SET mode_id = 'no-such-mode', end_offset = 9 WHERE trace_key = 3""",
            ["once in labels: 1", "once in traces", "review is missing: 2", "(no-such-mode)", "their span: 2"],
        ),
        (LABELS_FILE, "DROP TABLE reveals", ["lacks these tables: reveals"]),
        (
            CONTENT_FILE,
            """DELETE FROM turns WHERE trace_key = 1 OR (trace_key = 2 AND turn = 1);
            DELETE FROM blocks WHERE trace_key = 3""",
            ["lack some turns: 3"],
        ),
        (CONTENT_FILE, "UPDATE contents SET trace_key = 4 - trace_key", ["wrong transcript for 2"]),
        (CONTENT_FILE, "UPDATE stamp SET project_id = 'other'", ["another project"]),
    ],
    ids=["labels", "a table", "turns", "keys", "a stranger"],
)
def test_files_that_open_and_are_wrong_are_found(project, command, name, sql, faults):
    tamper(project / name, sql)
    report = command("check", expect=1).out
    assert [fault for fault in faults if fault not in report] == []


@pytest.mark.parametrize("in_log", [False, True], ids=["closed", "crashed"])
def test_a_folder_from_a_newer_version_is_refused_with_its_bytes_unchanged(project, command, in_log, tmp_path):
    with Database(project / LABELS_FILE) as database:
        with database.transaction() as tx:
            tx.execute(f"UPDATE stamp SET version = {len(schema.LABEL_MIGRATIONS) + 1}")
        newer = shutil.copytree(project, tmp_path / "crashed") if in_log else project
    before = bytes_of(newer)
    for arguments in (["export", "labels"], ["check"], ["backup"], ["restore"]):
        assert "newer MASFT Workbench" in command(*arguments, project=newer, expect=1).err
    assert bytes_of(newer) == before


def test_deleting_traces_and_undoing_it_keeps_every_label(project, expected, command):
    everything = [row["trace_id"] for row in expected["traces"]]
    workspace = Workspace(project)
    workspace.session().call(set_deleted, everything, True)
    assert rows(workspace.session(), "labels") == []
    workspace.close()
    command("restore", command("backup").out.strip())

    workspace = Workspace(project)
    workspace.session().call(set_deleted, everything, False)
    workspace.close()
    assert exported(project) == expected
