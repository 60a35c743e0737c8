"""A code that somebody names counts at once, and moves no other figure."""

import zipfile

import pandas as pd
import pytest

from masft_core import MasftError, Project
from masft_core.access.selection import EVERYTHING
from masft_core.access.traces import get_codebook
from masft_core.reports.basis import describe_basis
from masft_core.reports.findings.query import list_findings
from masft_core.reports.registry import run_report
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from masft_core.study import codebook_edits, proposed_codes, rounds
from masft_core.study.adjudication import adjudication_queue
from masft_core.study.recheck import count_tagged, to_recheck
from tests.safety.make_fixture import FIXTURES
from tests.support import LEAD, add_review, add_trace, apply, change, finish


def tag(session, trace_id, name):
    label = {"label_id": f"{trace_id}-{name}", "mode_id": f"new:{name}"}
    apply(session, change(trace_id, "add_open_code", name=name), change(trace_id, "put_label", label=label))


def share(session, name):
    return run_report(session, "distribution", EVERYTHING, {}).set_index("name").loc[name]


def reviewed(session, n):
    ids = [add_trace(session, f"t{number}") for number in range(n)]
    for trace_id in ids:
        finish(session, trace_id)
    return ids


def test_reviews_cover_a_code_from_its_naming_on_and_no_share_rests_on_its_tags_alone(lead):
    reviewed(lead, 3)
    tag(lead, named := add_trace(lead, "named"), "Flattery")
    finish(lead, named)
    assert share(lead, "Flattery")[["traces", "n", "owed"]].tolist() == [1, 1, 3]
    assert pd.isna(share(lead, "Flattery")["prevalence"])
    finish(lead, add_trace(lead, "later"))
    assert share(lead, "Flattery")[["prevalence", "share_of_failures", "n"]].tolist() == [0.5, 1, 2]
    assert lead.call(describe_basis, EVERYTHING).occurrences == 1
    assert [(each.title, each.owed) for each in lead.call(list_findings, EVERYTHING).items] == [("Flattery", 3)]


def test_one_recheck_covers_all_codes_and_counts_the_tagged_reviews_as_it_passes_them(lead):
    ids = reviewed(lead, 4)
    for trace_id, name in ((ids[0], "Flattery"), (ids[0], "Haste"), (ids[3], "Flattery"), (ids[3], "Haste")):
        tag(lead, trace_id, name)
    recheck = lead.call(to_recheck)
    lead.call(count_tagged)
    assert [stop.trace_id for stop in recheck.stops] == ids[1:3] and share(lead, "Haste")["n"] == 0
    for trace_id, counts in ((ids[1], [1, 2, 2]), (ids[2], [2, 4, 0])):
        apply(lead, *(change(trace_id, "cover", mode_id=mode.id) for mode in recheck.modes))
        assert share(lead, "Haste")[["traces", "n", "owed"]].tolist() == counts
    assert not lead.call(to_recheck).modes


def test_a_recheck_leaves_an_adjudication_settled_unless_it_finds_something(lead, annotator):
    ids = [add_trace(lead, name) for name in ("clean", "found")]
    for trace_id in ids:
        finish(annotator, trace_id)
        add_review(lead, trace_id, "colleague", ["FM-1.1"])
        finish(lead, trace_id, source="adjudicated")
    tag(annotator, ids[1], "Flattery")
    apply(annotator, *(change(trace_id, "cover", mode_id="open:flattery") for trace_id in ids))
    assert lead.call(adjudication_queue).set_index("name")["state"].to_dict() == {"clean": "done", "found": "stale"}
    assert share(lead, "Flattery")[["traces", "n"]].tolist() == [1, 2]


def test_a_teams_round_keeps_the_codebook_that_it_began_with(workspace, lead):
    trace_id, first = add_trace(lead), workspace.session(Actor("a"))
    lead.call(codebook_edits.add_mode, "Earlier", "")
    lead.call(rounds.start_round, "pilot", rounds.Design(("a", "b"), 1))
    tag(first, trace_id, "Flattery")
    finish(first, trace_id)
    assert (share(lead, "Earlier")["n"], share(lead, "Flattery")["n"]) == (1, 0) and not first.call(to_recheck).modes
    lead.call(rounds.end_round, "pilot")
    first.call(count_tagged)
    assert share(lead, "Flattery")["traces"] == 1


def test_a_question_has_a_share_and_stays_out_of_the_totals_of_failures(lead):
    lead.call(codebook_edits.add_mode, "Polite", "Is it polite?", failure=False)
    tag(lead, trace_id := add_trace(lead), "Polite")
    finish(lead, trace_id, "FM-1.1")
    assert share(lead, "Polite")["prevalence"] == 1 and pd.isna(share(lead, "Polite")["share_of_failures"])
    assert share(lead, "Disobey task specification")["share_of_failures"] == 1
    assert lead.call(describe_basis, EVERYTHING).occurrences == 1
    assert [each.mode.code for each in lead.call(list_findings, EVERYTHING).items] == ["FM-1.1"]
    assert len(lead.call(list_findings, EVERYTHING, also="open:polite").items) == 2


@pytest.mark.filterwarnings("ignore:On 1 trace")
@pytest.mark.parametrize("name", ["labels-1-traces-1.zip", "labels-2-traces-2.zip"])
def test_a_released_projects_own_code_is_unknown_in_its_reviews(name, tmp_path):
    with zipfile.ZipFile(FIXTURES / name) as archive:
        archive.extractall(tmp_path)
    table = Project(tmp_path / "project").stats("distribution").set_index("name")
    assert table.loc["Stale answer", "n"] == 0 and table.loc["Stale answer", "owed"] > 0
    taxonomy = table[table["category"] != ""]
    assert taxonomy["share_of_failures"].sum() == pytest.approx(1)


def test_a_proposed_code_labels_nothing_and_needs_real_quotes(lead):
    seen = {"trace_id": add_trace(lead), "turn": 0, "quote": "four five six", "note": "It counts on."}
    with pytest.raises(MasftError, match="has no passage"):
        lead.call(
            proposed_codes.propose_code, "Counting", "Does it count?", "m", "", [seen | {"quote": "zebra stripes"}]
        )
    for name in ("Counting", "Other"):
        lead.call(proposed_codes.propose_code, name, "Does it count?", "m", "FM-1.3", [seen])
    assert lead.call(proposed_codes.proposed_codes)[0]["sightings"][0]["turn"] == 1
    assert not lead.call(get_codebook).own_codes
    lead.call(proposed_codes.drop_code, "Other")
    lead.call(proposed_codes.accept_code, "Counting", "Counts on")
    [code] = lead.call(get_codebook).own_codes
    assert (code.name, code.definition) == ("Counts on", "Does it count?") and "FM-1.3" in code.memo
    assert lead.call(proposed_codes.proposed_codes) == [] and share(lead, "Counts on")["n"] == 0


@pytest.mark.filterwarnings("ignore")
def test_whether_a_code_is_a_failure_travels_with_its_labels_and_with_a_study(tmp_path):
    here, with_labels, with_study = (Project(tmp_path / name) for name in ("here", "labels", "study"))
    for project in (here, with_labels):
        project.add_traces([{"turns": [{"speaker": "A", "text": "Splendid!"}]}])
    here.add_mode("Polite", "Is it polite?", failure=False)
    workspace, trace_id = Workspace(here.path), with_labels.table("traces")["trace_id"].item()
    for name in ("Polite", "Flattery"):
        tag(workspace.session(LEAD), trace_id, name)
    finish(workspace.session(LEAD), trace_id)
    workspace.close()
    here.export("labels", tmp_path / "labels.csv")
    here.export_study(tmp_path / "study.zip")
    with_labels.import_labels(tmp_path / "labels.csv")
    with_study.import_traces(tmp_path / "study.zip")
    for project in (with_labels, with_study):
        assert project.codebook().set_index("name")["failure"][["Flattery", "Polite"]].tolist() == [True, False]
