"""Files as people save and pack them."""

import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
import zstandard

from masft_core.formats.files import limits
from masft_core.formats.files.containers import entries_in_memory
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.previews import preview

NAMES = sorted(path.name for path in (Path(__file__).parents[1] / "samples").iterdir())


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(content):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        member = tarfile.TarInfo("./runs/run.txt")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def as_parquet(records):
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_struct_array(pyarrow.array(records)), data)
    return data.getvalue()


def content(traces):
    return [(trace.trace_id, trace.task, trace.outcome, trace.turns) for trace in traces]


def run(number):
    return {"turns": [{"speaker": "A", "text": f"Run {number}"}]}


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "colours": lambda text: ("\x1b[1;32m" + text.replace("\n", "\x1b[0m\n")).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode(), preset=0),
    "zstandard": lambda text: zstandard.compress(text.encode()),
    "tar": lambda text: tarred(text.encode()),
    "nested zip": lambda text: zipped({"inner.zip": zipped({"run.txt": text})}),
}


@pytest.mark.parametrize("name", NAMES)
def test_every_way_of_saving_gives_the_same_traces(traces_of, sample, name):
    expected = content(traces_of(sample(name), name))
    for way, save in SAVED.items():
        assert content(traces_of(save(sample(name)), name)) == expected, way
    assert content(traces_of(sample(name).encode("utf-16-be"), name, encoding="utf-16-be")) == expected
    for wrong_name in ("run.json", "run.csv", "run"):
        assert content(traces_of(sample(name), wrong_name)) == expected, wrong_name


@pytest.mark.parametrize("name", ["who_and_when.json", "study_ag2_human.json", "masft.json"])
def test_every_container_of_records_gives_the_same_traces(traces_of, sample, name):
    record = json.loads(sample(name))
    flat = {key: value if isinstance(value, str) else json.dumps(value) for key, value in record.items()}
    for way, saved in {
        "sorted": json.dumps([record] * 2, sort_keys=True),
        "jsonl": f"{json.dumps(record)}\n\n" * 2,
        "concatenated": sample(name) * 2,
        "envelope": {"version": 1, "traces": [record] * 2},
        "by name": {"one": record, "two": record},
        "after noise": f"Loading...\n[1/1] done\n{json.dumps([record] * 2, indent=1)}",
        "python": repr([record] * 2),
        "parquet": as_parquet([record] * 2),
        "parquet of texts": as_parquet([flat] * 2),
    }.items():
        assert content(traces_of(saved)) == content(traces_of(record)) * 2, way


def test_noise_before_a_log_is_kept_and_folded(traces_of, sample):
    [clean], [noisy] = (traces_of(noise + sample("hyperagent.log")) for noise in ("", '{"seed": 1}\nStarting\n'))
    assert noisy.turns[1:] == clean.turns[1:]
    assert (noisy.turns[0].kind, noisy.turns[0].text) == ("log", '{"seed": 1}\nStarting\nInitialized tools')


def test_nan_and_lone_surrogates(traces_of):
    [trace] = traces_of('{"meta": {"cost": NaN}, "turns": [{"speaker": "A", "text": "\\ud83d and \\ud83d\\ude00"}]}')
    assert (trace.meta, trace.turns[0].text) == ({}, "\ufffd and 😀")


def test_jsonl_cut_off_keeps_its_whole_records(read_file):
    lines = "".join(json.dumps(run(number)) + "\n" for number in range(3))
    for missing in range(2, 40):
        result = read_file(lines[:-missing])
        assert (len(result.readings), result.warnings) == (
            2,
            ["The last record, on line 3, is cut off and was left out."],
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"turns": [\n{"speaker": "A" "text": "B: hi"}\n]}', "line 3, column 17: expecting ','"),
        ('{\n"turns": [],\n}', "a comma has nothing after it"),
        ('[\n{"turns": [\n{"speaker": "A", "te', "line 3, column 18: it ends too early"),
        ('{"turns": []}\n{"turns": [\n{"turns": []}\n', "starts on line 2"),
        ('{"turns": []}\n{"turns": oops}\n', "line 2"),
    ],
)
def test_broken_json_is_refused_with_its_line(refusal_of, text, cause):
    assert cause in refusal_of(text, "run.log")


def test_a_folder(tmp_path, sample):
    files = {
        ".git/config": "",
        "README.md": "A: one\nB: two\nA: three",
        "__MACOSX/._run.log": "",
        "broken.json": '{"turns": [',
        "empty.log": "",
        "logs/run.log": sample("hyperagent.log"),
        "more.zip": zipped({"b/chat.txt": sample("chat.txt"), "a/plot.png": b"\x89PNG"}),
        "notes.txt": "Author: me\nVersion: 2",
        "package.json": '{"version": "1"}',
        "weights.bin": bytes(range(256)),
    }
    for name, data in files.items():
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    results = list(read_paths([tmp_path / "in"], ReadOptions(), tmp_path))
    assert [(result.path, result.status) for result in results if result.status != "skipped"] == [
        ("in/broken.json", "refused"),
        ("in/logs/run.log", "read"),
        ("in/more.zip/b/chat.txt", "read"),
    ]
    assert len(results) == 12
    assert all(result.reason for result in results if result.status != "read")
    progress = [result.progress for result in results]
    assert (progress, progress[-1]) == (sorted(progress), 1)
    assert next(result.raw for result in results if result.format == "hyperagent") == files["logs/run.log"].encode()


def test_what_was_named_is_refused_and_not_skipped(tmp_path, refusal_of):
    assert "binary" in refusal_of(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "plot.png")
    assert "fields are version" in refusal_of({"version": "1"})
    assert "damaged" in refusal_of(zipped({"run.txt": "A: hi"})[:-30])
    (tmp_path / "none").mkdir()
    results = read_paths([tmp_path / "gone.log", tmp_path / "none"], ReadOptions())
    assert [(result.status, result.reason) for result in results] == [
        ("refused", "There is no such file or folder."),
        ("refused", "The folder holds no files."),
    ]


def zstandard_zip(members):
    """Written by hand, since zipfile cannot before Python 3.14."""
    body = directory = b""
    for name, value in members.items():
        data = json.dumps(value).encode()
        packed = zstandard.compress(data)
        fields = struct.pack("<5H3L2H", 20, 0, 93, 0, 33, zlib.crc32(data), len(packed), len(data), len(name), 0)
        directory += b"PK\1\2\x14\0" + fields + struct.pack("<3H2L", 0, 0, 0, 0, len(body)) + name.encode()
        body += b"PK\3\4" + fields + name.encode() + packed
    counts = struct.pack("<4H2LH", 0, 0, len(members), len(members), len(directory), len(body), 0)
    return body + directory + b"PK\5\6" + counts


def test_an_inspect_archive_is_one_file(traces_of):
    header = {"version": 2, "status": "success", "eval": {"task": "sums", "model": "model-a"}}
    samples = [
        {"id": n, "epoch": 1, "input": "Add.", "messages": [{"role": "user", "content": f"{n}"}]} for n in (1, 2)
    ]
    members = {"header.json": header} | {f"samples/{sample['id']}_epoch_1.json": sample for sample in samples}
    expected = content(traces_of(header | {"samples": samples}))
    assert len(expected) == 2
    assert content(traces_of(zstandard_zip(members), "log.zip")) == expected


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_large_jsonl_arrives_in_parts(results_of, monkeypatch, pack):
    lines = [json.dumps(run(number)) for number in range(100)]
    [whole] = results_of("\n".join(lines))
    monkeypatch.setattr(limits, "PART_BYTES", 1000)
    monkeypatch.setattr(limits, "FILE_BYTES", 2000)
    data = "\n".join([*lines, '{"turns": [{"spe']).encode()
    parts = results_of(pack(data))
    assert len(parts) > 3
    assert [reading for part in parts for reading in part.readings] == whole.readings
    assert b"".join(part.raw for part in parts) == data
    assert "Line 101 was left out" in parts[-1].warnings[0]


def test_a_large_run_with_a_message_on_each_line_stays_whole(traces_of, monkeypatch):
    monkeypatch.setattr(limits, "PART_BYTES", 1000)
    [trace] = traces_of("".join(json.dumps({"role": "user", "content": f"{n}"}) + "\n" for n in range(100)))
    assert len(trace.turns) == 100


def test_limits(refusal_of, results_of, monkeypatch):
    assert "deeper than the limit" in refusal_of("[" * 100_000)
    nested = b"A: hi\nB: hello"
    for _ in range(limits.ARCHIVE_DEPTH + 1):
        nested = zipped({"inner.zip": nested})
    assert "nested deeper" in refusal_of(nested)

    monkeypatch.setattr(limits, "UNPACKED_FREE_BYTES", 10_000)
    blanks = b" " * 3_000_000
    for bomb in (
        zipped({"a.txt": blanks}),
        gzip.compress(blanks),
        zipped({"a.gz": gzip.compress(blanks), "b.txt": ""}),
    ):
        assert "unpacks to more than" in refusal_of(bomb)

    monkeypatch.setattr(limits, "TURNS", 10)
    for crowded in ("A: hi\n" * 11, {"turns": run(0)["turns"] * 11}, [{"role": "user", "content": "hi"}] * 11):
        assert "limit of 10 turns" in refusal_of(crowded)

    monkeypatch.setattr(limits, "PART_BYTES", 1000)
    monkeypatch.setattr(limits, "FILE_BYTES", 2000)
    assert "larger than the limit" in refusal_of("A: " + "long " * 1000)


def test_a_json_file_that_is_no_json_is_refused_in_a_zip(results_of):
    members = {"a.json": "", "b.json": "<html>Bad gateway</html>", "c.json": b"\0" * 99, "d.json": '{"version": 1}'}
    results = results_of(zipped(members), "runs.zip")
    assert [result.status for result in results] == ["refused", "refused", "refused", "skipped"]
    assert "named as JSON, but is not valid JSON" in results[1].reason


def test_names_with_a_star_are_expanded(tmp_path):
    for name in ("a.json", "b.json", "c.txt"):
        (path := tmp_path / "[1]" / name).parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(run(name)))
    results = read_paths([tmp_path / "[1]/*.json", tmp_path / "*.log"], ReadOptions(), tmp_path)
    assert [(result.path, result.status) for result in results] == [
        ("[1]/a.json", "read"),
        ("[1]/b.json", "read"),
        ("*.log", "refused"),
    ]


def test_a_turn_pattern_leaves_known_logs_alone_and_its_preview_opens_a_zip(results_of, traces_of, sample):
    data = zipped({"a.log": sample("hyperagent.log"), "b.log": "@ann\nhello!\n@bob\nhi!\n", "README.md": "@me\n"})
    pattern = r"^@?(?P<speaker>\w+)$"
    _, known, own = results_of(data, "runs.zip", turn_pattern=pattern)
    assert content([known.readings[0].trace]) == content(traces_of(sample("hyperagent.log")))
    assert "the turn pattern was not used" in known.warnings[0]
    shown = preview(entries_in_memory([("runs.zip", data)]), ReadOptions(turn_pattern=pattern), "text")
    assert shown.readings == own.readings and [turn.speaker for turn in own.readings[0].trace.turns] == ["ann", "bob"]
    [cut] = traces_of(sample("hyperagent.log"), format="text", turn_pattern="^(?P<speaker>Hyper)")
    assert {turn.speaker for turn in cut.turns} == {"Hyper"}
