"""How figures name modes and categories, and what a click on one carries."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from masft_core.codebook import Codebook
from masft_core.errors import MasftError
from masft_core.reports.charts.base import percent
from masft_core.reports.counting.tallies import SUCCESS
from masft_core.reports.evidence import Focus
from masft_core.text.plurals import count

_MOST_OWN_CODES_NAMED = 3


def titles(codebook: Codebook) -> dict[str, str]:
    """Code and name together, by the code of each mode and category."""
    categories = {category.code: f"{category.code} {category.name}" for category in codebook.categories}
    return {SUCCESS: "Success"} | categories | {mode.code: mode.title for mode in codebook.modes}


def short_titles(codebook: Codebook) -> dict[str, str]:
    """The code of each mode and category. An own code's is made for machines, so it goes by its name."""
    return {code: code for code in titles(codebook)} | {mode.code: mode.name for mode in codebook.own_codes}


def listed(codes: Sequence[str], codebook: Codebook, names: Mapping[str, str] | None = None) -> str:
    """These modes in a caption, by their short titles unless `names` are given. Many own codes are only counted."""
    names, own = names or short_titles(codebook), {mode.code for mode in codebook.own_codes}.intersection(codes)
    if len(own) <= _MOST_OWN_CODES_NAMED:
        return ", ".join(names[code] for code in codes)
    return ", ".join([*(names[code] for code in codes if code not in own), count(len(own), "own code")])


def without_empty(
    codes: Sequence[str], found: Collection[str], codebook: Codebook, opening: str = "Never found, so not drawn"
) -> tuple[list[str], str]:
    """The codes to draw, and the end of a caption that names the others. If none was found, all are drawn."""
    drawn = [code for code in codes if code in found] or list(codes)
    left_out = [code for code in codes if code not in drawn]
    return drawn, f" {opening}: {listed(left_out, codebook)}." if left_out else ""


def share_of(found: int, n: int) -> str:
    return f"{percent(found / n)} · {found:,} of {n:,}" if n else "unknown"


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
