"""The taxonomy: its definitions, the project's own codes and its history."""

import streamlit as st

from masft_core.access.traces import get_codebook
from masft_core.study.codebook_edits import open_flags
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.views.study import codebook as views
from masft_core.web.views.study import codebook_forms, note_groups

session = shell.session()
codebook = session.call(get_codebook)
flags = session.call(open_flags) if session.actor.lead else []
out_of_use = [mode for mode in codebook.entries if not mode.in_use]

with st.container(horizontal=True, vertical_alignment="center"):
    with st.container():
        sizes = count(len(codebook.categorised), "mode")
        if codebook.own_codes:
            sizes += f" and {count(len(codebook.own_codes), 'own code')}"
        shell.page_header("Codebook", f"{shell.plain(codebook.name)}, version {codebook.version}: {sizes}.")
    if session.actor.lead and st.button("Add a mode", icon=":material/add:"):
        codebook_forms.add(codebook)

titles = ["Modes", "Own codes", "Out of use", "Versions", "File"]
if session.actor.lead:
    titles.append("Groups")
tabs = url_state.tabs(titles)
with next(tab for tab in tabs if tab.open):
    if tabs[0].open:
        views.browse(codebook, codebook.categorised, flags)
        st.caption(shell.plain(codebook.citation))
    elif tabs[1].open and codebook.own_codes:
        views.browse(codebook, codebook.own_codes, flags)
    elif tabs[1].open:
        shell.empty_state(
            "No codes of your own", "Name one while tagging, or type a question on the Ask page. It counts at once."
        )
    elif tabs[2].open and out_of_use:
        views.browse(codebook, out_of_use, flags)
    elif tabs[2].open:
        shell.empty_state("Every mode is in use", "Merged and retired modes are listed here, and can be restored.")
    elif tabs[3].open:
        views.versions()
    elif tabs[4].open:
        views.exchange(codebook)
    else:
        note_groups.groups()
