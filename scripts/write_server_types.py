"""Writes the review page's `state/server.d.ts` from the Python types: `python -m scripts.write_server_types`.

It reads the annotations itself, because on Python 3.11 pydantic makes no schema of a `typing.TypedDict`.
"""

import json
from dataclasses import is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from pydantic import BaseModel

from masft_core.exporting.shared_run import SharedRun
from masft_core.review.changes import Change
from masft_core.web.http.review_routes import CALLS, FILES

PATH = FILES / "state" / "server.d.ts"
HEADING = "// What the server sends and takes. Written by scripts/write_server_types.py: change the Python types."
PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null", object: "unknown"}


def fields_of(kind: Any) -> dict[str, Any]:
    """The types by field. The name of one that may be left out ends in a question mark."""
    hints = get_type_hints(kind)
    if is_typeddict(kind):
        optional = kind.__optional_keys__
    elif is_dataclass(kind):
        optional = set()
    else:
        assert issubclass(kind, BaseModel), f"{kind} has no counterpart in TypeScript"
        hints = {name: hints[name] for name in kind.model_fields}
        optional = {name for name, field in kind.model_fields.items() if not field.is_required()}
    return {f"{name}?" if name in optional else name: hint for name, hint in hints.items()}


def typescript(kind: Any, classes: list[type]) -> str:
    """The type as TypeScript spells it. The classes that it names are added to `classes`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return " | ".join(map(json.dumps, arguments))
    parts = [typescript(argument, classes) for argument in arguments if argument is not ...]
    if origin in (Union, UnionType):
        return " | ".join(parts)
    if origin is list or ... in arguments:
        return f"Array<{parts[0]}>"
    if origin is tuple:
        return f"[{', '.join(parts)}]"
    if origin is dict:
        return f"Record<string, {parts[1]}>"
    if kind in PLAIN:
        return PLAIN[kind]
    if kind not in classes:
        classes.append(kind)
    return kind.__name__


def declarations() -> str:
    classes: list[type] = []

    def interface(name: str, fields: dict[str, Any]) -> list[str]:
        members = [f"    {field}: {typescript(kind, classes)};" for field, kind in fields.items()]
        return [f"  interface {name} {{", *members, "  }"]

    answers = {json.dumps(route): get_type_hints(handle)["return"] for route, handle in CALLS.items()}
    lines = [*interface("Answers", answers), f"  type Change = {typescript(Change, classes)};"]
    typescript(SharedRun, classes)
    for kind in classes:  # which grows on the way
        lines += interface(kind.__name__, fields_of(kind))
    return "\n".join([HEADING, "", "declare namespace Server {", *lines, "}", ""])


if __name__ == "__main__":
    PATH.write_text(declarations(), "utf-8")
