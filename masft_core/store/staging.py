"""Rows that wait for a transaction, so that making them holds up no other writer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from masft_core.store.database import Params, Transaction


class Staged(Transaction):
    """Takes inserts only. Whoever stores them must first remove the rows that they replace."""

    def __init__(self) -> None:
        self.tables: dict[str, list[pa.Table]] = defaultdict(list)

    def insert(self, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
        if listed := list(rows):
            self.tables[table].append(pa.Table.from_pylist(listed))

    def delete(self, table: str, where: str, params: Params = ()) -> None:
        pass


def store_all(tx: Transaction, staged: list[Staged]) -> None:
    for name in sorted({name for each in staged for name in each.tables}):
        rows = pa.concat_tables(
            [part for each in staged for part in each.tables.pop(name, ())], promote_options="permissive"
        )
        tx.insert_columns(name, dict(zip(rows.column_names, rows.columns, strict=True)))
        tx.inserted[name] += len(rows)
