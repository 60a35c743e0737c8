"""Mounts the review page, which is one component that fetches and saves by itself."""

import streamlit as st

from masft_core.errors import MasftError
from masft_core.web.assets import static_text
from masft_core.web.frame import identity
from masft_core.web.frame.text import plain
from masft_core.web.http import host
from masft_core.web.http.review_routes import FILES, MODULES, MODULES_PATH

_KEY = "masft_review"

_CSS = "\n".join(path.read_text("utf-8") for path in sorted(FILES.rglob("*.css")))


def show_review() -> None:
    """The component reads the trace, turn and list to open from the address."""
    data = {
        "project": host.current().workspace.project_id,
        "annotator": identity.current_actor().name,
        "folder": MODULES_PATH,
        "modules": MODULES,
    }
    component = st.components.v2.component(
        _KEY, js=static_text("components/review-loader.js"), css=_CSS, isolate_styles=False
    )
    component(key=_KEY, data=data, on_name_change=_take_name)


def _take_name() -> None:
    try:
        identity.set_name(str(st.session_state[_KEY]["name"] or ""))
    except MasftError as error:
        st.toast(plain(str(error)))
