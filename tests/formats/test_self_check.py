"""The signs of a wrong reading, each on the turns that a faulty reader would give."""

import pytest

from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.readers.chats import openai_chat
from masft_core.formats.self_check import doubts
from masft_core.formats.structure import structure_of
from masft_core.model import Trace, Turn

CALL = Turn("Keeper", "count()", "tool_call")
THOUGHT = "The shelf must be listed before anything else."


def result(text):
    return Turn("tool", text, "tool_result")


@pytest.mark.parametrize(
    ("source", "turns", "sign"),
    [
        (b'{"toolCallId": "a"} {"call_id":"b"}', [CALL], "the ids of 2 tool calls"),
        (b'{"isError": true}', [CALL, result("gone")], "marks an error"),
        (b'{"key": "gen_ai.agent.name", "value": {"stringValue": "Scout"}}', [Turn("assistant", "Hi")], "“Scout”"),
        (b"", [result("4"), CALL], "before its call"),
        (b"", [Turn("Keeper", "ChatCompletion(id='1', choices=[])")], "printed object"),
        (b"", [Turn("Keeper", '[{"type": "text", "text": "Hi"}]')], "raw JSON"),
        (b"", [Turn("Keeper", "So.\n<function=count>\n</function>")], "read as text"),
        (b"", [CALL, result("Upload failed\nTry later")], "speaks of a failure"),
        (b"", [Turn("a", text, "thought", source_step=1) for text in (THOUGHT, f"<t>{THOUGHT}</t>")], "twice"),
        (b"", [Turn("a", "transfer_to_bus()", "tool_call"), result("Bus"), Turn("assistant", "Hi")], "hand-off"),
    ],
)
def test_each_sign_gives_one_warning(source, turns, sign):
    turns = [Turn("user", "Go."), *turns]
    [warning] = doubts(source, openai_chat.FORMAT, [Trace(turns, structure=structure_of(turns))])
    assert sign in warning


def test_the_import_tells_the_doubt(read_file):
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": [{"type": "toolThing", "callID": "c"}]},
    ]
    assert any("may be misread" in warning for warning in read_file(messages).warnings)


def test_the_corpus_raises_no_doubt(corpus):
    files = [path for path in corpus.rglob("*") if path.is_file() and path.suffix != ".zip"]
    results = read_paths(files, ReadOptions())
    assert [(each.path, warning) for each in results for warning in each.warnings if "misread" in warning] == []
