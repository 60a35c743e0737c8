"""The `turns` export, imported again."""

import pytest

from masft_core.exporting.table_files import write_table
from masft_core.exporting.tables import export_table
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.importing.traces.files import import_traces
from masft_core.tables import FILE_FORMATS

CALL = {"speaker": "A", "kind": "tool_call", "tool": "write"}
RUN = {
    "turns": [
        {"speaker": "user", "text": "long " * 6490 + "ly"},
        CALL | {"arguments": {"id": "5", "n": 5, "code": "if x:\n    y: 1", "rows": [{"a": None}] * 30}},
        CALL | {"arguments": "=not JSON\n"},
        CALL | {"arguments": {}},
        {"speaker": "tool", "kind": "tool_result", "text": "Error rates are fine", "result_of": 3, "error": False},
        {"speaker": "tool", "kind": "tool_result", "text": "no", "result_of": 1, "error": True},
    ]
}


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_calls_and_long_turns_survive(lead, tmp_path, traces_of, file_format):
    [before] = traces_of(RUN, "run.json")
    import_traces(lead, [tmp_path / "run.json"])
    with (path := tmp_path / f"turns.{file_format}").open("wb") as out:
        write_table(export_table(lead, "turns").parts, file_format, out)
    [result] = read_paths([path], ReadOptions())
    after = result.readings[0].trace
    assert (after.trace_id, after.turns, result.warnings) == (before.trace_id, before.turns, [])
    assert after.structure.calls == before.structure.calls
    assert [(call.result_turn, call.error) for call in after.structure.calls[::2]] == [(5, True), (4, False)]
