"""A table whose rows open something, by a click anywhere on them or by Enter, which Streamlit's grid cannot do."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from masft_core.web.assets import static_text


def pick_row(table: pd.DataFrame, name: str, helps: Mapping[str, str] | None = None) -> int | None:
    """Draws the table, less its empty columns, and returns the index of a row that was just opened.

    `name` must be unique on the page, and describes the table to a screen reader. `helps` explains column titles.
    """
    texts = table.astype(object).fillna("").astype(str)
    texts = texts.loc[:, (texts != "").any()]
    columns = [
        {
            "title": title,
            "help": (helps or {}).get(title, ""),
            "align": "number" if table[title].dtype.kind in "if" else "",
        }
        for title in texts.columns
    ]
    component = st.components.v2.component(
        "masft_rows",
        html="<div><table></table></div>",
        css=static_text("components/rows.css"),
        js=static_text("components/rows.js"),
    )
    data = {"name": name, "columns": columns, "rows": texts.to_numpy().tolist()}
    # A component's key cannot hold a double underscore, which a name might.
    index = component(key=f"rows-{name.encode().hex()}", data=data, on_row_change=lambda: None).get("row")
    return index if isinstance(index, int) and 0 <= index < len(table) else None
