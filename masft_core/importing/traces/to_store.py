"""Traces in the form that the project takes: what to decide on, and content that only has to be inserted."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from masft_core.formats.pipeline import FileResult
from masft_core.importing.traces.equal_runs import FileKey, Placement
from masft_core.model import ParsedTrace, Structure
from masft_core.store.content import blocks, packing
from masft_core.store.content.packing import TraceRows
from masft_core.store.labels.statements import Statement


def source_id_of(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()[:32]


def file_key(path: str, source_id: str) -> FileKey:
    return path.rpartition("/")[2], source_id


@dataclass(slots=True)
class Arrival:
    """One reading, without its turns. Placing it may change its trace's id."""

    reading: ParsedTrace
    n_turns: int
    n_chars: int
    files: dict[str, str]
    """The source id of each file that it came from, by path."""
    format: str
    read_with: str
    """See `ReadOptions.saved`."""
    statement: Statement | None
    """None where the id alone decides, as in a packed study."""
    is_decoded_otherwise: bool = field(default=False, init=False)
    placement: Placement = field(default=Placement(""), init=False)

    @property
    def file_keys(self) -> list[FileKey]:
        return [file_key(path, source_id) for path, source_id in self.files.items()]


@dataclass(slots=True)
class TraceToStore:
    arrival: Arrival
    rows: TraceRows
    sources: dict[str, bytes]
    """Its files by source id, compressed. Only the first trace of a file brings them."""

    @property
    def size(self) -> int:
        return self.arrival.n_chars + sum(map(len, self.sources.values()))


def traces_to_store(
    result: FileResult, read_with: str = "{}", statements: Sequence[Statement] = (), with_sources: bool = True
) -> list[TraceToStore]:
    """One for each reading. Without statements, equal transcripts are one run."""
    if not result.readings:
        return []
    raws = [(path, source_id_of(raw), raw) for path, raw in ((result.path, result.raw), *result.companions)]
    files = {path: source_id for path, source_id, _ in raws}
    sources = {source_id: blocks.compressed(raw) for _, source_id, raw in raws if raw and with_sources}
    found: list[TraceToStore] = []
    for reading, statement in zip_longest(result.readings, statements):
        trace = reading.trace
        bare = replace(reading, trace=replace(trace, turns=[], structure=Structure()))
        n_chars = sum(len(turn.text) for turn in trace.turns)
        arrival = Arrival(bare, len(trace.turns), n_chars, files, result.format, read_with, statement)
        found.append(TraceToStore(arrival, packing.rows_of(trace), {} if found else sources))
    return found
