"""Rounds of independent annotation: drawing them, following them and ending them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import count

import orjson

from masft_core.access import team
from masft_core.access.selection import EVERYTHING, Selection, select_traces
from masft_core.access.signals import MOST_OFFERED, family_of, signal_names
from masft_core.errors import MasftError, NotFoundError
from masft_core.formats.structure.signals import is_signal
from masft_core.model import now
from masft_core.random_draw import draw_sample
from masft_core.reports.counting.samples import sample_of
from masft_core.runtime.operations import MAX_NAME_LENGTH, UNNAMED, Context, operation
from masft_core.store.database import Reader
from masft_core.store.labels import history, people, rounds, traces
from masft_core.study.sampling import deal, strata_by_signal, strata_of
from masft_core.text.names import spelling_among


@dataclass(frozen=True)
class Pool:
    """The traces that a round is drawn from."""

    systems: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    unused: bool = True
    """Leave out the traces of earlier rounds."""
    same_as: str = ""
    """Keep only the traces of this round, to label them again."""
    among: Selection = EVERYTHING


@dataclass(frozen=True)
class Design:
    annotators: tuple[str, ...]
    size: int
    per_trace: int = 0
    """0 is all of the annotators."""
    seed: int = 1
    pool: Pool = Pool()
    stratify_by: str = ""
    """`system`, `outcome`, a metadata key or the name of a signal."""
    equal_strata: bool = False
    """The same number from each stratum, not its share."""


@operation()
def own_queue(ctx: Context, name: str) -> list[rounds.Assignment]:
    """The actor's traces in a round, in order."""
    return rounds.queue(ctx.store.labels, name, ctx.actor.assignee)


@operation(lead=True)
def known_people(ctx: Context) -> list[str]:
    """Who can be given traces. Where people are invited, nobody else can sign in."""
    return sorted({ctx.actor.name, *(_invited(ctx) or rounds.people(ctx.store.labels))} - _revoked(ctx) - {"", UNNAMED})


def _invited(ctx: Context) -> set[str]:
    return {member["name"] for member in team.members(ctx)}


def _revoked(ctx: Context) -> set[str]:
    return {invitation["name"] for invitation in people.invitations(ctx.store.labels)} - _invited(ctx)


def assignable(ctx: Context, typed: Iterable[str]) -> list[str]:
    """The names as the project spells them, each once."""
    names: list[str] = []
    for text in typed:
        name = spelling_among(team.known_name(ctx.store, text), names)
        if name and name not in names:
            names.append(name)
    invited, revoked = _invited(ctx), _revoked(ctx)
    for name in names:
        if name in revoked:
            raise MasftError(f"The invitation of {name} was revoked. Invite them again on the Team page first.")
        if invited and name not in invited and name != ctx.actor.assignee:
            raise MasftError(
                f"Nobody was invited as “{name}”, so nobody could do that work. Choose from "
                f"{', '.join(sorted(invited))}, or invite them on the Team page first."
            )
    return names


@operation(lead=True)
def pool_choices(ctx: Context) -> tuple[list[str], list[str]]:
    """The project's systems, and the fields that a sample can be stratified by."""
    table = traces.frame(ctx.store)
    keys = [column for column in table.columns if column.startswith(traces.META_PREFIX)]
    return sorted(table["system"].unique()), [
        "system",
        "outcome",
        *keys,
        *signal_names(ctx, table["trace_key"])[:MOST_OFFERED],
    ]


@operation(lead=True)
def pool_size(ctx: Context, pool: Pool) -> int:
    return len(_strata(ctx, ctx.store.labels, pool, ""))


@operation(lead=True)
def start_round(
    ctx: Context, name: str, design: Design, allow_suggestions: bool = False, hide_reference: bool = False
) -> None:
    annotators = assignable(ctx, design.annotators)
    if not annotators:
        raise MasftError("A round needs at least one annotator.")
    with ctx.store.labels.transaction() as tx:
        name = free_name(tx, name)
        strata = _strata(ctx, tx, design.pool, design.stratify_by)
        sample = draw_sample(strata, design.size, design.seed, design.equal_strata)
        keys, per_trace = traces.find_keys(ctx.store, strata), design.per_trace or len(annotators)
        dealt = deal(sample, annotators, per_trace, design.seed)
        pool = design.pool
        record = rounds.Draw(
            annotators=annotators,
            size=design.size,
            per_trace=per_trace,
            seed=design.seed,
            pool=rounds.DrawnPool(
                systems=pool.systems, outcomes=pool.outcomes, unused=pool.unused, same_as=pool.same_as
            ),
            limits=[*Selection(pool.systems, pool.outcomes).limits, *pool.among.limits],
            stratify_by=design.stratify_by,
            equal_strata=design.equal_strata,
            drawn_from=len(strata),
        )
        rounds.add(tx, name, allow_suggestions, record, {keys[trace_id]: names for trace_id, names in dealt.items()})
        rounds.add_population(tx, name, {keys[trace_id]: stratum for trace_id, stratum in strata.items()})
        rounds.update(tx, name, {"hide_reference": hide_reference})
        shown = {"suggestions": allow_suggestions, "reference": not hide_reference}
        history.record(tx, ctx.actor.name, "start_round", {"round": name, **shown, **record})


@operation(lead=True)
def read_at_random(ctx: Context, selection: Selection, size: int) -> str:
    """A round of one, for the actor, from the selected traces or all that there are. Returns its name.

    It shows no suggestions, since it may have to correct a judge.
    """
    if not ctx.actor.assignee:
        raise MasftError("Give your name first, so that the sample is yours.")
    number, pool = free_number(ctx.store.labels, "sample"), Pool(unused=False, among=selection)
    design = Design((ctx.actor.assignee,), min(size, pool_size(ctx, pool)), seed=number, pool=pool)
    start_round(ctx, f"sample-{number}", design)
    return f"sample-{number}"


@operation(lead=True)
def extend_round(ctx: Context, name: str, more: int) -> int:
    """Draws further traces as the first were drawn, so that all of them are one sample. Returns how many."""
    with ctx.store.labels.transaction() as tx:
        _require_open(tx, name)
        sample, design = sample_of(ctx, name), rounds.read(tx)[name]["design"]
        if "scan" in design:
            raise MasftError(f"“{name}” was drawn from a scan. Scan again with a larger sample and the same seed.")
        if not sample.strata:
            raise MasftError(f"The traces that “{name}” was drawn from are not known. Draw a new round.")
        size = min(len(sample.drawn) + max(more, 0), len(sample.strata))
        larger = draw_sample(sample.strata, size, design["seed"], design["equal_strata"])
        added = [trace_id for trace_id in larger if trace_id not in sample.drawn][:more]
        if not added:
            raise MasftError(f"“{name}” already has every trace that it was drawn from.")
        keys = traces.find_keys(ctx.store, sample.strata)
        names = sorted({annotator for in_round, _, annotator in rounds.assignments(tx) if in_round == name})
        dealt = deal(added, names, min(design["per_trace"], len(names)), design["seed"] + size)
        rounds.assign(tx, name, {keys[trace_id]: annotators for trace_id, annotators in dealt.items()})
        design["size"] += len(added)
        rounds.update(tx, name, {"design": orjson.dumps(design).decode()})
        history.record(tx, ctx.actor.name, "extend_round", {"round": name, "added": len(added)})
    return len(added)


@operation(lead=True)
def allow_suggestions(ctx: Context, name: str, allowed: bool) -> None:
    with ctx.store.labels.transaction() as tx:
        _require_open(tx, name)
        rounds.update(tx, name, {"allow_suggestions": allowed})
        history.record(tx, ctx.actor.name, "allow_suggestions", {"round": name, "allowed": allowed})


@operation(lead=True)
def set_reference_hidden(ctx: Context, name: str, hidden: bool) -> None:
    with ctx.store.labels.transaction() as tx:
        _require_open(tx, name)
        rounds.update(tx, name, {"hide_reference": hidden})
        history.record(tx, ctx.actor.name, "hide_reference", {"round": name, "hidden": hidden})


def movable_statuses(annotator: str, known: Collection[str]) -> set[str]:
    """The statuses of the traces that can be taken from somebody. `known` are the `known_people`."""
    return {"waiting"} if annotator in known else {"waiting", "in_progress"}


@operation(lead=True)
def hand_over(ctx: Context, name: str, annotator: str, successor: str) -> int:
    """Give the traces that somebody has not begun to another person, unless they have them too. Returns how many.

    Somebody who can no longer sign in gives up their begun traces too. Their unfinished reviews stay stored.
    """
    if not (successor := "".join(assignable(ctx, [successor]))):
        raise MasftError("Name the annotator who takes over.")
    movable = movable_statuses(annotator, known_people(ctx))
    with ctx.store.labels.transaction() as tx:
        _require_open(tx, name)
        waiting = {item["trace_key"] for item in rounds.queue(tx, name, annotator) if item["status"] in movable}
        keys = sorted(waiting - {item["trace_key"] for item in rounds.queue(tx, name, successor)})
        if not keys:
            raise MasftError(f"{annotator} has no waiting trace that {successor} does not have already.")
        rounds.reassign(tx, name, keys, annotator, successor)
        details = {"round": name, "from": annotator, "to": successor}
        history.record_many(tx, ctx.actor.name, "hand_over", [(key, "", details) for key in keys])
    return len(keys)


@operation(lead=True)
def end_round(ctx: Context, name: str) -> None:
    """Lifts the blind on the round's traces, for good."""
    with ctx.store.labels.transaction() as tx:
        _require_open(tx, name)
        rounds.update(tx, name, {"ended_at": now()})
        history.record(tx, ctx.actor.name, "end_round", {"round": name})


@operation(lead=True)
def discard_round(ctx: Context, name: str) -> None:
    """Removes a round that nobody has worked in."""
    with ctx.store.labels.transaction() as tx:
        _require_open(tx, name)
        if rounds.has_reviews(tx, name):
            raise MasftError(f"The round “{name}” has reviews, so it can be ended but not discarded.")
        rounds.remove(tx, name)
        history.record(tx, ctx.actor.name, "discard_round", {"round": name})


def _is_taken(db: Reader, name: str) -> bool:
    return name in rounds.read(db) or rounds.has_reviews(db, name)


def free_number(db: Reader, stem: str) -> int:
    return next(number for number in count(1) if not _is_taken(db, f"{stem}-{number}"))


def free_name(db: Reader, typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise MasftError(f"A round needs a name of at most {MAX_NAME_LENGTH} printable characters.")
    if _is_taken(db, name):
        raise MasftError(f"The project already has a round called “{name}”. Choose another name.")
    return name


def _require_open(db: Reader, name: str) -> None:
    record = rounds.read(db).get(name)
    if record is None:
        raise NotFoundError(f"There is no round called “{name}”.")
    if record["ended_at"]:
        raise MasftError(f"The round “{name}” has ended.")


def _strata(ctx: Context, db: Reader, pool: Pool, field: str) -> dict[str, str]:
    """The stratum of each trace in the pool."""
    table = select_traces(ctx, pool.among)
    table = select_traces(ctx, Selection(systems=pool.systems, outcomes=pool.outcomes), table)
    if pool.same_as:
        table = table[table["trace_key"].isin(rounds.assigned_keys(db, pool.same_as))]
    elif pool.unused:
        table = table[~table["trace_key"].isin(rounds.assigned_keys(db))]
    if is_signal(field):
        return strata_by_signal(table, family_of(ctx, field))
    return strata_of(table, field)
