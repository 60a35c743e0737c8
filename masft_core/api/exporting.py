"""`Project`'s methods that give tables and write files."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import IO, TYPE_CHECKING, Any

from masft_core.api import keywords
from masft_core.api.base import ProjectBase
from masft_core.api.keywords import PathLike
from masft_core.errors import UsageError
from masft_core.masking.options import Mask, masking_of
from masft_core.store.sql.running import Limits
from masft_core.tables import FILE_FORMATS

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Output = PathLike | IO[bytes]
"""A file's path, or a stream of bytes."""

TABLE_FORMATS = (*FILE_FORMATS, "tsv", "json")


class ExportMethods(ProjectBase):
    def table(self, name: str, *, mask: Mask = False, **filters: Any) -> "pd.DataFrame":
        """Returns one of the tables, such as `traces`, `labels` or `matrix`."""
        import pyarrow as pa

        from masft_core.exporting.masked_tables import export_with
        from masft_core.exporting.tables import to_frame

        with self._session() as session:
            export = export_with(session, name, keywords.selection_of(filters), self._masker(session, masking_of(mask)))
            return to_frame(pa.concat_tables(export.parts))

    def export(
        self,
        name: str,
        output: Output,
        *,
        format: str | None = None,
        bom: bool = False,
        mask: Mask = False,
        **filters: Any,
    ) -> None:
        """Writes one of the tables, by default in the format of the file's extension."""
        from masft_core.exporting.masked_tables import masked_export

        with self._session() as session:
            export = masked_export(session, name, keywords.selection_of(filters), masking_of(mask))
            self._write_table(export.parts, output, format, bom)
        self._warn(export.notes, "Note")

    def _write_table(self, parts: Iterable["pa.Table"], output: Output, file_format: str | None, bom: bool) -> None:
        from masft_core.exporting.table_files import write_table

        notes = []
        if file_format is None:
            extension = "" if hasattr(output, "write") else keywords.path_list(output)[0].suffix.lower()[1:]
            file_format = extension if extension in TABLE_FORMATS else "csv"
            if extension not in ("", file_format):
                notes.append(f"“.{extension}” is not one of {', '.join(TABLE_FORMATS)}, so the file holds CSV.")
        keywords.require_choice("file format", file_format, TABLE_FORMATS)
        with opened(output) as file:
            if file_format in ("parquet", "xlsx") and file.isatty():
                raise UsageError(f"{file_format} is not text, so it needs a file to be written to.")
            notes += write_table(parts, file_format, file, bom=bom)
        self._warn(notes, "Note")

    def sql(
        self, query: str, *, timeout: float = Limits.seconds, max_rows: int = Limits.rows, mask: Mask = False
    ) -> "pd.DataFrame":
        """Returns the answer to one read-only query in DuckDB's SQL over the tables."""
        from masft_core.exporting.tables import to_frame

        return to_frame(self._query(query, timeout, max_rows, mask))

    def _query(self, query: str, timeout: float, max_rows: int, mask: Mask) -> "pa.Table":
        """The answer with DuckDB's own types, which a command prints as they are."""
        from masft_core.exporting.sql import run_query

        if keywords.number("timeout", timeout) <= 0:
            raise UsageError("The time-out must be above 0 seconds.")
        with self._session() as session:
            limits = Limits(timeout, keywords.above_zero("max_rows", max_rows))
            answer = run_query(session, query, limits, self._masker(session, masking_of(mask)) if mask else None)
        for note in answer.notes:
            self._remark(f"Note: {note}")
        return answer.table

    def export_study(self, path: Output, *, mask: Mask = True) -> None:
        """Writes the whole study as one zip, which `import_traces` reads. Its data card says what was masked."""
        from masft_core.exporting.study_archive.write import write_study

        with self._session() as session, opened(path) as file, self._progress("Packing") as progress:
            masker = write_study(session, file, progress, masking_of(mask))
        self._remark(masker.summary())

    def export_trace(
        self,
        trace_id: str,
        output: Output,
        *,
        mask: Mask = True,
        source: str | None = None,
        annotator: str | None = None,
        round: str | None = None,
    ) -> None:
        """Writes one run with its labels as [a page that needs nothing else](sharing.md#one-run)."""
        from masft_core.access.traces import find_trace
        from masft_core.exporting.run_page import run_page
        from masft_core.exporting.shared_run import run_with_labels, shared_run

        whose = keywords.selection_of({"source": source, "annotator": annotator, "round": round})
        trace_id, masking = keywords.one_text("trace_id", trace_id), masking_of(mask)
        with self._session() as session:
            trace_id = session.call(find_trace, trace_id)
            run = shared_run(session.call(run_with_labels, trace_id, whose), self._masker(session, masking))
        with opened(output) as file:
            file.write(run_page(run).encode())
        self._remark(run["masking"])

    def export_dataset(
        self,
        output: Output,
        *,
        seed: int = 1,
        test_share: float = 0.2,
        cut_at_cause: bool = False,
        mask: Mask = True,
        **filters: Any,
    ) -> None:
        """Writes the runs as [chat messages with their labels and cause](extending.md#a-dataset), as JSONL."""
        import orjson

        from masft_core.exporting.dataset import DatasetOptions, dataset_rows

        if not 0 <= keywords.number("test_share", test_share) <= 1:
            raise UsageError("The share of tasks for testing must be from 0 to 1.")
        options = DatasetOptions(keywords.whole_number("seed", seed), test_share, cut_at_cause)
        with self._session() as session, opened(output) as file:
            masker = self._masker(session, masking_of(mask))
            rows = dataset_rows(session, keywords.selection_of(filters), options, masker)
            file.writelines(orjson.dumps(row) + b"\n" for row in rows)
        self._remark(masker.summary())

    def report(
        self,
        output: Output | None = None,
        *,
        title: str = "Failure report",
        quotes: bool = False,
        mask: Mask = True,
        by: str = "system",
        baseline: str | None = None,
        repeat: str | None = None,
        expected: int | None = None,
        within: str | None = None,
        **filters: Any,
    ) -> str:
        """Returns the HTML report, and writes it to `output` if that is given."""
        from masft_core.exporting.html_report import html_report
        from masft_core.masking.masker import Masker

        options = {"by": by, "baseline": baseline, "repeat": repeat, "expected": expected, "within": within}
        selection, masker = keywords.selection_of(filters), Masker(masking_of(mask))
        with self._session() as session:
            page = html_report(
                session, selection, title=title, quotes=quotes, masker=masker, **keywords.report_options(options)
            )
        self._remark(masker.summary())
        if output is not None:
            with opened(output) as file:
                file.write(page.encode())
        return page


def opened(output: Any) -> AbstractContextManager[IO[bytes]]:
    """A file takes the place of an earlier one only once it is whole."""
    from masft_core.exporting.table_files import replacing

    return nullcontext(output) if hasattr(output, "write") else replacing(keywords.path_list(output)[0])
