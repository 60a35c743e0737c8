"""A comparison of before and after, as Markdown for a pull request."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from masft_core.dataframes import rows_of
from masft_core.reports.charts.base import percent
from masft_core.reports.comparison.before_after import BeforeAfter
from masft_core.reports.comparison.figures import points
from masft_core.reports.signals import sentences
from masft_core.text.plurals import agree, clipped, count

MOST_FLIPS, MOST_SIGNALS = 20, 8
_LONGEST_TASK = 90


def markdown_of(found: BeforeAfter) -> str:
    sides = (f"{_code(side['path'])} ({count(side['runs'], 'run')})" for side in (found.before, found.after))
    blocks = [
        f"## {_verdict(found)}",
        "Before: {}. After: {}.".format(*sides),
        _measures(found),
        " ".join(_basis(found)),
        *_flips(found),
        *_signals(found),
        *(f"Note: {_code(note)}" for note in found.notes[:MOST_FLIPS]),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _code(text: str) -> str:
    """A code span, which alone keeps a forge from making links, mentions and images of a text."""
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return "`" + (line.replace("`", "'") or " ") + "`"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    # A backslash before a bar would undo the bar's own escape.
    return "\n".join("| " + " | ".join(re.sub(r"\\*\|", r"\\|", cell) for cell in line) + " |" for line in lines)


def _verdict(found: BeforeAfter) -> str:
    if found.success["difference"] is None:
        return "Success cannot be compared"
    if not found.success["clear"]:
        return "No clear change in success"
    return "Success clearly fell" if found.regression else "Success clearly rose"


def _measures(found: BeforeAfter) -> str:
    rows, success = [], found.success
    if success["difference"] is not None:
        rates = percent(success["baseline_rate"], 1), percent(success["rate"], 1)
        interval = f"{points(success['ci_low'])} to {points(success['ci_high'])}"
        rows.append(["Success", *rates, f"{points(success['difference'])} points", interval])
    if tokens := found.tokens:
        interval = "" if tokens["ci_low"] is None else f"{tokens['ci_low']:+z,.0f} to {tokens['ci_high']:+z,.0f}"
        title = f"Tokens a run ({count(tokens['tasks'], 'task')}{'' if tokens['paired'] else ', not paired'})"
        changes = (text.replace("-", "−") for text in (f"{tokens['difference']:+z,.0f}", interval))
        rows.append([title, f"{tokens['before']:,.0f}", f"{tokens['after']:,.0f}", *changes])
    return _table(["Measure", "Before", "After", "Change", "95% interval"], rows) if rows else ""


def _basis(found: BeforeAfter) -> list[str]:
    success, said = found.success, list[str]()
    if success["difference"] is None:
        return ["No run of one side has a known outcome, so a drop of any size could have been missed."]
    if success["paired"]:
        said.append(
            f"Paired on {count(success['tasks'], 'task')}: {success['rose']:,} better, {success['fell']:,} worse."
        )
    else:
        said.append("Not paired, since too few tasks are on both sides.")
    if success["unmatched"]:
        said.append(agree("{n} {run is|runs are} left out, whose task the other side lacks.", success["unmatched"]))
    if unknown := found.before["unknown"] + found.after["unknown"]:
        said.append(agree("{n} {run has|runs have} no known outcome, and {is|are} left out.", unknown))
    if found.could_have_missed:
        said.append(f"These runs could have missed a drop of up to {100 * found.could_have_missed:.1f} points.")
    elif not found.regression:
        said.append("The interval leaves no room for a missed drop.")
    return said


def _task(row: Any) -> str:
    names = [name for name in (row.task_id, row.task) if isinstance(name, str) and name.strip()]
    return _code(clipped(": ".join(names), _LONGEST_TASK))


def _flips(found: BeforeAfter) -> list[str]:
    if found.flips.empty:
        return []
    shown = found.flips.head(MOST_FLIPS).rename(columns={"count": "successes"})
    rows = [
        [_task(row), f"{row.baseline_count} of {row.baseline_n}", f"{row.successes} of {row.n}"]
        for row in rows_of(shown)
    ]
    more = len(found.flips) - len(shown)
    return [
        "### Tasks that flipped",
        _table(["Task, the worst first", "Succeeded before", "Succeeded after"], rows),
        f"And {more:,} more, which `--json` lists." if more else "",
    ]


def _signals(found: BeforeAfter) -> list[str]:
    moved = sentences.leading(found.signals.dropna(subset="difference"), MOST_SIGNALS)
    rows = [
        [
            _code(row.signal),
            f"{row.baseline_runs:,} of {row.baseline_n:,}",
            f"{row.group_runs:,} of {row.n:,}",
            f"{points(row.difference)} points",
            "yes" if row.clear else "no",
        ]
        for row in rows_of(moved)
    ]
    header = ["Signal", "Runs before", "Runs after", "Change", "Beyond chance"]
    return ["### Signals that moved", _table(header, rows)] if rows else []
