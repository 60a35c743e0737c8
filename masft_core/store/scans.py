"""Queries over the rows that a scan's workers sent back. They spill to disk, so memory does not grow with the rows."""

import glob
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb

from masft_core.errors import StorageError
from masft_core.store.database import CONFIG, literal

_MEMORY = "256MB"
_PLACE = "(batch << 32) + number"


class ScanRows:
    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self._db = db

    def _rows(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        return self._db.execute(sql, params).fetchall()

    def tied_batches(self) -> list[list[int]]:
        """Pairs of batches that hold pieces of one run."""
        shared = "SELECT min(batch) OVER (PARTITION BY tie) AS first, batch FROM ties"
        return [list(pair) for pair in self._rows(f"SELECT DISTINCT * FROM ({shared}) WHERE first < batch")]

    def settle_repeats(self) -> tuple[int, int, str]:
        """Of traces with one id the first counts. Returns how many count, how many do not, and a hash of their ids."""
        self._db.execute(f"""CREATE TABLE repeats AS SELECT {_PLACE} AS place FROM traces JOIN (
            SELECT trace_id, min({_PLACE}) AS first FROM traces GROUP BY 1 HAVING count(*) > 1) USING (trace_id)
            WHERE place > first""")
        for name in ("traces", "labels"):
            self._db.execute(f"CREATE VIEW first_{name} AS FROM {name} ANTI JOIN repeats ON place = {_PLACE}")
        sql = "SELECT count(*), (SELECT count(*) FROM repeats), hex(coalesce(bit_xor(md5_number(trace_id)), 0))"
        [counts] = self._rows(f"{sql} FROM first_traces")
        return counts

    def meta_keys(self) -> list[str]:
        return [key for (key,) in self._rows("SELECT DISTINCT unnest(json_keys(meta)) FROM first_traces ORDER BY 1")]

    def write(self, name: str, target: str, meta_keys: Sequence[str] = ()) -> int:
        """Returns the number of rows."""
        columns, order = "* EXCLUDE (batch, number)", "batch, number"
        rows = name if name == "files" else f"first_{name}"
        if name == "traces":
            quoted = ['"meta.' + key.replace('"', '""') + '"' for key in meta_keys]
            listed = (f", {_meta(key)} AS {column}" for key, column in zip(meta_keys, quoted, strict=True))
            columns = "* EXCLUDE (batch, number, meta, files)" + "".join(listed)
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

    def draw(self, field: str, quotas: Mapping[str, int], seed: int) -> list[tuple[str, str, int, list[str]]]:
        """Id, stratum, batch and files of each stratum's first traces, in the order of `stable_id(seed, trace_id)`."""
        drawn = f"""
            SELECT trace_id, stratum FROM (SELECT trace_id, {_stratum(field)} AS stratum FROM first_traces)
            JOIN (SELECT unnest(?::VARCHAR[]) AS stratum, unnest(?::BIGINT[]) AS quota) USING (stratum)
            QUALIFY row_number() OVER (PARTITION BY stratum ORDER BY sha256(? || trace_id)) <= quota"""
        sql = f"SELECT trace_id, stratum, batch, files FROM first_traces JOIN ({drawn}) USING (trace_id)"
        return self._rows(f"{sql} ORDER BY batch, number", list(quotas), list(quotas.values()), f"{seed}\x1f")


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
