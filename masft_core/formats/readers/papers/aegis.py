"""Aegis: runs that were made to fail, by telling an agent to err or by corrupting its reply."""

from itertools import groupby
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages.values import dig, first, mapping, parsed, readable, records, whole_number, word
from masft_core.formats.readers.papers.verdicts import mode_named, record_vote
from masft_core.formats.readers.runs import consecutive, make_run
from masft_core.model import Annotation, Attribution, Turn

CREDIT = "Injected by the program that made the Aegis data set (Kong et al., 2025). No person judged these runs."


def _annotations(faults: list[dict[str, Any]]) -> list[Annotation]:
    """What was not injected may have gone wrong too, so every other mode stays unknown."""
    annotation = Annotation("aegis-injected", "model", credit=CREDIT)
    for rank, fault in enumerate(faults, 1):
        code, way = word(fault.get("error_type")), word(fault.get("injection_strategy")).replace("_", " ")
        if code:
            record_vote(annotation, mode_named(code), True)
        reason = f"{code} was injected by {way}." if way else f"{code} was injected."
        annotation.attributions.append(Attribution(word(fault.get("agent_name")) or None, None, reason, rank))
    return [annotation] if faults else []


def _read(document: Document) -> list[Run]:
    given, about, output, truth = (
        mapping(parsed(document.data.get(key))) for key in ("input", "metadata", "output", "ground_truth")
    )
    history = records(given["conversation_history"])
    turns = [
        Turn(
            word(step.get("agent_name")) or "unknown",
            readable(step.get("content")),
            source_step=whole_number(step.get("step")),
        )
        for step in history
    ]
    phases = groupby(enumerate(word(step.get("phase")) for step in history), key=lambda pair: pair[1])
    starts = [next(steps) for _, steps in phases]
    run = make_run(
        turns,
        [given.get("query"), history],
        word(about.get("framework")) or "Aegis",
        name=word(document.data.get("id")),
        task=readable(given.get("query")),
        outcome="failure" if truth.get("is_injection_successful", True) else "unknown",
        meta={"dataset": "Aegis", "benchmark": about.get("benchmark"), "model": about.get("model")},
        reference={"Expected answer": truth.get("correct_answer"), "Answer given": given.get("final_output")},
        parts=[part for part in consecutive("phase", starts, len(turns)) if part.name],
    )
    run.reading.annotations = _annotations(records(first(output, "faulty_agents") or truth.get("injected_agents")))
    return [run]


def _detect(document: Document) -> bool:
    history = dig(parsed(dig(document.data, "input")), "conversation_history")
    return any("agent_name" in step for step in records(history)[:1])


FORMAT = Format(
    "aegis",
    "Aegis",
    "The data set's JSONL files. The injected failures come along as a machine's labels.",
    _detect,
    _read,
    one_record=True,
    ignored=("injected_agents",),
)
