"""Who sees which labels and reference data. Every page, search, filter, export and route asks here."""

import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from masft_core.errors import NotAllowedError
from masft_core.model import MACHINE_SOURCES, now
from masft_core.runtime.operations import AGENT_PREFIX, Actor, Context, operation
from masft_core.store.database import Reader
from masft_core.store.labels import blindness, history
from masft_core.store.labels.rounds import hiding_reference
from masft_core.store.labels.settings import Setting
from masft_core.store.labels.traces import ids_by_key, of_same_tasks

if TYPE_CHECKING:
    import pandas as pd

SUGGESTIONS_SETTING: Setting[bool | None] = Setting("suggestions_outside_rounds", None)
"""Until a lead chooses, they show only to somebody who works alone."""
STANDING_TABLES = ("traces", "rounds", "assignments", "settings", "label_imports", "invitations")
"""A change to one of these may change anybody's standing on any trace. All others are in the history, by trace."""
REFERENCE_HIDDEN = "A round that you are in hides the reference data and the other runs of this task until it ends."


@dataclass(frozen=True)
class Visibility:
    """One person's standing on some traces, all by trace key."""

    actor: Actor
    pending: dict[int, bool]
    """Traces that they owe to an open round, and whether it allows suggestions. These blind a lead too."""
    rounds: dict[int, str]
    """The round that their work on a trace belongs to, where it is not the empty one."""
    statuses: dict[int, str]
    """How far their review in that round is, where they have one."""
    finished: frozenset[int]
    revealed: frozenset[int]
    lifted: frozenset[int]
    """Traces of rounds that have ended. For one who sees all anyway, those that were assigned to them."""
    open_rounds: frozenset[str]
    suggestions: bool
    alone: bool
    """Whether all reviews are theirs or their suggestions. Looked up only for their standing on all traces."""
    without_reference: frozenset[int]
    works_alone: bool = False
    """Whether they get suggestions because the project has no other person, and not by a lead's choice."""
    published: frozenset[str] = frozenset()
    """The models whose labels came with the traces. They are not a lone user's own."""

    @property
    def hides_nothing(self) -> bool:
        return self.actor.sees_all and not self.pending and not self.without_reference

    @property
    def unrevealed(self) -> frozenset[int]:
        """The traces on which a list, chart or export that shows other people's labels is a reveal.

        On any other trace only a lead's view shows anything, and one look at a chart must not keep all of that
        lead's later reviews out of the agreement figures.
        """
        return ((self.finished - self.revealed) | (self.lifted - self.revealed)).difference(self.pending)

    def round_of(self, key: int) -> str:
        return self.rounds.get(key, "")

    def owns(self, annotator: str, source: str) -> bool:
        return source == ("model" if self.actor.is_agent else "human") and annotator == self.actor.name

    def gets_suggestions(self, key: int) -> bool:
        """Whether machine output may be shown before they finish. Seeing it then is no reveal."""
        return self.pending.get(key, self.suggestions)

    def is_free(self, key: int, annotator: str, source: str) -> bool:
        """Whether they may see a review without that being a reveal."""
        is_suggestion = source in MACHINE_SOURCES and self.gets_suggestions(key) and annotator not in self.published
        return is_suggestion or self.owns(annotator, source)

    def may_reveal(self, key: int) -> bool:
        """Whether they may ask to see other people's labels on a trace."""
        if self.actor.is_agent:
            return self.actor.sees_all
        if key in self.pending:
            return key in self.revealed
        return self.actor.sees_all or key in self.finished or key in self.revealed or key in self.lifted

    def count_hidden(self, keys: Iterable[int]) -> int:
        """On how many of these traces other people's labels are hidden, whether or not there are any.

        Somebody who works alone is not told that nobody's labels are hidden.
        """
        if self.alone or (self.actor.sees_all and not self.pending):
            return 0
        return sum(not self.may_reveal(key) for key in keys)

    @property
    def key_sets(self) -> list[Collection[int]]:
        """All that `allows` asks about a trace: it treats two traces alike if they are in the same of these sets."""
        with_suggestions = [key for key, allowed in self.pending.items() if allowed]
        return [
            self.pending.keys(),
            with_suggestions,
            self.finished,
            self.revealed,
            self.lifted,
            self.without_reference,
        ]

    def allows(self, key: int, annotator: str, source: str, round_name: str) -> bool:
        """Whether they may see a review of a trace."""
        # A model that was shown the reference data quotes it in its reasons.
        saw_reference = "+reference" in annotator or annotator.startswith(AGENT_PREFIX)
        if source == "model" and saw_reference and key in self.without_reference and not self.owns(annotator, source):
            return False
        if self.actor.is_agent and not self.actor.sees_all:
            # The ranker, and a judge with examples, have learned from people's labels.
            return self.owns(annotator, source) or (source == "detector" and annotator.startswith("detector"))
        if self.is_free(key, annotator, source):
            return True
        if not self.may_reveal(key):
            return False
        only_lifted = key in self.lifted and not (self.actor.sees_all or key in self.finished)
        return not (only_lifted and round_name in self.open_rounds)


def visibility_of(ctx: Context, keys: Sequence[int] | None = None, db: Reader | None = None) -> Visibility:
    """The actor's standing on these traces, or on all. Pass `db` from inside a transaction."""
    if keys is not None or db:
        return _read_visibility(ctx, keys, db or ctx.store.labels)
    kept = ctx.store.labels.cached(f"visibility of {ctx.actor}", STANDING_TABLES, _CachedVisibility)
    with kept.lock, ctx.store.labels.snapshot() as db:
        changed, events = history.due(db, kept.events)
        if changed is None or kept.visibility is None:
            kept.visibility = _read_visibility(ctx, None, db)
        elif changed:
            view = _renewed(kept.visibility, changed, _read_visibility(ctx, changed, db))
            alone = blindness.has_only_own_reviews(db, ctx.actor.name, owns_models=view.suggestions)
            kept.visibility = replace(view, alone=alone)
        kept.events = events
        return kept.visibility


@dataclass
class _CachedVisibility:
    visibility: Visibility | None = None
    events: int | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


def _renewed(old: Visibility, keys: Sequence[int], new: Visibility) -> Visibility:
    """With what `new` says about these traces."""
    by_key: dict[str, Any] = {}
    for name in ("pending", "rounds", "statuses"):
        by_key[name] = getattr(old, name).copy()
        for key in keys:
            by_key[name].pop(key, None)
        by_key[name] |= getattr(new, name)
    for name in ("finished", "revealed", "lifted"):
        before, after = getattr(old, name), getattr(new, name)
        by_key[name] = before if before.intersection(keys) == after else before.difference(keys) | after
    return replace(new, **by_key)


def _read_visibility(ctx: Context, keys: Sequence[int] | None, db: Reader) -> Visibility:
    name, works_alone = ctx.actor.assignee, _works_alone(ctx, db)
    suggestions = works_alone or bool(SUGGESTIONS_SETTING.get(ctx.store))
    statuses = {(key, in_round): status for key, in_round, status in blindness.own_statuses(db, name, keys)}
    rounds = dict(statuses.keys())
    pending: dict[int, bool] = {}
    # The oldest round that waits for a trace comes last, and has it. One that was skipped waits no longer.
    for key, in_round, allows_suggestions in reversed(blindness.open_assignments(db, name, keys)):
        status = statuses.get((key, in_round))
        if status != "finished":
            pending[key] = allows_suggestions and pending.get(key, True)
        if status not in ("finished", "skipped"):
            rounds[key] = in_round
    current = {key: status for (key, in_round), status in statuses.items() if rounds[key] == in_round}
    return Visibility(
        actor=ctx.actor,
        pending=pending,
        rounds=rounds,
        statuses=current,
        finished=frozenset(key for key, status in current.items() if status == "finished"),
        revealed=frozenset(
            key for key, in_round in blindness.reveals(db, name, keys) if rounds.get(key, "") == in_round
        ),
        lifted=frozenset(blindness.in_ended_rounds(db, keys, name if ctx.actor.sees_all else None)),
        open_rounds=frozenset(() if ctx.actor.sees_all else blindness.open_rounds(db)),
        suggestions=suggestions,
        works_alone=works_alone,
        published=blindness.published_machines(db) if works_alone else frozenset(),
        alone=keys is None and blindness.has_only_own_reviews(db, name, owns_models=suggestions),
        without_reference=without_reference(ctx),
    )


def _works_alone(ctx: Context, db: Reader) -> bool:
    is_open = ctx.actor.lead and SUGGESTIONS_SETTING.get(ctx.store) is None
    return is_open and blindness.is_only_person(db, ctx.actor.name)


def without_reference(ctx: Context) -> frozenset[int]:
    """The traces whose reference data is hidden from the actor, lead or not, with all that would give it away.

    They are the actor's traces in open rounds that hide it, and the other runs of those tasks, which have the same.
    Finishing a review lifts nothing, because a review can be reopened. An agent may be reporting to anybody, so it
    has what all of them have.
    """
    if not ctx.actor.sees_reference:
        return frozenset(ids_by_key(ctx.store))
    name = None if ctx.actor.is_agent else ctx.actor.name

    def work_out() -> frozenset[int]:
        keys = hiding_reference(ctx.store.labels, name)
        return frozenset(keys and keys.union(of_same_tasks(ctx.store.labels, list(keys))))

    return ctx.store.labels.cached(f"hidden from {name!r}", ["assignments", "rounds", "traces"], work_out)


def require_reference(ctx: Context, *keys: int) -> None:
    if not without_reference(ctx).isdisjoint(keys):
        raise NotAllowedError(REFERENCE_HIDDEN)


def sees_queue_of(actor: Actor, annotator: str) -> bool:
    """Whether they may know which traces somebody was given, and how far that person is."""
    return actor.lead or actor.name == annotator


def visible_rows(view: Visibility, rows: "pd.DataFrame") -> "pd.DataFrame":
    """The rows that may be seen, of a frame with `trace_key`, `annotator`, `source` and `round`."""
    if rows.empty or view.hides_nothing:
        return rows
    # The rule is asked once for each kind of row, of which a million rows have a few hundred.
    whose = ["annotator", "source", "round"]
    standing = sum(rows["trace_key"].isin(list(keys)) * (1 << bit) for bit, keys in enumerate(view.key_sets))
    kinds = rows[whose].assign(standing=standing).groupby([*whose, "standing"], sort=False).ngroup()
    is_first = ~kinds.duplicated()
    examples = rows.loc[is_first, ["trace_key", *whose]].itertuples(index=False)
    allowed = [kind for kind, example in zip(kinds[is_first], examples, strict=True) if view.allows(*example)]
    return rows[kinds.isin(allowed)]


def visible_authors(ctx: Context) -> list[tuple[str, str, str]]:
    """Each annotator, source and round of which the actor may see a review."""
    view = visibility_of(ctx)
    return [
        (annotator, source, in_round)
        for annotator, source, in_round, keys in blindness.authors(ctx.store.labels)
        if any(view.allows(int(key), annotator, source, in_round) for key in keys)
    ]


def record_reveals(ctx: Context, view: Visibility, keys: Iterable[int]) -> None:
    """Note that the actor now sees other people's labels on these traces."""
    if not ctx.actor.name or ctx.actor.is_agent or not (wanted := sorted(set(keys) - view.revealed)):
        return
    with ctx.store.labels.transaction() as tx:
        known = blindness.reveals(tx, ctx.actor.name, wanted)
        places = [place for key in wanted if (place := (key, view.round_of(key))) not in known]
        blindness.add_reveals(tx, ctx.actor.name, places, now())
        history.record_many(tx, ctx.actor.name, "reveal", [(key, "", {"round": name}) for key, name in places])


def record_overview(ctx: Context, view: Visibility, rows: "pd.DataFrame") -> None:
    """Note the reveals that showing these rows makes. They are on traces that are `unrevealed`."""
    columns = (rows[name].tolist() for name in ("trace_key", "annotator", "source"))
    others = [key for key, annotator, source in zip(*columns, strict=True) if not view.is_free(key, annotator, source)]
    record_reveals(ctx, view, others)


@operation()
def suggestions_outside_rounds(ctx: Context) -> bool:
    return _works_alone(ctx, ctx.store.labels) or bool(SUGGESTIONS_SETTING.get(ctx.store))


@operation(lead=True)
def set_suggestions_outside_rounds(ctx: Context, allowed: bool) -> None:
    """Whether machine suggestions show on traces that somebody reviews outside any round."""
    with ctx.store.labels.transaction() as tx:
        SUGGESTIONS_SETTING.put(tx, allowed)
        history.record(tx, ctx.actor.name, "allow_suggestions", {"allowed": allowed})


@operation(lead=True)
def record_lead_view(ctx: Context) -> None:
    """Note that somebody on a local server chose to see everyone's labels."""
    with ctx.store.labels.transaction() as tx:
        history.record(tx, ctx.actor.name, "lead_view", {})
