"""What a LangGraph graph streams, in every mode, and the history of its states."""

from dataclasses import dataclass
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages.values import dig, mapping, sequence, word
from masft_core.formats.readers.libraries.langgraph import state_of, state_run
from masft_core.formats.readers.libraries.langgraph_merging import Merged
from masft_core.formats.readers.runs import make_run, named_apart

_MODES = ("values", "updates", "messages", "custom", "checkpoints", "tasks", "debug", "tools")
_SAMPLE = 20


@dataclass(frozen=True, slots=True)
class _Chunk:
    graphs: list[str]
    """The nodes whose graphs it comes from, the outermost first."""
    mode: str
    data: Any


def _chunk(record: Any) -> _Chunk | None:
    """A chunk is wrapped in its namespace if subgraphs are streamed, and in its mode if several are."""
    if isinstance(record, dict) and word(record.get("type")) in _MODES and record.keys() >= {"ns", "data"}:
        record = [sequence(record["ns"]), record["type"], record["data"]]
    if _is_token(record):
        return _Chunk([], "messages", record)
    if not isinstance(record, list) or len(record) not in (2, 3):
        return None
    *wrapping, data = record
    namespace = wrapping.pop(0) if isinstance(wrapping[0], list) else []
    names_a_mode = len(wrapping) == 1 and word(wrapping[0]) in _MODES
    if not all(isinstance(name, str) and ":" in name for name in namespace) or (wrapping and not names_a_mode):
        return None
    mode = wrapping[0] if wrapping else "messages" if _is_token(data) else _mode_of(data)
    return _Chunk([name.partition(":")[0] for name in namespace], mode, data) if mode else None


def _is_token(data: Any) -> bool:
    return isinstance(data, list) and len(data) == 2 and "langgraph_node" in mapping(data[1])


def _mode_of(data: Any) -> str:
    if not isinstance(data, dict):
        return ""
    by_node = all(isinstance(value, dict | None) or key == "__interrupt__" for key, value in data.items())
    return "updates" if by_node else "values"


def _is_snapshot(record: Any) -> bool:
    """A `StateSnapshot` is a tuple, which JSON writes as a list."""
    return isinstance(record, list) and len(record) >= 7 and "configurable" in mapping(record[2])


def _detect(document: Document) -> bool:
    found = sequence(document.data)[:_SAMPLE]
    if _is_snapshot(document.data) or any(_is_snapshot(record) and state_of(record[0]) for record in found):
        return True
    return bool(found) and all(map(_chunk, found))


def _history_runs(snapshots: list[Any]) -> list[Run]:
    threads: dict[str, list[Any]] = {}
    for snapshot in sorted(snapshots, key=lambda snapshot: word(snapshot[4])):
        threads[word(dig(snapshot[2], "configurable", "thread_id"))] = snapshot
    return [state_run(mapping(latest[0])) for latest in threads.values()]


def _read(document: Document) -> list[Run]:
    found = [document.data] if _is_snapshot(document.data) else sequence(document.data)
    if snapshots := list(filter(_is_snapshot, found)):
        return named_apart(document, _history_runs(snapshots))
    chunks = [chunk for chunk in map(_chunk, found) if chunk]
    has_whole_messages = any(chunk.mode in ("values", "updates") for chunk in chunks)
    merged = Merged()
    for step, chunk in enumerate(chunks):
        if chunk.mode == "updates":
            merged.update(mapping(chunk.data), chunk.graphs, step)
        elif chunk.mode == "values":
            merged.state(mapping(chunk.data), chunk.graphs, step)
        elif chunk.mode == "custom":
            merged.note(chunk.data, chunk.graphs, step)
        elif chunk.mode == "messages" and not has_whole_messages and _is_token(chunk.data):
            merged.token(chunk.data[0], chunk.data[1], step)
    return named_apart(document, [make_run(merged.turns(), found, "LangGraph")])


FORMAT = Format(
    "langgraph-stream",
    "LangGraph streams",
    "The chunks of `stream()` with subgraphs, several modes or version 2, or `get_state_history()`, as JSON.",
    _detect,
    _read,
    ignored=("response_metadata", "additional_kwargs", "langgraph_*", "checkpoint_ns"),
)
