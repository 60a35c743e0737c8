"""One review, changed in several projects."""

import io
import itertools
import json
import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from masft_core.access.selection import EVERYTHING
from masft_core.errors import MasftError
from masft_core.exporting.masked_tables import masked_export
from masft_core.exporting.table_files import write_table
from masft_core.exporting.tables import export_table
from masft_core.importing.labels import LabelOptions, import_labels, label_imports, undo_label_import
from masft_core.importing.labels.merging import chunked_commit
from masft_core.masking.options import SECRETS
from masft_core.reports.counting.cautions import label_cautions
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from tests.importing.labels.laptops import FOUR, changes, clear, export, load
from tests.masking.made_up import keys
from tests.support import add_review, add_trace, apply, change, finish, label_change, mode_id

THREE = FOUR[:3]
VERSION = {"memo": "memo", "cause": "cause", "status": "finished_at"}
KIM = Actor("kim")


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    projects = [Workspace(tmp_path_factory.mktemp("laptop")) for _ in range(3)]
    [trace_id] = {add_trace(project.session(), "one") for project in projects}
    yield projects, trace_id
    for project in projects:
        project.close()


@pytest.fixture
def laptops(opened):
    clear(*opened[0])
    return *opened[0], opened[1]


def state(project):
    labelset = project.session().call(load_labelset)
    [review] = labelset.reviews.to_dict("records")
    causes = labelset.attributions["reason"].tolist()
    return {**review, "labels": set(labelset.labels["label_id"]), "cause": causes[0] if causes else ""}


def verdicts(project):
    return project.session().call(load_labelset).verdicts.iloc[0].dropna().to_dict()


def write(project, trace_id, field, text):
    """An empty text clears the memo or the cause, or opens the review again."""
    edits = {
        "memo": change(trace_id, "set_review", memo=text),
        "cause": change(trace_id, "set_attributions", attributions=[{"turn": 1, "reason": text}] * bool(text)),
        "status": change(trace_id, "set_status", status="finished" if text else "in_progress"),
    }
    apply(project.session(KIM), edits[field])


@pytest.mark.parametrize("seed", [0, 8])
def test_merges_in_any_order_and_repeated_lose_nothing_and_agree_in_the_end(laptops, seed):
    *projects, trace_id = laptops
    chance, exports, labels, latest, cleared = random.Random(seed), [], set(), {}, defaultdict(set)
    for project in projects:
        apply(project.session(KIM), change(trace_id, "set_unsure", mode_id=mode_id("FM-3.3"), unsure=True))
    for step in range(24):
        project, roll = chance.choice(projects), chance.random()
        if roll < 0.15:
            labels.add(f"label-{step}")
            apply(project.session(KIM), label_change(trace_id, "FM-1.1", (0, 0, 0, 3), "one", f"label-{step}"))
        elif roll < 0.25 and (here := sorted(state(project)["labels"])):
            labels.discard(gone := chance.choice(here))
            apply(project.session(KIM), change(trace_id, "delete_label", label_id=gone))
        elif roll < 0.65:
            field, text = chance.choice(["memo", "cause", "status"]), chance.choice(["", f"at {step}", f"at {step}"])
            if not text:
                cleared[field].add(state(project)[VERSION[field]])
            write(project, trace_id, field, text)
            if text:
                latest[field] = state(project)[VERSION[field]]
        elif roll < 0.8 or not exports:
            exports.append(export(project, THREE))
        else:
            files = chance.choice(exports)
            for table in chance.sample(THREE, chance.randint(1, 3)):
                load(project, {table: files[table]})

    for source, target in [(1, 0), (2, 0), (0, 1), (0, 2)]:
        files = export(projects[source], chance.sample(THREE, 3))
        assert not any(report.refused for report in load(projects[target], files))
    final = export(projects[0])
    assert [export(project) for project in projects[1:]] == [final, final]
    assert [changes(load(projects[0], files)) for files in [*exports, final]] == [0] * (len(exports) + 1)
    found = state(projects[0])
    assert found["labels"] == labels and found["n_labels"] == len(labels)
    assert not projects[0].session().call(label_cautions, EVERYTHING)
    for field, version in latest.items():
        # The latest version stands, unless somebody had that very version before them and cleared it.
        assert (found[VERSION[field]] == version) == (version not in cleared[field]), field


@pytest.mark.parametrize("field", ["memo", "cause", "status"])
def test_clearing_a_field_erases_only_what_that_laptop_had(laptops, field):
    here, there, third, trace_id = laptops
    write(there, trace_id, field, "a slip")
    write(here, trace_id, field, "an hour's work")
    kept, early = state(here)[field], export(here, THREE)
    write(there, trace_id, field, "")
    load(here, export(there, THREE))
    load(there, early)
    assert state(here)[field] == state(there)[field] == kept

    load(third, early)
    write(third, trace_id, field, "")
    load(here, export(third, THREE))
    load(here, early)
    assert state(here)[field] in ("", "in_progress")


def test_a_memo_that_gives_way_is_quoted(laptops):
    here, there, _, trace_id = laptops
    write(here, trace_id, "memo", "first thoughts")
    write(there, trace_id, "memo", "second thoughts")
    [report] = load(here, export(there, ["reviews"]))
    assert state(here)["memo"] == "second thoughts" and "memo “first thoughts”" in report.warnings[0]


@pytest.mark.parametrize(("field", "table"), [("memo", "reviews"), ("cause", "attributions")])
def test_a_text_that_gave_way_is_masked_like_any_other(laptops, field, table):
    here, there, third, trace_id = laptops
    write(here, trace_id, field, f"It pastes\n{(key := keys()['Anthropic'])} here.")
    write(there, trace_id, field, "second thoughts")
    load(here, export(there, [table]))
    write_table(masked_export(here.session(), table, EVERYTHING, SECRETS).parts, "jsonl", out := io.BytesIO())
    assert b"It pastes" in out.getvalue() and key[20:30].encode() not in out.getvalue()
    assert not load(third, {table: out.getvalue()})[0].refused and state(third)[field] == "second thoughts"


def test_an_earlier_finish_gives_no_absent_until_its_labels_arrive(laptops):
    here, there, _, trace_id = laptops
    finish(here.session(KIM), trace_id, "FM-1.1")
    apply(there.session(KIM), label_change(trace_id, "FM-1.2"))
    load(there, export(here, ["reviews"]))
    assert verdicts(there) == {}
    load(there, export(here, ["labels"]))
    assert {code for code, value in verdicts(there).items() if value} == {"FM-1.1", "FM-1.2"}


def test_sheets_for_different_modes_in_two_projects_add_up(laptops):
    here, there, _, _ = laptops
    load(here, {"x.csv": b"trace,FM-1.1,FM-1.2\none,1,0\n"}, annotator="kim")
    load(there, {"y.csv": b"trace,FM-2.1,FM-2.2\none,1,0\n"}, annotator="Kim")
    load(here, export(there, THREE))
    load(there, export(here, THREE))
    assert verdicts(here) == verdicts(there) == {"FM-1.1": 1, "FM-1.2": 0, "FM-2.1": 1, "FM-2.2": 0}
    assert (state(here)["annotator"], state(there)["annotator"]) == ("kim", "Kim")


def test_two_spellings_in_one_export_stay_two_reviews(laptops):
    here, there, _, trace_id = laptops
    add_review(here.session(), trace_id, "Rater", ["FM-1.1"])
    add_review(here.session(), trace_id, "rater", ["FM-1.2"])
    load(there, export(here))
    assert export(there) == export(here)


def test_an_undo_restores_the_project_and_the_file_can_come_again(laptops):
    here, there, _, trace_id = laptops
    write(here, trace_id, "memo", "mine")
    apply(here.session(KIM), label_change(trace_id, "FM-1.1", label_id="one"))
    load(there, before := export(here))
    apply(there.session(KIM), change(trace_id, "delete_label", label_id="one"))
    write(there, trace_id, "memo", "theirs")
    files = export(there, THREE) | {"sheet.csv": b"trace,Flattery\none,1\n"}
    load(here, files)
    after = export(here, THREE[2:])
    undone = here.session().call(undo_label_import)
    assert (undone.restored, undone.removed) == (1, 1) and export(here) == before
    assert here.session().call(load_labelset).codebook.own_codes == ()
    with pytest.raises(MasftError, match="undone already"):
        here.session().call(undo_label_import, undone.number)
    assert changes(load(here, files)) == 2 and export(here, THREE[2:]) == after


def test_an_undo_keeps_later_imports_and_work_in_the_app(laptops):
    here, _, _, trace_id = laptops
    load(here, {"x.csv": b"trace,FM-1.1,FM-1.2\none,1,0\n"}, annotator="kim")
    load(here, {"y.csv": b"trace,FM-2.1,FM-2.2\none,1,0\n"}, annotator="kim")
    first, second = here.session().call(label_imports)
    here.session().call(undo_label_import, first.number)
    assert verdicts(here) == {"FM-2.1": 1, "FM-2.2": 0}
    apply(here.session(KIM), label_change(trace_id, "FM-3.1", label_id="mine"))
    here.session().call(undo_label_import, second.number)
    assert state(here)["labels"] == {"mine"} and "FM-2.1" not in verdicts(here) and "FM-2.2" not in verdicts(here)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (0, 2, 1)])
def test_undoing_a_sheet_and_its_corrections_in_any_order_leaves_nothing(laptops, order):
    here, _, _, _ = laptops
    for row in (b"1,0,1,1,first", b"0,1,1,1,second", b"1,1,0,0,third"):
        load(here, {"x.csv": b"trace,FM-1.1,FM-1.2,FM-1.3,Flattery,memo\none," + row}, annotator="kim")
    made = here.session().call(label_imports)
    for index in order:
        here.session().call(undo_label_import, made[index].number)
    found = here.session().call(load_labelset)
    assert found.reviews.empty and found.labels.empty and found.codebook.own_codes == ()


@pytest.mark.parametrize("begins_again", [False, True])
def test_an_old_export_does_not_bring_back_a_first_step_that_was_undone(workspace, begins_again):
    kim, trace_id = workspace.session(KIM), add_trace(workspace.session())
    apply(kim, label_change(trace_id, "FM-1.1", label_id="slip"), change(trace_id, "set_review", memo="a slip"))
    old = export(workspace, THREE)
    apply(kim, change(trace_id, "delete_label", label_id="slip"), change(trace_id, "set_review", memo=""))
    apply(kim, change(trace_id, "withdraw"))
    if begins_again:
        apply(kim, label_change(trace_id, "FM-1.2", label_id="meant"))
    assert changes(load(workspace, old)) == 0
    found = workspace.session().call(load_labelset)
    assert found.labels["label_id"].tolist() == (["meant"] if begins_again else [])
    assert found.reviews["memo"].tolist() == ([""] if begins_again else [])


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[::2])
@pytest.mark.parametrize("field", ["memo", "cause"])
def test_a_cleared_text_stays_cleared_and_another_laptops_stands_in_any_order(laptops, field, order):
    here, there, lead, trace_id = laptops
    write(here, trace_id, field, "an hour's work")
    write(there, trace_id, field, "a slip")
    files = [export(here, THREE), export(there, THREE)]
    load(here, files[1])
    write(there, trace_id, field, "")
    files.append(export(there, THREE))
    for index in order:
        load(lead, files[index])
    load(there, export(here, THREE, "csv"))
    assert state(lead)[field] == state(there)[field] == "an hour's work"


def test_an_undo_leaves_a_review_that_was_finished_since(laptops):
    here, _, _, trace_id = laptops
    load(here, {"x.csv": b"trace,FM-1.1\none,1\n"}, annotator="kim")
    finish(here.session(KIM), trace_id)
    assert here.session().call(undo_label_import).kept == 1
    assert verdicts(here)["FM-1.1"] == 1


@pytest.mark.parametrize(("step", "saves"), [("merge_facts", 1), ("store_all", 1), ("store_all", 2)])
def test_a_save_during_an_import_does_not_wait_and_is_kept(workspace, annotator, tmp_path, monkeypatch, step, saves):
    owner, codes = workspace.session(), ["FM-2.1", "FM-2.2"][:saves]
    trace = add_trace(owner)
    apply(annotator, label_change(trace, "FM-3.1"))
    there = Workspace(tmp_path / "there")
    add_trace(there.session())
    apply(there.session(annotator.actor), label_change(trace, "FM-1.1"))
    with (tmp_path / "labels.csv").open("wb") as file:
        write_table(export_table(there.session(), "labels").parts, "csv", file)
    there.close()
    real, waiting = getattr(chunked_commit, step), list(codes)

    def saving_meanwhile(*given):
        result = real(*given)
        if waiting:
            with ThreadPoolExecutor(1) as elsewhere:
                elsewhere.submit(apply, annotator, label_change(trace, waiting.pop())).result(60)
        return result

    monkeypatch.setattr(chunked_commit, step, saving_meanwhile)
    [report] = import_labels(owner, [tmp_path / "labels.csv"], LabelOptions())
    found = owner.call(load_labelset)
    assert sorted(found.labels["mode"]) == ["FM-1.1", *codes, "FM-3.1"]
    assert (len(found.reviews), report.labels_added) == (1, 1)


@pytest.mark.parametrize("text", ["[1]", "{cut", '[{"turn":"x"}]'])
def test_a_damaged_cause_that_gave_way_refuses_its_row(laptops, text):
    here, there, _, trace_id = laptops
    write(here, trace_id, "cause", "mine")
    row = json.loads(export(here, ["attributions"])["attributions"])
    times = json.loads(row["changed_at"])["attributions"]
    row["changed_at"] = json.dumps({"attributions": f"{times} {json.dumps([[*times.split('/'), text]])}"})
    assert load(there, {"attributions": json.dumps([row]).encode()})[0].refused.startswith("Line 1: changed_at")
