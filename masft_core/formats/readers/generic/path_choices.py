"""The paths that a file offers for each part of a mapping, so that the user can choose and need not type."""

import json
import re
from collections.abc import Iterator
from typing import Any

from masft_core.formats.messages.values import parsed
from masft_core.formats.readers.generic.mapped import JsonMapping

_SAMPLE = 50
_DEPTH = 4
_MOST = 100


def path_choices(data: Any, mapping: JsonMapping) -> dict[str, list[str]]:
    """For each part, the paths that lead to something of its kind, given the paths of the parts around it."""
    records = data[:_SAMPLE] if isinstance(data, list) else [data]
    itself = ["@"] if isinstance(data, list) else []
    runs = _found(mapping.runs, [data, *records]) or records
    messages = _found(mapping.messages, runs if mapping.runs else [data]) or _found(mapping.messages, runs)
    calls = _found(mapping.calls, messages)
    return {
        "runs": _paths(records, lists=True),
        "messages": _paths(runs, lists=True) + itself,
        **dict.fromkeys(("name", "task", "outcome"), _paths(runs, lists=False)),
        **dict.fromkeys(("speaker", "recipient", "kind", "time"), _paths(messages, lists=False)),
        "text": _paths(messages, lists=None),
        "calls": _paths(messages, lists=True),
        **dict.fromkeys(("tool", "arguments", "result"), _paths(calls, lists=None)),
    }


def _found(path: str, values: list[Any]) -> list[Any]:
    import jmespath

    try:
        found = [parsed(jmespath.search(path, value)) for value in values] if path else []
    except (ValueError, TypeError):
        return []
    return [item for value in found if value for item in (value if isinstance(value, list) else [value])][:_SAMPLE]


def _paths(values: list[Any], lists: bool | None) -> list[str]:
    """To structures, to single values, or with None to both."""
    found = (pair for value in values for pair in paths_below(value))
    paths = (path for path, value in found if lists in (None, isinstance(value, list | dict)))
    return list(dict.fromkeys(paths))[:_MOST]


def paths_below(value: Any, path: str = "", depth: int = _DEPTH) -> Iterator[tuple[str, Any]]:
    for key, item in value.items() if isinstance(value, dict) and depth else ():
        here = path + (key if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key) else json.dumps(key, ensure_ascii=False))
        yield here, parsed(item)
        yield from paths_below(item, here + ".", depth - 1)
