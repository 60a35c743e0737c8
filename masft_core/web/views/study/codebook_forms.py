"""The dialogs in which a lead changes the codebook."""

import re
from collections.abc import Callable
from typing import Any

import streamlit as st

from masft_core.codebook import Codebook, Mode, dump_codebook, editing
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
    dialogs: dict[str, Callable[[Codebook, Mode], None]] = {} if mode.category else {"Promote to a mode": _promote}
    dialogs |= {"Merge into another": _merge, "Retire": _retire}
    if chosen := st.menu_button("More", list(dialogs), key=f"more_{mode.id}"):
        dialogs[chosen](codebook, mode)


def download(codebook: Codebook, label: str) -> None:
    name = "-".join(re.findall(r"\w+", codebook.title.lower())) + ".toml"
    st.download_button(label, dump_codebook(codebook), name, icon=":material/download:", on_click="ignore")


@st.dialog("Add a mode or an open code", width="medium")
def add(codebook: Codebook) -> None:
    with st.form("add_mode", border=False, enter_to_submit=False):
        name = st.text_input("Name")
        category = _category(codebook, "", optional=True)
        definition = st.text_area("Definition")
        st.caption("A new mode is unknown, not absent, in the reviews that are already finished.")
        if st.form_submit_button("Add", type="primary"):
            _save(codebook_edits.add_mode, name, definition, category, then_show=category)


@st.dialog("Edit", width="medium")
def _edit(codebook: Codebook, mode: Mode) -> None:
    with st.form(f"edit_{mode.id}", border=False, enter_to_submit=False):
        values = {}
        with st.container(horizontal=True):
            if mode.category:
                values["code"] = st.text_input("Code", mode.code, width=110)
            values["name"] = st.text_input("Name", mode.name)
            if mode.category:
                values["category"] = _category(codebook, mode.category)
        values["definition"] = st.text_area("Definition", mode.definition, height=90)
        for place, (field, title) in enumerate(GUIDANCE.items()):
            if place % 2 == 0:
                columns = st.columns(2)
            values[field] = columns[place % 2].text_area(title, getattr(mode, field), height=110)
        why = _why()
        if st.form_submit_button("Save as a new version", type="primary"):
            changes = {field: text for field, text in values.items() if text != getattr(mode, field)}
            _save(codebook_edits.edit_mode, mode.id, changes, why)


@st.dialog("Promote to a mode")
def _promote(codebook: Codebook, mode: Mode) -> None:
    st.markdown(f"**{plain(mode.name)}** keeps its labels. It is unknown in the reviews that are already finished.")
    is_new = st.checkbox("In a new category")
    category = st.text_input("Its name") if is_new else _category(codebook, codebook.categories[0].code)
    code = st.text_input(
        "Code", "" if is_new else editing.next_code(codebook, category), placeholder="The next free one"
    )
    why = _why()
    if st.button("Promote", type="primary"):
        _save(codebook_edits.promote_code, mode.id, category, code, why, is_new, then_show=category)


@st.dialog("Merge")
def _merge(codebook: Codebook, mode: Mode) -> None:
    targets = codebook.modes if mode.category else codebook.modes + codebook.open_codes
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


def _category(codebook: Codebook, current: str, optional: bool = False) -> str:
    titles = {"": "None: an open code"} if optional else {}
    titles |= {category.code: f"{category.code} {category.name}" for category in codebook.categories}
    return st.selectbox("Category", list(titles), list(titles).index(current), format_func=titles.__getitem__)


def _why() -> str:
    return st.text_input("Why", placeholder="Optional. It is shown in the list of versions.")


def _save(operation: Callable[..., Any], *args: Any, then_show: str | None = None) -> None:
    """`then_show` is the category of a new entry, which the page then turns to."""
    try:
        result = shell.session().call(operation, *args)
    except MasftError as error:
        shell.show_error(error)
        return
    if then_show is not None:
        url_state.put(tab=None if then_show else "open-codes", mode=result or args[0])
    st.rerun()
