"""The commonest failures, each with its share, whom it is laid on, examples, and what a lead wrote about it."""

from dataclasses import dataclass

from masft_core.access.selection import Selection
from masft_core.codebook import Mode
from masft_core.dataframes import rows_of
from masft_core.reports.counting.population import load_population
from masft_core.reports.distribution.query import distribution_report
from masft_core.reports.estimate.query import Estimated, latest_estimate
from masft_core.reports.locations import agents_report
from masft_core.runtime.operations import Context, operation
from masft_core.store.counting import passages
from masft_core.store.labels import history
from masft_core.store.labels.notebook import FINDINGS, Written

COMMONEST = 3
MOST_EXAMPLES = 30


@dataclass(frozen=True)
class FindingExample:
    label_id: str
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
    latest: Estimated | None

    @property
    def sample(self) -> Estimated | None:
        """If the shares are its estimates. Otherwise they describe the traces with a verdict."""
        return self.latest if self.latest and self.latest.table["found"].any() else None


@operation()
def list_findings(ctx: Context, selection: Selection) -> ModeFindings:
    """The commonest by the low end of the interval, so that 1 of 1 does not lead, and any that were written up."""
    result = ModeFindings([], latest_estimate(ctx, selection))
    if result.sample:
        table = result.sample.table
    else:
        table = distribution_report(ctx, selection).rename(columns={"traces": "found", "prevalence": "estimate"})
    # What a lead wrote may tell of labels that an annotator must not know of.
    written = FINDINGS.get(ctx.store) if ctx.actor.lead else {}
    found, modes = load_population(ctx, selection), {mode.code: mode for mode in ctx.codebook.modes}
    ranked = table[table["found"] > 0].sort_values("ci_low", ascending=False, kind="stable")
    blamed, names = agents_report(ctx, selection), found.traces["name"]
    for rank, row in enumerate(rows_of(ranked)):
        mode = modes[row.mode]
        if rank < COMMONEST or mode.id in written:
            own = written.get(mode.id, Written(title="", fix="", pinned=[]))
            most = blamed[blamed["mode"] == mode.code].nlargest(COMMONEST, "traces")
            agents = dict(zip(most["agent"], most["traces"].tolist(), strict=True))
            best = passages.examples(found.counted, mode.code, own["pinned"], MOST_EXAMPLES)
            examples = [FindingExample(one.label_id, names.iloc[one.row], one.quote, one.note) for one in rows_of(best)]
            result.items.append(
                ModeFinding(mode, own, row.estimate, (row.ci_low, row.ci_high), row.found, row.n, agents, examples)
            )
    return result


@operation(lead=True)
def write_finding(ctx: Context, mode_id: str, written: Written) -> None:
    with ctx.store.labels.transaction() as tx:
        others = {key: each for key, each in FINDINGS.get(ctx.store).items() if key != mode_id}
        FINDINGS.put(tx, others | ({ctx.codebook.current(mode_id).id: written} if any(written.values()) else {}))
        history.record(tx, ctx.actor.name, "write_finding", {"mode_id": mode_id, **written})
