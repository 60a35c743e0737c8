"""Against the counts in cases/README.md."""

from collections import Counter

import pytest

from masft_core.access.selection import EVERYTHING
from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.structure.expected import compare, only_reads
from masft_core.importing.traces.files import import_traces
from masft_core.model import ExpectedAction, ToolCall
from masft_core.reports.registry import run_report


def test_equal_calls_are_paired_first_and_each_answers_one_action():
    actions = [ExpectedAction("book", text) for text in ('{"seat": 1, "day": 2}', '{"day": 2, "seat": 3}', "{}")]
    calls = [ToolCall(2, "A", "book", '{"seat": 3.0, "day": 2}'), ToolCall(4, "A", "book", '{"seat": 9, "day": 2}')]
    checks, others = compare(actions, [*calls, extra := ToolCall(6, "A", "cancel", "")])
    assert [(one.status, one.call) for one in checks] == [
        ("different", calls[1]),
        ("matched", calls[0]),
        ("missing", None),
    ]
    assert (checks[0].differences, others) == ({"seat": ("1", "9")}, [extra])


def test_a_call_that_went_through_is_paired_before_one_that_failed():
    def paired(tool, tried):
        calls = [ToolCall(2, "A", tool, tried, 3, True), ToolCall(4, "A", tool, '{"seat": 8, "day": 9}', 5, False)]
        [check], _ = compare([ExpectedAction(tool, '{"seat": 1, "day": 2}')], calls)
        return check.status, check.call.turn

    assert paired("book", '{"seat": 1, "day": 3}') == paired("book", '{"seat": 1, "day": 2}') == ("different", 4)
    assert paired("find", '{"seat": 1, "day": 2}') == ("matched", 2)


def test_the_closest_call_is_found_among_thousands():
    actions = [ExpectedAction("book", f'{{"id": {n}, "day": 1}}') for n in range(0, 3000, 10)]
    calls = [ToolCall(n, "A", "book", f'{{"id": {n}, "day": 2}}') for n in range(3000)]
    assert [one.call.turn for one in compare(actions, calls)[0]] == list(range(0, 3000, 10))
    strangers = [ExpectedAction("book", "{}")] * 300
    assert [one.call.turn for one in compare(strangers, calls)[0]] == list(range(300))


def test_a_tool_reads_if_its_first_verb_says_so():
    names = ["get_user_details", "searchFlights", "mcp__db__list_rows", "update_search_index", "bash"]
    assert list(map(only_reads, names)) == [True, True, True, False, False]


def test_the_airline_runs_give_their_known_counts(corpus, lead):
    path = corpus.parent / "cases/airline_4_trials.json.gz"
    [result] = read_paths([path], ReadOptions())
    statuses = Counter(
        one.status for run in result.readings for one in compare(run.expected, run.trace.structure.calls)[0]
    )
    assert (statuses.total(), statuses["matched"]) == (200, 75)
    [run] = [run for run in result.readings if run.trace.name == "airline task 0 trial 0"]
    assert [one.call.turn for one in compare(run.expected, run.trace.structure.calls)[0]] == [28]
    import_traces(lead, [path])
    table = run_report(lead, "reliability", EVERYTHING, {})
    assert table[["k", "tasks"]].to_numpy().tolist() == [[k, 25] for k in (1, 2, 3, 4)]
    assert table["pass_all"].tolist() == pytest.approx([0.310, 0.193, 0.170, 0.160], abs=5e-4)
    assert table["pass_any"].is_monotonic_increasing and table["pass_any"][0] == pytest.approx(0.31)
    assert table.loc[3, ["pass_all_low", "pass_all_high"]].tolist() == pytest.approx([0.064, 0.347], abs=5e-4)
