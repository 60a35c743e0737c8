"""Starting the sandbox, and what its end means."""

import json
import re
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from masft_core.errors import MasftError
from masft_core.store.database import CONFIG, literal

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Limits:
    seconds: float = 30
    rows: int = 100_000
    memory: int = 1_000_000_000


def tables_in(query: str, known: Collection[str]) -> list[str]:
    """Those that the query reads. It is parsed, and nothing of it runs."""
    with duckdb.connect(config={**CONFIG, "enable_external_access": False, "threads": 1}) as db:
        [(tree,)] = db.execute("SELECT json_serialize_sql(?)", [query]).fetchall()
    # A PIVOT has no tree, so any word of it may be a table.
    named = re.findall(r"\w+", query) if tree.startswith('{"error":true') else re.findall(r'"table_name":"(\w+)"', tree)
    return [name for name in known if name in map(str.lower, named)]


def run(
    query: str, files: Mapping[str, Path], others: Mapping[str, "pa.Schema"], limits: Limits, scratch: Path
) -> "pa.Table":
    """`files` has a Parquet file for each table that the query names. The `others` can be listed, but not read."""
    import pyarrow as pa

    views = {name: f"FROM read_parquet({literal(str(path))})" for name, path in files.items()}
    views |= {name: _unread(name, schema) for name, schema in others.items()}
    result = scratch / "result.arrow"
    request = {"query": query, "views": views, "files": list(map(str, files.values())), "result": str(result)}
    try:
        done = subprocess.run(
            [sys.executable, "-P", str(Path(__file__).with_name("sandbox.py"))],
            input=json.dumps({**request, **asdict(limits), "config": CONFIG}).encode(),
            capture_output=True,
            timeout=limits.seconds + _START_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise MasftError(
            f"The query was stopped at the time limit of {limits.seconds:g} s. Filter or aggregate sooner."
        ) from None
    if done.stdout == b"done":
        return pa.ipc.open_stream(result.read_bytes()).read_all()
    too_large = (
        f"The query needs more than the memory limit of {limits.memory / 1e6:,.0f} MB. Select fewer rows or columns."
    )
    raise MasftError(done.stdout.decode(errors="replace") or too_large)


_START_SECONDS = 1
_TYPES = {"int64": "BIGINT", "double": "DOUBLE", "bool": "BOOLEAN"}


def _unread(name: str, columns: Iterable["pa.Field"]) -> str:
    """An empty table would give a wrong answer to a query that reaches it by a name in a string."""
    listed = ", ".join(f'NULL::{_TYPES.get(str(column.type), "VARCHAR")} AS "{column.name}"' for column in columns)
    return f"SELECT {listed} WHERE error('Write {name} after FROM or JOIN, and not in a string.')"
