"""Whichever reader takes a file, a change to any of its turns makes another run."""

import json
import re
from pathlib import Path

import pytest

from masft_core.formats.files.containers import entries_in_memory
from masft_core.formats.logs import joined
from masft_core.formats.pipeline import ReadOptions, read_entries
from masft_core.formats.readers import FORMATS
from masft_core.importing.traces.files import import_traces

HERE = Path(__file__).parent
STREAM = (HERE / "readers/cases/gemini_cli_stream.jsonl").read_bytes()
MISREAD = HERE / "readers/cases/misread"
TRIES = 5


def read(name, raw):
    return list(read_entries(entries_in_memory([(name, raw)]), ReadOptions()))


def transcripts(results):
    traces = (reading.trace for result in results for reading in result.readings)
    return {tuple((turn.speaker, "".join(turn.text.split())) for turn in trace.turns) for trace in traces}


@pytest.fixture(scope="module")
def examples(corpus):
    """For each format, its smallest file that is plain text."""
    folders = (corpus, corpus.parent / "cases/frameworks", corpus.parent / "cases/small", HERE / "samples", MISREAD)
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    # MA-ToT's log is at hand only in the study's wrapper.
    log = joined(json.loads((HERE / "samples/study_ma_tot.json").read_bytes())["trajectory"]).encode()
    found = {"ma-tot": ("run.log", log, read("run.log", log)[0].readings[0].trace.turns)}
    for path in sorted(paths, key=lambda path: (path.stat().st_size, path)):
        if len(found) == len(FORMATS):
            break
        if b"\0" not in (raw := path.read_bytes()) and path.name != "README.md":
            [result] = read(path.name, raw)
            if result.readings:
                found.setdefault(result.format, (path.name, raw, result.readings[0].trace.turns))
    return found


def changed(raw, turn):
    """The file with one letter added to a word of the turn, where it first occurs, where last, and everywhere."""
    word = max(re.findall(r"[A-Za-z]+", turn.text), key=len, default="").encode()
    if not word or word not in raw:
        return set()
    return {raw.replace(word, word + b"q", 1), (word + b"q").join(raw.rsplit(word, 1)), raw.replace(word, word + b"q")}


@pytest.mark.parametrize("known", FORMATS, ids=lambda known: known.name)
def test_changing_any_turn_changes_the_run(lead, tmp_path, examples, known):
    file_name, raw, turns = examples[known.name]
    spread = [*turns[:: max(1, len(turns) // TRIES)], turns[-1]]
    versions = [raw, *sorted({version for turn in spread for version in changed(raw, turn)})]
    different, paths = set(), []
    for number, version in enumerate(versions):
        results = read(file_name, version)
        if results[0].format == known.name and (found := transcripts(results)) - different:
            different |= found
            paths.append(path := tmp_path / f"{number}" / file_name)
            path.parent.mkdir()
            path.write_bytes(version)
    # The files of one session would be read together.
    imports = [[path] for path in paths] if known.multi_file else [paths]
    ids = {row.trace_id for files in imports for row in import_traces(lead, files).rows}
    assert len(paths) > 1 and len(ids) >= len(different)


def test_a_gemini_stream_is_known_by_its_calls_too_and_gains_turns_as_it_grows(lead, tmp_path):
    lines = STREAM.splitlines(keepends=True)
    versions = [STREAM, STREAM.replace(b'"plum"}', b'"pear"}'), b"".join(lines[:2]), b"".join(lines[:4])]
    rows = []
    for version in versions:
        (path := tmp_path / "stream.jsonl").write_bytes(version)
        rows += import_traces(lead, [path]).rows
    assert [(row.status, row.n_turns) for row in rows] == [("added", 4), ("added", 4), ("added", 1), ("added", 3)]


def test_a_turn_that_the_id_leaves_out_still_makes_another_run(lead, tmp_path):
    said = {"type": "user", "uuid": "u1", "sessionId": "s", "message": {"role": "user", "content": "Count the jars."}}
    rows = []
    for number, notice in enumerate(("The hook passed.", "The hook failed.", "The hook failed. ")):
        (path := tmp_path / f"{number}.jsonl").write_text(json.dumps([said, {"type": "system", "content": notice}]))
        rows += import_traces(lead, [path]).rows
    assert [row.status for row in rows] == ["added", "added", "already there"]
