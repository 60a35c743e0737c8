"""Checking what callers pass to `Project`. A fault is a `UsageError`, on which a command exits with 2."""

import os
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from masft_core.access import selection
from masft_core.access.selection import Selection
from masft_core.errors import UsageError
from masft_core.plugins import PluginFile, plugin_files

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

FLAGGED = [declared for declared in selection.TRACE_FILTERS if declared.help]
TRACE_FILTERS = (*(declared.keyword for declared in FLAGGED), "meta", "trace_id")
FILTERS = (*TRACE_FILTERS, "source", "annotator", "round", "rule", "judged_outcomes")


def path_texts(paths: Paths) -> list[str]:
    given = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if not all(isinstance(path, str | os.PathLike) for path in given):
        raise UsageError("Name each file or folder by its path.")
    return [os.fspath(path) for path in given]


def path_list(paths: Paths) -> list[Path]:
    return [Path(path).expanduser() for path in path_texts(paths)]


def plugins_in(paths: Paths | None) -> tuple[PluginFile, ...]:
    return plugin_files(path_list(paths or ()))


def texts(values: Any) -> tuple[str, ...]:
    """One value or several."""
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if is_many else [values]))


def one_text(name: str, value: Any) -> str:
    """A list may stand for its only member."""
    if len(given := set(texts(value))) != 1:
        raise UsageError(f"“{name}” takes one value, not {len(given)}. Ask for each in turn.")
    return given.pop()


def above_zero(name: str, value: Any) -> int:
    """Numbers that come out of a DataFrame are NumPy's."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise UsageError(f"“{name}” must be a whole number above 0, not {value!r}.")
    return int(value)


def above_zero_or_none(name: str, value: Any) -> int | None:
    return None if value is None else above_zero(name, value)


def whole_number(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise UsageError(f"“{name}” must be a whole number, not {value!r}.")
    return int(value)


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"There is no {name} “{value}”. Choose from {', '.join(choices)}.")


def meta_of(meta: Any) -> Mapping[str, Any]:
    if not isinstance(meta, Mapping) or not all(isinstance(key, str) and key.strip() for key in meta):
        raise UsageError('“meta” takes a key for each value, as in {"config": "baseline"}.')
    return {key.strip(): value for key, value in meta.items()}


def selection_of(filters: Mapping[str, Any], allowed: Collection[str] = FILTERS) -> Selection:
    given = {name: value for name, value in filters.items() if value is not None}
    for name in given:
        require_choice("filter", name, allowed)
    single = ("source", "annotator", "round", "rule")
    fields: dict[str, Any] = {name: one_text(name, given[name]) for name in single if name in given}
    for declared in FLAGGED:
        if declared.keyword in given:
            value = given[declared.keyword]
            fields[declared.field] = texts(value) if declared.takes else bool(value)
    return Selection(
        meta=tuple((key, texts(values)) for key, values in meta_of(given.get("meta", {})).items()),
        trace_ids=texts(given["trace_id"]) if "trace_id" in given else None,
        judged_outcomes=bool(given.get("judged_outcomes")),
        **fields,
    )


def report_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Each value as its declaration asks. Whether a report takes the option is for the report to say."""
    from masft_core.reports.registry import OPTIONS

    checked = {name: value for name, value in options.items() if value is not None}
    for name in checked.keys() & OPTIONS.keys():
        takes, value = OPTIONS[name].takes, checked[name]
        if isinstance(takes, tuple):
            require_choice(name, value, takes)
        elif takes == "N":
            checked[name] = above_zero(name, value)
        elif takes == "SHARE":
            checked[name] = number(name, value)
        else:
            checked[name] = one_text(name, value) if takes else bool(value)
    return checked


def number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise UsageError(f"“{name}” must be a number, not {value!r}.")
    return float(value)
