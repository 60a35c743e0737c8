"""One answer of a judge beside people's labels, and a person's verdict on it."""

import secrets
from dataclasses import asdict, dataclass
from typing import Any

from masft_core.access import policy
from masft_core.access.selection import Selection
from masft_core.assist.tuning.scores import looking, visible_answers
from masft_core.errors import MasftError, NotFoundError
from masft_core.model import Label, Review
from masft_core.reports.counting.labelsets import load_labelset
from masft_core.review.bulk_edits import send_changes
from masft_core.review.coverage import IN_VIEW, coverable
from masft_core.runtime.operations import Context, operation
from masft_core.store.labels import reviews, traces

ORIGIN = "answer:"
"""With a version's name, the origin of a label that was made with its answer in view."""


@dataclass(frozen=True)
class ShownAnswer:
    trace_id: str
    name: str
    task: str
    summary: str
    findings: list[Label]
    """The answer is yes if there are any."""
    verdict: bool | None
    """People's."""
    labels: list[Label]
    annotators: list[str]
    may_change: bool
    """Whether the actor's verdict was given with an answer in view, and so can be changed with one."""


def _read(ctx: Context, mode_id: str, version_name: str, trace_id: str) -> tuple[int, Review, dict[str, Review]]:
    """The trace's key, the answer, and all of the trace's reviews with only their labels of this mode."""
    key, answers = traces.key_of(ctx.store, trace_id), visible_answers(ctx, mode_id)
    ids = answers.loc[(answers["trace_key"] == key) & (answers["name"] == version_name), "review_id"]
    if ids.empty:
        raise NotFoundError(f"{version_name} has no answer on this run that you may see.")
    found, parts = reviews.read(ctx.store.labels, {key: trace_id}), ctx.codebook.parts(mode_id)
    for review in found.values():
        review.labels = [label for label in review.labels if label.mode_id in parts]
    return key, found[ids.iloc[0]], found


@operation(lead=True)
def show_answer(ctx: Context, mode_id: str, version_name: str, trace_id: str) -> ShownAnswer:
    """Seeing it is a reveal, so what the actor labels on this trace from now on stays out of agreement figures."""
    key, answer, found = _read(ctx, mode_id, version_name, trace_id)
    view = policy.visibility_of(ctx, [key])
    labelset = load_labelset(looking(ctx), Selection(trace_ids=(trace_id,)), ())
    if key not in view.pending:
        policy.record_reveals(ctx, view, [key])
    verdict, parts = labelset.verdicts[ctx.codebook.current(mode_id).code].iloc[0], set(ctx.codebook.parts(mode_id))
    people = [found[each] for each in sorted(labelset.counted) if not parts.isdisjoint(found[each].modes_covered)]
    row = traces.get(ctx.store, trace_id)
    return ShownAnswer(
        trace_id,
        row.name,
        row.task,
        answer.memo,
        answer.labels,
        {1: True, 0: False}.get(verdict),
        [label for review in people for label in review.labels] if verdict == 1 else [],
        sorted({review.annotator for review in people}),
        any(review.annotator == ctx.actor.name and IN_VIEW + mode_id in review.details for review in people),
    )


@operation(lead=True)
def give_verdict(ctx: Context, mode_id: str, version_name: str, trace_id: str, is_present: bool) -> None:
    """Into the actor's finished review of the trace or, without one, a review that speaks of this mode alone."""
    key, answer, found = _read(ctx, mode_id, version_name, trace_id)
    view = policy.visibility_of(ctx, [key])
    own = found.get(Review(trace_id, ctx.actor.name, round=view.round_of(key)).review_id)
    is_coverable = mode_id in coverable(ctx.store.labels, ctx.codebook, view.round_of(key))
    if key in view.pending or not is_coverable or (own and own.status != "finished"):
        raise MasftError("Your review of this run is unfinished, or in a team's round. Tag it on the Review page.")
    tags = own.labels if own else []
    if not is_present and any(not tag.origin.startswith(ORIGIN) for tag in tags):
        raise MasftError("You tagged a passage of this run with it. To say no, delete that tag on the Review page.")
    policy.record_reveals(ctx, view, [key])
    steps: list[dict[str, Any]] = [{"action": "set_review", "details": {IN_VIEW + mode_id: version_name}}]
    if not is_present:
        steps += [{"action": "delete_label", "label_id": tag.label_id} for tag in tags]
    elif not tags:
        passages = [label for label in answer.labels if label.span] or [Label("", mode_id)]
        steps += [{"action": "put_label", "label": _adopted(label, version_name)} for label in passages]
    steps.append(
        {"action": "cover", "mode_id": mode_id}
        if own
        else {"action": "set_status", "status": "finished", "modes": [mode_id]}
    )
    address = {"trace_id": trace_id, "round": view.round_of(key), "cut": traces.get(ctx.store, trace_id).cut}
    if refusal := next(filter(None, send_changes(ctx, [step | address for step in steps])), None):
        raise MasftError(refusal)


def _adopted(label: Label, version_name: str) -> dict[str, Any]:
    return {
        "label_id": f"x{secrets.token_hex(10)}",
        "mode_id": label.mode_id,
        "span": label.span and asdict(label.span),
        "agent": label.agent,
        "note": label.note,
        "origin": ORIGIN + version_name,
    }
