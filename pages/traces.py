"""The list of traces, and search across all of them."""

from dataclasses import replace

import streamlit as st

from masft_core.access.selection import Selection
from masft_core.access.traces import get_codebook
from masft_core.search.trace_list import filter_choices, list_traces
from masft_core.web.frame import filters, shell, url_state
from masft_core.web.views.traces import search_results, trace_editing, trace_table

session = shell.session()
shell.page_header("Traces", "Click a name to open its transcript.")
trace_editing.offer_undelete()
shell.require_traces()

query, kind = search_results.search_box()
choices, codebook = session.call(filter_choices), session.call(get_codebook)
titles = {mode.id: mode.title for mode in codebook.modes}
with st.container(horizontal=True, vertical_alignment="bottom", key="masft_filters"):
    selection = Selection(**filters.trace_filters(choices))
    status_titles = trace_table.STATUS
    statuses = url_state.several("My status", status_titles, "status", format_func=status_titles.get, placeholder="All")
    modes = url_state.several("Mode", titles, "mode", format_func=titles.get, placeholder="Any")
    # Seeing other people's modes is a reveal, so an annotator has to ask for it.
    whose = ["Everyone", "Me"] if session.actor.sees_all else ["Me", "Everyone"]
    others = (
        not session.actor.name or url_state.one(st.selectbox, "Tagged by", whose, "tagged_by", width=130) == "Everyone"
    )
if others:
    shell.blind_notice(selection)

table = session.call(list_traces, selection, tuple(modes), others)
if statuses:
    table = table[table["status"].isin(statuses)]
picked_by = []
if statuses:
    picked_by.append("the status " + " or ".join(status_titles[status].lower() for status in statuses))
if modes:
    picked_by.append("the tag " + " or ".join(titles[mode] for mode in modes))
narrowed = selection
if picked_by:
    narrowed = replace(selection, trace_ids=tuple(table["trace_id"]), ids_picked_by=" and ".join(picked_by))

if table.empty:
    shell.empty_state("No trace matches these filters", "Remove a filter to see more.")
elif query:
    named, above = search_results.by_name(table, query), st.container()
    if search_results.draw(query, kind, narrowed, titles, rests_on_labels=bool(modes), is_in_names=not named.empty):
        with above:
            search_results.link_to_named(named, query)
    elif not named.empty:
        why = " and ".join([*picked_by, f"“{query}” in the name or metadata"])
        these = replace(selection, trace_ids=tuple(named["trace_id"]), ids_picked_by=why)
        trace_table.draw(named, f"Named “{query}”", these, rests_on_labels=bool(modes))
elif (selection.called or selection.tool_error) and url_state.switch("List the calls, not the traces", "calls"):
    search_results.draw("", "calls", narrowed, titles, rests_on_labels=bool(modes))
else:
    title = f"Traces with {' and '.join(narrowed.limits)}" if narrowed.limits else "Traces"
    trace_table.draw(table, title, narrowed, rests_on_labels=bool(modes))
