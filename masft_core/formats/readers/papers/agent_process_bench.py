"""AgentProcessBench: runs in which people marked each step as right, neutral or wrong."""

from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import turns_of
from masft_core.formats.messages.values import mapping, parsed, whole_number, word
from masft_core.formats.readers.runs import facts_of, make_run, turn_of_step
from masft_core.model import Annotation, Attribution, Outcome, Turn

CREDIT = "The annotators of AgentProcessBench (RUCBM)"

_OUTCOMES: dict[str, Outcome] = {"1": "success", "-1": "failure"}


def _mark(value: Any) -> str:
    return word(value).removesuffix(".0")


def _annotation(marks: dict[str, Any], turns: list[Turn], document: Document) -> Annotation:
    """The first wrong step is the cause, and the later ones contribute."""
    annotation = Annotation("agent-process-bench", credit=CREDIT)
    wrong = sorted(whole_number(step) or 0 for step, mark in marks.items() if _mark(mark) == "-1")
    for step in wrong:
        if (turn := turn_of_step(turns, step)) is None:
            document.warnings.append(f"Step {step} is marked wrong, but there is no such message. It was left out.")
        else:
            rank = len(annotation.attributions) + 1
            annotation.attributions.append(Attribution(turns[turn].speaker, turn, "The step is marked wrong.", rank))
    steps = {
        title: ", ".join(step for step, mark in marks.items() if _mark(mark) == value)
        for title, value in (("wrong", "-1"), ("neutral", "0"), ("right", "1"))
    }
    annotation.memo = " ".join(f"Steps marked {title}: {listed}." for title, listed in steps.items() if listed)
    return annotation


def _read(document: Document) -> list[Run]:
    record = mapping(document.data)
    messages, facts = parsed(record["messages"]), facts_of(record)
    source, query, sample = (word(record.get(key)) for key in ("data_source", "query_index", "sample_index"))
    facts["name"] = f"{source} {query} sample {sample}".strip() if query else facts["name"]
    facts["outcome"] = _OUTCOMES.get(_mark(record.get("final_label")), "unknown")
    facts["meta"] |= {"dataset": "AgentProcessBench", "task_id": f"{source}/{query}".strip("/"), "trial": sample}
    run = make_run(turns_of(messages), messages, "Chat", **facts)
    if marks := mapping(parsed(record["step_labels"])):
        run.reading.annotations = [_annotation(marks, run.reading.trace.turns, document)]
    return [run]


FORMAT = Format(
    "agent-process-bench",
    "AgentProcessBench",
    "The data set's JSONL files. The steps that are marked wrong come along.",
    lambda document: {"messages", "step_labels", "final_label"} <= mapping(document.data).keys(),
    _read,
    one_record=True,
    ignored=("tools", "tool_metrics", "meta", "task_description"),
)
