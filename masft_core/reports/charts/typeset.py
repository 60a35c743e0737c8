"""A table as text to paste into a paper or a message."""

import re
import unicodedata

import pandas as pd
from tabulate import tabulate

from masft_core.reports.counting.grouping import EVERYTHING

_NOT_FOR_A_PAPER = re.compile(
    "describes|shares_of|reason|note|method|trace_id|owed|disputed|occurrences|undecided|partly_covered|at_least"
    "|modes_left_out|median_first_position|traces_[ab]|[ab]_given_[ab]|expected|thin|paired|rose|fell|unmatched|clear"
    "|inferred_share|(hub|repeated|overlap)_n|found|drawn|more_reviews"
)
_HEADINGS = {"n": "n", "p": "p", "q": "q", "k": "k", "pass_all": "pass^k", "pass_any": "pass@k"}
_SIGNS = {"|": r"\textbar{}", "−": "$-$", "≥": r"$\geq$", "≤": r"$\leq$", "\ufffd": "?"} | {
    letter: f"$\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
"""What pdfLaTeX would refuse or misprint, and names such as τ-bench have."""


def _one_line(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", " ".join(str(text).split()))


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    cells = table.astype(object).map(lambda value: f"{value:.3f}" if isinstance(value, float) else str(value))
    return cells.where(table.notna(), "").map(_one_line).rename(columns=_one_line)


def _set(table: pd.DataFrame, cells: pd.DataFrame, form: str) -> str:
    sides = ["right" if pd.api.types.is_numeric_dtype(kind) else "left" for kind in table.dtypes]
    rows = cells.to_numpy().tolist()
    return tabulate(rows, list(cells.columns), form, disable_numparse=True, colalign=sides if rows else None)


def for_a_paper(table: pd.DataFrame) -> pd.DataFrame:
    """A report without its bookkeeping, with each interval in one column, and with headings in words."""
    columns: list[tuple[str, pd.Series]] = []
    for name, values in table.dropna(axis="columns", how="all").items():
        name = str(name)
        is_implied = (name == "category" and "mode" in table) or (name == "group" and (values == EVERYTHING).all())
        if is_implied or _NOT_FOR_A_PAPER.fullmatch(name) or name.endswith("_high") or name == "name":
            continue
        heading = _HEADINGS.get(name, name.replace("_", " ").capitalize())
        if name.endswith("_low"):
            ends = zip(values, table[name.removesuffix("low") + "high"], strict=True)
            texts = ["" if pd.isna(low) else f"[{low:.3f}, {high:.3f}]" for low, high in ends]
            # It follows the figure that it belongs to.
            owner = _HEADINGS.get(name.removesuffix("_low"))
            place = next((at + 1 for at, (title, _) in enumerate(columns) if title == owner), len(columns))
            columns.insert(place, ("95% CI", pd.Series(texts, table.index)))
        elif name in ("p", "q"):
            columns.append((heading, values.map(lambda p: "<0.001" if p < 0.001 else p, na_action="ignore")))
        elif name in ("mode", "category") and "name" in table:
            columns.append((heading, values + " " + table["name"]))
        else:
            columns.append((heading, values))
    return pd.concat([values.rename(heading) for heading, values in columns], axis="columns")


def latex(table: pd.DataFrame) -> str:
    # A rule or the end of a row would take a bracket or a star that follows it for its own argument.
    text = re.sub(r"(?m)^( *)(?=[\[*(])", r"\1{}", _set(table, _cells(table), "latex_booktabs"))
    return text.translate(str.maketrans(_SIGNS))


def markdown(table: pd.DataFrame) -> str:
    def escaped(text: object) -> str:
        return re.sub(r"[\\`*\[\]<>|$~&]|\b_|_\b", r"\\\g<0>", str(text))

    return _set(table, _cells(table).map(escaped).rename(columns=escaped), "pipe")
