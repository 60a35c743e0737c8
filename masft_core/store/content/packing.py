"""A trace's turns and structure as the rows of their tables.

Making the rows is most of the work of storing a trace, and needs no database. So an import does it where it parses,
and a server is left to insert whole columns, which keeps its interpreter free for people's saves.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

from masft_core.formats.structure import READERS
from masft_core.formats.structure.signals import Occurrence, error_occurrences
from masft_core.model import Trace, Turn
from masft_core.store.content import blocks, structures
from masft_core.store.database import Transaction

_Values = tuple[Any, ...]
TraceRows = dict[str, list[_Values]]
"""By table, without the trace's key."""

_TURN_FIELDS = ("source_step", "speaker", "recipient", "kind", "time", "end_time")
_COLUMNS = {
    "blocks": ("first_turn", "signature", "body"),
    "turns": ("turn", "n_chars", "same_as", "block", *_TURN_FIELDS),
    **{table: structures.columns_of(kind) for table, kind in structures.TABLES.items()},
    "signals": Occurrence._fields,
}


@dataclass(frozen=True)
class PackedTable:
    """One table's rows of several traces."""

    columns: Any
    """An Arrow table."""
    counts: list[int]
    """How many rows each trace has in it."""


def rows_of(trace: Trace) -> TraceRows:
    """The signals are those of errors. The others rest on reference data, which `signals.derive` reads."""
    texts = [turn.text for turn in trace.turns]
    packed = blocks.pack(texts)
    rows: TraceRows = {"blocks": packed.blocks, "turns": _turn_rows(trace.turns, packed)}
    for table, kind in structures.TABLES.items():
        rows[table] = structures.rows_of(kind, getattr(trace.structure, table))
    rows["signals"] = list(map(tuple, error_occurrences(trace.structure.calls, texts)))
    return rows


def _turn_rows(turns: Sequence[Turn], packed: blocks.Packed) -> list[_Values]:
    fields = attrgetter(*_TURN_FIELDS)
    return [
        (number, len(turn.text), None if first == number else first, packed.places[first], *fields(turn))
        for number, (turn, first) in enumerate(zip(turns, packed.originals, strict=True))
    ]


def tables_of(traces: Sequence[TraceRows]) -> dict[str, PackedTable]:
    import pyarrow as pa

    tables = {}
    for table, names in _COLUMNS.items():
        if rows := [row for trace in traces for row in trace[table]]:
            columns = pa.table(dict(zip(names, zip(*rows, strict=True), strict=True)))
            tables[table] = PackedTable(columns, [len(trace[table]) for trace in traces])
    return tables


def add_tables(tx: Transaction, tables: Mapping[str, PackedTable], keys: Sequence[int]) -> None:
    """Under these keys, one for each of their traces. A trace whose key is 0 is left out."""
    for table, packed in tables.items():
        if any(key and count for key, count in zip(keys, packed.counts, strict=True)):
            columns = dict(zip(packed.columns.column_names, packed.columns.columns, strict=True))
            trace_keys = list(chain.from_iterable(map(repeat, keys, packed.counts)))
            tx.insert_columns(table, columns | {"trace_key": trace_keys}, where="trace_key > 0")


def add_contents(tx: Transaction, traces: Iterable[tuple[int, str, int]]) -> None:
    """Notes the key, the id and the number of turns of each trace whose rows were added."""
    rows = [{"trace_key": key, "trace_id": name, "n_turns": size, "readers": READERS} for key, name, size in traces]
    tx.insert("contents", rows)


def add(tx: Transaction, traces: Mapping[int, Trace]) -> None:
    """All of the above at once, for new traces by key."""
    add_tables(tx, tables_of(list(map(rows_of, traces.values()))), list(traces))
    add_contents(tx, [(key, trace.trace_id, len(trace.turns)) for key, trace in traces.items()])
