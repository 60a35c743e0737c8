"""A transcript that was lost and is imported again, by readers that cut it differently from the labelled one.

The old turns are gone, so a span has only its quote to go by, and a cause has nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

from masft_core.model import Attribution, Label, Review, now
from masft_core.review.anchoring import TextFinder
from masft_core.review.storage import snapshot_of, while_blind
from masft_core.runtime.operations import Context
from masft_core.store.content import fingerprints, turns
from masft_core.store.labels import history, rereads, reviews, traces
from masft_core.store.labels.rereads import FormerTurnsVersion

NOTICE = (
    "its lost transcript was cut differently. Spans were found by their quotes, and causes have lost their turns, "
    "which their reasons name."
)


def refit(ctx: Context, keys: Sequence[int]) -> set[str]:
    """Returns the ids of the traces on which something had to be moved."""
    store = ctx.store
    sizes, moved = fingerprints.sizes(store.content, keys), set()
    for row in traces.read(store.labels, keys).values():
        key = row.trace_key
        if (size := sizes.get(key)) in (None, (row.n_turns, row.n_chars)) or not size:
            continue
        transcript = TextFinder([turn.text for turn in turns.read(store, [key])[key]])
        cut = fingerprints.read(store.content, [key])[key]
        with store.labels.transaction() as tx:
            stored = reviews.read(tx, {key: row.trace_id}).values()
            changed = [after for review in stored if (after := _review(transcript, review)) != review]
            reviews.replace(tx, {row.trace_id: key}, changed)
            traces.replace(tx, [replace(row, n_turns=size[0], n_chars=size[1], cut=cut)])
            rereads.add_former_turns_versions(
                tx, [FormerTurnsVersion(row.trace_id, row.cut, "", row.n_turns, 1, False, now())]
            )
            history.record(tx, ctx.actor.name, "refit", {}, key)
        moved |= {row.trace_id} if changed else set()
    return moved


def _review(transcript: TextFinder, review: Review) -> Review:
    return replace(
        review,
        labels=[_label(transcript, label) for label in review.labels],
        attributions=list(map(_cause, review.attributions)),
        before_reveal=review.before_reveal and snapshot_of(_review(transcript, while_blind(review))),
    )


def _label(transcript: TextFinder, label: Label) -> Label:
    if label.span and len(found := transcript.occurrences(label.quote or "")) == 1:
        return replace(label, span=found[0], quote=found[0].quote(transcript.texts), related_turns=())
    note = f"{label.note} (On “{label.quote}” in an earlier cut.)".strip() if label.span else label.note
    return replace(label, span=None, quote=None if label.span else label.quote, note=note, related_turns=())


def _cause(cause: Attribution) -> Attribution:
    if cause.turn is None:
        return cause
    return replace(cause, turn=None, reason=f"{cause.reason} (At turn {cause.turn} of an earlier cut.)".strip())
