"""A table as text to paste into a paper or a message."""

import re

import pandas as pd
from tabulate import tabulate


def _one_line(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", " ".join(str(text).split()))


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    cells = table.astype(object).map(lambda value: f"{value:.3f}" if isinstance(value, float) else str(value))
    return cells.where(table.notna(), "").map(_one_line).rename(columns=_one_line)


def _set(table: pd.DataFrame, cells: pd.DataFrame, form: str) -> str:
    sides = ["right" if pd.api.types.is_numeric_dtype(kind) else "left" for kind in table.dtypes]
    rows = cells.to_numpy().tolist()
    return tabulate(rows, list(cells.columns), form, disable_numparse=True, colalign=sides if rows else None)


def latex(table: pd.DataFrame) -> str:
    # A rule or the end of a row would take a bracket or a star that follows it for its own argument.
    text = re.sub(r"(?m)^( *)(?=[\[*(])", r"\1{}", _set(table, _cells(table), "latex_booktabs"))
    return text.replace("|", r"\textbar{}")


def markdown(table: pd.DataFrame) -> str:
    def escaped(text: object) -> str:
        return re.sub(r"[\\`*\[\]<>|$~&]|\b_|_\b", r"\\\g<0>", str(text))

    return _set(table, _cells(table).map(escaped).rename(columns=escaped), "pipe")
