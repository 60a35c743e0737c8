"""Exports, imported into a project with the same traces."""

import itertools
from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from masft_core.access.selection import Selection
from masft_core.codebook import open_code
from masft_core.exporting.tables import export_table
from masft_core.model import OUTCOMES, SOURCES, STATUSES, Attribution, Label, Review, Span
from masft_core.reports.basis import describe_basis
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.storage import read_reviews, save_reviews
from masft_core.runtime.operations import Actor
from masft_core.runtime.workspace import Workspace
from masft_core.store.labels import codebooks
from masft_core.tables import FILE_FORMATS
from tests.importing.labels.laptops import FOUR, changes, clear, export, load
from tests.support import ALL_MODES, add_review, add_trace, apply, change, finish, label_change, mode_id

TEXTS = ("  =SUM(A1) 👩‍👩‍👧 é\r\nNA\ttab ", "", "'-1\rnull\0_x000D_ <r>x</r>", "long " * 7000)
KIM = Actor("annotator-1")
HUNCH = open_code("Agents' Hunch (v2)")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    opened = [Workspace(tmp_path_factory.mktemp("laptop")) for _ in range(2)]
    ids = [[add_trace(w.session(), name, (*TEXTS, name)) for name in ("one", "two", "three")] for w in opened]
    yield *opened, ids[0]
    for workspace in opened:
        workspace.close()


@pytest.fixture
def laptops(pair):
    """Two projects with the same traces and no labels, and the traces' ids."""
    clear(*pair[:2])
    return pair


def verdicts(workspace, trace_id):
    return workspace.session().call(load_labelset).verdicts.loc[trace_id].dropna().to_dict()


def fill(workspace, ids):
    """Work in the app: spans, an open code, a doubt, a deletion, a change after a reveal, and a clean review."""
    session = workspace.session(KIM)
    add_review(workspace.session(), ids[0], "annotator-2", ["FM-2.2"], ("A", 0), modes_covered=ALL_MODES[:8])
    hunch = change(ids[0], "put_label", label={"label_id": "hunch", "mode_id": HUNCH.id})
    apply(
        session,
        label_change(ids[0], "FM-1.3", (0, 2, 0, 10), "=SUM(A1)", "sum"),
        label_change(ids[0], "FM-1.1", label_id="gone"),
        change(ids[0], "add_open_code", name=HUNCH.name),
        hunch,
        change(ids[0], "set_unsure", mode_id=mode_id("FM-3.1"), unsure=True),
        change(ids[0], "set_review", memo=" -NA\r\n\uffff" + "m" * 70_000, outcome="failure"),
        change(ids[0], "set_attributions", attributions=[{"agent": "B", "turn": 1, "reason": "@late"}]),
        change(ids[0], "set_status", status="finished"),
    )
    session.call(read_reviews, ids[0], reveal=True)
    apply(session, change(ids[0], "delete_label", label_id="gone"), label_change(ids[2], "FM-2.1"))
    finish(session, ids[1])


awkward = st.sampled_from(["", " ", "NA", "null", "007", "1.0", "TRUE", "<r>&</r>", "'=x", "\0end"]) | (
    st.lists(st.sampled_from([*"a,;\"' =-@\t\r\n\0\x1a\x85é😀\u2028\ufeff", "_x000D_", "_x005F_", "x005F_"])).map(
        "".join
    )
)
points = st.integers(0, 3).flatmap(lambda turn: st.tuples(st.just(turn), st.integers(0, len(TEXTS[turn]))))
spans = st.lists(points, min_size=2, max_size=2).map(sorted).map(lambda ends: Span(*ends[0], *ends[1]))
modes = st.sampled_from([*ALL_MODES[:4], HUNCH.id])
scores = st.none() | st.floats(0, 1)
labels = st.builds(
    Label,
    label_id=st.uuids().map(str),
    mode_id=modes,
    span=st.none() | spans,
    agent=st.none() | awkward,
    note=awkward,
    related_turns=st.lists(st.integers(0, 3), max_size=3).map(tuple),
    score=scores,
)
reviews = st.builds(
    Review,
    trace_id=st.integers(0, 2),
    annotator=st.sampled_from(["annotator-1", "NA", '=é, "x"', "007"]),
    source=st.sampled_from(SOURCES),
    round=st.sampled_from(["", "1", "None"]),
    status=st.sampled_from(STATUSES),
    modes_covered=st.just(ALL_MODES) | st.lists(modes, unique=True).map(tuple),
    unsure=st.lists(modes, unique=True, max_size=2).map(tuple),
    has_spans=st.booleans(),
    outcome=st.none() | st.sampled_from(OUTCOMES),
    memo=awkward,
    credit=awkward,
    details=st.dictionaries(st.just("model"), awkward),
    labels=st.lists(labels, max_size=3),
    attributions=st.lists(
        st.builds(Attribution, st.none() | awkward, st.none() | st.integers(0, 3), awkward, score=scores), max_size=2
    ),
)


@pytest.mark.parametrize(
    "file_format",
    [pytest.param(name, marks=() if name in ("csv", "xlsx") else pytest.mark.thorough) for name in FILE_FORMATS],
)
@settings(max_examples=5, phases=[Phase.generate])
@given(made=st.lists(reviews, min_size=2, max_size=8), order=st.permutations(FOUR), together=st.booleans())
def test_any_reviews_survive_in_any_order(pair, file_format, made, order, together):
    here, there, ids = pair
    clear(here, there)
    with here.store.labels.transaction() as tx:
        codebooks.add_open_codes(tx, [HUNCH], "")
    for review in made:
        review.trace_id = ids[review.trace_id]
        for label in review.labels:
            label.quote = label.span and label.span.quote(TEXTS)
        for rank, attribution in enumerate(review.attributions, 1):
            attribution.rank = rank
    here.session().call(save_reviews, made)
    files = export(here, order, file_format)
    for part in [files] if together else [{name: data} for name, data in files.items()]:
        assert not any(report.refused for report in load(there, part))
    assert export(there) == export(here)
    assert changes(load(there, files)) == changes(load(here, files)) == 0


def test_text_that_looks_like_an_xlsx_escape_survives(laptops):
    here, there, ids = laptops
    texts = ["\x1a@\x00\x1ax005F_@ax005F__x000D_é", "_x005F_x000D_", "_x000D\r", "_x005F\x1a", "_x0041_x0041_"]
    for number, text in enumerate(texts):
        add_review(here.session(), ids[0], f"annotator-{number}", blames=(text, 0, text), memo=text)
    assert not any(report.refused for report in load(there, export(here, file_format="xlsx")))
    assert export(there) == export(here)


def test_work_in_the_app_survives_whichever_table_comes_first(laptops):
    here, there, ids = laptops
    fill(here, ids)
    expected, files = export(here), [export(here, file_format=file_format) for file_format in FILE_FORMATS]
    for number, order in enumerate(list(itertools.permutations(FOUR))[3::4]):
        clear(there)
        for table in order:
            load(there, {table: files[number % 4][table]})
        assert export(there) == expected, order
    blind = there.session().call(load_labelset, Selection(before_reveal=True))
    assert "gone" in set(blind.labels["label_id"])


@pytest.mark.parametrize("table", FOUR)
def test_each_table_alone_comes_back_the_same(laptops, table):
    here, there, ids = laptops
    fill(here, ids)
    load(there, export(here, [table], "csv"))
    assert export(there, [table]) == export(here, [table])
    assert changes(load(here, export(there))) == 0


def test_a_project_without_reviews_exports_and_imports(workspace):
    add_trace(workspace.session())
    for file_format in FILE_FORMATS:
        reports = load(workspace, export(workspace, file_format=file_format))
        assert [(report.rows, report.refused) for report in reports] == [(0, "")] * 4


def test_labels_alone_invent_no_verdict(laptops):
    here, there, ids = laptops
    fill(here, ids)
    [report] = load(there, export(here, ["labels"]))
    assert verdicts(there, ids[0]) == verdicts(here, ids[0])
    assert "FM-3.1" not in verdicts(there, ids[0])
    assert verdicts(there, ids[1]) == verdicts(there, ids[2]) == {}
    assert any("found nothing" in warning for warning in report.warnings)


def test_reviews_are_unknown_until_their_labels_or_matrix_arrive(laptops):
    here, there, ids = laptops
    fill(here, ids)
    [report] = load(there, export(here, ["reviews"]))
    assert "3 reviews have labels that have not arrived" in report.warnings[0]
    assert verdicts(there, ids[0]) == {}
    assert any("without all their labels" in note for note in export_table(there.session(), "matrix").notes)
    load(there, export(here, ["matrix"]))
    assert export(there, ["matrix", "reviews"]) == export(here, ["matrix", "reviews"])


@pytest.mark.parametrize("rest", ["reviews", "matrix"])
@pytest.mark.parametrize("first", [["labels"], ["attributions", "labels"]])
def test_shares_from_labels_alone_carry_a_caution_until_the_clean_reviews_arrive(laptops, first, rest):
    here, there, ids = laptops
    fill(here, ids)
    for table in first:
        load(there, export(here, [table]))
    [caution] = there.session().call(describe_basis, Selection()).cautions
    assert caution.startswith("2 reviews were imported without the reviews table") and "too high" in caution
    assert caution in export_table(there.session(), "matrix").notes
    load(there, export(here, [rest]))
    load(there, export(here, ["labels"]))
    assert there.session().call(describe_basis, Selection()).cautions == []
    assert verdicts(there, ids[1]) == verdicts(here, ids[1]) != {}


def test_labels_that_follow_their_matrix_carry_no_caution(laptops):
    here, there, ids = laptops
    fill(here, ids)
    for table in ("matrix", "labels"):
        load(there, export(here, [table]))
        assert there.session().call(describe_basis, Selection()).cautions == []


def test_a_whole_export_gives_no_warning(laptops):
    here, there, ids = laptops
    fill(here, ids)
    files = export(here)
    planned = load(there, files, dry_run=True)
    assert there.session().call(load_labelset).reviews.empty
    assert [replace(report, import_number=None) for report in load(there, files)] == planned
    assert [report.warnings for report in planned] == [[]] * 4


def test_a_labels_table_with_rows_missing_gives_no_absent(laptops):
    here, there, ids = laptops
    finish(here.session(KIM), ids[0], "FM-1.1", "FM-1.2")
    load(there, {"labels": export(here)["labels"].splitlines()[0]})
    assert verdicts(there, ids[0]) == {}


@pytest.mark.parametrize("order", [FOUR, FOUR[::-1]])
def test_a_newer_export_wins_and_an_older_one_changes_nothing(laptops, order):
    here, there, ids = laptops
    fill(here, ids)
    old = export(here)
    load(there, old)
    apply(
        here.session(KIM),
        label_change(ids[0], "FM-1.4", (0, 2, 0, 10), "=SUM(A1)", "sum"),
        change(ids[0], "delete_label", label_id="hunch"),
        change(ids[0], "set_review", memo=""),
        change(ids[0], "set_attributions", attributions=[]),
        label_change(ids[1], "FM-3.3"),
    )
    for table, data in export(here, order).items():
        load(there, {table: data})
    assert export(there) == export(here)
    assert changes(load(there, old)) == changes(load(here, old)) == 0


def test_work_on_one_review_on_two_laptops_adds_up(laptops):
    here, there, ids = laptops
    apply(here.session(KIM), label_change(ids[0], "FM-1.1", label_id="first"))
    load(there, export(here))
    apply(there.session(KIM), change(ids[0], "delete_label", label_id="first"), label_change(ids[0], "FM-1.2"))
    finish(here.session(KIM), ids[0], "FM-1.3")
    ours, theirs = export(here, FOUR[:3]), export(there, FOUR[:3])
    load(here, theirs)
    load(there, ours)
    assert export(here) == export(there)
    assert {code for code, value in verdicts(here, ids[0]).items() if value} == {"FM-1.2", "FM-1.3"}


def test_a_machines_later_run_replaces_its_earlier_one(laptops):
    here, there, ids = laptops
    add_review(here.session(), ids[0], "model-a", ["FM-1.1"], source="model", has_spans=False)
    old = export(here)
    load(there, old)
    add_review(here.session(), ids[0], "model-a", ["FM-1.3"], source="model", has_spans=False)
    load(there, export(here))
    load(there, old)
    assert export(there) == export(here)


def test_labels_that_both_projects_read_from_trace_files_meet(laptops):
    here, there, ids = laptops
    for workspace in (here, there):
        add_review(workspace.session(), ids[0], "annotator-1", ["FM-1.1"], ("A", 0), has_spans=False)
    load(there, export(here))
    assert export(there) == export(here)


def test_a_wrong_quote_is_reanchored_or_refused(laptops):
    here, there, ids = laptops
    for trace_id in ids[:2]:
        add_review(here.session(), trace_id, "annotator-1", [("FM-1.1", Span(4, 0, 4, 3))])
    data = (
        export(here)["labels"].replace(b'"quote":"one"', b'"quote":"SUM"').replace(b'"quote":"two"', b'"quote":"long"')
    )
    [report] = load(there, {"labels": data})
    assert "several times" in report.refused
    [label] = there.session().call(load_labelset).labels.to_dict("records")
    assert (label["start_turn"], label["start_offset"], label["quote"]) == (0, 3, "SUM")
    assert verdicts(there, ids[1]) == {}


def test_a_mode_of_another_codebook_is_named_and_never_read_by_its_code(laptops):
    here, there, ids = laptops
    add_review(here.session(), ids[0], "annotator-1", ["FM-1.1", "FM-1.2"])
    data = export(here)["labels"].replace(b"disobey-task", b"flattery").replace(b"Disobey task", b"Flattery of")
    data = data.replace(b'"own_modes":""', b'"own_modes":{"FM-1.1":["flattery","Flattery"]}')
    [report] = load(there, {"labels": data})
    assert "lacks “FM-1.1 Flattery" in report.refused
    assert verdicts(there, ids[0]) == {}
    assert "FM-1.1" not in there.session().call(load_labelset).reviews["modes_covered"][0]


@pytest.mark.parametrize("field", ["before_reveal", "details", "updated_at", "deleted_labels", "status"])
def test_a_damaged_cell_refuses_its_row(laptops, field):
    here, there, ids = laptops
    add_review(here.session(), ids[0], "annotator-1")
    data = export(here)["reviews"].replace(b"}\n", f',"{field}":"{{cut"}}\n'.encode())
    [report] = load(there, {"reviews": data})
    assert report.refused.startswith(f"Line 1: {field}")
    assert not changes([report])


def test_an_edit_to_the_exported_file_is_not_taken_silently(laptops):
    here, _, ids = laptops
    finish(here.session(KIM), ids[0], "FM-1.1")
    [report] = load(here, {"labels": export(here)["labels"].replace(b'"note":""', b'"note":"new"')})
    assert "differs from the same version" in report.warnings[0]
    assert not changes([report])
