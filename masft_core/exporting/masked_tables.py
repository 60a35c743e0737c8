"""Masking exported tables so that they still import: ids and names that others refer to stay, and quotes fit."""

import tempfile
import tomllib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import tomli_w

from masft_core.access.masked import project_masker
from masft_core.access.selection import Selection
from masft_core.access.traces import get_trace
from masft_core.exporting.tables import Export, export_table
from masft_core.masking.detection import scanner
from masft_core.masking.masker import Masker
from masft_core.masking.options import Masking
from masft_core.model import Span
from masft_core.review import field_times
from masft_core.review.span_mapping import opening
from masft_core.runtime.operations import Session
from masft_core.store.labels.traces import META_PREFIX

_PEOPLE = {"annotator", "author", "annotators"}
"""A review's id is made from its annotator's name."""
_KEPT = _PEOPLE | {
    *("id", "code", "category", "aliases", "merged_into", "stages", "mode", "mode_name", "codebook", "round"),
    *("modes_covered", "unsure", "own_modes", "earlier_names", "deleted_labels", "related_turns", "pinned"),
    *("source", "status", "kind", "outcome", "outcomes", "support", "decision", "time", "end_time"),
    *(
        "rests_on",
        "fingerprint",
        "turns_fingerprint",
        "facts_fingerprint",
        "prompt_hash",
        "prompt_version",
        "stratify_by",
        "same_as",
        "scan",
    ),
}
_NAMED_BY_OTHERS = ("rounds", "open_codes", "codebooks")
_JSON = ("details", "before_reveal", "design", "query")
_SPAN = ("start_turn", "start_offset", "end_turn", "end_offset")
_MOST_WAITING_BYTES = 200_000_000


def _is_kept(table: str, field: str) -> bool:
    if field.startswith(META_PREFIX) or field in ("suggestion_id", "changed_at"):
        return False
    return field in _KEPT or field.endswith(("_id", "_at")) or (field == "name" and table in _NAMED_BY_OTHERS)


def _text_columns(part: pa.Table) -> list[str]:
    return [field.name for field in part.schema if field.type in (pa.string(), pa.large_string())]


def learn_table(masker: Masker, name: str, part: pa.Table, *, is_output: bool = True) -> None:
    texts = []
    for column in _text_columns(part):
        if column in _PEOPLE or not _is_kept(name, column):
            around = (f'{column}: "', '"\n\n') if column.startswith(META_PREFIX) else ("", "\n\n")
            values = pc.unique(part[column]).drop_null().cast(pa.large_binary())
            before, after, between = (pa.scalar(text.encode(), values.type) for text in (*around, ""))
            texts.append(pc.binary_join_element_wise(before, values, after, between))
    # An array's last buffer has its values one after another.
    masker.learn(b"".join(array.buffers()[-1] for array in texts if len(array)), is_output=is_output)


class TableMasker:
    """`turns_of` gives a trace's stored texts by its id, or none if masking leaves them all as they are."""

    def __init__(self, masker: Masker, turns_of: Callable[[str], Sequence[str]]) -> None:
        self._masker = masker
        self._turns_of = lru_cache(1)(turns_of)

    def mask(self, name: str, part: pa.Table) -> pa.Table:
        if not self._masker.has_work:
            return part
        masked = part
        for column in (column for column in _text_columns(part) if not _is_kept(name, column)):
            cells = part[column].combine_chunks()
            rows = self._rows_to_mask(name, column, cells)
            stored = cells.filter(rows).to_pylist()
            if column == "quote":
                fields = [field for field in ("trace_id", "quote", "turn", *_SPAN) if field in part.column_names]
                values = [self._quote(row["trace_id"], row) for row in part.select(fields).to_pylist()]
            elif column == "before_reveal":
                values = list(map(self._snapshot, part["trace_id"].to_pylist(), stored))
            else:
                distinct = {cell: self._cell(name, column, cell) for cell in set(stored) if cell}
                values = [distinct.get(cell, cell) for cell in stored]
            if values != stored:
                cells = pc.replace_with_mask(cells, rows, pa.array(values, cells.type))
                masked = masked.set_column(part.column_names.index(column), part.schema.field(column), cells)
        return masked

    def _rows_to_mask(self, table: str, column: str, cells: pa.Array) -> pa.Array:
        """One search of a whole column spares most of its cells a look."""
        is_coded = column in (*_JSON, "quote") or table == "codebooks"
        if is_coded or self._masker.masking.patterns or not len(cells):
            return pa.array(np.ones(len(cells), bool))
        _, starts, data = (cells := cells.cast(pa.large_binary())).buffers()
        offsets = np.frombuffer(starts, np.int64)[cells.offset : cells.offset + len(cells) + 1]
        found = self._masker.needles_in(data[: offsets[-1]].to_pybytes())
        rows = np.zeros(len(cells), bool)
        for _, start, end in found:
            first, last = np.searchsorted(offsets, [start, end - 1], "right")
            rows[max(first - 1, 0) : last] = True
        return pa.array(rows)

    def _cell(self, table: str, column: str, cell: str) -> str:
        if column == "suggestion_id":
            # That of a suggested cause ends in the agent's name.
            *start, last = cell.split(":", 2)
            return ":".join([*start, self._masker.apply(last)]) if len(start) == 2 else cell
        if column == "changed_at":
            return self._set_aside(cell)
        if column in _JSON:
            stored = orjson.loads(cell)
            return cell if (masked := self._nested(table, stored)) == stored else orjson.dumps(masked).decode()
        if (table, column) == ("codebooks", "body"):
            stored = tomllib.loads(cell)
            return cell if (masked := self._nested(table, stored)) == stored else tomli_w.dumps(masked)
        return self._masker.apply(cell)

    def _set_aside(self, cell: str) -> str:
        """Among its times, `changed_at` has the memos and causes that gave way in a merge."""
        stored, mask = orjson.loads(cell), self._masker.apply
        masked = field_times.with_causes(
            stored, lambda cause: replace(cause, agent=cause.agent and mask(cause.agent), reason=mask(cause.reason))
        )
        if "memo" in stored:
            masked = masked | {"memo": field_times.with_texts(stored["memo"], mask)}
        return cell if masked == stored else orjson.dumps(masked).decode()

    def _nested(self, table: str, value: Any, field: str = "") -> Any:
        if _is_kept(table, field):
            return value
        if field == "outside":  # counts by stratum
            return {self._masker.apply(stratum): size for stratum, size in value.items()}
        if isinstance(value, dict):
            return {key: self._nested(table, each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self._nested(table, each) for each in value]
        return self._masker.apply(value) if isinstance(value, str) else value

    def _snapshot(self, trace_id: str, cell: str | None) -> str | None:
        if not cell:
            return cell
        stored = orjson.loads(cell)
        masked = self._nested("reviews", stored)
        for label, masked_label in zip(stored["labels"], masked["labels"], strict=True):
            masked_label["quote"] = self._quote(trace_id, label)
        return cell if masked == stored else orjson.dumps(masked).decode()

    def _quote(self, trace_id: str, row: dict[str, Any]) -> str | None:
        """Cut from the masked turns, so that it fits them however little of a secret it holds."""
        quote: str | None = row.get("quote")
        turns = self._turns_of(trace_id) if quote else ()
        if row.get("turn") is not None and row["turn"] < len(turns):
            text = turns[row["turn"]].lstrip()
            return self._masker.apply(text, 0, len(opening(text)))
        if row.get("start_turn") is not None and row["end_turn"] < len(turns):
            span = Span(*(row[name] for name in _SPAN))
            if span.quote(turns) == quote:
                return self._masker.span(span, turns)
        return quote and self._masker.apply(quote)


def masked_export(session: Session, name: str, selection: Selection, masking: Masking) -> Export:
    """One table. Its notes say what was masked once all its parts have been read."""
    return export_with(session, name, selection, project_masker(session, masking))


def export_with(session: Session, name: str, selection: Selection, masker: Masker) -> Export:
    """As `masked_export`, by a masker that knows the project's secrets already."""
    export = export_table(session, name, selection)
    if not masker.masking.is_on:
        return export
    for part in export.parts:
        learn_table(masker, name, part)
    tables = TableMasker(masker, lambda trace_id: [turn.text for turn in session.call(get_trace, trace_id).turns])

    def parts() -> Iterator[pa.Table]:
        yield from (tables.mask(name, part) for part in export_table(session, name, selection).parts)
        export.notes.append(masker.summary())

    return Export(parts(), export.notes, export.rows)


class WaitingTables:
    """Tables that wait on disk until the secrets of all of them are known, which a thread learns meanwhile."""

    def __init__(self, masker: Masker, folder: Path, learner: ThreadPoolExecutor) -> None:
        self._masker, self._folder, self._learner = masker, folder, learner
        self._learning: deque[tuple[Future[Any], int]] = deque([(learner.submit(scanner), 0)])
        self._names: list[str] = []
        self._changed: dict[str, tuple[int, int]] = {}
        """By id, the traces with a masked turn: the part of `turns` that has them, and their first row in it."""

    def add(self, name: str, parts: Iterable[pa.Table]) -> None:
        self._names.append(name)
        (self._folder / name).mkdir()
        for number, part in enumerate(parts):
            self._learning.append((self._learner.submit(learn_table, self._masker, name, part), part.nbytes))
            with pa.ipc.new_stream(str(self._folder / name / str(number)), part.schema) as file:
                file.write_table(part)
            while self._learning and (
                self._learning[0][0].done() or sum(size for _, size in self._learning) > _MOST_WAITING_BYTES
            ):
                self._learning.popleft()[0].result()

    def masked(self) -> Iterator[tuple[str, Iterator[pa.Table]]]:
        """In the order in which they were added, which must have `turns` before any table with quotes."""
        for learning, _ in self._learning:
            learning.result()
        tables = TableMasker(self._masker, self._changed_turns)
        for name in self._names:
            yield name, self._masked_parts(tables, name)

    def _masked_parts(self, tables: TableMasker, name: str) -> Iterator[pa.Table]:
        for number in range(len(list((self._folder / name).iterdir()))):
            with pa.OSFile(str(self._folder / name / str(number))) as file:
                part = pa.ipc.open_stream(file).read_all()
            masked = tables.mask(name, part)
            if name == "turns" and masked is not part:
                for row in pc.indices_nonzero(pc.not_equal(part["text"], masked["text"])).to_pylist():
                    self._changed[part["trace_id"][row].as_py()] = number, row - part["turn"][row].as_py()
            yield masked

    def _changed_turns(self, trace_id: str) -> list[str]:
        if trace_id not in self._changed:
            return []
        number, first = self._changed[trace_id]
        with pa.memory_map(str(self._folder / "turns" / str(number))) as file:
            rest = pa.ipc.open_stream(file).read_all().slice(first)
            following = pc.index(rest["turn"], 0, start=1).as_py()
            return list(rest["text"].slice(0, following if following > 0 else None).to_pylist())


@contextmanager
def waiting_tables(masker: Masker) -> Iterator[WaitingTables]:
    with tempfile.TemporaryDirectory(prefix="masft-masking-") as folder:
        learner = ThreadPoolExecutor(1)
        try:
            yield WaitingTables(masker, Path(folder), learner)
        finally:
            learner.shutdown(cancel_futures=True)
