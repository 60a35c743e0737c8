"""The exploration pages, their figures and the HTML report, without a browser."""

import json
import re

import pytest
from streamlit.testing.v1 import AppTest

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import get_codebook
from masft_core.codebook import Category, Codebook, Mode, dump_codebook
from masft_core.exporting.html_report import html_report
from masft_core.importing.demo import fill_demo
from masft_core.model import Span
from masft_core.reports import cooccurrence
from masft_core.reports.charts.base import percent, rows_figure, unmarked, whole, wrapped
from masft_core.reports.charts.mode_titles import focus_of
from masft_core.reports.comparison.figures import difference_plot, mode_map
from masft_core.reports.distribution.figures import category_bars, mode_bars
from masft_core.reports.evidence import find_evidence
from masft_core.reports.interaction.query import find_exchanges
from masft_core.reports.locations import agent_map, blame_bars, position_map
from masft_core.reports.outcomes import success_bars
from masft_core.reports.registry import run_report
from masft_core.review.storage import save_reviews
from masft_core.runtime.workspace import Workspace
from masft_core.study import rounds
from masft_core.study.codebook_edits import import_codebook
from masft_core.web.frame.url_state import slug
from masft_core.web.http import host
from tests.support import ROOT, add_review, add_trace, finish, masft

MARKUP = '<a href="x">link</a></script>'
PAGES = ["distribution", "cooccurrence", "systems", "compare", "interaction"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("demo"))
    fill_demo(workspace.session(), ROOT / "sample_traces")
    yield workspace
    workspace.close()


def unreviewed(session):
    add_trace(session, "silent", (), system="a")
    add_trace(session, "alone", [("user", "hello")], system="b")


def nothing_found(session):
    for name, outcome in (("a", "success"), ("b", "failure")):
        add_review(session, add_trace(session, name, system=name, outcome=outcome), "annotator-1")


def another_taxonomy(session):
    """One mode, no stages, an empty category, and markup in every name."""
    categories = (Category("H", MARKUP), Category("S", "Salt"))
    codebook = Codebook("Kitchen", categories, (Mode("burnt", "H1", MARKUP, "H", "Too long in the oven."),))
    session.call(import_codebook, dump_codebook(codebook).encode(), "kitchen.toml")
    for name, outcome in ((MARKUP, "success"), ("7", "failure")):
        trace = add_trace(session, name, [(MARKUP, "one"), ("B", "two")], system=name, outcome=outcome)
        review = add_review(session, trace, MARKUP, [("FM-1.1", Span(0, 0, 0, 3))], (MARKUP, 0))
        review.modes_covered, review.labels[0].mode_id, review.labels[0].agent = ("burnt",), "burnt", MARKUP
        session.call(save_reviews, [review])
    assert run_report(session, "distribution", EVERYTHING, {})[["mode", "traces"]].to_numpy().tolist() == [["H1", 2]]


def charts_of_every_tab(workspace, page):
    """The specification of each chart that the page draws."""
    first = run_page(workspace, page)
    apps = [first, *(run_page(workspace, page, tab=slug(tab.label)) for tab in first.tabs[1:])]
    return [chart.proto.spec for app in apps for chart in app.get("plotly_chart")]


@pytest.mark.parametrize(("page", "charts"), list(zip(PAGES, [8, 3, 3, 5, 2], strict=True)))
def test_the_demo_fills_every_tab(demo, page, charts):
    assert len(charts_of_every_tab(demo, page)) == charts


@pytest.mark.parametrize("fill", [unreviewed, nothing_found, another_taxonomy])
def test_sparse_projects_draw_without_error_and_names_stay_text(workspace, fill):
    fill(workspace.session())
    for page in PAGES:
        for spec in charts_of_every_tab(workspace, page):
            # What a click carries is never drawn.
            drawn = json.loads(spec, object_hook=lambda part: part | {"customdata": None})
            assert "<a href" not in json.dumps(drawn)
    assert MARKUP not in html_report(workspace.session(), EVERYTHING, title=MARKUP)


def test_grids_and_differences_name_the_modes_that_were_never_found_and_keep_them_in_their_tables(workspace):
    session = workspace.session()
    for name, modes in (("a", ["FM-1.1", "FM-3.3"]), ("b", ["FM-1.1"])):
        add_review(session, add_trace(session, name, [name], system=name), "annotator-1", modes)
    codebook = session.call(get_codebook)

    def report(name, **options):
        return run_report(session, name, EVERYTHING, options)

    for chart in (
        cooccurrence.pair_map(report("cooccurrence"), codebook, "Count"),
        mode_map(report("distribution", by="system"), report("systems"), codebook, "system"),
        difference_plot(report("compare", by="system", baseline="a"), codebook, "system", ""),
    ):
        assert [name.split()[0] for name in chart.figure.layout.meta["rows"]] == ["FM-1.1", "FM-3.3"]
        assert "FM-2.4" in chart.caption and "FM-2.4" in chart.table.to_csv()


def test_an_estimate_names_the_modes_that_the_sample_lacks(workspace, lead):
    for number in range(3):
        add_trace(lead, f"run {number}", [f"text {number}"])
    for entry in lead.call(rounds.own_queue, lead.call(rounds.read_at_random, EVERYTHING, 2)):
        finish(lead, entry["trace_id"], "FM-1.3")
    app = run_page(workspace, "distribution", tab="estimate")
    [chart] = app.get("plotly_chart")
    assert "FM-1.3" in chart.proto.spec and "FM-1.1" not in chart.proto.spec
    assert any("Not found in the sample" in text.value for text in app.caption)


def test_a_name_breaks_at_an_underscore():
    assert wrapped("tool_errors_explained", 16) == "tool_errors_<br>explained"


def test_nothing_is_drawn_where_nothing_was_found(workspace):
    session = workspace.session()
    add_review(session, add_trace(session, "clean"), "annotator-1")
    for page, query in (("distribution", {}), ("systems", {"tab": "modes"})):
        assert not run_page(workspace, page, **query).get("plotly_chart")


def test_every_cell_leads_to_as_many_traces_as_it_counts(demo):
    session = demo.session()
    codebook = session.call(get_codebook)

    def report(name, **options):
        return run_report(session, name, EVERYTHING, options)

    def cells(chart, count):
        points = chart.figure.data[-1]
        drawn = zip(points.customdata, points.text, points.hovertext, strict=True)
        return [(click, int(re.search(count, f"{text} | {hover}")[1])) for click, text, hover in drawn if click][::5]

    def bars(chart, column):
        return list(zip(chart.figure.data[0].customdata, chart.table[column], strict=True))

    by_system = report("distribution", by="system")
    for marks in [
        bars(mode_bars(report("distribution"), codebook), "traces"),
        bars(category_bars(report("categories"), codebook), "traces"),
        bars(blame_bars(report("blame", by="system"), "system"), "traces"),
        bars(success_bars(report("outcomes", by="system"), "system"), "successes"),
        cells(position_map(report("positions"), codebook), r"· (\d+) of"),
        cells(agent_map(report("agents", by="system"), codebook, "system"), r"^(\d+)"),
        cells(cooccurrence.pair_map(report("cooccurrence"), codebook, "Lift"), r"Both in (\d+)"),
        cells(cooccurrence.order_map(report("order"), codebook), r"In (\d+) of"),
        cells(mode_map(by_system, report("systems"), codebook, "system"), r"· (\d+) of"),
    ]:
        found = [len(session.call(find_evidence, EVERYTHING, focus_of(click)).stops) for click, _ in marks]
        assert found == [count for _, count in marks]
        assert any(found)


def test_a_long_name_keeps_both_ends_on_the_page_and_all_of_it_for_an_image():
    name = f"start {'x' * 80} <end>"
    layout = rows_figure([whole(name)], [""]).layout
    assert re.fullmatch(r"start x+…x+ &lt;end&gt;", layout.yaxis.ticktext[0])
    assert unmarked(layout.meta["rows"][0]) == name


def run_page(workspace, page, **query):
    host.install(host.Host(workspace, "127.0.0.1"))
    try:
        app = AppTest.from_file(str(ROOT / "pages" / f"{page}.py"), default_timeout=120)
        app.query_params.update(query)
        assert not app.run().exception
        return app
    finally:
        host.install(None)


@pytest.mark.parametrize(
    "drawer", ['{"title": "cut', '{"title": "x", "modes": ["FM-9.9"]}', '{"title": "x", "by": "?"}']
)
def test_a_damaged_address_gives_the_default_view_and_says_what_it_ignored(demo, drawer):
    app = run_page(demo, "compare", system="gone", tab="?", by="?", expected="-3", open=drawer)
    assert "gone" in app.toast[0].value and len(app.error) == 1
    assert (app.selectbox(key="at_by").value, app.number_input(key="at_expected").value) == ("config", None)


def test_empty_states_name_their_cause(workspace, monkeypatch):
    monkeypatch.setattr("streamlit.page_link", lambda *_, **__: None)  # A page that runs alone knows no others.
    session = workspace.session()
    for number in range(52):
        trace = add_trace(session, f"run {number}", meta={"seed": str(number)})
        if number < 2:
            add_review(session, trace, "annotator-1")
            add_review(session, trace, f"judge-{number}", source="model")
    assert "more than 50 values, so filter first: seed" in run_page(workspace, "systems").selectbox(key="at_by").help
    assert (
        run_page(workspace, "ask", tab="scores", shared="1").subheader[0].value
        == "The machines have no trace in common"
    )


def test_rounding_never_turns_a_few_into_none_or_most_into_all():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_the_report_command_refuses_an_empty_project_and_writes_nothing(tmp_path):
    done = masft("report", "-o", tmp_path / "report.html", project=tmp_path / "project", expect=1)
    assert "no traces" in done.stderr
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("within", [None, "system"])
def test_the_report_counts_pairs_as_the_page_does_and_says_how(demo, within):
    host.install(host.Host(demo, "127.0.0.1"))
    try:
        page = AppTest.from_file(str(ROOT / "pages/cooccurrence.py"), default_timeout=120).run()
        page.toggle(key="at_within").set_value(bool(within)).run()
    finally:
        host.install(None)
    html = html_report(demo.session(), EVERYTHING, **({"within": within} if within else {}))
    section = html.partition("Failures that come together")[2].partition("<h2>")[0]
    rows = [re.findall(r"<t[dh]>(.*?)</t[dh]>", row) for row in section.split("<tr")[1:]]
    lifts = [row[rows[0].index("lift")] for row in rows[1:]]
    assert lifts == ["" if lift != lift else f"{lift:.3f}" for lift in page.dataframe[0].value["lift"]]
    assert len(lifts) == 91 and ("within each system" if within else "over all traces together") in section


def test_trials_of_one_configuration_get_a_grid_and_no_task_is_set_against_another(demo):
    app = run_page(demo, "compare", system="Helpdesk")
    grid, lines = (json.loads(chart.proto.spec)["data"] for chart in app.get("plotly_chart"))
    assert (app.selectbox(key="at_by").value, grid[0]["text"]) == ("", ["✕", "✓", "✕", "✓"])
    shares = {line["name"]: line["y"] for line in lines if "name" in line}
    assert shares == {"pass^k": pytest.approx([1 / 2, 1 / 6, 0, 0]), "pass@k": pytest.approx([1 / 2, 5 / 6, 1, 1])}


def test_every_arrow_and_agent_leads_to_its_turns(demo):
    session, selection = demo.session(), Selection(systems=("Helpdesk",))
    for row in run_report(session, "traffic", selection, {}).itertuples():
        found = session.call(find_exchanges, selection, row.sender.upper(), row.recipient)
        assert [one.speaker for one in found] == [row.sender] * row.messages
    # Billing makes five calls and answers four times, after being asked four times.
    speakers = [one.speaker for one in session.call(find_exchanges, selection, "Billing")]
    assert (speakers.count("Billing"), speakers.count("Coordinator"), len(speakers)) == (9, 4, 13)
