import json
import random

from masft_core.access.traces import get_trace
from masft_core.formats.identity import trace_id
from masft_core.importing.traces.files import import_traces
from masft_core.search.exact import search
from masft_core.store.content import blocks, turns
from masft_core.text.slices import SLICE

LONG = ("jar " * SLICE)[: SLICE - 3] + 'ÉCLAIR "🙂"\n' + "lid " * 100


def test_an_id_is_the_same_in_pieces():
    payload = [{"b": LONG, "é": [], "a": {"z": None, "y": 1.0, "x": (0.5, True, "")}, "🙂": {}}, "a\r\nb \ud83d"]
    assert trace_id(payload, "key", in_pieces=True) == trace_id(payload, "key")


def test_a_very_long_turn_is_stored_whole_and_found_across_its_slices(lead, tmp_path):
    texts = ["First.", LONG, LONG, LONG + "spoon", "Last éclair."]
    path = tmp_path / "run.json"
    path.write_text(json.dumps({"turns": [{"speaker": "Keeper", "text": text} for text in texts]}))
    [row] = import_traces(lead, [path]).rows
    assert [turn.text.strip() for turn in lead.call(get_trace, row.trace_id).turns] == list(map(str.strip, texts))
    assert [hit.turn for hit in lead.call(search, "éclair", "literal")] == [1, 2, 3, 4]
    assert [hit.turn for hit in lead.call(search, "lid spoon", "literal")] == [3]


def test_a_source_of_many_parts_comes_back_whole(workspace):
    raw = random.Random(0).randbytes(8_000_000)
    with workspace.store.content.transaction() as tx:
        turns.add_sources(tx, {"large": blocks.compressed(raw)})
    assert turns.read_sources(workspace.store, ["large"]) == [raw]
