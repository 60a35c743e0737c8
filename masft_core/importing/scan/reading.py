"""What a worker does: from some files to rows, or to the few of their traces that were drawn."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from masft_core import plugins
from masft_core.assist.detectors import choose_detectors, detect
from masft_core.assist.detectors.own import own_review
from masft_core.codebook import Codebook
from masft_core.errors import MasftError
from masft_core.formats.files.locations import Located
from masft_core.formats.files.unpacking import unpacked
from masft_core.formats.pipeline import FileResult, Pipeline
from masft_core.importing.scan.queries import hits
from masft_core.importing.scan.values import Orders, SavedQuery
from masft_core.importing.traces.options import FactsFromOptions
from masft_core.importing.traces.to_store import TraceToStore, traces_to_store
from masft_core.model import Label, ParsedTrace, Review, stable_id
from masft_core.runtime.release import release
from masft_core.store.labels.statements import Statement
from masft_core.store.scans import DrawnTrace
from masft_core.tables import schema_of
from masft_core.text.matching import Matcher

_ROWS_AT_ONCE = 5_000
_KEPT_SOURCE_BYTES = 1_000_000
_TEXT, _WHOLE = pa.string(), pa.int64()
_POSITION = [("batch", _WHOLE), ("number", _WHOLE)]
SCHEMAS = {
    "traces": pa.schema(
        [*_POSITION, *schema_of("traces"), ("meta", _TEXT), ("statement", _TEXT), ("files", pa.list_(_TEXT))]
    ),
    "labels": pa.schema([*_POSITION, *schema_of("labels")]),
    "files": pa.schema([*_POSITION, ("file", _TEXT), ("status", _TEXT), ("detail", _TEXT)]),
    "ties": pa.schema([("batch", _WHOLE), ("tie", _TEXT)]),
}
"""A trace's `number` counts the traces of its batch, and its labels have the same."""


class Task(NamedTuple):
    orders: Orders
    batch: int
    files: list[Located]
    wanted: Sequence[DrawnTrace] = ()


class Rows(NamedTuple):
    tables: dict[str, bytes]
    """As Parquet. They travel back, so a worker needs no access to the output folder."""
    is_final: bool
    """False if a file could not be fetched, which another try may mend."""


def _results(task: Task, pipeline: Pipeline) -> Iterator[tuple[FileResult, list[Statement]]]:
    if release() != task.orders.release:
        raise MasftError("A worker runs another version of MASFT Workbench. Install the same one everywhere.")
    facts = FactsFromOptions(task.orders.options)
    for result in pipeline.results(file for each in task.files for file in unpacked(each.entry())):
        yield result, facts.apply(result)


class _Tables:
    """A batch's rows, on their way into Parquet."""

    def __init__(self, batch: int) -> None:
        self._batch = batch
        self._sinks = {name: io.BytesIO() for name in SCHEMAS}
        self._rows: dict[str, list[dict[str, Any]]] = {name: [] for name in SCHEMAS}
        self._writers = {
            name: pq.ParquetWriter(self._sinks[name], SCHEMAS[name], compression="zstd") for name in SCHEMAS
        }

    def add(self, name: str, number: int, row: dict[str, Any]) -> None:
        self._rows[name].append({"batch": self._batch, "number": number, **row})
        if len(self._rows[name]) >= _ROWS_AT_ONCE:
            self._flush(name)

    def _flush(self, name: str) -> None:
        if self._rows[name]:
            self._writers[name].write_table(pa.Table.from_pylist(self._rows[name], SCHEMAS[name]))
            self._rows[name].clear()

    def finished(self) -> dict[str, bytes]:
        for name, writer in self._writers.items():
            self._flush(name)
            writer.close()
        return {name: sink.getvalue() for name, sink in self._sinks.items()}


def scan_files(task: Task) -> Rows:
    codebook, pipeline = task.orders.codebook, Pipeline(task.orders.options.for_reading())
    detectors, tables = choose_detectors(codebook), _Tables(task.batch)
    queries = [(query, Matcher(query.text, query.kind) if query.text else None) for query in task.orders.queries]
    own_detectors = plugins.load("detector", task.orders.options.plugins)
    number, is_final = 0, True
    for result, statements in _results(task, pipeline):
        remarks = [("warning", text) for text in result.warnings]
        for reading, statement in zip(result.readings, statements, strict=True):
            tables.add("traces", number, _trace_row(reading, result) | {"statement": statement.json()})
            reviews = [detect(reading.trace, detectors, codebook)]
            for plugin in own_detectors:
                try:
                    reviews.append(own_review(plugin, reading.trace, codebook))
                except MasftError as error:
                    remarks.append(("warning", f"{reading.trace.name}: {error}"))
            try:
                reviews += [_review(reading, *each) for each in queries]
            except MasftError as error:
                remarks.append(("warning", f"The saved searches left out “{reading.trace.name}”. {error}"))
            for review in reviews:
                for row in _label_rows(review, reading, codebook):
                    tables.add("labels", number, row)
            number += 1
        if result.status != "read":
            remarks.append((result.status, result.reason))
            is_final = is_final and not result.is_unreachable
        for status, detail in remarks:
            tables.add("files", number, {"file": result.path, "status": status, "detail": detail})
    for tie in sorted(pipeline.ties):
        tables.add("ties", number, {"tie": tie})
    return Rows(tables.finished(), is_final)


def _trace_row(reading: ParsedTrace, result: FileResult) -> dict[str, Any]:
    trace = reading.trace
    row = {name: getattr(trace, name) for name in ("trace_id", "name", "system", "outcome", "task")}
    files = [result.path, *(path for path, _ in result.companions)]
    return row | {
        "n_turns": len(trace.turns),
        "source_file": result.path,
        "meta": orjson.dumps(trace.meta).decode(),
        "files": files,
    }


def _review(reading: ParsedTrace, query: SavedQuery, matcher: Matcher | None) -> Review:
    """It covers no mode, since a search that finds nothing does not show that a mode is absent."""
    review = Review(reading.trace.trace_id, f"search:{query.title}", "detector", status="finished")
    for span in hits(reading, query, matcher):
        turn, label_id = reading.trace.turns[span.start_turn], stable_id(review.review_id, span.start_turn)
        quote = turn.text[span.start_offset : span.end_offset]
        review.labels.append(
            Label(label_id, query.mode_id or "", span, turn.speaker, quote, origin=review.annotator, support="exact")
        )
    return review


def _label_rows(review: Review, reading: ParsedTrace, codebook: Codebook) -> Iterator[dict[str, Any]]:
    """Without times, so that the same files give the same rows."""
    if not review.labels:
        return
    shared = {
        name: getattr(review, name) for name in ("review_id", "trace_id", "annotator", "source", "status", "has_spans")
    }
    shared |= {"codebook": codebook.title, "unsure": "", "n_labels": len(review.labels), "n_attributions": 0}
    shared["modes_covered"] = ";".join(sorted(codebook.by_id[mode_id].code for mode_id in review.modes_covered))
    for label in review.labels:
        mode, fields = codebook.by_id.get(label.mode_id), asdict(label)
        yield (
            shared
            | fields
            | (fields["span"] or {})
            | {
                "mode": mode and mode.code,
                "mode_id": mode and mode.id,
                "mode_name": mode and mode.name,
                "related_turns": " ".join(map(str, label.related_turns)),
                "score": label.score and round(label.score, 12),
                "updated_at": None,
                "trace_turns": len(reading.trace.turns),
            }
        )


def fetch_traces(task: Task) -> Sequence[TraceToStore]:
    """A source file comes along, unless it is large and mostly holds other traces."""
    options, fetched = task.orders.options.for_reading(), []
    left = {drawn.statement: drawn for drawn in task.wanted}
    for result, statements in _results(task, Pipeline(options)):
        readings, stated = [], []
        for reading, statement in zip(result.readings, statements, strict=True):
            if drawn := left.pop(statement.json(), None):
                trace = reading.trace
                trace.trace_id, trace.outcome, trace.meta = drawn.trace_id, drawn.outcome, orjson.loads(drawn.meta)
                readings.append(reading)
                stated.append(statement)
        with_sources = len(result.raw) <= _KEPT_SOURCE_BYTES or 2 * len(readings) >= len(result.readings)
        fetched += traces_to_store(replace(result, readings=readings), options.saved(), stated, with_sources)
        if not left:
            break
    return fetched
