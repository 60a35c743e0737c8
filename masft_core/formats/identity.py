"""The trace id. Labels in every project and export point at it, so the recipe must never change."""

import hashlib
import re
from typing import Any

import orjson

from masft_core.formats import limits
from masft_core.formats.decoding import clean_text

TRACE_ID = re.compile(r"t[0-9a-f]{19}")
"""The letter keeps a spreadsheet from taking an id for a number."""


def trace_id(payload: Any, run_key: str = "") -> str:
    digest = hashlib.sha256(_canonical_text(payload) if isinstance(payload, str) else _canonical_json(payload))
    if run_key:
        digest.update(b"\0" + clean_text(run_key).encode())
    return "t" + digest.hexdigest()[:19]


def _canonical_text(text: str) -> bytes:
    """Without blank lines and trailing spaces, which editors and wrappers add and remove."""
    return "\n".join(filter(None, map(str.rstrip, clean_text(text).strip().split("\n")))).encode()


def _canonical_json(value: Any) -> bytes:
    return orjson.dumps(_evened(value, 0), option=orjson.OPT_SORT_KEYS, default=str)


def _evened(value: Any, depth: int) -> Any:
    """The same value whichever tool saved it: Parquet and pandas add null fields and turn 1 into 1.0."""
    if isinstance(value, str):
        return clean_text(value)
    if depth > limits.JSON_DEPTH:
        raise limits.too_deep()
    if isinstance(value, dict):
        return {
            clean_text(str(key)): _evened(item, depth + 1)
            for key, item in value.items()
            if item is not None and not (isinstance(item, float) and item != item)
        }
    if isinstance(value, list | tuple):
        return [_evened(item, depth + 1) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return str(value)
    return value
