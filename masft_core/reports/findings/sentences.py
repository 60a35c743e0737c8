"""What a report says, in plain sentences, for the pages and the HTML report alike."""

from dataclasses import replace

import pandas as pd

from masft_core.codebook import Codebook
from masft_core.dataframes import rows_of
from masft_core.reports.basis import Basis
from masft_core.reports.charts.base import percent, significance
from masft_core.reports.charts.mode_titles import titles
from masft_core.reports.comparison.figures import points
from masft_core.reports.cooccurrence import is_linked
from masft_core.reports.counting.scope import Scope
from masft_core.reports.counting.tallies import SUCCESS
from masft_core.reports.findings.query import ModeFinding
from masft_core.reports.intervals import ALPHA
from masft_core.text.plurals import count


def coverage(basis: Basis) -> str:
    selection = basis.scope.selection
    traces, limits = count(basis.traces, "trace"), f" ({'; '.join(selection.limits)})" if selection.limits else ""
    if not basis.judged:
        return f"{traces}, with no verdicts yet{limits}."
    return (
        f"{basis.judged:,} of {traces} with verdicts{limits}, from {selection.whose_labels}; "
        f"{count(basis.occurrences, 'failure')} found in {basis.with_failure:,} of them. {basis.scope.sentence}"
    )


def commonest(distribution: pd.DataFrame, most: int) -> pd.DataFrame:
    """Ranked by the low end of the interval, so that 1 of 1 does not beat 80 of 100."""
    return distribution[distribution["traces"] > 0].nlargest(most, "ci_low")


def finding_facts(finding: ModeFinding, scope: Scope) -> str:
    low, high = map(percent, finding.interval)
    text = "" if finding.title == finding.mode.title else f"{finding.mode.title}. "
    if scope.reviewed is not None and finding.n > scope.reviewed:
        scope = replace(scope, reviewed=finding.n)
    if not finding.n:
        return f"{text}No verdict on it in {scope.shares_of}."
    if pd.isna(finding.share):
        return f"{text}Found in {finding.found:,}. Its share waits for a recheck of {count(finding.owed, 'trace')}."
    text += f"{percent(finding.share)} of {scope.shares_of} (95% interval {low} to {high}); "
    text += f"in {finding.found:,} of {finding.n:,} reviewed."
    if finding.owed:
        text += f" Not yet checked for it: {finding.owed:,}."
    blamed = ", ".join(f"{agent} ({n:,})" for agent, n in finding.agents.items())
    return f"{text} Agents at fault: {blamed}." if blamed else text


def strongest_link(cooccurrence: pd.DataFrame, codebook: Codebook) -> str:
    links, names = cooccurrence[is_linked(cooccurrence)], titles(codebook)
    if links.empty:
        return "No pair is linked beyond what chance could give, with this many traces."
    row = links.iloc[links["phi"].abs().argmax()]
    return (
        f"Linked beyond chance: {count(len(links), 'pair')}. The strongest is {names[row['mode_a']]} with "
        f"{names[row['mode_b']]}, together in {row['both']:,} of {count(row['n'], 'trace')} "
        f"where chance would give {row['expected']:,.1f}."
    )


def group_differences(tests: pd.DataFrame) -> str:
    sentences, tested = [], tests[tests["p"].notna()]
    for row in rows_of(tested[tested["measure"] == SUCCESS]):
        sentences.append(
            f"Success ranges from {percent(row.lowest_rate)} ({row.lowest}) "
            f"to {percent(row.highest_rate)} ({row.highest}), "
            f"which {'is more than' if row.p < ALPHA else 'could be'} chance ({significance('p', row.p)})."
            if row.lowest_rate < row.highest_rate
            else f"Success is {percent(row.lowest_rate)} in every group."
        )
    if len(modes := tested[tested["measure"] != SUCCESS]):
        differing = ", ".join(modes.loc[modes["q"] < ALPHA, "measure"])
        sentences.append(f"The groups differ in {differing}." if differing else "No mode differs beyond chance.")
    return " ".join(sentences)


def effects(comparison: pd.DataFrame) -> list[str]:
    """For each group, what happened to success."""
    sentences = []
    success = comparison[comparison["measure"] == SUCCESS]
    for row in rows_of(success[success["difference"].notna()]):
        verdict = "shows no clear change" if not row.clear else "does better" if row.difference > 0 else "does worse"
        basis = f"{count(row.n, 'run')} against {row.baseline_n:,}, not paired"
        if row.paired:
            basis = f"paired on {count(row.tasks, 'task')}: {row.rose:,} better, {row.fell:,} worse"
        sentences.append(
            f"{row.group} {verdict}: success {points(row.difference)} points (95% interval {points(row.ci_low)} to "
            f"{points(row.ci_high)}; {significance('p', row.p)}), {basis}."
        )
    if len(unknown := success.loc[success["difference"].isna(), "group"]):
        sentences.append(f"Success cannot be compared for {', '.join(unknown)}: one side has no known outcome.")
    return sentences
