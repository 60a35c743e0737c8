"""Rows that wait for a transaction, so that making them holds up no other writer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from masft_core.store.database import Params, Transaction

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_PARTS_AT_ONCE = 125


class Staged(Transaction):
    """Takes inserts only. Whoever stores them must first remove the rows that they replace."""

    def __init__(self) -> None:
        self.tables: dict[str, list[bytes]] = defaultdict(list)
        """Compressed, since an import may have millions of rows."""

    def insert(self, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
        if listed := list(rows):
            made, sink = pa.Table.from_pylist(listed), pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, made.schema, options=_COMPRESSED) as writer:
                writer.write_table(made)
            self.tables[table].append(sink.getvalue().to_pybytes())

    def delete(self, table: str, where: str, params: Params = ()) -> None:
        pass


def store_all(tx: Transaction, staged: list[Staged]) -> None:
    for name in sorted({name for each in staged for name in each.tables}):
        parts = [part for each in staged for part in each.tables.get(name, ())]
        for start in range(0, len(parts), _PARTS_AT_ONCE):
            tables = [pa.ipc.open_stream(part).read_all() for part in parts[start : start + _PARTS_AT_ONCE]]
            rows = pa.concat_tables(tables, promote_options="permissive")
            tx.insert_columns(name, dict(zip(rows.column_names, rows.columns, strict=True)))
            tx.inserted[name] += len(rows)
