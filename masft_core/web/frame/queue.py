"""Opening a list of traces on the review page, so that "next trace" follows the list."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import NoReturn

from masft_core.review import trace_lists
from masft_core.review.trace_lists import Stop, TraceList
from masft_core.web.frame import shell, url_state


def open_list(
    title: str, stops: Iterable[Stop | str], at: int = 0, *, rests_on_labels: bool = True, **query: object
) -> NoReturn:
    """Review these traces, each a `Stop` or an id, starting with the one at that place.

    `query` holds for the whole list: `find` and `kind` for the Find box, `round`, `compare` or `adjudicate`. Unless
    `rests_on_labels` is false, the list's address works only for its maker and for those who see all labels.
    """
    given = list(stops)
    name = save_list(title, given, rests_on_labels=rests_on_labels)
    url_state.go("review", **query | query_of(_as_stop(given[at]), name))


def save_list(title: str, stops: Iterable[Stop | str], *, rests_on_labels: bool = True) -> str:
    """For links into a list. Of several stops in one trace, the first stands for it. Returns the list's name."""
    firsts: dict[str, Stop] = {}
    for stop in map(_as_stop, stops):
        firsts.setdefault(stop.trace_id, stop)
    session = shell.session()
    listed = TraceList(title, list(firsts.values()), session.actor.name, rests_on_labels, url_state.here())
    return trace_lists.save(session.folder, listed)


def query_of(stop: Stop, list_name: str | None = None) -> dict[str, str]:
    """The review page's parameters for a stop."""
    values = asdict(stop) | {"list": list_name}
    return {name.removesuffix("_id"): str(value) for name, value in values.items() if value is not None}


def _as_stop(given: Stop | str) -> Stop:
    return Stop(given) if isinstance(given, str) else given
