"""What a row of the signals report says, in plain words. It says "goes with", since no cause is known."""

from typing import Any

import pandas as pd

from masft_core.formats.structure.signals import kind_of
from masft_core.reports.signals.table import is_dull
from masft_core.text.plurals import count

LEADING = 5
_SUBJECTS = {
    "call": "A call of {}",
    "error": "The error “{}”",
    "missing": "Leaving out an expected {}",
    "unexpected": "An unexpected {}",
}


def subject(signal: str) -> str:
    kind, about = kind_of(signal), signal.partition(":")[2]
    if kind == "different":
        tool, _, argument = about.rpartition(":")
        return f"A call of {tool} with the wrong {argument}"
    if kind == "detector":
        return f"A detector's finding of {about.replace('-', ' ')}"
    return _SUBJECTS[kind].format(about)


def is_compared(row: Any) -> bool:
    return bool(row.n and row.baseline_n)


def is_by_outcome(row: Any) -> bool:
    return (row.group, row.baseline) == ("failure", "success")


def side_names(row: Any) -> tuple[str, str]:
    """Of the group and of the baseline."""
    return ("failed", "successful") if is_by_outcome(row) else (row.group, row.baseline)


def headline(row: Any) -> str:
    if not row.clear:
        return subject(row.signal)
    if is_by_outcome(row):
        return f"{subject(row.signal)} goes with {'failure' if row.difference > 0 else 'success'}"
    return f"{subject(row.signal)} is {'commoner' if row.difference > 0 else 'rarer'} in {row.group}"


def detail(row: Any) -> str:
    """How sure the headline is or, with nothing to compare, how often and where the signal occurs."""
    if not is_compared(row):
        text = f"{count(row.times, 'time')} in {count(row.runs, 'run')}"
        if row.kind == "error":
            text += f", in {row.by_tool}"
        return f"{text}, by {row.by_agent}." if row.by_agent else f"{text}."
    if not row.clear:
        return "The difference could be chance."
    if not row.clear_within_system:
        return "It is not clear among runs of the same system, so it may only mark a system."
    if row.clear_within_task:
        return "This also holds among runs of the same task."
    if not row.mixed_tasks:
        return "No task has runs on both sides, so it may only mark a kind of task."
    return "It is not clear among runs of the same task, so it may only mark a kind of task."


def sentence(row: Any) -> str:
    if not is_compared(row):
        return f"{headline(row)}: {detail(row)}"
    group, baseline = side_names(row)
    shares = f"{row.group_runs:,} of {row.n:,} {group} runs, and {row.baseline_runs:,} of {row.baseline_n:,} {baseline}"
    return f"{headline(row)}: it is in {shares} runs. {detail(row)}"


def leading(table: pd.DataFrame, most: int = LEADING) -> pd.DataFrame:
    """The clear signals that mark more than a system, and then the strongest of those that point at trouble."""
    is_trouble = (table["kind"] != "call") & ~is_dull(table)
    by_outcome = (table["group"] == "failure") & (table["baseline"] == "success")
    is_idle = (table["difference"] == 0) | (by_outcome & (table["difference"] < 0))
    table = table[table["clear_within_system"] | (is_trouble & ~is_idle)]
    # Where every run that calls a tool does so unexpectedly, the two signals say the same.
    is_said = (table["kind"] == "call") & table.duplicated(["group", "tool", "group_runs", "baseline_runs"], keep=False)
    return table[~is_said].head(most)
