import gzip
import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from masft_core import MasftError, Project
from masft_core.codebook import default_codebook
from masft_core.formats.files import limits
from masft_core.formats.files.locations import located
from masft_core.importing.scan import output
from masft_core.importing.scan.reading import Task, scan_files
from masft_core.importing.scan.scanning import scan
from masft_core.importing.scan.values import Orders, ScanRequest
from masft_core.importing.traces.options import ImportOptions
from masft_core.runtime import workers
from masft_core.runtime.operations import Actor
from masft_core.runtime.release import release
from masft_core.runtime.session import FolderSession
from masft_core.search import triage
from masft_core.store.labels import traces
from tests.support import ROOT, add_review, free_port, masft, mode_id

RUNS = 600
SAMPLING = ("--sample", 20, "--stratify", "tier", "--equal", "--seed", 7, "--annotator", "reader")


def write_runs(folder):
    """Every tenth run is rare and loops. Run 0 is there twice, and one file is broken."""
    folder.mkdir()
    for number in range(RUNS):
        said = ["I will run the whole suite of tests once more now.", "The same three tests failed again."]
        texts = [f"Fix bug {number}.", *said * (4 if number % 10 == 0 else 1), "It hit a timeout." * (number % 4 == 0)]
        turns = [{"speaker": "AB"[place % 2], "text": text} for place, text in enumerate(texts) if text]
        run = {"system": "S", "meta": {"tier": "common" if number % 10 else "rare"}, "turns": turns}
        (folder / f"{number:04}.json").write_text(json.dumps(run))
    (folder / "again.json").write_bytes((folder / "0000.json").read_bytes())
    (folder / "broken.json").write_text('{"turns": [')
    return folder


def tables(folder, **options):
    return [pd.read_parquet(f"{folder}/{name}", **options) for name in ("traces", "labels")]


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    done = masft(
        "scan", write_runs(folder / "runs"), "-o", folder / "out", *SAMPLING, project=folder / "project", expect=1
    )
    assert "broken.json" in done.stderr and f"{RUNS} scanned, 1 repeated" in done.stdout
    return folder


def same_as(scanned, out, project, **options):
    for ours, theirs in zip(tables(out, **options), tables(scanned / "out"), strict=True):
        pd.testing.assert_frame_equal(*(each.drop(columns="source_file", errors="ignore") for each in (ours, theirs)))
    assert Project(project).table("assignments").equals(Project(scanned / "project").table("assignments"))


@pytest.mark.filterwarnings("ignore:.*broken")
def test_rows_and_sample_are_those_of_an_import_and_a_round(scanned, tmp_path):
    whole = Project(tmp_path)
    whole.import_traces(scanned / "runs")
    masft("detect", project=tmp_path)
    traces, labels = tables(scanned / "out")
    assert traces.to_csv() == whole.table("traces").to_csv()
    exported = whole.table("labels")
    assert list(labels) == list(exported) and len(labels) >= RUNS // 10
    listed = list(labels.columns[: labels.columns.get_loc("updated_at")])
    assert labels[listed].sort_values("label_id").to_csv(index=False) == exported[listed].sort_values(
        "label_id"
    ).to_csv(index=False)
    drawn = whole.round("scan-1", size=20, annotator="reader", stratify="tier", equal=True, seed=7)
    assert drawn.equals(Project(scanned / "project").table("assignments"))
    assert len(Project(scanned / "project").table("traces")) == 20


@pytest.mark.filterwarnings("ignore:.*broken|.*not weighted")
def test_a_second_scan_reads_nothing_and_the_estimate_speaks_for_all(scanned):
    project = Project(scanned / "project")
    again = project.scan(
        scanned / "runs", scanned / "out", sample=20, stratify="tier", equal=True, seed=7, annotator="reader"
    )
    assert again[["resumed", "round"]].to_numpy().tolist() == [[1, "scan-1"]]
    with FolderSession(project.path) as session:
        for row in project.table("assignments").itertuples():
            add_review(session, row.trace_id, "reader", ["FM-1.3"] * (row.stratum == "rare"), round="scan-1")
    row = project.stats("estimate", round="scan-1").set_index("mode").loc["FM-1.3"]
    assert (row["population"], row["n"], row["estimate"]) == (RUNS, 20, pytest.approx(0.1))
    assert set(project.stats("distribution")["describes"]) == {"an unweighted sample"}


def test_saved_searches_run_and_a_stopped_scan_resumes(scanned, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(output, "BATCH_FILES", 50)
    reader = workspace.session(Actor("reader"))
    reader.call(
        triage.save_search,
        "Slow",
        {"q": ["TIMEOUT"], "tag": [mode_id("FM-3.1")], "meta": ["tier"], "meta.tier": ["rare"]},
    )
    reader.call(triage.save_search, "Alike", {"q": ["timeout"], "kind": ["ranked"]})
    request = ScanRequest([str(scanned / "runs")], str(tmp_path / "out"))

    def stop(share, _):
        if share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scan(workspace.session(), request, stop)
    report = scan(workspace.session(), request)
    assert 0.3 < report.resumed < 1 and report.traces == RUNS and "“Alike” was left out" in report.notes[0]
    hits = tables(tmp_path / "out")[1].query("annotator == 'search:Slow'")
    assert (len(hits), set(hits["quote"]), set(hits["mode"])) == (RUNS // 20, {"timeout"}, {"FM-3.1"})


@pytest.mark.parametrize("fault", ["broken", "gone", "unmounted"])
def test_only_a_file_that_could_not_be_fetched_is_tried_again(tmp_path, fault):
    (path := tmp_path / "run.json").write_text('{"turns": [')
    files = list(located([path.as_uri() if fault == "unmounted" else str(path)]))
    if fault != "broken":
        path.unlink()
    orders = Orders(ImportOptions(), default_codebook(), [], release())
    assert scan_files(Task(orders, 0, files)).is_final == (fault == "broken")


def test_a_run_whose_files_fall_into_two_batches_is_one_trace(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(output, "BATCH_FILES", 1)
    for number in (1, 2):
        said = {
            "input.value": f"question {number}",
            "output.value": f"answer {number}",
            "openinference.span.kind": "LLM",
        }
        span = {
            "traceId": "ab" * 16,
            "spanId": f"{number:016}",
            "name": "chat",
            "startTimeUnixNano": str(number * 10**18 // 2),
        }
        span["attributes"] = [{"key": key, "value": {"stringValue": text}} for key, text in said.items()]
        (tmp_path / f"{number}.json").write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))
    report = scan(workspace.session(), ScanRequest([str(tmp_path / "*.json")], str(tmp_path / "out"), sample=5))
    assert (report.traces, report.sampled, tables(tmp_path / "out")[0]["n_turns"].tolist()) == (1, 1, [4])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_one_large_file_is_shared_out_and_gives_the_rows_of_the_whole(lead, tmp_path, monkeypatch, pack):
    runs = [json.dumps({"turns": [{"speaker": "A", "text": f"Fix bug {number}."}]}) for number in range(200)]
    path = tmp_path / "runs.jsonl"
    path.write_bytes(pack("\r\n\r\n".join(runs).encode()))
    scan(lead, ScanRequest([str(path)], str(tmp_path / "whole")))
    monkeypatch.setattr(limits, "PART_BYTES", 500)
    monkeypatch.setattr(output, "BATCH_BYTES", 2000)
    report = scan(lead, ScanRequest([str(path)], str(tmp_path / "parts"), sample=20))
    assert (len(list((tmp_path / "parts" / "batches").glob("*.done"))) > 3) == (pack is bytes)
    whole, parts = (tables(tmp_path / name)[0] for name in ("whole", "parts"))
    assert parts.equals(whole) and (report.traces, report.sampled) == (200, 20)
    sampled = {trace_id: name for trace_id, name, *_ in traces.listed(lead.workspace.store.labels)}
    assert sampled.items() <= dict(zip(whole["trace_id"], whole["name"], strict=True)).items()


def started(stack, *arguments, **options):
    command = [sys.executable, "-m", *map(str, arguments)]
    process = stack.enter_context(
        subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    )
    stack.callback(process.kill)
    return process


def test_a_cluster_that_loses_a_worker_gives_the_same(scanned, tmp_path, monkeypatch):
    from distributed import Client

    monkeypatch.setattr(output, "BATCH_FILES", 20)
    port = free_port()
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    with ExitStack() as stack:
        started(stack, "distributed.cli.dask_scheduler", "--port", port, *local)
        flags = "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path
        workers = [started(stack, "distributed.cli.dask_worker", address, *flags, *local) for _ in range(2)]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, 120)
        request = ScanRequest(
            [str(scanned / "runs")],
            str(tmp_path / "out"),
            sample=20,
            stratify="tier",
            equal=True,
            seed=7,
            scheduler=address,
            annotators=("reader",),
        )
        with FolderSession(tmp_path / "project") as session:
            scan(session, request, lambda share, _: share > 0.2 and workers[0].kill())
        assert workers[0].wait() != 0
    same_as(scanned, tmp_path / "out", tmp_path / "project")


def test_files_and_tables_may_be_on_s3(scanned, tmp_path, monkeypatch):
    import boto3
    from moto.server import ThreadedMotoServer

    port = free_port()
    settings = {
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        client = boto3.client("s3")
        client.create_bucket(Bucket="runs")
        client.upload_file(shutil.make_archive(tmp_path / "all", "zip", scanned / "runs"), "runs", "day/1/all.zip")
        client.upload_file(scanned / "runs" / "0001.json", "runs", "day/2//0001.json")
        done = masft("scan", "s3://runs/day", "-o", "s3://runs/out", *SAMPLING, project=tmp_path / "project", expect=1)
        assert "s3://runs/day/1/all.zip/broken.json" in done.stderr and "2 repeated" in done.stdout
        for name in ("traces", "labels"):
            (tmp_path / name).mkdir()
            client.download_file("runs", f"out/{name}/{name}.parquet", tmp_path / name / "part.parquet")
    finally:
        server.stop()
    same_as(scanned, tmp_path, tmp_path / "project")


def test_what_cannot_work_is_refused_by_name(workspace, tmp_path):
    with pytest.raises(MasftError, match="nowhere://runs cannot be reached"):
        scan(workspace.session(), ScanRequest(["nowhere://runs"], str(tmp_path / "out")))
    report = scan(workspace.session(), ScanRequest([str(tmp_path / "absent")], str(tmp_path / "out"), sample=3))
    assert "no such file" in report.refusals[0] and not report.round


def test_files_inside_a_zip_are_read_by_a_pattern(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.jsonl", "b.txt"):
        (tmp_path / "in" / name).write_text(name)
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "in")
    assert [file.entry().open().read() for file in located([f"zip://*.jsonl::{archive}"])] == [b"a.jsonl"]


def test_an_edit_of_the_same_size_shows_over_http(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    (tmp_path / "a.json").write_text("one")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.json"
        before, again = list(located([url])), list(located([url]))
        (tmp_path / "a.json").write_text("two")
        os.utime(tmp_path / "a.json", (1e9, 1e9))
        after = list(located([url]))
        server.shutdown()
    assert before == again != after


def test_a_scheduler_without_workers_says_so(lead, tmp_path, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(workers, "WORKER_SECONDS", 2)
    (tmp_path / "a.json").write_text("{}")
    told = []
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        request = ScanRequest([str(tmp_path / "a.json")], str(tmp_path / "out"), scheduler=cluster.scheduler_address)
        with pytest.raises(MasftError, match="has no workers"):
            scan(lead, request, lambda _, doing: told.append(doing))
    assert "dask worker" in told[-1]
