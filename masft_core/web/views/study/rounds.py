"""The parts of the Rounds page: somebody's own queue, a round's progress, and the form that starts one."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd
import streamlit as st

from masft_core.access.rounds import Round
from masft_core.errors import MasftError
from masft_core.model import OUTCOMES
from masft_core.reports.counting.samples import how_drawn
from masft_core.study import rounds
from masft_core.study.rounds import Design, Pool
from masft_core.text.plurals import count
from masft_core.web.frame import shell, url_state
from masft_core.web.frame.rows import pick_row
from masft_core.web.frame.shell import plain

STATUSES = {"waiting": "Waiting", "in_progress": "In progress", "finished": "Finished", "skipped": "Skipped"}
_REFERENCE_HELP = "Its annotators see no expected answers or actions, and no other run of a task, until it ends."
_SUGGESTIONS_HELP = "Detectors' and judges' findings show while people label. That is faster, and less independent."


def own_queue(item: Round) -> None:
    queue = shell.session().call(rounds.own_queue, item.name)
    to_do = [entry["trace_id"] for entry in queue if entry["status"] in ("waiting", "in_progress")]
    begun = any(entry["status"] != "waiting" for entry in queue)
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(f"Your queue in {plain(item.name)}", anchor=False, width="stretch")
            label = "Continue" if begun else "Start"
            if to_do and st.button(label, key=f"go_{item.name}", type="primary", icon=":material/play_arrow:"):
                url_state.go("review", trace=to_do[0], round=item.name)
        _progress(Counter(entry["status"] for entry in queue))
        table = pd.DataFrame(queue)[["name", "system", "n_turns", "status"]].replace({"status": STATUSES})
        # A queue that is done folds away, so that the lead sees the round and its next steps.
        with st.container() if to_do else st.expander("Nothing is left to do. Look at your traces again"):
            place = pick_row(table.set_axis(["Trace", "System", "Turns", "Status"], axis=1), f"Queue in {item.name}")
    if place is not None:
        url_state.go("review", trace=queue[place]["trace_id"], round=item.name)


def round_card(item: Round) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            state = ":gray-badge[Ended]" if item.ended_at else ":blue-badge[:material/visibility_off: Blind]"
            st.subheader(f"{plain(item.name)} {state}", anchor=False, width="stretch")
            for page in ("agreement", "adjudication"):
                if st.button(page.capitalize(), key=f"{page}_{item.name}", disabled=not _has_finished(item)):
                    url_state.go(page, in_round=item.name)
            if not item.ended_at:
                _manage(item)
        st.caption(plain(_described(item)))
        people = list(item.progress.items())
        for first in range(0, len(people), 3):
            for column, (name, statuses) in zip(st.columns(3, gap="medium"), people[first:], strict=False):
                with column:
                    _progress(statuses, f"**{plain(name)}** · ")


def _has_finished(item: Round) -> bool:
    return any("finished" in statuses for statuses in item.progress.values())


def _progress(statuses: Mapping[str, int], prefix: str = "") -> None:
    done, total = statuses.get("finished", 0), sum(statuses.values())
    rest = [f"{statuses[key]:,} {STATUSES[key].lower()}" for key in ("in_progress", "skipped") if statuses.get(key)]
    st.progress(done / total, prefix + ", ".join([f"{done:,} of {total:,} finished", *rest]))


def _described(item: Round) -> str:
    parts = [f"Started {item.created_at[:10]}" + (f", ended {item.ended_at[:10]}" if item.ended_at else "")]
    if design := item.design:
        parts.append(how_drawn(design))
        parts.append(f"{count(design['per_trace'], 'annotator')} a trace")
    parts.append(f"machine suggestions {'shown' if item.allow_suggestions else 'hidden'}")
    if item.hide_reference:
        parts.append("reference hidden")
    return " · ".join(parts)


def _manage(item: Round) -> None:
    session, untouched = shell.session(), all(set(statuses) == {"waiting"} for statuses in item.progress.values())
    label = "Hide suggestions" if item.allow_suggestions else "Allow suggestions"
    reference = "Show the reference" if item.hide_reference else "Hide the reference"
    choices = [label, reference, "Hand traces over", "End the round"]
    if untouched:
        choices.append("Discard the round")
    chosen = st.menu_button("Manage", choices, key=f"manage_{item.name}")
    if chosen == label:
        session.call(rounds.allow_suggestions, item.name, not item.allow_suggestions)
        st.rerun()
    elif chosen == reference:
        session.call(rounds.set_reference_hidden, item.name, not item.hide_reference)
        st.rerun()
    elif chosen == "Hand traces over":
        _hand_over(item)
    elif chosen == "End the round":
        _end(item)
    elif chosen:
        shell.confirm(
            "Discard the round?",
            f"**{plain(item.name)}** and its queues will be gone. Nobody has begun it, so no label is lost.",
            "Discard it",
            lambda: session.call(rounds.discard_round, item.name),
        )


@st.dialog("End the round")
def _end(item: Round) -> None:
    left = sum(statuses.get("waiting", 0) + statuses.get("in_progress", 0) for statuses in item.progress.values())
    st.markdown(f"Everyone will be able to see all labels on the traces of **{plain(item.name)}**. This is final.")
    if left:
        st.warning(f"Still to be finished: {count(left, 'review')}.", icon=":material/hourglass_top:")
    if st.button("End it and show all labels", type="primary"):
        shell.session().call(rounds.end_round, item.name)
        st.rerun()


@st.dialog("Hand traces over")
def _hand_over(item: Round) -> None:
    st.caption("For when somebody leaves or falls behind. Begun traces stay theirs, unless their link was revoked.")
    people = shell.session().call(rounds.known_people)
    busy = [name for name, statuses in item.progress.items() if rounds.movable_statuses(name, people) & set(statuses)]
    annotator = st.selectbox("From", busy)
    others = [name for name in people if name != annotator]
    successor = st.selectbox("To", others, index=None, accept_new_options=True, placeholder="Choose or type a name")
    if st.button("Hand over", type="primary", disabled=not (annotator and successor)):
        with shell.refusals():
            shell.session().call(rounds.hand_over, item.name, annotator, successor or "")
            st.rerun()


@st.dialog("Start a round", width="medium")
def new_round(earlier: Sequence[Round]) -> None:
    session = shell.session()
    left, right = st.columns([1, 2])
    name = left.text_input("Name", f"round-{len(earlier) + 1}")
    people = session.call(rounds.known_people)
    annotators = right.multiselect("Annotators", people, accept_new_options=True, placeholder="Choose or type names")
    systems, fields = session.call(rounds.pool_choices)
    pool = _pool(earlier, systems)
    available = session.call(rounds.pool_size, pool)

    columns = st.columns(3)
    # The usual size is a placeholder, so that it follows the choice above and a typed one stays.
    usual = available if pool.same_as else min(20, available)
    typed = columns[0].number_input(
        f"Traces, of {available:,}", 1, value=None, placeholder=str(usual), key="round_size"
    )
    size = typed or usual
    per_trace = columns[1].number_input("Annotators a trace", 1, value=None, placeholder="All of them")
    seed = columns[2].number_input("Seed", 0, value=1, help="The same seed draws the same traces.")
    left, right = st.columns([1, 2], vertical_alignment="bottom")
    field = left.selectbox("Stratify by", ["", *fields], format_func=lambda key: key.removeprefix("meta.") or "Nothing")
    equal = right.checkbox("The same number from each, not its share", disabled=not field)
    suggestions = st.toggle("Allow machine suggestions", help=_SUGGESTIONS_HELP)
    hide_reference = st.toggle("Hide the reference", help=_REFERENCE_HELP)

    design = Design(tuple(annotators), min(size, available), per_trace or len(annotators), seed, pool, field, equal)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(_workload(design), width="stretch")
        start = st.button("Start the round", type="primary", disabled=not (annotators and available))
    if start:
        try:
            session.call(rounds.start_round, name, design, suggestions, hide_reference)
        except MasftError as error:
            shell.show_error(error)
        else:
            st.rerun()


def _pool(earlier: Sequence[Round], systems: Sequence[str]) -> Pool:
    origins = {"Traces in no earlier round": Pool(), "All traces": Pool(unused=False)}
    origins |= {f"The traces of {item.name}": Pool(same_as=item.name) for item in earlier}
    columns = st.columns(3)
    all_used = not shell.session().call(rounds.pool_size, Pool())
    origin = origins[columns[0].selectbox("Draw from", list(origins), int(all_used))]
    chosen = columns[1].multiselect("Systems", systems, placeholder="All")
    outcomes = columns[2].multiselect("Outcomes", OUTCOMES, placeholder="All")
    return Pool(tuple(chosen), tuple(outcomes), origin.unused, origin.same_as)


def _workload(design: Design) -> str:
    if not design.size:
        return "No trace is left to draw. Widen the choice above."
    if not design.annotators:
        return "Choose at least two annotators to measure agreement."
    if design.per_trace > len(design.annotators):
        return f"The round has only {count(len(design.annotators), 'annotator')}."
    least, extra = divmod(design.size * design.per_trace, len(design.annotators))
    each = f"{least:,} or {least + 1:,}" if extra else f"{least:,}"
    alone = " With one annotator a trace there will be no agreement to measure." if design.per_trace == 1 else ""
    return f"{count(design.size, 'trace')} will be drawn, and each annotator gets {each}.{alone}"
