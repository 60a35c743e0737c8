"""For each term, the turns that hold it and how often: all that BM25 needs, at any size.

It is a cache in the project's `cache/` folder, brought up to date by the search that needs it. A file covers some
traces in one version of their turns and never changes, so a deleted or re-read trace simply no longer matches its rows.
It holds hashes of terms and no text. A search library's index would not do: those round the lengths of texts, and
count rarity over all of them, not over the selected ones.
"""

import os
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from masft_core.errors import StorageError
from masft_core.search import bm25
from masft_core.store.content import turns
from masft_core.store.labels import rereads
from masft_core.store.store import Store

SEGMENT_CHARACTERS = 16_000_000
MOST_SMALL_SEGMENTS = 8
_VERSION = 1
"""Raise it when `bm25.terms` changes."""
_updating = threading.Lock()


@dataclass(frozen=True)
class Segment:
    """The distinct texts of some traces. A text's row is its index in `trace`, `turn` and `length`."""

    identities: NDArray[np.uint64]
    """For each of the traces, a hash of its id and the version of its turns."""
    trace: NDArray[np.int32]
    turn: NDArray[np.int32]
    length: NDArray[np.int32]
    terms: NDArray[np.uint64]
    """Hashes, in order."""
    starts: NDArray[np.int64]
    """Where each term's entries start in `rows` and `counts`, and where the last one's end."""
    rows: NDArray[np.int32]
    counts: NDArray[np.uint16]

    def postings(self, hashes: NDArray[np.uint64]) -> Iterator[tuple[int, NDArray[np.int32], NDArray[np.uint16]]]:
        """For each of these terms that it has: the term's index among them, its rows and its counts."""
        at = np.searchsorted(self.terms, hashes)
        inside = np.flatnonzero(at < len(self.terms))
        for index in inside[self.terms[at[inside]] == hashes[inside]].tolist():
            entries = slice(self.starts[at[index]], self.starts[at[index] + 1])
            yield index, self.rows[entries], self.counts[entries]


IndexedTexts = list[tuple[Segment, NDArray[np.int64]]]
"""Segments, each with the present key of each of its traces, or -1."""


def hashed(texts: Sequence[str] | NDArray[np.object_]) -> NDArray[np.uint64]:
    return pd.util.hash_array(np.asarray(texts, object), categorize=False)


def current(store: Store) -> IndexedTexts:
    """Every trace that is not deleted is in exactly one of the segments."""
    with _updating:
        name = f"word index of {store.content.revision('blocks')}"
        try:
            return store.labels.cached(name, ["traces"], lambda: _updated(store))
        except OSError as error:
            raise StorageError(f"The search index cannot be written in {store.folder}: {error.strerror}.") from error


def _updated(store: Store) -> IndexedTexts:
    folder = store.folder / "cache" / "words"
    folder.mkdir(parents=True, exist_ok=True)
    # With another hash function, no earlier file has this ending.
    ending = f".{_VERSION}-{hashed(['term'])[0]:x}"
    versions = rereads.all_turns_versions(store.labels)
    identities = hashed([f"{trace_id} {cut} {n_chars}" for _, trace_id, cut, n_chars in versions]).tolist()
    missing = {identity: row[0] for identity, row in zip(identities, versions, strict=True)}
    sizes = {key: n_chars for key, _, _, n_chars in versions}
    segments = {path: _read(path) if path.suffix == ending else None for path in sorted(folder.iterdir())}
    indexed: IndexedTexts = []
    small = 0
    for path, segment in segments.items():
        keys = [missing.get(identity, -1) for identity in segment.identities.tolist()] if segment else []
        size = sum(sizes.get(key, 0) for key in keys)
        small += size < SEGMENT_CHARACTERS / 8
        is_one_too_many = size < SEGMENT_CHARACTERS / 8 and small > MOST_SMALL_SEGMENTS
        if segment is None or 2 * keys.count(-1) >= len(keys) or is_one_too_many:
            with suppress(PermissionError):  # on Windows, while a search still has it open
                path.unlink()
            continue
        for identity in segment.identities.tolist():
            missing.pop(identity, None)
        indexed.append((segment, np.array(keys)))

    def build(group: Mapping[int, int]) -> tuple[Segment, NDArray[np.int64]]:
        return _written(_segment(store, group), folder / f"{uuid.uuid4().hex}{ending}"), np.array(list(group))

    # A trace whose transcript is lost stays missing, so that it is indexed once that is back.
    stored = turns.stored_keys(store, list(missing.values()))
    wanted = {key: identity for identity, key in missing.items() if key in stored}
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 2)) as pool:
        return indexed + list(pool.map(build, _grouped(wanted, sizes)))


def _grouped(identities: Mapping[int, int], sizes: Mapping[int, int]) -> Iterator[dict[int, int]]:
    group, size = dict[int, int](), 0
    for key, identity in identities.items():
        group[key] = identity
        if (size := size + sizes[key] + 100) >= SEGMENT_CHARACTERS:
            yield group
            group, size = {}, 0
    if group:
        yield group


def _segment(store: Store, identities: Mapping[int, int]) -> Segment:
    numbers = {key: number for number, key in enumerate(identities)}
    texts = turns.distinct_texts(store, list(identities))
    vocabulary, counts = bm25.count_terms([f"{speaker} {text}" for _, _, speaker, text in texts])
    hashes = hashed(vocabulary)
    order = np.argsort(hashes)
    by_term = counts.tocsc()[:, order]
    return Segment(
        np.array(list(identities.values()), np.uint64),
        np.array([numbers[key] for key, _, _, _ in texts], np.int32),
        np.array([turn for _, turn, _, _ in texts], np.int32),
        counts.sum(axis=1).astype(np.int32),
        hashes[order],
        by_term.indptr.astype(np.int64),
        by_term.indices.astype(np.int32),
        by_term.data.clip(max=np.iinfo(np.uint16).max).astype(np.uint16),
    )


def _written(segment: Segment, path: Path) -> Segment:
    """As it is read from the file, which spares the memory."""
    arrays = {field.name: pa.array(getattr(segment, field.name)) for field in fields(Segment)}
    table = pa.table({name: pa.LargeListArray.from_arrays([0, len(values)], values) for name, values in arrays.items()})
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        with pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    return _read(path) or segment


def _read(path: Path) -> Segment | None:
    """None for a file that is damaged."""
    try:
        table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
        table.validate()
        return Segment(**{name: table[name][0].values.to_numpy() for name in table.column_names})
    except (pa.ArrowException, OSError, TypeError, LookupError):
        return None
