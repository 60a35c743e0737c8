"""Code in a message that an executor runs."""

from collections import Counter

from masft_core.formats.pipeline import ReadOptions, read_paths
from masft_core.formats.structure import structure_of
from masft_core.model import Turn
from masft_core.store import schema
from masft_core.store.content import structures
from tests.support import add_trace

CODE = "Let me count.\n```python\nprint(4)\n```"


def calls(*turns):
    found = structure_of([Turn(*turn) for turn in turns]).calls
    return [(c.turn, c.agent, c.tool, c.arguments, c.result_turn, c.error) for c in found]


def test_an_executor_in_a_group_runs_the_latest_code():
    assert calls(
        *(("Coder", CODE), ("Critic", "Run it."), ("Runner", "exitcode: 0 (execution succeeded)\nCode output: 4")),
        *(("Coder", "```sh\nls jars\n```"), ("Runner", "The script ran, then exited with Unix exit code: 2")),
        ("Coder", CODE),
    ) == [(0, "Coder", "python", "print(4)", 2, False), (3, "Coder", "bash", "ls jars", 4, True)]


def test_mathchat_answers_code_without_an_exit_code():
    proxy = "mathproxyagent"
    assert calls(
        *(
            (proxy, CODE),
            ("assistant", CODE),
            (proxy, "4"),
            ("assistant", CODE),
            (proxy, "4\nError: Unknown language."),
        ),
        *(("assistant", CODE), (proxy, "Continue. Please keep solving the problem until you need to query.")),
    ) == [(1, "assistant", "python", "print(4)", 2, False), (3, "assistant", "python", "print(4)", 4, True)]


def test_code_that_nobody_runs_is_no_call():
    assert calls(("Planner", f"Action:\n{CODE}"), ("Coder", CODE), ("Supervisor", "Good.")) == []


def test_hyperagent_s_actions_are_named_by_their_tool():
    action = "Action:\n```python\nopen_file._run(path='a')\n```"
    assert calls(("Planner", "Look."), ("Navigator", action), ("Navigator", action, "message", "Planner")) == [
        (1, "Navigator", "open_file", "open_file._run(path='a')", None, None)
    ]


def test_appworld_s_code_is_named_by_its_api():
    ask, play = "send_message(app_name='radio', message='Play')", "# Not apis.radio.stop()\napis.radio.play()"
    assert calls(
        *(("Supervisor", ask), ("Supervisor", "Play", "message", "Radio"), ("Radio", play)),
        *(("tool", "Execution failed. Traceback:", "tool_result", "Radio"), ("Radio", "No.", "message", "Supervisor")),
    ) == [(0, "Supervisor", "send_message", ask, 4, False), (2, "Radio", "radio.play", play, 3, True)]


def test_every_run_of_code_in_who_and_when_is_a_call(corpus):
    counted, found = Counter(), Counter()
    for result in read_paths([corpus / "who_and_when"], ReadOptions()):
        for trace in (reading.trace for reading in result.readings if reading.trace.system == "CaptainAgent"):
            counted.update("failed" in turn.text[:40] for turn in trace.turns if turn.text.startswith("exitcode: "))
            found.update(call.error for call in trace.structure.calls)
    assert found == counted
    assert found[True] > 0


def test_the_migration_gives_stored_traces_their_calls(lead):
    add_trace(lead, turns=[("Coder", CODE), ("Runner", "exitcode: 1 (execution failed)")])
    content = lead.workspace.store.content
    with content.transaction() as tx:
        tx.execute("DELETE FROM calls")
        for _ in range(2):
            tx.execute("DROP TABLE signals")
            schema.extend_content_again(tx)
    assert content.rows("SELECT turn, tool, result_turn, error FROM calls") == [(0, "python", 1, True)]
    assert structures.with_errors(content)
