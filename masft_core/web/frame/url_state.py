"""The address holds the view. A page draws each of its choices through here, and keeps no state of its own.

A value that is the default stays out of the address, and one that is not on offer counts as the default. Streamlit's
`bind="query-params"` would not do: it writes labels in place of values, forgets a widget that is on another tab, and
carries nothing from page to page.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, TypeVar
from urllib.parse import urlencode

import streamlit as st

from masft_core.access.selection import TRACE_FILTERS
from masft_core.web import compat
from masft_core.web.frame.text import plain

T = TypeVar("T")
UrlQuery = dict[str, list[str]]

FILTERS = {*(declared.keyword for declared in TRACE_FILTERS), "meta", "in_round", "whose"}
COUNTING = {"rule", "judged", "within", "sample"}
"""Both sets, and the names that start with `meta.`, go along from page to page."""
DRAWER, DRAWER_PAGE = "open", "open_page"

_PAGE, _QUERY, _LEFT, _UNHEARD = "masft_page", "masft_query", "masft_pages_left", "masft_unheard"


def enter(page: str) -> None:
    """Settle the address at the start of a run. A link, a reload and Back say it all; a menu only names the page."""
    state, before, held = st.session_state, st.session_state.get(_PAGE), current()
    state[_PAGE] = page
    # A page that outlived its server sends its widgets to a new session, which has no `on_change` for them yet.
    state[_UNHEARD] = dict.fromkeys(compat.keys_on_page() if before is None and not compat.came_by_history() else ())
    left = state.setdefault(_LEFT, {})
    # The review page finds its own way back to where the annotator was, and leaves any list behind.
    left[before] = {} if before == "review" else _without(held, {*filters(), DRAWER, DRAWER_PAGE, "annotator"})
    if before is None or compat.came_by_history():
        state[_QUERY] = _in_browser()
    elif before != page:
        state[_QUERY] = filters() | (_in_browser() or left.get(page, {}))
        st.query_params.from_dict(state[_QUERY] | {compat.FOR_PAGE: [f"/{page}"]})
    elif page != "review":
        _write(held)


def leave() -> None:
    """At the end of a run, take up the choice that a page made first after a restart of the server."""
    unheard = st.session_state.pop(_UNHEARD, {})
    if changed := [bound[1] for key, bound in unheard.items() if bound and st.session_state.get(key) != bound[0]]:
        for write in changed:
            write()
        st.rerun()


def current() -> UrlQuery:
    """Kept in the session too, since a quick second click reaches the server with the address before the first."""
    return st.session_state.setdefault(_QUERY, _in_browser())


def filters() -> UrlQuery:
    return {name: values for name, values in current().items() if _is_filter(name)}


def here() -> str:
    return url(st.session_state.get(_PAGE, ""), **_without(current(), {"annotator"}))


def url(page: str, /, **values: object) -> str:
    """A link to a page with these values and the filters."""
    return f"/{page}?{urlencode(_as_query(values) | filters(), doseq=True)}"


def get(name: str) -> str | None:
    return current().get(name, [None])[-1]


def put(**values: object) -> None:
    """None takes a name out of the address."""
    _write(_without(current(), values) | _as_query(values))


def go(page: str, /, **values: object) -> NoReturn:
    """Open a page with these values and the filters."""
    st.switch_page(f"pages/{page}.py", query_params=_as_query(values) | {compat.FOR_PAGE: [f"/{page}"]})


def go_unfiltered(page: str, /, **values: object) -> NoReturn:
    """Open a page with these values alone, for a link from a figure that the filters in the address did not shape."""
    st.session_state[_QUERY] = _without(current(), filters())
    go(page, **values)


def forget() -> None:
    """For when the project changes."""
    st.session_state.pop(_LEFT, None)
    _write({})


def _as_query(values: Mapping[str, object]) -> UrlQuery:
    return {
        name: [_word(item) for item in value] or [""] if isinstance(value, list) else [_word(value)]
        for name, value in values.items()
        if value is not None
    }


def one(widget: Callable[..., Any], label: str, options: Iterable[T], name: str, default: int = 0, **more: Any) -> T:
    """A select box, radio or segmented control. `default` is a place among the options."""
    offered = list(options)
    first = offered[default] if offered else None
    return widget(label, offered, **_bound(name, next(iter(_asked(name, label, offered)), first), first), **more)


def segments(label: str, titles: Mapping[T, str], name: str, **more: Any) -> T:
    looks: dict[str, Any] = {"required": True, "label_visibility": "collapsed", "format_func": titles.get} | more
    return one(st.segmented_control, label, titles, name, **looks)


def optional(label: str, options: Iterable[T], name: str, **more: Any) -> T | None:
    """A select box that starts empty."""
    offered = list(options)
    return st.selectbox(label, offered, None, **_bound(name, next(iter(_asked(name, label, offered)), None)), **more)


def several(label: str, options: Iterable[T], name: str, default: Iterable[T] = (), **more: Any) -> list[T]:
    offered, usual = list(options), list(default)
    chosen = _asked(name, label, offered) or ([] if get(name) == "" else usual)
    return st.multiselect(label, offered, **_bound(name, chosen, usual), **more)


def switch(label: str, name: str, default: bool = False, widget: Callable[..., bool] = st.toggle, **more: Any) -> bool:
    return widget(label, **_bound(name, is_on(name, default), default), **more)


def is_on(name: str, default: bool = False) -> bool:
    return {"1": True, "0": False}.get(get(name) or "", default)


def text(label: str, name: str, widget: Callable[..., str | None] = st.text_input, **more: Any) -> str:
    return widget(label, **_bound(name, get(name) or "", ""), **more) or ""


def number(label: str, name: str, **more: Any) -> int | None:
    """A field for a whole number from 1, which starts empty."""
    return st.number_input(label, 1, value=None, **_bound(name, whole(name) or None), **more)


def whole(name: str) -> int | None:
    return int(given) if re.fullmatch(r"[0-9]{1,9}", given := get(name) or "") else None


def page_of(total: int, size: int, name: str = "page") -> slice:
    """Draws the page numbers, if the items need several pages, and returns the items to show."""
    pages = math.ceil(total / size)
    shown = max(1, min(whole(name) or 1, pages))
    if pages > 1:
        st.pagination(pages, **_bound(name, shown, 1))
    return slice((shown - 1) * size, shown * size)


def tabs(titles: Iterable[str], names: Iterable[str] = ()) -> list[Any]:
    """Tabs whose `open` says which one shows. Their `names` in the address follow from the titles, unless given."""
    shown = list(titles)
    named = dict(zip(list(names) or map(slug, shown), shown, strict=True))
    name_of = {title: name for name, title in named.items()}.get
    return list(st.tabs(shown, **_bound("tab", named.get(get("tab") or "", shown[0]), shown[0], name_of)))


def open_drawer(*values: str) -> NoReturn:
    """The page then finds the values in `drawer_values`."""
    put(**{DRAWER: list(values), DRAWER_PAGE: None})
    st.rerun()


def drawer_values() -> list[str]:
    return current().get(DRAWER, [])


def drawer(title: str, draw: Callable[[], None], **more: Any) -> None:
    """A dialog that stays open for as long as the address says so."""
    st.dialog(title, on_dismiss=close_drawer, **more)(draw)()


def close_drawer() -> None:
    put(**{DRAWER: None, DRAWER_PAGE: None})


def slug(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))


def _bound(
    name: str, value: Any, default: Any = None, word: Callable[[Any], Any] = lambda same: same
) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and write what is chosen into the address."""
    key = f"at_{name}"

    def write() -> None:
        chosen = st.session_state[key]
        # Any other choice changes what the pages of results hold.
        back_to_first = {} if name == DRAWER_PAGE else {"page": None}
        put(**back_to_first | {name: None if chosen == default else word(chosen)})

    if key in (unheard := st.session_state.get(_UNHEARD, {})):
        unheard[key] = value, write
    else:
        st.session_state[key] = value
    return {"key": key, "on_change": write}


def _asked(name: str, label: str, options: list[T]) -> list[T]:
    by_word, words = {_word(option): option for option in options}, dict.fromkeys(current().get(name, ()))
    known = [word for word in words if word in by_word]
    if _is_filter(name) and len(known) < len(words):
        # Figures that silently ignored a filter would be taken for filtered ones.
        unknown = ", ".join(f"“{word}”" for word in words if word not in by_word)
        st.toast(f"{label}: {plain(unknown)} is not on offer here, so it filters nothing.", duration="long")
        put(**{name: known or None})
    return [by_word[word] for word in known]


def _word(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def _is_filter(name: str) -> bool:
    return name in FILTERS | COUNTING or name.startswith("meta.")


def _without(query: UrlQuery, names: Iterable[str]) -> UrlQuery:
    dropped = set(names)
    return {name: values for name, values in query.items() if name not in dropped}


def _in_browser() -> UrlQuery:
    return {name: st.query_params.get_all(name) for name in st.query_params if name != compat.FOR_PAGE}


def _write(query: UrlQuery) -> None:
    st.session_state[_QUERY] = query
    if query != _in_browser():
        st.query_params.from_dict(query)
