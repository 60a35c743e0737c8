"""Did an intervention help? Configurations side by side, paired by task."""

import pandas as pd
import streamlit as st

from masft_core.exporting.table_files import csv_bytes
from masft_core.reports.charts.mode_titles import titles
from masft_core.reports.comparison.figures import difference_plot
from masft_core.reports.comparison.query import count_in_several_files
from masft_core.reports.comparison.statistics import usual_baseline
from masft_core.reports.counting.grouping import SOURCE_FILE
from masft_core.reports.counting.scope import with_counts
from masft_core.reports.counting.tallies import SUCCESS
from masft_core.reports.evidence import Focus
from masft_core.reports.findings import sentences
from masft_core.reports.outcomes import success_bars
from masft_core.reports.trials import likely_configuration
from masft_core.text.plurals import agree, count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.rows import pick_row
from masft_core.web.views.reports import signals
from masft_core.web.views.reports.evidence import open_evidence
from masft_core.web.views.reports.report_view import NO_REVIEWS, ReportView, open_view, say, show_table, stop
from masft_core.web.views.reports.trials import trials

MOST_FLIPS = 1_000
_IN_SEVERAL = (
    "{n} {run stands|runs stand} in several files with the same transcript, and {counts|count} only under the first. "
    "To keep such runs apart, import each file with its own metadata, such as config=NAME."
)


def success(view: ReportView, by: str, table: pd.DataFrame) -> None:
    table = table[table["measure"] == SUCCESS]
    for sentence in sentences.effects(table):
        say(sentence)
    if table["difference"].notna().any():
        view.show(difference_plot(table, view.basis.codebook, by, "Change in success"))
    st.subheader("Success rate of each", anchor=False)
    with st.container(horizontal=True):
        others = [field for field in view.fields(at_least=2) if field != by]
        repeat = url_state.optional(
            "Repeats differ by", others, "repeat", placeholder="No repeats", width=240, help="Such as a seed or a trial"
        )
        expected = url_state.number(
            "Runs expected in each repeat",
            "expected",
            placeholder="As many as there are",
            width=240,
            help="Runs that are missing then count as failures here. The change above uses only the runs there are.",
        )
    rates = view.report("outcomes", by=by, repeat=repeat, expected=expected)
    rates = rates[rates["group"].isin([*table["group"], *table["baseline"]])]
    if rates["n"].any():
        view.show(success_bars(rates, by, repeat))
    else:
        st.info("No run has both a known outcome and a repeat." if repeat else "No run has a known outcome.")
    show_table(table)


def modes(view: ReportView, by: str, table: pd.DataFrame) -> None:
    table = table[table["measure"] != SUCCESS]
    if table["difference"].isna().all():
        shell.empty_state("No mode is known on both sides", NO_REVIEWS)
        return
    st.markdown("Modes to the left of zero became rarer.")
    view.show(difference_plot(table, view.basis.codebook, by, "Change in each mode"))
    show_table(table)


def flipped(view: ReportView, by: str, table: pd.DataFrame) -> None:
    names, baseline = titles(view.basis.codebook), table["baseline"].iloc[0]
    measures = table.loc[table["difference"].notna(), "measure"].unique()
    measure = (
        url_state.one(st.selectbox, "Changed in", measures, "changed_in", format_func=names.get, width=360) or SUCCESS
    )
    flips = view.report("flips", by=by, baseline=baseline, mode=None if measure == SUCCESS else measure)
    flips = flips[flips["group"].isin(table["group"])]
    if flips.empty:
        shell.empty_state("No task flipped", "Tasks match on the metadata key task_id, or else on their text.")
        return

    def runs(side: str) -> pd.Series:
        return flips[f"{side}count"].astype(str) + " of " + flips[f"{side}n"].astype(str)

    shown = pd.DataFrame(
        {
            "Task": flips["task"].where(flips["task"] != "", flips["task_id"]).str[:300],
            "Group": flips["group"],
            "Baseline runs": runs("baseline_"),
            "Its runs": runs(""),
            "Change, in points": (100 * flips["difference"]).round().astype(int),
        }
    )
    cut = f" These are the first {MOST_FLIPS:,} of {len(shown):,}." if len(shown) > MOST_FLIPS else ""
    st.caption(f"Click a task to see its runs on both sides.{cut}")
    index = pick_row(shown.head(MOST_FLIPS), "Tasks that flipped")
    st.download_button(
        "CSV", csv_bytes(with_counts(flips)), "flipped-tasks.csv", icon=":material/download:", type="tertiary"
    )
    if index is not None:
        row = flips.iloc[index]
        open_evidence(Focus(shown["Task"].iloc[index], by=by, groups=(baseline, row["group"]), task_of=row["trace_id"]))


def moved(view: ReportView, by: str, table: pd.DataFrame) -> None:
    found = view.report("signals", by=by, baseline=table["baseline"].iloc[0])
    groups = list(table["group"].unique())
    group = url_state.one(st.selectbox, "Signals of", groups, "of", width=300) if len(groups) > 1 else groups[0]
    found = found[(found["group"] == group) & found["difference"].notna()]
    if found.empty:
        advice = "Signals come from tool calls, their errors, expected actions and detectors. These runs have none."
        shell.empty_state("No signals", advice)
        return
    if not found["clear"].any():
        st.markdown("No signal moved beyond chance.")
    signals.draw(found, view.selection, by)


def by_trial(view: ReportView, by: str, table: pd.DataFrame) -> None:
    if not trials(view, by, {*table["group"], *table["baseline"]}):
        shell.empty_state("No task was run twice", "Tasks match on the metadata key task_id, or else on their text.")


view = open_view(
    "Compare", "Did a change help? Configurations side by side, paired by task where tasks match.", counts_outcomes=True
)
fields = view.fields(at_least=2)
choices = ["", *fields]
with view.controls:
    guess = choices.index(shell.session().call(likely_configuration, view.selection, fields) or "")
    by = url_state.one(
        st.selectbox,
        "Configurations differ by",
        choices,
        "by",
        guess,
        format_func=lambda field: {"": "Nothing: one configuration", SOURCE_FILE: "Source file"}.get(field, field),
        width=240,
        help=view.fields_left_out(at_least=2) or None,
    )
if not by:
    if not trials(view, None):
        advice = "No task was run twice. Tasks match on the metadata key task_id, or else on their text. "
        if fields:
            advice += "To compare groups that ran different tasks, choose above what they differ by. "
        advice += "To tell configurations apart, give each its own metadata, such as config=NAME, on the Import page."
        stop("Nothing to compare yet", f"{advice}  \n{view.fields_left_out(at_least=2)}")
    st.stop()
with view.controls:
    groups = list(view.basis.fields[by])
    guess = groups.index(usual_baseline(groups))
    baseline = url_state.one(st.selectbox, "Baseline", groups, "baseline", guess, width=300)
    others = [group for group in groups if group != baseline]
    if len(others) > 1:
        others = url_state.several("Set against it", others, "against", placeholder="All", width=420) or others
table = view.report("compare", by=by, baseline=baseline)
table = table[table["group"].isin(others)]
if ungrouped := view.basis.ungrouped[by]:
    st.caption(f"Left out, with no value for {shell.plain(by)}: {count(ungrouped, 'trace')}.")
if by == SOURCE_FILE and (shared := shell.session().call(count_in_several_files, view.selection)):
    shell.caution([agree(_IN_SEVERAL, shared)])
TABS = {"Success": success, "Signals": moved, "Failure modes": modes, "Tasks that flipped": flipped, "Trials": by_trial}
for tab, fill in zip(url_state.tabs(TABS), TABS.values(), strict=True):
    if tab.open:
        with tab:
            fill(view, by, table)
