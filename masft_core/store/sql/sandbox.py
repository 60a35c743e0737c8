"""The process that runs one query. It sees some Parquet files and nothing else, and is killed if it takes too long.

It is started as a script, so it imports nothing of the package. A refusal goes to standard output.
"""

import json
import os
import re
import sys
import threading
from contextlib import suppress
from typing import Any

import duckdb
import pyarrow as pa

_PLAIN = r"(BOOLEAN|U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|VARCHAR)(\[\])?"


class RefusedError(Exception):
    pass


def _confine(request: dict[str, Any]) -> None:
    # Should the caller die, nobody else would end this.
    timer = threading.Timer(request["seconds"] + 5, os._exit, [1])
    timer.daemon = True
    timer.start()
    if sys.platform != "win32":
        import resource

        os.nice(15)
        # DuckDB's own limit leaves out what a single function allocates.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (3 * request["memory"],) * 2)


def _connect(request: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    limits: dict[str, Any] = {
        "memory_limit": f"{request['memory']}B",
        "temp_directory": "",
        "threads": min(os.cpu_count() or 1, 4),
    }
    db = duckdb.connect(config={**request["config"], **limits})
    for name, query in request["views"].items():
        db.execute(f'CREATE VIEW "{name}" AS {query}')
    db.execute("SET allowed_paths = ?", [request["files"]])
    db.execute("SET enable_progress_bar = false; SET enable_external_access = false; SET lock_configuration = true")
    return db


def _kind(declared: str) -> str:
    """A type that every file format can hold."""
    if re.fullmatch(_PLAIN, declared):
        return declared
    if declared.endswith("HUGEINT"):
        return "BIGINT"
    return "DOUBLE" if re.fullmatch(r"DECIMAL\(.*\)", declared) else "VARCHAR"


def _answer(db: duckdb.DuckDBPyConnection, request: dict[str, Any]) -> None:
    raw = request["query"].encode()
    tokens = [at for at, kind in duckdb.tokenize(request["query"]) if kind.name != "comment"]
    ends = [at for at in tokens if raw[at : at + 1] == b";"] or [len(raw)]
    if not tokens or tokens[0] == ends[0] or any(at > ends[0] and at not in ends for at in tokens):
        raise RefusedError("Give exactly one query.")
    query = raw[: ends[0]].decode() + "\n"
    kind = db.extract_statements(query)[-1].type.name
    # A statement with a PIVOT in it has no kind of its own.
    is_pivot = kind == "MULTI" and re.match(rb"(?i)\(*(pivot|select|from|with)\b", raw[tokens[0] :])
    if not (kind == "SELECT" or is_pivot) or (answer := db.sql(query)) is None:
        raise RefusedError("Only a query that reads, such as SELECT, can run here. Nothing was changed.")
    found = answer.select("*")
    quoted = ['"' + name.replace('"', '""') + '"' for name in found.columns]
    casts = (
        f"#{n}::{_kind(str(kind))} AS {name}" for n, (name, kind) in enumerate(zip(quoted, found.types, strict=True), 1)
    )
    batches, rows, size = found.select(", ".join(casts)).to_arrow_reader(2048), 0, 0
    with pa.ipc.new_stream(request["result"], batches.schema) as writer:
        for batch in batches:
            rows, size = rows + len(batch), size + batch.nbytes
            if rows > request["rows"]:
                raise RefusedError(
                    f"The result has more than the limit of {request['rows']:,} rows. Aggregate it, or add a LIMIT."
                )
            if size > request["memory"] / 4:
                raise MemoryError
            writer.write_batch(batch)


def main() -> None:
    request = json.load(sys.stdin)
    _confine(request)
    try:
        _answer(_connect(request), request)
    except (RefusedError, duckdb.Error, OSError, MemoryError, pa.ArrowException) as error:
        said = str(error)
        if isinstance(error, MemoryError) or re.match("Out of Memory|.*bad_alloc", said):
            return
        if said.startswith("Permission Error") or "exists in the" in said:
            said = "A query can read the project's tables, but no file, address or extension."
        sys.stdout.buffer.write(said.encode(errors="replace"))
    else:
        sys.stdout.buffer.write(b"done")


if __name__ == "__main__":
    main()
