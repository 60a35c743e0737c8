"""The write-ahead log after a crash."""

import shutil

import pytest

from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from masft_core.store import files
from tests.safety.projects import bytes_of, flip, rows, tag

LOG = "labels.duckdb.wal"
ANNOTATOR = Actor("annotator-1")


def crash_image(workspace, target):
    """The folder as a kill would leave it."""
    return shutil.copytree(workspace.folder, target)


@pytest.fixture(scope="module")
def crashed(original, trace_id, tmp_path_factory):
    """Six labels in the file, and ten more in the log."""
    root = tmp_path_factory.mktemp("crashed")
    workspace = Workspace(shutil.copytree(original / "project", root / "live"))
    tag(workspace.session(ANNOTATOR), trace_id, 10)
    image = crash_image(workspace, root / "image")
    workspace.close()
    return image


@pytest.fixture
def project(crashed, tmp_path):
    return shutil.copytree(crashed, tmp_path / "project")


def open_and_count(folder):
    workspace = Workspace(folder)
    try:
        return len(rows(workspace.session(), "labels")), workspace.notices
    finally:
        workspace.close()


@pytest.mark.parametrize("tail", [b"", b"\x90\x01\0\0\0\0\0\0half a commit"])
def test_a_crash_is_reported_once_and_loses_nothing(project, tail, capsys):
    with (project / LOG).open("ab") as log:
        log.write(tail)
    count, [notice] = open_and_count(project)
    assert count == 16 and "Every saved change was recovered" in notice and notice in capsys.readouterr().err
    assert open_and_count(project) == (16, [])


@pytest.mark.parametrize(
    ("damage", "kept"),
    [
        (lambda log, size: log.write_bytes(log.read_bytes()[: size // 2]), range(9, 13)),
        (lambda log, size: flip(log, log.read_bytes().index(b"annotator-1", size // 2)), range(9, 13)),
        (lambda log, size: flip(log, 8), [6]),
        (lambda log, size: log.write_bytes(b"x" * size), [6]),
        (lambda log, size: log.unlink(), [6]),
    ],
    ids=["cut short", "a bad byte", "a bad header", "overwritten", "deleted"],
)
def test_a_damaged_log_gives_what_it_can_and_the_loss_is_counted(project, damage, kept, command, trace_id, tmp_path):
    damage(project / LOG, (project / LOG).stat().st_size)
    before = bytes_of(project)
    assert "write-ahead log" in command("check", expect=1).out
    assert bytes_of(project) == before

    workspace = Workspace(project)
    count, [notice] = len(rows(workspace.session(), "labels")), workspace.notices
    tag(workspace.session(ANNOTATOR), trace_id)
    again = crash_image(workspace, tmp_path / "again")
    workspace.close()

    assert count in kept and notice.startswith(f"{16 - count} saved changes")
    aside = bytes_of(project / files.ASIDE_FOLDER)
    assert (notice + "\n").encode() in aside.values()
    assert all(data in aside.values() for path, data in before.items() if path.name == LOG)
    assert open_and_count(again)[0] == count + 1, "what is saved afterwards must outlast the next crash"


def test_a_backup_that_holds_the_lost_changes_is_named(project, crashed, command):
    shutil.copytree(crashed.parent / "live" / "backups", project / "backups", dirs_exist_ok=True)
    command("backup", "--labels-only", "-o", project / "backups", project=crashed.parent / "live")
    (project / LOG).unlink()
    _, [notice] = open_and_count(project)
    assert "A backup holds 10 of them" in notice
    command("restore", notice.split("`masft restore ")[1].rstrip("`."))
    assert open_and_count(project) == (16, [])


def test_a_log_whose_database_is_gone_is_not_thrown_away(project, command):
    (project / files.LABELS_FILE).unlink()
    log = (project / LOG).read_bytes()
    assert "masft restore" in command("export", "labels", expect=1).err
    command("restore")
    assert log in bytes_of(project / files.ASIDE_FOLDER).values()
    assert open_and_count(project) == (6, [])
