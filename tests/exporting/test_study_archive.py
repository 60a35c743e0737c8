"""A packed study gives a new project the same tables and figures."""

import io
import shutil
import zipfile
from contextlib import closing

import pytest

from masft_core import MasftError, Project
from masft_core.access.selection import EVERYTHING
from masft_core.access.traces import get_parsed_traces
from masft_core.exporting.study_archive.write import study_tables, write_study
from masft_core.importing import demo
from masft_core.importing.traces.files import import_traces
from masft_core.reports.findings.query import write_finding
from masft_core.runtime.operations import Actor
from masft_core.runtime.session import FolderSession
from masft_core.runtime.workspace import Workspace
from masft_core.search import triage
from masft_core.study import codebook_edits, rounds
from masft_core.tables import TABLES
from tests.importing.labels.laptops import export
from tests.support import LEAD, ROOT, add_review, add_trace, apply, change, finish, masft, mode_id


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    workspace = Workspace(folder / "project")
    lead, reader = workspace.session(LEAD), workspace.session(Actor("reader"))
    demo.fill_demo(workspace.session(), ROOT / "sample_traces")
    code = lead.call(codebook_edits.add_mode, "Flattery", "Praise in place of work")
    lead.call(codebook_edits.edit_mode, code, {"category": "FC2"})
    lead.call(codebook_edits.merge_modes, mode_id("FM-2.5"), code)
    pool = rounds.Pool(unused=False)
    lead.call(
        rounds.start_round, "even", rounds.Design(("reader",), 6, pool=pool, stratify_by="outcome", equal_strata=True)
    )
    queue = [entry["trace_id"] for entry in reader.call(rounds.own_queue, "even")]
    for trace_id in queue[:4]:
        finish(reader, trace_id, *["FM-1.3"] * (trace_id < queue[0]), round="even")
    apply(
        reader,
        change(queue[4], "decide", suggestion_id="x1", decision="rejected", reason="no", round="even"),
    )
    search_query = triage.SearchQuery("the", "literal", mode_id("FM-1.3"))
    reader.call(
        triage.reject_hit, search_query, reader.call(triage.triage_hits, search_query, EVERYTHING).candidates[0]
    )
    reader.call(triage.save_search, "Errors", {"q": ["error"]})
    lead.call(write_finding, mode_id("FM-1.3"), {"title": "Loops", "fix": "Stop", "pinned": ["x2"]})
    workspace.close()
    Project(folder / "project").export_study(folder / "study.zip")
    return folder


def everything(folder):
    project = Project(folder)
    tables = {name: project.table(name).to_csv() for name in TABLES}
    figures = [project.stats("estimate", round="even"), *map(project.stats, ("distribution", "agreement", "blame"))]
    with FolderSession(folder) as session:
        rest = {name: table.to_pylist() for name, table in session.call(study_tables)[2].items()}
        readings = session.call(get_parsed_traces, project.table("traces")["trace_id"].tolist())
    return tables, [figure.to_csv() for figure in figures], rest, readings


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_new_project_has_the_same_tables_and_figures_and_a_second_import_adds_nothing(packed, tmp_path):
    masft("import", packed / "study.zip", project=tmp_path / "new")
    shutil.unpack_archive(packed / "study.zip", tmp_path / "unpacked")
    assert set(Project(tmp_path / "new").import_traces(tmp_path / "unpacked")["status"]) == {"already there"}
    expected = everything(packed / "project")
    for ours, theirs in zip(everything(tmp_path / "new"), expected, strict=True):
        assert ours == theirs
    assert all(
        expected[2][name] for name in ("decisions", "rejected_hits", "saved_searches", "findings", "populations")
    )
    masft("check", project=tmp_path / "new")
    assert set(Project(tmp_path / "new").reread()["result"]) == {"left as it was"}


def test_the_card_names_sources_codebook_rule_and_sampling(packed):
    card = zipfile.Path(packed / "study.zip", "README.md").read_text("utf-8")
    for words in (
        "## Sources",
        "| Flattery | Praise in place of work |",
        "a tie is unknown",
        "equally by outcome (seed 1)",
    ):
        assert words in card


@pytest.mark.filterwarnings("ignore:.*study")
def test_a_study_that_does_not_fit_is_refused_before_anything_is_stored(packed, tmp_path):
    with FolderSession(tmp_path / "other") as session:
        session.call(codebook_edits.retire_mode, mode_id("FM-1.1"))
    shutil.unpack_archive(packed / "study.zip", tmp_path / "study")
    (tmp_path / "study" / "turns.parquet").write_bytes(b"cut off")
    for name, path, cause in (
        ("other", packed / "study.zip", "another history"),
        ("new", tmp_path / "study", "damaged"),
    ):
        [row] = Project(tmp_path / name).import_traces(path).itertuples()
        assert row.status == "refused" and cause in row.detail and Project(tmp_path / name).table("traces").empty


def test_nobody_packs_what_is_hidden_from_them(lead, annotator):
    add_trace(lead)
    lead.call(rounds.start_round, "pilot", rounds.Design(("lead",), 1))
    for session, message in ((annotator, "Only a study lead"), (lead, "would not be whole")):
        with pytest.raises(MasftError, match=message):
            write_study(session, io.BytesIO())


def test_a_study_in_the_first_layout_still_opens(tmp_path):
    """People keep such files, so this one is never made anew."""
    project = Project(tmp_path)
    project.import_traces(ROOT / "tests" / "exporting" / "study-layout-1.zip")
    row = project.stats("estimate", round="pilot").set_index("mode").loc["FM-1.3"]
    assert (row["estimate"], row["population"], project.table("labels")["quote"].item()) == (0.5, 4, "one")


def test_a_merge_of_two_modes_can_be_undone_after_the_study_has_moved(workspace, tmp_path):
    old, merged = workspace.session(), mode_id("FM-3.2")
    trace_id = add_trace(old)
    add_review(old, trace_id, "ann", ["FM-3.2"])
    add_review(old, trace_id, "bob", ["FM-3.3"], unsure=(merged,))
    add_review(old, trace_id, "cy", modes_covered=(merged,))
    apart = export(workspace)
    old.call(codebook_edits.merge_modes, merged, mode_id("FM-3.3"))
    with (tmp_path / "study.zip").open("wb") as file:
        write_study(old, file)
    with closing(Workspace(tmp_path / "new")) as new:
        import_traces(new.session(), [tmp_path / "study.zip"])
        assert export(new) == export(workspace) != apart
        new.session().call(codebook_edits.restore_mode, merged)
        assert export(new) == apart
