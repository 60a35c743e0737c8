"""From notes to a new mode: sorting them into groups, and looking again at earlier reviews."""

from collections.abc import Sequence
from textwrap import shorten

import streamlit as st

from masft_core.codebook import Mode
from masft_core.review.trace_lists import Stop
from masft_core.study.note_groups import make_group, sortable
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.queue import open_list
from masft_core.web.frame.shell import plain

_PROPOSALS = 10


def offer_recheck(mode: Mode, stops: Sequence[Stop]) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        earlier = count(len(stops), "finished review")
        st.markdown(f"**{plain(mode.title)}** is unknown in {earlier} of yours, which came before it.", width="stretch")
        if st.button("Recheck them", type="primary", icon=":material/replay:", help="One key a trace"):
            open_list(f"Recheck for {mode.title}", stops, recheck=mode.id)


def groups() -> None:
    found = shell.session().call(sortable)
    titles = {key: f"Code: {name}" for key, name in found.codes.items()}
    titles |= {key: shorten(note, 90, placeholder=" …") for key, note in found.notes.items()}
    if len(titles) < 2:
        shell.empty_state("Nothing to sort yet", "Your notes on tags, and the open codes, can be grouped here.")
        return
    st.caption(
        "A group is an open code. The codes in it are merged, which can be undone under “Out of use”, and the passages "
        "of your notes get it beside their mode. Those that share telling words are proposed together."
    )
    for members in [*found.proposed[:_PROPOSALS], []]:
        key = " ".join(members) or f"own {len(titles)}"
        with st.form(f"group {key}", enter_to_submit=False):
            label = "These look alike" if members else "A group of your own"
            chosen = st.multiselect(
                label, titles, members, format_func=titles.__getitem__, placeholder="Notes and codes"
            )
            with st.container(horizontal=True, vertical_alignment="bottom"):
                name = st.text_input("Its name", next((found.codes[m] for m in members if m in found.codes), ""), 120)
                if st.form_submit_button("Make the group"):
                    _make(name, chosen)


@shell.refusals()
def _make(name: str, members: list[str]) -> None:
    if not (members and name.strip()):
        st.warning("A group needs a name, and something in it.")
    elif refusals := shell.session().call(make_group, name, members).refusals:
        st.warning(plain(f"{count(len(refusals), 'note')} could not be tagged. {refusals[0]}"))
    else:
        url_state.put(mode=None)
        st.toast(f"Made the open code {plain(name)}.")
        st.rerun()
