"""What makes figures mislead, told wherever they are given: pages, reports, commands and exports."""

from dataclasses import replace

from masft_core.analysis.agreement.overruled import overruled_rounds
from masft_core.plurals import agree
from masft_core.project.counting.population import Population, load_population
from masft_core.project.runtime.operations import Context, operation
from masft_core.project.runtime.selection import Selection, select_traces
from masft_core.store.labels import conflicts

_AWAITS_LABELS = (
    "{n} {review was|reviews were} imported without all {its|their} labels, so {its|their} modes are unknown and "
    "shares are too low. Import the labels table of the same export."
)
_CAME_ALONE = (
    "{n} {review was|reviews were} imported without the reviews table, which holds the reviews that found nothing. "
    "If there were any, shares are too high. Import the reviews table of the same export."
)
_OVERRULED = (
    "On {n} {trace|traces} an adjudication decides against a later round. It counts until a lead looks again, "
    "on the Adjudication page."
)
_OTHER_OUTCOMES = (
    "{n} {trace has|traces have} different outcomes in different source files. The file that was imported "
    "first decides, so success rates depend on the order of import. Set the right outcome on the Traces page:"
)


def partial_imports(found: Population) -> list[str]:
    kinds = found.kinds
    waiting = int(kinds["n"][kinds["awaits_labels"]].sum())
    alone = int(kinds["n"][kinds["counted"] & kinds["came_alone"] & ~kinds["awaits_labels"]].sum())
    return [agree(text, number) for text, number in ((_AWAITS_LABELS, waiting), (_CAME_ALONE, alone)) if number]


@operation()
def label_cautions(ctx: Context, selection: Selection) -> list[str]:
    found = load_population(ctx, selection)
    return found.derived(_on_verdicts, lambda: _on_verdicts(found))


def _on_verdicts(found: Population) -> list[str]:
    if not (found.kinds["source"] == "adjudicated").any():
        return partial_imports(found)
    overruled = overruled_rounds(found.matrix(adjudicated=True), found.modes)["trace_id"].nunique()
    return partial_imports(found) + ([agree(_OVERRULED, overruled)] if overruled else [])


@operation()
def outcome_cautions(ctx: Context, selection: Selection) -> list[str]:
    if not (unsettled := conflicts.unsettled(ctx.store.labels)):
        return []
    chosen = select_traces(ctx, replace(selection, outcomes=()))
    names = chosen.loc[chosen["trace_id"].isin(unsettled), "name"].tolist()
    return [f"{agree(_OTHER_OUTCOMES, len(names))} {', '.join(names[:5])}{', …' * (len(names) > 5)}"] if names else []
