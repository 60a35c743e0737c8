"""A masker that knows the secrets of a project's traces."""

from masft_core.access.traces import get_parsed_traces, get_trace, trace_chunks
from masft_core.masking.masker import Masker, as_assignments, texts_of
from masft_core.masking.options import Masking
from masft_core.runtime.operations import Session


def project_masker(session: Session, masking: Masking, key: bytes | None = None) -> Masker:
    learn_traces(session, masker := Masker(masking, key))
    return masker


def learn_traces(session: Session, masker: Masker) -> None:
    """It reads every trace, since the one that gives a secret away need not be among those of the output."""
    for chunk in session.call(trace_chunks) if masker.masking.is_on else ():
        texts = []
        for parsed in session.call(get_parsed_traces, chunk):
            texts += [*texts_of(parsed.trace), *as_assignments(parsed.reference)]
            texts += [action.arguments for action in parsed.expected]
        masker.learn(dict.fromkeys(texts), is_output=False)


def masked_quote(session: Session, masker: Masker, trace_id: str, quote: str) -> str:
    return masker.quote(quote, [turn.text for turn in session.call(get_trace, trace_id).turns])
