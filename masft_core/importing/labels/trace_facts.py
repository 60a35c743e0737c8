"""The exported `traces` table: names, systems, outcomes and metadata for transcripts that are already here."""

from dataclasses import replace

from masft_core.formats.readers.generic.own import SYSTEM
from masft_core.importing.labels.reading import cells
from masft_core.importing.labels.reading.label_file import LabelFile
from masft_core.importing.labels.values import Remarks, RowError, TraceFacts, quoted
from masft_core.model import OUTCOMES
from masft_core.store.labels.traces import META_PREFIX, TraceRow

_DIFFERS = "{n} {fact differs|facts differ} from this project's, which {stays|stay}"


def read_facts(source: LabelFile) -> list[TraceFacts]:
    source.key, found = source.column_of["traceid"], []
    for row in source.rows():
        if trace_id := source.finder.locate(row.line, row.cells[source.key], source.remarks):
            given = {
                name: source.cell(row, name.replace("_", "")) for name in ("name", "system", "task", "source_file")
            }
            meta = {
                name.removeprefix(META_PREFIX): cell
                for name, cell in zip(source.header, row.cells, strict=False)
                if name.startswith(META_PREFIX) and cell
            }
            try:
                given["outcome"] = cells.choice(source.cell(row, "outcome"), "outcome", OUTCOMES) or "unknown"
                found.append(TraceFacts(trace_id, row.line, given, meta))
            except RowError as error:
                source.remarks.refuse(row.line, str(error))
    return found


def with_facts(row: TraceRow, facts: TraceFacts, remarks: Remarks) -> TraceRow:
    """Fill in what the trace lacks. Where the two differ, the stored value stays and the user is told."""
    # A trace from the turns table alone is named by its id, and its task and file are guesses.
    is_bare = row.name == row.trace_id
    unset = {"name": row.trace_id, "system": SYSTEM, "outcome": "unknown", "task": "", "source_file": ""}
    stored = {name: getattr(row, name) for name in unset} | ({"task": "", "source_file": ""} if is_bare else {})
    given = {name: value for name, value in facts.given.items() if value not in ("", unset[name])}
    pairs = [(name, stored[name], value) for name, value in given.items() if stored[name] != unset[name]]
    pairs += [(key, row.meta[key], value) for key, value in facts.meta.items() if key in row.meta]
    for name, kept, value in pairs:
        if kept != value and name not in ("task", "source_file"):
            remarks.warn(_DIFFERS, f"line {facts.line} {name} {quoted(value)}, here {quoted(kept)}")
    filled = {name: value for name, value in given.items() if stored[name] == unset[name]}
    return replace(row, **filled, meta=facts.meta | row.meta)  # type: ignore[arg-type]
