"""A judge's answer on one run: to agree or disagree with, or beside people's labels."""

import html
from collections.abc import Callable, Sequence
from urllib.parse import urlencode

import streamlit as st

from masft_core.assist.tuning.answers import ShownAnswer, give_verdict
from masft_core.codebook import Mode
from masft_core.errors import MasftError
from masft_core.model import Label
from masft_core.runtime.operations import Session
from masft_core.text.plurals import clipped
from masft_core.web.frame.shell import plain

_MOST_PASSAGES, _LONGEST = 3, 600
_WORDS = {True: "yes", False: "no", None: "nothing"}


def to_decide(
    session: Session, mode: Mode, version: str, answer: ShownAnswer, progress: str, skip: Callable[[], None]
) -> None:
    """The buttons come first, so that they stay in place from one answer to the next."""
    says_yes, trace_id = bool(answer.findings), answer.trace_id
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, is_present in (("Agree", says_yes), ("Disagree", not says_yes)):
            verdict = (session, mode, version, trace_id, is_present)
            st.button(label, f"{label} {trace_id}", shortcut=label[0], on_click=_give, args=verdict)
        st.button("Skip", f"skip {trace_id}", shortcut="S", type="tertiary", on_click=skip)
        st.caption(f"{progress}. Your answer is saved as your label, marked as made with the judge's in view.")
    with st.container(border=True):
        _heading(answer)
        _judge(answer)


def side_by_side(session: Session, mode: Mode, version: str, answer: ShownAnswer) -> None:
    with st.container(border=True):
        _heading(answer)
        left, right = st.columns(2, gap="medium")
        with left:
            _judge(answer)
        with right:
            who = "You say" if answer.annotators == [session.actor.name] else "The labels say"
            _side(answer, f"{who} {_WORDS[answer.verdict]}", answer.labels, "")
            if answer.may_change:
                verdict = (session, mode, version, answer.trace_id, not answer.verdict)
                label = f"Change mine to {_WORDS[not answer.verdict]}"
                st.button(label, f"change {answer.trace_id}", type="tertiary", on_click=_give, args=verdict)


def _give(session: Session, mode: Mode, version: str, trace_id: str, is_present: bool) -> None:
    try:
        session.call(give_verdict, mode.id, version, trace_id, is_present)
    except MasftError as error:
        st.toast(plain(str(error)), icon=":material/error:", duration="long")


def _link(answer: ShownAnswer, turn: int | None = None) -> str:
    query = urlencode({"trace": answer.trace_id} | ({} if turn is None else {"turn": str(turn)}))
    return f'href="/review?{html.escape(query)}" target="_blank"'


def _heading(answer: ShownAnswer) -> None:
    name, task = html.escape(answer.name), html.escape(clipped(answer.task, 300))
    opener = f'<a class="trace" {_link(answer)}>{name} <small>· read the whole run ↗</small></a>'
    st.html(f'<div class="evidence answer">{opener}<br><small>{task}</small></div>')


def _judge(answer: ShownAnswer) -> None:
    is_yes = bool(answer.findings)
    _side(answer, f"The judge says {_WORDS[is_yes]}", answer.findings, "" if is_yes else answer.summary)


def _side(answer: ShownAnswer, title: str, labels: Sequence[Label], remark: str) -> None:
    parts = [f"<b>{html.escape(title)}</b>"]
    if remark:
        parts.append(f"<em>{html.escape(clipped(remark, _LONGEST))}</em>")
    for label in labels[:_MOST_PASSAGES]:
        note = f"<em>{html.escape(clipped(label.note, _LONGEST))}</em>"
        if label.span:
            where = html.escape(", ".join(filter(None, [f"turn {label.span.start_turn}", label.agent])))
            quote = f"<q>{html.escape(clipped(label.quote or '', _LONGEST))}</q><small>{where}</small>"
            note = f'<a class="passage" {_link(answer, label.span.start_turn)}>{quote}</a>{note}'
        parts.append(note)
    st.html(f'<div class="evidence answer">{"".join(parts)}</div>')
