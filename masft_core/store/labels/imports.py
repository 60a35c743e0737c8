"""The record of label imports, with what each changed, so that it can be undone."""

from collections.abc import Iterator, Mapping
from typing import Any

import zstandard

from masft_core.model import now
from masft_core.store.database import COMMITTED, Reader, Transaction, key_filter

_TRACES_AT_ONCE = 200


def next_number(db: Reader) -> int:
    return db.value("SELECT coalesce(max(number), 0) + 1 FROM label_imports")


def add(tx: Transaction, number: int, author: str, files: str, open_codes: list[str], n_changed: int) -> None:
    row = {"number": number, "made_at": now(), "author": author, "files": files, "n_changed": n_changed}
    tx.insert("label_imports", [{**row, "open_codes": " ".join(open_codes)}])


def packed(bodies: Mapping[int, bytes]) -> dict[int, bytes]:
    compress = zstandard.ZstdCompressor(level=1).compress
    return {key: compress(body) for key, body in bodies.items()}


def add_changes(tx: Transaction, number: int, bodies: Mapping[int, bytes]) -> None:
    """`bodies` are `packed`."""
    tx.insert(
        "label_import_changes", [{"number": number, "trace_key": key, "body": body} for key, body in bodies.items()]
    )


def remove_changes(tx: Transaction, number: int, keys: list[int]) -> None:
    tx.delete("label_import_changes", f"number = ? AND {key_filter(keys)}", [number])


def read(db: Reader) -> list[dict[str, Any]]:
    """The oldest first."""
    return db.records("SELECT * FROM label_imports ORDER BY number")


def changes(db: Reader, number: int) -> Iterator[dict[int, bytes]]:
    """By trace key, a few traces at a time."""
    among = "FROM label_import_changes WHERE number = ?"
    keys = [key for (key,) in db.rows(f"SELECT trace_key {among} ORDER BY 1", [number])]
    decompress = zstandard.ZstdDecompressor().decompress
    for start in range(0, len(keys), _TRACES_AT_ONCE):
        sql = f"SELECT trace_key, body {among} AND {key_filter(keys[start : start + _TRACES_AT_ONCE])}"
        yield {key: decompress(body) for key, body in db.rows(sql, [number])}


def changes_on(db: Reader, keys: list[int]) -> list[tuple[int, int, bytes]]:
    """(number, trace key, body) for every import that changed one of these traces."""
    rows = db.rows(f"SELECT number, trace_key, body FROM label_import_changes WHERE {key_filter(keys)}")
    return [(number, key, zstandard.ZstdDecompressor().decompress(body)) for number, key, body in rows]


def remove_reviews(tx: Transaction, keys: list[int], review_ids: list[str]) -> None:
    """Without a tombstone, so that the same file can be imported again. Rows that this transaction added stay."""
    where = f"{COMMITTED} AND {key_filter(keys)} AND review_id IN (SELECT unnest(string_split(?, ' ')))"
    for table in ("reviews", "labels", "attributions", "tombstones"):
        tx.delete(table, where, [" ".join(review_ids)])


def mark_undone(tx: Transaction, number: int) -> None:
    """The open codes that it brought go too, unless something refers to them, or a later undo could bring that back."""
    tx.update("label_imports", {"undone_at": now()}, "number = ?", [number])
    tx.delete("label_import_changes", "number = ?", [number])
    standing = tx.value("SELECT coalesce(max(number), 0) FROM label_imports WHERE undone_at IS NULL")
    if standing > number:
        return
    unused = """mode_id = $1 AND $1 NOT IN (SELECT mode_id FROM labels UNION ALL SELECT mode_id FROM flags)
        AND NOT EXISTS (FROM reviews WHERE contains(concat_ws(' ', modes_covered, unsure, before_reveal), $1))"""
    # Earlier imports that were undone had to leave theirs while this one stood.
    brought = "SELECT string_agg(open_codes, ' ') FROM label_imports WHERE number > ? AND number <= ?"
    for mode_id in tx.value(brought, [standing, number]).split():
        tx.delete("open_codes", unused, [mode_id])
