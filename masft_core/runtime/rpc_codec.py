"""Arguments and results as bytes, for calls that go through the running server.

A message is a JSON tree followed by the binary parts that it refers to. Unlike pickle, reading one runs no code.
"""

import importlib
import json
import struct
import sys
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

_PLAIN = (str, int, float, bool, type(None))
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_LENGTH = struct.Struct("<Q")


def encode(value: Any) -> bytes:
    parts: list[bytes] = []
    tree = json.dumps(_pack(value, parts)).encode()
    return b"".join(piece for part in (tree, *parts) for piece in (_LENGTH.pack(len(part)), part))


def decode(message: bytes) -> Any:
    parts, position = [], 0
    while position < len(message):
        start = position + _LENGTH.size
        position = start + _LENGTH.unpack_from(message, position)[0]
        parts.append(message[start:position])
    return _unpack(json.loads(parts[0]), parts[1:])


def _pack(value: Any, parts: list[bytes]) -> Any:
    kind: Any = type(value)
    if isinstance(value, _PLAIN):
        return value
    if kind is list:
        return [_pack(item, parts) for item in value]
    if isinstance(value, dict):
        return {"dict": [[_pack(key, parts), _pack(item, parts)] for key, item in value.items()]}
    if kind in _COLLECTIONS.values():
        return {kind.__name__: [_pack(item, parts) for item in value]}
    if is_dataclass(value):
        values = [getattr(value, name) for name in _field_names(kind)]
        packed = [item if isinstance(item, _PLAIN) else _pack(item, parts) for item in values]
        return {"class": [kind.__module__, kind.__name__, packed]}
    if isinstance(value, Path):
        return {"path": str(value)}
    if isinstance(value, bytes):
        parts.append(value)
        return {"bytes": len(parts) - 1}
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic):
        return value.item()
    return _pack_table(value, parts)


@cache
def _field_names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind) if field.init]


def _pack_table(value: Any, parts: list[bytes]) -> Any:
    import pyarrow as pa

    is_arrow = isinstance(value, pa.Table)
    table = value if is_arrow else pa.Table.from_pandas(value)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    parts.append(sink.getvalue().to_pybytes())
    return {"arrow" if is_arrow else "frame": len(parts) - 1}


def _unpack(node: Any, parts: list[bytes]) -> Any:
    if isinstance(node, list):
        return [item if isinstance(item, _PLAIN) else _unpack(item, parts) for item in node]
    if not isinstance(node, dict):
        return node
    [(tag, body)] = node.items()
    if tag == "class":
        return _our_dataclass(body[0], body[1])(*_unpack(body[2], parts))
    if tag == "dict":
        return dict(_unpack(body, parts))
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](_unpack(body, parts))
    if tag == "path":
        return Path(body)
    if tag == "bytes":
        return parts[body]
    return _unpack_table(parts[body], as_frame=tag == "frame")


def _unpack_table(data: bytes, as_frame: bool) -> Any:
    import pyarrow as pa

    table = pa.ipc.open_stream(data).read_all()
    if not as_frame:
        return table
    frame = table.to_pandas()
    for column in table.schema:
        # Arrow would hand these back as arrays, and a result must not depend on whether a server runs.
        if pa.types.is_list(column.type):
            frame[column.name] = table[column.name].to_pylist()
    return frame


@cache
def _our_dataclass(module: str, name: str) -> Any:
    if module.startswith("masft_core."):
        found = getattr(sys.modules.get(module) or importlib.import_module(module), name, None)
        if isinstance(found, type) and is_dataclass(found):
            return found
    raise ValueError(f"{module}.{name} cannot be sent.")
