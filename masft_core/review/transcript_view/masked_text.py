"""A transcript as plain text, masked before it is folded, since a fold may cut a secret in two."""

from masft_core.access.masked import project_masker
from masft_core.access.traces import get_trace
from masft_core.masking.masker import Masker
from masft_core.masking.options import Masking
from masft_core.model import Trace
from masft_core.review.transcript_view.folds import QUIET_KINDS, Folds, find_folds
from masft_core.review.transcript_view.plain_text import plain_text
from masft_core.runtime.operations import Session


def masked_text(session: Session, trace_id: str, masking: Masking, *, folded: bool) -> tuple[str, Masker]:
    stored = session.call(get_trace, trace_id)
    masker = project_masker(session, masking)
    turns = masker.trace(Trace(stored.turns)).turns
    is_spoken = any(turn.kind not in QUIET_KINDS for turn in turns)
    return plain_text(turns, find_folds(turns, is_spoken) if folded else [Folds()] * len(turns)), masker
