"""`kill -9` at a random moment, and what must hold afterwards. The tests and benchmarks/crashes.py share these.

Run as a program, it is the process that gets killed.
"""

import http.client
import json
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from masft_core.importing.reread import rereading
from masft_core.importing.traces import files as importing
from masft_core.runtime import backup_and_check
from masft_core.runtime.session import FolderSession
from masft_core.runtime.workspace import Workspace
from masft_core.store import files, schema, versions
from masft_core.store.database import Database
from tests.safety.projects import QUOTE, SPAN, exported, import_folder, rows, write_traces
from tests.support import ROOT, Server, label_change

ANNOTATORS = ("annotator-1", "annotator-2", "annotator-3")
IMPORTED = ("traces", "turns")


def post(server, name, *changes):
    """The status and the answer."""
    status, body, _ = server.request("POST", "/api/changes", {"changes": changes}, {"X-Masft-Annotator": name})
    return status, json.loads(body)


def save(server, name, *changes):
    status, answer = post(server, name, *changes)
    assert status == 200 and all(result["ok"] for result in answer["results"]), answer


def stored_labels(folder):
    return Counter(row["label_id"] for row in exported(folder, ["labels"])["labels"])


def kill_while_tagging(folder, trace_id, kills, random):
    """Three people tag as fast as they can. After each restart they send their last two changes again."""
    counts, acknowledged = Counter(), set(stored_labels(folder))
    sent = {name: [] for name in ANNOTATORS}
    flowing, refusals = threading.Event(), []

    def keep_tagging(server, name):
        while True:
            sent[name].append(label_change(trace_id, "FM-1.3", SPAN, QUOTE))
            try:
                save(server, name, sent[name][-1])
            except (OSError, http.client.HTTPException):
                return
            except AssertionError as error:
                refusals.append(error)
                return
            acknowledged.add(sent[name][-1]["label"]["label_id"])
            flowing.set()

    for number in range(kills + 1):
        with Server(folder) as server:
            stored = stored_labels(folder)
            assert acknowledged <= stored.keys(), "an acknowledged label was lost"
            counts["stored but not yet acknowledged"] += len(stored.keys() - acknowledged)
            for name, changes in sent.items():
                save(server, name, *changes[-2:])
                acknowledged.update(change["label"]["label_id"] for change in changes[-2:])
            assert stored_labels(folder) == Counter(acknowledged), "a retried change did not land exactly once"
            assert number == 0 or "Every saved change was recovered" in server.log.read_text()
            if number == kills:
                break
            flowing.clear()
            threads = [threading.Thread(target=keep_tagging, args=(server, name)) for name in ANNOTATORS]
            for thread in threads:
                thread.start()
            assert flowing.wait(60)
            time.sleep(random.uniform(0, 0.6))
        for thread in threads:
            thread.join()
        assert not refusals, refusals
    assert backup_and_check.check(folder).sound
    counts["acknowledged labels"] = sum(map(len, sent.values()))
    return counts


def _run(job, *paths, kill_after=None):
    """Do a job in a process of its own. Returns the seconds that the job itself ran."""
    command = [sys.executable, "-m", "tests.safety.kills", job, *map(str, paths)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as process:
        assert process.stdout.readline() == b"ready\n"
        started = time.monotonic()
        if kill_after is None:
            assert process.stdout.readline() == b"done\n"
        else:
            time.sleep(kill_after)
            process.kill()
        return time.monotonic() - started


def _moments(seconds, kills, random):
    """One in each equal part of the job."""
    return [seconds * (part + random.random()) / kills for part in range(kills)]


def kill_while_importing(root, kills, random):
    """Into a new project each time, so that the first creation of its files is hit too."""
    source, counts = write_traces(root / "to-import", range(60), n_turns=20), Counter()
    seconds = _run("import", root / "whole", source)
    whole = exported(root / "whole", IMPORTED)
    for moment in _moments(seconds, kills, random):
        folder = root / "killed"
        _run("import", folder, source, kill_after=moment)
        created = (folder / files.LABELS_FILE).exists()
        left = exported(folder, IMPORTED)
        listed = {row["trace_id"] for row in left["traces"]}
        assert left["turns"] == [row for row in whole["turns"] if row["trace_id"] in listed], "half a trace"
        assert backup_and_check.check(folder).sound
        with FolderSession(folder) as session:
            import_folder(session, source)
            assert {table: rows(session, table) for table in IMPORTED} == whole
        stage = "no trace in" if not listed else "all traces in" if left == whole else "some traces in"
        counts[stage if created else "while creating the project"] += 1
        shutil.rmtree(folder)
    return counts


def _migrate_content(tx):
    tx.execute("ALTER TABLE turns ADD COLUMN migrated INTEGER DEFAULT 1")
    time.sleep(0.1)


def _migrate_labels(tx):
    """Run twice, or stopped halfway and kept, it would change the labels."""
    tx.execute("ALTER TABLE labels RENAME COLUMN mode_id TO old_mode_id")
    tx.execute("CREATE TABLE moved AS FROM labels; DELETE FROM labels")
    time.sleep(0.2)
    tx.execute("DROP TABLE labels; CREATE TABLE labels AS SELECT * RENAME (old_mode_id AS mode_id) FROM moved")
    tx.execute("CREATE TABLE ballast AS SELECT md5(range::VARCHAR) AS text FROM range(200000)")


def next_format():
    """As if a later release had one more migration for each file."""
    return patch.multiple(
        schema,
        CONTENT_MIGRATIONS=[*schema.CONTENT_MIGRATIONS, _migrate_content],
        LABEL_MIGRATIONS=[*schema.LABEL_MIGRATIONS, _migrate_labels],
    )


def kill_while_migrating(original, root, kills, random):
    before, counts = exported(original), Counter()
    seconds = _run("migrate", shutil.copytree(original, root / "migrated"))
    for moment in _moments(seconds, kills, random):
        folder = shutil.copytree(original, root / "killed")
        _run("migrate", folder, kill_after=moment)
        with next_format():
            done = 0
            for name in (files.CONTENT_FILE, files.LABELS_FILE):
                with Database(folder / name, mode="read") as database:
                    done += versions.is_current(database)
            counts[("neither file migrated", "one file migrated", "both files migrated")[done]] += 1
            assert exported(folder) == before
            assert backup_and_check.check(folder).sound
        assert list((folder / "backups").glob("*-before-upgrade.zip"))
        shutil.rmtree(folder)
    return counts


def kill_while_rereading(original, root, kills, random):
    """`original` has traces that a re-read changes. It is done a few traces at a time."""
    tables, counts = ("traces", "turns", "reviews", "labels", "attributions"), Counter()

    def by_trace(folder):
        found = {}
        for table, records in exported(folder, tables).items():
            for row in records:
                found.setdefault(row["trace_id"], []).append((table, row))
        return found

    before = by_trace(original)
    seconds = _run("reread", shutil.copytree(original, root / "reread"))
    after = by_trace(root / "reread")
    assert after != before
    for moment in _moments(seconds, kills, random):
        folder = shutil.copytree(original, root / "killed")
        _run("reread", folder, kill_after=moment)
        left = by_trace(folder)
        assert left.keys() >= after.keys(), "a trace was lost"
        assert all(rows in (before[trace_id], after.get(trace_id)) for trace_id, rows in left.items()), "half re-read"
        assert backup_and_check.check(folder).sound
        with FolderSession(folder) as session:
            rereading.reread(session)
        assert by_trace(folder) == after
        counts["no trace changed" if left == before else "all changed" if left == after else "some changed"] += 1
        shutil.rmtree(folder)
    return counts


def _be_killed(job, folder, source=None):
    # Loaded now, so that the kill meets the job and not Python's start.
    import pandas  # noqa: F401

    print("ready", flush=True)
    if job == "import":
        with patch.object(importing, "BATCH_TRACES", 4), FolderSession(folder) as session:
            import_folder(session, source)
    elif job == "reread":
        with patch.object(rereading, "BATCH_TRACES", 4), FolderSession(folder) as session:
            rereading.reread(session)
    else:
        with next_format():
            Workspace(folder).close()
    print("done", flush=True)


if __name__ == "__main__":
    _be_killed(sys.argv[1], *map(Path, sys.argv[2:]))
