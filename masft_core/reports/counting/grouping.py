"""Splitting traces by a field, and telling which are runs of one task."""

import re

import numpy as np
import pandas as pd

from masft_core.errors import NotFoundError
from masft_core.reports.intervals import ratio, wilson

EVERYTHING = "all"
NO_VALUE = "(none)"
SOURCE_FILE = "source_file"


def fields_of(traces: pd.DataFrame) -> list[str]:
    """What traces can be grouped by. A metadata key keeps its `meta.` only where it would hide a column."""
    keys = [column.removeprefix("meta.") for column in traces.columns if column.startswith("meta.")]
    fields = ["system", "outcome", *(f"meta.{key}" if key in ("system", "outcome") else key for key in keys)]
    return [*fields, SOURCE_FILE] if SOURCE_FILE in traces and SOURCE_FILE not in fields else fields


def column_of(traces: pd.DataFrame, field: str) -> str:
    column = field if field in ("system", "outcome") or f"meta.{field}" not in traces else f"meta.{field}"
    if column not in traces or not (column in ("system", "outcome", SOURCE_FILE) or column.startswith("meta.")):
        raise NotFoundError(f"No trace has the field “{field}”. Choose from: {', '.join(fields_of(traces))}.")
    return column


def groups_of(traces: pd.DataFrame, field: str | None) -> pd.Series:
    """Each trace's group, as a categorical in natural order: seed 9 before seed 10, and "(none)" last."""
    if field is None:
        return pd.Series(EVERYTHING, index=traces.index, dtype=pd.CategoricalDtype([EVERYTHING]))
    values = traces[column_of(traces, field)].fillna("").astype("str").replace("", NO_VALUE)
    return values.astype(pd.CategoricalDtype(sorted(values.unique().tolist(), key=_natural)))


def _natural(name: str) -> tuple[bool, list[str], str]:
    parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.casefold())]
    return name == NO_VALUE, parts, name


def tasks_of(traces: pd.DataFrame) -> pd.Series:
    """A number for each trace's task: by `task_id`, else by the task's text. With neither, it stands alone."""
    keys = np.full(len(traces), -1)
    if "meta.task_id" in traces:
        keys = pd.factorize(traces["meta.task_id"].astype("str").replace("", None))[0]
    # The texts are long, so only those of the traces without an id are read.
    without_id = keys < 0
    by_text = pd.factorize(traces["task"][without_id].fillna("").astype("str").str.strip().replace("", None))[0]
    keys[without_id] = np.where(by_text < 0, -1, len(traces) + by_text)
    numbers = pd.factorize(np.where(keys < 0, np.nan, keys))[0]
    return pd.Series(np.where(numbers < 0, -1 - np.arange(len(numbers)), numbers), index=traces.index)


def with_share(table: pd.DataFrame, count: str, name: str) -> pd.DataFrame:
    """Add `count / n` as the column `name`, with its Wilson interval."""
    low, high = wilson(table[count], table["n"])
    return table.assign(**{name: ratio(table[count], table["n"])}, ci_low=low, ci_high=high)


def with_reason(table: pd.DataFrame, *cases: tuple[pd.Series, str]) -> pd.DataFrame:
    """Add `reason`: for each row, the text of the first case that holds, else nothing."""
    reason = pd.Series(None, index=table.index, dtype="str")
    for holds, text in reversed(cases):
        reason = reason.mask(holds, text)
    return table.assign(reason=reason)


def blamed_agents(attributions: pd.DataFrame) -> pd.Series:
    """By trace id, the agent that most reviews name as the primary cause. A tie is NaN."""
    primary = attributions[(attributions["rank"] == 1) & (attributions["agent"].fillna("") != "")]
    votes = primary.groupby(["trace_id", "agent"], observed=True).size().rename("votes").reset_index()
    leading = votes[votes["votes"] == votes.groupby("trace_id", observed=True)["votes"].transform("max")]
    leading = leading.assign(agent=leading["agent"].mask(leading.duplicated("trace_id", keep=False)))
    return leading.drop_duplicates("trace_id").set_index("trace_id")["agent"]


def is_thin(table: pd.DataFrame) -> pd.Series:
    """The modes with a verdict in under half as many traces as the best known, such as one that is being rechecked."""
    return 2 * table["n"] < table["n"].max()
