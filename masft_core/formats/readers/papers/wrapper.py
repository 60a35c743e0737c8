"""The JSON object in which the MASFT study saved each run, whatever the system."""

import re
from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.base import Document, Format, NotATraceError, Run
from masft_core.formats.logs import joined, trimmed
from masft_core.formats.messages.values import mapping, one_line, records, word
from masft_core.formats.readers.papers import ag2, ma_tot, peer_review
from masft_core.formats.readers.papers.verdicts import PAPER, mode_named, record_vote, vote
from masft_core.formats.readers.runs import outcome_of
from masft_core.model import Annotation, Outcome, ParsedTrace, Trace, Turn

_FACTS = ("perturbation_type",)
_TITLES = {"answer": "Expected answer", "given": "Answer given", "patch": "Gold patch", "hints_text": "Hints"}
_REVIEWED = re.compile(r"_human(?: ?\(\d+\))?(?:\.\w+)*$", re.IGNORECASE)


def _detect(document: Document) -> bool:
    record = document.data
    if not isinstance(record, dict) or "trajectory" not in record or "history" in record:
        return False
    return "problem_statement" in record or "other_data" in record or {"instance_id", "note"} <= record.keys()


def _read(document: Document) -> list[Run]:
    record = mapping(document.data)
    runs = _runs(document, record.get("trajectory"))
    other, instance = mapping(record.get("other_data")), word(record.get("instance_id"))
    for reading in (run.reading for run in runs):
        trace = reading.trace
        trace.task = joined(record.get("problem_statement")).strip() or trace.task
        if instance:
            trace.name = trace.meta["task_id"] = instance
        if trace.outcome == "unknown":
            trace.outcome = _outcome(other, trace)
        for key, value in other.items():
            if key in _FACTS:
                trace.meta[key] = word(value)
            elif not (key == "correct" and isinstance(value, bool)) and (text := _text(value)):
                reading.reference[_TITLES.get(key) or key.replace("_", " ").capitalize()] = text
        reading.annotations = _annotations(mapping(record.get("note")), document.path)
    return runs


def _runs(document: Document, trajectory: Any) -> list[Run]:
    if not trajectory:
        raise MasftError("Its “trajectory” is empty.")
    if isinstance(trajectory, dict) and all(isinstance(chat, list) for chat in trajectory.values()):
        return [peer_review.chats_run(trajectory)]
    if isinstance(trajectory, list) and "content" in mapping(trajectory[0]):
        return [ag2.messages_run(records(trajectory))]
    is_lines = isinstance(trajectory, list) and isinstance(trajectory[0], str)
    return transcript_runs(document, joined(trajectory) if is_lines else trajectory)


def transcript_runs(document: Document, transcript: Any) -> list[Run]:
    """Text in no known format is kept as one turn, since its labels and its task are still worth having."""
    try:
        assert document.read_embedded
        return document.read_embedded(document, transcript)
    except NotATraceError:
        if not isinstance(transcript, str) or not transcript.strip():
            raise
    document.warnings.append("A transcript in it is in no known format, and was kept whole as one turn.")
    return [Run(ParsedTrace(Trace([Turn("unknown", trimmed(transcript))])), transcript)]


def _text(value: Any) -> str:
    return one_line(value) if isinstance(value, dict) else joined(value).strip()


def _outcome(other: dict[str, Any], trace: Trace) -> Outcome:
    correct = other.get("correct")
    if isinstance(correct, list) and correct:
        # Peer review answers by majority.
        return "success" if 2 * sum(outcome_of(each) == "success" for each in correct) > len(correct) else "failure"
    if trace.system == "MA-ToT" and trace.turns and (final := ma_tot.FINAL_ANSWER.search(trace.turns[-1].text)):
        try:
            given, expected = (float(word(answer).replace(",", "")) for answer in (final[1], other.get("answer")))
        except ValueError:
            return outcome_of(correct)
        return "success" if abs(given - expected) < 1e-6 else "failure"
    return outcome_of(correct)


def _annotations(note: dict[str, Any], path: str) -> list[Annotation]:
    """Thousands of files that nobody reviewed carry the form too, with “no” throughout."""
    options, memo = mapping(note.get("options")), joined(note.get("text")).strip()
    ticked = any(value != "no" and vote(value) for value in options.values())
    if not (memo or ticked or (options and _REVIEWED.search(path))):
        return []
    annotation = Annotation("mast-study", credit=f"The authors of {PAPER}", memo=memo)
    for column, value in options.items():
        if column.strip():
            record_vote(annotation, mode_named(column), value)
    return [annotation]


FORMAT = Format(
    "mast-study",
    "MASFT study",
    "JSON with `problem_statement` and `trajectory`, around AG2, HyperAgent, MA-ToT, peer review or any other "
    "log. Reviewed labels come along.",
    _detect,
    _read,
    one_record=True,
)
