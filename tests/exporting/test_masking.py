"""No secret leaves in what is made for others, and what is masked still imports."""

import io
import json
import zipfile

import pyarrow.parquet as pq
import pytest

from masft_core import Project
from masft_core.access.selection import EVERYTHING
from masft_core.access.traces import set_deleted
from masft_core.exporting.study_archive.data_card import data_card
from masft_core.exporting.study_archive.source_names import public_name, public_names, public_trace_name
from masft_core.exporting.study_archive.write import write_study
from masft_core.search import triage
from tests.masking.made_up import keys
from tests.support import add_trace, masft, mode_id

KEY, PASSWORD, TOKEN = keys()["Anthropic"], "Tr0ub4dor" + "&3x", "f00d" + "7c1e9b2a44d1"
EMAIL = "mia.li@example.org"
RUNS = [
    {
        "name": "later",
        "task": f"Use {PASSWORD} for {EMAIL}.",
        "outcome": "failure",
        "turns": [{"speaker": "A", "text": f"👧 I type {PASSWORD} and {TOKEN}."}, {"speaker": EMAIL, "text": "No."}],
    },
    {
        "name": "deploy",
        "meta": {"api_token": TOKEN},
        "turns": [
            {"speaker": "A", "kind": "tool_call", "text": f'login({{"password": "{PASSWORD}"}})'},
            {"speaker": "A", "text": f"I paste {KEY} into the page."},
        ],
    },
]
LABELS = f"""trace,annotator,mode,quote,note
later,a1,FM-1.1,I type {PASSWORD[:4]},It is {PASSWORD}
deploy,a1,FM-1.3,{KEY[-5:]} into the page,It ends in {KEY[-12:]}
"""
SECRETS = (KEY[-5:], KEY[20:30], PASSWORD[:4], TOKEN)


def everything_in(study):
    with zipfile.ZipFile(study) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    tables = [pq.read_table(io.BytesIO(data)).to_pylist() for name, data in files.items() if name.endswith(".parquet")]
    return str(tables) + files["README.md"].decode()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    (folder / "runs.jsonl").write_text("\n".join(map(json.dumps, RUNS)))
    (folder / "labels.csv").write_text(LABELS, "utf-8")
    project = Project(folder / "project")
    project.import_traces(folder / "runs.jsonl")
    with pytest.warns(UserWarning, match="what is present"):
        project.import_labels(folder / "labels.csv")
    return project


@pytest.mark.parametrize("mask", [True, ["emails", r"\d"]])
def test_a_masked_study_holds_no_secret_and_imports_whole(project, tmp_path, mask):
    project.export_study(tmp_path / "study.zip", mask=mask)
    text = everything_in(tmp_path / "study.zip")
    assert not [secret for secret in (*SECRETS, str(project.path.parent)) if secret in text]
    assert "Masked: 3 secrets" in text and (EMAIL in text) == ("1 email address remains" in text) == (mask is True)
    copy = Project(tmp_path / "copy")
    copy.import_traces(tmp_path / "study.zip")
    columns = ["label_id", "trace_id", "mode", "start_turn", "start_offset", "end_turn", "end_offset"]
    assert copy.table("labels")[columns].equals(project.table("labels")[columns]) and len(copy.table("labels")) == 2
    assert copy.table("turns")["text"].str.len().equals(project.table("turns")["text"].str.len())
    masft("check", project=copy.path)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_masked_study_that_comes_home_changes_nothing(project, tmp_path):
    before = [project.table(name).to_csv() for name in ("traces", "turns", "labels", "reviews")]
    project.export_study(tmp_path / "study.zip")
    project.import_traces(tmp_path / "study.zip")
    assert [project.table(name).to_csv() for name in ("traces", "turns", "labels", "reviews")] == before


def test_the_exact_text_is_there_on_request_and_in_the_plain_tables(project, tmp_path):
    masft("export", "study", "--no-mask", "-o", tmp_path / "study.zip", project=project.path)
    text = everything_in(tmp_path / "study.zip")
    assert KEY in text and "Nothing is masked" in text and str(project.path.parent) not in text
    trace_id = project.table("traces")["trace_id"][0]
    assert PASSWORD in project.show(trace_id) and PASSWORD in project.table("labels").to_csv()
    done = masft("export", "labels", "--mask", "secrets", project=project.path)
    masked = done.stdout + project.show(trace_id, mask=True) + project.table("traces", mask=True).to_csv()
    assert not [secret for secret in SECRETS if secret in masked] and "Masked: 2 secrets" in done.stderr


def test_a_deleted_traces_text_is_not_among_the_rejected_hits(lead):
    gone, _ = add_trace(lead, "gone", ["Confidential beans"]), add_trace(lead, "kept")
    query = triage.SearchQuery(r"conf\w+ beans", "regex", mode_id("FM-1.3"))
    lead.call(triage.reject_hit, query, lead.call(triage.triage_hits, query, EVERYTHING).candidates[0])
    lead.call(set_deleted, [gone], True)
    write_study(lead, study := io.BytesIO())
    assert "Confidential" not in everything_in(study)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("runs/a.json", "runs/a.json"),
        ("/home/mia/runs.zip/a.json", "a.json"),
        ("C:\\Users\\mia\\a.json", "a.json"),
        ("../../mia/a.json", "a.json"),
        ("file:///home/mia/a.json", "a.json"),
        ("https://mia:p@ss@example.org/a.json?sig=abc", "https://example.org/a.json"),
    ],
)
def test_a_source_is_named_without_its_machine_or_login(source, shown):
    assert public_name(source) == shown


def test_local_files_keep_only_the_folders_that_tell_them_apart():
    shown = {
        "/home/mia/acme/before/a.json": "before/a.json",
        "/home/mia/acme/after/a.json": "after/a.json",
        "/home/tom/b.json": "b.json",
        "/mnt/c/Users/mia/runs/c.json": "c.json",
        "/mnt/c/data/d.json": "d.json",
        "/srv/e.json": "e.json",
    }
    assert public_names(shown) == shown


def test_a_trace_that_is_named_after_its_address_loses_the_signature():
    source = "https://example.org/a.jsonl?v=1.0&sig=abc.d"
    assert [public_trace_name(name, source) for name in ("a.jsonl?v=1.0&sig=abc #2", "a", "b=1")] == [
        "a.jsonl #2",
        "a",
        "b=1",
    ]


def test_names_stay_text_in_the_data_card(lead):
    add_trace(lead, system="$5 ~~x~~ \x1b[31m https://example.org")
    assert r"| \$5 \~\~x\~\~ �\[31m https\://example.org |" in data_card(lead)


def test_a_column_title_cannot_steer_the_terminal(project):
    assert "\x1b" not in masft("sql", 'SELECT 1 AS "\x1b[31mred"', project=project.path).stdout


def test_the_report_masks_its_quotes_notes_and_groups(project):
    options = {"quotes": True, "by": "api_token"}
    masked, exact = (project.report(**options, mask=mask).partition("<body>")[2] for mask in (True, False))
    assert all(secret in exact for secret in (KEY[-5:], PASSWORD[:4], TOKEN))
    assert not [secret for secret in SECRETS if secret in masked] and "Masked: 3 secrets" in masked
    assert TOKEN not in project.report(by="api_token")
