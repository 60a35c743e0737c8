"""What the exploration pages share: the filters, the basis of the figures, and reports by name."""

from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from masft_core.access.selection import Selection
from masft_core.reports.basis import Basis, describe_basis
from masft_core.reports.charts import typeset
from masft_core.reports.charts.base import Chart
from masft_core.reports.comparison.statistics import MOST_GROUPS
from masft_core.reports.counting.scope import COUNTS
from masft_core.reports.evidence import Focus
from masft_core.reports.findings import sentences
from masft_core.reports.registry import OptionValue, run_report
from masft_core.text.plurals import count
from masft_core.web.compat import Container
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.filters import selection_bar
from masft_core.web.views.reports.evidence import draw_evidence, explore, open_evidence

NO_REVIEWS = (
    "Figures count finished reviews only. Finish one on the Review page, import labels, "
    "or choose a model or a detector under “Whose labels”."
)


@dataclass(frozen=True)
class ReportView:
    """The traces and labels that a page is about."""

    selection: Selection
    basis: Basis
    controls: Container
    """The place for a page's own choices, on one line with the basis."""

    def report(self, name: str, **options: OptionValue) -> pd.DataFrame:
        with st.spinner("Counting …"):
            return run_report(shell.session(), name, self.selection, options)

    def show(self, chart: Chart) -> None:
        """A table that is no report's counts all the selected traces."""
        if COUNTS not in chart.table.attrs:
            chart = replace(chart, table=self.basis.selected.stamp(chart.table))
        explore(chart, self.basis.scope.sentence if "describes" in chart.table else "")

    def fields(self, *, at_least: int = 1) -> list[str]:
        """What the traces can be grouped by, other than their outcome."""
        return [name for name, values in self.basis.fields.items() if len(values) >= at_least and name != "outcome"]

    def fields_left_out(self, *, at_least: int = 1) -> str:
        """Why the other fields are not on offer, as Markdown."""
        sizes = {name: n for name, n in self.basis.field_sizes.items() if name != "outcome"}
        reasons = {
            f"more than {MOST_GROUPS} values, so filter first": [name for name, n in sizes.items() if n > MOST_GROUPS],
            "one value only": [name for name, n in sizes.items() if 0 < n < at_least],
            "no value in these traces": [name for name, n in sizes.items() if not n],
        }
        return "  \n".join(f"With {why}: {shell.plain(', '.join(names))}." for why, names in reasons.items() if names)


def no_verdicts(view: ReportView, title: str) -> None:
    """The empty state of a figure that needs finished reviews."""
    if view.basis.hidden_traces:
        advice = "You have finished none of these traces, and anyone else's labels on them are hidden from you."
    elif view.selection.round is not None or view.selection.source:
        advice = "No finished review of these traces is left by “Round” and “Whose labels” above."
    else:
        advice = NO_REVIEWS
    shell.empty_state(title, advice)


def stop(title: str, advice: str) -> None:
    shell.empty_state(title, advice)
    st.stop()


def open_view(title: str, caption: str, *, counts_outcomes: bool = False) -> ReportView:
    """Draw the top of a page, and stop there if it has no traces to show."""
    shell.page_header(title, caption)
    shell.require_traces()
    selection = selection_bar()
    with st.spinner("Reading the labels …"):
        basis = shell.session().call(describe_basis, selection)
    if not basis.traces:
        stop("No trace passes the filters", "Loosen a filter above.")
    shell.caution(basis.cautions + (basis.on_outcomes if counts_outcomes or selection.outcomes else []))
    line = st.container(horizontal=True, vertical_alignment="bottom")
    controls = line.container(horizontal=True, width="content")
    with line.container(horizontal=True, vertical_alignment="center", key="masft_basis"):
        st.caption(shell.plain(sentences.coverage(basis)), width="content")
        ties = f":small[{count(basis.disputed, 'disputed verdict')}]"
        if basis.disputed and st.button(ties, type="tertiary", icon=":material/balance:", help="Ties count as unknown"):
            open_evidence(Focus("Traces on which the reviewers are tied", disputed=True))
    draw_evidence(selection)
    return ReportView(selection, basis, controls)


def within() -> str | None:
    """The field that co-occurrence is counted within, on its page and in the report alike."""
    return "system" if url_state.is_on("within") else None


def say(sentence: str) -> None:
    if sentence:
        st.markdown(shell.plain(sentence))


def show_table(table: pd.DataFrame, title: str = "The numbers") -> None:
    with st.expander(title):
        if COUNTS in table.attrs:
            st.caption(shell.plain(table.attrs[COUNTS]))
        shown = table.dropna(axis="columns", how="all")
        decimals = {str(name): st.column_config.NumberColumn(format="%.3f") for name in shown.select_dtypes(float)}
        forms = {"table": "Table", "latex": "LaTeX", "markdown": "Markdown"}
        if (form := url_state.segments("Form", forms, f"form-{url_state.slug(title)}")) == "table":
            st.dataframe(shown, hide_index=True, column_config=decimals, placeholder="")
        else:
            text = typeset.latex(typeset.for_a_paper(shown)) if form == "latex" else typeset.markdown(shown)
            st.code(text, form, height=360)
