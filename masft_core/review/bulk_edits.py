"""Making many labels in the actor's own reviews as one step, and taking that step back."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from masft_core.errors import MasftError
from masft_core.review.editing import apply_changes
from masft_core.runtime.operations import Context, operation

_BATCH = 20
"""Changes to a commit, so that nobody's save waits behind a thousand."""


@dataclass(frozen=True)
class Made:
    labels: list[tuple[str, str, str]]
    """Trace id, round and label id."""
    refusals: list[str]


def send_changes(ctx: Context, changes: Sequence[Mapping[str, object]]) -> list[str]:
    """For each change, why it was refused, or nothing."""
    sent = [{**change, "op_id": secrets.token_hex(10)} for change in changes]
    batches = (apply_changes(ctx, sent[first : first + _BATCH]) for first in range(0, len(sent), _BATCH))
    return [answer.get("error", "") for answers in batches for answer in answers]


def apply_all(ctx: Context, puts: Sequence[Mapping[str, Any]]) -> Made:
    """`puts` are the fields of `put_label` changes, but for the labels' ids."""
    puts = [{**put, "label": {**put["label"], "label_id": f"x{secrets.token_hex(10)}"}} for put in puts]
    errors = send_changes(ctx, [{**put, "action": "put_label"} for put in puts])
    made = [put for put, error in zip(puts, errors, strict=True) if not error]
    return Made([(put["trace_id"], put["round"], put["label"]["label_id"]) for put in made], list(filter(None, errors)))


@operation()
def take_back(ctx: Context, made: Made) -> None:
    """A review that held nothing else counts as never begun."""
    changes = [
        {"trace_id": trace_id, "round": in_round, **action}
        for trace_id, in_round, label_id in made.labels
        for action in ({"action": "delete_label", "label_id": label_id}, {"action": "withdraw"})
    ]
    if refusal := next(filter(None, send_changes(ctx, changes)), None):
        raise MasftError(f"Not every tag was taken back. {refusal}")
