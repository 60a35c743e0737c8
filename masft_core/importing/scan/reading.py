"""What a worker does: from some files to rows, or to the few of their traces that were drawn."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from masft_core.assist.detectors import choose_detectors, detect
from masft_core.codebook import Codebook
from masft_core.errors import MasftError
from masft_core.formats.files.locations import Located
from masft_core.formats.files.unpacking import unpacked
from masft_core.formats.pipeline import FileResult, Pipeline
from masft_core.importing.scan.queries import hits
from masft_core.importing.scan.values import Orders, SavedQuery
from masft_core.importing.traces.files import apply_options, trace_to_store
from masft_core.importing.traces.path_pattern import PathPattern
from masft_core.importing.traces.store_traces import TraceToStore
from masft_core.model import Label, ParsedTrace, Review, stable_id
from masft_core.runtime.release import release
from masft_core.tables import schema_of
from masft_core.text.matching import Matcher

_ROWS_AT_ONCE = 5_000
_KEPT_SOURCE_BYTES = 1_000_000
_TEXT, _WHOLE = pa.string(), pa.int64()
_PLACE = [("batch", _WHOLE), ("number", _WHOLE)]
SCHEMAS = {
    "traces": pa.schema([*_PLACE, *schema_of("traces"), ("meta", _TEXT), ("files", pa.list_(_TEXT))]),
    "labels": pa.schema([*_PLACE, *schema_of("labels")]),
    "files": pa.schema([*_PLACE, ("file", _TEXT), ("status", _TEXT), ("detail", _TEXT)]),
    "ties": pa.schema([("batch", _WHOLE), ("tie", _TEXT)]),
}
"""A trace's `number` counts the traces of its batch, and its labels have the same."""


class Task(NamedTuple):
    orders: Orders
    batch: int
    files: list[Located]
    wanted: frozenset[str] = frozenset()


class Rows(NamedTuple):
    tables: dict[str, bytes]
    """As Parquet. They travel back, so a worker needs no access to the output folder."""
    is_final: bool
    """False if a file could not be fetched, which another try may mend."""


def _results(task: Task, pipeline: Pipeline) -> Iterator[FileResult]:
    if release() != task.orders.release:
        raise MasftError("A worker runs another version of MASFT Workbench. Install the same one everywhere.")
    options = task.orders.options
    pattern = PathPattern(options.path_pattern) if options.path_pattern else None
    for result in pipeline.results(file for each in task.files for file in unpacked(each.entry())):
        apply_options(result, options, (pattern and pattern.match(result.path)) or {})
        yield result


def scan_files(task: Task) -> Rows:
    codebook, pipeline = task.orders.codebook, Pipeline(task.orders.options.for_reading())
    detectors = choose_detectors(codebook)
    queries = [(query, Matcher(query.text, query.kind) if query.text else None) for query in task.orders.queries]
    sinks, rows = {name: io.BytesIO() for name in SCHEMAS}, {name: list[dict[str, Any]]() for name in SCHEMAS}
    writers = {name: pq.ParquetWriter(sinks[name], schema, compression="zstd") for name, schema in SCHEMAS.items()}

    def flush(least: int) -> None:
        for name in (name for name in rows if len(rows[name]) >= least):
            writers[name].write_table(pa.Table.from_pylist(rows[name], SCHEMAS[name]))
            rows[name].clear()

    number, is_final = 0, True
    for result in _results(task, pipeline):
        remarks = [("warning", text) for text in result.warnings]
        for reading in result.readings:
            place, number = {"batch": task.batch, "number": number}, number + 1
            rows["traces"].append(place | _trace_row(reading, result))
            try:
                reviews = [detect(reading.trace, detectors, codebook), *(_review(reading, *each) for each in queries)]
            except MasftError as error:
                reviews = [detect(reading.trace, detectors, codebook)]
                remarks.append(("warning", f"The saved searches left out “{reading.trace.name}”. {error}"))
            rows["labels"] += [place | row for review in reviews for row in _label_rows(review, reading, codebook)]
        if result.status != "read":
            remarks.append((result.status, result.reason))
            is_final = is_final and not result.is_unreachable
        rows["files"] += [
            {"batch": task.batch, "number": number, "file": result.path, "status": status, "detail": detail}
            for status, detail in remarks
        ]
        flush(_ROWS_AT_ONCE)
    rows["ties"] += [{"batch": task.batch, "tie": tie} for tie in sorted(pipeline.ties)]
    flush(1)
    for writer in writers.values():
        writer.close()
    return Rows({name: sink.getvalue() for name, sink in sinks.items()}, is_final)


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
    options, left, deliveries = task.orders.options.for_reading(), set(task.wanted), []
    for result in _results(task, Pipeline(options)):
        drawn = {each.trace.trace_id: each for each in reversed(result.readings) if each.trace.trace_id in left}
        if drawn:
            left -= drawn.keys()
            delivery = trace_to_store(result, options.saved(), list(reversed(drawn.values())))
            if len(result.raw) > _KEPT_SOURCE_BYTES and 2 * len(drawn) < len(result.readings):
                delivery.files = [replace(file, raw=b"") for file in delivery.files]
            deliveries.append(delivery)
        if not left:
            break
    return deliveries
