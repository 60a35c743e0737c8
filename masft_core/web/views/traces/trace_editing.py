"""A lead's changes to traces: edit, delete and bring back."""

import pandas as pd
import streamlit as st

from masft_core.access.traces import deleted_traces, edit_traces, set_deleted
from masft_core.reports.charts.palette import OUTCOME_TITLES
from masft_core.text.plurals import count
from masft_core.web.frame import shell


def draw_actions(chosen: pd.DataFrame) -> None:
    if chosen.empty or not shell.session().actor.lead:
        return
    if st.button(f"Edit {len(chosen)}", icon=":material/edit:"):
        _edit(chosen)
    if st.button(f"Delete {len(chosen)}", icon=":material/delete:"):
        _confirm_delete(chosen)


@st.dialog("Edit traces")
def _edit(chosen: pd.DataFrame) -> None:
    st.caption(f"{count(len(chosen), 'trace')}. A field left empty stays as it is. The turns never change.")
    name = st.text_input("Name", chosen["name"].iloc[0]) if len(chosen) == 1 else ""
    system = st.text_input("System", placeholder=_as_it_is(chosen["system"]))
    outcome = st.selectbox(
        "Outcome", OUTCOME_TITLES, None, OUTCOME_TITLES.__getitem__, placeholder=_as_it_is(chosen["outcome"])
    )
    left, right = st.columns(2)
    key = left.text_input("Metadata key").strip()
    value = right.text_input("Value", help="An empty value removes the key.")
    if st.button("Save", type="primary"):
        meta = {key: value.strip()} if key or value.strip() else None
        ids = chosen["trace_id"].tolist()
        with shell.refusals():
            shell.session().call(edit_traces, ids, name=name.strip(), system=system.strip(), outcome=outcome, meta=meta)
            st.rerun()


def _as_it_is(values: pd.Series) -> str:
    return str(values.iloc[0]) if values.nunique() == 1 else "Several"


@st.dialog("Delete traces?")
def _confirm_delete(chosen: pd.DataFrame) -> None:
    st.markdown(
        f"{count(len(chosen), 'trace')}, with everyone's labels on them, will leave every list, figure and "
        "export. You can undo this at any time on this page."
    )
    st.text("\n".join(chosen["name"].head(8)) + ("\n…" if len(chosen) > 8 else ""))
    with st.container(horizontal=True):
        if st.button("Delete", type="primary"):
            shell.session().call(set_deleted, chosen["trace_id"].tolist(), True)
            st.rerun()
        if st.button("Keep them"):
            st.rerun()


def offer_undelete() -> None:
    """Each deletion, latest first, with a button that undoes it."""
    session, slot = shell.session(), st.container()
    deletions: dict[str, list[dict[str, str]]] = {}
    for trace in session.call(deleted_traces) if session.actor.lead else ():
        deletions.setdefault(trace["deleted_at"], []).append(trace)
    if not deletions:
        return
    with slot.expander(f"{count(sum(map(len, deletions.values())), 'deleted trace')}", icon=":material/delete:"):
        for deleted_at, traces in deletions.items():
            with st.container(horizontal=True, vertical_alignment="center"):
                names = ", ".join(trace["name"] for trace in traces[:3]) + (", …" if len(traces) > 3 else "")
                st.text(f"{deleted_at[:10]} {deleted_at[11:16]} UTC · {names}", width="stretch")
                if st.button(f"Bring back {count(len(traces), 'trace')}", key=f"undelete_{deleted_at}"):
                    session.call(set_deleted, [trace["trace_id"] for trace in traces], False)
                    st.rerun()
