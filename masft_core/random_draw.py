"""Drawing a random sample of traces, by stratum.

Order comes from hashing the seed with each id, so a seed gives the same sample on any machine and in any version.
A migration rests on that.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from masft_core.errors import MasftError
from masft_core.model import stable_id


def shuffled(names: Iterable[str], seed: object) -> list[str]:
    return sorted(names, key=lambda name: stable_id(seed, name))


def draw_sample(strata: Mapping[str, str], size: int, seed: int, equal: bool = False) -> list[str]:
    """`size` of the trace ids in `strata`, which gives each one's stratum, in random order.

    Each stratum gets its share of the sample, or with `equal` the same number, as far as it has traces.
    """
    if not 1 <= size <= len(strata):
        raise MasftError(f"A sample of {size:,} cannot be drawn from {len(strata):,} traces.")
    members = defaultdict(list)
    for trace_id in shuffled(strata, seed):
        members[strata[trace_id]].append(trace_id)
    sizes = {stratum: len(members[stratum]) for stratum in shuffled(members, seed)}
    drawn = [trace_id for stratum, quota in quotas(sizes, size, equal).items() for trace_id in members[stratum][:quota]]
    # A second shuffle: in the first one's order, the picks from a small stratum would all come last.
    return shuffled(drawn, f"order {seed}")


def quotas(sizes: dict[str, int], size: int, equal: bool) -> dict[str, int]:
    """How many of a sample come from each stratum."""
    return _equal_quotas(sizes, size) if equal else _proportional_quotas(sizes, size)


def _proportional_quotas(sizes: dict[str, int], size: int) -> dict[str, int]:
    total = sum(sizes.values())
    quotas = {stratum: count * size // total for stratum, count in sizes.items()}
    by_remainder = sorted(sizes, key=lambda stratum: -(sizes[stratum] * size % total))
    for stratum in by_remainder[: size - sum(quotas.values())]:
        quotas[stratum] += 1
    return quotas


def _equal_quotas(sizes: dict[str, int], size: int) -> dict[str, int]:
    quotas: dict[str, int] = {}
    for stratum in sorted(sizes, key=sizes.__getitem__):
        quotas[stratum] = min(sizes[stratum], size // (len(sizes) - len(quotas)))
        size -= quotas[stratum]
    return quotas
