"""Tables as CSV, TSV, JSON, JSONL, Parquet and xlsx."""

import codecs
import csv
import io
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import orjson
import pyarrow as pa

from masft_core.errors import MasftError
from masft_core.text.plurals import agree

if TYPE_CHECKING:
    import pandas as pd

XLSX_ROWS = 1_048_576
XLSX_CELL = 32_767
_ROWS_AT_ONCE = 10_000

# Text that already starts with apostrophes before such a character gets one more, so that the guard can be undone.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
# A workbook writes a control character as `_x000D_`, so an underscore that could begin such an escape needs one too.
_XLSX_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def guard_formula(text: str) -> str:
    """The text with an apostrophe in front if a spreadsheet would otherwise run it."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_bytes(frame: "pd.DataFrame") -> bytes:
    """A small table for a download button, with the BOM that Excel needs."""
    missing_as_none = frame.astype(object).where(frame.notna(), None)
    out = io.BytesIO()
    _write_csv([str(name) for name in frame.columns], missing_as_none.itertuples(index=False), out, bom=True)
    return out.getvalue()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole, so a failed export leaves the last one intact."""
    # Each export has a file of its own, so that of two at once the later wins whole.
    is_stream = path.is_symlink() or (path.exists() and not path.is_file())
    target = path if is_stream else path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with target.open("wb") as file:
            yield file
        if not is_stream:
            target.replace(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MasftError(f"{path} cannot be written: {error.strerror or error}.") from error
    finally:
        if not is_stream:
            target.unlink(missing_ok=True)


def write_table(parts: Iterable[pa.Table], file_format: str, out: IO[bytes], *, bom: bool = False) -> list[str]:
    """Write the parts as one table. Returns notes on anything that the format could not hold."""
    rest = iter(parts)
    first = next(rest)
    tables, names = chain([first], rest), first.column_names
    if file_format == "parquet":
        import pyarrow.parquet as pq

        with pq.ParquetWriter(out, first.schema, compression="zstd") as writer:
            for table in tables:
                writer.write_table(table)
    elif file_format == "jsonl":
        out.writelines(orjson.dumps(dict(zip(names, row, strict=True))) + b"\n" for row in _rows(tables))
    elif file_format == "json":
        out.write(b"[")
        for number, row in enumerate(_rows(tables)):
            out.write((b",\n" if number else b"\n") + orjson.dumps(dict(zip(names, row, strict=True))))
        out.write(b"\n]\n")
    elif file_format == "xlsx":
        if "review_id" in names:
            whole = _with_long_cells_split(pa.concat_tables(tables))
            return _write_xlsx(whole.column_names, _rows([whole]), out)
        return _write_xlsx(names, _rows(tables), out)
    else:
        _write_csv(names, _rows(tables), out, bom=bom, tabs=file_format == "tsv")
    return []


def _rows(tables: Iterable[pa.Table]) -> Iterator[tuple[Any, ...]]:
    for table in tables:
        for batch in table.to_batches(_ROWS_AT_ONCE):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _flat(value: Any) -> Any:
    return ";".join(map(str, value)) if isinstance(value, list | tuple) else value


def _csv_cell(value: Any) -> Any:
    return guard_formula(flat) if isinstance(flat := _flat(value), str) else flat


def _write_csv(
    names: list[str], rows: Iterable[Iterable[Any]], out: IO[bytes], *, bom: bool, tabs: bool = False
) -> None:
    text = codecs.getwriter("utf-8-sig" if bom else "utf-8")(out)
    csv.writer(text, "excel-tab" if tabs else "excel").writerows(map(_csv_cell, row) for row in chain([names], rows))


def _with_long_cells_split(table: pa.Table) -> pa.Table:
    """Text too long for a cell goes on in extra columns, `note (2)` and so on, which the label import joins."""
    import pyarrow.compute as pc

    size = XLSX_CELL // 2  # Excel counts an emoji as two
    for index, column in enumerate(table.schema):
        texts = table.column(index)
        if (
            column.type in (pa.string(), pa.large_string())
            and (pc.max(pc.binary_length(texts)).as_py() or 0) > XLSX_CELL
        ):
            table = table.set_column(index, column.name, pc.utf8_slice_codeunits(texts, 0, size))
            for number, start in enumerate(range(size, pc.max(pc.utf8_length(texts)).as_py(), size), 2):
                piece = pc.utf8_slice_codeunits(texts, start, start + size)
                table = table.append_column(f"{column.name} ({number})", piece)
    return table


def _write_xlsx(names: list[str], rows: Iterable[Iterable[Any]], out: IO[bytes]) -> list[str]:
    from xlsxwriter.exceptions import FileCreateError

    # XlsxWriter leaves its zip open when a write fails, so the zip is made in memory, where none does.
    packed = io.BytesIO()
    try:
        with tempfile.TemporaryDirectory(prefix="masft-export-", ignore_cleanup_errors=True) as scratch:
            notes = _fill_workbook(names, rows, packed, scratch)
    except (OSError, FileCreateError) as error:
        cause = error.args[0] if isinstance(error, FileCreateError) else error
        raise MasftError(f"The workbook cannot be put together in {tempfile.gettempdir()}: {cause.strerror}.") from None
    out.write(packed.getvalue())
    return notes


def _xlsx_escaped(value: object) -> str:
    return _XLSX_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))


def _fill_workbook(names: list[str], rows: Iterable[Iterable[Any]], out: IO[bytes], scratch: str) -> list[str]:
    import xlsxwriter

    n_shortened = 0
    with xlsxwriter.Workbook(
        out, {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True, "tmpdir": scratch}
    ) as workbook:
        sheet = workbook.add_worksheet()
        # XlsxWriter's own escaping misses escapes that overlap, as in "_x005F_x000D_" or "_x000D" before a line end.
        sheet._escape_control_characters = _xlsx_escaped
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([names], rows)):
            if number == XLSX_ROWS:
                raise MasftError(
                    f"An xlsx sheet holds {XLSX_ROWS:,} rows, and this table has more. Use CSV or Parquet."
                )
            for column, value in enumerate(map(_flat, row)):
                if isinstance(value, str):
                    n_shortened += len(value) > XLSX_CELL
                    if value:
                        sheet.write_string(number, column, value[:XLSX_CELL])
                elif value is not None:
                    sheet.write(number, column, value)
    if n_shortened:
        return [
            agree("{n} {cell was|cells were} cut", n_shortened)
            + f" at {XLSX_CELL:,} characters, Excel's limit. The other formats keep every text whole."
        ]
    return []
