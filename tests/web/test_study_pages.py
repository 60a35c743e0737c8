"""What the pages say and leave out, without a browser."""

import pytest
from streamlit.testing.v1 import AppTest

from masft_core.access import team
from masft_core.access.traces import edit_traces
from masft_core.errors import MasftError
from masft_core.study import rounds
from masft_core.tables import TABLES
from masft_core.web.frame import identity
from masft_core.web.http import host
from tests.importing.labels.test_own_tables import RESTORED
from tests.support import LEAD, ROOT, add_review, add_trace


@pytest.fixture
def open_page(workspace, monkeypatch):
    for owner in ("streamlit", "streamlit.delta_generator.DeltaGenerator"):
        monkeypatch.setattr(f"{owner}.page_link", lambda *_, **__: None)  # A page that runs alone knows no others.
    monkeypatch.setattr(host.Host, "actor", lambda *_: LEAD)
    host.install(host.Host(workspace, "127.0.0.1", public_url="https://study.example"))

    def run(page, **query):
        app = AppTest.from_file(str(ROOT / "pages" / f"{page}.py"), default_timeout=120)
        app.session_state[identity._NAME] = LEAD.name
        app.query_params.update(query)
        assert not app.run().exception
        return app

    yield run
    host.install(None)


def click(app, label):
    assert not next(button for button in app.button if button.label == label).click().run().exception


def said(app):
    return " ".join(text.value for text in (*app.markdown, *app.caption, *app.subheader))


def test_a_second_invitation_is_heard_while_the_first_link_shows(lead, open_page):
    app = open_page("team")
    app.text_input[0].set_value("ann")
    links = []
    for labels in (["Make invitation link"], ["Make invitation link", "Replace their link"]):
        for label in labels:
            click(app, label)
        links += [code.value for code in app.code]
    lead.call(team.revoke, "ann")
    assert not app.run().code
    click(app, "Make invitation link")
    assert len({*links, app.code[0].value}) == 3


def test_a_round_on_an_earlier_rounds_traces_takes_them_all(lead, open_page):
    for number in range(19):
        add_trace(lead, f"run {number}")
    lead.call(rounds.start_round, "pilot", rounds.Design(("ann",), 10))
    app = AppTest.from_string(
        "from masft_core.access.rounds import list_rounds\n"
        "from masft_core.web.frame import shell\n"
        "from masft_core.web.views.study.rounds import new_round\n"
        "new_round(shell.session().call(list_rounds))",
        default_timeout=120,
    ).run()
    assert "9 traces will be drawn" in said(app.multiselect[0].select("ann").run())
    assert "10 traces will be drawn" in said(app.selectbox[0].select("The traces of pilot").run())
    app.number_input(key="round_size").set_value(4)
    assert "4 traces will be drawn" in said(app.selectbox[0].select("All traces").run())


def test_a_search_that_matches_a_name_is_a_match(lead, open_page):
    add_trace(lead, "refund")
    assert "No match" not in said(open_page("traces", q="refund"))
    assert "No match" in said(open_page("traces", q="exchange"))


def test_a_metadata_value_needs_a_key(lead):
    with pytest.raises(MasftError, match="needs a key"):
        lead.call(edit_traces, [add_trace(lead)], meta={"": "baseline"})


def test_export_says_which_tables_can_be_imported_again(lead, open_page):
    add_trace(lead)
    promised = {name for name in TABLES if "Can be imported again" in said(open_page("export", table=name))}
    assert promised == {*RESTORED, "turns"}


def test_what_cannot_apply_to_one_agent_is_left_out(lead, open_page):
    add_trace(lead, turns=[("user", "Do it."), ("A", "I work alone."), ("A", "Done.")])
    app = open_page("interaction")
    assert [metric.label for metric in app.metric] == ["Shape", "Repeated text"]
    assert not app.get("plotly_chart")


def test_a_grid_of_zeros_is_left_out(lead, open_page):
    add_review(lead, add_trace(lead), "ann", ["FM-1.1"])
    app = open_page("cooccurrence")
    assert "No two occur together" in said(app) and not app.get("plotly_chart")
