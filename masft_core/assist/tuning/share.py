"""A question's share of all runs: the judge's own figure, and that corrected by a random sample."""

from dataclasses import dataclass, replace

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.assist.tuning.scores import looking, visible_answers
from masft_core.reports.charts.base import percent
from masft_core.reports.counting.samples import sample_of
from masft_core.reports.counting.scope import scope_of
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.reports.estimate.query import estimate_report, read_samples, sample_cautions
from masft_core.runtime.operations import Context, operation
from masft_core.text.plurals import count

_WIDTHS = (0.2, 0.1, 0.05)


@dataclass(frozen=True)
class QuestionShare:
    answered: int
    flagged: int
    sentences: list[str]
    """The judge's figure, then the corrected one with its cautions."""
    sample: str | None = None
    estimate: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    more_reviews: int | None = None


@operation(lead=True)
def question_share(ctx: Context, selection: Selection, mode_id: str, version_name: str) -> QuestionShare:
    ctx, answers = looking(ctx), visible_answers(ctx, mode_id)
    keys = chosen_by(ctx, selection).table["trace_key"]
    answers = answers[(answers["name"] == version_name) & answers["trace_key"].isin(keys)].drop_duplicates("trace_key")
    answered, flagged = len(answers), int(answers["found"].sum())
    population = scope_of(ctx, selection, "traces").population
    if not answered:
        return QuestionShare(0, 0, [f"{version_name} has answered on none of {population}."])
    raw = f"The judge says yes in {flagged:,} of the {answered:,} that it answered ({percent(flagged / answered)})"
    sentences = [f"{raw}, out of {population}. That is {version_name} alone, uncorrected."]
    for name in read_samples(ctx, selection):
        in_sample = replace(selection, round=name)
        judge = None if sample_of(ctx, name).outside else version_name
        row = _row(ctx, in_sample, mode_id, judge, 1)
        if pd.isna(row["estimate"]):
            continue
        low, high = row["ci_low"], row["ci_high"]
        how = "corrected by" if "judge" in row["method"] else "without the judge, from"
        sentences.append(
            f"The share is {percent(row['estimate'])} of {scope_of(ctx, in_sample, 'estimate').population} (95% "
            f"interval {percent(low)} to {percent(high)}), {how} {count(row['n'], 'review')} of the sample “{name}”."
        )
        more = None
        if width := next((width for width in _WIDTHS if width < high - low), None):
            more = int(_row(ctx, in_sample, mode_id, judge, width)["more_reviews"])
            sentences.append(
                f"About {count(more, 'more review')} would narrow the interval to {width * 100:.0f} points."
            )
        sentences += [*row[["reason"]].dropna(), *sample_cautions(ctx, in_sample)]
        return QuestionShare(answered, flagged, sentences, name, row["estimate"], low, high, more)
    sentences.append(
        "Judges are biased. Only reviews of a random sample can correct this figure, and none covers it yet."
    )
    return QuestionShare(answered, flagged, sentences)


def _row(ctx: Context, selection: Selection, mode_id: str, judge: str | None, width: float) -> pd.Series:
    table = estimate_report(ctx, selection, judge=judge, width=width)
    return table[table["mode"] == ctx.codebook.current(mode_id).code].iloc[0]
