"""A scan's sample as a round, whose weights count the traces that were left outside."""

import getpass
from collections import Counter
from collections.abc import Mapping, Sequence

from masft_core.importing.scan.values import ScanRequest
from masft_core.random_draw import shuffled
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import history, rounds, traces
from masft_core.study.rounds import assignable, free_name, free_number
from masft_core.study.sampling import deal


def _annotators(ctx: Context, request: ScanRequest) -> list[str]:
    return assignable(ctx, request.annotators or [ctx.actor.assignee or getpass.getuser()])


@operation(lead=True)
def check_round(ctx: Context, request: ScanRequest) -> None:
    """Refuses before the scan what would be refused after it."""
    _annotators(ctx, request)
    stored = rounds.read(ctx.store.labels).get(request.round)
    if request.round and not (stored and "scan" in stored["design"]):
        free_name(ctx.store.labels, request.round)


@operation(lead=True)
def start_scanned_round(
    ctx: Context, request: ScanRequest, scan: str, strata: Mapping[str, str], sizes: Mapping[str, int]
) -> str:
    """`strata` has the drawn traces and `sizes` counts all. Returns the round's name; the same draw makes no second."""
    annotators, keys = _annotators(ctx, request), traces.find_keys(ctx.store, strata)
    design = rounds.Draw(
        annotators=annotators,
        size=len(strata),
        per_trace=len(annotators),
        seed=request.seed,
        stratify_by=request.stratify,
        equal_strata=request.equal,
        drawn_from=sum(sizes.values()),
        outside=dict(Counter(sizes) - Counter(strata.values())),
        scan=scan,
    )
    with ctx.store.labels.transaction() as tx:
        for name, stored in rounds.read(tx).items():
            if stored["design"] == design and request.round in ("", name):
                return name
        name = free_name(tx, request.round or f"scan-{free_number(tx, 'scan')}")
        order: Sequence[str] = shuffled(strata, f"order {request.seed}")
        dealt = deal(order, annotators, len(annotators), request.seed)
        rounds.add(tx, name, False, design, {keys[each]: names for each, names in dealt.items()})
        rounds.add_population(tx, name, {keys[trace_id]: stratum for trace_id, stratum in strata.items()})
        history.record(tx, ctx.actor.name, "start_round", {"round": name, **design})
    return name
