"""The strata that a round is drawn from, and dealing its traces to annotators."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from masft_core.errors import MasftError
from masft_core.random_draw import shuffled
from masft_core.store.labels import traces

if TYPE_CHECKING:
    import pandas as pd

    from masft_core.access.signals import SignalFamily


def deal(trace_ids: Sequence[str], annotators: Sequence[str], per_trace: int, seed: int) -> dict[str, list[str]]:
    """The annotators of each trace. Loads differ by one trace at most, and pairs who have met least go together."""
    names = shuffled(set(annotators), seed)
    if not 1 <= per_trace <= len(names):
        raise MasftError(f"Each trace cannot go to {per_trace} annotators when the round has {len(names)}.")
    load: Counter[str] = Counter()
    met: dict[str, Counter[str]] = {name: Counter() for name in names}
    dealt = {}
    for trace_id in trace_ids:
        chosen: list[str] = []
        for _ in range(per_trace):
            free = (name for name in names if name not in chosen)
            chosen.append(min(free, key=lambda name: (load[name], sum(met[name][other] for other in chosen))))
        load.update(chosen)
        for name in chosen:
            met[name].update(chosen)
        dealt[trace_id] = sorted(chosen)
    return dealt


def strata_of(table: "pd.DataFrame", field: str) -> dict[str, str]:
    """By trace id. `field` is a column, or a metadata key with or without its prefix."""
    if not field:
        return dict.fromkeys(table["trace_id"].tolist(), "")
    column = field if field in ("system", "outcome") else traces.META_PREFIX + field.removeprefix(traces.META_PREFIX)
    if column not in table:
        raise MasftError(f"Traces have no field “{field}” to stratify by.")
    return dict(zip(table["trace_id"].tolist(), table[column].fillna("").tolist(), strict=True))


def strata_by_signal(table: "pd.DataFrame", signal: "SignalFamily") -> dict[str, str]:
    """By trace id: `with` the signal, `without` it, or `unknown`."""
    strata = table["trace_key"].isin(signal.occurrences["trace_key"]).map({True: "with", False: "without"})
    if signal.known is not None:
        strata = strata.where(table["trace_key"].isin(list(signal.known)), "unknown")
    return dict(zip(table["trace_id"].tolist(), strata.tolist(), strict=True))
