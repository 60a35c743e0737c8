"""A shared run as one HTML file, which carries the review page's own modules and styles."""

import posixpath
import re
from functools import cache
from html import escape
from pathlib import Path
from string import Template, punctuation
from urllib.parse import quote

import orjson

from masft_core.exporting.shared_run import SharedRun

_STATIC = Path(__file__).parents[1] / "web" / "static"
_ENTRY = "shared/main.js"
_IMPORT = re.compile(r'^(import [^;]*? from )"(\.[^"]+)";$', re.MULTILINE)
_KEPT_IN_ADDRESS = " " + re.sub('[#%?<"\\\\]', "", punctuation)


def run_page(run: SharedRun) -> str:
    return Template(_read("shared/page.html.in")).substitute(
        title=escape(run["trace"]["name"] or run["trace"]["trace_id"]),
        styles=_styles(),
        modules=_import_map(),
        run=_script_json(run),
    )


def _read(name: str) -> str:
    return (_STATIC / name).read_text("utf-8")


def _script_json(value: object) -> str:
    """JSON in which no text can end the element around it."""
    return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS).decode().replace("<", "\\u003c")


@cache
def _styles() -> str:
    paths = [*sorted((_STATIC / "review").rglob("*.css")), _STATIC / "shared" / "shared.css"]
    return "\n".join(path.read_text("utf-8") for path in paths)


@cache
def _import_map() -> str:
    """The entry and all that it imports, each by its path, as an address that holds its source."""
    addresses: dict[str, str] = {}
    waiting = [_ENTRY]
    while waiting:
        if (name := waiting.pop()) not in addresses:
            source, imported = _with_whole_paths(name)
            addresses[name] = f"data:text/javascript;charset=utf-8,{quote(source, safe=_KEPT_IN_ADDRESS)}"
            waiting += imported
    return _script_json({"imports": addresses})


def _with_whole_paths(name: str) -> tuple[str, list[str]]:
    """A module's source and its imports. One that lies in no folder cannot import by a relative path."""
    imported = []

    def whole(statement: re.Match[str]) -> str:
        imported.append(posixpath.normpath(posixpath.join(posixpath.dirname(name), statement[2])))
        return f'{statement[1]}"{imported[-1]}";'

    return _IMPORT.sub(whole, _read(name)), imported
