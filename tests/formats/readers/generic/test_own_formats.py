"""Our own format, tables of turns and plain text logs."""

import io
import json

import openpyxl
import pytest

from masft_core.errors import MasftError
from masft_core.formats.files import limits
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.model import Turn


def test_own_format(read_file, sample):
    result = read_file(sample("masft.jsonl"), "runs.jsonl")
    first, second = (reading.trace for reading in result.readings)
    assert (result.format, result.warnings) == ("masft", [])
    assert (first.name, first.system, first.task, first.outcome) == ("lunch", "Bookers", "Book lunch.", "failure")
    assert first.meta == {"config": "baseline", "seed": "3"}
    assert first.turns == [
        Turn("Planner", "Book the café for six.", recipient="Booker", time="2025-03-04T12:00:00"),
        Turn("Booker", "book(size=5)", "tool_call", source_step=7),
    ]
    assert result.readings[0].reference == {"Expected answer": "Table 4"}
    assert (second.name, second.system, second.outcome) == ("runs #2", "Custom", "unknown")


@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        ({"text": "hi"}, "Turn 1 has no “speaker”"),
        ({"speaker": "B", "txt": "hi"}, "Is it in “txt”?"),
        ({"speaker": "B", "text": "hi", "kind": "shout"}, "kind “shout”"),
    ],
)
def test_own_format_names_the_faulty_turn(refusal_of, turn, cause):
    assert cause in refusal_of({"turns": [{"speaker": "A", "text": "hi"}, turn]})


def test_one_bad_record_is_named_and_the_rest_are_read(read_file):
    good = {"turns": [{"speaker": "A", "text": "hi"}]}
    result = read_file([good, {"turns": [{"speaker": "A", "text": "", "kind": "shout"}]}, {"total": 2}])
    assert len(result.readings) == 1
    assert "2 of 3 records were left out. Record 2: Turn 0" in result.warnings[0]


def test_two_spellings_of_a_speaker_are_pointed_out(read_file):
    [warning] = read_file("speaker,text\nPlanner,a\nplanner,b\n", "t.csv").warnings
    assert "“Planner” and “planner”" in warning


def workbook(rows):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["About these runs"])
    sheet = book.create_sheet("Turns")
    for row in rows:
        sheet.append(row)
    book.save(data)
    return data.getvalue()


TABLE = [["run", "turn", "speaker", "text"], ["r1", 1, "B", "No; sorry."], ["r1", 0, "A", "Tea, please?"]]


@pytest.mark.parametrize(
    "content",
    [
        'run,turn,speaker,text\nr1,0,A,"Tea, please?"\nr1,1,B,No; sorry.\n',
        'Runs of May\n\nRun;Turn;Speaker;Text\r\nr1;0;A;Tea, please?\r\n;;;\r\n;1.0;B;"No; sorry."\r\n',
        "sep=|\nrun|step|agent|message\nr1|1|B|No; sorry.\nr1|0|A|Tea, please?\n",
        "conversation_id\trole\tcontent\nr1\tA\tTea, please?\nr1\tB\tNo; sorry.\n".encode("utf-16"),
        [dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:]],
        workbook([["Runs of May"], [], *TABLE]),
    ],
    ids=["plain", "excel", "sep-line", "utf-16", "json", "xlsx"],
)
def test_table_of_turns(traces_of, content):
    [trace] = traces_of(content, "table.dat")
    assert trace.name == "r1"
    assert [(turn.speaker, turn.text) for turn in trace.turns] == [("A", "Tea, please?"), ("B", "No; sorry.")]


def test_table_with_many_traces_and_their_facts(traces_of, sample):
    lunch, dinner = traces_of(sample("turns.csv"), "turns.csv")
    assert (lunch.outcome, lunch.meta, dinner.outcome) == ("failure", {"config": "baseline"}, "success")
    assert lunch.turns[1] == Turn(
        "Booker", 'Done:\n    table = "4"', "message", "Planner", "2025-03-04T12:00:05", None, 1
    )


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("25/03/2025 2:05 PM", "2025-03-25T14:05:00"),
        ("03/25/2025 14:05", "2025-03-25T14:05:00"),
        ("04.03.2025 14:05:09", "2025-03-04T14:05:09"),
        ("4 Mar 2025", "2025-03-04T00:00:00"),
        ("45720.5", None),
        ("20250131140500", "2025-01-31T14:05:00"),
        ("202501311405", "2025-01-31T14:05:00"),
        ("99999999999", None),
        ("20250131", "2025-01-31T00:00:00"),
        ("1700000000", "2023-11-14T22:13:20+00:00"),
        ("1712011231230", None),
        ("1500", None),
        ("120315", None),
        ("180000000", None),
        ("04/04/2025", "2025-04-04T00:00:00"),
        ("2025-03-04 2:05 PM", "2025-03-04T14:05:00"),
        ("04/03/2025 14:05", None),
        ("3/14/25 11:02", "2025-03-14T11:02:00"),
        ("14-Mar-25", "2025-03-14T00:00:00"),
        ("14-03-2025 11:02", "2025-03-14T11:02:00"),
        ("2025/03/04", "2025-03-04T00:00:00"),
        ("2025-03-04 11:02:00 UTC", "2025-03-04T11:02:00+00:00"),
        ("Tue Mar 04 2025 11:02:00 GMT+0100", "2025-03-04T11:02:00+01:00"),
        ("11:02", None),
        ("March 2025", None),
    ],
)
def test_times_are_read_or_left_out_with_a_warning(read_file, written, time):
    result = read_file(f"speaker,text,time\nA,hi,{written}\n", "t.csv")
    assert result.readings[0].trace.turns[0].time == time
    assert bool(result.warnings) == (time is None)


def test_exported_turns_keep_their_id_only_when_whole(traces_of):
    known = "t" + "0123456789abcdef012"
    header = "trace_id,turn,source_step,speaker,recipient,kind,text\n"
    rows = [f"{known},0,,A,,thought,'=SUM(1)\n", f"{known},1,,B,,message,'twas fine\n"]
    [whole] = traces_of(header + "".join(rows), "turns.csv")
    assert whole.trace_id == known
    assert whole.turns == [Turn("A", "=SUM(1)", "thought"), Turn("B", "'twas fine")]
    assert traces_of(header + rows[1], "turns.csv")[0].trace_id != known


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("trace,turn,speaker\nr1,0,A\n", "needs a “text” column"),
        ("speaker,text\nA,hi\n,who said this\n", "line 3 has no speaker"),
        ('speaker,text\nA,hi\nB,"cut o', "line 3 is never closed"),
        ("instance_id,Step repetition\nr1,yes\n", "masft import-labels"),
        ("trace_id;annotator;FM-1.3\nr1;ann;1\n", "masft import-labels"),
    ],
)
def test_tables_that_are_refused(refusal_of, content, cause):
    assert cause in refusal_of(content, "t.csv")


def test_guessed_turns(read_file, sample):
    result = read_file(sample("chat.txt"))
    assert [(turn.speaker, turn.recipient, turn.text) for turn in result.readings[0].trace.turns] == [
        ("log", None, "Session opened"),
        ("Planner", None, "Book the café for six.\nNote: they close at five."),
        ("Booker", "Planner", "Booked with this call:\n```yaml\ntable: 4\ntable: 5\n```"),
        ("Planner", None, "Thanks."),
    ]
    assert "guess" in result.warnings[0]


@pytest.mark.parametrize(
    "line",
    [
        "{}: {}",
        "**{}:** {}",
        "[{}] {}",
        "[2025-01-02 10:00:00] {}: {}",
        "10:00:01 INFO {}: {}",
        "## {}\n\n{}",
        "{}:\xa0 {}",
    ],
)
def test_shapes_that_are_guessed(traces_of, line):
    dialogue = [("Lead Agent", "Go."), ("coder_1", "Done."), ("Lead Agent", "Good.")]
    [trace] = traces_of("\n".join(line.format(*turn) for turn in dialogue))
    assert [(turn.speaker, turn.text) for turn in trace.turns] == dialogue


def test_a_dialogue_that_ends_in_json_is_still_a_dialogue(traces_of):
    [trace] = traces_of(f"User: List them.\nBot:\n{json.dumps({'teas': ['green'] * 50})}")
    assert [turn.speaker for turn in trace.turns] == ["User", "Bot"]


def test_prose_is_refused_with_the_way_out(refusal_of):
    assert "--turn-pattern" in refusal_of("Just some notes.\nNothing more.\n")


def test_turn_pattern(traces_of):
    log = "start\n@ann to bob at 2025-01-02 10:00:00\nhello\n  there\n@bob\nhi\n"
    pattern = r"^@(?P<speaker>\w+)(?: to (?P<recipient>\w+) at (?P<time>.+))?"
    [trace] = traces_of(log, turn_pattern=pattern)
    assert trace.turns == [
        Turn("log", "start", "log"),
        Turn("ann", "hello\n  there", recipient="bob", time="2025-01-02T10:00:00"),
        Turn("bob", "hi"),
    ]
    assert traces_of(log, turn_pattern=r"^@(?P<speaker>\w+)")[0].trace_id != trace.trace_id


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (ReadOptions(turn_pattern="("), "not a valid regular expression"),
        (ReadOptions(turn_pattern=r"^\w+:"), "group named speaker"),
        (ReadOptions(format="chatdef"), "The formats are: masft"),
    ],
)
def test_faulty_options_fail_before_any_file(options, cause):
    with pytest.raises(MasftError, match=cause):
        read_paths([], options)


def test_a_runaway_pattern_is_stopped(refusal_of, monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    assert "takes too long" in refusal_of("a" * 60 + "!", turn_pattern=r"^(?P<speaker>(a|aa)+)$")


def test_a_named_format_must_fit(refusal_of, traces_of, sample):
    assert "no trace in the format “chatdev”" in refusal_of(sample("hyperagent.log"), format="chatdev")
    assert traces_of(sample("hyperagent.log"), format="hyperagent")[0].system == "HyperAgent"


def test_a_pattern_also_cuts_a_log_that_looks_like_a_table(traces_of):
    log = "ann | bob | hello\nbob | ann | hi\nann | bob | bye\n"
    [trace] = traces_of(log, turn_pattern=r"^(?P<speaker>\w+) \| (?P<recipient>\w+) \|")
    assert trace.turns[1] == Turn("bob", "hi", recipient="ann")


def test_a_trace_id_in_another_case_or_form_is_the_same_trace(traces_of):
    [trace] = traces_of("trace_id,speaker,text\nCafé,A,1\ncafe\u0301,B,2\nCAFÉ,A,3\n", "t.csv")
    assert (trace.name, len(trace.turns)) == ("Café", 3)
