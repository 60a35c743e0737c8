"""The trace id. Labels in every project and export point at it, so the recipe must never change."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson

from masft_core.formats.files import limits
from masft_core.formats.files.decoding import clean_text
from masft_core.model import Turn
from masft_core.text.slices import slices, whole_lines

TRACE_ID = re.compile(r"t[0-9a-f]{19}")
"""The letter keeps a spreadsheet from taking an id for a number."""

_UNCLEAN = re.compile(rb"\\(?:r|u001b)")


def trace_id(payload: Any, run_key: str = "", in_pieces: bool = False) -> str:
    """`in_pieces` gives the same id more slowly, without copies of a very long text."""
    digest = hashlib.sha256()
    pieces: Iterable[bytes]
    if isinstance(payload, str):
        pieces = _canonical_text(payload)
    else:
        pieces = _json_pieces(_evened(payload, 0)) if in_pieces else [_canonical_json(payload)]
    for piece in pieces:
        digest.update(piece)
    if run_key:
        digest.update(b"\0" + clean_text(run_key).encode())
    return "t" + digest.hexdigest()[:19]


def separate_run_id(transcript_id: str, facts: dict[str, str], turns: str = "") -> str:
    """For a run whose transcript's own id another has. `turns` is their digest, where only they tell the two apart."""
    return trace_id([transcript_id, facts, turns] if turns else [transcript_id, facts])


def facts_fingerprint(facts: Mapping[str, str]) -> str:
    """The same in every project that has these facts. The letter keeps a spreadsheet from taking it for a number."""
    return "f" + hashlib.sha256(orjson.dumps(facts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:15]


def turns_digest(turns: Iterable[Turn]) -> str:
    """Tells apart runs that have one id, and differ in a turn that it leaves out. White space does not count."""
    digest = hashlib.sha256()
    for turn in turns:
        for piece in chain([f"{turn.speaker}\0{turn.kind}\0"], slices(turn.text), ["\0"]):
            digest.update(piece.encode().translate(None, b" \t\n"))
    return digest.hexdigest()[:16]


def _canonical_text(text: str) -> Iterator[bytes]:
    """Without blank lines and trailing spaces, which editors and wrappers add and remove. In pieces, to save memory."""
    is_first = True
    for some in whole_lines(clean_text(text)):
        if lines := "\n".join(filter(None, map(str.rstrip, some))):
            yield (lines.lstrip() if is_first else "\n" + lines).encode()
            is_first = False


def _canonical_json(value: Any) -> bytes:
    if _is_plain_table(value):
        with suppress(orjson.JSONEncodeError):  # a lone surrogate, or a key that is not text
            encoded = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
            if not _UNCLEAN.search(encoded):
                return encoded
    return orjson.dumps(_evened(value, 0), option=orjson.OPT_SORT_KEYS, default=str)


def _json_pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, str):
        yield b'"'
        yield from (orjson.dumps(piece)[1:-1] for piece in slices(value))
        yield b'"'
    elif isinstance(value, dict):
        yield b"{"
        for number, key in enumerate(sorted(value)):
            yield (b"," if number else b"") + orjson.dumps(key) + b":"
            yield from _json_pieces(value[key])
        yield b"}"
    elif isinstance(value, list):
        yield b"["
        for number, item in enumerate(value):
            yield b"," if number else b""
            yield from _json_pieces(item)
        yield b"]"
    else:
        yield orjson.dumps(value, option=orjson.OPT_SORT_KEYS, default=str)


def _is_plain_table(value: Any) -> bool:
    """Records with only text in them, as most lists of messages are, need no evening out unless the text does."""
    is_table = isinstance(value, list) and set(map(type, value)) == {dict}
    return is_table and set(map(type, chain.from_iterable(map(dict.values, value)))) == {str}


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
