"""The list of label imports, and taking one back."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import orjson
from pydantic import TypeAdapter

from masft_core.errors import MasftError, NotFoundError
from masft_core.importing.labels.merging.from_sheet import is_from_a_file
from masft_core.importing.labels.values import FileRecord
from masft_core.model import Review, now
from masft_core.review import field_times
from masft_core.review.storage import write_reviews
from masft_core.runtime.operations import Context, operation
from masft_core.store.database import Transaction
from masft_core.store.labels import history, imports, reviews, traces
from masft_core.store.labels.traces import TraceRow
from masft_core.text.plurals import agree


@dataclass(slots=True)
class ImportChanges:
    """What an import did on one trace, each as before and after. A review that it made has no time before."""

    reviews: list[tuple[Review, Review]] = field(default_factory=list)
    trace: tuple[TraceRow, TraceRow] | None = None


CHANGES = TypeAdapter(ImportChanges)


@dataclass(frozen=True)
class LabelImport:
    number: int
    made_at: str
    author: str
    files: list[FileRecord]
    n_changed: int
    """Reviews, and traces whose facts it filled in."""
    undone_at: str | None

    @property
    def when(self) -> str:
        return f"{self.made_at[:16].replace('T', ' ')} UTC"

    @property
    def titles(self) -> str:
        return ", ".join(dict.fromkeys(file.title for file in self.files))


@dataclass(slots=True)
class Undone:
    number: int
    files: str
    removed: int = 0
    restored: int = 0
    partly_restored: int = 0
    """Reviews that were changed after the import, and keep those changes."""
    kept: int = 0
    """Reviews that somebody finished in the app after the import."""
    traces_restored: int = 0

    @property
    def summary(self) -> str:
        parts = (
            ("{n} {review was|reviews were} removed.", self.removed),
            ("{n} {review is|reviews are} as before.", self.restored),
            ("{n} {review keeps|reviews keep} only what was changed since.", self.partly_restored),
            ("{n} {review stays as it is|reviews stay as they are}, having been finished in the app since.", self.kept),
            ("{n} {trace has its|traces have their} earlier facts back.", self.traces_restored),
        )
        return " ".join(
            [f"Import {self.number} ({self.files}) is undone.", *(agree(*part) for part in parts if part[1])]
        )


@operation(lead=True)
def label_imports(ctx: Context) -> list[LabelImport]:
    """Those that changed anything, the oldest first."""
    files = TypeAdapter(list[FileRecord]).validate_json
    return [
        LabelImport(
            row["number"], row["made_at"], row["author"], files(row["files"]), row["n_changed"], row["undone_at"]
        )
        for row in imports.read(ctx.store.labels)
    ]


@operation(lead=True)
def undo_label_import(ctx: Context, number: int | None = None) -> Undone:
    """Take back what an import did and nobody has changed since. By default the latest that still stands."""
    with ctx.store.labels.transaction() as tx:
        chosen = _chosen(label_imports(ctx), number)
        undone, stamp = Undone(chosen.number, chosen.titles), now()
        for bodies in imports.changes(tx, chosen.number):
            changes = {key: CHANGES.validate_json(body) for key, body in bodies.items()}
            rows = traces.read(tx, list(changes))
            keys = {trace_id: row.trace_key for trace_id, row in rows.items()}
            stored = reviews.read(tx, {key: trace_id for trace_id, key in keys.items()})
            pairs = [pair for change in changes.values() for pair in change.reviews if pair[1].review_id in stored]
            results = [_undo(stored[after.review_id], before, after, stamp, undone) for before, after in pairs]
            write_reviews(ctx, tx, keys, [review for review in results if review and review.updated_at])
            imports.remove_reviews(tx, list(changes), [r.review_id for r in results if r and not r.updated_at])
            facts = [_earlier_facts(row, *pair) for row in rows.values() if (pair := changes[row.trace_key].trace)]
            traces.replace(tx, facts)
            undone.traces_restored += len(facts)
            _undo_in_later_imports(tx, chosen.number, changes, stamp)
            events = [(key, "", {"import": chosen.number}) for key in changes]
            history.record_many(tx, ctx.actor.name, "undo_label_import", events)
        imports.mark_undone(tx, chosen.number)
    return undone


def _undo_in_later_imports(tx: Transaction, number: int, changes: dict[int, ImportChanges], stamp: str) -> None:
    """Later imports remember reviews with this one's changes in them, which their own undo must not bring back."""
    bodies: dict[int, dict[int, bytes]] = defaultdict(dict)
    for later, key, body in imports.changes_on(tx, list(changes)):
        if later <= number:
            continue
        record, pairs = CHANGES.validate_json(body), {pair[1].review_id: pair for pair in changes[key].reviews}
        for index, states in enumerate(record.reviews):
            if pair := pairs.get(states[1].review_id):
                before, after = (_undo(state, *pair, stamp, Undone(number, "")) or state for state in states)
                record.reviews[index] = before if states[0].updated_at else states[0], after
        bodies[later][key] = orjson.dumps(record)
    for later, by_key in bodies.items():
        imports.remove_changes(tx, later, list(by_key))
        imports.add_changes(tx, later, imports.packed(by_key))


def _chosen(made: list[LabelImport], number: int | None) -> LabelImport:
    found = [item for item in made if item.number == number or (number is None and not item.undone_at)]
    if not found:
        raise NotFoundError("There is no label import " + ("to undo." if number is None else f"number {number}."))
    if found[-1].undone_at:
        raise MasftError(f"Label import {number} is undone already.")
    return found[-1]


def _comparable(review: Review) -> Review:
    return replace(review, labels=sorted(review.labels, key=lambda label: label.label_id))


def _undo(current: Review, before: Review, after: Review, stamp: str, undone: Undone) -> Review | None:
    """The review as it should stand, or None if it stays. One without a time is to be removed."""
    if _comparable(current) == _comparable(replace(after, revealed_at=current.revealed_at)):
        undone.restored += bool(before.updated_at)
        undone.removed += not before.updated_at
        revealed_since = current.revealed_at if current.revealed_at != after.revealed_at else ""
        return replace(before, revealed_at=before.revealed_at or revealed_since)
    is_sheet = is_from_a_file(current)
    if not is_sheet and current.status == "finished" and current.finished_at != after.finished_at:
        undone.kept += 1  # they vouched for it with the imported labels in view
        return None

    result = _without_changes(current, before, after)
    if is_sheet and not (result.modes_covered or result.labels or result.attributions or result.memo):
        undone.removed += 1
        return replace(result, updated_at="")
    if is_sheet:
        result.details = {**result.details, "imported_at": stamp}
    undone.partly_restored += 1
    # As it will be stored, since the records of later imports must hold just the same.
    result.updated_at, result.codebook = stamp, result.codebook or current.codebook
    field_times.fill_in(result)
    return result


def _without_changes(current: Review, before: Review, after: Review) -> Review:
    """The current review, less what changed from `before` to `after` and has not changed again."""
    result = replace(current, deleted_labels=dict(current.deleted_labels))
    for name in field_times.FIELDS.keys() - {"details"}:
        if all(
            getattr(current, part) == getattr(after, part)
            for part in field_times.FIELDS[name]
            if part != "modes_covered"
        ):
            field_times.take(result, before, name, field_times.Times())
            result.changed_at |= {field: text for field, text in before.changed_at.items() if field == name}
    old, imported, labels = ({label.label_id: label for label in review.labels} for review in (before, after, current))
    for label_id in old.keys() | imported.keys():
        if labels.get(label_id) == imported.get(label_id) != old.get(label_id):
            labels.pop(label_id, None)
            result.deleted_labels.pop(label_id, None)
            labels.update({label_id: old[label_id]} if label_id in old else {})
    result.labels = list(labels.values())
    # Whoever changed a mode's verdict since has the say on it. Any other that the import answered is unknown again.
    was_present, is_present = ({label.mode_id for label in review.labels} for review in (after, current))
    answered = set(after.modes_covered) - set(before.modes_covered) - (was_present ^ is_present)
    withdrawn = [mode for mode in before.modes_covered if mode not in after.modes_covered]
    result.modes_covered = tuple(
        mode for mode in dict.fromkeys((*current.modes_covered, *withdrawn)) if mode not in answered
    )
    return result


def _earlier_facts(row: TraceRow, before: TraceRow, after: TraceRow) -> TraceRow:
    names = ("name", "system", "outcome", "task", "source_file")
    earlier = {name: getattr(before, name) for name in names if getattr(row, name) == getattr(after, name)}
    meta = {key: value for key, value in row.meta.items() if key in before.meta or after.meta.get(key) != value}
    return replace(row, **earlier, meta=meta)
