"""What every page has: the frame, the session, and the ways to say that something is missing or wrong."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import streamlit as st

from masft_core.access import policy
from masft_core.access.selection import Selection
from masft_core.access.traces import count_traces, hidden_traces
from masft_core.errors import MasftError, NotAllowedError
from masft_core.model import MACHINE_SOURCES
from masft_core.runtime.operations import Session
from masft_core.text.plurals import count
from masft_core.web.assets import STATIC
from masft_core.web.frame import identity, url_state
from masft_core.web.frame.text import for_page, plain
from masft_core.web.http import host
from masft_core.web.http.routes import UNEXPECTED

__all__ = ["empty_state", "page_header", "plain", "require_lead", "require_traces", "session"]


def begin_page() -> None:
    """Draws the same two elements on every run, since a change above a component would remount it."""
    st.set_page_config(page_icon=STATIC / "icon.svg", layout="wide")
    st.html(STATIC / "app.css")
    identity.draw()


def session() -> Session:
    return host.current().workspace.session(identity.current_actor())


def show_error(error: Exception) -> bool:
    """In place of a traceback, which goes to the server's log only."""
    st.error(plain(for_page(str(error))) if isinstance(error, MasftError) else UNEXPECTED, icon=":material/error:")
    return True


@contextmanager
def refusals() -> Iterator[None]:
    """Show a refusal in place, and go on with the rest of the page."""
    try:
        yield
    except MasftError as error:
        show_error(error)


def confirm(title: str, question: str, verb: str, act: Callable[[], object]) -> None:
    """Ask before something that cannot be undone. `question` is Markdown."""

    @st.dialog(title)
    def ask() -> None:
        st.markdown(question)
        with st.container(horizontal=True):
            agreed, declined = st.button(verb, type="primary"), st.button("Cancel")
        with refusals():
            if agreed:
                act()
            if agreed or declined:
                st.rerun()

    ask()


def page_header(title: str, caption: str = "") -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", key="masft_header"):
        st.title(title, anchor=False, width="content")
        if caption:
            st.caption(caption, width="content")


def empty_state(title: str, advice: str, page: str | None = None, link: str = "") -> None:
    """Say what is missing and what to do about it. `page` is a page's name, such as "import"."""
    with st.container(border=True, horizontal_alignment="center", key=f"masft_empty_{title}"):
        st.subheader(title, anchor=False, text_alignment="center")
        st.markdown(advice, text_alignment="center")
        if page:
            st.page_link(
                f"pages/{page}.py", label=link or f"Go to {page.capitalize()}", icon=":material/arrow_forward:"
            )


def require_traces() -> None:
    """End the page with an empty state if the project has no traces."""
    if not session().call(count_traces):
        if session().actor.lead:
            empty_state("No traces yet", "Import the logs of your agents' runs to begin.", "import", "Import traces")
        else:
            empty_state("No traces yet", "Your study lead has not imported any.")
        st.stop()


def require_lead() -> None:
    if not session().actor.lead:
        raise NotAllowedError("This page is for study leads.")


def caution(texts: Sequence[str]) -> None:
    if texts:
        st.warning("  \n".join(map(plain, texts)), icon=":material/warning:")


def blind_notice(selection: Selection) -> None:
    """Say that figures leave out what the person may not see yet."""
    if not (hidden := session().call(hidden_traces, selection)):
        return
    if selection.source in MACHINE_SOURCES and session().call(policy.suggestions_outside_rounds):
        st.caption(
            f"You read your sample without suggestions, so that it can check them. The {count(hidden, 'trace')} "
            "left in it will count here as you finish each."
        )
        return
    with st.container(horizontal=True, vertical_alignment="center", key="masft_banner_blind"):
        st.markdown(
            f":material/visibility_off:&ensp;You are working blind: other people's labels are hidden on "
            f"{count(hidden, 'trace')} that you have not finished."
        )
        if not host.current().needs_sign_in and not session().actor.sees_all:
            st.button("Show everyone's labels", on_click=identity.set_lead_view, args=(True,))


def demo_banner() -> None:
    """In the demo, say so, and offer the way to the user's own project."""
    server = host.current()
    if not server.is_demo:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="masft_banner_demo"):
        st.markdown("**This is the demo.** Its traces are synthetic and its labels are model-labelled. Try anything.")
        if server.may_leave_demo and st.button("Start on my own traces", type="primary", icon=":material/upload:"):
            server.leave_demo()
            url_state.forget()
            url_state.go("import")
