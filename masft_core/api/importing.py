"""`Project`'s methods that bring traces and labels in."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from masft_core.api import keywords
from masft_core.api.base import ProjectBase, frame_of
from masft_core.api.keywords import PathLike, Paths
from masft_core.errors import NotFoundError, UsageError
from masft_core.masking.options import Mask, masking_of

if TYPE_CHECKING:
    import pandas as pd

    from masft_core.importing.traces.files import ImportReport
    from masft_core.importing.traces.options import ImportOptions
    from masft_core.reports.comparison.before_after import BeforeAfter


class ImportMethods(ProjectBase):
    def import_traces(
        self,
        paths: Paths,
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
        plugin: Paths | None = None,
    ) -> "pd.DataFrame":
        """Imports files, folders and zips. Returns a row for each trace, and for each file that gave none:
        `file, status, format, trace_id, name, n_turns, reviews_added, detail`.

        `status` is `added`, `already there`, `skipped` or `refused`, and `detail` says why. A refused file also gives
        a warning.
        """
        from masft_core.importing.traces.files import ImportRow

        report = self._import_files(
            paths, format=format, system=system, meta=meta, path_pattern=path_pattern, turn_pattern=turn_pattern,
            run_key=run_key, labels=labels, dry_run=dry_run, encoding=encoding, mapping=mapping, plugin=plugin,
        )  # fmt: skip
        return frame_of(ImportRow, report.rows)

    def add_traces(
        self,
        runs: Mapping[str, Any] | Iterable[Mapping[str, Any]],
        *,
        system: str | None = None,
        meta: Mapping[str, object] | None = None,
        run_key: str = "",
        dry_run: bool = False,
    ) -> "pd.DataFrame":
        """Adds runs that are dicts in [our own format](formats.md#our-own-format), as `import_traces` would."""
        import orjson

        from masft_core.formats.plugin_readers import records_of
        from masft_core.importing.traces.files import ImportRow

        records = records_of(runs)
        if not all(isinstance(record, dict) for record in records):
            raise UsageError('Each run must be a dict, as in {"turns": [{"speaker": "A", "text": "hi"}]}.')
        if not records:
            return frame_of(ImportRow, [])
        with tempfile.TemporaryDirectory(prefix="masft-runs-") as folder:
            (path := Path(folder, "runs.json")).write_bytes(orjson.dumps(records))
            options = {"system": system, "meta": meta, "run_key": run_key, "dry_run": dry_run}
            report = self._import_files(path, Path(folder), format="masft", **options)
        return frame_of(ImportRow, report.rows)

    def _import_files(self, paths: Paths, relative_to: Path | None = None, **options: Any) -> "ImportReport":
        """All of `import_traces` but the DataFrame, for a command that starts sooner without pandas."""
        from masft_core.importing.traces.files import import_traces

        checked = _import_options(**options)
        with self._session() as session, self._progress("Importing") as progress:
            report = import_traces(session, keywords.path_list(paths), checked, progress, relative_to)
        self._warn(report.warnings, "Warning", refused=report.reasons("refused"))
        return report

    def scan(
        self,
        paths: Paths,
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
        plugin: Paths | None = None,
    ) -> "pd.DataFrame":
        """Reads files or fsspec URLs without storing them. Returns one row:
        `traces, repeats, labels, skipped, refused, resumed, round, sampled`.
        """
        from masft_core.importing.scan.scanning import scan
        from masft_core.importing.scan.values import ScanReport, ScanRequest

        options = _import_options(
            format=format, system=system, meta=meta, path_pattern=path_pattern, turn_pattern=turn_pattern,
            encoding=encoding, mapping=mapping, plugin=plugin,
        )  # fmt: skip
        request = ScanRequest(
            keywords.path_texts(paths),
            os.fspath(output),
            options,
            keywords.above_zero_or_none("sample", sample) or 0,
            stratify,
            equal,
            keywords.whole_number("seed", seed),
            scheduler,
            round,
            keywords.texts(annotator),
        )
        with self._session() as session, self._progress("Scanning") as progress:
            report = scan(session, request, progress)
        unlisted = report.refused - len(report.refusals)
        more = [f"… and {unlisted:,} more, which files.parquet lists."] if unlisted else []
        self._warn(report.notes, "Note", refused=report.refusals + more)
        if report.resumed:
            self._remark(f"Note: an earlier scan had read {report.resumed:.0%} of the input.")
        self._summarise(report.summary)
        return frame_of(ScanReport, [report]).drop(columns=["refusals", "notes"])

    @staticmethod
    def compare(
        before: Paths,
        after: Paths,
        *,
        format: str | None = None,
        mapping: PathLike | Mapping[str, str] | None = None,
        plugin: Paths | None = None,
        mask: Mask = True,
    ) -> "BeforeAfter":
        """Compares the runs before and after a change, and stores nothing. The result has `markdown`, `regression`,
        `could_have_missed`, `success`, `tokens`, `flips`, `signals` and `to_dict()`.
        """
        from masft_core.importing.compare_files import compare_files

        options = _import_options(format=format, mapping=mapping, plugin=plugin).for_reading()
        return compare_files(keywords.path_list(before), keywords.path_list(after), options, masking_of(mask))

    def reread(self, *, dry_run: bool = False, plugin: Paths | None = None) -> "pd.DataFrame":
        """Reads the stored source files again. Returns a row for each trace: `trace_id, name, result` (`cut anew`,
        `joined`, `unchanged` or `left as it was`)`, turns_before, turns_after, joined_into, detail, renamed,
        in_the_way`.

        `detail` and `renamed` also give warnings.
        """
        from masft_core.importing.reread.rereading import reread
        from masft_core.importing.reread.values import RereadRow
        from masft_core.runtime.backup_and_check import require_project

        require_project(self.path)
        with self._session() as session, self._progress("Reading") as progress:
            report = reread(session, dry_run, progress, plugins=keywords.plugins_in(plugin))
        self._warn([f"{row.name}: {row.remarks}" for row in report.listed], in_summary=True)
        for row in report.rows:
            if row.result != "unchanged":
                into = f" into {row.joined_into}" if row.joined_into not in ("", row.trace_id) else ""
                turns = "" if row.result == "left as it was" else f", {row.turns_before} turns to {row.turns_after}"
                self._summarise(f"{row.trace_id} “{row.name}”: {row.result}{into}{turns}. {row.remarks}".rstrip())
        self._summarise(f"Dry run, nothing changed. {report.summary}" if dry_run else report.summary)
        if report.backup:
            self._summarise(f"The labels as they were: {report.backup}")
        return frame_of(RereadRow, report.rows)

    def import_labels(
        self,
        paths: "Paths | pd.DataFrame",
        *,
        annotator: str | None = None,
        key: str | None = None,
        map: Mapping[str, str] | None = None,
        blank: Literal["unknown", "absent"] = "unknown",
        dry_run: bool = False,
        sheet: str | None = None,
        same_codes: bool = False,
        encoding: str | None = None,
    ) -> "pd.DataFrame":
        """Imports exported tables or spreadsheets of labels, or a DataFrame like either. Returns a row for each file
        or worksheet.
        """
        import pandas as pd

        from masft_core.importing.labels import LabelOptions, LabelReport, import_files, import_labels

        keywords.require_choice("meaning of a blank", blank, ("unknown", "absent"))
        annotator = None if annotator is None else keywords.one_text("annotator", annotator)
        options = LabelOptions(annotator, key, dict(map or {}), blank, dry_run, sheet, same_codes, encoding)
        with self._session() as session:
            if isinstance(paths, pd.DataFrame):
                raw = _as_jsonl(paths)
                reports = [result.report for result in import_files(session, [("DataFrame", lambda: raw)], options)]
            else:
                reports = import_labels(session, keywords.path_list(paths), options)
        self._warn(
            [f"{report.file}: {text}" for report in reports for text in report.warnings],
            "Warning",
            refused=[f"{report.file}: {report.refused}" for report in reports if report.refused],
        )
        return frame_of(LabelReport, reports)

    def label_imports(self) -> "pd.DataFrame":
        """Returns a row for each label import that changed anything:
        `number, made_at, author, files, n_changed, undone_at`.
        """
        from masft_core.importing.labels import LabelImport, label_imports
        from masft_core.text.plurals import count

        with self._session() as session:
            made = session.call(label_imports)
        for each in made:
            state = "undone" if each.undone_at else count(each.n_changed, "change")
            self._summarise(f"{each.number}  {each.when}  {each.titles}  ({state})")
        return frame_of(LabelImport, made).assign(files=[each.titles for each in made])

    def undo_label_import(self, number: int | None = None) -> "pd.DataFrame":
        """Takes a label import back, by default the latest. Returns one row, which counts the reviews that were
        removed, restored or kept.
        """
        from masft_core.importing.labels import Undone, undo_label_import

        with self._session() as session:
            undone = session.call(undo_label_import, keywords.above_zero_or_none("number", number))
        self._summarise(undone.summary)
        return frame_of(Undone, [undone])

    def formats(self, *, plugin: Paths | None = None) -> "pd.DataFrame":
        """Returns a row for each trace format: `format, title, description`."""
        import pandas as pd

        from masft_core.formats.plugin_readers import formats_of
        from masft_core.formats.registry import FORMATS

        rows = [
            (known.name, known.title, known.description)
            for known in (*formats_of(keywords.plugins_in(plugin)), *FORMATS)
        ]
        return pd.DataFrame(rows, columns=["format", "title", "description"])


def _as_jsonl(frame: "pd.DataFrame") -> bytes:
    """A named index is a column like any other."""
    import orjson

    from masft_core.dataframes import records_of

    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if not frame.columns.is_unique:
        raise UsageError(f"The DataFrame has the column “{frame.columns[frame.columns.duplicated()][0]}” twice.")
    rows = records_of(frame.rename(columns=str))
    return b"\n".join(orjson.dumps(row, default=str, option=orjson.OPT_SERIALIZE_NUMPY) for row in rows)


def _import_options(
    meta: Mapping[str, object] | None = None,
    mapping: PathLike | Mapping[str, str] | None = None,
    plugin: Paths | None = None,
    **others: Any,
) -> "ImportOptions":
    from masft_core.formats.readers.generic.mapped import mapping_from
    from masft_core.formats.registry import format_named
    from masft_core.importing.traces.options import ImportOptions

    if others.get("format"):
        try:
            format_named(others["format"])
        except NotFoundError as error:
            raise UsageError(str(error)) from error
    if mapping is not None:
        others["mapping"] = mapping_from(mapping if isinstance(mapping, Mapping) else keywords.path_list(mapping)[0])
    others["plugins"] = keywords.plugins_in(plugin)
    return ImportOptions(meta={key: str(value) for key, value in keywords.meta_of(meta or {}).items()}, **others)
