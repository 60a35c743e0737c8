"""The commonest failures, each with its share, whom it is laid on, examples, and what a lead wrote about it."""

from dataclasses import dataclass, replace

import pandas as pd

from masft_core.access.selection import Selection
from masft_core.codebook import Mode
from masft_core.dataframes import rows_of
from masft_core.reports.counting.cautions import label_cautions
from masft_core.reports.counting.grouping import is_thin
from masft_core.reports.counting.population import load_population
from masft_core.reports.counting.samples import sample_of
from masft_core.reports.counting.scope import Scope, scope_of
from masft_core.reports.counting.verdict_cache import chosen_by
from masft_core.reports.distribution.query import distribution_report
from masft_core.reports.estimate.query import Estimated, estimated, read_samples
from masft_core.reports.locations import agents_report
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import passages
from masft_core.store.labels import history
from masft_core.store.labels.notebook import FINDINGS, Written

COMMONEST = 3
MOST_EXAMPLES = 30
ENOUGH_TO_LEAD = 10


@dataclass(frozen=True)
class FindingExample:
    label_id: str
    trace_id: str
    name: str
    quote: str
    note: str


@dataclass(frozen=True)
class ModeFinding:
    mode: Mode
    written: Written
    share: float
    interval: tuple[float, float]
    found: int
    n: int
    owed: int
    """Reviewed traces that nobody has checked for it."""
    agents: dict[str, int]
    """The traces in which a label lays it on each, the commonest first."""
    examples: list[FindingExample]
    """The pinned ones first, then those with a reason."""

    @property
    def title(self) -> str:
        return self.written["title"] or self.mode.title

    @property
    def fix(self) -> str:
        return self.written["fix"] or next(iter(self.mode.remedies), "")

    @property
    def shown(self) -> list[FindingExample]:
        return [one for one in self.examples if one.label_id in self.written["pinned"]] or self.examples[:1]


@dataclass(frozen=True)
class ModeFindings:
    items: list[ModeFinding]
    scope: Scope
    """Of the items' shares."""
    sample: Estimated | None
    """The shares are its estimates if the scope's kind says so."""
    samples: list[str]
    """Those that could be asked for, the best read first."""
    cautions: list[str]


@operation()
def list_findings(ctx: Context, selection: Selection, sample: str | None = None, also: str = "") -> ModeFindings:
    """The commonest failures, all that were written up, and the mode with the id `also`.

    They are estimated from `sample`, or else from the best read.
    """
    read, scope = read_samples(ctx, selection), scope_of(ctx, selection)
    name = sample if sample in read else next(iter(read), None)
    estimate = estimated(ctx, replace(selection, round=name)) if name else None
    cautions, table = label_cautions(ctx, selection), None
    if name and estimate:
        reviewed = int(load_population(ctx, selection).judged.sum())
        # The first few reviews of a sample say less than many others do.
        is_telling = estimate.table["found"].any() and read[name] >= min(ENOUGH_TO_LEAD, reviewed / 2)
        if name == sample or is_telling:
            scope, table, cautions = estimate.scope, estimate.table, [*estimate.cautions, *cautions]
            drawn = sample_of(ctx, name).drawn.intersection(chosen_by(ctx, selection).traces.index)
            selection = replace(scope.selection, trace_ids=tuple(sorted(drawn)))
    if table is None:
        table = distribution_report(ctx, selection).rename(columns={"traces": "found", "prevalence": "estimate"})
    return ModeFindings(_ranked(ctx, selection, table, also), scope, estimate, list(read), cautions)


def _ranked(ctx: Context, selection: Selection, table: pd.DataFrame, also: str) -> list[ModeFinding]:
    """By the low end of the interval, and the thinly known last, so that 1 of 1 does not lead."""
    # What a lead wrote may tell of labels that an annotator must not know of.
    written = FINDINGS.get(ctx.store) if ctx.actor.lead else {}
    found, modes = load_population(ctx, selection), {mode.code: mode for mode in ctx.codebook.modes}
    is_failure = table["mode"].isin([mode.code for mode in ctx.codebook.failures])
    table = table.assign(is_absent=(table["found"] == 0) | ~is_failure, is_thin=is_thin(table))
    table = table.sort_values(["is_absent", "is_thin", "ci_low"], ascending=[True, True, False], kind="stable")
    blamed, names, items = agents_report(ctx, selection), found.traces["name"], []
    for rank, row in enumerate(rows_of(table)):
        mode = modes[row.mode]
        if (rank < COMMONEST and not row.is_absent) or mode.id in (*written, also):
            own = written.get(mode.id, Written(title="", fix="", pinned=[]))
            most = blamed[blamed["mode"] == mode.code].nlargest(COMMONEST, "traces")
            agents = dict(zip(most["agent"], most["traces"].tolist(), strict=True))
            best = passages.examples(found.counted, mode.code, own["pinned"], MOST_EXAMPLES)
            examples = [
                FindingExample(one.label_id, str(names.index[one.row]), names.iloc[one.row], one.quote, one.note)
                for one in rows_of(best)
            ]
            interval, owed = (row.ci_low, row.ci_high), int(found.owed[mode.code].sum())
            items.append(ModeFinding(mode, own, row.estimate, interval, row.found, row.n, owed, agents, examples))
    return items


@operation(lead=True)
def write_finding(ctx: Context, mode_id: str, written: Written) -> None:
    with ctx.store.labels.transaction() as tx:
        others = {key: each for key, each in FINDINGS.get(ctx.store).items() if key != mode_id}
        FINDINGS.put(tx, others | ({ctx.codebook.current(mode_id).id: written} if any(written.values()) else {}))
        history.record(tx, ctx.actor.name, "write_finding", {"mode_id": mode_id, **written})
