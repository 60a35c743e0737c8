"""One DuckDB file: a cursor for each call, one writer at a time, and errors in the user's words."""

import threading
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

import duckdb
from cachetools import LRUCache

from masft_core.errors import StorageError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

T = TypeVar("T")
Params = Sequence[Any]

RESULTS_KEPT = 64
COMMITTED = "rowid < 36028797018960000"
"""A condition that leaves out a transaction's own new rows, which DuckDB numbers from here."""
SCRATCH = "scratch"
"""A database in memory beside each file, for tables that can be worked out again."""
CONFIG: dict[str, Any] = {
    "storage_compatibility_version": "v1.5.0",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
_FREED_SOON = {
    "allocator_background_threads": True,
    "allocator_flush_threshold": "8MB",
    "allocator_bulk_deallocation_flush_threshold": "32MB",
}
"""By default DuckDB keeps hundreds of megabytes that a query has finished with."""
_STORAGE_FAULTS = (
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.TransactionException,
    duckdb.SerializationException,
    duckdb.OutOfMemoryException,
    duckdb.InternalException,
)


class DamageError(StorageError):
    """A file's bytes cannot be read. `cause` is what DuckDB said."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} may be damaged. Run `masft check`, which says how to recover. ({cause})")
        self.cause = cause


def _explain(path: Path, error: Exception) -> StorageError:
    cause = next(iter(str(error).splitlines()), "")
    said = str(error).replace(str(path.absolute().parent), "")
    if any(words in said for words in ("No space left", "quota exceeded", "File too large", "not enough space")):
        return StorageError(f"The disk that holds {path} is full. Earlier work is safe. Free some space and try again.")
    if "Permission denied" in said or "Read-only file system" in said:
        return StorageError(f"{path} cannot be opened for writing. Check the folder's permissions.")
    if "set lock" in said or "used by another process" in said or "different configuration" in said:
        return StorageError(f"Another program has {path} open. Close it and try again. ({cause})")
    if "newer version of DuckDB" in said:
        return StorageError(f"{path} was written by a newer MASFT Workbench. Nothing was changed. Upgrade to open it.")
    if isinstance(error, duckdb.OutOfMemoryException):
        return StorageError(f"There is not enough memory for this work on {path}. Try it on fewer traces. ({cause})")
    return DamageError(path, cause)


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


def within_trace(key: int, *columns: str) -> str:
    """A condition on one trace's rows whose text columns equal one parameter each.

    DuckDB tries a condition on a single text column against every row of the table, before it looks at the key.
    A comparison that spans several columns waits for the few rows that the key leaves.
    """
    marks = ", ".join("?" * len(columns))
    return f"{key_filter([key])} AND [trace_key::VARCHAR, {', '.join(columns)}] = ['{int(key)}', {marks}]"


_before_statement: ContextVar[Callable[[], None]] = ContextVar("before a statement", default=lambda: None)


@contextmanager
def giving_way(to_others: Callable[[], None]) -> Iterator[None]:
    """Calls this before each query and each bulk insert of the thread. It must hold no lock that the others need."""
    token = _before_statement.set(to_others)
    try:
        yield
    finally:
        _before_statement.reset(token)


class Reader:
    """Queries, either on their own or inside a transaction."""

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        raise NotImplementedError

    def rows(self, sql: str, params: Params = ()) -> list[tuple[Any, ...]]:
        _before_statement.get()()
        with self._cursor() as cursor:
            return cursor.execute(sql, params).fetchall()

    def records(self, sql: str, params: Params = ()) -> list[Any]:
        """A dict for each row. The caller declares its keys, as a TypedDict."""
        with self._cursor() as cursor:
            rows = cursor.execute(sql, params).fetchall()
            names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def batches(self, sql: str, size: int) -> Iterator[list[tuple[Any, ...]]]:
        """The rows as they come, so many at a time."""
        with self._cursor() as cursor:
            cursor.execute(sql)
            while batch := cursor.fetchmany(size):
                yield batch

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
        frame = self.arrow(sql, params).to_pandas(types_mapper=nullable.get)
        # The text columns of an empty result have no chunks, and pandas cannot merge or join those.
        return frame.astype(object).astype(frame.dtypes.to_dict()) if frame.empty else frame


class Transaction(Reader):
    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._open_cursor = cursor
        self.touched: set[str] = set()
        self.inserted: Counter[str] = Counter()
        """How many rows `insert` added to each table."""

    @contextmanager
    def _cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        yield self._open_cursor

    @contextmanager
    def given(self, **tables: Any) -> Iterator[None]:
        """Lets queries name these Arrow tables, dicts of columns, or streams of batches, which can be read once."""
        import pyarrow as pa

        for name, table in tables.items():
            self._open_cursor.register(
                name, table.__arrow_c_stream__() if isinstance(table, pa.RecordBatchReader) else pa.table(table)
            )
        try:
            yield
        finally:
            for name in tables:
                with suppress(duckdb.Error):
                    self._open_cursor.unregister(name)

    def execute(self, sql: str, params: Params = ()) -> None:
        """Any statement. It outdates every cached result, which `insert`, `update` and `delete` avoid."""
        self.touched.add("*")
        self._open_cursor.execute(sql, params)

    def insert(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Rows that all have the same keys."""
        self.inserted[table] += len(rows)
        if len(rows) == 1:
            self.touched.add(table)
            names = ", ".join(f'"{name}"' for name in rows[0])
            marks = ", ".join("?" * len(rows[0]))
            self._open_cursor.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", list(rows[0].values()))
        elif rows:
            self.insert_columns(table, {name: [row[name] for row in rows] for name in rows[0]})

    def insert_columns(
        self, table: str, columns: "Mapping[str, Any] | pa.RecordBatchReader", where: str = "true"
    ) -> None:
        _before_statement.get()()
        self.touched.add(table)
        with self.given(incoming=dict(columns) if hasattr(columns, "keys") else columns):
            self._open_cursor.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming WHERE {where}")

    def update(self, table: str, values: Mapping[str, Any], where: str, params: Params = ()) -> None:
        self.touched.add(table)
        assignments = ", ".join(f'"{name}" = ?' for name in values)
        self._open_cursor.execute(f"UPDATE {table} SET {assignments} WHERE {where}", [*values.values(), *params])

    def delete(self, table: str, where: str, params: Params = ()) -> None:
        self.touched.add(table)
        self._open_cursor.execute(f"DELETE FROM {table} WHERE {where}", params)


class Database(Reader):
    def __init__(
        self, path: Path, memory_limit: str = "768MB", mode: Literal["read", "write", "create"] = "write"
    ) -> None:
        self.path = path
        self.after_commit: Callable[[Transaction], None] | None = None
        self.spent_tables: deque[str] = deque()
        """Tables in `SCRATCH` that nothing uses any more. A finalizer may name one, but must not run a query."""
        self._mode = mode
        self._closed = False
        self._config = {**CONFIG, **_FREED_SOON, "memory_limit": memory_limit}
        self._write_lock = threading.RLock()
        self._connect_lock = threading.Lock()
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._cursors_out = 0
        self._broken = False
        self._revisions: Counter[str] = Counter()
        self._cache: LRUCache[str, tuple[tuple[int, ...], Any]] = LRUCache(RESULTS_KEPT)
        self._cache_lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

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
        except duckdb.Error as error:
            if not isinstance(error, _STORAGE_FAULTS) and type(error) is not duckdb.Error:
                raise
            # After a failed write DuckDB refuses all work until the file is opened again.
            self._broken = self._broken or isinstance(error, duckdb.FatalException | duckdb.InternalException)
            raise _explain(self.path, error) from error

    def _take_cursor(self) -> duckdb.DuckDBPyConnection:
        with self._connect_lock:
            if self._closed:
                raise StorageError(f"The project {self.path.parent} has been closed.")
            if self._broken and not self._cursors_out:
                self._disconnect()
            if self._connection is None:
                self._connection = self._connect()
                self._broken = False
                self._revisions["*"] += 1
            cursor = self._connection.cursor()
            self._cursors_out += 1
            return cursor

    def _connect(self) -> duckdb.DuckDBPyConnection:
        # DuckDB would put an empty file in the place of a lost one, and delete its log.
        if self._mode != "create" and not self.path.exists():
            raise StorageError(f"{self.path} is missing. Run `masft check`, which says how to recover.")
        try:
            connection = duckdb.connect(self.path.absolute(), read_only=self._mode == "read", config=self._config)
            return connection.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {SCRATCH} (READ_WRITE)")
        except (duckdb.Error, UnicodeDecodeError) as error:
            raise _explain(self.path, error) from error

    @contextmanager
    def transaction(self, ahead: Callable[[Transaction], None] | None = None) -> Iterator[Transaction]:
        """All or nothing, and durable once the block ends. Read through the transaction to see its writes.

        `ahead` may insert rows before other writers are held up. The transaction then does not see what they commit.
        """
        with nullcontext() if ahead else self._write_lock, self._cursor() as cursor, ExitStack() as later:
            transaction = Transaction(cursor)
            cursor.begin()
            try:
                if ahead:
                    ahead(transaction)
                    later.enter_context(self._write_lock)
                yield transaction
                cursor.commit()
            except BaseException:
                with suppress(duckdb.Error):
                    cursor.rollback()
                raise
            finally:
                self._revisions.update(transaction.touched)
            if self.after_commit:
                self.after_commit(transaction)

    def revision(self, *tables: str) -> tuple[int, ...]:
        """Changes whenever one of the tables does."""
        return tuple(self._revisions[table] for table in ("*", *tables))

    def cached(self, name: str, tables: Sequence[str], compute: Callable[[], T]) -> T:
        """The last result under this name, until one of the tables changes or it falls out of use."""
        revision = self.revision(*tables)
        with self._cache_lock:
            entry = self._cache.get(name)
        if entry is None or entry[0] != revision:
            entry = (revision, compute())
            with self._cache_lock:
                self._cache[name] = entry
        return entry[1]

    @contextmanager
    def snapshot(self) -> Iterator[Transaction]:
        """Several queries that all see the same moment, without holding up writers. They may write to `SCRATCH`."""
        with self._cursor() as cursor:
            cursor.begin()
            yield Transaction(cursor)
            cursor.commit()

    def drop_spent_tables(self) -> None:
        with suppress(IndexError):
            while True:
                self.rows(f"DROP TABLE IF EXISTS {self.spent_tables.pop()}")

    def tables(self) -> list[str]:
        sql = "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database() ORDER BY 1"
        return [name for (name,) in self.rows(sql)]

    def checkpoint(self) -> None:
        """Move what the write-ahead log holds into the file itself."""
        self.rows("CHECKPOINT")

    def copy_to(self, target: Path) -> None:
        """A copy of one moment, made through SQL: reading the live file from this process would drop its lock."""
        alias = f"copy_{uuid.uuid4().hex}"
        try:
            with self._cursor() as cursor:
                [(name,)] = cursor.execute("SELECT current_database()").fetchall()
                cursor.execute(f"ATTACH {literal(str(target.absolute()))} AS {alias}")
                try:
                    cursor.begin()
                    cursor.execute(f'COPY FROM DATABASE "{name}" TO {alias}')
                    cursor.commit()
                    cursor.execute(f"CHECKPOINT {alias}")
                finally:
                    with suppress(duckdb.Error):
                        cursor.rollback()
                    with suppress(duckdb.Error):
                        cursor.execute(f"DETACH {alias}")
        except StorageError as error:
            if isinstance(error, DamageError) or not isinstance(error.__cause__, duckdb.Error):
                raise
            raise _explain(target.parent.parent, error.__cause__) from error

    def close(self) -> None:
        """For good: a late caller must not open the file again once the project's lock is gone."""
        with self._write_lock, self._connect_lock:
            self._closed = True
            self._disconnect()

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(duckdb.Error):
                connection.close()
