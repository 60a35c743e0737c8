"""A trace's system, task, outcome and metadata after a re-read. What a person may have chosen stays."""

from collections.abc import Sequence
from dataclasses import replace

from masft_core.formats.registry import FORMATS
from masft_core.model import Trace
from masft_core.store.labels.history import Edited
from masft_core.store.labels.traces import TraceRow

_DEFAULT_SYSTEMS = {known.title for known in FORMATS}


def with_facts(rows: Sequence[TraceRow], trace: Trace, earlier: Sequence[Edited], has_new_turns: bool) -> TraceRow:
    """The first row, filled in from the others and the reading. `earlier` is how they stood before leads' edits."""
    row = rows[0]
    outcomes = [other.outcome for other in rows]
    if all(was.outcome == "unknown" for was in earlier):
        outcomes.append(trace.outcome)
    removed = {key for was in earlier for key in was.meta}
    meta = {key: value for key, value in trace.meta.items() if key not in removed}
    for other in reversed(rows):
        meta |= other.meta
    # A file that was taken for another format has that format's name as its system.
    is_default = has_new_turns and row.system in _DEFAULT_SYSTEMS and all(was.system == row.system for was in earlier)
    return replace(
        row,
        system=trace.system if is_default else row.system,
        task=(trace.task or row.task) if has_new_turns else (row.task or trace.task),
        outcome=next((outcome for outcome in outcomes if outcome != "unknown"), "unknown"),
        meta=meta,
    )
