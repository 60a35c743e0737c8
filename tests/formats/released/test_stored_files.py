"""Files as releases 1.0 and 1.2 stored them. The texts and ids are the ones that those releases gave."""

import json

import pytest

from masft_core.access.traces import get_trace
from masft_core.formats.files.containers import entries_in_memory
from masft_core.formats.pipeline import ReadOptions, read_entries
from masft_core.importing.reread.rereading import reread
from masft_core.importing.traces.files import import_traces
from masft_core.importing.traces.options import ImportOptions
from masft_core.importing.traces.store_traces import store_traces
from masft_core.importing.traces.to_store import traces_to_store


def log(number, text):
    return f"Ann: run {number} {text}\nBob: fine\nAnn: {text}"


def store_as_released(lead, raw, text, read_with="{}", time=None, name="run.log"):
    """`raw` as the stored file, with the turns of `text`."""
    [result] = read_entries(entries_in_memory([(name, text.encode())]), ReadOptions())
    result.raw, trace = raw, result.readings[0].trace
    trace.turns[-1].time = time
    store_traces(lead, traces_to_store(result, read_with))
    with lead.workspace.store.content.transaction() as tx:
        tx.update("contents", {"readers": 1}, "trace_id = ?", [trace.trace_id])
    return trace


def test_a_reread_keeps_the_text_and_id_of_damaged_files(lead):
    files = {
        "t9acb11b1c9dc48a9c91": (log(1, "東京").encode()[:-1], log(1, "東京")[:-1]),
        "tc3c269018f0b95e2cec": (log(2, "ok").encode() + b" \xc3", log(2, "ok") + " Ã"),
        "taf089018f8861a46df2": (log(3, "東京").encode() + b" caf\xe9.", log(3, "東京") + " café."),
        "t3716e8a3c11ff1191c5": (log(5, "東京").encode("utf-16")[:-1], log(5, "東京")[:-1] + "\ufffd"),
        "t582cf50747c381b2156": (log(5, "東京").encode("utf-16")[:-1], log(5, "東京")[:-1]),
        "tc7cd016294eb79da4fe": (log(8, "it’s 🎉").encode()[:-2], log(8, "it’s 🎉")[:-1] + "ðŸ"),
        "tadee808a226abf5c8c7": (raw := log(10, "Повторяет шаг").encode("cp1251"), raw.decode("cp1252")),
    }
    # Under one name, two decodings of the same bytes would be one run.
    stored = [store_as_released(lead, *file, name=f"{trace_id}.log") for trace_id, file in files.items()]
    stored.append(store_as_released(lead, raw, raw.decode("cp1251"), '{"encoding": "cp1251"}'))
    stored.append(store_as_released(lead, log(11, "é").encode(), log(11, "é"), '{"encoding": "cp1251"}'))
    assert [trace.trace_id for trace in stored[: len(files)]] == list(files)
    assert [row.result for row in reread(lead).rows] == ["unchanged"] * len(stored)
    assert [lead.call(get_trace, trace.trace_id).turns for trace in stored] == [trace.turns for trace in stored]


def test_a_reread_keeps_a_time_that_was_a_number_of_milliseconds(lead):
    text = json.dumps([{"role": "user", "content": "hi", "timestamp": 1700000000000}])
    trace = store_as_released(lead, text.encode(), text, time="2023-11-14T22:13:20+00:00")
    assert [row.result for row in reread(lead).rows] == ["unchanged"]
    assert lead.call(get_trace, trace.trace_id).turns == trace.turns


@pytest.mark.parametrize(("saved_as", "named"), [("utf-8", None), ("cp1251", None), ("utf-8", "cp1251")])
def test_a_new_import_is_read_again_as_it_was_read(lead, tmp_path, saved_as, named):
    (path := tmp_path / "run.log").write_bytes(log(1, "Повторяет тот же шаг").encode(saved_as))
    import_traces(lead, [path], ImportOptions(encoding=named))
    assert [row.result for row in reread(lead).rows] == ["unchanged"]
