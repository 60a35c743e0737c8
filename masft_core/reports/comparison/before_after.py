"""Did a change help? The runs before it against those after it, paired by task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from scipy import stats

from masft_core.access.signals import SignalFamily
from masft_core.dataframes import records_of
from masft_core.reports.comparison.statistics import compare, flips
from masft_core.reports.counting.grouping import tasks_of
from masft_core.reports.counting.tallies import SUCCESS, successes
from masft_core.reports.intervals import CONFIDENCE
from masft_core.reports.signals.table import Sides, signal_table

BEFORE, AFTER = "before", "after"


@dataclass(frozen=True)
class BeforeAfter:
    """What `Project.compare` returns. Printing it gives its Markdown."""

    before: dict[str, Any]
    after: dict[str, Any]
    """Each side's `path`, `runs`, `succeeded`, `failed` and `unknown`."""
    success: dict[str, Any]
    """A row of the compare report."""
    tokens: dict[str, Any] | None
    flips: pd.DataFrame
    signals: pd.DataFrame
    notes: list[str]

    @property
    def regression(self) -> bool:
        """Whether success clearly fell."""
        return bool(self.success["clear"] and self.success["difference"] < 0)

    @property
    def could_have_missed(self) -> float | None:
        """The largest drop in the success rate that its interval allows, unless there clearly is one."""
        if self.regression or self.success["ci_low"] is None:
            return None
        return max(0.0, -self.success["ci_low"])

    @property
    def markdown(self) -> str:
        from masft_core.reports.comparison.pull_request import markdown_of

        return markdown_of(self)

    def __str__(self) -> str:
        return self.markdown

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `masft compare --json` prints them."""
        return {
            **{"regression": self.regression, "could_have_missed": self.could_have_missed},
            **{"before": self.before, "after": self.after, "success": self.success, "tokens": self.tokens},
            **{"flips": records_of(self.flips), "signals": records_of(self.signals), "notes": self.notes},
        }


def before_after(
    runs: pd.DataFrame, families: Sequence[SignalFamily], paths: dict[str, str], notes: list[str]
) -> BeforeAfter:
    """`runs` has `trace_key, trace_id, side, outcome, task, meta.task_id, tokens`."""
    sides, tasks = runs["side"].astype(pd.CategoricalDtype([BEFORE, AFTER])), tasks_of(runs)
    succeeded = successes(runs)
    [success] = records_of(compare(succeeded.to_frame(SUCCESS), sides, tasks, BEFORE))
    flipped = flips(succeeded, sides, tasks, runs.set_index("trace_id"), BEFORE)
    flipped = flipped.drop(columns=["group", "baseline", "trace_id"]).sort_values("difference", kind="stable")
    runs = runs.assign(task=tasks)
    return BeforeAfter(
        _side(runs[sides == BEFORE], paths[BEFORE]),
        _side(runs[sides == AFTER], paths[AFTER]),
        success,
        _tokens(runs.dropna(subset="tokens")),
        flipped.reset_index(drop=True),
        signal_table(families, runs, Sides(sides, AFTER, BEFORE)),
        notes,
    )


def _side(runs: pd.DataFrame, path: str) -> dict[str, Any]:
    counted = {"succeeded": "success", "failed": "failure", "unknown": "unknown"}
    return {"path": path, "runs": len(runs)} | {
        name: int((runs["outcome"] == each).sum()) for name, each in counted.items()
    }


def _tokens(runs: pd.DataFrame) -> dict[str, Any] | None:
    """The mean of a run, with each task counted once. As for success, pairing must leave most of the tasks."""
    by_task = runs.pivot_table("tokens", "task", "side", observed=True).reindex(columns=[BEFORE, AFTER])
    if not by_task.count().all():
        return None
    both = by_task.dropna()
    is_paired = len(both) >= max(2, by_task.count().min() / 2)
    before, after = (both if is_paired else by_task).mean().tolist()
    low = high = None
    if is_paired and (change := both[AFTER] - both[BEFORE]).std() > 1e-6:
        low, high = map(float, stats.ttest_1samp(change, 0).confidence_interval(CONFIDENCE))
    return {
        **{"before": before, "after": after, "difference": after - before, "ci_low": low, "ci_high": high},
        **{"paired": bool(is_paired), "tasks": len(both) if is_paired else len(by_task)},
    }
