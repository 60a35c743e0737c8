"""Queries over the rows that a scan's workers sent back. They spill to disk, so memory does not grow with the rows."""

import glob
import json
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from masft_core.errors import StorageError
from masft_core.model import Outcome
from masft_core.store.database import CONFIG, literal
from masft_core.store.labels.statements import Statement

_MEMORY = "256MB"
_POSITION = "(batch << 32) + number"


@dataclass
class ScannedCopy:
    """One of several readings of the same transcript."""

    position: int
    trace_id: str
    outcome: Outcome
    meta: dict[str, str]
    statement: Statement


class DrawnTrace(NamedTuple):
    trace_id: str
    stratum: str
    batch: int
    files: list[str]
    outcome: Outcome
    meta: str
    statement: str
    """Both as JSON."""


class ScanRows:
    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self._db = db

    def _rows(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        return self._db.execute(sql, params).fetchall()

    def tied_batches(self) -> list[list[int]]:
        """Pairs of batches that hold pieces of one run."""
        shared = "SELECT min(batch) OVER (PARTITION BY tie) AS first, batch FROM ties"
        return [list(pair) for pair in self._rows(f"SELECT DISTINCT * FROM ({shared}) WHERE first < batch")]

    def settle_repeats(self, separate: Callable[[list[ScannedCopy]], list[ScannedCopy]]) -> tuple[int, int, str]:
        """Of traces with one id the first counts or, where their statements differ, those that `separate` returns.

        Returns how many count, how many do not, and a hash of their ids.
        """
        self._db.execute(f"""CREATE TABLE shared AS
            SELECT trace_id, min({_POSITION}) AS first, min(statement) <> max(statement) AS differs FROM traces
            WHERE trace_id IN (SELECT trace_id FROM traces GROUP BY 1 HAVING count(*) > 1) GROUP BY 1""")
        self._settle(separate)
        self._db.execute(f"""CREATE TABLE repeats AS
            SELECT {_POSITION} AS position FROM traces JOIN shared USING (trace_id)
            WHERE position > first AND position NOT IN (SELECT settled_position FROM settled)""")
        counted = f"ANTI JOIN repeats ON position = {_POSITION} LEFT JOIN settled ON settled_position = {_POSITION}"
        self._db.execute(f"""CREATE VIEW first_traces AS SELECT traces.* REPLACE (
            coalesce(new_id, trace_id) AS trace_id, coalesce(new_outcome, outcome) AS outcome,
            coalesce(new_meta, meta) AS meta) FROM traces {counted}""")
        self._db.execute(f"""CREATE VIEW first_labels AS SELECT labels.* REPLACE (
            coalesce(new_id, trace_id) AS trace_id,
            if(new_id <> trace_id, {_stable_id("new_id, annotator, source, ''")}, review_id) AS review_id,
            if(new_id <> trace_id, {_stable_id("new_id, label_id")}, label_id) AS label_id) FROM labels {counted}""")
        sql = "SELECT count(*), (SELECT count(*) FROM repeats), hex(coalesce(bit_xor(md5_number(trace_id)), 0))"
        [counts] = self._rows(f"{sql} FROM first_traces")
        return counts

    def _settle(self, separate: Callable[[list[ScannedCopy]], list[ScannedCopy]]) -> None:
        self._db.execute("CREATE TABLE settled (settled_position BIGINT, new_id TEXT, new_outcome TEXT, new_meta TEXT)")
        differing = f"""SELECT {_POSITION}, trace_id, outcome, meta, statement FROM traces JOIN shared USING (trace_id)
            WHERE differs ORDER BY 2, 1"""
        cursor = self._db.cursor().execute(differing)
        copies = (
            ScannedCopy(position, trace_id, outcome, json.loads(meta), Statement.from_json(statement))
            for position, trace_id, outcome, meta, statement in iter(cursor.fetchone, None)
        )
        runs = (run for _, equal in groupby(copies, attrgetter("trace_id")) for run in separate(list(equal)))
        while rows := [(run.position, run.trace_id, run.outcome, json.dumps(run.meta)) for run in islice(runs, 10_000)]:
            self._db.from_arrow(pa.table(list(zip(*rows, strict=True)), list("abcd"))).insert_into("settled")

    def meta_keys(self) -> list[str]:
        return [key for (key,) in self._rows("SELECT DISTINCT unnest(json_keys(meta)) FROM first_traces ORDER BY 1")]

    def write(self, name: str, target: str, meta_keys: Sequence[str] = ()) -> int:
        """Returns the number of rows."""
        columns, order = "* EXCLUDE (batch, number)", "batch, number"
        rows = name if name == "files" else f"first_{name}"
        if name == "traces":
            quoted = ['"meta.' + key.replace('"', '""') + '"' for key in meta_keys]
            listed = (f", {_meta(key)} AS {column}" for key, column in zip(meta_keys, quoted, strict=True))
            columns = "* EXCLUDE (batch, number, meta, statement, files)" + "".join(listed)
        order += {"labels": ", annotator, start_turn, label_id", "files": ", file, detail"}.get(name, "")
        options = "FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 20480"
        return self._rows(f"COPY (SELECT {columns} FROM {rows} ORDER BY {order}) TO {literal(target)} ({options})")[0][
            0
        ]

    def files_by_status(self) -> dict[str, int]:
        return dict(self._rows("SELECT status, count(*) FROM files GROUP BY 1"))

    def refusals(self, most: int) -> list[str]:
        sql = "SELECT file || ': ' || detail FROM files WHERE status = 'refused' ORDER BY batch, number, file LIMIT ?"
        return [line for (line,) in self._rows(sql, most)]

    def strata(self, field: str, most: int) -> dict[str, int]:
        return dict(self._rows(f"SELECT {_stratum(field)}, count(*) FROM first_traces GROUP BY 1 LIMIT ?", most))

    def draw(self, field: str, quotas: Mapping[str, int], seed: int) -> list[DrawnTrace]:
        """Each stratum's first traces, in the order of `stable_id(seed, trace_id)`."""
        drawn = f"""
            SELECT trace_id, stratum FROM (SELECT trace_id, {_stratum(field)} AS stratum FROM first_traces)
            JOIN (SELECT unnest(?::VARCHAR[]) AS stratum, unnest(?::BIGINT[]) AS quota) USING (stratum)
            QUALIFY row_number() OVER (PARTITION BY stratum ORDER BY sha256(? || trace_id)) <= quota"""
        sql = f"SELECT {', '.join(DrawnTrace._fields)} FROM first_traces JOIN ({drawn}) USING (trace_id)"
        rows = self._rows(f"{sql} ORDER BY batch, number", list(quotas), list(quotas.values()), f"{seed}\x1f")
        return [DrawnTrace(*row) for row in rows]


def _stable_id(parts: str) -> str:
    """`model.stable_id`, in SQL."""
    return f"'x' || left(sha256(concat_ws(chr(31), {parts})), 19)"


def _meta(key: str) -> str:
    return f"(meta ->> {literal('/' + key.replace('~', '~0').replace('/', '~1'))})"


def _stratum(field: str) -> str:
    if field in ("system", "outcome"):
        return field
    return f"coalesce({_meta(field.removeprefix('meta.'))}, '')" if field else "''"


@contextmanager
def scan_rows(files: Mapping[str, Sequence[str]], remote: Any = None) -> Iterator[ScanRows]:
    """`files` has each table's Parquet files, which are on the fsspec file system `remote` if that is given."""
    with tempfile.TemporaryDirectory(prefix="masft-scan-") as scratch:
        limits: dict[str, Any] = {"memory_limit": _MEMORY, "temp_directory": scratch, "threads": 2}
        try:
            with duckdb.connect(config={**CONFIG, **limits, "enable_external_file_cache": False}) as db:
                db.execute("SET enable_progress_bar = false")
                if remote:
                    db.register_filesystem(remote)
                for name, paths in files.items():
                    listed = ", ".join(literal(path if remote else glob.escape(path)) for path in paths)
                    db.execute(f"CREATE VIEW {name} AS FROM read_parquet([{listed}], hive_partitioning = false)")
                yield ScanRows(db)
        except (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.InvalidInputException) as error:
            raise StorageError(f"The scan's tables cannot be put together: {str(error).splitlines()[0]}") from error
