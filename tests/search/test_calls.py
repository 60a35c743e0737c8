"""The `calls` table and the filters on it."""

import json
import zipfile

import pytest

from masft_core import Project
from masft_core.access.traces import iter_parsed_traces
from masft_core.cli import main
from masft_core.exporting.tables import export_table
from masft_core.runtime.session import FolderSession
from masft_core.store.content import structures
from masft_core.store.database import Database
from masft_core.store.files import CONTENT_FILE
from tests.safety.make_fixture import FIXTURES


@pytest.fixture(scope="module")
def airline(corpus, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("airline") / "project")
    project.import_traces(corpus.parent / "cases" / "airline_4_trials.json.gz")
    return project


def test_the_known_counts(airline):
    calls = airline.table("calls")
    assert (len(calls), calls["error"].sum(), calls["result_turn"].isna().sum()) == (621, 63, 0)
    assert all(isinstance(json.loads(arguments), dict) for arguments in calls["arguments"])
    with FolderSession(airline.path) as session:
        assert sum(len(reading.expected) for reading in iter_parsed_traces(session)) == 200


def test_filters_agree_with_the_table(airline, capsys):
    calls, everything = airline.table("calls"), set(airline.table("traces")["trace_id"])

    def having(rows):
        return set(calls["trace_id"][rows])

    def chosen(**filters):
        return set(airline.table("traces", **filters)["trace_id"])

    tools = ["book_reservation", "cancel_reservation"]
    assert chosen(called=tools) == having(calls["tool"].isin(tools))
    assert chosen(not_called=tools) == everything - having(calls["tool"].isin(tools))
    assert chosen(called="no such tool") == set()
    failed_without = having(calls["error"]) - having(calls["tool"] == "think")
    assert set() < chosen(tool_error=True, not_called="think") == failed_without
    flags = ["--tool-error", "--not-called", "think", "--format", "jsonl", "--project", str(airline.path)]
    assert main(["export", "calls", *flags]) == 0
    assert {json.loads(line)["trace_id"] for line in capsys.readouterr().out.splitlines()} == failed_without


def test_traces_of_the_first_release_are_named_as_such(tmp_path):
    with zipfile.ZipFile(FIXTURES / "labels-1-traces-1.zip") as archive:
        archive.extractall(tmp_path)
    with FolderSession(tmp_path / "project") as session:
        assert export_table(session, "calls").notes[0].startswith("2 traces were stored by an earlier release")


def test_the_turns_alone_give_the_same_calls(airline):
    """So do traces that were stored before their structure was."""
    query = "SELECT * EXCLUDE (arguments) FROM calls ORDER BY ALL"
    with Database(airline.path / CONTENT_FILE) as content, pytest.raises(InterruptedError), content.transaction() as tx:
        stated = tx.rows(query)
        tx.execute("DELETE FROM calls")
        structures.derive(tx)
        assert tx.rows(query) == stated
        raise InterruptedError  # leaves the shared project as it was
