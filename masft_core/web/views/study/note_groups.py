"""From notes to a new mode: sorting them into groups, and looking again at earlier reviews."""

from textwrap import shorten

import streamlit as st

from masft_core.study.note_groups import make_group, sortable
from masft_core.study.recheck import Recheck, count_tagged
from masft_core.text.plurals import count, first_few
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.queue import open_list
from masft_core.web.frame.shell import plain

_PROPOSALS = 10


def offer_recheck(recheck: Recheck) -> None:
    names = first_few([mode.title for mode in recheck.modes], 4)
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        earlier = count(recheck.reviews, "finished review")
        st.markdown(f"{earlier} of yours came before **{plain(names)}**.", width="stretch")
        label = f"Recheck {len(recheck.stops):,}" if recheck.stops else "Count them"
        if st.button(label, type="primary", icon=":material/replay:", help="One key a trace. Tagged ones are skipped."):
            shell.session().call(count_tagged)
            if recheck.stops:
                open_list(f"Recheck for {names}", recheck.stops, recheck=" ".join(mode.id for mode in recheck.modes))
            st.rerun()


def groups() -> None:
    found = shell.session().call(sortable)
    titles = {key: f"Code: {name}" for key, name in found.codes.items()}
    titles |= {key: shorten(note, 90, placeholder=" …") for key, note in found.notes.items()}
    if len(titles) < 2:
        shell.empty_state("Nothing to sort yet", "Your notes on tags, and your own codes, can be grouped here.")
        return
    st.caption(
        "Each group becomes a new code. A passage with a note keeps its mode and gains that code. Own codes are merged "
        "into it, which you can undo under “Out of use”. Notes and codes with similar words are proposed together."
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
        st.toast(f"Made the code {plain(name)}.")
        st.rerun()
