"""Running the offline detectors over a project."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from masft_core.access.selection import EVERYTHING, Selection
from masft_core.access.traces import get_codebook, get_parsed_traces, trace_chunks
from masft_core.assist.detectors import ANNOTATOR, DETECTORS, choose_detectors, detect
from masft_core.assist.detectors.own import add_codes, mode_of, own_review
from masft_core.errors import MasftError
from masft_core.model import Review, Trace
from masft_core.plugins import Plugin
from masft_core.review.storage import save_reviews
from masft_core.runtime.operations import Context, Session, operation
from masft_core.store.labels import reviews

CountProgress = Callable[[int, int], None]
"""Called with the number of traces done, and the number in all."""


@dataclass(frozen=True)
class Detected:
    traces: int
    findings: dict[str, int]
    """By the title of each mode that was looked for."""
    flagged: dict[str, int]
    """Traces with at least one finding, likewise."""
    faults: list[str] = field(default_factory=list)
    """Where one of the user's own detectors failed. Its earlier review of that trace stays."""


@operation(lead=True)
def stored_details(ctx: Context, annotator: str, name: str) -> dict[str, str]:
    """By trace id, one of the details of a machine's reviews, where they have it."""
    return reviews.machine_details(ctx.store.labels, annotator, name)


def count_selected(session: Session, selection: Selection) -> int:
    return sum(map(len, session.call(trace_chunks, selection)))


def review_each(
    session: Session,
    selection: Selection,
    review: Callable[[Trace], Review | list[Review]],
    progress: CountProgress | None,
) -> int:
    """Store a machine's review of each selected trace in place of its earlier one, and count them."""
    chunks = session.call(trace_chunks, selection)
    done, total = 0, sum(map(len, chunks))
    for chunk in chunks:
        reviews, turns_versions = [], {}
        for reading in session.call(get_parsed_traces, chunk):
            made = review(reading.trace)
            reviews += made if isinstance(made, list) else [made]
            turns_versions[reading.trace.trace_id] = reading.trace.turns_version
            done += 1
            if progress:
                progress(done, total)
        session.call(save_reviews, reviews, turns_versions)
    return done


def run_detectors(
    session: Session,
    selection: Selection = EVERYTHING,
    names: Sequence[str] | None = None,
    progress: CountProgress | None = None,
    own: Sequence[Plugin] = (),
) -> Detected:
    """Run the detectors that are named, or all of them, among ours and the user's `own`.

    A trace has one review for all of ours, and one finding can explain another away, so those that ran on it before
    run again with them.
    """
    if names is not None:
        own, names = [each for each in own if each.name in names], list(set(names) - {each.name for each in own})
    codebook = session.call(get_codebook)
    detectors, own_modes = choose_detectors(codebook, names), [mode_of(plugin, codebook) for plugin in own]
    if not detectors and not own:
        raise MasftError(f"The codebook {codebook.title} has none of the modes that these detectors look for.")
    if own:
        codebook = session.call(add_codes, own_modes)
    modes = [*(codebook.current(detector.mode_id) for detector in detectors), *own_modes]
    findings = Counter({mode.title: 0 for mode in modes})
    flagged, faults = findings.copy(), list[str]()
    earlier = session.call(stored_details, ANNOTATOR, "detectors")

    def review(trace: Trace) -> list[Review]:
        again = earlier.get(trace.trace_id, "").split()
        together = [each.name for each in DETECTORS if each in detectors or each.name in again]
        made = [detect(trace, choose_detectors(codebook, together), codebook)] if detectors else []
        for plugin in own:
            try:
                made.append(own_review(plugin, trace, codebook))
            except MasftError as error:
                faults.append(f"{trace.name} ({trace.trace_id}): {error}")
        titles = [codebook.by_id[label.mode_id].title for each in made for label in each.labels]
        findings.update(title for title in titles if title in findings)
        flagged.update(findings.keys() & titles)
        return made

    count = review_each(session, selection, review, progress)
    return Detected(count, dict(sorted(findings.items())), dict(flagged), faults)
