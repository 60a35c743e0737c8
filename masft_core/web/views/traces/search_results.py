"""Search on the Traces page. Each hit opens its turn, and can be accepted or rejected as a case of a mode."""

import html
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from textwrap import shorten

import pandas as pd
import streamlit as st

from masft_core.access.selection import Selection
from masft_core.reports.charts.palette import OUTCOME_TITLES
from masft_core.review.bulk_edits import take_back
from masft_core.review.trace_lists import Stop
from masft_core.search import triage
from masft_core.search.exact import SNIPPET_MARGIN, Hit
from masft_core.search.triage import Candidate, SearchQuery, Triage, TriageKind
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.queue import query_of, save_list
from masft_core.web.frame.shell import plain

KINDS: dict[TriageKind, str] = {"literal": "Exact", "regex": "Regex", "fuzzy": "Allow typos", "ranked": "Like this"}
HITS_A_PAGE = 20
_NAMED = 5
_UNDO = "masft_triage_undo"
_BADGES = {"success": "green", "failure": "red", "unknown": "gray"}


def search_box() -> tuple[str, TriageKind]:
    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Search all transcripts"
        query = url_state.text(label, "q", placeholder=label, icon=":material/search:", label_visibility="collapsed")
        kind = url_state.segments("Kind of search", KINDS, "kind")
        if saved := shell.session().call(triage.saved_searches):
            title = st.menu_button("Saved", list(saved), format_func=plain, help="Run again, on today's traces")
            if title:
                url_state.put(**dict.fromkeys(url_state.current()) | saved[title])
                st.rerun()
    return query, kind


def by_name(table: pd.DataFrame, query: str) -> pd.DataFrame:
    """The traces that have the query in their name or metadata."""
    cells = table.filter(regex=r"^(name|trace_id|meta\..*)$")
    holds = cells.apply(lambda column: column.str.contains(query, case=False, regex=False, na=False))
    return table[holds.any(axis=1)]


def link_to_named(found: pd.DataFrame, query: str) -> None:
    if len(found):
        listed = save_list(f"Named “{query}”", found["trace_id"].tolist())
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.markdown(f"In the name or metadata of **{count(len(found), 'trace')}**:", width="content")
            for trace_id, name in zip(found["trace_id"], found["name"].head(_NAMED), strict=False):
                st.page_link("pages/review.py", label=plain(name), query_params=query_of(Stop(trace_id), listed))
            if len(found) > _NAMED:
                st.caption(f"and {len(found) - _NAMED:,} more, which follow these on the Review page", width="content")


def draw(
    query: str,
    kind: TriageKind,
    selection: Selection,
    modes: Mapping[str, str],
    *,
    rests_on_labels: bool,
    is_in_names: bool = False,
) -> bool:
    """`modes` has the titles of what a hit can be tagged with, by id. Says whether the transcripts had any hit."""
    session = shell.session()
    bar = st.container(horizontal=True, vertical_alignment="center")
    summary = bar.container(gap=None)
    hint = "Tag hits as …" if session.actor.name else "Give your name to tag hits"
    with bar:
        mode_id = url_state.optional(
            "Tag hits as", modes, "tag", format_func=modes.get, placeholder=hint, width=290,
            label_visibility="collapsed", disabled=not session.actor.name,
        )  # fmt: skip
        search_query = SearchQuery(query, kind, mode_id if session.actor.name else None)
        _save(
            f"{shorten(query, 60, placeholder=' …') or ', '.join(selection.called) or 'Failed calls'}",
            modes,
            search_query,
        )
    with st.spinner("Searching …", show_time=True):
        found = session.call(triage.triage_hits, search_query, selection)
    if found.candidates:
        _summarise(summary.markdown, summary.caption, found, kind)
    open_ones = [one for one in found.candidates if one.may_tag]
    if search_query.mode_id:
        _decide(search_query, open_ones, found)
    if not found.candidates:
        if is_in_names and not (found.accepted or found.rejected):
            summary.markdown("No transcript holds it. These traces have it in their name or metadata:")
            return False
        _no_hits(found, kind)
        return bool(found.accepted or found.rejected)
    shown = sorted(found.candidates, key=lambda one: not one.may_tag) if search_query.mode_id else found.candidates
    stops = [Stop(one.hit.trace_id, one.hit.turn, one.hit.start, one.hit.end) for one in shown]
    title = f"Search for “{shorten(query, 60, placeholder=' …')}”" if query else "Calls"
    listed = save_list(title, stops, rests_on_labels=rests_on_labels or bool(search_query.mode_id))
    find = {} if kind in ("ranked", "calls") else {"find": query, "kind": kind}
    slot, page = st.container(gap=None), url_state.page_of(len(shown), HITS_A_PAGE)
    for one, stop in zip(shown[page], stops[page], strict=True):
        is_next = bool(search_query.mode_id and open_ones and one is open_ones[0])
        with slot.container(border=is_next, gap=None):
            st.page_link("pages/review.py", label=_title(one, search_query), query_params=query_of(stop, listed) | find)
            st.html(_marked(one.hit))
    return True


def _title(one: Candidate, search_query: SearchQuery) -> str:
    hit, badge = one.hit, f":{_BADGES[one.outcome]}-badge[{OUTCOME_TITLES[one.outcome]}]"
    title = f"**{plain(hit.name)}** · turn {hit.turn} · {plain(hit.speaker)} {badge}"
    if search_query.mode_id and not one.may_tag:
        title += " :gray[· tag it in your review of it]"
    return title


def _no_hits(found: Triage, kind: TriageKind) -> None:
    if found.accepted or found.rejected:
        shell.empty_state("No hit is left", "You have decided on them all.")
    elif kind in ("fuzzy", "ranked"):
        shell.empty_state("No match", "Try fewer words.")
    else:
        shell.empty_state("No match", "Try fewer words, or allow typos.")


def _summarise(say: Callable[[str], object], add: Callable[[str], object], found: Triage, kind: TriageKind) -> None:
    hits = found.candidates
    text = f"**{count(len(hits), 'hit')}** in {count(len({one.hit.trace_id for one in hits}), 'trace')}"
    if kind == "ranked":
        say(f"The best {text}")
        return
    say(f"The first {text}. Narrow the search to see the rest." if found.is_cut_short else text)
    parts = (f"{OUTCOME_TITLES[name]}: {n:,} of {total:,}" for name, (n, total) in found.outcomes.items())
    add(("Runs with a hit, listed or not. " if found.is_cut_short else "Runs with a hit. ") + " · ".join(parts))


def _save(title: str, modes: Mapping[str, str], search_query: SearchQuery) -> None:
    session = shell.session()
    query = {name: values for name, values in url_state.current().items() if name not in ("page", "annotator")}
    saved = session.call(triage.saved_searches)
    title += f" as {modes[search_query.mode_id]}" if search_query.mode_id else ""
    known = next((name for name, each in saved.items() if each == query), None)
    while title in saved:
        title += " (2)"
    st.button(
        "Forget" if known else "Save",
        icon=":material/bookmark_remove:" if known else ":material/bookmark_add:",
        help="A saved search can be run again on new traces, and leaves out the hits that you have decided on.",
        on_click=session.call,
        args=(triage.save_search, known, None) if known else (triage.save_search, title, query),
    )


def _decide(search_query: SearchQuery, open_ones: Sequence[Candidate], found: Triage) -> None:
    """Each button holds the hit that was on the page, so a quick second key cannot decide on one that nobody saw."""
    session, undo = shell.session(), st.session_state.setdefault(_UNDO, {}).setdefault(search_query, [])

    @shell.refusals()
    def accept(chosen: Sequence[Candidate]) -> None:
        made = session.call(triage.accept_hits, search_query, chosen)
        undo.append(partial(session.call, take_back, made))
        if made.refusals:
            st.toast(plain(f"{count(len(made.refusals), 'hit')} could not be tagged. {made.refusals[0]}"))

    def reject(one: Candidate) -> None:
        session.call(triage.reject_hit, search_query, one)
        undo.append(partial(session.call, triage.reject_hit, search_query, one, False))

    first = open_ones[0].key if open_ones else ""
    on_first = not first or (url_state.whole("page") or 1) > 1
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Accept",
            f"accept {first}",
            type="primary",
            shortcut="Y",
            disabled=on_first,
            on_click=accept,
            args=(open_ones[:1],),
        )
        st.button(
            "Reject", f"reject {first}", shortcut="N", disabled=on_first, on_click=reject, args=tuple(open_ones[:1])
        )
        st.button(
            "Undo",
            f"undo {len(undo)}",
            shortcut="Z",
            disabled=not undo,
            on_click=shell.refusals()(lambda: undo.pop()()),
        )
        many = open_ones[:HITS_A_PAGE] if search_query.kind == "ranked" else open_ones
        label = f"Accept the first {len(many)}" if len(many) < len(open_ones) else f"Accept all {len(many):,}"
        if len(many) > 1:
            st.button(label, f"many {first}", disabled=on_first, on_click=accept, args=(many,))
        tally = f"{found.accepted:,} accepted, {found.rejected:,} rejected."
        st.caption(f"{tally} These tags finish no review, and enter no share.")


def _marked(hit: Hit) -> str:
    start, end = hit.start - hit.snippet_start, hit.end - hit.snippet_start
    before, match, after = (
        html.escape(part) for part in (hit.snippet[:start], hit.snippet[start:end], hit.snippet[end:])
    )
    opening = "…" if hit.snippet_start else ""
    closing = "" if 0 <= len(hit.snippet) - end < SNIPPET_MARGIN else "…"
    passage = " masft-passage" if hit.end - hit.start > 2 * SNIPPET_MARGIN else ""
    return f'<p class="masft-snippet{passage}">{opening}{before}<mark>{match}</mark>{after}{closing}</p>'
