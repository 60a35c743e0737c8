"""Rows that wait for a transaction, so that making them holds up no other writer."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from masft_core.store.database import Params, Transaction

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class Staged(Transaction):
    """Takes inserts only. Whoever stores them must remove the rows that they replace."""

    def __init__(self) -> None:
        self.tables: dict[str, list[bytes]] = defaultdict(list)
        """Compressed, since an import may have millions of rows."""
        self.inserted = Counter()

    def insert(self, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
        if listed := list(rows):
            self.inserted[table] += len(listed)
            made, sink = pa.Table.from_pylist(listed), pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, made.schema, options=_COMPRESSED) as writer:
                writer.write_table(made)
            self.tables[table].append(sink.getvalue().to_pybytes())

    def delete(self, table: str, where: str, params: Params = ()) -> None:
        pass


def store_all(tx: Transaction, staged: list[Staged]) -> None:
    for name in sorted({name for each in staged for name in each.tables}):
        parts = [part for each in staged for part in each.tables.get(name, ())]
        schema = pa.unify_schemas([pa.ipc.open_stream(part).schema for part in parts], promote_options="permissive")
        batches = (batch.cast(schema) for part in parts for batch in pa.ipc.open_stream(part))
        tx.insert_columns(name, pa.RecordBatchReader.from_batches(schema, batches))
        tx.inserted[name] += sum(each.inserted[name] for each in staged)
