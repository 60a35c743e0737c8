"""How often each failure occurs, where in a trace, and by which agent."""

import streamlit as st

from masft_core.exporting.html_report import html_report
from masft_core.masking.masker import Masker
from masft_core.reports.comparison.figures import difference_plot
from masft_core.reports.distribution.figures import category_bars, has_a_bar, mode_bars, taxonomy, without_a_bar
from masft_core.reports.locations import agent_map, blame_bars, position_map
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.masking import choose_masking, show_preview
from masft_core.web.views.reports import sampling
from masft_core.web.views.reports.report_view import ReportView, no_verdicts, open_view, show_table, within


def how_often(view: ReportView, report: str) -> None:
    with st.container(key="masft_beside_tabs", width="content"):
        unit = url_state.segments("Unit", {"traces": "Share of traces", "failures": "Share of failures"}, "unit")
    table, codebook = view.report(report), view.basis.codebook
    with st.container(horizontal=True):
        if url_state.switch("Commonest first", "sorted", widget=st.checkbox):
            table = table.sort_values("share_of_failures" if unit == "failures" else "prevalence", ascending=False)
        has_empty_rows = report == "distribution" and not has_a_bar(table).all()
        draws_all = has_empty_rows and url_state.switch("Draw empty rows too", "empty", widget=st.checkbox)
    if report == "categories":
        view.show(category_bars(table, codebook, of_failures=unit == "failures"))
    elif draws_all or has_a_bar(table).any():
        view.show(mode_bars(table, codebook, None if draws_all else has_a_bar(table), of_failures=unit == "failures"))
    else:
        shell.empty_state("No failure was found", shell.plain(without_a_bar(table, codebook)))
    show_table(table)


def stages(view: ReportView) -> None:
    if any(mode.stages for mode in view.basis.codebook.modes):
        view.show(taxonomy(view.report("distribution"), view.basis.codebook))
    else:
        shell.empty_state("This codebook has no stages", "Give its modes stages, and they are drawn here.")


def where(view: ReportView) -> None:
    table = view.report("positions")
    if table["n"].any():
        view.show(position_map(table, view.basis.codebook))
        show_table(table)
    else:
        shell.empty_state(
            "No tagged passages yet", "These labels judge whole traces. Tag passages to see where failures occur."
        )


def who(view: ReportView) -> None:
    agents, blame = view.report("agents", by="system"), view.report("blame", by="system")
    if len(blame):
        st.subheader("Who caused the failure", anchor=False)
        view.show(blame_bars(blame, "system"))
    if len(agents):
        st.subheader("Which agent shows which mode", anchor=False)
        view.show(agent_map(agents, view.basis.codebook, "system"))
    if agents.empty and blame.empty:
        shell.empty_state("No agent is named yet", "Tag a passage, or mark which agent failed, and finish the review.")


def by_outcome(view: ReportView) -> None:
    if {"success", "failure"} <= set(view.basis.fields["outcome"]):
        table = view.report("compare", by="outcome", baseline="success")
        if table["difference"].notna().any():
            st.markdown("Modes to the right of zero are commoner in failed runs than in successful ones.")
            view.show(difference_plot(table, view.basis.codebook, "outcome", "Failed against successful runs"))
            show_table(table)
            return
    shell.empty_state("Nothing to set side by side", "This needs reviewed runs that failed, and some that succeeded.")


view = open_view("Distribution", "How often each failure occurs. Click any bar or cell for its traces and quotes.")
TABS = {
    "Modes": lambda view: how_often(view, "distribution"),
    "Categories": lambda view: how_often(view, "categories"),
    "Estimate": sampling.estimates,
    "Seen enough?": sampling.saturation,
    "Stages": stages,
    "Where in a trace": where,
    "Agents": who,
    "Failed or successful": by_outcome,
}
if not view.basis.reviews:
    no_verdicts(view, "No finished reviews yet")
    st.stop()
for tab, fill in zip(url_state.tabs(TABS), TABS.values(), strict=True):
    if tab.open:
        with tab:
            if view.basis.judged or fill in (who, sampling.saturation):
                fill(view)
            else:
                shell.empty_state(
                    "No verdicts on modes", "These reviews name only causes. See Agents for whom they blame."
                )

session, stratum, quotes = shell.session(), within(), url_state.is_on("quotes")
sample = url_state.get("sample")


def report(masker: Masker) -> str:
    return html_report(session, view.selection, sample=sample, within=stratum, quotes=quotes, masker=masker)


with st.container(horizontal=True, vertical_alignment="center"):
    save = st.container(width="content")
    url_state.switch("With quotes", "quotes", widget=st.checkbox, help="The examples of each finding")
    with st.popover("Masking", type="tertiary"), shell.refusals():
        masking = choose_masking("report")
        if masking.is_on and st.button("Preview masking", icon=":material/visibility:"):
            report(previewed := Masker(masking))
            st.caption(previewed.summary())
            show_preview(previewed)
        save.download_button(
            "Save a full report",
            lambda: report(Masker(masking)),
            "report.html",
            "text/html",
            help="One HTML file with the main figures for these filters, and a methods paragraph",
            icon=":material/description:",
            on_click="ignore",
        )
