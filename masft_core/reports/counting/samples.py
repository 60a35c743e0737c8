"""A round as a sample: what it was drawn from, and how many traces each of its own stands for."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.errors import NotFoundError
from masft_core.runtime.operations import Context
from masft_core.store.labels import rounds, traces
from masft_core.text.plurals import count


@dataclass(frozen=True)
class Sample:
    drawn: frozenset[str]
    strata: dict[str, str]
    """The stratum of each trace that the round was drawn from, by id. Empty where that is not known."""
    drawn_from: int
    """0 where the round has no weights."""
    outside: dict[str, int] = field(default_factory=dict)
    """By stratum, how many of the traces that it was drawn from are known only by their number."""
    limits: tuple[str, ...] = ()
    """What sets the traces that it was drawn from apart from the others, in words that complete "traces with"."""

    @cached_property
    def _counts(self) -> tuple[Counter[str], Counter[str]]:
        """The size of each stratum, and how many of its traces were drawn."""
        taken = Counter(self.strata.get(trace_id, "") for trace_id in self.drawn)
        return (Counter(self.strata.values()) or taken) + Counter(self.outside), taken

    @cached_property
    def weights(self) -> dict[str, float]:
        """By stratum."""
        sizes, taken = self._counts
        return {stratum: sizes[stratum] / n for stratum, n in taken.items() if self.drawn_from}

    @property
    def is_even(self) -> bool:
        """Whether plain shares speak for the population: each stratum has its share of the sample, but for rounding."""
        sizes, taken = self._counts
        return all(abs(taken[name] - size * len(self.drawn) / self.drawn_from) < 1 for name, size in sizes.items())


def all_samples(ctx: Context) -> dict[str, Sample]:
    """By round, oldest first. Deleted traces are in none."""

    def load() -> dict[str, Sample]:
        table = traces.frame(ctx.store)
        ids = dict(zip(table["trace_key"].tolist(), table["trace_id"].tolist(), strict=True))
        return {name: _sample(ctx, stored, ids, table) for name, stored in rounds.read(ctx.store.labels).items()}

    return ctx.store.labels.cached("samples", ["rounds", "assignments", "populations", "traces"], load)


def sample_of(ctx: Context, name: str) -> Sample:
    samples = all_samples(ctx)
    if name not in samples:
        known = f" Choose from {', '.join(samples)}." if samples else " Draw one with `masft round`."
        raise NotFoundError(f"No round called “{name}” was drawn in this project.{known}")
    return samples[name]


def _sample(ctx: Context, stored: rounds.StoredRound, ids: dict[int, str], table: pd.DataFrame) -> Sample:
    db, design = ctx.store.labels, stored["design"]
    drawn = frozenset(ids[key] for key in rounds.assigned_keys(db, stored["name"]) if key in ids)
    strata = {ids[key]: stratum for key, stratum in rounds.population(db, stored["name"]).items() if key in ids}
    if strata:
        outside = design.get("outside", {})
        limits = design.get("limits") or ([] if "scan" in design else _shared_values(table, strata))
        return Sample(drawn, strata, len(strata) + sum(outside.values()), outside, tuple(limits))
    # Unless its strata were equal, every trace stands for as many, whichever the others were.
    is_even = not (design.get("stratify_by") and design.get("equal_strata"))
    size = design.get("drawn_from", 0) if is_even else 0
    pool = design.get("pool")
    limits = Selection(tuple(pool["systems"]), tuple(pool["outcomes"])).limits if pool else []
    return Sample(drawn, {}, size, {"": size - len(drawn)} if size > len(drawn) else {}, tuple(limits))


def _shared_values(table: pd.DataFrame, members: Collection[str]) -> list[str]:
    """For a round that noted no filter: the values that all of these traces have, and not all others."""
    if len(members) == len(table):
        return []
    is_member, words = table["trace_id"].isin(list(members)), list[str]()
    for column in table.filter(regex=r"^(system$|outcome$|meta\.)").columns:
        value = table.loc[is_member, column].iloc[0]
        has_it = table[column] == value
        if column.startswith(traces.META_PREFIX):
            # Traces share many keys by chance, so one counts only if it singles them out.
            is_shared = bool((has_it == is_member).all()) and not words
        else:
            is_shared = bool(has_it[is_member].all() and not has_it.all())
        if is_shared:
            words.append(f"{column.removeprefix(traces.META_PREFIX)} {value}")
    return words


def how_drawn(design: rounds.Draw) -> str:
    by = design["stratify_by"].removeprefix(traces.META_PREFIX)
    strata = f", {'equally' if design['equal_strata'] else 'in proportion'} by {by}" if by else ""
    drawn_from = f"{design['drawn_from']:,}"
    if "scan" in design:
        drawn_from += " that were scanned"
    if limits := design.get("limits"):
        drawn_from += f" with {' and '.join(limits)}"
    return f"{count(design['size'], 'trace')} drawn at random from {drawn_from}{strata} (seed {design['seed']})"
