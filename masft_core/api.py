"""`Project`: a project folder from Python."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
import pyarrow as pa

from masft_core.access.selection import Selection
from masft_core.access.traces import count_traces
from masft_core.errors import MasftError
from masft_core.exporting import tables
from masft_core.exporting.sql import run_query
from masft_core.exporting.study_archive.write import write_study
from masft_core.exporting.table_files import replacing
from masft_core.formats.readers.generic.mapped import mapping_from
from masft_core.importing.traces import files
from masft_core.reports.registry import report_cautions, run_report
from masft_core.review.transcript_view.shown_turns import as_text
from masft_core.runtime.session import FolderSession
from masft_core.search.exact import Hit, search
from masft_core.search.ranked import find as find_ranked
from masft_core.store.sql.running import Limits
from masft_core.study import rounds
from masft_core.text.matching import SearchKind

PathLike = str | os.PathLike[str]

FILTERS = (
    *("system", "outcome", "meta", "trace_id", "called", "not_called", "tool_error"),
    *("source", "annotator", "round", "rule", "judged_outcomes"),
)


class Project:
    """A project folder, which is made if it does not exist.

    It holds no lock between calls, and works while the app is running. Refused input raises `MasftError`.
    `table`, `search` and `stats` take filters as keywords: `system`, `outcome`, `trace_id`, `called` and `not_called`
    (a value or a list), `meta` (a dict of the same), `tool_error`, and for labels `source`, `annotator`, `round`,
    `rule` and `judged_outcomes`.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().absolute()
        with self._session() as session:
            session.call(count_traces)

    def __repr__(self) -> str:
        return f"Project({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close."""

    def _session(self) -> FolderSession:
        return FolderSession(self.path)

    def import_traces(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        format: str | None = None,
        system: str | None = None,
        meta: Mapping[str, object] | None = None,
        path_pattern: str | None = None,
        turn_pattern: str | None = None,
        run_key: str = "",
        labels: bool = True,
        dry_run: bool = False,
        encoding: str | None = None,
        mapping: PathLike | Mapping[str, str] | None = None,
    ) -> pd.DataFrame:
        """Import files, folders and zips, as `masft import` does.

        Returns a row for each trace, and for each file that gave none. `status` is `added`, `already there`,
        `skipped` or `refused`, and `detail` says why. A refused file also gives a warning.
        """
        options = _import_options(
            meta, mapping, format=format, system=system, path_pattern=path_pattern, turn_pattern=turn_pattern,
            run_key=run_key, labels=labels, dry_run=dry_run, encoding=encoding,
        )  # fmt: skip
        with self._session() as session:
            report = files.import_traces(session, _paths(paths), options)
        _warn([f"{row.file}: {row.detail}" for row in report.rows if row.status == "refused"] + report.warnings)
        return _frame(files.ImportRow, report.rows)

    def reread(self, *, dry_run: bool = False) -> pd.DataFrame:
        """Read the stored source files again, as `masft reread` does. Returns a row for each trace.

        `result` is `cut anew`, `joined`, `unchanged` or `left as it was`. `detail` and `renamed` also give warnings.
        """
        from masft_core.importing.reread import rereading, values

        with self._session() as session:
            report = rereading.reread(session, dry_run)
        _warn([f"{row.name}: {row.remarks}" for row in report.listed])
        return _frame(values.RereadRow, report.rows)

    def import_labels(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        annotator: str | None = None,
        key: str | None = None,
        map: Mapping[str, str] | None = None,
        blank: Literal["unknown", "absent"] = "unknown",
        dry_run: bool = False,
        sheet: str | None = None,
        same_codes: bool = False,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """Import exported tables or spreadsheets of labels, as `masft import-labels` does. Returns a row a file."""
        from masft_core.importing import labels as importing_labels

        options = importing_labels.LabelOptions(
            annotator, key, dict(map or {}), blank, dry_run, sheet, same_codes, encoding
        )
        with self._session() as session:
            reports = importing_labels.import_labels(session, _paths(paths), options)
        _warn([f"{report.file}: {text}" for report in reports for text in (report.refused, *report.warnings) if text])
        return _frame(importing_labels.LabelReport, reports)

    def label_imports(self) -> pd.DataFrame:
        """A row for each label import that changed anything: `number, made_at, author, files, n_changed, undone_at`."""
        from masft_core.importing import labels as importing_labels

        with self._session() as session:
            made = session.call(importing_labels.label_imports)
        return _frame(importing_labels.LabelImport, made).assign(files=[item.titles for item in made])

    def undo_label_import(self, number: int | None = None) -> pd.DataFrame:
        """Take a label import back, by default the latest. Returns one row, which counts what became of its reviews."""
        from masft_core.importing import labels as importing_labels

        with self._session() as session:
            # A number taken from a DataFrame is NumPy's.
            undone = session.call(importing_labels.undo_label_import, None if number is None else int(number))
        return _frame(importing_labels.Undone, [undone])

    def round(
        self,
        name: str,
        *,
        size: int,
        annotator: str | Iterable[str],
        per_trace: int | None = None,
        stratify: str = "",
        equal: bool = False,
        seed: int = 1,
        hide_reference: bool = False,
        **filters: Any,
    ) -> pd.DataFrame:
        """Draw a round from the traces that the filters select, as `masft round` does. Returns its assignments."""
        pool, name = rounds.Pool(unused=False, among=_selection(filters)), " ".join(name.split())
        with self._session() as session:
            design = rounds.Design(_values(annotator), size, per_trace or 0, seed, pool, stratify, equal)
            session.call(rounds.start_round, name, design, hide_reference=hide_reference)
        return self.table("assignments", round=name)

    def table(self, name: str, **filters: Any) -> pd.DataFrame:
        """One of the tables of `masft export`, such as `traces`, `labels` or `matrix`."""
        with self._session() as session:
            return tables.to_frame(pa.concat_tables(tables.export_table(session, name, _selection(filters)).parts))

    def sql(self, query: str, *, timeout: float = Limits.seconds, max_rows: int = Limits.rows) -> pd.DataFrame:
        """One read-only query in DuckDB's SQL over those tables, as `masft sql` runs it."""
        with self._session() as session:
            return tables.to_frame(run_query(session, query, Limits(timeout, max_rows)).table)

    def export_study(self, path: PathLike) -> None:
        """The whole study as one zip, as `masft export study` writes it. `import_traces` reads it."""
        with self._session() as session, replacing(_paths(path)[0]) as file:
            write_study(session, file)

    def scan(
        self,
        paths: PathLike | Iterable[PathLike],
        output: PathLike,
        *,
        sample: int | None = None,
        stratify: str = "",
        equal: bool = False,
        seed: int = 1,
        scheduler: str | None = None,
        round: str = "",
        annotator: str | Iterable[str] = (),
        format: str | None = None,
        system: str | None = None,
        meta: Mapping[str, object] | None = None,
        path_pattern: str | None = None,
        turn_pattern: str | None = None,
        encoding: str | None = None,
        mapping: PathLike | Mapping[str, str] | None = None,
    ) -> pd.DataFrame:
        """Read files or fsspec URLs without storing them, as `masft scan` does. Returns one row of counts."""
        from masft_core.importing.scan.scanning import scan
        from masft_core.importing.scan.values import ScanRequest

        options = _import_options(
            meta,
            mapping,
            format=format,
            system=system,
            path_pattern=path_pattern,
            turn_pattern=turn_pattern,
            encoding=encoding,
        )
        places = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        request = ScanRequest(
            places, os.fspath(output), options, sample or 0, stratify, equal, seed, scheduler, round, _values(annotator)
        )
        with self._session() as session:
            report = scan(session, request)
        _warn(report.refusals + report.notes)
        return _frame(type(report), [report]).drop(columns=["refusals", "notes"])

    def show(self, trace_id: str, *, all: bool = False) -> str:
        """A transcript as plain text, as `masft show` prints it: each fold is one line, and `all` folds nothing."""
        with self._session() as session:
            return session.call(as_text, trace_id, not all)

    def search(
        self,
        query: str = "",
        *,
        regex: bool = False,
        fuzzy: bool = False,
        ranked: bool = False,
        like: str | Iterable[str] | None = None,
        limit: int | None = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """A row for each hit, whatever its case: `trace_id, turn, start, end, snippet` and more.

        `ranked` finds passages that share the query's words, and `like` those like the labels with these ids.
        """
        if sum(map(bool, (regex, fuzzy, ranked, like))) > 1:
            raise MasftError("A search takes only one of regex, fuzzy, ranked and like.")
        kind: SearchKind = "regex" if regex else "fuzzy" if fuzzy else "literal"
        with self._session() as session:
            if ranked or like:
                hits = find_ranked(session, query, _values(like) if like else None, limit, _selection(filters))
            else:
                hits = session.call(search, query, kind, limit, _selection(filters))
        return _frame(Hit, hits)

    def stats(self, report: str, **options: Any) -> pd.DataFrame:
        """A report of `masft stats`, with that command's flags as keywords: `stats("outcomes", by="system")`."""
        selection = _selection({name: options.pop(name) for name in FILTERS if name in options})
        with self._session() as session:
            frame = run_report(session, report, selection, options)
            _warn(report_cautions(session, report, selection, options))
        return frame


def _paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(path).expanduser() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _import_options(
    meta: Mapping[str, object] | None, mapping: PathLike | Mapping[str, str] | None, **others: Any
) -> files.ImportOptions:
    mapped = None if mapping is None else mapping_from(mapping if isinstance(mapping, Mapping) else _paths(mapping)[0])
    return files.ImportOptions(meta={key: str(value) for key, value in (meta or {}).items()}, mapping=mapped, **others)


def _values(values: Any) -> tuple[str, ...]:
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if is_many else [values]))


def _selection(filters: Mapping[str, Any]) -> Selection:
    if unknown := filters.keys() - set(FILTERS):
        raise MasftError(f"There is no filter “{min(unknown)}”. Choose from {', '.join(FILTERS)}.")
    given = {name: value for name, value in filters.items() if value is not None}
    return Selection(
        systems=_values(given.pop("system", ())),
        outcomes=_values(given.pop("outcome", ())),
        meta=tuple((key, _values(values)) for key, values in given.pop("meta", {}).items()),
        trace_ids=_values(given.pop("trace_id")) if "trace_id" in given else None,
        round=str(given.pop("round")) if "round" in given else None,
        called=_values(given.pop("called", ())),
        not_called=_values(given.pop("not_called", ())),
        **given,
    )


def _frame(kind: Any, rows: Sequence[object]) -> pd.DataFrame:
    return pd.DataFrame({field.name: [getattr(row, field.name) for row in rows] for field in fields(kind)})


def _warn(messages: Sequence[str]) -> None:
    if messages:
        more = f"\n… and {len(messages) - 10} more" if len(messages) > 10 else ""
        warnings.warn("\n".join(messages[:10]) + more, stacklevel=3)
