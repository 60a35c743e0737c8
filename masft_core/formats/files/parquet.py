"""The rows of a Parquet file, as the JSON records that they stand for."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, time
from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.files import limits


def is_parquet(raw: bytes) -> bool:
    return raw.startswith(b"PAR1")


def parquet_records(raw: bytes) -> list[Any]:
    records: list[Any] = []
    with _damage_named():
        file = _opened(raw)
        limits.check_records(file.metadata.num_rows)
        limits.check_file_size(sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
        size = 0
        # In small batches, because a value that many rows share is stored once and can unpack to any size.
        for batch in file.iter_batches(batch_size=128, use_threads=False):
            limits.check_file_size(size := size + batch.nbytes)
            records += map(_plain, batch.to_pylist(maps_as_pydicts="lossy"))
    return records


def parquet_rows(raw: bytes) -> tuple[list[str], Iterator[tuple[Any, ...]]]:
    """The names of the columns, and the rows one at a time, since an export may hold millions."""

    def rows() -> Iterator[tuple[Any, ...]]:
        allowance = limits.Allowance(limits.FILE_BYTES // 10)
        with _damage_named():
            for batch in file.iter_batches(batch_size=1024, use_threads=False):
                allowance.spend(batch.nbytes)
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    with _damage_named():
        file = _opened(raw)
    return file.schema_arrow.names, rows()


def _opened(raw: bytes) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(pyarrow.BufferReader(raw))


@contextmanager
def _damage_named() -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise MasftError("It is a Parquet file, but damaged or cut off.") from error


def _plain(value: Any) -> Any:
    """Parquet gives every record the fields of all, so a null field is one that the record never had."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, date | time):
        return value.isoformat()
    return value if value is None or isinstance(value, str | int | float) else str(value)
