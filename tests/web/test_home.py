"""Home and the overview that it draws, and signals on the Compare page."""

import time

from streamlit.testing.v1 import AppTest

from masft_core.access.selection import EVERYTHING
from masft_core.access.traces import get_codebook
from masft_core.assist.detectors import choose_detectors
from masft_core.assist.jobs import DETECTING, OfflineRequest
from masft_core.importing.traces.files import import_traces
from masft_core.reports.overview import overview
from masft_core.runtime import jobs
from masft_core.web.http import host
from tests.importing.test_compare_files import BASELINE, VERIFIED, write
from tests.support import ROOT, add_trace


def texts_of(workspace, page, **query):
    host.install(host.Host(workspace, "127.0.0.1"))
    try:
        app = AppTest.from_file(str(ROOT / f"pages/{page}.py"), default_timeout=120)
        app.query_params.update(query)
        app.run()
    finally:
        host.install(None)
    assert not app.exception and not app.error
    return " ".join([*(each.proto.body for each in app.get("html")), *(each.value for each in app.warning)])


def test_the_overview_of_trials_has_the_known_figures(lead, corpus):
    import_traces(lead, [corpus.parent / "cases" / "airline_4_trials.json.gz"])
    found = lead.call(overview)
    values = {each.title: each.value for each in found.headlines}
    assert list(values) == ["Succeeded", "Solved in all 4 trials (pass^4)", "Length"]
    assert (values["Succeeded"], values["Solved in all 4 trials (pass^4)"]) == ("31%", "16%")
    assert found.groups.empty and found.without_detectors == 100


def test_configurations_are_told_apart_and_their_runs_are_no_trials_of_each_other(lead):
    import_traces(lead, [BASELINE, VERIFIED])
    said = "\n".join(lead.call(overview).sentences)
    assert "Solved in all 4 trials (pass^4): 30% (of 20 pairs of a task and a config" in said
    assert "config with_verifier: 82% succeeded (33 of 40 runs" in said
    assert "A call of refund_ride with the wrong amount goes with failure: it is in 11 of 29 failed" in said
    assert "Tokens: " in said and "Time: " in said


def test_what_has_no_data_is_left_out(lead):
    assert lead.call(overview).sentences == ["Counts 0 traces."]
    add_trace(lead)
    assert lead.call(overview).sentences == ["Counts 1 trace.", "Length: 2 turns (of 1 run)."]


def test_a_run_of_the_detectors_whose_results_home_shows_is_no_longer_news(workspace, lead, monkeypatch):
    monkeypatch.setattr("streamlit.delta_generator.DeltaGenerator.page_link", lambda *_, **__: None)
    import_traces(lead, [BASELINE])
    names = tuple(each.name for each in choose_detectors(lead.call(get_codebook)))
    DETECTING.start(lead, "The detectors' run", OfflineRequest(EVERYTHING, names))
    while DETECTING.last(lead).state == "running":
        time.sleep(0.05)
    assert jobs.unseen(lead)
    texts_of(workspace, "home")
    assert not jobs.unseen(lead)


def test_compare_groups_by_source_file_and_shows_signals_as_text(workspace, lead, tmp_path, monkeypatch):
    monkeypatch.setattr("streamlit.delta_generator.DeltaGenerator.page_link", lambda *_, **__: None)
    files = write(tmp_path / "a.jsonl", "1" * 12), write(tmp_path / "b.jsonl", "0" * 12, result="Error: <b>late")
    import_traces(lead, files, relative_to=tmp_path)
    shown = texts_of(workspace, "compare", by="source_file", tab="signals")
    assert "The error “&lt;b&gt;late” is commoner in b.jsonl" in shown
    assert "The error “&lt;b&gt;late” goes with failure" in texts_of(workspace, "home")
