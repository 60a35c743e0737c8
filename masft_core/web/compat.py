"""All the Python that rests on Streamlit's internals. `requirements.txt` holds it to the minor version tested.

The selectors in `static/app.css`, and `compat.js` and `compat.css` in `static/review/`, rest on them too, and
`static/chart.js` on Plotly's. After an upgrade, the browser tests show whether these still hold.
"""

from collections.abc import Iterable
from importlib.resources import files

from streamlit.delta_generator import DeltaGenerator as Container
from streamlit.navigation.page import StreamlitPage as Page
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state.common import user_key_from_element_id
from streamlit.runtime.uploaded_file_manager import UploadedFile

__all__ = ["HEALTH_ROUTE", "Container", "Page", "UploadedFile"]

HEALTH_ROUTE = "/_stcore/health"

# Told where its server is, Streamlit opens the websocket at once. Otherwise it tries /review/_stcore first, and then
# waits for its settings.
_SERVER_IS_HERE = """<script>
window.__streamlit = {
  BACKEND_BASE_URL: location.origin,
  HOST_CONFIG: { allowedOrigins: [location.origin], useExternalAuthToken: false },
};
</script>"""


# Streamlit adds an entry to the browser's history whenever a page writes its address, so Back would step through every
# filter. On a switch it may also write the new page's values into the old page's entry, so those name their page.
FOR_PAGE = "_page"
ONE_HISTORY_ENTRY_A_PAGE = f"""
history.pushState = (state, title, given) => {{
  const url = new URL(given, location.href);
  if (url.searchParams.has("{FOR_PAGE}")) url.pathname = url.searchParams.get("{FOR_PAGE}");
  url.searchParams.delete("{FOR_PAGE}");
  History.prototype[url.pathname === location.pathname ? "replaceState" : "pushState"].call(history, state, title, url);
}};
"""

# A grid reports its selected cell 150 ms late, and not whether a click chose it or an arrow key passed over it. This
# component says "click" or "enter" once that report is on its way. `data` is the grid's key.
GRID_OPENER = """
export default function ({ data, parentElement, setTriggerValue }) {
  const TICKS_AND_TITLES_PX = 35;
  const take = (event) => {
    const isOnCell = Math.min(event.offsetX, event.offsetY) > TICKS_AND_TITLES_PX;
    if (!event.target.closest?.(`.st-key-${data} :is(canvas, .dvn-scroller)`)) return;
    if (event.key === "Enter") event.stopPropagation();
    if (event.key === "Enter" || isOnCell) setTimeout(setTriggerValue, 200, "by", event.key ? "enter" : "click");
  };
  parentElement.stop?.abort();
  const stop = (parentElement.stop = new AbortController());
  for (const kind of ["keydown", "click"]) addEventListener(kind, take, { capture: true, signal: stop.signal });
  return () => stop.abort();
}
"""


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
    return original.replace("</head>", f"{_SERVER_IS_HERE}{preloads}</head>", 1)


def chart_selector(key: str) -> str:
    """The Plotly element inside the container with this key."""
    return f".st-key-{key} .js-plotly-plot"
