"""What a label import would do or did, and the earlier ones with their Undo."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from masft_core.importing.labels import LabelImport, LabelReport, label_imports, undo_label_import
from masft_core.text.plurals import count
from masft_core.web.frame import shell
from masft_core.web.frame.text import for_page

MOST_WARNINGS, RECENT_IMPORTS = 50, 5
_UNDONE = "label_import_undone"


def _counts(**numbers: int) -> str:
    return ", ".join(f"{number:,} {word.replace('_', ' ')}" for word, number in numbers.items() if number)


def _row(report: LabelReport) -> dict[str, str]:
    return {
        "File": shell.plain(report.file),
        "Read as": report.table,
        "Rows": _counts(read=report.rows, left_out=report.rows_left_out),
        "Reviews": _counts(
            new=report.reviews_added, updated=report.reviews_updated, unchanged=report.reviews_unchanged
        ),
        "Labels": _counts(new=report.labels_added, updated=report.labels_updated, deleted=report.labels_deleted),
        "Attributions": _counts(stored=report.attributions_stored),
        "Traces": _counts(filled_in=report.traces_updated),
    }


def show(reports: list[LabelReport], *, done: bool) -> None:
    added, updated, labels, traces = (
        sum(getattr(report, name) for report in reports)
        for name in ("reviews_added", "reviews_updated", "labels_added", "traces_updated")
    )
    new = f"{count(added, 'review')} and {count(labels, 'label')}"
    changed = count(updated, "review") + (f" and {count(traces, 'trace')}" if traces else "")
    if not added + updated + traces:
        st.markdown("Nothing changed." if done else "Nothing would change.")
    elif done:
        st.success(f"Added {new}, and updated {changed}.", icon=":material/check_circle:")
    else:
        st.markdown(f"This would add **{new}**, and update **{changed}**. Nothing is stored yet.")
    table = pd.DataFrame(map(_row, reports)).set_index("File")
    if filled := [name for name in table.columns if table[name].any()]:
        st.table(table[filled])
    for report in reports:
        if report.refused:
            st.error(shell.plain(f"{report.file}: {for_page(report.refused)}"), icon=":material/block:")
    named = len(reports) > 1
    warnings = [f"{report.file}: {text}" if named else text for report in reports for text in report.warnings]
    if warnings:
        lines = "\n".join(f"- {shell.plain(for_page(text))}" for text in warnings[:MOST_WARNINGS])
        st.warning(lines, icon=":material/warning:")


def earlier_imports(after_undo: Callable[[], object]) -> None:
    if summary := st.session_state.pop(_UNDONE, ""):
        st.success(shell.plain(summary), icon=":material/undo:")
    standing = [made for made in reversed(shell.session().call(label_imports)) if not made.undone_at]
    if standing:
        st.subheader("Imported labels", anchor=False)
    for made in standing[:RECENT_IMPORTS]:
        _line(made, after_undo)
    if older := standing[RECENT_IMPORTS:]:
        with st.expander(f"{len(older):,} earlier"):
            for made in older:
                _line(made, after_undo)


def _line(made: LabelImport, after_undo: Callable[[], object]) -> None:
    about = " · ".join(filter(None, (made.when, made.author, count(made.n_changed, "change"))))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{shell.plain(made.titles)}** :gray[{shell.plain(about)}]", width="stretch")
        question = st.popover("Undo", icon=":material/undo:", key=f"undo label import {made.number}")
    question.markdown("What this import added is removed, and what it replaced comes back. Later work stays.")
    if question.button("Undo this import", type="primary", key=f"confirm undo {made.number}"):
        with shell.refusals():
            with st.spinner("Undoing …", show_time=True):
                st.session_state[_UNDONE] = shell.session().call(undo_label_import, made.number).summary
            after_undo()
            st.rerun()
