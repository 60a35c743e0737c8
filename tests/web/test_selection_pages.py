"""A figure carries what it counts: on the page, in the command, in the report, and in the traces that it opens."""

import html
import json
import random
import re
from dataclasses import replace

import pytest
from streamlit.testing.v1 import AppTest

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import get_codebook
from masft_core.cli import main
from masft_core.exporting.html_report import html_report
from masft_core.exporting.tables import export_table, to_frame
from masft_core.reports.charts.mode_titles import focus_of
from masft_core.reports.comparison.figures import difference_plot
from masft_core.reports.counting.scope import scope_of, with_counts
from masft_core.reports.estimate.figures import estimate_bars
from masft_core.reports.evidence import find_evidence
from masft_core.reports.findings.query import Written, list_findings, write_finding
from masft_core.reports.outcomes import success_bars
from masft_core.reports.registry import report_cautions, run_report
from masft_core.runtime.workspace import Workspace
from masft_core.search import triage
from masft_core.search.trace_list import progress
from masft_core.study import rounds
from masft_core.web.frame import identity, url_state
from masft_core.web.frame.filters import address_of
from masft_core.web.http import host
from tests.support import ALL_MODES, LEAD, ROOT, add_review, add_trace, finish, mode_id

MODES, FAILURES = ("FM-1.1", "FM-1.3", "FM-2.2"), Selection(outcomes=("failure",))


@pytest.fixture
def open_page(monkeypatch):
    for owner in ("streamlit", "streamlit.delta_generator.DeltaGenerator"):
        monkeypatch.setattr(f"{owner}.page_link", lambda *_, **__: None)  # A page that runs alone knows no others.

    def run(workspace, page, name=LEAD.name, **query):
        host.install(host.Host(workspace, "127.0.0.1"))
        app = AppTest.from_file(str(ROOT / "pages" / f"{page}.py"), default_timeout=120)
        app.session_state[identity._NAME] = name
        app.query_params.update(url_state._as_query(query))
        assert not app.run().exception
        return app

    yield run
    host.install(None)


def add_runs(session, n, seed=1):
    """Their fields by id."""
    chance, runs = random.Random(seed), {}
    for number in range(n):
        meta = {"config": ("before", "after")[number % 2], "task_id": str(chance.randrange(n // 3))}
        if chance.random() < 0.8:
            meta["seed"] = chance.choice("12")
        run = {"system": chance.choice("AB"), "outcome": chance.choice(["failure", "failure", "success"]), "meta": meta}
        runs[add_trace(session, f"run {number}", **run)] = run
    return runs


def drawn(session, name):
    return to_frame(next(export_table(session, "assignments", Selection(round=name)).parts))["trace_id"].tolist()


def paragraphs(report):
    return [html.unescape(text) for text in re.findall(r"<p>(.*?)</p>", report.partition("<body>")[2])]


def opened(session, selection, click):
    return {stop.trace_id for stop in session.call(find_evidence, selection, focus_of(click)).stops}


@pytest.mark.parametrize("seed", range(4))
def test_every_number_opens_its_traces_and_page_command_and_report_agree(tmp_path, open_page, capsys, seed):
    chance, workspace = random.Random(seed), Workspace(tmp_path / "project")
    lead = workspace.session(LEAD)
    runs = add_runs(lead, 36, seed)
    pool = chance.choice([FAILURES, Selection(meta=(("config", ("after",)),))])
    selection, flags = [
        (EVERYTHING, []),
        (Selection(systems=("A",)), ["--system", "A"]),
        (FAILURES, ["--outcome", "failure"]),
        (Selection(meta=(("seed", ("1",)),)), ["--meta", "seed=1"]),
    ][seed]
    selection, flags = replace(selection, source="human", annotator="lead"), [*flags, "--annotator", "lead"]

    def passes(run, wanted):
        lists = [(run["system"], wanted.systems), (run["outcome"], wanted.outcomes)]
        lists += [(run["meta"].get(key), values) for key, values in wanted.meta]
        return all(value in values for value, values in lists if values)

    name = lead.call(rounds.read_at_random, pool, 12)
    sample, tags = set(drawn(lead, name)), {}
    for trace_id in runs:
        add_review(lead, trace_id, "colleague", chance.sample(MODES, 2))
        if trace_id in sample or chance.random() < 0.3:
            tags[trace_id] = chance.sample(MODES, chance.randint(1, 2))
            add_review(lead, trace_id, "lead", tags[trace_id], round=name if trace_id in sample else "")
    selected = {trace_id for trace_id, run in runs.items() if passes(run, selection)}
    population = {trace_id for trace_id in selected if passes(runs[trace_id], pool)}

    views = {"distribution": ("modes", "traces", selected), "estimate": ("estimate", "found", selected & sample)}
    on_page = {}
    for report, (tab, column, counted) in views.items():
        app = open_page(workspace, "distribution", tab=tab, **address_of(selection))
        table = on_page[report] = app.dataframe[0].value.set_index("mode")
        for click in json.loads(app.get("plotly_chart")[0].proto.spec)["data"][0]["customdata"]:
            [mode] = focus_of(click).modes
            expected = {trace_id for trace_id in counted if mode in tags.get(trace_id, ())}
            assert opened(lead, selection, click) == expected
            assert table.loc[mode, [column, "n"]].tolist() == [len(expected), len(counted & tags.keys())]
    [words] = on_page["estimate"]["shares_of"].unique()
    assert words.startswith(f"{len(population)} traces with ")
    assert all(limit in words for limit in [*pool.limits, *selection.limits])

    everything = html_report(lead, selection, sample=name)
    assert words in paragraphs(everything)[0] and f"We analysed {words}." in everything
    for finding in lead.call(list_findings, selection, name).items:
        row = on_page["estimate"].loc[finding.mode.code]
        assert (finding.share, finding.found) == (row["estimate"], row["found"])
        assert f"{row['estimate']:.0%} of {words} (" in everything

    rates = run_report(lead, "outcomes", selection, {"by": "config", "repeat": "seed"})
    clicks = success_bars(rates, "config", "seed").figure.data[0].customdata
    assert [len(opened(lead, selection, click)) for click in clicks] == rates["successes"].tolist()
    workspace.close()

    for report, more in (("distribution", []), ("estimate", ["--round", name])):
        capsys.readouterr()
        assert main(["stats", report, "--json", *flags, *more, "--project", str(tmp_path / "project")]) == 0
        printed, columns = capsys.readouterr(), [views[report][1], "n", "shares_of"]
        rows = [[row[column] for column in columns] for row in json.loads(printed.out)]
        assert rows == on_page[report][columns].to_numpy().tolist() and rows[0][2] in printed.err


def test_a_paired_difference_opens_only_the_runs_that_were_paired(lead):
    runs = {
        (config, task): add_trace(lead, f"{config} {task}", outcome="failure", meta={"config": config, "task_id": task})
        for config, tasks in (("before", "123"), ("after", "124"))
        for task in tasks
    }
    table = run_report(lead, "compare", EVERYTHING, {"by": "config"})
    [click] = difference_plot(table, lead.call(get_codebook), "config", "").figure.data[0].customdata
    assert opened(lead, EVERYTHING, click) == {trace_id for (_, task), trace_id in runs.items() if task in "12"}


def test_the_start_of_a_second_sample_displaces_nothing(workspace, lead, open_page, monkeypatch):
    runs = add_runs(lead, 24)
    first = lead.call(rounds.read_at_random, EVERYTHING, 12)
    for number, trace_id in enumerate(drawn(lead, first)):
        add_review(lead, trace_id, "lead", [MODES[number % 2]], round=first)
    lead.call(write_finding, mode_id("FM-1.1"), Written(title="Ignores the policy", fix="", pinned=[]))
    second = lead.call(rounds.read_at_random, FAILURES, 24)
    again = set(drawn(lead, first)) & set(drawn(lead, second))
    assert again and lead.call(progress).finished == 12
    add_review(lead, next(each for each in drawn(lead, second) if each not in again), "lead", ["FM-2.2"], round=second)
    assert lead.call(progress).finished == 13

    failed = f"{sum(run['outcome'] == 'failure' for run in runs.values())} traces with outcome failure"
    usual, asked = (lead.call(list_findings, EVERYTHING, name) for name in (None, second))
    assert [(one.found, one.n) for one in usual.items] == [(6, 12), (6, 12)]
    assert [(one.title, one.found, one.n) for one in asked.items[1:]] == [("Ignores the policy", 0, 1)]
    assert (usual.scope.population, asked.scope.population) == ("24 traces", failed)
    assert failed in paragraphs(html_report(lead, EVERYTHING, sample=second))[0]

    links = []
    monkeypatch.setattr(url_state, "go", lambda page, **values: links.append(url_state.filters() | values))
    home = open_page(workspace, "home", outcome="success")
    home.button(key=f"traces_{mode_id('FM-1.1')}").click().run()
    assert "outcome" not in links[0]
    assert any(text.value.startswith("6 traces.") for text in open_page(workspace, "distribution", **links[0]).caption)


def test_a_round_that_noted_no_filter_is_described_by_what_its_traces_share(workspace, lead):
    failed = sum(run["outcome"] == "failure" for run in add_runs(lead, 12).values())
    name = lead.call(rounds.read_at_random, FAILURES, 3)
    with workspace.store.labels.transaction() as tx:
        design = json.loads(tx.value("SELECT design FROM rounds"))
        del design["limits"]
        tx.update("rounds", {"design": json.dumps(design)}, "true")
    table = with_counts(run_report(lead, "estimate", Selection(round=name), {}))
    assert table["counts"].iloc[0].startswith(f"Estimated for {failed} traces with outcome failure, from")


def test_a_mode_that_was_rechecked_in_one_trace_shows_its_n_and_does_not_lead(lead):
    add_runs(lead, 9)
    name, others = lead.call(rounds.read_at_random, EVERYTHING, 6), set(ALL_MODES) - {mode_id("FM-2.2")}
    one, *rest = drawn(lead, name)
    add_review(lead, one, "lead", ["FM-1.1", "FM-2.2"], round=name)
    for trace_id in rest:
        add_review(lead, trace_id, "lead", round=name, modes_covered=tuple(others))
    selection = Selection(round=name)
    table, scope = run_report(lead, "estimate", selection, {}), lead.call(scope_of, selection, "estimate")
    notes = [note.text for note in estimate_bars(table, lead.call(get_codebook), scope).figure.layout.annotations]
    assert notes[0].endswith("1 of 6") and notes[-1].startswith("100%") and notes[-1].endswith("1 of 1")
    assert [one.mode.code for one in lead.call(list_findings, EVERYTHING).items] == ["FM-1.1", "FM-2.2"]


def test_runs_with_a_hit_are_counted_beyond_the_shortened_list(lead, monkeypatch):
    for number in range(6):
        add_trace(lead, f"run {number}", ["Error, Error" if number < 4 else "Fine"], outcome="failure")
    monkeypatch.setattr(triage, "MOST_HITS", 3)
    for kind in ("literal", "regex", "fuzzy"):
        found = lead.call(triage.triage_hits, triage.SearchQuery("Error", kind), EVERYTHING)
        assert (found.is_cut_short, found.outcomes) == (True, {"failure": (4, 6)})


def test_a_column_orders_all_the_traces_and_not_one_page(workspace, lead, open_page, monkeypatch):
    for number in (2, 10, 1, 9):
        add_trace(lead, f"run {number}", meta={"seed": str(number)})
    monkeypatch.setattr("masft_core.web.views.traces.trace_table.ROWS_A_PAGE", 2)
    shown = open_page(workspace, "traces", sort="meta.seed.down").dataframe[0].value
    assert shown["name"].tolist() == ["run 10", "run 9"]


def test_page_and_command_take_the_same_baseline_and_every_configuration(workspace, lead, open_page):
    for config in ("after", "before", "c", "d", "e", "f", ""):
        add_trace(lead, f"run {config}", outcome="success", meta={"config": config} if config else {})
    app = open_page(workspace, "compare")
    table = run_report(lead, "compare", EVERYTHING, {"by": "config"}).query("measure == 'success'")
    expected = [[group, "before"] for group in ("after", "c", "d", "e", "f")]
    for found in (table, app.dataframe[0].value):
        assert found[["group", "baseline"]].to_numpy().tolist() == expected
    assert "Left out, with no value for config: 1 trace." in [text.value for text in app.caption]


def test_a_query_is_answered_again_once_the_data_has_changed(workspace, lead, open_page):
    add_trace(lead, "one")
    app = open_page(workspace, "export", tab="sql", sql="SELECT name FROM traces")
    add_trace(lead, "two")
    assert "**2 rows**" in [text.value for text in app.run().markdown]


def test_an_adjudication_that_a_late_change_made_stale_is_told(lead):
    trace_id = add_trace(lead)
    for name, modes in (("a", ["FM-1.1"]), ("b", [])):
        add_review(lead, trace_id, name, modes)
    finish(lead, trace_id, "FM-1.1", source="adjudicated")
    assert report_cautions(lead, "distribution", EVERYTHING, {}) == []
    add_review(lead, trace_id, "b", ["FM-1.3"])
    for selection in (EVERYTHING, Selection(source="adjudicated")):
        [caution] = report_cautions(lead, "distribution", selection, {})
        assert caution.startswith("On 1 trace a review has changed since its adjudication")
    assert lead.call(list_findings, EVERYTHING).cautions == [caution]
