"""The signals that one person may see, and the traces that have one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
from rapidfuzz import fuzz, process

from masft_core.access import policy
from masft_core.errors import NotFoundError
from masft_core.formats.structure.signals import ACTION_KINDS, SIGNAL_KINDS, kind_of, signal_name
from masft_core.runtime.operations import Context
from masft_core.store.content import signals
from masft_core.store.labels import detections

MOST_OFFERED = 1_000
"""Signals in a list to choose from."""


@dataclass(frozen=True)
class SignalFamily:
    """Signals that can be told in the same traces."""

    occurrences: pd.DataFrame
    """`trace_key, turn`, and as categories `signal, tool, agent`."""
    known: Collection[int] | None = None
    """The keys of those traces, or None for all. In any other trace they are unknown, never absent."""


def visible_signals(ctx: Context, kinds: Collection[str] = SIGNAL_KINDS) -> Iterator[SignalFamily]:
    """The families that hold these kinds."""
    content = ctx.store.content
    if "error" in kinds:
        yield SignalFamily(signals.of_errors(content))
    if "call" in kinds:
        yield SignalFamily(signals.of_calls(content))
    if not set(ACTION_KINDS).isdisjoint(kinds):
        occurrences, listed = signals.of_actions(content)
        yield _known_in(occurrences, listed - policy.without_reference(ctx))
    if "detector" in kinds:
        yield from _of_detectors(ctx)


def _known_in(occurrences: pd.DataFrame, keys: Collection[int]) -> SignalFamily:
    return SignalFamily(occurrences[occurrences["trace_key"].isin(list(keys))], keys)


def with_open_detections(ctx: Context, keys: Sequence[int]) -> Sequence[int]:
    """Those of the traces on which the actor may be told what the detectors found, without that being a reveal."""
    view = policy.visibility_of(ctx)
    unrevealed = view.unrevealed if ctx.actor.name else frozenset()
    if view.hides_nothing and not unrevealed:
        return keys
    whose = "", "detector"
    return [
        key for key in keys if view.is_free(key, *whose) or (key not in unrevealed and view.allows(key, *whose, ""))
    ]


def _of_detectors(ctx: Context) -> Iterator[SignalFamily]:
    """A family for each mode."""
    codebook, looked_in = ctx.codebook, dict[str, set[int]]()
    for mode_ids, keys in detections.coverage(ctx.store.labels):
        shown = with_open_detections(ctx, keys)
        for mode in (codebook.current(mode_id) for mode_id in mode_ids if mode_id in codebook.by_id):
            if mode.in_use:
                looked_in.setdefault(mode.id, set()).update(shown)
    for mode_id, known in looked_in.items():
        found = detections.findings(ctx.store.labels)
        found = found[found["mode_id"].isin([each for each in codebook.by_id if codebook.current(each).id == mode_id])]
        found = found.assign(signal=signal_name("detector", mode_id), tool="")
        yield _known_in(found.astype(dict.fromkeys(("signal", "tool", "agent"), "category")), known)


def family_of(ctx: Context, signal: str) -> SignalFamily:
    """Of that signal alone. One that is hidden is refused in the same words as one that does not exist."""
    for family in visible_signals(ctx, [kind_of(signal)]):
        if len(found := family.occurrences[family.occurrences["signal"] == signal]):
            return SignalFamily(found, family.known)
    closest = process.extractOne(signal, signal_names(ctx), scorer=fuzz.partial_ratio, score_cutoff=70)
    hint = f" Do you mean “{closest[0]}”?" if closest else ""
    raise NotFoundError(f"No trace has the signal “{signal}”.{hint}")


def keys_with(ctx: Context, names: Sequence[str]) -> set[int]:
    """The traces that have at least one of these signals."""
    return {key for name in names for key in family_of(ctx, name).occurrences["trace_key"].unique().tolist()}


def signal_names(ctx: Context, among: pd.Series | None = None) -> list[str]:
    """By kind, and then the commonest first. `among` holds the keys of the traces to look in."""
    names: list[str] = []
    for family in visible_signals(ctx):
        rows = family.occurrences
        counts = (rows if among is None else rows[rows["trace_key"].isin(among)])["signal"].value_counts()
        names += counts.index[counts > 0].tolist()
    return sorted(names, key=lambda name: SIGNAL_KINDS.index(kind_of(name)))
