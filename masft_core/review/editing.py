"""Applying what an annotator or adjudicator does to their own review."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial, singledispatch
from typing import Any

from masft_core.access import policy
from masft_core.codebook import Codebook, Mode
from masft_core.errors import MasftError, NotAllowedError, StorageError
from masft_core.model import Attribution, Label, Review, Span, is_label_id, now
from masft_core.review import changes, coverage, field_times
from masft_core.review.changes import CHANGE, UNSAVED_CODE, Change, ChangeResult
from masft_core.review.storage import basis, snapshot_of, withdrawn_reviews
from masft_core.review.turns_version import current_change
from masft_core.runtime.messages import checked
from masft_core.runtime.operations import Context, operation
from masft_core.store import group_commit
from masft_core.store.content import turns
from masft_core.store.database import Transaction
from masft_core.store.labels import blindness, codebooks, history, judge_versions, remarks, reviews, traces

Quoter = Callable[[int, Span], str]
"""The text of a span in the trace with this key."""


@dataclass
class Edit:
    """A review that a change is on its way into."""

    ctx: Context
    tx: Transaction
    key: int
    review: Review
    quote: Quoter
    stamp: str

    @property
    def codebook(self) -> Codebook:
        return codebooks.latest(self.tx) if "open_codes" in self.tx.touched else self.ctx.codebook

    def mode(self, mode_id: str) -> Mode:
        """The mode that an id from the page counts for."""
        if mode_id.startswith(UNSAVED_CODE):
            mode_id = self.codebook.named(mode_id.removeprefix(UNSAVED_CODE)).id
        return self.codebook.current(mode_id)

    def whole(self) -> Review:
        """The review as it is stored, with its labels and causes."""
        review_id = self.review.review_id
        return reviews.read(self.tx, {self.key: self.review.trace_id}, review_id).get(review_id, self.review)


@operation()
def apply_changes(ctx: Context, sent: Sequence[object]) -> list[ChangeResult]:
    """Check and apply changes in order, in one commit. A refused one leaves no trace and does not stop the rest."""
    if not ctx.actor.name:
        raise NotAllowedError("Give your name before you tag.")
    # Transcripts are read before the write lock is taken. What fails here fails again later.
    quote = cache(partial(_quote, ctx))
    ready = [(given, _prepared(ctx, given, quote)) for given in sent]
    return group_commit.commit(ctx.store.labels, lambda tx: [_answer(ctx, tx, *each, quote) for each in ready])


def _prepared(ctx: Context, given: object, quote: Quoter) -> Change | MasftError:
    try:
        change = current_change(ctx.store, checked(CHANGE, given))
    except StorageError:
        raise
    except MasftError as error:
        return error
    if isinstance(change, changes.PutLabel) and change.label.span:
        with suppress(MasftError):
            quote(traces.key_of(ctx.store, change.trace_id), change.label.span.span)
    return change


def _quote(ctx: Context, key: int, span: Span) -> str:
    texts = turns.read_texts(ctx.store, key, span.start_turn, span.end_turn)
    if not span.fits(texts):
        raise MasftError("The span lies outside the trace.")
    return span.quote(texts)


def _answer(ctx: Context, tx: Transaction, given: object, change: Change | MasftError, quote: Quoter) -> ChangeResult:
    op_id = given.get("op_id") if isinstance(given, Mapping) else None
    if isinstance(change, MasftError):
        return ChangeResult(op_id=op_id, ok=False, error=str(change))
    try:
        _apply(ctx, tx, change, quote)
    except StorageError:
        raise
    except MasftError as error:
        return ChangeResult(op_id=op_id, ok=False, error=str(error))
    return ChangeResult(op_id=op_id, ok=True)


def _apply(ctx: Context, tx: Transaction, change: Change, quote: Quoter) -> None:
    key = traces.key_of(ctx.store, change.trace_id)
    if history.has(tx, key, ctx.actor.name, change.op_id):
        return
    review, is_new = _own_review(ctx, tx, key, change)
    edit = Edit(ctx, tx, key, review, quote, now())
    details = {**change.model_dump(exclude_unset=True), "review_id": review.review_id}
    if isinstance(change, changes.Withdraw):
        details["remains"] = _withdraw(edit)
    else:
        before, snapshot = replace(review, details=dict(review.details)), _before_reveal(edit)
        _act(change, edit)
        if isinstance(change, changes.SetStatus) or (is_new and isinstance(change, changes.PutLabel)):
            _note_suggestions(edit, edit.codebook.own_codes)
        elif isinstance(change, changes.Cover):
            _note_suggestions(edit, [edit.mode(change.mode_id)])
        for label_id, deleted_at in review.deleted_labels.items():
            if not (isinstance(change, changes.PutLabel) and change.label.label_id == label_id):
                reviews.delete_label(tx, key, review.review_id, label_id, deleted_at)
        review.before_reveal, review.updated_at = snapshot, edit.stamp
        field_times.note_changes(before, review)
        reviews.put_header(tx, key, review, None if is_new else reviews.review_record(before))
    if isinstance(change, changes.Cover) and change.source == "human":
        coverage.cover_tagged(tx, edit.codebook, ctx.actor.name, [edit.mode(change.mode_id).id], edit.stamp)
    history.record(tx, ctx.actor.name, change.action, details, key, change.op_id)


def _own_review(ctx: Context, tx: Transaction, key: int, change: Change) -> tuple[Review, bool]:
    """The actor's review that a change is for, and whether it is new."""
    if change.source == "adjudicated":
        ctx.require_lead()
    round_name = policy.visibility_of(ctx, [key], tx).round_of(key) if change.round is None else change.round
    review = Review(change.trace_id, ctx.actor.name, change.source, round_name)
    if stored := reviews.read(tx, {key: review.trace_id}, review.review_id, whole=False).get(review.review_id):
        return stored, False
    if change.source == "human":
        if round_name and not blindness.is_assigned(tx, ctx.actor.name, key, round_name):
            raise NotAllowedError(f"This trace is not assigned to you in the round “{round_name}”.")
        review.revealed_at = blindness.first_reveal(tx, ctx.actor.name, key, round_name)
    review.codebook = ctx.codebook.title
    # A review that is begun again has its earlier deletions, which the caller stores.
    if remains := withdrawn_reviews(tx, [key]).get(review.review_id):
        review.deleted_labels, review.changed_at = remains["deleted_labels"], remains["changed_at"]
    return review, True


def _note_suggestions(edit: Edit, codes: Sequence[Mode]) -> None:
    """A review says which questions it answered beside a judge's suggestion, since the setting may change later."""
    review, asked = edit.review, {part for code in codes for part in edit.codebook.parts(code.id)}
    if not asked or review.source != "human" or coverage.only_answers(review):
        return
    for judge, mode_ids in judge_versions.suggested(edit.tx, edit.key):
        shown = [mode_id for mode_id in mode_ids if mode_id in asked]
        if shown and policy.visibility_of(edit.ctx, [edit.key], edit.tx).is_free(edit.key, judge, "model"):
            review.details |= dict.fromkeys((coverage.SUGGESTED + mode_id for mode_id in shown), judge)


def _before_reveal(edit: Edit) -> str:
    """The first change after a reveal keeps the review as it stood, which is what agreement uses."""
    if edit.review.before_reveal or not edit.review.revealed_at:
        return edit.review.before_reveal
    return snapshot_of(edit.whole())


def _withdraw(edit: Edit) -> dict[str, Any] | None:
    """Remove the review if nothing is in it. Returns what `withdrawn_reviews` is to say of it."""
    review = edit.whole()
    written = [review.labels, review.attributions, review.unsure, review.outcome, review.memo, review.before_reveal]
    if (
        review.status == "in_progress"
        and not any(written)
        and not remarks.decisions(edit.tx, edit.key, review.review_id)
    ):
        reviews.remove(edit.tx, edit.key, review.review_id)
        return {"updated_at": edit.stamp, "deleted_labels": review.deleted_labels, "changed_at": review.changed_at}
    return None


@singledispatch
def _act(change: object, edit: Edit) -> None:
    """Each action makes all its checks before its first write, so that a refusal needs no rollback."""
    raise TypeError(change)


@_act.register
def _put_label(change: changes.PutLabel, edit: Edit) -> None:
    given, review = change.label, edit.review
    if not is_label_id(given.label_id):
        raise MasftError("A label's id must be one word of at most 100 characters.")
    mode = edit.mode(given.mode_id)
    # A label keeps the id of a mode that was merged away, so that undoing the merge parts them again.
    mode_id = mode.id if given.mode_id.startswith(UNSAVED_CODE) else given.mode_id
    label = Label(given.label_id, mode_id, agent=given.agent or None, note=given.note, origin=given.origin)
    label.updated_at = edit.stamp
    if given.span:
        label.span, label.quote = given.span.span, edit.quote(edit.key, given.span.span)
        if given.quote not in (None, label.quote):
            raise MasftError("The selected text does not match the stored transcript. Reload the page and tag again.")
    if review.status == "skipped":
        review.status = "in_progress"
    # An own code waits for its recheck, or its share would rest on the traces that were tagged with it.
    # For the same reason a mode waits for Finish in a review that so far only answers on the Ask page.
    counts_at_once = bool(mode.category) and not coverage.only_answers(review)
    if review.status == "finished" and (counts_at_once or review.source == "adjudicated"):
        _cover(edit, [mode.id])
    reviews.put_label(edit.tx, edit.key, review.review_id, label)


def _cover(edit: Edit, mode_ids: Sequence[str]) -> None:
    codebook = edit.codebook
    allowed = coverage.coverable(edit.tx, codebook, edit.review.round)
    ids = (edit.mode(mode_id).id if mode_id.startswith(UNSAVED_CODE) else mode_id for mode_id in mode_ids)
    coverage.cover(edit.review, codebook, allowed.intersection(ids))


@_act.register
def _delete_label(change: changes.DeleteLabel, edit: Edit) -> None:
    reviews.delete_label(edit.tx, edit.key, edit.review.review_id, change.label_id, edit.stamp)


@_act.register
def _set_attributions(change: changes.SetAttributions, edit: Edit) -> None:
    causes = sorted(change.attributions, key=lambda cause: cause.rank)
    n_turns = traces.read(edit.tx, [edit.key])[edit.review.trace_id].n_turns
    if any(cause.turn is not None and not 0 <= cause.turn < n_turns for cause in causes):
        raise MasftError(f"The trace has turns 0 to {n_turns - 1} only.")
    edit.review.attributions = [
        Attribution(cause.agent or None, cause.turn, cause.reason, rank) for rank, cause in enumerate(causes, 1)
    ]
    field_times.note_change(edit.review, "attributions", edit.stamp)
    reviews.set_attributions(edit.tx, edit.key, edit.review.review_id, edit.review.attributions)


@_act.register
def _set_review(change: changes.SetReview, edit: Edit) -> None:
    if "outcome" in change.model_fields_set:
        edit.review.outcome = change.outcome or None
    if change.memo is not None:
        edit.review.memo = change.memo
    edit.review.details.update(change.details)


@_act.register
def _set_unsure(change: changes.SetUnsure, edit: Edit) -> None:
    parts = set(edit.codebook.parts(edit.mode(change.mode_id).id))
    unsure = set(edit.review.unsure)
    edit.review.unsure = tuple(sorted(unsure | parts if change.unsure else unsure - parts))


@_act.register
def _set_status(change: changes.SetStatus, edit: Edit) -> None:
    review, codebook = edit.review, edit.codebook
    review.status = change.status
    if review.status != "finished":
        review.finished_at = ""
        return
    # A page opened before a mode was added vouches for that mode only by labelling it.
    shown = [mode.id for mode in codebook.modes] if change.modes is None else change.modes
    _cover(edit, [*shown, *(codebook.current(label.mode_id).id for label in edit.whole().labels)])
    review.codebook, review.finished_at, review.has_spans = codebook.title, edit.stamp, True
    if review.source == "adjudicated":
        found = reviews.read(edit.tx, {edit.key: review.trace_id}, whole=False)
        current = basis(
            (review_id, other.updated_at)
            for review_id, other in found.items()
            if (other.source, other.status, other.round) == ("human", "finished", review.round)
        )
        review.details["rests_on"] = current if change.rests_on is None else change.rests_on


@_act.register
def _cover_one(change: changes.Cover, edit: Edit) -> None:
    if edit.review.status != "finished":
        raise MasftError("This review is not finished, so it cannot be rechecked. Finish it instead.")
    _cover(edit, [edit.mode(change.mode_id).id])
    coverage.keep_settled(edit.tx, edit.key, edit.review, edit.stamp)


@_act.register
def _add_open_code(change: changes.AddOpenCode, edit: Edit) -> None:
    name = " ".join(change.name.split())
    if not 0 < len(name) <= 120:
        raise MasftError("A code needs a name of at most 120 characters.")
    codebooks.add_open_codes(edit.tx, [edit.codebook.named(name)], edit.ctx.actor.name)


@_act.register
def _decide(change: changes.Decide, edit: Edit) -> None:
    remarks.put_decision(edit.tx, edit.key, edit.review.review_id, change.suggestion_id, change.decision, change.reason)


@_act.register
def _flag_mode(change: changes.FlagMode, edit: Edit) -> None:
    remarks.add_flag(edit.tx, change.op_id, edit.mode(change.mode_id).id, edit.key, change.note, edit.ctx.actor.name)
