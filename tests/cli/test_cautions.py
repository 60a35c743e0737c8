"""A share that a partial import has made wrong is never given without a word."""

import json
import warnings

import pytest

from masft_core import Project
from masft_core.runtime.session import FolderSession
from tests.support import add_review, add_trace, masft


def test_every_way_to_a_share_says_that_clean_reviews_are_missing(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    for folder in (here, there):
        with FolderSession(folder) as session:
            failed, clean = add_trace(session, "failed"), add_trace(session, "clean")
            if folder == here:
                add_review(session, failed, "annotator-1", ["FM-1.3"])
                add_review(session, clean, "annotator-1", [])
    for table in ("labels", "reviews"):
        Project(here).table(table).to_parquet(tmp_path / f"{table}.parquet")

    with pytest.warns(UserWarning, match="came without the reviews table"):
        Project(there).import_labels(tmp_path / "labels.parquet")
    done = masft("stats", "distribution", "--json", project=there)
    assert "1 review was imported without the reviews table" in done.stderr and json.loads(done.stdout)
    masft("report", "-o", tmp_path / "report.html", project=there)
    assert "shares are too high" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.warns(UserWarning, match="shares are too high"):
        Project(there).stats("distribution")

    Project(there).import_labels(tmp_path / "reviews.parquet")
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert Project(there).stats("distribution").equals(Project(here).stats("distribution"))
