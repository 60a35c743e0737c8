"""One self-contained HTML report: the main figures, their tables and a methods paragraph."""

from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from pathlib import Path

import pandas as pd
from plotly.offline import get_plotlyjs

from masft_core import __version__
from masft_core.access.masked import learn_traces, masked_quote
from masft_core.access.selection import Selection
from masft_core.errors import MasftError
from masft_core.exporting.masked_html import masked_frame, masked_text_of
from masft_core.exporting.masked_tables import learn_table
from masft_core.exporting.tables import export_table
from masft_core.masking.masker import Masker
from masft_core.model import now
from masft_core.reports import cooccurrence
from masft_core.reports.basis import Basis, describe_basis
from masft_core.reports.charts.base import Chart, percent
from masft_core.reports.comparison.figures import category_stack, difference_plot, mode_map
from masft_core.reports.counting.scope import COUNTS
from masft_core.reports.distribution.figures import category_bars, mode_bars, taxonomy
from masft_core.reports.estimate.figures import estimate_bars
from masft_core.reports.estimate.query import Estimated
from masft_core.reports.findings import sentences
from masft_core.reports.findings.query import ModeFindings, list_findings
from masft_core.reports.interaction.query import SAMPLE
from masft_core.reports.intervals import ALPHA
from masft_core.reports.locations import blame_bars, position_map
from masft_core.reports.outcomes import success_bars
from masft_core.reports.registry import OptionValue, run_report
from masft_core.reports.saturation import could_be_missed, saturation_line
from masft_core.runtime.operations import Session
from masft_core.text.plurals import count

RunReport = Callable[..., pd.DataFrame]

_STYLE = Path(__file__).with_suffix(".css").read_text("utf-8")
_LONGEST_QUOTE = 2_000
_RULES = {
    "majority": "the majority of each annotator's latest finished review, with ties left unknown",
    "any": "present if any annotator's latest finished review found it",
    "all": "present only if every annotator's latest finished review found it",
}


def html_report(
    session: Session,
    selection: Selection,
    *,
    title: str = "Failure report",
    sample: str | None = None,
    by: str = "system",
    baseline: str | None = None,
    repeat: str | None = None,
    expected: int | None = None,
    within: str | None = None,
    quotes: bool = False,
    masker: Masker | None = None,
) -> str:
    """With a `baseline`, the other groups of `by` are compared with it. Only with `quotes` does it hold trace text.

    The findings are estimated from the round called `sample`, or else from the best read. By default secrets
    are masked.
    """
    basis = session.call(describe_basis, selection)
    if not basis.traces:
        raise MasftError("There are no traces to report on. Import some, or loosen the filters.")

    masker = masker or Masker()

    def report(name: str, **options: OptionValue) -> pd.DataFrame:
        return masked_frame(masker, run_report(session, name, selection, options))

    found = session.call(list_findings, selection, sample)
    if quotes or any(finding.written["title"] or finding.written["fix"] for finding in found.items):
        learn_traces(session, masker)
    elif masker.masking.is_on:  # no transcript can show, but a field of the metadata may name the groups
        learn_table(masker, "traces", next(export_table(session, "traces").parts), is_output=False)
    sections = {
        "Findings": _findings(found, partial(masked_quote, session, masker) if quotes else None),
        "How often each failure occurs": _distribution(report, basis),
        "From the sample to the rest": _estimate(session, selection, basis, found.sample),
        "Failures that come together": _cooccurrence(report, basis, within),
        f"By {by}": _groups(report, basis, by, repeat, expected),
        f"Against {baseline}": _comparison(report, basis, by, baseline),
        "How the agents interact": _counted_table(report("interaction", by=by)),
        "Methods": map(_paragraph, methods(basis, found, repeat, expected, within)),
    }
    summary = found.scope.summary if basis.judged else sentences.coverage(basis)
    if found.scope.population != basis.selected.population:
        summary += " That holds for the findings. Each later section says what it counts."
    opening = "".join(map(_paragraph, [summary, *found.cautions, *basis.on_outcomes]))
    body = "".join(
        f"<h2>{escape(heading)}</h2>{content}" for heading, parts in sections.items() if (content := "".join(parts))
    )
    body = masked_text_of(masker, f"<h1>{escape(title)}</h1>{opening}{body}")
    title = masker.apply(title)
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style><script>{get_plotlyjs()}</script>'
        f"</head><body>{body}<h2>Masking</h2>{_paragraph(masker.summary())}</body></html>"
    )


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>" if text else ""


def _table(table: pd.DataFrame) -> str:
    cells = table.astype(object).map(lambda value: f"{value:.3f}" if isinstance(value, float) else value)
    return f'<div class="table">{cells.where(table.notna(), "").to_html(index=False, border=0)}</div>'


def _counted_table(table: pd.DataFrame) -> list[str]:
    return [_paragraph(table.attrs[COUNTS]), _table(table)]


def _figure(chart: Chart) -> str:
    figure = chart.figure.update_layout(template="none", font={"family": "system-ui, sans-serif", "color": "#24292f"})
    config = {"displaylogo": False, "modeBarButtons": [["toImage"]], "toImageButtonOptions": {"format": "svg"}}
    drawing = figure.to_html(full_html=False, include_plotlyjs=False, config=config)
    return (
        f"<figure><h3>{escape(chart.title)}</h3>{drawing}"
        f"<figcaption>{escape(chart.caption)} {escape(chart.table.attrs[COUNTS])}</figcaption></figure>"
        f"<details><summary>The numbers</summary>{_table(chart.table)}</details>"
    )


def _findings(found: ModeFindings, quote: Callable[[str, str], str] | None) -> Iterator[str]:
    """`quote` masks a passage of the trace with some id. Without it there are no examples."""
    if found.items:
        yield _paragraph(found.scope.sentence)
    for finding in found.items:
        yield f"<h3>{escape(percent(finding.share))} · {escape(finding.title)}</h3>"
        yield _paragraph(sentences.finding_facts(finding, found.scope))
        if quote:
            for example in finding.shown:
                passage = escape(quote(example.trace_id, example.quote)[:_LONGEST_QUOTE])
                source = escape(" · ".join(filter(None, [example.name, example.note])))
                yield f"<blockquote>{passage}<figcaption>{source}</figcaption></blockquote>"
        yield _paragraph(finding.fix and f"Fix: {finding.fix}")


def _estimate(session: Session, selection: Selection, basis: Basis, sample: Estimated | None) -> Iterator[str]:
    if sample:
        yield from map(_paragraph, sample.cautions)
        yield _figure(estimate_bars(sample.scope.stamp(sample.table), basis.codebook, sample.scope))
    if len(found := run_report(session, "saturation", selection, {})):
        yield _paragraph(could_be_missed(found))
        yield _figure(saturation_line(found))


def _distribution(report: RunReport, basis: Basis) -> Iterator[str]:
    codebook = basis.codebook
    if basis.judged:
        modes = report("distribution")
        yield _paragraph(sentences.coverage(basis))
        yield _figure(mode_bars(modes, codebook))
        yield _figure(category_bars(report("categories"), codebook))
        if basis.occurrences and any(mode.stages for mode in codebook.modes):
            yield _figure(taxonomy(modes, codebook))
        if (positions := report("positions"))["n"].any():
            yield _figure(position_map(positions, codebook))
    if len(blame := report("blame", by="system")):
        yield _figure(blame_bars(blame, "system"))


def _cooccurrence(report: RunReport, basis: Basis, within: str | None) -> Iterator[str]:
    pairs = report("cooccurrence", within=within)
    if basis.occurrences and pairs["n"].any():
        yield _paragraph(sentences.strongest_link(pairs, basis.codebook))
        if pairs["both"].any():
            yield _figure(cooccurrence.pair_map(pairs, basis.codebook, "Count", within=within))


def _groups(report: RunReport, basis: Basis, by: str, repeat: str | None, expected: int | None) -> Iterator[str]:
    tests = report("systems", by=by)
    yield _paragraph(sentences.group_differences(tests))
    if basis.known_outcomes:
        yield _figure(success_bars(report("outcomes", by=by, repeat=repeat, expected=expected), by, repeat))
    if basis.occurrences:
        yield _figure(category_stack(report("categories", by=by), basis.codebook, by))
        yield _figure(mode_map(report("distribution", by=by), tests, basis.codebook, by))


def _comparison(report: RunReport, basis: Basis, by: str, baseline: str | None) -> Iterator[str]:
    if baseline is not None:
        table = report("compare", by=by, baseline=baseline)
        yield from map(_paragraph, sentences.effects(table))
        if table["difference"].notna().any():
            yield _figure(difference_plot(table, basis.codebook, by, "Change in success and in each mode"))


def methods(
    basis: Basis,
    found: ModeFindings,
    repeat: str | None,
    expected: int | None,
    within: str | None,
) -> list[str]:
    """What was counted and how, in words that can go into a paper; then the credits."""
    selection, sample = basis.selected.selection, found.sample
    text = [f"We analysed {found.scope.population}."]
    if found.scope.population != basis.selected.population:
        text.append(f"That holds for the findings. Success rates and interaction count {basis.selected.population}.")
    if basis.hidden_traces:
        text.append(f"Other people's labels on {count(basis.hidden_traces, 'trace')} were hidden.")
    if basis.reviews:
        sources = ", ".join(f"{n:,} {source}" for source, n in basis.reviews.items())
        text += [
            f"In all, {basis.judged:,} were labelled with the {basis.codebook.title} codebook of "
            f"{count(len(basis.codebook.failures), 'failure mode')}. The figures rest on finished reviews by "
            f"{count(basis.annotators, 'annotator')} (by source: {sources}): {selection.whose_labels}.",
            basis.scope.sentence,
            *([sample.method] if sample else []),
            "Each trace has one verdict on each mode: the adjudicated one where there is one, otherwise "
            f"{_RULES[selection.rule]} ({count(basis.disputed, 'tie')}). A mode that no finished review covered, or "
            "that was marked unsure, is unknown and enters no denominator. A category is present if any of its modes "
            "is, over the traces reviewed for all of its modes that any review covered.",
            "Shares of traces have Wilson 95% intervals, with runs of one task treated as a cluster. "
            "Pairs of modes were tested "
            + (
                f"within each {within}, by the Cochran-Mantel-Haenszel test."
                if within
                else "over all traces together, by Fisher's exact test."
            ),
        ]
    text.append(
        f"Outcomes are known for {count(basis.known_outcomes, 'run')}; the others are left out of success rates."
    )
    if selection.judged_outcomes:
        text.append("Where a trace recorded no outcome, the one its reviewers agreed on was used.")
    if repeat:
        text.append(f"Success rates are the mean and sample deviation over repeats, told apart by “{repeat}”.")
    if expected:
        text.append(
            f"Each repeat's denominator is {expected:,}, so a missing or unknown run counts as a failure in them."
        )
    text.append(
        "Groups were compared by Fisher's exact or the chi-square test, and differences from a baseline were paired by "
        "task where tasks matched, with runs of one task treated as a cluster. Tests across modes were corrected by "
        f"Benjamini and Hochberg's method at {ALPHA}. Interaction measures are medians over up to {SAMPLE} traces of "
        f"each group, chosen by content hash. Made with MASFT Workbench {__version__} on {now()[:10]}."
    )
    credits = [f"Labels: {credit}" for credit in basis.credits]
    return [" ".join(text), basis.codebook.citation, *credits]
