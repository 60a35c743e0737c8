"""The dialogs in which a lead changes the codebook."""

import re
from collections.abc import Callable
from typing import Any

import streamlit as st

from masft_core.codebook import Codebook, Mode, dump_codebook
from masft_core.errors import MasftError
from masft_core.study import codebook_edits
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.shell import plain

GUIDANCE = {
    "distinguish": "Telling it from its neighbours",
    "example": "Example",
    "counter_example": "Not an example",
    "memo": "Memo",
}


def actions(codebook: Codebook, mode: Mode) -> None:
    if not mode.in_use:
        if st.button("Restore", icon=":material/undo:"):
            shell.session().call(codebook_edits.restore_mode, mode.id)
            st.rerun()
        return
    if st.button("Edit", icon=":material/edit:"):
        _edit(codebook, mode)
    dialogs: dict[str, Callable[[Codebook, Mode], None]] = {"Merge into another": _merge, "Retire": _retire}
    if chosen := st.menu_button("More", list(dialogs), key=f"more_{mode.id}"):
        dialogs[chosen](codebook, mode)


def download(codebook: Codebook, label: str) -> None:
    name = "-".join(re.findall(r"\w+", codebook.title.lower())) + ".toml"
    st.download_button(label, dump_codebook(codebook), name, icon=":material/download:", on_click="ignore")


@st.dialog("Add a mode", width="medium")
def add(codebook: Codebook) -> None:
    with st.form("add_mode", border=False, enter_to_submit=False):
        name = st.text_input("Name")
        category = _category(codebook, "")
        definition = st.text_area("Definition")
        st.caption("A new mode is unknown, not absent, in the reviews that are already finished.")
        if st.form_submit_button("Add", type="primary"):
            _save(codebook_edits.add_mode, name, definition, category, then_show=category)


@st.dialog("Edit", width="medium")
def _edit(codebook: Codebook, mode: Mode) -> None:
    with st.form(f"edit_{mode.id}", border=False, enter_to_submit=False):
        values: dict[str, str | bool] = {}
        with st.container(horizontal=True):
            if mode.category:
                values["code"] = st.text_input("Code", mode.code, width=110)
            values["name"] = st.text_input("Name", mode.name)
            values["category"] = category = _category(codebook, mode.category, may_add=True)
        if not mode.category:
            hint = "Otherwise it has a share of its own, and stays out of the totals of failures."
            values["failure"] = st.checkbox("It is a failure", mode.failure, help=hint)
        values["definition"] = st.text_area("Definition", mode.definition, height=90)
        for place, (field, title) in enumerate(GUIDANCE.items()):
            if place % 2 == 0:
                columns = st.columns(2)
            values[field] = columns[place % 2].text_area(title, getattr(mode, field), height=110)
        why = _why()
        if st.form_submit_button("Save as a new version", type="primary"):
            changes = {field: text for field, text in values.items() if text != getattr(mode, field)}
            if category:
                changes.pop("failure", None)
            is_new = category not in ("", *(known.code for known in codebook.categories))
            _save(codebook_edits.edit_mode, mode.id, changes, why, category if is_new else "", then_show=category)


@st.dialog("Merge")
def _merge(codebook: Codebook, mode: Mode) -> None:
    targets = codebook.categorised if mode.category else codebook.modes
    titles = {other.id: other.title for other in targets if other.id != mode.id}
    label = f"Count the labels of **{plain(mode.title)}** for"
    target, why = st.selectbox(label, list(titles), index=None, format_func=titles.__getitem__), _why()
    st.caption("Every page, figure and export follows. You can restore it later, with its labels.")
    if st.button("Merge", type="primary", disabled=target is None):
        _save(codebook_edits.merge_modes, mode.id, target, why)


@st.dialog("Retire")
def _retire(codebook: Codebook, mode: Mode) -> None:
    st.markdown(f"**{plain(mode.title)}** leaves the panel and the figures. Its labels stay, and you can restore it.")
    merged = [other.title for other in codebook.entries if other.merged_into and codebook.current(other.id) == mode]
    if merged:
        st.warning(f"What was merged into it leaves the figures too: {plain(', '.join(merged))}.")
    why = _why()
    if st.button("Retire", type="primary"):
        _save(codebook_edits.retire_mode, mode.id, why)


def _category(codebook: Codebook, current: str, may_add: bool = False) -> str:
    """A category's code or, with `may_add`, the typed name of a new one."""
    titles = {} if current else {"": "None"}
    titles |= {category.code: f"{category.code} {category.name}" for category in codebook.categories}
    looks: dict[str, Any] = {"format_func": lambda code: titles.get(code, code), "accept_new_options": may_add}
    hint = "Type a name to add a category." if may_add else None
    return st.selectbox("Category", list(titles), list(titles).index(current), help=hint, **looks) or ""


def _why() -> str:
    return st.text_input("Why", placeholder="Optional. It is shown in the list of versions.")


def _save(operation: Callable[..., Any], *args: Any, then_show: str | None = None) -> None:
    """`then_show` is the category of the entry, which the page then turns to."""
    try:
        result = shell.session().call(operation, *args)
    except MasftError as error:
        shell.show_error(error)
        return
    if then_show is not None:
        url_state.put(tab=None if then_show else "own-codes", mode=result or args[0])
    st.rerun()
