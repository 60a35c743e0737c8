"""Opening a list of traces on the review page, so that "next trace" follows the list."""

from collections.abc import Iterable

import streamlit as st


def open_review(trace_id: str, queue: Iterable[str], **query: object) -> None:
    st.session_state["review_queue"] = list(dict.fromkeys(queue))
    st.switch_page("pages/review.py", query_params={"trace": trace_id} | {key: str(query[key]) for key in query})
