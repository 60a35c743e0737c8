"""People's labels as examples in a judge's prompt."""

from collections.abc import Sequence

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.assist.llm.judge import EXAMPLES_PER_MODE, PromptExample
from masft_core.assist.tuning.held_out import in_second_half
from masft_core.assist.tuning.scores import looking
from masft_core.dataframes import rows_of
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.coverage import IN_VIEW
from masft_core.runtime.operations import OWNER, Context, operation
from masft_core.store.labels import reviews


@operation(lead=True)
def prompt_examples(ctx: Context, mode_ids: Sequence[str], among: Sequence[str] | None = None) -> list[PromptExample]:
    """Adjudicated passages first, then the oldest of the annotators', so that a new label seldom changes a prompt.

    There is one a trace and mode, from one trace more than a prompt shows, since the judged one is left out.
    """
    if not mode_ids:
        return []
    selection = Selection(trace_ids=None if among is None else tuple(among))
    found = load_labelset(Context(ctx.store, OWNER), selection, mode_ids)
    labels = found.labels[found.labels["quote"].fillna("") != ""]
    verdicts = found.verdicts.stack().reindex(pd.MultiIndex.from_frame(labels[["trace_id", "mode"]])).to_numpy()
    is_final = labels["source"] == "adjudicated"
    labels = labels.assign(
        verdict=verdicts,
        is_draft=~is_final,
        is_held=labels["trace_id"].map(in_second_half(ctx)).astype(bool) & (len(mode_ids) == 1),
        made_at=labels["updated_at"].mask(is_final, ""),
    ).sort_values(["is_held", "is_draft", "made_at", "trace_id", "label_id"])
    # An annotator's label on a trace that the actor still owes to a round is hidden from them.
    visible = load_labelset(looking(ctx), selection, ()).counted
    is_allowed = labels["review_id"].isin(found.counted) & (~labels["is_draft"] | labels["review_id"].isin(visible))
    examples = _first(labels[is_allowed & (labels["verdict"] == 1)], is_present=True)
    if len(mode_ids) == 1:
        answered = labels["trace_id"].isin(reviews.with_detail(ctx.store.labels, [IN_VIEW + mode_ids[0]]))
        rejected = labels[answered & (labels["source"] == "model") & (labels["verdict"] == 0)]
        examples += _first(rejected.assign(note=""), is_present=False)
    return examples


def _first(labels: pd.DataFrame, *, is_present: bool) -> list[PromptExample]:
    chosen = labels.drop_duplicates(["trace_id", "mode_id"]).groupby("mode_id").head(EXAMPLES_PER_MODE + 1)
    return [PromptExample(row.trace_id, row.mode_id, row.quote, row.note, is_present) for row in rows_of(chosen)]
