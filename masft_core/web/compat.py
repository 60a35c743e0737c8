"""All the Python that rests on Streamlit's internals. `requirements.txt` holds it to the minor version tested.

So do `static/compat/`, the selectors in `static/app.css`, and `compat.js` and `compat.css` in `static/review/`.
`static/components/chart.js` rests on Plotly's. After an upgrade, the browser tests show whether these still hold.
"""

from collections.abc import Iterable
from importlib.resources import files

from streamlit.delta_generator import DeltaGenerator as Container
from streamlit.navigation.page import StreamlitPage as Page
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state.common import user_key_from_element_id
from streamlit.runtime.uploaded_file_manager import UploadedFile

from masft_core.web.assets import static_text

__all__ = ["HEALTH_ROUTE", "Container", "Page", "UploadedFile"]

HEALTH_ROUTE = "/_stcore/health"
FOR_PAGE = "_page"
"""The parameter by which values that are written during a switch name their page: see `static/compat/history.js`."""


def came_by_history() -> bool:
    """Whether Back or Forward started this run."""
    run = get_script_run_ctx()
    return run is not None and run.is_history_navigation


def keys_on_page() -> set[str]:
    """The keys of the widgets whose values the browser sent for this run, whether or not the session knows them."""
    run = get_script_run_ctx()
    sent = run.session_state._state._new_widget_state.keys() if run else ()
    return set(filter(None, map(user_key_from_element_id, sent)))


def document(modules: Iterable[str]) -> str:
    """Streamlit's HTML document, with hints that shorten the way to a component made of these modules."""
    preloads = "".join(f'<link rel="modulepreload" href="{address}">' for address in modules)
    original = files("streamlit").joinpath("static/index.html").read_text("utf-8")
    script = static_text("compat/server-is-here.js")
    return original.replace("</head>", f"<script>{script}</script>{preloads}</head>", 1)


def chart_selector(key: str) -> str:
    """The Plotly element inside the container with this key."""
    return f".st-key-{key} .js-plotly-plot"
