"""Rules that point at likely failures with no model. Each looks for one mode, and gives its evidence."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from masft_core.assist.detectors.calls import ignored_error, retried_unchanged, success_after_error
from masft_core.assist.detectors.ending import after_the_end, unanswered_request
from masft_core.assist.detectors.findings import Finding
from masft_core.assist.detectors.repetition import loops, restart
from masft_core.assist.detectors.roles import role_swaps
from masft_core.assist.detectors.verification import contradicted_success, unchecked_success
from masft_core.codebook import Codebook
from masft_core.errors import UsageError
from masft_core.model import Label, Review, Trace, stable_id

ANNOTATOR = "detectors"
VERSION = "2"


@dataclass(frozen=True, slots=True)
class Detector:
    name: str
    mode_id: str
    looks_for: str
    find: Callable[[Trace], list[Finding]]


DETECTORS = (
    Detector("loop", "step-repetition", "a step or a cycle of steps done three times or more", loops),
    Detector("after-end", "unaware-of-termination", "talk that goes on after the run was declared over", after_the_end),
    Detector("restart", "conversation-reset", "a return to the dialogue's opening", restart),
    Detector("role-swap", "disobey-role", "an agent that speaks as another, or does its job", role_swaps),
    Detector("unanswered", "premature-termination", "a run that stops on an open request", unanswered_request),
    Detector("unchecked", "incomplete-verification", "success claimed with no check of the work", unchecked_success),
    Detector("contradicted", "incorrect-verification", "success claimed after a failing check", contradicted_success),
    Detector("retried", "step-repetition", "a failed call that is repeated unchanged", retried_unchanged),
    Detector("ignored-error", "incomplete-verification", "a failed call that is passed over", ignored_error),
    Detector("false-success", "incorrect-verification", "success claimed after a failed call", success_after_error),
)


def choose_detectors(codebook: Codebook, names: Sequence[str] | None = None) -> list[Detector]:
    """Those named, or all, as far as the codebook has their modes."""
    known = [detector.name for detector in DETECTORS]
    if unknown := sorted(set(names or ()) - set(known)):
        raise UsageError(f"There is no detector called “{unknown[0]}”. Choose from {', '.join(known)}.")
    wanted = [each for each in DETECTORS if names is None or each.name in names]
    return [each for each in wanted if each.mode_id in codebook.by_id and codebook.current(each.mode_id).in_use]


def find_all(trace: Trace, detectors: Sequence[Detector]) -> list[tuple[Detector, Finding]]:
    found = [(detector, finding) for detector in detectors for finding in detector.find(trace)]
    # A loop also replays its opening and breaks off in mid-request, but it is one failure.
    looping = _turns_of(loops, found)
    found = [(each, finding) for each, finding in found if each.find is loops or not finding.turns <= looping]
    # A false claim of success says more than that an error was passed over, or that a check had failed.
    claims = {finding.span.start_turn for each, finding in found if each.find is success_after_error}
    vaguer = (ignored_error, contradicted_success)
    found = [(each, one) for each, one in found if each.find not in vaguer or one.span.start_turn not in claims]
    # Repeating oneself when the work is over is a failure to stop.
    overtime = _turns_of(after_the_end, found)
    return [(each, finding) for each, finding in found if each.find is not loops or not finding.turns <= overtime]


def _turns_of(find: object, found: list[tuple[Detector, Finding]]) -> set[int]:
    return {turn for detector, finding in found if detector.find is find for turn in finding.turns}


def detect(trace: Trace, detectors: Sequence[Detector], codebook: Codebook, annotator: str = ANNOTATOR) -> Review:
    """A finished review that covers the modes of these detectors, and no others."""
    review = Review(
        trace.trace_id,
        annotator,
        "detector",
        status="finished",
        codebook=codebook.title,
        modes_covered=tuple(dict.fromkeys(codebook.current(each.mode_id).id for each in detectors)),
        details={
            "detectors": " ".join(each.name for each in detectors),
            "version": VERSION,
            "codebook": codebook.title,
        },
    )
    in_turn: Counter[tuple[str, int]] = Counter()
    for detector, finding in find_all(trace, detectors):
        span, turn = finding.span, trace.turns[finding.span.start_turn]
        earlier = in_turn[detector.name, span.start_turn]
        in_turn[detector.name, span.start_turn] += 1
        label_id = stable_id(review.review_id, detector.name, span.start_turn)
        label = Label(
            stable_id(label_id, earlier) if earlier else label_id,
            codebook.current(detector.mode_id).id,
            span,
            turn.speaker,
            quote=turn.text[span.start_offset : span.end_offset],
            note=finding.reason,
            related_turns=finding.related_turns,
            score=finding.score,
            support="exact",
        )
        review.labels.append(label)
    return review
