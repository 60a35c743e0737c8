"""The tables of reviews, labels and attributions, and the matrix. A large study's come a few traces at a time."""

from dataclasses import dataclass, replace

import pandas as pd

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.versions import version_cautions
from masft_core.exporting import merge_columns
from masft_core.reports.counting.cautions import partial_imports
from masft_core.reports.counting.labelsets import LabelSet, load_labelset
from masft_core.reports.counting.population import Population, load_population
from masft_core.reports.counting.verdict_cache import chosen_by, verdict_cache_of
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import queries
from masft_core.store.counting.queries import Counted
from masft_core.tables import OF_THE_REVIEW, TABLES
from masft_core.text.plurals import agree, count

NAMES = ("labels", "matrix", "reviews", "attributions")
ROWS_AT_ONCE = 60_000


@dataclass(frozen=True)
class TablePlan:
    parts: list[Selection]
    rows: int
    notes: list[str]


@operation()
def plan_label_table(ctx: Context, name: str, selection: Selection) -> TablePlan:
    found = load_population(ctx, selection)
    sizes = found.with_ids(queries.sizes(found.counted))
    weight = sizes["reviews"] + sizes["attributions"]
    if name == "labels":
        weight += sizes["labels"]
    groups = sizes["trace_id"].groupby(weight.cumsum() // ROWS_AT_ONCE)
    parts = [replace(selection, trace_ids=tuple(ids.tolist())) for _, ids in groups] if len(groups) > 1 else [selection]
    notes = _notes(name, found, sizes) + partial_imports(found) + version_cautions(ctx, selection)
    if sizes.empty:
        notes.append(_why_empty(ctx, found))
    return TablePlan(parts, int(sizes[name].sum()), notes)


def rows_of_table(ctx: Context, name: str, selection: Selection) -> pd.DataFrame:
    labelset, columns = load_labelset(ctx, selection, None if name == "labels" else ()), list(TABLES[name].columns)
    if name == "matrix":
        return _matrix(labelset)
    reviews = merge_columns.of_reviews(ctx, labelset, name)
    if name == "reviews":
        return reviews[columns]
    rows = labelset.labels if name == "labels" else merge_columns.anchored_causes(ctx, labelset)
    places = pd.Index(reviews["review_id"], dtype=object).get_indexer(rows["review_id"].astype(object))
    repeated = reviews[list(OF_THE_REVIEW)].take(places).set_axis(rows.index)
    # A worksheet keeps 15 digits, and every format must give the same score.
    rows = rows.assign(score=rows["score"].round(12), agent=rows["agent"].mask(rows["agent"] == ""))
    return pd.concat([rows, repeated], axis=1)[columns]


def _matrix(labelset: LabelSet) -> pd.DataFrame:
    codes = [mode.code for mode in labelset.codebook.modes]
    named = labelset.matrix.merge(labelset.traces[["trace_id", "name", "system"]], on="trace_id", how="left")
    # Programs may take every later column for a mode, so the default codebook, which needs no legend, adds none.
    legend = {name: text for name, text in merge_columns.legend(labelset.codebook, set(codes)).items() if text}
    return named[list(TABLES["matrix"].listed)].join(named[codes].astype("Int64")).assign(**legend)


def _notes(name: str, found: Population, sizes: pd.DataFrame) -> list[str]:
    unfinished, pending, notes = int((sizes["reviews"] - sizes["matrix"]).sum()), int(sizes["pending"].sum()), []
    if name == "matrix" and unfinished:
        notes.append(
            f"{count(unfinished, 'unfinished or skipped review')} with {count(pending, 'label')} "
            + agree("{is|are} left out, because the matrix holds finished reviews only. ", unfinished)
            + "The labels table has every label."
        )
    if name == "matrix" and len(sizes) and (unreviewed := len(found.traces) - len(sizes)):
        notes.append(agree("{n} {trace is|traces are} left out, because {it has|they have} no review.", unreviewed))
    if name == "labels" and pending:
        note = (
            "{n} {label belongs to a review that is|labels belong to reviews that are} not finished. "
            "{It is|They are} included (see the status column), but {counts|count} in no figure and {is|are} left out "
            "of the matrix until then."
        )
        notes.append(agree(note, pending))
    if name == "labels" and (clean := int(sizes["clean"].sum())):
        note = "{n} finished {review has|reviews have} no labels, so {it shows|they show} only in reviews and matrix."
        notes.append(agree(note, clean))
    return notes


def _why_empty(ctx: Context, found: Population) -> str:
    if left_out := queries.count_reviews(Counted(verdict_cache_of(ctx), chosen_by(ctx, EVERYTHING).rows)):
        return f"The table is empty, because the filter leaves out {count(left_out, 'review')}."
    return "The table is empty, because there is no review yet" + (" that you may see." if found.hidden_traces else ".")
