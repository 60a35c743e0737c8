"""Systems, or any other groups of traces, side by side."""

import streamlit as st

from masft_core.dataframes import rows_of
from masft_core.reports.charts.mode_titles import share_of
from masft_core.reports.comparison.figures import category_stack, mode_map
from masft_core.reports.findings import sentences
from masft_core.reports.outcomes import success_bars
from masft_core.web.frame import shell, url_state
from masft_core.web.views.reports.report_view import ReportView, no_verdicts, open_view, say, show_table, stop

TOP_MODES = 3


def overview(view: ReportView, by: str) -> None:
    say(sentences.group_differences(view.report("systems", by=by)))
    if view.basis.known_outcomes:
        view.show(success_bars(view.report("outcomes", by=by), by))
    else:
        st.info("No run has a known outcome, so there are no success rates. Outcomes can be set on the Traces page.")
    if view.basis.occurrences:
        st.subheader("What kind of failure", anchor=False)
        view.show(category_stack(view.report("categories", by=by), view.basis.codebook, by))


def modes(view: ReportView, by: str) -> None:
    table, tests = view.report("distribution", by=by), view.report("systems", by=by)
    if not (table["traces"] + table["disputed"]).any():
        shell.empty_state("No failure was found", "The finished reviews of these traces have no tag.")
        return
    view.show(mode_map(table, tests, view.basis.codebook, by))
    show_table(tests, "Tests of difference")


def remedies(view: ReportView, by: str) -> None:
    codebook = view.basis.codebook
    by_code = {mode.code: mode for mode in codebook.modes}
    general = {category.code: category.remedies for category in codebook.categories}
    for group, table in view.report("distribution", by=by).groupby("group", sort=False):
        if not table["n"].any():
            continue
        st.subheader(shell.plain(str(group)), anchor=False)
        top = sentences.commonest(table[table["share_of_failures"].notna()], TOP_MODES)
        if top.empty:
            st.caption("No failure was found.")
        for column, row in zip(st.columns(TOP_MODES), rows_of(top), strict=False):
            mode = by_code[row.mode]
            with column.container(border=True, height="stretch", gap="xsmall"):
                st.markdown(f"**{shell.plain(mode.title)}**")
                st.caption(f"{share_of(row.traces, row.n)} traces")
                st.markdown("\n".join(f"- {shell.plain(remedy)}" for remedy in mode.remedies))
                if general.get(mode.category):
                    st.caption(shell.plain(f"For all of {mode.category}: {'; '.join(general[mode.category])}."))
    st.caption("Remedies come from the codebook. Try one, import the new runs, and see on Compare whether it helped.")


view = open_view(
    "Systems",
    "How systems differ, and what might help each. Click a bar or a cell for its traces.",
    counts_outcomes=True,
)
if not view.fields():
    stop(
        "Nothing to group by", "Give the traces a system or metadata, or loosen a filter.  \n" + view.fields_left_out()
    )
by = url_state.one(
    view.controls.selectbox, "Group by", view.fields(), "by", width=240, help=view.fields_left_out() or None
)
TABS = {"Overview": overview, "Modes": modes, "Remedies": remedies}
for tab, fill in zip(url_state.tabs(TABS), TABS.values(), strict=True):
    if tab.open:
        with tab:
            if view.basis.judged or fill is overview:
                fill(view, by)
            else:
                no_verdicts(view, "No verdicts yet")
