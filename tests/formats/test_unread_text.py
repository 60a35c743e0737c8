"""Text that no reader placed is kept and named."""

import json
from dataclasses import replace

from masft_core.formats import registry
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.readers.generic import text_log

ASKED, ANSWER = "How many jars of plum jam are left?", "There are four jars of plum jam left."
NOTE = "The reviewer blames the cook for this."


def chat(**fields):
    return {"messages": [{"role": "user", "content": ASKED}, {"role": "assistant", "content": ANSWER}], **fields}


def test_a_text_in_no_turn_is_kept_and_named(read_file):
    result = read_file(chat(audit={"remark": NOTE, "id": "0123456789abcdef0123456789", "path": "/tmp/a/b/c/jars.txt"}))
    assert result.readings[0].leftovers == {"audit.remark": NOTE}
    assert result.warnings == [
        "1 text was left out of the turns, and kept with the trace as “Left out”: “audit.remark”."
    ]


def test_text_that_was_escaped_or_laid_out_is_accounted_for(read_file):
    arguments = json.dumps({"query": 'Count "the jars" on the top shelf,\nthen the café\'s own'})
    call = {"id": "1", "function": {"name": "count", "arguments": arguments}}
    tools = [{"function": {"name": "count", "description": "Counts what is on a shelf."}}]
    result = read_file({"messages": [*chat()["messages"], {"role": "assistant", "tool_calls": [call]}], "tools": tools})
    assert (result.warnings, result.readings[0].leftovers) == ([], {})


def test_each_run_keeps_its_own_leftovers(read_file):
    other = {"messages": [{"role": "user", "content": "Is the quince jelly set by now?"}], "remark": NOTE}
    for saved in ([chat(), other], {"traces": [chat(), other]}):
        assert [list(reading.leftovers.values()) for reading in read_file(saved).readings] == [[], [NOTE]]


def test_a_format_can_ignore_keys(read_file, monkeypatch):
    [known] = [known for known in registry.FORMATS if known.name == "masft"]
    monkeypatch.setattr(registry, "FORMATS", (replace(known, ignored=("debug", "llm.*_template")),))
    pair = {"key": "llm.prompt_template", "value": {"stringValue": "Say it in a few words."}}
    run = {"turns": [{"speaker": "A", "text": "hi", "debug": {"why": ASKED}, "tags": [pair], "undebug": NOTE}]}
    assert read_file(run).readings[0].leftovers == {"turns.undebug": NOTE}


def test_a_reader_that_leaves_most_over_has_not_recognised_the_file(refusal_of, read_file):
    saved = chat(
        steps=[{"did": f"The {fruit} jars were counted twice by the cook."} for fruit in ("fig", "pear", "lime")]
    )
    assert "resembles “openai-chat”, but most of its text would be left out: “steps.did”" in refusal_of(saved)
    assert "pear" in read_file(saved, format="openai-chat").readings[0].leftovers["steps.did"]


def test_a_line_that_a_reader_drops_from_a_log_is_kept(read_file, monkeypatch):
    lost = "[debug] the cook had gone out to the market long before anyone asked how many jars were on the top shelf"
    guess = text_log.guessed_turns
    monkeypatch.setattr(text_log, "guessed_turns", lambda text: guess(text.replace(lost, "")))
    assert read_file(f"Ann: {ASKED}\n{lost}\nBob: {ANSWER}\n").readings[0].leftovers == {"Lines of the file": lost}


def test_no_file_of_the_corpus_raises_an_alarm(corpus):
    paths = [path for path in corpus.glob("*/**/*") if path.is_file() and path.suffix != ".zip"]
    results = [result for result in read_paths(paths, ReadOptions()) if result.status == "read"]
    assert len(results) > 150
    assert {result.path: list(r.leftovers) for result in results for r in result.readings if r.leftovers} == {}
