import itertools
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from masft_core.runtime import autobackup, backup_and_check
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from masft_core.store.database import Database
from masft_core.store.files import CONTENT_FILE, LABELS_FILE
from masft_core.store.safety import backups
from tests.safety.projects import bytes_of, exported, flip, rows, spoil_table, tag, tamper, write_traces
from tests.support import ROOT

ANNOTATOR = Actor("annotator-1")


def tag_more(folder, trace_id):
    workspace = Workspace(folder)
    tag(workspace.session(ANNOTATOR), trace_id)
    workspace.close()
    return workspace


def count_labels(folder):
    return len(exported(folder, ["labels"])["labels"])


def test_a_whole_backup_restores_into_an_empty_folder(project, expected, command, tmp_path):
    target = tmp_path / "it's elsewhere" / "study.zip"
    assert command("backup", target).out.strip() == str(target)
    shutil.rmtree(project)
    command("restore", target)
    assert exported(project) == expected


def test_a_backup_replaces_another_backup_and_nothing_else(project, command, tmp_path):
    for _ in range(2):
        command("backup", "--labels-only", "-o", tmp_path / "nightly.zip")
    before = bytes_of(project)
    assert "not a backup" in command("backup", project / LABELS_FILE, expect=1).err
    assert bytes_of(project) == before


def test_a_restore_can_be_undone(project, trace_id, command):
    tag_more(project, trace_id)
    printed = command("restore").out
    assert count_labels(project) == 6
    [aside] = (project / "set-aside").iterdir()
    assert str(aside) in printed
    command("restore", aside)
    assert count_labels(project) == 7


def test_a_damaged_backup_is_refused_by_name_and_passed_over_by_default(project, trace_id, command):
    tag_more(project, trace_id)
    newest = Path(command("backup").out.strip())
    flip(newest, newest.stat().st_size - 2000)
    before = bytes_of(project)
    assert "damaged" in command("restore", newest, expect=1).err
    assert bytes_of(project) == before
    assert str(newest) in command("restore").err
    assert count_labels(project) == 6


def test_lost_transcripts_come_from_a_backup_without_rolling_the_labels_back(project, expected, trace_id, command):
    content = (project / CONTENT_FILE).rename(project / "away")
    assert "Nothing was changed" in command("restore", expect=1).err
    content.rename(project / CONTENT_FILE)
    command("backup")
    tag_more(project, trace_id)
    spoil_table(project / CONTENT_FILE, "blocks")
    assert "--traces-only" in command("check", expect=1).out
    command("restore")
    after = exported(project)
    assert len(after["labels"]) == 7 and after["turns"] == expected["turns"]


def test_with_both_files_gone_the_newest_labels_meet_the_newest_transcripts(project, expected, trace_id, command):
    command("backup")
    tag_more(project, trace_id)
    command("backup", "--labels-only")
    for name in (LABELS_FILE, CONTENT_FILE, "saves.txt"):
        (project / name).unlink()
    assert "masft restore" in command("export", "labels", expect=1).err
    command("restore")
    after = exported(project)
    assert len(after["labels"]) == 7 and after["turns"] == expected["turns"]


def test_labels_find_their_traces_in_a_project_imported_in_another_order(original, expected, command, tmp_path):
    [backup] = (original / "project" / "backups").iterdir()
    command("import", write_traces(tmp_path / "strangers", [9]))
    assert "another project" in command("restore", backup, expect=1).err
    command("import", original / "files" / "run-0002.json", original / "files" / "run-0000.json")
    assert "run-0001.json" in command("restore", backup).err
    command("import", original / "files")
    after = exported(tmp_path / "project")
    assert all(sorted(after[table], key=str) == sorted(expected[table], key=str) for table in expected)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("renames", range(6))
def test_a_restore_that_is_killed_happens_wholly_or_not_at_all(project, trace_id, command, monkeypatch, renames):
    backup = Path(command("backup").out.strip())
    tag_more(project, trace_id)
    old, calls, rename = bytes_of(project), itertools.count(), Path.rename

    def rename_until_killed(path, target):
        if next(calls) == renames:
            raise Killed
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "rename", rename_until_killed)
        backup_and_check.restore(project, backup, False)
    workspace = Workspace(project)
    found = len(rows(workspace.session(), "labels")), ["restore was interrupted" in n for n in workspace.notices]
    workspace.close()
    assert found == ((6, [True]) if renames else (7, []))
    assert set(old.values()) <= set(bytes_of(project).values())


def test_commands_back_up_only_when_something_changed_and_one_is_due(project, trace_id, monkeypatch):
    tag_more(project, trace_id)
    assert [backup.labels for backup in backups.of_project(project)] == [6]
    monkeypatch.setattr(autobackup, "INTERVAL_SECONDS", 0)
    for _ in range(2):
        Workspace(project).close()
        assert [backup.labels for backup in backups.of_project(project)] == [7, 6]


def test_a_server_backs_up_while_saves_go_on_and_again_when_it_stops(project, trace_id, monkeypatch):
    monkeypatch.setattr(autobackup, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(autobackup, "POLL_SECONDS", 0.01)
    copied, go_on, copy_to = threading.Event(), threading.Event(), Database.copy_to

    def slow_copy(database, target):
        copy_to(database, target)
        copied.set()
        assert go_on.wait(30)

    monkeypatch.setattr(Database, "copy_to", slow_copy)
    workspace = Workspace(project)
    workspace.announce("http://127.0.0.1:1", "http://127.0.0.1:1")
    tag(workspace.session(ANNOTATOR), trace_id)
    assert copied.wait(30)
    tag(workspace.session(ANNOTATOR), trace_id)
    go_on.set()
    workspace.close()
    assert [backup.labels for backup in backups.of_project(project)] == [8, 7, 6]


@pytest.mark.parametrize("harm", ["DELETE FROM labels", "DELETE FROM reviews WHERE trace_key = 3"])
def test_an_emptied_or_faulty_database_never_rotates_good_backups_away(project, trace_id, monkeypatch, harm):
    for name, value in {"KEEP_LAST": 1, "KEEP_DAYS": 0, "KEEP_WEEKS": 0}.items():
        monkeypatch.setattr(backups, name, value)
    monkeypatch.setattr(autobackup, "INTERVAL_SECONDS", 0)
    tag_more(project, trace_id)
    [good] = backups.of_project(project)
    data = good.path.read_bytes()
    tamper(project / LABELS_FILE, harm)
    for _ in range(2):
        tag_more(project, trace_id)
    assert good.labels == 7 and data in bytes_of(project / "backups").values()


def test_an_unreadable_database_makes_no_backup_and_says_so(project, trace_id, monkeypatch, capsys):
    tag_more(project, trace_id)
    spoil_table(project / LABELS_FILE, "provenance")
    before = bytes_of(project / "backups")
    monkeypatch.setattr(autobackup, "INTERVAL_SECONDS", 0)
    Workspace(project).close()
    assert "An automatic backup failed" in capsys.readouterr().err
    assert bytes_of(project / "backups") == before


def test_rotation_keeps_the_latest_then_days_then_weeks_and_the_fullest():
    def at(hours):
        made_at = (datetime(2026, 3, 29, 23, tzinfo=UTC) - timedelta(hours=hours)).isoformat()  # a Sunday
        return backups.Backup(Path(f"{hours}-labels-automatic.zip"), made_at, "", False, 0, 5, True)

    made = [at(hours) for hours in range(3000)]
    made[2000], made[2500] = replace(made[2000], labels=6), replace(made[2500], path=Path("by-hand.zip"))
    removed = set(backups.surplus(made))
    kept = {hours for hours, backup in enumerate(made) if backup not in removed}
    assert kept == {*range(6), *range(0, 7 * 24, 24), *range(0, 8 * 168, 168), 2000, 2500}


def test_what_a_killed_backup_left_elsewhere_is_cleared_when_the_project_opens(tmp_path):
    project, shelf = tmp_path / "project", tmp_path / "shelf"
    code = (
        "import os, sys; from masft_core import cli; from masft_core.store.safety import checks; "
        "checks.label_faults = lambda _: os._exit(9); cli.main(sys.argv[1:])"
    )
    Workspace(project).close()
    arguments = ["backup", shelf / "copy.zip", "--project", project]
    assert subprocess.run([sys.executable, "-c", code, *arguments], cwd=ROOT).returncode == 9
    assert len(list(shelf.iterdir())) == 1
    Workspace(project).close()
    assert list(shelf.iterdir()) == list(project.glob(".masft-*")) == []
