import json

import pytest

from masft_core import MasftError, Project
from masft_core.exporting.sql import EXAMPLES, Limits, run_query
from masft_core.model import Span
from masft_core.runtime.session import FolderSession
from masft_core.store.sql.running import tables_in
from masft_core.study import rounds
from masft_core.tables import TABLES
from tests.support import add_review, add_trace, finish, masft


def rows(session, query, **limits):
    return [tuple(row.values()) for row in run_query(session, query, Limits(**limits)).table.to_pylist()]


def test_the_command_and_python_give_the_same_plain_values(tmp_path):
    with FolderSession(tmp_path) as session:
        add_review(session, add_trace(session, "=run"), "a", [("FM-1.3", Span(0, 0, 0, 3))], ("A", 1))
    query = """SELECT name, sum(verdict) AS found, 1.5 AS d, DATE '2026-01-02' AS day, list(mode) AS modes, name
        FROM Verdicts JOIN traces USING (trace_id) WHERE verdict = 1 GROUP BY name; -- done"""
    [row] = json.loads(masft("sql", query, "--json", project=tmp_path).stdout)
    assert list(row.values()) == ["=run", 1, 1.5, "2026-01-02", ["FM-1.3"], "=run"]
    assert Project(tmp_path).sql(query)["found"].tolist() == [1]
    masft("sql", query, "-o", tmp_path / "out.csv", project=tmp_path)
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "'=run,1,1.5,2026-01-02,FM-1.3,'=run"


def test_the_worked_questions_run_and_so_do_pivot_and_show(lead):
    add_review(lead, add_trace(lead), "a", ["FM-1.3"], ("A", 1))
    found = [rows(lead, query) for query in EXAMPLES.values()]
    assert found[0][0] == ("System", "FM-1.3", 1, 1.0) and found[-1][0][1:] == (1, "B", "", "four five six")
    assert rows(lead, "PIVOT (SELECT system, outcome FROM traces) ON outcome") == [("System", 1)]
    assert {name for (name,) in rows(lead, "SHOW TABLES")} == set(TABLES)


def test_only_tables_that_are_read_are_made():
    assert tables_in("SELECT count(*) AS turns, 'labels' FROM TRACES ORDER BY turns", TABLES) == ["traces"]


def test_a_blind_annotator_finds_no_trace_of_other_labels(lead, annotator):
    trace = add_trace(lead)
    lead.call(rounds.start_round, "pilot", rounds.Design(("annotator-1", "colleague"), 1))
    add_review(lead, trace, "colleague", ["FM-1.1"], ("A", 0), round="pilot")
    parts = [
        f"(SELECT count(*) FROM {name})" for name in ("labels", "reviews", "matrix", "attributions", "assignments")
    ]
    query = f"SELECT {', '.join(parts)}, (SELECT count(verdict) FROM verdicts)"
    assert rows(annotator, query) == [(0, 0, 0, 0, 1, 0)]
    finish(annotator, trace, "FM-1.1", round="pilot")
    assert rows(annotator, query) == [(2, 2, 2, 1, 1, 14)]
    assert rows(lead, "SELECT annotator FROM reviews WHERE revealed_at NOTNULL") == [("annotator-1",)]


@pytest.mark.parametrize(
    ("query", "limits", "message"),
    [
        ("COPY (SELECT 1) TO '{folder}/out.csv'", {}, "Only a query that reads"),
        ("DROP VIEW labels; SELECT 1", {}, "exactly one query"),
        ("FROM read_text('{folder}/secret.txt')", {}, "no file"),
        ("LOAD httpfs", {}, "Only a query that reads"),
        ("FROM history", {}, "history does not exist"),
        ("FROM query_table('lab' || 'els')", {}, "after FROM"),
        ("FROM range(11)", {"rows": 10}, "limit of 10 rows"),
        ("SELECT sum(hash(range)) FROM range(1e12::BIGINT)", {"seconds": 1}, "time limit of 1 s"),
        ("SELECT list(range) FROM range(1e9::BIGINT)", {"memory": 300_000_000}, "memory limit of 300 MB"),
    ],
)
def test_what_is_refused_says_why(lead, tmp_path, query, limits, message):
    (tmp_path / "secret.txt").write_text("secret")
    with pytest.raises(MasftError, match=message):
        rows(lead, query.format(folder=tmp_path), **limits)
    assert not (tmp_path / "out.csv").exists()
