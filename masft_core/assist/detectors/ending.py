"""Runs that stop too late, or too soon."""

import re

from masft_core.assist.detectors.findings import Finding, sentence_span, turn_span
from masft_core.assist.steps import FAILURE, code_ranges, find_in_prose, find_near_ends, is_dialogue, is_person
from masft_core.model import Trace, Turn

GRACE = 2
"""Messages that may follow the end, for agreeing and signing off."""

_STOP_WORD = re.compile(r"(?:^|(?<=[.!] ))\**(?:TERMINATE|TASK_COMPLETED?)\W{0,3}\s*\Z", re.MULTILINE)
_DECLARED_OVER = re.compile(
    r"\bFINAL ANSWER:|\\boxed\{[^}\s]"
    r"|(?i:(?:^|(?<=[.!,] ))(?:the |our )?(?:task|work) (?:is|has been) "
    r"(?:now |fully )?(?:completed?|finished|done)(?=[.!]| and))"
    r"|(?i:\b(?:problem|task) (?:cannot be|can't be) (?:solved|completed))",
    re.MULTILINE,
)
_OBJECTION = re.compile(r"\b(?:incorrect|wrong|mistake|not (?:correct|right|done|complete)|disagree|recheck)\b", re.I)
_REQUEST = re.compile(
    r"\b(?:please|could you|can you|would you)\b"
    r"(?! (?:note|see|find|let me know|feel free|be aware|ensure|make sure|like))"
    r"|\?(?=\W*\Z)",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"thing else|any (?:other|further|more)|\bif (?:you|there|any|the|this|it)\b|let me know|feel free|hesitate"
    r"|would you like|^to use\b",
    re.I,
)
_CLOSING_CALL = re.compile(r"submit|finish|terminat|complete|final|exit|done|stop|transfer|answer|end_", re.IGNORECASE)


def after_the_end(trace: Trace) -> list[Finding]:
    """Messages after a stop word; or after a final answer that nobody disputes or works on."""
    messages = [(n, turn) for n, turn in enumerate(trace.turns) if turn.kind == "message" and turn.text.strip()]
    # A person who speaks again may have a new request.
    last_request = max((n for n, turn in messages if is_person(turn)), default=messages[0][0] if messages else 0)
    messages = [(n, turn) for n, turn in messages if n > last_request]
    last_work = next((n for n in reversed(range(len(trace.turns))) if _is_work(trace.turns[n])), -1)
    for place, (number, turn) in enumerate(messages[: -GRACE - 1]):
        stopped = bool(_STOP_WORD.search(turn.text, max(0, len(turn.text) - 200)))
        if stopped or (number >= last_work and find_in_prose(_DECLARED_OVER, turn.text)):
            later = [n for n, _ in messages[place + 1 :]]
            reason = f"{turn.speaker} declares the run over in turn {number}, yet {len(later)} more messages follow."
            score = round(min(0.9, (0.5 if stopped else 0.35) + 0.03 * len(later)), 2)
            return [Finding(turn_span(trace, later[0]), reason, score, (number, *later[1:]))]
    return []


def _is_work(turn: Turn) -> bool:
    if turn.kind != "message":
        return turn.kind == "tool_call"
    return bool(code_ranges(turn.text) or find_near_ends(_OBJECTION, turn.text) or find_near_ends(FAILURE, turn.text))


def unanswered_request(trace: Trace) -> list[Finding]:
    """The last thing that happens is a call with no result, or a request to another agent."""
    spoken = [n for n, turn in enumerate(trace.turns) if is_dialogue(turn)]
    if len(spoken) < 2:
        return []
    number, turn = spoken[-1], trace.turns[spoken[-1]]
    if not turn.text.strip():
        return []
    if turn.kind == "tool_call":
        has_results = any(each.kind == "tool_result" for each in trace.turns)
        if not has_results or _CLOSING_CALL.search(f"{turn.recipient} {turn.text[:200]}"):
            return []
        reason = f"The run stops on a call by {turn.speaker} that gets no result."
        return [Finding(turn_span(trace, number), reason, 0.5, (spoken[-2],))]
    if turn.kind != "message" or _STOP_WORD.search(turn.text) or find_in_prose(_DECLARED_OVER, turn.text):
        return []
    for match in reversed(find_in_prose(_REQUEST, turn.text)):
        span = sentence_span(number, match)
        if len(turn.text) - span.end_offset < 400 and not _COURTESY.search(span.quote({number: turn.text})):
            reason = f"The run stops on a request from {turn.speaker} that {turn.recipient or 'nobody'} "
            reason += "never answers." if turn.recipient else "answers."
            return [Finding(span, reason, 0.55, (spoken[-2],))]
    return []
