"""Codes that a machine proposes. None is in the codebook, and none labels anything, until a lead accepts it."""

from collections.abc import Sequence
from typing import TypedDict

from masft_core.access import policy
from masft_core.codebook import editing, plain_words
from masft_core.errors import MasftError, NotFoundError
from masft_core.review.span_mapping import locate
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import turns
from masft_core.store.labels import history, traces
from masft_core.store.labels.settings import Setting
from masft_core.study import codebook_edits

MOST_WAITING, MOST_PASSAGES = 50, 20
LONGEST_NAME, LONGEST_TEXT = 120, 2_000


class Sighting(TypedDict):
    """A passage that shows a proposed code."""

    trace_id: str
    turn: int | None
    quote: str
    note: str


class ProposedCode(TypedDict):
    name: str
    definition: str
    like: str
    """The id of the mode that it is a kind of, if any."""
    proposer: str
    sightings: list[Sighting]


_WAITING = Setting("proposed codes", dict[str, ProposedCode]())
"""By the plain words of the name."""


@operation()
def propose_code(
    ctx: Context, name: str, definition: str, proposer: str, like: str = "", sightings: Sequence[Sighting] = ()
) -> None:
    """It replaces a waiting proposal of the same name. A quote that is not in its trace refuses the whole call."""
    if not ctx.actor.is_agent:
        ctx.require_lead()
    name, definition = " ".join(name.split()), definition.strip()
    if not (definition and len(definition) <= LONGEST_TEXT and len(name) <= LONGEST_NAME):
        raise MasftError(
            f"A proposed code needs a name of at most {LONGEST_NAME} characters, and a definition of at most "
            f"{LONGEST_TEXT:,}."
        )
    editing.add_own(ctx.codebook, name, definition, failure=True)
    mode = ctx.codebook.find(like)
    if like and not mode:
        raise NotFoundError(f"The codebook has no mode “{like}”.")
    if len(sightings) > MOST_PASSAGES:
        raise MasftError(f"A proposed code can have at most {MOST_PASSAGES} passages.")
    checked = [_checked(ctx, sighting) for sighting in sightings]
    new = ProposedCode(
        name=name, definition=definition, like=mode.id if mode else "", proposer=proposer, sightings=checked
    )
    with ctx.store.labels.transaction() as tx:
        waiting = _WAITING.get(ctx.store) | {plain_words(name): new}
        if len(waiting) > MOST_WAITING:
            raise MasftError(f"{MOST_WAITING} proposed codes are waiting. Accept or drop some on the Ask page first.")
        _WAITING.put(tx, waiting)
        history.record(tx, ctx.actor.name, "propose_code", {"name": name, "proposer": proposer})


def _checked(ctx: Context, sighting: Sighting) -> Sighting:
    key = traces.key_of(ctx.store, sighting["trace_id"])
    stored = turns.read(ctx.store, [key])[key]
    span, _ = locate(sighting["quote"], stored, sighting.get("turn"))
    if span is None:
        raise MasftError(f"The trace {sighting['trace_id']} has no passage “{sighting['quote'][:100]}”.")
    quote = span.quote([turn.text for turn in stored])[:LONGEST_TEXT]
    note = sighting.get("note", "")[:LONGEST_TEXT]
    return Sighting(trace_id=sighting["trace_id"], turn=span.start_turn, quote=quote, note=note)


@operation(lead=True)
def proposed_codes(ctx: Context) -> list[ProposedCode]:
    """Oldest first, without the passages of deleted traces and of those that the actor owes to a round."""
    owed = policy.visibility_of(ctx).pending
    shown = {trace_id for key, trace_id in traces.ids_by_key(ctx.store).items() if key not in owed}
    return [
        {**each, "sightings": [sighting for sighting in each["sightings"] if sighting["trace_id"] in shown]}
        for each in _WAITING.get(ctx.store).values()
    ]


@operation(lead=True)
def accept_code(ctx: Context, proposed_name: str, name: str = "", definition: str = "") -> str:
    """Adds it as an own code, under another name or definition if one is given. Returns its id."""
    proposed = _WAITING.get(ctx.store).get(plain_words(proposed_name))
    if proposed is None:
        raise NotFoundError(f"No proposed code “{proposed_name}” is waiting.")
    mode_id = codebook_edits.add_mode(
        ctx, name.strip() or proposed["name"], definition.strip() or proposed["definition"]
    )
    kin = f" A kind of {ctx.codebook.current(proposed['like']).title}." if proposed["like"] else ""
    memo = f"Proposed by {proposed['proposer']}.{kin}"
    codebook_edits.edit_mode(ctx, mode_id, {"memo": memo}, memo)
    drop_code(ctx, proposed_name)
    return mode_id


@operation(lead=True)
def drop_code(ctx: Context, proposed_name: str) -> None:
    with ctx.store.labels.transaction() as tx:
        waiting = _WAITING.get(ctx.store)
        _WAITING.put(tx, {key: each for key, each in waiting.items() if key != plain_words(proposed_name)})
        history.record(tx, ctx.actor.name, "end_proposal", {"name": proposed_name})
