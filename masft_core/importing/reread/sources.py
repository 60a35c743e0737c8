"""The stored files of a project's traces, in the sets that are read together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from masft_core.formats import plugin_readers
from masft_core.formats.files.containers import Entry, entries_in_memory
from masft_core.formats.pipeline import ReadOptions
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.content import structures, turns
from masft_core.store.labels import rereads, traces
from masft_core.store.store import Store

_FILES_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class StoredFile:
    path: str
    source_id: str
    format: str
    read_with: str
    run_key: str


@dataclass(slots=True)
class StoredTrace:
    trace_id: str
    name: str
    n_turns: int
    is_due: bool
    files: list[StoredFile] = field(default_factory=list)
    """The first is the one that its turns came from."""
    other_ids: list[str] = field(default_factory=list)


def _due(store: Store) -> set[int]:
    """The keys of the traces that a re-read may improve."""
    outdated, marked = structures.outdated(store.content), rereads.marks(store)
    return {key for key in traces.ids_by_key(store) if marked.get(key, key in outdated)}


@operation(lead=True)
def count_due(ctx: Context) -> int:
    return len(_due(ctx.store))


@operation(lead=True)
def stored_traces(ctx: Context, trace_ids: Sequence[str] | None = None) -> list[StoredTrace]:
    """These, or all that are not deleted."""
    store = ctx.store
    keys = None if trace_ids is None else list(traces.find_keys(store, trace_ids).values())
    due = _due(store)
    found: dict[str, StoredTrace] = {}
    for key, trace_id, name, n_turns, *file in traces.provenance(store.labels, keys):
        found.setdefault(trace_id, StoredTrace(trace_id, name, n_turns, key in due)).files.append(StoredFile(*file))
    for former_id, trace_id in rereads.redirects(store).items():
        if trace_id in found:
            found[trace_id].other_ids.append(former_id)
    return list(found.values())


@operation(lead=True)
def source_bytes(ctx: Context, source_ids: Sequence[str]) -> list[bytes]:
    return turns.read_sources(ctx.store, source_ids)


def readings_apart(
    stored: Sequence[StoredTrace], as_first_read: bool
) -> dict[tuple[ReadOptions, str], list[StoredFile]]:
    """The files that can be read as one import, by its options. With `as_first_read`, in the format that they had."""
    versions: dict[str, set[str]] = defaultdict(set)
    for file in (file for trace in stored for file in trace.files):
        versions[file.path].add(file.source_id)
    sets: dict[tuple[str, str, str, str], dict[tuple[str, str], StoredFile]] = defaultdict(dict)
    for trace in stored:
        # Some formats tie files by their names, and separate imports may have used one name for different runs.
        is_clash = any(len(versions[file.path]) > 1 for file in trace.files)
        apart = trace.files[0].source_id if is_clash else ""
        for file in trace.files:
            is_named = as_first_read and not file.format.startswith(plugin_readers.PREFIX)
            how = file.read_with, file.run_key, file.format if is_named else "", apart
            sets[how].setdefault((file.path, file.source_id), file)
    found: dict[tuple[ReadOptions, str], list[StoredFile]] = defaultdict(list)
    for (read_with, run_key, format_name, apart), files in sets.items():
        options = ReadOptions.from_saved(read_with, run_key)
        options = replace(options, format=options.format or format_name or None)
        found[options, apart] += files.values()
        if as_first_read and options.released_end:
            # Whether half a character at its end was dropped is not recorded either. A matching id tells.
            found[replace(options, released_end="replaced"), apart] += files.values()
    return found


def contents(session: Session, files: Sequence[StoredFile]) -> Iterator[tuple[str, bytes]]:
    """The path and bytes of each."""
    done = 0
    while done < len(files):
        for raw in session.call(source_bytes, [file.source_id for file in files[done : done + _FILES_AT_ONCE]]):
            yield files[done].path, raw
            done += 1


def entries(session: Session, files: Sequence[StoredFile]) -> Iterator[Entry]:
    for done, file in enumerate(contents(session, files)):
        yield replace(entries_in_memory([file])[0], start=done / len(files), end=(done + 1) / len(files))
