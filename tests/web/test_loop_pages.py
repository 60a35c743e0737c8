"""Home's findings, groups, and lists of hits, without a browser."""

from dataclasses import replace

import pytest
from streamlit.testing.v1 import AppTest

from masft_core.access import policy
from masft_core.access.traces import get_codebook
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.runtime.operations import Context
from masft_core.web.frame import identity
from masft_core.web.http import host
from tests.study.test_note_groups import noted
from tests.support import ROOT, add_review, add_trace, finish, mode_id


@pytest.fixture
def open_page(workspace, annotator, monkeypatch):
    for owner in ("streamlit", "streamlit.delta_generator.DeltaGenerator"):
        monkeypatch.setattr(f"{owner}.page_link", lambda *_, **__: None)  # A page that runs alone knows no others.
    host.install(host.Host(workspace, "127.0.0.1"))

    def run(page, **query):
        app = AppTest.from_file(str(ROOT / "pages" / f"{page}.py"), default_timeout=120)
        app.session_state[identity._NAME] = annotator.actor.name
        app.query_params.update(query)
        assert not app.run().exception
        return app

    yield run
    host.install(None)


def click(app, label):
    assert not next(button for button in app.button if button.label == label).click().run().exception


def texts(elements):
    return [element.value.replace("\\", "") for element in elements]


def test_a_search_that_matches_only_names_lists_all_those_traces(lead, open_page):
    for number in range(8):
        add_trace(lead, f"{'refund' if number else 'other'} {number}", [f"Text {number}"])
    app = open_page("traces", q="refund")
    assert len(app.dataframe[0].value) == 7 and not app.subheader
    assert "modes" not in app.dataframe[0].value


def test_home_reveals_nothing_until_asked(workspace, lead, annotator, open_page):
    trace_id = add_trace(lead)
    add_review(lead, trace_id, "colleague", ["FM-1.1", "FM-3.3"])
    finish(annotator, trace_id, "FM-1.1")
    for query, revealed in (({}, 0), ({"everyone": "1"}, 1)):
        assert "**100% · FM\\-1\\.1" in " ".join(text.value for text in open_page("home", **query).markdown)
        assert len(policy.visibility_of(Context(workspace.store, annotator.actor)).revealed) == revealed


def test_a_proposed_group_becomes_a_code_in_the_chart(workspace, annotator, open_page):
    noted(workspace.session(replace(annotator.actor, lead=True)))
    app = open_page("codebook", tab="groups")
    assert app.multiselect[0].value == ["tag-0", "tag-1"]
    app.text_input[0].set_value("Invented policy")
    click(app, "Make the group")
    assert [code.name for code in annotator.call(get_codebook).own_codes] == ["Invented policy"]
    app = open_page("distribution", sorted="1", **{"form-the-numbers": "latex"})
    [chart] = app.get("plotly_chart")
    assert "Invented policy" in chart.proto.spec and "3 not checked for it" in chart.proto.spec
    assert "FM-1.1" in chart.proto.spec and "FM-1.2" not in chart.proto.spec
    assert any("never found: " in text and "FM-1.2" in text for text in texts(app.caption))
    assert "FM-1.2" in app.code[0].value
    assert "FM-1.2" in open_page("distribution", empty="1").get("plotly_chart")[0].proto.spec
    assert r"\toprule" in app.code[0].value


def test_all_hits_are_accepted_and_undone_in_one_step_and_the_search_is_saved(lead, annotator, open_page):
    for name in ("one", "two", "refund"):
        add_trace(lead, name, [f"A refund for {name}"])
    app = open_page("traces", q="refund", tag=mode_id("FM-1.1"))
    assert any("name or metadata of **1 trace**" in text.value for text in app.markdown)
    for label, labels in (("Accept all 3", 3), ("Undo", 0)):
        click(app, label)
        assert len(annotator.call(load_labelset).labels) == labels
    click(app, "Save")
    assert "Forget" in [button.label for button in app.button]
