"""One DuckDB file: a cursor for each call, one writer at a time, and errors in the user's words."""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from masft_core.errors import StorageError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

T = TypeVar("T")
Params = Sequence[Any]

CONFIG: dict[str, Any] = {
    "storage_compatibility_version": "v1.5.0",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_STORAGE_FAULTS = (
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.TransactionException,
    duckdb.SerializationException,
    duckdb.OutOfMemoryException,
    duckdb.InternalException,
)


def literal(text: str) -> str:
    """Text as an SQL literal, for the few statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def key_filter(keys: Sequence[int] | None) -> str:
    """A condition on `trace_key`. The range comes first because it lets DuckDB skip whole row groups."""
    if keys is None:
        return "true"
    if not keys:
        return "false"
    low, high = int(min(keys)), int(max(keys))
    if low == high:
        return f"trace_key = {low}"
    within = f"trace_key BETWEEN {low} AND {high}"
    if len(set(keys)) == high - low + 1:
        return within
    return f"{within} AND trace_key IN (SELECT unnest(string_split('{','.join(map(str, keys))}', ','))::BIGINT)"


class Reader:
    """Queries, either on their own or inside a transaction."""

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        raise NotImplementedError

    def rows(self, sql: str, params: Params = ()) -> list[tuple[Any, ...]]:
        with self._cursor() as cursor:
            return cursor.execute(sql, params).fetchall()

    def records(self, sql: str, params: Params = ()) -> list[dict[str, Any]]:
        with self._cursor() as cursor:
            rows = cursor.execute(sql, params).fetchall()
            names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def value(self, sql: str, params: Params = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, params)
        return rows[0][0] if rows else None

    def arrow(self, sql: str, params: Params = ()) -> "pa.Table":
        with self._cursor() as cursor:
            return cursor.sql(sql, params=params or None).to_arrow_table()

    def frame(self, sql: str, params: Params = ()) -> "pd.DataFrame":
        """Whole numbers and flags stay exact beside missing values."""
        import pandas as pd
        import pyarrow as pa

        nullable = {pa.int32(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        return self.arrow(sql, params).to_pandas(types_mapper=nullable.get)


class Transaction(Reader):
    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._open_cursor = cursor
        self.touched: set[str] = set()

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        yield self._open_cursor

    def execute(self, sql: str, params: Params = ()) -> None:
        """Any statement. It outdates every cached result, which `insert`, `update` and `delete` avoid."""
        self.touched.add("*")
        self._open_cursor.execute(sql, params)

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Rows that all have the same keys."""
        if len(rows) == 1:
            self.touched.add(table)
            names = ", ".join(f'"{name}"' for name in rows[0])
            marks = ", ".join("?" * len(rows[0]))
            self._open_cursor.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", list(rows[0].values()))
        elif rows:
            self.insert_columns(table, {name: [row[name] for row in rows] for name in rows[0]})

    def insert_columns(self, table: str, columns: Mapping[str, Any]) -> None:
        import pyarrow as pa

        self.touched.add(table)
        self._open_cursor.register("incoming", pa.table(dict(columns)))
        try:
            self._open_cursor.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming")
        finally:
            with suppress(duckdb.Error):
                self._open_cursor.unregister("incoming")

    def update(self, table: str, values: Mapping[str, Any], where: str, params: Params = ()) -> None:
        self.touched.add(table)
        assignments = ", ".join(f'"{name}" = ?' for name in values)
        self._open_cursor.execute(f"UPDATE {table} SET {assignments} WHERE {where}", [*values.values(), *params])

    def delete(self, table: str, where: str, params: Params = ()) -> None:
        self.touched.add(table)
        self._open_cursor.execute(f"DELETE FROM {table} WHERE {where}", params)


class Database(Reader):
    def __init__(self, path: Path, memory_limit: str) -> None:
        self.path = path
        self._config = {**CONFIG, "memory_limit": memory_limit}
        self._write_lock = threading.RLock()
        self._connect_lock = threading.Lock()
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._cursors_out = 0
        self._broken = False
        self._revisions: Counter[str] = Counter()
        self._cache: dict[str, tuple[tuple[int, ...], Any]] = {}

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            cursor = self._take_cursor()
            try:
                yield cursor
            finally:
                cursor.close()
                with self._connect_lock:
                    self._cursors_out -= 1
        except _STORAGE_FAULTS as error:
            # After a failed write DuckDB refuses all work until the file is opened again.
            self._broken = self._broken or isinstance(error, duckdb.FatalException | duckdb.InternalException)
            raise StorageError(self._explain(error)) from error

    def _take_cursor(self) -> duckdb.DuckDBPyConnection:
        with self._connect_lock:
            if self._broken and not self._cursors_out:
                self.close()
            if self._connection is None:
                try:
                    self._connection = duckdb.connect(self.path, config=self._config)
                except duckdb.Error as error:
                    raise StorageError(self._explain(error)) from error
                self._broken = False
                self._revisions["*"] += 1
            cursor = self._connection.cursor()
            self._cursors_out += 1
            return cursor

    def _explain(self, error: Exception) -> str:
        cause = str(error).splitlines()[0]
        if any(words in cause for words in ("No space left", "quota", "File too large")):
            return f"The disk that holds {self.path} is full. Earlier work is safe. Free some space and try again."
        if "Permission denied" in cause or "Read-only" in cause:
            return f"{self.path} cannot be opened for writing. Check the folder's permissions."
        if "lock" in cause and "block" not in cause.lower():
            return f"Another program has {self.path} open. Close it and try again. ({cause})"
        if isinstance(error, duckdb.OutOfMemoryException):
            return f"There is not enough memory for this work on {self.path}. Try it on fewer traces. ({cause})"
        return f"{self.path} may be damaged. Run `masft check`, which says how to recover. ({cause})"

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """All or nothing, and durable once the block ends. Read through the transaction to see its writes."""
        with self._write_lock, self._cursor() as cursor:
            transaction = Transaction(cursor)
            cursor.begin()
            try:
                yield transaction
                cursor.commit()
            except BaseException:
                with suppress(duckdb.Error):
                    cursor.rollback()
                raise
            finally:
                self._revisions.update(transaction.touched)

    def revision(self, *tables: str) -> tuple[int, ...]:
        """Changes whenever one of the tables does."""
        return tuple(self._revisions[table] for table in ("*", *tables))

    def cached(self, name: str, tables: Sequence[str], compute: Callable[[], T]) -> T:
        """The last result under this name, until one of the tables changes. Callers must not alter it."""
        revision = self.revision(*tables)
        entry = self._cache.get(name)
        if entry is None or entry[0] != revision:
            entry = self._cache[name] = (revision, compute())
        return entry[1]

    @contextmanager
    def snapshot(self) -> Iterator[Reader]:
        """Several queries that all see the same moment, without holding up writers."""
        with self._cursor() as cursor:
            cursor.begin()
            yield Transaction(cursor)

    def batches(self, sql: str, params: Params = (), size: int = 2048) -> Generator[list[tuple[Any, ...]], None, None]:
        """A large result, a part at a time."""
        with self._cursor() as cursor:
            cursor.execute(sql, params)
            while batch := cursor.fetchmany(size):
                yield batch

    def copy_to(self, target: Path) -> None:
        """A consistent copy, made through SQL: reading the live file from this process would drop its lock."""
        alias = f"copy_{threading.get_ident()}"
        with self._cursor() as cursor:
            [(name,)] = cursor.execute("SELECT current_database()").fetchall()
            cursor.execute(f"ATTACH {literal(str(target))} AS {alias}")
            try:
                cursor.execute(f'COPY FROM DATABASE "{name}" TO {alias}')
            finally:
                cursor.execute(f"DETACH {alias}")

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(duckdb.Error):
                connection.close()
