"""Putting new turns in the place of old ones.

No other operation runs meanwhile. The new turns are committed under new keys, where nothing sees them. One labels
transaction then moves all that points at the old turns. The old turns stay, for backups, exports and open pages.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import orjson
from pydantic import TypeAdapter

from masft_core.access import policy
from masft_core.importing.labels.merging.undo import ImportChanges
from masft_core.importing.reread.facts import with_facts
from masft_core.importing.reread.moving import Moved, StoredPiece, WorkInTheWayError, moved
from masft_core.importing.reread.values import RereadRow, RereadRun
from masft_core.model import ParsedTrace, Turn, now
from masft_core.review.span_mapping import UnplacedError
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import fingerprints, leftovers, packing, signals, structures, turns
from masft_core.store.database import Transaction
from masft_core.store.labels import history, imports, remarks, rereads, reviews, traces
from masft_core.store.labels.rereads import FormerTurnsVersion
from masft_core.store.labels.traces import TraceRow
from masft_core.store.store import Store

_CHANGES = TypeAdapter(ImportChanges)


@dataclass
class _Run:
    pieces: list[StoredPiece]
    reading: ParsedTrace
    row: TraceRow
    """As it will stand."""
    work: Moved | None = None
    """None if the turns stay."""
    refusal: str = ""
    in_the_way: str = ""
    is_outcome_set: bool = False

    @property
    def old_keys(self) -> list[int]:
        return [piece.row.trace_key for piece in self.pieces]

    @property
    def ids(self) -> list[str]:
        return [self.reading.trace.trace_id, *(piece.row.trace_id for piece in self.pieces)]

    @property
    def outcomes_differ(self) -> bool:
        stated = {self.reading.trace.outcome, *(piece.row.outcome for piece in self.pieces)}
        return len(stated - {"unknown"}) > 1


@operation(lead=True, alone=True)
def put_in_place(ctx: Context, found: Sequence[RereadRun], dry_run: bool) -> list[RereadRow]:
    """A row for each trace. No trace may be named twice."""
    runs = _planned(ctx.store, found)
    if not dry_run:
        taken = [run for run in runs if not run.refusal]
        _store_content(ctx.store, taken)
        _store_labels(ctx, taken, [key for run in runs if run.refusal for key in run.old_keys])
    return [row for run in runs for row in _rows(run)]


def _planned(store: Store, found: Sequence[RereadRun]) -> list[_Run]:
    keys = traces.find_keys(store, [trace_id for each in found for trace_id in each.trace_ids])
    rows, edits = traces.read(store.labels, list(keys.values())), history.edits(store.labels, list(keys.values()))
    stored = turns.read(store, sorted(turns.stored_keys(store, list(keys.values()))))
    pieces = {trace_id: StoredPiece(row, stored.get(row.trace_key, [])) for trace_id, row in rows.items()}
    # Another re-read may have joined some since these files were read.
    runs = [
        _Run([pieces[trace_id] for trace_id in each.trace_ids], each.reading, rows[each.trace_ids[0]])
        for each in found
        if all(trace_id in rows for trace_id in each.trace_ids)
    ]
    _plan_moves(store, runs, {keys[name] for each in found if each.is_plugins for name in keys.keys() & each.trace_ids})
    for run in runs:
        earlier = [was for key in run.old_keys for was in edits.get(key, ())]
        run.row = with_facts([piece.row for piece in run.pieces], run.reading.trace, earlier, run.work is not None)
        run.is_outcome_set = any(was.outcome != run.row.outcome for was in earlier)
    return runs


def _plan_moves(store: Store, runs: list[_Run], by_plugins: set[int]) -> None:
    """Give each run whose turns change its `work`, or its `refusal`."""
    may_change = structures.outdated(store.content) | rereads.marks(store).keys() | by_plugins
    for run in runs:
        _keep_times(run)
    changed = [
        run
        for run in runs
        if len(run.pieces) > 1 or (run.row.trace_key in may_change and run.pieces[0].turns != run.reading.trace.turns)
    ]
    _load_work(store, {piece.row.trace_key: piece for run in changed for piece in run.pieces})
    for run in changed:
        try:
            if not all(piece.turns for piece in run.pieces):
                raise UnplacedError("its transcript is missing")
            run.work = moved(run.pieces, run.reading.trace.turns)
        except UnplacedError as error:
            run.refusal = f"{str(error)[0].upper()}{str(error)[1:]}."
            run.in_the_way = error.which if isinstance(error, WorkInTheWayError) else ""


def _keep_times(run: _Run) -> None:
    """Earlier releases took any large number for a time. A turn that is still the same does not lose that time."""
    if any(turn.time or turn.end_time for turn in run.reading.trace.turns):
        return
    stored: dict[str, deque[Turn]] = defaultdict(deque)
    for piece in run.pieces:
        for turn in piece.turns:
            stored[turn.text].append(turn)
    for turn in run.reading.trace.turns:
        if stored[turn.text]:
            earlier = stored[turn.text].popleft()
            turn.time, turn.end_time = earlier.time, earlier.end_time


def _load_work(store: Store, pieces: dict[int, StoredPiece]) -> None:
    by_id = {piece.row.trace_id: piece for piece in pieces.values()}
    for review in reviews.read(store.labels, {key: piece.row.trace_id for key, piece in pieces.items()}).values():
        by_id[review.trace_id].reviews.append(review)
    for decision in remarks.all_decisions(store.labels, list(pieces)):
        pieces[decision["trace_key"]].decisions.append(decision)
    for number, key, body in imports.changes_on(store.labels, list(pieces)):
        pieces[key].imports[number] = _CHANGES.validate_json(body)


def _store_content(store: Store, runs: list[_Run]) -> None:
    changed = [run for run in runs if run.work]
    for key, run in enumerate(changed, traces.last_key(store) + 1):
        found = run.reading.trace.turns
        position = run.row.position or run.row.trace_key
        size = sum(len(turn.text) for turn in found)
        run.row = replace(run.row, trace_key=key, position=position, n_turns=len(found), n_chars=size)
    outdated = structures.outdated(store.content)
    renewed = [run for run in runs if not run.work and run.row.trace_key in outdated]
    if not (changed or renewed):
        return
    readings = {run.row.trace_key: run.reading for run in (*changed, *renewed)}
    references = _references(store, [*changed, *renewed])
    with store.content.transaction() as tx:
        packing.add(tx, {run.row.trace_key: replace(run.reading.trace, trace_id=run.row.trace_id) for run in changed})
        turns.renew(tx, {run.row.trace_key: run.reading.trace.structure for run in renewed})
        turns.add_references(tx, references)
        structures.add_expected(tx, {key: reading.expected for key, reading in readings.items()})
        signals.derive(tx, list(readings))
        leftovers.add(tx, {key: reading.leftovers for key, reading in readings.items()})


def _references(store: Store, runs: list[_Run]) -> dict[int, dict[str, str]]:
    """By key. New turns take along the reference data that other files of the same transcript brought."""
    references = {run.row.trace_key: run.reading.reference for run in runs}
    new_keys = {key: run.row.trace_key for run in runs if run.work for key in run.old_keys}
    kept = turns.read_references(store, list(new_keys))
    for old, new in new_keys.items():
        references[new] = kept[old] | references[new]
    return references


def _store_labels(ctx: Context, runs: list[_Run], left: list[int]) -> None:
    store, changed = ctx.store, [run for run in runs if run.work]
    formers, marks = _new_turns_versions(store, changed), rereads.marks(store)
    try:
        with store.labels.transaction() as tx:
            rereads.mark(tx, left, due=False)
            rereads.mark(tx, [key for run in runs for key in run.old_keys if key in marks], due=None)
            traces.replace(tx, [run.row for run in runs if not run.work and run.row != run.pieces[0].row])
            if changed:
                _move(tx, changed)
                rereads.add_former_turns_versions(tx, formers)
                rereads.add_redirects(tx, {i: run.row.trace_key for run in changed for i in run.ids})
                events = [(run.row.trace_key, "", {"was": [p.row.trace_id for p in run.pieces]}) for run in changed]
                history.record_many(tx, ctx.actor.name, "reread", events)
            traces.note_outcome_conflicts(tx, [run.row.trace_key for run in runs if run.outcomes_differ])
            traces.note_outcome_conflicts(tx, [run.row.trace_key for run in runs if run.is_outcome_set], settled=True)
    finally:
        store.trace_keys.clear()


def _new_turns_versions(store: Store, runs: list[_Run]) -> list[FormerTurnsVersion]:
    """Give each run's row the version of its new turns. Returns the versions that end."""
    old_keys = [key for run in runs for key in run.old_keys]
    versions = fingerprints.read(store.content, [*old_keys, *(run.row.trace_key for run in runs)])
    readers, formers = turns.readers_of(store, old_keys), []
    for run in runs:
        run.row.cut, is_piece = versions[run.row.trace_key], len(run.pieces) > 1
        for row in (piece.row for piece in run.pieces):
            key = row.trace_key
            formers.append(
                FormerTurnsVersion(row.trace_id, row.cut, versions[key], row.n_turns, readers[key], is_piece, now())
            )
    return formers


def _move(tx: Transaction, runs: list[_Run]) -> None:
    rereads.renumber(tx, {key: run.row.trace_key for run in runs for key in run.old_keys})
    traces.add(tx, [run.row for run in runs])
    work = [(run.row.trace_key, run.work) for run in runs if run.work]
    keys = {run.row.trace_id: run.row.trace_key for run in runs}
    reviews.replace(tx, keys, [review for _, each in work for review in each.reviews])
    remarks.add_decisions(tx, [decision | {"trace_key": key} for key, each in work for decision in each.decisions])
    bodies: dict[int, dict[int, bytes]] = defaultdict(dict)
    for key, each in work:
        for number, changes in each.imports.items():
            bodies[number][key] = orjson.dumps(changes)
    for number, by_key in bodies.items():
        imports.add_changes(tx, number, imports.packed(by_key))


def _rows(run: _Run) -> list[RereadRow]:
    rows = [RereadRow(p.row.trace_id, p.row.name, "unchanged", p.row.n_turns, p.row.n_turns) for p in run.pieces]
    work = run.work or Moved()
    for row in rows:
        if run.refusal:
            row.result, row.detail, row.in_the_way = "left as it was", run.refusal, run.in_the_way
        elif run.work:
            row.result, row.turns_after = "cut anew", len(run.reading.trace.turns)
            if len(rows) > 1:
                row.result, row.joined_into = "joined", run.row.trace_id
    rows[0].renamed = " ".join(dict.fromkeys(work.renames))
    if work.has_partial_reviews:
        rows[0].detail = "A finished review was made on a part of this run only."
    return rows


@operation(lead=True)
def mark(ctx: Context, trace_ids: Sequence[str], due: bool) -> None:
    """Offer to re-read these traces, or stop offering it until there are newer readers."""
    with ctx.store.labels.transaction() as tx:
        rereads.mark(tx, list(traces.find_keys(ctx.store, trace_ids).values()), due)


@operation(lead=True)
def note_other_files(ctx: Context, readings: Sequence[ParsedTrace]) -> None:
    """What further files say about these traces, besides the same transcript."""
    store = ctx.store
    keys = traces.find_keys(store, [rereads.current_id(store, reading.trace.trace_id) for reading in readings])
    rows = traces.read(store.labels, list(keys.values()))
    pairs = [(row, r) for r in readings if (row := rows.get(rereads.current_id(store, r.trace.trace_id)))]
    with store.content.transaction() as tx:
        leftovers.add(tx, {row.trace_key: reading.leftovers for row, reading in pairs})
        structures.add_expected(tx, {row.trace_key: reading.expected for row, reading in pairs})
        signals.derive(tx, [row.trace_key for row, _ in pairs])
    with store.labels.transaction() as tx:
        traces.note_outcome_conflicts(
            tx, {row.trace_key for row, r in pairs if len({row.outcome, r.trace.outcome} - {"unknown"}) > 1}
        )


@operation(lead=True)
def as_seen(ctx: Context, rows: Sequence[RereadRow]) -> list[RereadRow]:
    """The rows of a report, which any lead may open, without the spans that would end the actor's blindness."""
    view, keys = policy.visibility_of(ctx), traces.find_keys(ctx.store, [row.trace_id for row in rows])
    unrevealed = view.unrevealed
    shown = {name for name, key in keys.items() if view.alone or (view.may_reveal(key) and key not in unrevealed)}
    return [row if row.trace_id in shown else replace(row, in_the_way="") for row in rows]
