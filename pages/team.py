"""Invitations to a shared server."""

from functools import partial

import streamlit as st

from masft_core.access import team
from masft_core.runtime.operations import MAX_NAME_LENGTH
from masft_core.web.frame import shell
from masft_core.web.http import host

LINKS, TO_REPLACE = "team_links", "team_to_replace"

server, session = host.current(), shell.session()
shell.page_header(
    "Team", "A link signs its holder in until you revoke it. Only leads import, delete and edit the codebook."
)
shell.require_lead()
if not server.needs_sign_in:
    shell.empty_state(
        "This server has no sign-in",
        "On your own machine people just give a name. To invite others, stop the app and start it for a team. "
        "“Serve a team” in the manual, `docs/deployment.md`, says how.",
    )
    st.stop()
# Looking it up gives Streamlit a chance to start over, which must not come between making a link and keeping it.
links: dict[str, str] = st.session_state.setdefault(LINKS, {})


def invite(name: str, role: str) -> None:
    links[name] = server.url + session.call(team.invite, name, role)
    st.session_state.pop(TO_REPLACE, None)


def replace_link(name: str, role: str) -> None:
    """A second click finds the question answered."""
    if st.session_state.get(TO_REPLACE) == name:
        invite(name, role)


def forget(name: str) -> None:
    links.pop(name, None)


def submit() -> None:
    """A callback, which a second click cannot cut short. That click then finds its link made."""
    name = team.known_name(server.workspace.store, st.session_state["invited_name"])
    if any(member["name"] == name for member in session.call(team.members)) and name != session.actor.name:
        st.session_state[TO_REPLACE] = name
    else:
        with shell.refusals():
            invite(name, st.session_state["invited_role"])


with st.form("invite"), st.container(horizontal=True, vertical_alignment="bottom"):
    st.text_input("Name", max_chars=MAX_NAME_LENGTH, key="invited_name")
    role = st.selectbox("Role", team.ROLES, format_func=str.capitalize, width=160, key="invited_role")
    st.form_submit_button("Make invitation link", type="primary", on_click=submit)

if again := st.session_state.get(TO_REPLACE):
    with st.container(horizontal=True, vertical_alignment="center", key="masft_banner_replace"):
        st.markdown(
            f"**{shell.plain(again)}** has a link already. A new one, as {role}, ends it and signs them out.",
            width="stretch",
        )
        st.button("Replace their link", type="primary", on_click=replace_link, args=(again, role))
        st.button("Keep it", on_click=st.session_state.pop, args=(TO_REPLACE, None))
for name, link in list(links.items()):
    if not team.invited_name(server.workspace, link.rpartition("token=")[2]):
        forget(name)  # It was revoked or replaced, here or elsewhere.
        continue
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"Send this link to **{shell.plain(name)}** privately. It cannot be shown again.", width="stretch"
            )
            st.button("I have copied it", key=f"copied_{name}", on_click=forget, args=(name,))
        st.code(link, language=None, wrap_lines=True)

for member in session.call(team.members):
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(f"**{shell.plain(member['name'])}** · {member['role']}", width="stretch")
        st.caption(
            f"Signed in {member['last_used_at'][:10]}" if member["last_used_at"] else "Link not used yet",
            width="content",
        )
        is_self = member["name"] == session.actor.name
        if st.button("Revoke", key=member["invitation_id"], disabled=is_self):
            question = f"**{shell.plain(member['name'])}** is signed out, and their link ends. Their labels stay."
            shell.confirm(
                "Revoke this link?", question, "Revoke it", partial(session.call, team.revoke, member["name"])
            )
