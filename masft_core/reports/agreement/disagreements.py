"""Where annotators differ, trace by trace."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from masft_core.dataframes import indices_among
from masft_core.reports.agreement.marks import Marks, overlapping, spans_in_parts, split_verdicts
from masft_core.reports.agreement.panels import Panels
from masft_core.reports.counting.population import Population
from masft_core.store.counting import disputes

WEIGHTS = {
    "verdict": 4.0,
    "agent": 4.0,
    "outcome": 4.0,
    "decisive turn": 3.0,
    "place": 2.0,
    "own code": 1.0,
    "extent": 0.5,
}
"""How much each kind of disagreement adds to a trace's score."""


def disagreements(panels: Panels, found: Population) -> pd.DataFrame:
    """A row for each point in dispute, with the `panel`, `kind` and `mode`.

    `verdict`: some find the mode and others do not. `place`: those who find it mark passages that do not all overlap.
    `extent`: their passages overlap but start or end apart. `agent`, `decisive turn`: the primary causes differ.
    `outcome`: those who judge it differ. `own code`: some use one and others do not, and it is no dispute of a verdict.
    """
    parts = [cells_in_dispute(panels, split_verdicts(panels), "verdict")]
    for spans in spans_in_parts(panels, found):
        spans.known &= spans.panels.verdicts == 1
        passages = spans.by_order()
        apart = passages.by_cell(passages.cell[passages.misses > 0]) > 0
        cells = {"place": apart, "extent": passages.disputed & ~apart}
        parts += [cells_in_dispute(spans.panels, disputed, kind) for kind, disputed in cells.items()]
    parts += [
        attributions_in_dispute(panels, disputes.primary_causes(found.counted)),
        _outcomes_in_dispute(panels, disputes.outcomes(found.counted)),
    ]
    return pd.concat([*parts, _own_codes_in_dispute(panels, found, parts[0])], ignore_index=True)


def _outcomes_in_dispute(panels: Panels, reviews: pd.DataFrame) -> pd.DataFrame:
    position = panels.position(reviews["review_id"])
    answers = reviews["outcome"][position >= 0].groupby(panels.panel[position[position >= 0]]).nunique()
    return pd.DataFrame({"panel": answers.index[answers > 1].astype(int), "kind": "outcome", "mode": ""})


def _own_codes_in_dispute(panels: Panels, found: Population, verdicts: pd.DataFrame) -> pd.DataFrame:
    if not (codes := [own.code for own in found.codebook.own_codes]):
        return verdicts[:0]
    labels = disputes.uses(found.counted, codes)
    uses = pd.DataFrame({"review": panels.position(labels["review_id"]), "code": labels["code"]})
    uses = uses[uses["review"] >= 0].drop_duplicates()
    users = uses.assign(panel=panels.panel[uses["review"]]).groupby(["panel", "code"], as_index=False).size()
    users = users[~pd.MultiIndex.from_frame(users[["panel", "code"]]).isin(verdicts.set_index(["panel", "mode"]).index)]
    split = users.loc[users["size"] < np.bincount(panels.panel)[users["panel"]], "panel"]
    return pd.DataFrame({"panel": split, "kind": "own code", "mode": ""})


def attributions_in_dispute(panels: Panels, attributions: pd.DataFrame) -> pd.DataFrame:
    parts = []
    first, second = panels.couples
    for kind, answers in zip(("agent", "decisive turn"), panels.primary_attributions(attributions), strict=True):
        differ = np.unique(panels.panel[first[np.abs(answers[first] - answers[second]) > 0]])
        parts.append(pd.DataFrame({"panel": differ, "kind": kind, "mode": ""}))
    return pd.concat(parts, ignore_index=True)


def cells_in_dispute(panels: Panels, disputed: np.ndarray, kind: str) -> pd.DataFrame:
    panel, mode = np.nonzero(disputed)
    return pd.DataFrame({"panel": panels.first_panel + panel, "kind": kind, "mode": pd.Index(panels.modes)[mode]})


def ranking(panels: Panels, points: pd.DataFrame) -> pd.DataFrame:
    """A row for each panel: `row`, `round`, `score`, the count of each kind of disagreement, and its `modes`."""
    table = panels.of_first_reviews(["row", "round"])
    panel, kind, mode = (
        points["panel"].to_numpy(),
        indices_among(list(WEIGHTS), points["kind"]),
        indices_among(panels.modes, points["mode"]),
    )
    for number, name in enumerate(WEIGHTS):
        table[name] = np.bincount(panel[kind == number], minlength=len(panels))
    table["score"] = table[list(WEIGHTS)].to_numpy() @ np.array(list(WEIGHTS.values()))
    disputed = np.zeros((len(panels), len(panels.modes)), dtype=bool)
    disputed[panel[mode >= 0], mode[mode >= 0]] = True
    codes = pa.array(panels.modes, pa.string()).take(np.nonzero(disputed)[1])
    lists = pa.ListArray.from_arrays(np.r_[0, disputed.sum(axis=1).cumsum()], codes)
    table["modes"] = pd.array(pc.binary_join(lists, ", "), dtype="str")
    return table


def confusions(marks: Marks) -> pd.DataFrame:
    """Passages to which two annotators gave different modes, with neither giving it the other's mode as well.

    A row for each panel and pair of modes: `panel`, `mode_a`, `mode_b` and the number of `passages`.
    """
    panels, reviews = marks.panels, len(marks.known)
    offset = panels.panel[marks.review] * marks.stride
    order = np.argsort(offset + marks.start, kind="stable")
    one, other = (order[side] for side in overlapping((offset + marks.start)[order], (offset + marks.end)[order]))
    first, second = marks.overlaps
    met = np.r_[first * reviews + marks.review[second], second * reviews + marks.review[first]]
    kept = marks.review[one] != marks.review[other]
    for mark, rival in ((one, marks.review[other]), (other, marks.review[one])):
        kept &= marks.known[rival, marks.mode[mark]] & ~np.isin(mark * reviews + rival, met)
    one, other = one[kept], other[kept]
    in_order = marks.mode[one] < marks.mode[other]
    a, b, codes = np.where(in_order, one, other), np.where(in_order, other, one), pd.Index(panels.modes)
    found = {
        "panel": panels.first_panel + panels.panel[marks.review[a]],
        "mode_a": codes[marks.mode[a]],
        "mode_b": codes[marks.mode[b]],
    }
    # Two annotators against a third is one passage, so count the marks of the side that has fewer.
    sides = pd.DataFrame({**found, "a": a, "b": b}).groupby(list(found)).nunique()
    return sides.min(axis=1).rename("passages").reset_index()


def repeated_blocks(panels: Panels) -> int:
    """The number of traces without spans on which a whole panel's verdicts repeat those on another trace.

    A block is not counted if it finds fewer than two modes, or is so common that chance would repeat it.
    """
    spanless = panels.add_up(panels.has_spans) == 0
    if not spanless.any():
        return 0
    votes = panels.add_up(panels.verdicts == 1)
    chance = np.prod([np.bincount(column)[column] / len(panels) for column in votes.T], axis=0)
    telling = ((votes > 0).sum(axis=1) >= 2) & (chance * len(panels) < 0.5)
    rows = np.c_[panels.rater, np.nan_to_num(panels.verdicts, nan=-1)].astype(np.int32)
    bounds = list(pairwise([*panels.first_review, len(rows)]))
    suspects = np.flatnonzero(telling & spanless)
    blocks = pd.DataFrame(
        {"trace": panels.trace[suspects], "block": [rows[slice(*bounds[p])].tobytes() for p in suspects]}
    )
    blocks = blocks.drop_duplicates()
    return int(blocks["trace"][blocks.duplicated("block", keep=False)].nunique())
