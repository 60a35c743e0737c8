"""From notes to a group, to a mode, to a finding."""

from masft_core.access.selection import EVERYTHING
from masft_core.access.traces import get_codebook
from masft_core.exporting.html_report import html_report
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.evidence import Focus, find_evidence
from masft_core.reports.findings.query import Written, list_findings, write_finding
from masft_core.reports.registry import run_report
from masft_core.review.editing import apply_changes
from masft_core.study import codebook_edits, rounds
from masft_core.study.note_groups import alike, make_group, sortable
from masft_core.study.recheck import to_recheck
from tests.support import add_trace, apply, change, finish, label_change, mode_id

NOTES = ["invents a refund policy", "the refund policy is invented", "loops on the seat map"]


def noted(session):
    ids = [add_trace(session, f"run {n}", [f"secret passage {n}"]) for n in range(len(NOTES))]
    for trace_id, note in zip(ids, NOTES, strict=True):
        tag = label_change(trace_id, "FM-1.1", (0, 0, 0, 16), label_id=f"tag-{ids.index(trace_id)}")
        tag["label"] |= {"note": note, "agent": "A"}
        apply(session, tag)
        finish(session, trace_id)
    return ids


def test_texts_that_share_telling_words_are_proposed_together():
    assert alike([*NOTES, "", "the agent is rude to the user", "seat map loop"]) == [[0, 1], [2, 5]]
    assert alike(["alone"]) == []


def test_a_group_becomes_a_mode_whose_share_is_right_after_a_recheck(lead):
    ids = noted(lead)
    old = lead.call(codebook_edits.add_mode, "made-up refund policy", "")
    [proposed] = lead.call(sortable).proposed
    assert proposed == [old, "tag-0", "tag-1"]
    assert len(lead.call(make_group, "Invented policy", proposed).labels) == 2
    [code] = lead.call(get_codebook).own_codes
    assert lead.call(get_codebook).current(old) == code and list(lead.call(sortable).notes) == ["tag-2"]

    later = lead.call(codebook_edits.add_mode, "Later", "")
    finished_at = lead.call(load_labelset).reviews["finished_at"].tolist()
    stops = lead.call(to_recheck).stops
    assert ids[2] in [stop.trace_id for stop in stops]
    apply(lead, *(change(stop.trace_id, "cover", mode_id=code.id) for stop in stops))
    lead.call(codebook_edits.edit_mode, code.id, {}, new_category="Policy")
    shares = run_report(lead, "distribution", EVERYTHING, {}).set_index("mode")
    assert shares.loc[["C4.1", "OC-later"], ["traces", "n"]].to_numpy().tolist() == [[2, 3], [0, 0]]
    assert len(lead.call(find_evidence, EVERYTHING, Focus("", modes=("C4.1",))).stops) == 2
    assert [mode.id for mode in lead.call(to_recheck).modes] == [later]
    assert lead.call(load_labelset).reviews["finished_at"].tolist() == finished_at
    [answer] = lead.call(apply_changes, [change(add_trace(lead, "unread"), "cover", mode_id=later)])
    assert "not finished" in answer["error"]


def test_the_report_has_the_findings_and_quotes_only_if_asked(lead, annotator):
    lead.call(rounds.read_at_random, EVERYTHING, len(noted(lead)))
    lead.call(write_finding, mode_id("FM-1.1"), Written(title="<b>Policy</b>", fix="Cite it", pinned=["tag-2"]))
    [finding] = lead.call(list_findings, EVERYTHING).items
    assert (finding.found, finding.n, finding.agents) == (3, 3, {"A": 3})
    plain, quoted = (html_report(lead, EVERYTHING, quotes=quotes) for quotes in (False, True))
    assert "&lt;b&gt;Policy" in plain and "Fix: Cite it" in plain and "secret passage" not in plain
    assert "secret passage 2" in quoted and "secret passage 0" not in quoted
    assert annotator.call(list_findings, EVERYTHING).items == []
