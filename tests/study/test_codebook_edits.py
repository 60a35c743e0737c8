import pandas as pd
import pytest

from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook
from masft_core.codebook import default_codebook, dump_codebook, open_code
from masft_core.errors import MasftError, NotAllowedError
from masft_core.model import Span
from masft_core.reports.agreement.query import agreement_report
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.reports.registry import run_report
from masft_core.store.labels import codebooks
from masft_core.study import codebook_edits as edits
from tests.support import ALL_MODES, add_review, add_trace, apply, change, finish, mode_id

LOOP, RESET = mode_id("FM-1.3"), mode_id("FM-2.1")
OTHER_TAXONOMY = b"""name = "Tools"
[[category]]
code = "T"
name = "Tool use"
[[mode]]
code = "FM-1.3"
name = "Wrong tool"
category = "T"
"""


def verdict(session, code):
    return session.call(load_labelset).verdicts[code].item()


def test_labels_follow_a_rename_a_merge_and_its_undoing(lead):
    add_review(lead, add_trace(lead), "a", ["FM-2.1"])
    lead.call(edits.edit_mode, RESET, {"name": "Starting over", "code": "FM-2.9"})
    assert lead.call(load_labelset).labels["mode"].item() == "FM-2.9"
    lead.call(edits.merge_modes, RESET, LOOP, "Nobody could tell them apart")
    assert (lead.call(load_labelset).labels["mode"].item(), verdict(lead, "FM-1.3")) == ("FM-1.3", 1)
    lead.call(edits.restore_mode, RESET)
    assert (verdict(lead, "FM-2.9"), verdict(lead, "FM-1.3")) == (1, 0)
    assert [entry["summary"] for entry in lead.call(edits.list_versions)[1:]] == [
        "FM-2.9 Starting over: code, name",
        "Nobody could tell them apart",
        "FM-2.9 Starting over: restored",
    ]
    assert lead.call(edits.get_version, 1) == default_codebook()


def test_a_mode_added_later_is_unknown_in_earlier_reviews(lead, annotator):
    trace_id = add_trace(lead)
    finish(annotator, trace_id)
    lead.call(edits.add_mode, "Invented result", "A tool's output is made up.", "FC3")
    assert pd.isna(verdict(lead, "FM-3.4"))
    finish(annotator, trace_id)
    assert verdict(lead, "FM-3.4") == 0


def test_an_open_code_made_while_tagging_can_get_a_category(lead, annotator):
    trace_id = add_trace(lead)
    label = {"label_id": "one", "mode_id": "open:flattery"}
    apply(annotator, change(trace_id, "add_open_code", name="Flattery"), change(trace_id, "put_label", label=label))
    lead.call(edits.edit_mode, "open:flattery", {"memo": "Seen in reviewers only."})
    lead.call(edits.edit_mode, "open:flattery", {"category": "FC2"})
    assert lead.call(load_labelset).labels["mode"].item() == "FM-2.7"
    assert lead.call(get_codebook).find("Flattery").memo == "Seen in reviewers only."


def test_another_taxonomy_loses_no_label_and_reinterprets_none(lead):
    trace_id = add_trace(lead)
    for name in "ab":
        add_review(lead, trace_id, name, [("FM-1.3", Span(0, 0, 0, 3))])
    preview = lead.call(edits.import_codebook, OTHER_TAXONOMY, "tools.toml", dry_run=True)
    assert [difference.change for difference in preview].count("retired") == 14
    assert lead.call(get_codebook).version == 1
    lead.call(edits.import_codebook, OTHER_TAXONOMY, "tools.toml")
    labels = lead.call(load_labelset).labels
    assert set(zip(labels["mode"], labels["mode_name"], strict=True)) == {("FM-1.3 (MASFT v1)", "Step repetition")}
    assert pd.isna(verdict(lead, "FM-1.3"))
    assert set(lead.call(agreement_report)["mode"]) == {"all", "T", "FM-1.3"}
    lead.call(edits.import_codebook, dump_codebook(default_codebook()).encode(), "masft.toml")
    assert verdict(lead, "FM-1.3") == 1


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"name = ", OTHER_TAXONOMY.replace(b'category = "T"', b"")])
def test_a_bad_file_is_refused_by_name(lead, content):
    with pytest.raises(MasftError, match=r"bad\.toml is not a valid codebook"):
        lead.call(edits.import_codebook, content, "bad.toml")


def test_saving_without_a_change_makes_no_version(lead):
    lead.call(edits.edit_mode, LOOP, {"name": "Step repetition "})
    assert len(lead.call(edits.list_versions)) == 1


def test_only_leads_change_the_codebook(annotator):
    for operation, *arguments in [
        (edits.add_mode, "New", "", "FC1"),
        (edits.edit_mode, LOOP, {"name": "Mine"}),
        (edits.merge_modes, LOOP, RESET),
        (edits.retire_mode, LOOP),
        (edits.restore_mode, LOOP),
        (edits.import_codebook, OTHER_TAXONOMY, "tools.toml"),
        (edits.open_flags,),
        (edits.resolve_flag, "any"),
    ]:
        with pytest.raises(NotAllowedError):
            annotator.call(operation, *arguments)


def test_examples_come_from_adjudications_that_one_may_see(lead, annotator):
    trace_id = add_trace(lead)
    add_review(lead, trace_id, "b", [("FM-1.3", Span(1, 0, 1, 4))])
    add_review(lead, trace_id, "lead", [("FM-1.3", Span(0, 4, 0, 7))], source="adjudicated")
    assert annotator.call(edits.mode_examples, LOOP) == ([], 0)
    finish(annotator, trace_id)
    [example], _ = annotator.call(edits.mode_examples, LOOP)
    assert (example["quote"], example["start_turn"]) == ("two", 0)


def test_a_flag_follows_its_mode_until_it_is_resolved(lead):
    apply(lead, change(add_trace(lead), "flag_mode", mode_id=RESET, note="Too close to 1.3", source="adjudicated"))
    lead.call(edits.merge_modes, RESET, LOOP)
    [flag] = lead.call(edits.open_flags)
    assert (flag["mode_id"], flag["note"]) == (LOOP, "Too close to 1.3")
    lead.call(edits.resolve_flag, flag["flag_id"])
    assert lead.call(edits.open_flags) == []


def shares(session, report, column, code):
    row = run_report(session, report, Selection(), {}).set_index(column).loc[code]
    return row["traces"], row["n"]


def test_labels_count_for_a_new_mode_that_their_mode_is_merged_into(lead):
    for number in range(8):
        add_review(lead, add_trace(lead, f"t{number}"), "a", ["FM-2.5"] * (number < 4))
    lead.call(edits.edit_mode, code := lead.call(edits.add_mode, "Deafness", ""), {"category": "FC2"})
    assert shares(lead, "distribution", "mode", "FM-2.7") == (0, 0)
    lead.call(edits.merge_modes, mode_id("FM-2.5"), code)
    assert shares(lead, "distribution", "mode", "FM-2.7") == shares(lead, "categories", "category", "FC2") == (4, 8)


def test_doubt_about_a_merged_mode_does_not_undo_a_label(lead, annotator):
    trace_id, doubted = add_trace(lead), mode_id("FM-3.3")
    apply(annotator, change(trace_id, "set_unsure", mode_id=doubted, unsure=True))
    finish(annotator, trace_id, "FM-3.2")
    lead.call(edits.merge_modes, doubted, mode_id("FM-3.2"))
    assert (verdict(lead, "FM-3.2"), lead.call(load_labelset).reviews["unsure"].item()) == (1, "")
    apply(annotator, change(trace_id, "set_unsure", mode_id=mode_id("FM-3.2"), unsure=True))
    assert pd.isna(verdict(lead, "FM-3.2"))


def tag_by_name(session, trace_id, name):
    label = {"label_id": f"{len(name)}-{name[-1]}", "mode_id": f"new:{name}"}
    apply(session, change(trace_id, "add_open_code", name=name), change(trace_id, "put_label", label=label))


def test_a_page_from_before_a_code_had_a_category_vouches_for_what_it_labels(lead, annotator):
    tag_by_name(annotator, trace_id := add_trace(lead), "Flattery")
    lead.call(edits.edit_mode, "open:flattery", {"category": "FC2"})
    apply(annotator, change(trace_id, "set_status", status="finished", modes=list(ALL_MODES)))
    assert verdict(lead, "FM-2.7") == 1


def test_a_typed_name_means_the_mode_in_use_and_never_a_retired_one(lead, annotator):
    trace_id = add_trace(lead)
    lead.call(edits.retire_mode, lead.call(edits.add_mode, "Flattery", ""))
    for name in ("Task-derailment", "flattery", "Flattery!"):
        tag_by_name(annotator, trace_id, name)
    [code] = lead.call(get_codebook).own_codes
    assert sorted(lead.call(load_labelset).labels["mode"]) == ["FM-2.3", code.code, code.code]
    lead.call(edits.restore_mode, "open:flattery")
    lead.call(edits.merge_modes, code.id, "open:flattery")
    assert lead.call(load_labelset).labels["mode_id"].value_counts()["open:flattery"] == 2


def test_a_namesake_from_an_earlier_release_blocks_no_edit(lead, workspace):
    with workspace.store.labels.transaction() as tx:
        codebooks.add_open_codes(tx, [open_code("Task-derailment")], "a")
    lead.call(edits.edit_mode, mode_id("FM-2.3"), {"definition": "Off course."})
    assert lead.call(get_codebook).find("FM-2.3").definition == "Off course."
