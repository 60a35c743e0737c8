"""The other runs of a trace's task, and one of them beside it. Nothing here reads a label."""

from collections.abc import Mapping, Sequence
from heapq import nsmallest
from operator import attrgetter
from typing import TypedDict

import orjson

from masft_core.access import policy
from masft_core.errors import MasftError, NotFoundError
from masft_core.formats.structure.expected import only_reads
from masft_core.model import Outcome, ToolCall
from masft_core.review.alignment import align, differing_words
from masft_core.review.opening import facts_of
from masft_core.review.view import ShownTrace
from masft_core.runtime.operations import Context, operation
from masft_core.store.content import structures, turns
from masft_core.store.labels import traces
from masft_core.text.repeats import Extent

MOST_SIBLINGS, MOST_WEIGHED = 200, 2_000
_NOT_TELLING = {"task_id", "termination_reason"}


class Sibling(TypedDict):
    trace_id: str
    name: str
    label: str
    """What sets it apart from the other runs, such as "trial 2"."""
    outcome: Outcome
    """As its file or a lead gave it, never as a reviewer judged it."""


class Siblings(TypedDict):
    runs: list[Sibling]
    """In the order of import, with the trace itself. Empty if it is the only one."""
    total: int
    contrast: str | None
    """The run to put beside it: one with another outcome if there is any, and set up as much like it as can be."""


class Alignment(TypedDict):
    trace: ShownTrace
    pairs: list[tuple[int, int, bool]]
    """A turn of each run, and whether the two are equal."""
    lone_calls: tuple[list[int], list[int]]
    """Of each run, the turns with a call that the other never makes: those that change something, if any does."""


@operation()
def siblings_of(ctx: Context, trace_id: str) -> Siblings:
    own, db = traces.get(ctx.store, trace_id), ctx.store.labels
    keys = [] if own.trace_key in policy.without_reference(ctx) else traces.of_same_tasks(db, [own.trace_key])
    nearest = nsmallest(MOST_WEIGHED, keys, key=lambda key: abs(key - own.trace_key))
    # Unrelated benchmarks number their tasks alike.
    runs = [run for run in traces.read(db, nearest).values() if run.system == own.system or run.task == own.task]
    if len(runs) < 2:
        return Siblings(runs=[], total=0, contrast=None)
    setups = {run.trace_id: {"system": run.system} | run.meta for run in runs}
    names = sorted({name for setup in setups.values() for name in setup} - _NOT_TELLING)
    variety = {name: len({setup.get(name) for setup in setups.values()}) for name in names}
    wanted = "failure" if own.outcome == "success" else "success"

    def rank(run: traces.TraceRow) -> tuple[bool, bool, int]:
        distance = sum(setups[run.trace_id].get(name) != setups[trace_id].get(name) for name in names)
        return run.trace_id != trace_id, run.outcome != wanted, distance

    ranked = sorted(runs, key=rank)
    # The fields with fewest values come first, as in "baseline · trial 2".
    telling = sorted((name for name in names if variety[name] > 1), key=variety.__getitem__)
    shown = [
        Sibling(
            trace_id=run.trace_id,
            name=run.name,
            label=_label(setups[run.trace_id], telling) or f"run {number}",
            outcome=run.outcome,
        )
        for number, run in enumerate(sorted(ranked[:MOST_SIBLINGS], key=attrgetter("trace_key")), 1)
    ]
    return Siblings(runs=shown, total=len(runs) + len(keys) - len(nearest), contrast=ranked[1].trace_id)


def _label(setup: Mapping[str, str], telling: Sequence[str]) -> str:
    values = [f"{name} {setup[name]}" if setup[name].isdecimal() else setup[name] for name in telling if name in setup]
    return " · ".join(values[:2])


def _keys(ctx: Context, trace_id: str, beside: str) -> list[int]:
    """A run that succeeded shows what was expected, so it is hidden with the reference data."""
    keys = [traces.get(ctx.store, one).trace_key for one in (trace_id, beside)]
    policy.require_reference(ctx, *keys)
    if trace_id == beside:
        raise MasftError("A run cannot be put beside itself.")
    return keys


@operation()
def align_runs(ctx: Context, trace_id: str, beside: str) -> Alignment:
    own, other = keys = _keys(ctx, trace_id, beside)
    found, calls = turns.read(ctx.store, keys), structures.read_calls(ctx.store.content, keys)
    pairs = align(found[own], found[other], (calls[own], calls[other]))
    return Alignment(
        trace=facts_of(ctx, traces.get(ctx.store, beside)),
        pairs=[(*pair,) for pair in pairs],
        lone_calls=_lone_calls(calls[own], calls[other]),
    )


def _lone_calls(own: Sequence[ToolCall], other: Sequence[ToolCall]) -> tuple[list[int], list[int]]:
    def lacking(calls: Sequence[ToolCall], others: Sequence[ToolCall]) -> list[ToolCall]:
        made = set(map(_call_identity, others))
        return [call for call in calls if _call_identity(call) not in made]

    sides = [lacking(own, other), lacking(other, own)]
    writes = [[call for call in side if not only_reads(call.tool)] for side in sides]
    here, there = writes if any(writes) else sides
    return [call.turn for call in here], [call.turn for call in there]


def _call_identity(call: ToolCall) -> tuple[str, str | bytes]:
    try:
        return call.tool, orjson.dumps(orjson.loads(call.arguments), option=orjson.OPT_SORT_KEYS)
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return call.tool, call.arguments


@operation()
def differences_beside(
    ctx: Context, trace_id: str, beside: str, pairs: Sequence[tuple[int, int]]
) -> list[tuple[list[Extent], list[Extent]]]:
    """For pairs of turns that are near each other, as those in sight are, the words that differ on each side."""
    sides = []
    for key, numbers in zip(_keys(ctx, trace_id, beside), zip(*pairs, strict=True), strict=False):
        texts = turns.read_texts(ctx.store, key, min(numbers), max(numbers))
        if missing := set(numbers) - texts.keys():
            raise NotFoundError(f"The trace has no turn {min(missing)}.")
        sides.append([texts[number] for number in numbers])
    return [differing_words(own, other) for own, other in zip(*sides, strict=True)]
