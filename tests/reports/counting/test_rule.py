"""The verdicts that DuckDB keeps, against the rule as release 1 applied it to all labels in NumPy."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from masft_core.access.selection import RULES, Selection
from masft_core.access.traces import get_codebook
from masft_core.model import MACHINE_SOURCES, SOURCES, STATUSES, Label, Review
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.storage import save_reviews, snapshot_of, while_blind
from masft_core.study import codebook_edits
from tests.support import ALL_MODES, add_trace

USED = ALL_MODES[:5]


def some_review(chance, trace_id):
    def content():
        review = Review(trace_id, "", status=chance.choices(STATUSES, [1, 6, 1])[0])
        review.modes_covered = tuple(mode for mode in USED if chance.random() < 0.8)
        review.unsure = tuple(mode for mode in USED if chance.random() < 0.15)
        review.labels = [Label(f"x{chance.getrandbits(60)}", mode) for mode in chance.choices(USED, k=3)]
        return review

    return replace(
        content(),
        annotator=chance.choice("abcd"),
        source=chance.choices(SOURCES, [8, 2, 1, 1])[0],
        round=chance.choice(["", "one", "two"]),
        finished_at=f"2026-01-0{chance.randint(1, 3)}T00:00:00.000000Z",
        before_reveal=snapshot_of(content()) if chance.random() < 0.2 else "",
    )


def by_mode(codebook, id_lists):
    parts = [set(codebook.parts(mode.id)) for mode in codebook.modes]
    return np.array([[not own.isdisjoint(ids) for own in parts] for ids in id_lists], bool).reshape(-1, len(parts))


def in_numpy(codebook, trace_ids, reviews, selection):
    asked = {name: wanted for name in ("round", "source", "annotator") if (wanted := getattr(selection, name))}
    reviews = [one for one in reviews if all(getattr(one, name) == wanted for name, wanted in asked.items())]
    reviews = [while_blind(one) if selection.before_reveal else one for one in reviews]
    machines = MACHINE_SOURCES if asked.keys() <= {"round"} else ()
    reviews = [one for one in reviews if one.status == "finished" and one.source not in machines]
    reviews.sort(key=lambda one: (one.finished_at, one.round, one.source, one.annotator))

    covered = by_mode(codebook, [one.modes_covered for one in reviews])
    present = by_mode(codebook, [{label.mode_id for label in one.labels} - set(one.unsure) for one in reviews])
    states = np.where(covered & (present | ~by_mode(codebook, [one.unsure for one in reviews])), present, np.nan)
    rows = [(one.review_id, trace_ids.index(one.trace_id), one.source, one.annotator) for one in reviews]
    ordered = pd.DataFrame(rows, columns=["review_id", "row", "source", "annotator"]).astype({"row": int})
    is_final = ordered["source"] == "adjudicated"
    finals = ordered[is_final].drop_duplicates("row", keep="last")
    voters = ordered[~is_final].drop_duplicates(["row", "source", "annotator"], keep="last")

    yes, no = np.zeros((2, len(trace_ids), len(codebook.modes)), int)
    votes = states[voters.index]
    np.add.at(yes, voters["row"], votes == 1)
    np.add.at(no, voters["row"], votes == 0)
    disputed = (yes + no > 0) & (yes == no) & (selection.rule == "majority")
    decided = {"majority": yes > no, "any": yes > 0, "all": no == 0}[selection.rule]
    verdicts, settled = np.where((yes + no > 0) & ~disputed, decided, np.nan), np.zeros(yes.shape, bool)
    settled[finals["row"]] = covered[finals.index]
    verdicts[finals["row"]] = np.where(settled[finals["row"]], states[finals.index], verdicts[finals["row"]])
    has_a_say = ~voters["row"].isin(finals["row"]) | (~np.isnan(votes) & ~settled[voters["row"]]).any(axis=1)
    return verdicts, disputed & ~settled, {*finals["review_id"], *voters["review_id"][has_a_say]}


@pytest.mark.parametrize("seed", [0, 1])
def test_verdicts_follow_every_save_and_edit_of_the_codebook(workspace, seed):
    session, chance, stored = workspace.session(), random.Random(seed), {}
    trace_ids = [add_trace(session, f"run {number}") for number in range(12)]
    selections = [Selection(rule=rule) for rule in RULES] + [
        Selection(round="one"),
        Selection(annotator="a"),
        Selection(source="human", before_reveal=True),
    ]
    for step in range(4):
        if step == 2:
            gone, merged, kept = chance.sample(USED, 3)
            session.call(codebook_edits.retire_mode, gone)
            session.call(codebook_edits.merge_modes, merged, kept)
        saved = [some_review(chance, trace_id) for trace_id in chance.choices(chance.sample(trace_ids, 8), k=30)]
        session.call(save_reviews, saved)
        stored |= {review.review_id: review for review in saved}
        for selection in selections:
            found = session.call(load_labelset, selection)
            verdicts, disputed, counted = in_numpy(session.call(get_codebook), trace_ids, stored.values(), selection)
            np.testing.assert_array_equal(found.verdicts, verdicts)
            np.testing.assert_array_equal(found.disputed, disputed)
            assert found.counted == counted
