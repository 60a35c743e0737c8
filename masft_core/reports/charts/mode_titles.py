"""How figures name modes and categories, and what a click on one carries."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from masft_core.codebook import Codebook
from masft_core.errors import MasftError
from masft_core.reports.charts.base import percent
from masft_core.reports.counting.tallies import SUCCESS
from masft_core.reports.evidence import Focus


def titles(codebook: Codebook) -> dict[str, str]:
    """Code and name together, by the code of each mode and category."""
    categories = {category.code: f"{category.code} {category.name}" for category in codebook.categories}
    return {SUCCESS: "Success"} | categories | {mode.code: mode.title for mode in codebook.modes}


def share_of(count: int, n: int) -> str:
    return f"{percent(count / n)} · {count:,} of {n:,}" if n else "unknown"


def interval_of(row: Any) -> str:
    return "" if pd.isna(row.ci_low) else f"95% interval {percent(row.ci_low, 1)} to {percent(row.ci_high, 1)}"


def click(title: str, **conditions: Any) -> tuple[str]:
    """A `Focus`, as the `customdata` of a bar or a cell."""
    return click_of(Focus(title, **conditions))


def click_of(focus: Focus) -> tuple[str]:
    return (json.dumps({name: value for name, value in asdict(focus).items() if value}, separators=(",", ":")),)


def row_click(title: str, clicks: Sequence[Sequence[str]]) -> tuple[str] | None:
    """What all the marks of a row have in common, if anything."""
    first, *others = (asdict(focus_of(each)) for each in clicks)
    common: dict[str, Any] = {}
    for name, value in first.items():
        if isinstance(value, tuple):
            common[name] = tuple(item for item in value if all(item in other[name] for other in others))
        elif all(other[name] == value for other in others):
            common[name] = value
    common.update(title=title, in_order=False, paired=False)
    focus = Focus(**common)
    return click_of(focus) if replace(focus, by=None) != Focus(title) else None


def focus_of(clicked: Sequence[str]) -> Focus:
    """It may come from an address, and so be anything."""
    try:
        return TypeAdapter(Focus).validate_json(clicked[0])
    except ValidationError:
        raise MasftError("This address does not say which traces to show. It may have been cut short.") from None
