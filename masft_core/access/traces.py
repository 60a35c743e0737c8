"""Reading, editing and deleting traces. Transcripts are open to everyone in a project."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from masft_core.access import policy
from masft_core.access.selection import EVERYTHING, Selection, select_traces
from masft_core.codebook import Codebook
from masft_core.errors import MasftError, NotFoundError
from masft_core.model import MACHINE_SOURCES, OUTCOMES, Outcome, ParsedTrace, Structure, Trace, Turn, now
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.content import structures, turns
from masft_core.store.labels import history, traces
from masft_core.store.labels.traces import TraceRow
from masft_core.text.plurals import first_few

CHUNK_CHARS = 16_000_000
CHUNK_TRACES = 2_000


def _trace(row: TraceRow, its_turns: list[Turn], structure: Structure) -> Trace:
    return Trace(its_turns, row.name, row.system, row.task, row.outcome, row.meta, row.trace_id, structure, row.cut)


@operation()
def get_codebook(ctx: Context) -> Codebook:
    return ctx.codebook


@operation()
def count_traces(ctx: Context) -> int:
    return traces.count(ctx.store)


@operation()
def content_version(ctx: Context) -> tuple[int, int]:
    """It changes when a trace is added, read anew, deleted or brought back."""
    return traces.last_key(ctx.store), traces.count(ctx.store)


@operation()
def find_trace(ctx: Context, id_or_name: str) -> str:
    """The id of the trace that has this id, or that alone has this name."""
    try:
        return traces.get(ctx.store, id_or_name).trace_id
    except NotFoundError:
        table = traces.frame(ctx.store)
        named = table.loc[table["name"] == id_or_name, "trace_id"].tolist()
        if not named:
            raise
    if len(named) > 1:
        raise MasftError(f"{len(named):,} traces are called “{id_or_name}”. Give an id: {first_few(named, 10)}")
    return named[0]


@operation()
def get_trace(ctx: Context, trace_id: str) -> Trace:
    row = traces.get(ctx.store, trace_id)
    key = row.trace_key
    return _trace(row, turns.read(ctx.store, [key])[key], structures.read(ctx.store.content, [key])[key])


@operation()
def get_parsed_traces(ctx: Context, trace_ids: Sequence[str]) -> list[ParsedTrace]:
    """Traces with their reference data unless a round hides it, in the order asked for."""
    keys = list(traces.find_keys(ctx.store, trace_ids).values())
    rows, all_turns = traces.read(ctx.store.labels, keys), turns.read(ctx.store, keys)
    allowed = sorted(set(keys) - policy.without_reference(ctx))
    references = turns.read_references(ctx.store, allowed)
    built, expected = structures.read(ctx.store.content, keys), structures.read_expected(ctx.store.content, allowed)
    found = ((rows[trace_id], rows[trace_id].trace_key) for trace_id in trace_ids if trace_id in rows)
    return [
        ParsedTrace(_trace(row, all_turns[key], built[key]), references.get(key, {}), [], expected.get(key, []))
        for row, key in found
    ]


@operation()
def trace_chunks(ctx: Context, selection: Selection = EVERYTHING) -> list[list[str]]:
    """The selected traces' ids in the order of import, in groups that are small enough to hold in memory."""
    chosen = select_traces(ctx, selection)
    chunks: list[list[str]] = []
    size = CHUNK_CHARS
    for trace_id, n_chars in zip(chosen["trace_id"].tolist(), chosen["n_chars"].tolist(), strict=True):
        if size + n_chars >= CHUNK_CHARS or len(chunks[-1]) >= CHUNK_TRACES:
            chunks.append([])
            size = 0
        chunks[-1].append(trace_id)
        size += n_chars
    return chunks


@operation()
def selection_size(ctx: Context, selection: Selection) -> tuple[int, int]:
    """How many turns and characters the selected traces have."""
    chosen = select_traces(ctx, selection)
    return int(chosen["n_turns"].sum()), int(chosen["n_chars"].sum())


@operation()
def known_traces(ctx: Context, trace_ids: Sequence[str]) -> dict[str, int]:
    """The number of turns of those that are here."""
    table, wanted = traces.frame(ctx.store), set(trace_ids)
    return {
        each: n for each, n in zip(table["trace_id"].tolist(), table["n_turns"].tolist(), strict=True) if each in wanted
    }


@operation()
def count_without_reference(ctx: Context, selection: Selection) -> int:
    """Of how many of the selected traces a round hides the reference data from the actor."""
    hidden = policy.without_reference(ctx)
    return int(select_traces(ctx, selection)["trace_key"].isin(hidden).sum()) if hidden else 0


def iter_parsed_traces(session: Session, selection: Selection = EVERYTHING) -> Iterator[ParsedTrace]:
    """Every selected trace with its reference data, fetched a group at a time."""
    for chunk in session.call(trace_chunks, selection):
        yield from session.call(get_parsed_traces, chunk)


@operation(lead=True)
def edit_traces(
    ctx: Context,
    trace_ids: Sequence[str],
    *,
    name: str | None = None,
    system: str | None = None,
    outcome: Outcome | None = None,
    meta: Mapping[str, str] | None = None,
) -> None:
    """Change what is given. A metadata key with an empty value is removed."""
    if outcome not in (None, *OUTCOMES):
        raise MasftError(f"An outcome is one of {', '.join(OUTCOMES)}.")
    if any(value and not key.strip() for key, value in (meta or {}).items()):
        raise MasftError("A metadata value needs a key, such as config. Nothing was changed.")
    keys = [traces.key_of(ctx.store, trace_id) for trace_id in trace_ids]
    with ctx.store.labels.transaction() as tx:
        rows = list(traces.read(tx, keys).values())
        edited = [
            replace(
                row,
                name=name or row.name,
                system=system or row.system,
                outcome=outcome or row.outcome,
                meta={key: value for key, value in {**row.meta, **(meta or {})}.items() if value},
            )
            for row in rows
        ]
        traces.replace(tx, edited)
        traces.note_outcome_conflicts(tx, keys if outcome else [], settled=True)
        before = [(row.trace_key, "", {"was": [row.name, row.system, row.outcome, row.meta]}) for row in rows]
        history.record_many(tx, ctx.actor.name, "edit_trace", before)


@operation(lead=True)
def set_deleted(ctx: Context, trace_ids: Sequence[str], deleted: bool) -> None:
    """Hide traces and their labels from every page, figure and export, or bring them back."""
    keys = [traces.key_of(ctx.store, trace_id) for trace_id in trace_ids]
    with ctx.store.labels.transaction() as tx:
        traces.set_deleted(tx, keys, now() if deleted else None)
        history.record_many(tx, ctx.actor.name, "delete_trace" if deleted else "undelete", [(k, "", {}) for k in keys])


@operation(lead=True)
def deleted_traces(ctx: Context) -> list[dict[str, str]]:
    """`trace_id`, `name`, `system` and `deleted_at`, latest first."""
    return traces.deleted(ctx.store)


@operation()
def hidden_traces(ctx: Context, selection: Selection = EVERYTHING) -> int:
    """On how many of the selected traces other people's labels are hidden from the actor."""
    view = policy.visibility_of(ctx)
    if selection.source in MACHINE_SOURCES:
        # One who works alone misses nothing, until they ask for a machine's figures.
        keys = select_traces(ctx, selection)["trace_key"]
        return replace(view, alone=False).count_hidden(key for key in keys if not view.gets_suggestions(key))
    return view.count_hidden(select_traces(ctx, selection)["trace_key"].tolist())
