"""Rewording a question beside the runs that the judge gets wrong, and what each version scores."""

import streamlit as st

from masft_core.access.selection import Selection
from masft_core.assist.run_detectors import count_selected
from masft_core.assist.tuning.answers import show_answer
from masft_core.assist.tuning.held_out import note_shown
from masft_core.assist.tuning.scores import ScoredVersion, Tuning
from masft_core.codebook import Mode
from masft_core.errors import MasftError
from masft_core.reports.charts.base import percent
from masft_core.reports.estimate.query import samples
from masft_core.reports.intervals import wilson
from masft_core.runtime.operations import Session
from masft_core.study import rounds
from masft_core.study.codebook_edits import edit_mode
from masft_core.study.recheck import to_recheck
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.shell import plain
from masft_core.web.views.ask import answer_card, sending
from masft_core.web.views.reports import sampling
from masft_core.web.views.study.note_groups import offer_recheck

CELL_TITLES = {"tp": "both yes", "tn": "both no", "fp": "judge alone yes", "fn": "labels alone yes"}
_AT_ONCE = 1


def improve(session: Session, mode: Mode, tuning: Tuning) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        _reword(session, mode, tuning)
    with right:
        if tuning.current:
            _runs(session, mode, tuning, tuning.current)


def _reword(session: Session, mode: Mode, tuning: Tuning) -> None:
    wording = st.text_area("The question", mode.definition, key=f"wording {mode.id} {mode.definition}", height=110)

    def save() -> None:
        if not wording.strip():
            raise MasftError("Write the question first.")
        session.call(edit_mode, mode.id, {"definition": wording})

    if mode.category:
        st.caption("This is the mode's definition. A new wording changes the codebook for everybody.")
    if not (tuning.labelled and mode.definition):
        with shell.refusals():
            if st.button("Save the question", type="primary"):
                save()
                url_state.put(step=None)
                st.rerun()
        return
    had_examples = bool(tuning.current and tuning.current.stored.examples)
    hint = "A few passages that you labelled, and a few of the judge's that you rejected."
    with_examples = st.checkbox("Show the judge my labels as examples", had_examples, help=hint)
    label = f"Save, and run on the {count(len(tuning.labelled), 'labelled run')}"
    labelled = Selection(trace_ids=tuple(tuning.labelled))
    if wording.strip() != mode.definition:
        st.session_state.pop(sending.PLAN, None)
    sending.offer(session, label, labelled, before=save, mode=mode.id, with_examples=with_examples)


def _runs(session: Session, mode: Mode, tuning: Tuning, current: ScoredVersion) -> None:
    """The current version's disagreements, or the runs behind the count that was clicked."""
    number, _, kind = (url_state.get("show") or "").partition("-")
    version = next((each for each in tuning.versions if str(each.number) == number), current)
    behind = version.tuning | {"fixed": version.fixed, "broke": version.broke}
    ids = behind.get(kind, version.tuning["fp"] + version.tuning["fn"])
    with st.container(horizontal=True, vertical_alignment="center"):
        what = CELL_TITLES.get(kind, kind) if kind in behind else "the judge and the labels differ"
        st.markdown(f"**Version {version.number}, {what}: {count(len(ids), 'run')}**")
        if version.number > 1:
            st.caption(f"It fixed {len(version.fixed):,} and broke {len(version.broke):,}.", width="content")
        if number:
            st.button("Show the latest differences", type="tertiary", on_click=url_state.put, kwargs={"show": None})
    for trace_id in ids[url_state.page_of(len(ids), _AT_ONCE)]:
        answer = session.call(show_answer, mode.id, version.stored.name, trace_id)
        answer_card.side_by_side(session, mode, version.stored.name, answer)


def score(session: Session, selection: Selection, mode: Mode, tuning: Tuning) -> None:
    if not tuning.current:
        shell.empty_state("No answers to score", "Try the question on a few runs first.")
        return
    with st.container(border=True):
        scored = sum(map(len, tuning.current.held_out.values()))
        if scored:
            st.markdown(_held_out_score(tuning.current))
        else:
            st.markdown("**There is no score to trust yet.**")
        st.caption(
            "It comes from labelled runs that are held out: half of the tasks, whose answers you were never shown. "
            "People's verdicts count, the adjudicated ones first."
        )
        if unasked := len(tuning.held_out) - scored:
            st.markdown(f"This version has not answered {count(unasked, 'held-out run')}. Run it under Improve it.")
        elif not scored:
            offer_reviews(session, selection, mode, None)
    for version in reversed(tuning.versions):
        with st.expander(f"Version {version.number}", expanded=version is tuning.current):
            _version(session, mode, tuning, version)


def _held_out_score(version: ScoredVersion) -> str:
    """Agreement alone would flatter a judge that always says no to a rare thing."""
    tp, fp, fn, tn = (len(version.held_out[cell]) for cell in ("tp", "fp", "fn", "tn"))
    share = (tp + tn) / (n := tp + fp + fn + tn)
    low, high = map(float, wilson(share * version.held_out_worth, version.held_out_worth))
    found = (
        f"It finds {tp:,} of the {tp + fn:,} that people say yes to" if tp + fn else "People say yes to none of them"
    )
    return (
        f"**The score to trust: version {version.number} agrees on {tp + tn:,} of {n:,}** ({percent(share)}; 95% "
        f"interval {percent(low)} to {percent(high)}). {found}, and it raises {count(fp, 'false alarm')}."
    )


def _version(session: Session, mode: Mode, tuning: Tuning, version: ScoredVersion) -> None:
    stored = version.stored
    st.markdown(plain(stored.question or "The codebook's definition, as it was then."))
    examples = f", examples from {count(len(stored.examples), 'run')}" if stored.examples else ""
    st.caption(plain(f"{stored.name}: {count(version.answered, 'answer')}{examples}"))
    changes = {"fixed": version.fixed, "broke": version.broke} if version.number > 1 else {}
    for title, cells in (("Held out", version.held_out), ("Tuned on", version.tuning | changes)):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.markdown(title, width=80)
            for kind in filter(cells.__contains__, [*CELL_TITLES, *changes]):
                label, key = (
                    f"**{len(cells[kind]):,}** {CELL_TITLES.get(kind, kind)}",
                    f"{title} {version.number} {kind}",
                )
                if not st.button(label, key, disabled=not cells[kind]):
                    continue
                address = {"step": "improve", "show": f"{version.number}-{kind}", "page": None}
                if cells is version.held_out:
                    _confirm_opening(session, mode, tuning, address)
                else:
                    url_state.put(**address)
                    st.rerun()


def _confirm_opening(session: Session, mode: Mode, tuning: Tuning, address: dict[str, str | None]) -> None:
    def spend() -> None:
        session.call(note_shown, mode.id, tuning.held_out)
        url_state.put(**address)

    question = (
        f"Once you have seen them, they cannot test a new wording. All {len(tuning.held_out):,} held-out runs then "
        "join those that you tune on, and a new score needs new reviews."
    )
    shell.confirm("Open held-out runs?", question, "Open them", spend)


def offer_reviews(session: Session, selection: Selection, mode: Mode, sample: str | None) -> None:
    """The way to more blind verdicts: read on, recheck, draw more, or draw a first sample."""
    drawn = session.call(samples)
    if waiting := next((each for each in drawn if each.waiting), None):
        if st.button(f"Continue reading {plain(waiting.name)}", icon=":material/play_arrow:"):
            sampling.read_on(waiting.name)
    elif mode in (recheck := session.call(to_recheck)).modes:
        offer_recheck(recheck)
    elif sample is None:
        sampling.offer_sample(selection, count_selected(session, selection))
    elif any(each.name == sample and each.can_grow for each in drawn) and st.button(
        f"Read {sampling.MORE} more", icon=":material/shuffle:"
    ):
        session.call(rounds.extend_round, sample, sampling.MORE)
        sampling.read_on(sample)
