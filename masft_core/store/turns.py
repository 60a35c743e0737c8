"""Content: turns, reference data and source files. It is written once and never changed."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any

import orjson
import zstandard

from masft_core.model import Trace, Turn
from masft_core.store.database import Transaction, key_filter
from masft_core.store.store import Store

_COLUMNS = (
    "trace_key", "turn", "source_step", "speaker", "recipient", "kind", "time", "end_time",
    "n_chars", "same_as", "text",
)  # fmt: skip


def add(tx: Transaction, traces: Mapping[int, Trace]) -> None:
    """Store the turns of new traces, by key."""
    rows: list[tuple[Any, ...]] = []
    for key, trace in traces.items():
        first_seen: dict[str, int] = {}
        for number, turn in enumerate(trace.turns):
            first = first_seen.setdefault(turn.text, number)
            same_as, text = (None, turn.text) if first == number else (first, None)
            who = (turn.source_step, turn.speaker, turn.recipient, turn.kind, turn.time, turn.end_time)
            rows.append((key, number, *who, len(turn.text), same_as, text))
    if rows:
        tx.insert_columns("turns", dict(zip(_COLUMNS, zip(*rows, strict=True), strict=True)))
    tx.insert(
        "contents",
        [{"trace_key": key, "trace_id": trace.trace_id, "n_turns": len(trace.turns)} for key, trace in traces.items()],
    )


def stored_keys(store: Store, keys: Sequence[int]) -> set[int]:
    return {key for (key,) in store.content.rows(f"SELECT trace_key FROM contents WHERE {key_filter(keys)}")}


def add_sources(tx: Transaction, sources: Mapping[str, bytes]) -> None:
    """Keep the original bytes of imported files, by their hash."""
    sql = "SELECT source_id FROM sources WHERE source_id IN (SELECT unnest(from_json(?, '[\"VARCHAR\"]')))"
    known = {source_id for (source_id,) in tx.rows(sql, [orjson.dumps(list(sources)).decode()])}
    compress = zstandard.ZstdCompressor(level=1).compress
    tx.insert(
        "sources", [{"source_id": name, "content": compress(raw)} for name, raw in sources.items() if name not in known]
    )


def read_sources(store: Store, trace_key: int) -> list[tuple[str, bytes]]:
    """The name and bytes of the file that a trace first came from, if the project still has it."""
    found = store.labels.rows(
        "SELECT source_file, source_id FROM provenance WHERE trace_key = ? ORDER BY imported_at LIMIT 1", [trace_key]
    )
    return [
        (name, zstandard.ZstdDecompressor().decompress(content))
        for name, source_id in found
        for (content,) in store.content.rows("SELECT content FROM sources WHERE source_id = ? LIMIT 1", [source_id])
    ]


def add_references(tx: Transaction, references: Mapping[int, Mapping[str, str]]) -> None:
    """Add reference data under the titles that each trace lacks."""
    known = set(tx.rows(f"SELECT trace_key, title FROM reference_data WHERE {key_filter(list(references))}"))
    rows = [
        {"trace_key": key, "title": title, "text": text}
        for key, reference in references.items()
        for title, text in reference.items()
        if (key, title) not in known
    ]
    tx.insert("reference_data", rows)


def read_references(store: Store, keys: Sequence[int]) -> dict[int, dict[str, str]]:
    references: dict[int, dict[str, str]] = {key: {} for key in keys}
    for key, title, text in store.content.rows(f"SELECT * FROM reference_data WHERE {key_filter(keys)}"):
        references[key][title] = text
    return references


def read(store: Store, keys: Sequence[int], upto: int | None = None) -> dict[int, list[Turn]]:
    """The turns of each trace; with `upto`, only those before that number."""
    traces: dict[int, list[Turn]] = {key: [] for key in keys}
    rows = store.content.rows(
        'SELECT trace_key, turn, same_as, speaker, text, kind, recipient, "time", end_time, source_step FROM turns '
        f"WHERE {key_filter(keys)}" + ("" if upto is None else f" AND turn < {int(upto)}")
    )
    for key, _, same_as, speaker, text, *rest in sorted(rows, key=lambda row: row[:2]):
        turns = traces[key]
        turns.append(Turn(speaker, text if same_as is None else turns[same_as].text, *rest))
    return traces


def read_texts(store: Store, key: int, first: int, last: int) -> dict[int, str]:
    """The texts of the turns from `first` to `last`, both included, by number."""
    sql = f"SELECT turn, same_as, text FROM turns WHERE trace_key = {int(key)} AND "
    rows = store.content.rows(f"{sql} turn BETWEEN {int(first)} AND {int(last)}")
    texts = {turn: text for turn, same_as, text in rows if same_as is None}
    if earlier := {same_as for _, same_as, _ in rows if same_as is not None} - texts.keys():
        found = store.content.rows(f"{sql} turn IN ({', '.join(map(str, earlier))})")
        texts.update({turn: text for turn, _, text in found})
    return {turn: texts[turn if same_as is None else same_as] for turn, same_as, _ in rows}


def scan(store: Store, keys: Sequence[int], pattern: str | None) -> Generator[list[tuple[int, int, str]], None, None]:
    """Batches of (key, turn, text) for the distinct texts that match an RE2 pattern, whatever their case."""
    sql = f"SELECT trace_key, turn, text FROM turns WHERE {key_filter(keys)} AND "
    if pattern is None:
        return store.content.batches(sql + "text IS NOT NULL")
    return store.content.batches(sql + "regexp_matches(text, ?, 'i')", [pattern])


def speakers_and_copies(store: Store, keys: Sequence[int]) -> list[tuple[int, int, int, str]]:
    """(key, turn, the first turn with the same text, speaker) for every turn of these traces."""
    sql = f"SELECT trace_key, turn, coalesce(same_as, turn), speaker FROM turns WHERE {key_filter(keys)} ORDER BY 1, 2"
    return store.content.rows(sql)
