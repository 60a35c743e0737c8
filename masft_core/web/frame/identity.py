"""Who is on this page, and the control in the header that says so."""

from dataclasses import replace

import streamlit as st

from masft_core.access import policy
from masft_core.errors import MasftError, NotAllowedError
from masft_core.runtime.operations import MAX_NAME_LENGTH, Actor, person_name
from masft_core.study.unnamed_samples import take_unnamed_samples
from masft_core.web.assets import static_text
from masft_core.web.frame import url_state
from masft_core.web.frame.text import plain
from masft_core.web.http import host
from masft_core.web.http.guard import SIGN_IN_FIRST

_NAME, _LEAD_VIEW = "masft_name", "masft_lead_view"


def current_actor() -> Actor:
    """Checked afresh on every call, so that a revoked invitation ends open pages too."""
    server = host.current()
    actor = server.actor(st.context.cookies, st.session_state.get(_NAME))
    if actor is None:
        raise NotAllowedError(SIGN_IN_FIRST)
    if server.needs_sign_in or not actor.name or _LEAD_VIEW not in st.session_state:
        return actor
    return replace(actor, sees_all=st.session_state[_LEAD_VIEW] == actor.name)


def set_name(name: str) -> None:
    """Has no effect on a server with sign-in."""
    had_none = current_actor().awaits_name
    st.session_state[_NAME] = person_name(name)
    if had_none:
        host.current().workspace.session(current_actor()).call(take_unnamed_samples)
    if url_state.get("annotator"):
        url_state.put(annotator=st.session_state[_NAME])


def set_lead_view(on: bool) -> None:
    """On a server without sign-in, stop or start hiding other people's labels from the person named."""
    actor = current_actor()
    st.session_state[_LEAD_VIEW] = actor.name if on else ""
    if on:
        host.current().workspace.session(actor).call(policy.record_lead_view)


def draw() -> None:
    server = host.current()
    if (given := url_state.get("annotator")) and given != st.session_state.get(_NAME):
        set_name(given)
    actor = current_actor()
    cookies, sign_out = {}, False
    with st.container(key="masft_identity", width="content", horizontal=True, vertical_alignment="center"):
        st.markdown(":blue-badge[Demo: synthetic, model-labelled]" if server.is_demo else "", width="content")
        icon = ":material/visibility:" if actor.name and actor.sees_all else ":material/person:"
        with st.popover(plain(actor.name) or "Your name", icon=icon, type="tertiary"):
            if server.needs_sign_in:
                st.markdown(f"Signed in as **{plain(actor.name)}**, {'a lead' if actor.lead else 'an annotator'}.")
                sign_out = st.button("Sign out")
            else:
                _name_form(actor)
                cookies = {host.NAME_COOKIE: actor.name, server.lead_view_cookie: actor.name if actor.sees_all else ""}
        script = static_text("compat/history.js") + static_text("components/remember.js")
        st.components.v2.component("masft_remember", js=script)(
            key="masft_remember", data={"cookies": cookies, "signOut": sign_out}, height=0, width=1
        )


def _take_name(field: str) -> None:
    try:
        set_name(st.session_state[field])
    except MasftError as error:
        st.toast(plain(str(error)))


def ask_name() -> None:
    label, field = "To tag traces, give the name that your labels are saved under", "masft_first_name"
    st.text_input(label, key=field, max_chars=MAX_NAME_LENGTH, on_change=_take_name, args=(field,), width=460)


def _name_form(actor: Actor) -> None:
    # A closed popover's fields miss what is set elsewhere, and would send their old values back. New keys have none.
    name_field, lead_field = f"masft_name_is_{actor.name}", f"masft_lead_is_{actor.sees_all}"
    st.text_input(
        "Your name",
        actor.name,
        key=name_field,
        max_chars=MAX_NAME_LENGTH,
        on_change=_take_name,
        args=(name_field,),
        help="Your labels are saved under this name.",
    )
    st.toggle(
        "Lead's view: show everyone's labels",
        actor.sees_all,
        key=lead_field,
        disabled=not actor.name,
        on_change=set_lead_view,
        args=(not actor.sees_all,),
    )
    st.caption("With this off, lists, charts and exports hide other people's labels on traces you have not finished.")
