"""With a real server on the project."""

import json
import os
import resource
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from masft_core.runtime import rpc_codec
from masft_core.store.files import CONTENT_FILE
from tests.safety.kills import post, save, stored_labels
from tests.safety.projects import QUOTE, SPAN, exported, flip
from tests.support import ROOT, Server, change, free_port, label_change


@pytest.fixture(scope="module")
def server(original, tmp_path_factory):
    with Server(shutil.copytree(original / "project", tmp_path_factory.mktemp("served") / "project")) as running:
        yield running


def new_label(trace_id):
    return label_change(trace_id, "FM-1.3", SPAN, QUOTE)


def id_of(sent):
    return sent["label"]["label_id"]


def test_two_sessions_changing_one_review_at_once_both_keep_their_work(server, trace_id):
    def work(fields):
        sent = [new_label(trace_id) for _ in range(8)]
        for label in sent:
            save(server, "two-tabs", label, change(trace_id, "set_review", **fields))
        return [id_of(label) for label in sent]

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(work, [{"memo": "from one"}, {"outcome": "failure"}])
    tables = exported(server.folder)
    [review] = [row for row in tables["reviews"] if row["annotator"] == "two-tabs"]
    assert (review["memo"], review["outcome"]) == ("from one", "failure")
    labels = [row["label_id"] for row in tables["labels"] if row["annotator"] == "two-tabs"]
    assert sorted(labels) == sorted(first + second)


def test_a_backup_taken_during_tagging_is_of_one_moment(server, trace_id, command, tmp_path):
    earlier = stored_labels(server.folder)
    with ThreadPoolExecutor(1) as pool:
        saves = [pool.submit(save, server, f"newcomer-{number}", new_label(trace_id)) for number in range(20)]
        backup = command("backup", tmp_path, project=server.folder).out.strip()
        assert "No damage" in command("check", project=server.folder).out
    assert all(done.exception() is None for done in saves)
    command("restore", backup)
    command("check")
    assert earlier <= stored_labels(tmp_path / "project") <= stored_labels(server.folder)


def test_check_sees_damage_that_the_server_has_not_met(server, command):
    flip(server.folder / CONTENT_FILE, 9)
    try:
        assert "while the server still holds" in command("check", project=server.folder, expect=1).out
    finally:
        flip(server.folder / CONTENT_FILE, 9)


def test_restore_refuses_a_project_that_is_being_served(server, command):
    before = stored_labels(server.folder)
    assert server.url in command("restore", project=server.folder, expect=1).err
    assert stored_labels(server.folder) == before


@pytest.mark.parametrize(
    "start",
    ["masft_core serve --no-browser --port", "streamlit run app.py --server.headless true --server.port"],
    ids=["masft serve", "streamlit run"],
)
def test_a_second_server_is_refused_and_the_first_goes_on(server, trace_id, start):
    second = subprocess.run(
        [sys.executable, "-m", *start.split(), str(free_port())],
        env={**os.environ, "MASFT_PROJECT": str(server.folder)},
        capture_output=True,
        encoding="utf-8",
        cwd=ROOT,
        timeout=120,
    )
    assert second.returncode == 1 and "Traceback" not in second.stderr
    assert f"already being served at {server.url}" in second.stderr
    save(server, "annotator-1", sent := new_label(trace_id))
    assert id_of(sent) in stored_labels(server.folder)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_on_a_full_disk_saves_fail_clearly_and_resume_without_a_restart(project, trace_id, command):
    with Server(project) as server:
        save(server, "annotator-1", new_label(trace_id))
        acknowledged = stored_labels(project)
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
        room = (project / "labels.duckdb.wal").stat().st_size + 5000
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, unlimited[1]))
        for _ in range(20):
            status, answer = post(server, "annotator-1", sent := new_label(trace_id))
            if status != 200:
                break
            acknowledged[id_of(sent)] += 1
        assert status == 503 and "is full" in answer["error"]
        assert "is full" in command("backup", expect=1).err
        assert stored_labels(project) == acknowledged

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, unlimited)
        save(server, "annotator-1", sent)
        acknowledged[id_of(sent)] += 1
    assert stored_labels(project) == acknowledged
    command("check")
    assert len(list((project / "backups").iterdir())) == 1


def test_a_command_and_a_server_of_different_releases_refuse_each_other(server, command):
    note = server.folder / "server.json"
    written = json.loads(note.read_text())
    headers = {"Authorization": f"Bearer {written['token']}", "x-masft-release": "1.0.0"}
    answer = server.request("POST", "/api/call", b"", headers)[1]
    assert "and this is 1.0.0. Nothing was changed" in rpc_codec.decode(answer)[1]
    try:
        note.write_text(json.dumps({**written, "release": "1.0.0"}))
        refusal = command("export", "labels", project=server.folder, expect=1).err
    finally:
        note.write_text(json.dumps(written))
    assert "The running server is MASFT Workbench 1.0.0" in refusal
