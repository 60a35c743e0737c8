"""Content: turns, reference data and source files. Turns are written once and never changed."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from operator import itemgetter

import orjson
import zstandard

from masft_core.errors import StorageError
from masft_core.formats.structure import READERS
from masft_core.model import Structure, Turn
from masft_core.store.content import blocks, structures
from masft_core.store.database import Transaction, key_filter
from masft_core.store.store import Store

SOURCE_PART_BYTES = 32_000
"""DuckDB holds 2,048 rows in memory at once, however large they are."""

_PARTS_AT_ONCE = 200


def renew(tx: Transaction, built: Mapping[int, Structure]) -> None:
    """For traces that today's readers cut into the same turns, but know more about."""
    if built:
        for table in structures.TABLES:
            tx.delete(table, key_filter(list(built)))
        structures.add(tx, built)
        tx.update("contents", {"readers": READERS}, key_filter(list(built)))


def readers_of(store: Store, keys: Sequence[int]) -> dict[int, int]:
    return dict(store.content.rows(f"SELECT trace_key, readers FROM contents WHERE {key_filter(keys)}"))


def stored_keys(store: Store, keys: Sequence[int]) -> set[int]:
    return {key for (key,) in store.content.rows(f"SELECT trace_key FROM contents WHERE {key_filter(keys)}")}


def add_sources(tx: Transaction, sources: Mapping[str, bytes]) -> None:
    """Keep imported files by their hash, each as `blocks.compressed` made it."""
    sql = "SELECT source_id FROM sources WHERE source_id IN (SELECT unnest(from_json(?, '[\"VARCHAR\"]')))"
    known = {source_id for (source_id,) in tx.rows(sql, [orjson.dumps(list(sources)).decode()])}
    rows = (
        {"source_id": source_id, "part": part, "content": content[start : start + SOURCE_PART_BYTES]}
        for source_id, content in sources.items()
        if source_id not in known
        for part, start in enumerate(range(0, len(content), SOURCE_PART_BYTES))
    )
    while some := list(islice(rows, _PARTS_AT_ONCE)):
        tx.insert("sources", some)


def read_sources(store: Store, source_ids: Sequence[str]) -> list[bytes]:
    """The bytes of the first of these files, and of as many more as is light. Empty for one that is lost."""
    rows = store.content.rows(
        "SELECT source_id, list(rowid ORDER BY part) FROM sources "
        "WHERE source_id IN (SELECT unnest(from_json(?, '[\"VARCHAR\"]'))) GROUP BY 1",
        [orjson.dumps(list(source_ids)).decode()],
    )
    places, wanted = dict(rows), list[list[int]]()
    for source_id in source_ids:
        if sum(map(len, wanted)) < _PARTS_AT_ONCE:
            wanted.append(places.get(source_id, []))
    numbers = ",".join(str(row) for of_file in wanted for row in of_file) or "NULL"
    parts = dict(store.content.rows(f"SELECT rowid, content FROM sources WHERE rowid IN ({numbers})"))
    decompress = zstandard.ZstdDecompressor().decompress
    return [decompress(b"".join(map(parts.__getitem__, of_file))) if of_file else b"" for of_file in wanted]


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
    rows = store.content.rows(
        'SELECT trace_key, turn, coalesce(same_as, turn), block, speaker, kind, recipient, "time", end_time, '
        f"source_step FROM turns WHERE {key_filter(keys)}" + ("" if upto is None else f" AND turn < {int(upto)}")
    )
    texts = blocks.read(store.content, keys, None if upto is None else {row[3] for row in rows})
    traces: dict[int, list[Turn]] = {key: [] for key in keys}
    for key, _, original, _, speaker, *rest in sorted(rows, key=itemgetter(0, 1)):
        traces[key].append(Turn(speaker, texts[key][original], *rest))
    _require_content(store, [key for key, found in traces.items() if not found])
    return traces


def read_texts(store: Store, key: int, first: int, last: int) -> dict[int, str]:
    """The texts of the turns from `first` to `last`, both included, by number."""
    rows = store.content.rows(
        "SELECT turn, coalesce(same_as, turn), block FROM turns "
        f"WHERE trace_key = {int(key)} AND turn BETWEEN {int(first)} AND {int(last)}"
    )
    _require_content(store, [] if rows else [key])
    texts = blocks.read(store.content, [key], {block for _, _, block in rows})[key]
    return {turn: texts[original] for turn, original, _ in rows}


def _require_content(store: Store, keys: Sequence[int]) -> None:
    if keys and set(keys) - stored_keys(store, keys):
        raise StorageError("The transcript of this trace is missing. Run `masft check`, which says how to recover.")


def distinct_texts(store: Store, keys: Sequence[int]) -> list[tuple[int, int, str, str]]:
    """Key, turn, speaker and text of each turn that is not empty and repeats no earlier one of its trace."""
    texts = blocks.read(store.content, keys)
    rows = store.content.rows(f"SELECT trace_key, turn, speaker FROM turns WHERE {key_filter(keys)} ORDER BY 1, 2")
    return [(key, turn, speaker, text) for key, turn, speaker in rows if (text := texts[key].get(turn))]


def speakers_and_texts(store: Store, wanted: Sequence[tuple[int, int]]) -> dict[tuple[int, int], tuple[str, str]]:
    """By key and turn, for turns that repeat no earlier one."""
    listed = ",".join(str(key << 32 | turn) for key, turn in wanted)
    rows = store.content.rows(
        f"SELECT trace_key, turn, speaker, block FROM turns WHERE {key_filter([key for key, _ in wanted])} "
        f"AND (trace_key << 32) + turn IN (SELECT unnest(string_split('{listed}', ','))::BIGINT)"
    )
    texts = blocks.texts_at(store.content, {(key, block) for key, _, _, block in rows})
    speakers = {(key, turn): speaker for key, turn, speaker, _ in rows}
    return {(key, turn): (speakers[key, turn], text) for key, turn, text in texts if (key, turn) in speakers}


def copies(store: Store, originals: Mapping[int, Iterable[int]]) -> list[tuple[int, int, int, str]]:
    """(key, turn, its original, speaker), in order, for these turns of each trace and for those that repeat them."""
    places = ",".join(str(key << 32 | turn) for key, of_trace in originals.items() for turn in of_trace)
    if not places:
        return []
    return store.content.rows(
        "SELECT trace_key, turn, coalesce(same_as, turn) AS original, speaker FROM turns "
        f"WHERE trace_key BETWEEN {min(originals)} AND {max(originals)} "
        f"AND (trace_key << 32) + original IN (SELECT unnest(string_split('{places}', ','))::BIGINT) ORDER BY 1, 2"
    )
