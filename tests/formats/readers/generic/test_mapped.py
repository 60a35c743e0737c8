"""Any JSON, by the user's mapping."""

import json

import pytest

from masft_core import MasftError, Project
from masft_core.cli import main
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.readers.generic.mapped import JsonMapping, mapping_from
from masft_core.formats.readers.generic.path_choices import path_choices
from masft_core.importing.traces.files import import_traces
from masft_core.importing.traces.options import ImportOptions

RUN = {
    "id": "jam",
    "score": {"passed": False},
    "log": [
        {"by": {"nick": "Cook"}, "the words": "How many jars?"},
        {"by": {"nick": "Keeper"}, "did": [{"op": "count", "with": {"kind": "plum"}, "got": "4 jars"}]},
    ],
}
PATHS = {"messages": "log", "speaker": "by.nick", "text": '"the words"', "calls": "did", "tool": "op"}
PATHS |= {"arguments": "with", "result": "got", "outcome": "score.passed", "name": "id"}


@pytest.mark.parametrize(
    ("content", "more"),
    [
        (RUN, {}),
        ([RUN], {}),
        (json.dumps(RUN | {"log": json.dumps(RUN["log"])}), {}),
        ({"all": [RUN]}, {"runs": "all"}),
    ],
)
def test_a_mapping_reads_messages_calls_and_the_outcome(traces_of, content, more):
    [trace] = traces_of(content, mapping=mapping_from(PATHS | more))
    assert (trace.name, trace.outcome) == ("jam", "failure")
    assert [(turn.speaker, turn.kind, turn.text) for turn in trace.turns] == [
        ("Cook", "message", "How many jars?"),
        ("Keeper", "tool_call", 'count(kind="plum")'),
        ("tool", "tool_result", "4 jars"),
    ]
    assert [(call.tool, call.result_turn) for call in trace.structure.calls] == [("count", 2)]


def test_files_that_a_mapping_does_not_fit_are_read_as_always(read_file, sample):
    assert read_file(sample("masft.json"), mapping=mapping_from(PATHS)).format == "masft"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"{", "not valid JSON"),
        (PATHS | {"speakers": "x"}, "no part “speakers”"),
        ({"messages": "log"}, "needs a path for “speaker”"),
        (PATHS | {"text": "the words"}, "“text”, the words, is not valid JMESPath"),
    ],
)
def test_a_faulty_mapping_fails_before_any_file(saved, cause):
    with pytest.raises(MasftError, match=cause):
        read_paths([], ReadOptions(mapping=mapping_from(saved)))


def test_a_path_that_fails_on_one_run_names_it(tmp_path):
    (path := tmp_path / "runs.json").write_text(json.dumps([RUN | {"reward": 1}, RUN | {"reward": "0.9"}]))
    [result] = read_paths([path], ReadOptions(mapping=mapping_from(PATHS | {"outcome": "reward > `0.5`"})))
    assert result.reason.startswith("Run 2: The path for “outcome” does not fit")


def test_the_choices_follow_the_paths_already_chosen():
    choices = path_choices([RUN], JsonMapping(messages="log", calls="did"))
    assert choices["outcome"] == ["id", "score.passed"]
    assert choices["speaker"] == ["by.nick", '"the words"']
    assert choices["tool"][0] == "op"


def test_the_command_and_python_take_a_saved_mapping(tmp_path):
    (run := tmp_path / "run.json").write_text(json.dumps(RUN))
    (saved := tmp_path / "mapping.json").write_text(json.dumps(PATHS))
    assert main(["--project", str(tmp_path / "project"), "import", str(run), "--mapping", str(saved)]) == 0
    for mapping in (saved, PATHS):
        assert Project(tmp_path / "project").import_traces(run, mapping=mapping)["status"].tolist() == ["already there"]


def test_what_a_file_was_read_with_is_stored(workspace, tmp_path):
    (path := tmp_path / "run.json").write_text(json.dumps(RUN))
    options = ImportOptions(turn_pattern="(?P<speaker>x)", run_key="k", encoding="cp1251", mapping=mapping_from(PATHS))
    import_traces(workspace.session(), [path], options)
    [stored] = workspace.store.labels.rows("SELECT read_with, run_key FROM provenance")
    assert ReadOptions.from_saved(*stored) == options.for_reading()
