"""Reading the codebook: one mode with its examples, and the versions with their differences."""

import difflib
import html
import re
from collections.abc import Sequence

import streamlit as st

from masft_core.codebook import Codebook, Mode, editing
from masft_core.codebook.editing import CodebookDifference
from masft_core.reports.charts import palette
from masft_core.review.trace_lists import Stop
from masft_core.store.labels.remarks import Flag
from masft_core.study import codebook_edits
from masft_core.study.recheck import to_recheck
from masft_core.text.plurals import clipped, count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.queue import open_list
from masft_core.web.frame.shell import plain
from masft_core.web.views.study import codebook_forms as forms
from masft_core.web.views.study.note_groups import offer_recheck

MAX_QUOTE = 500


def browse(codebook: Codebook, modes: Sequence[Mode], flags: Sequence[Flag]) -> None:
    """A list of modes beside the chosen one."""
    chosen = next((mode for mode in modes if mode.id == url_state.get("mode")), modes[0])
    flagged, colours = {flag["mode_id"] for flag in flags}, palette.category_colours(codebook)
    categories = {category.code: category for category in codebook.categories}
    index, page = st.columns([1, 2], gap="medium")
    with index.container(gap=None, key="codebook_index"):
        for position, mode in enumerate(modes):
            if mode.in_use and mode.category and (not position or modes[position - 1].category != mode.category):
                name = html.escape(categories[mode.category].name)
                st.html(
                    f'<p class="codebook-category"><span style="color:{colours[mode.category]}">●</span> {name}</p>'
                )
            st.button(
                f"{plain(mode.title)} :orange[:material/flag:]" if mode.id in flagged else plain(mode.title),
                key=f"mode_{mode.id}",
                type="secondary" if mode is chosen else "tertiary",
                width="stretch",
                on_click=url_state.put,
                kwargs={"mode": mode.id},
            )
    with page.container(border=True):
        _mode(codebook, chosen, [flag for flag in flags if flag["mode_id"] == chosen.id])


def _mode(codebook: Codebook, mode: Mode, flags: Sequence[Flag]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(plain(mode.title), anchor=False, width="stretch")
        if shell.session().actor.lead:
            forms.actions(codebook, mode)
    if mode.merged_into:
        st.info(f"Merged: its labels count for {plain(codebook.current(mode.id).title)}.", icon=":material/merge:")
    elif mode.retired:
        st.info("Retired: its labels are kept and exported, and enter no figure.", icon=":material/archive:")
    elif not mode.is_failure:
        st.caption("It has a share of its own, and stays out of the totals of failures.")
    if mode in (recheck := shell.session().call(to_recheck)).modes:
        offer_recheck(recheck)
    for flag in flags:
        _flag(flag)
    st.text(mode.definition or "It has no definition yet.")
    for field, title in forms.GUIDANCE.items():
        if text := getattr(mode, field):
            with st.container(gap=None):
                st.markdown(f"**{title}**")
                st.text(text)
    facts = {"When": mode.stages, "Remedies": mode.remedies, "Also known as": mode.aliases}
    if lines := [f"{title}: {plain('; '.join(values))}" for title, values in facts.items() if values]:
        st.caption("  \n".join(lines))
    if not mode.merged_into:
        _examples(mode)


def _flag(flag: Flag) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        who = f"{plain(flag['author'])} flagged this on {plain(flag['name'])}"
        st.markdown(f":orange[:material/flag:] **{who}.** {plain(flag['note'])}", width="stretch")
        if st.button("Open", key=f"open_{flag['flag_id']}", type="tertiary"):
            url_state.go("review", trace=flag["trace_id"], compare=1)
        if st.button("Resolve", key=f"resolve_{flag['flag_id']}"):
            shell.session().call(codebook_edits.resolve_flag, flag["flag_id"])
            st.rerun()


def _examples(mode: Mode) -> None:
    examples, total = shell.session().call(codebook_edits.mode_examples, mode.id)
    title = "Adjudicated in this project" if mode.category else "Where it was used"
    if total:
        st.markdown(f"**{title}** :gray[· {len(examples)} of {count(total, 'label')}]")
    for index, example in enumerate(examples):
        quote = example["quote"] or "The whole trace"
        with st.container(gap=None):
            shown = html.escape(clipped(quote, MAX_QUOTE))
            note = f'<br><i class="codebook-aside">{html.escape(example["note"])}</i>' if example["note"] else ""
            st.html(f'<div class="codebook-example">{shown}{note}</div>')
            turn = example["start_turn"]
            where = [example["name"], None if turn is None else f"turn {turn}", example["agent"]]
            label = f":small[{plain(', '.join(filter(None, where)))}]"
            if st.button(label, key=f"example_{index}", type="tertiary", icon=":material/subdirectory_arrow_right:"):
                stops = [Stop(each["trace_id"], each["start_turn"] or 0, label=each["label_id"]) for each in examples]
                open_list(f"Examples of {mode.title}", stops, index)


def versions() -> None:
    session = shell.session()
    history = session.call(codebook_edits.list_versions)
    if len(history) == 1:
        shell.empty_state("One version so far", "Every change to the codebook is kept, and can be compared here.")
        return
    numbers = [entry["version"] for entry in reversed(history)]
    index, page = st.columns([1, 2], gap="medium")
    with index.container(height=520 if len(history) > 7 else "content", border=False):
        for entry in reversed(history):
            by = f" · {plain(entry['author'])}" if entry["author"] else ""
            when = f"**Version {entry['version']}** :gray[{entry['created_at'][:10]}{by}]"
            st.markdown(f"{when}  \n{plain(entry['summary'])}")
    with page.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            old = url_state.one(st.selectbox, "From version", numbers, "from", 1, width=140)
            new = url_state.one(st.selectbox, "To version", numbers, "to", width=140)
            later = session.call(codebook_edits.get_version, new)
            forms.download(later, f"Download version {new}")
        show_differences(editing.differences(session.call(codebook_edits.get_version, old), later))


def exchange(codebook: Codebook) -> None:
    left, right = st.columns([1, 2], gap="medium")
    with left.container(border=True):
        st.subheader("Export", anchor=False)
        st.markdown("The whole codebook as a TOML file: to cite, to share, or to edit in bulk.")
        forms.download(codebook, "Download the codebook")
    if not shell.session().actor.lead:
        return
    with right.container(border=True):
        st.subheader("Import", anchor=False)
        st.markdown("An edited file, or another taxonomy. Modes that it lacks are retired, and no label is lost.")
        upload = st.file_uploader(
            "Codebook file", "toml", key=f"codebook_{codebook.version}", label_visibility="collapsed"
        )
        if upload:
            found = shell.session().call(codebook_edits.import_codebook, upload.getvalue(), upload.name, dry_run=True)
            if st.button("Use this codebook", type="primary"):
                shell.session().call(codebook_edits.import_codebook, upload.getvalue(), upload.name)
                st.rerun()
            show_differences(found)


def show_differences(found: Sequence[CodebookDifference]) -> None:
    if not found:
        st.markdown("The definitions are the same.")
    for difference in found:
        change = html.escape("merged into" if difference.change == "merged" else difference.change.replace("_", " "))
        heading = f'<b>{html.escape(difference.subject)}</b> <span class="codebook-aside">{change}</span>'
        st.html(f"<div>{heading}<br>{_marked_up(difference.before, difference.after)}</div>")


def _marked_up(before: str, after: str) -> str:
    old, new = (re.findall(r"\s+|\w+|\S", text) for text in (before, after))
    parts = []
    for action, *edges in difflib.SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes():
        gone, come = (html.escape("".join(words)) for words in (old[edges[0] : edges[1]], new[edges[2] : edges[3]]))
        if action == "equal":
            parts.append(come)
            continue
        parts.append(f'<del style="background:{palette.translucent(palette.VERMILION, 0.2)}">{gone}</del>')
        parts.append(f'<ins style="background:{palette.translucent(palette.GREEN, 0.2)}">{come}</ins>')
    return "".join(parts)
