"""Who&When: failed runs, each with the agent and the step that people held responsible."""

import re
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files.sheets import column_key
from masft_core.formats.logs import joined
from masft_core.formats.messages.values import first, mapping, readable, records, sequence, word
from masft_core.formats.readers.generic.own import step_number
from masft_core.formats.readers.runs import make_run, outcome_of
from masft_core.model import Annotation, Attribution, Kind, Turn

CREDIT = "The annotators of Who&When: Zhang et al., “Which Agent Causes Task Failures and When?”, arXiv 2505.00212"

_ROLE = re.compile(r"(?P<speaker>[^()]+) \((?:-> ?(?P<recipient>[^()]+)|(?P<remark>[^()]+))\)")
_TERMINALS = ("computerterminal",)


def _detect(document: Document) -> bool:
    record = mapping(document.data)
    return isinstance(record.get("history"), list) and (
        "mistake_agent" in record or "question_ID" in record or {"question", "ground_truth"} <= record.keys()
    )


def _read(document: Document) -> list[Run]:
    record = mapping(document.data)
    history = records(record.get("history"))
    turns = [_turn(step, message) for step, message in enumerate(history)]
    verdict = first(record, "is_correct", "is_corrected")
    prompts = mapping(record.get("system_prompt"))
    run = make_run(
        turns,
        # Runs on different questions can share a history, since the question is not always a part of it.
        {"question": joined(record.get("question")).strip(), "history": history},
        "Magentic-One" if any(turn.speaker == "Orchestrator" for turn in turns) else "CaptainAgent",
        task=joined(record.get("question")),
        outcome="failure" if verdict is None and "mistake_agent" in record else outcome_of(verdict),
        meta={"dataset": "Who&When", "task_id": record.get("question_ID"), "level": record.get("level")},
        # The prompts are not turns, because the labels count steps of the history.
        reference={
            "Expected answer": first(record, "ground_truth", "groundtruth"),
            **{f"System prompt of {agent}": prompt for agent, prompt in prompts.items()},
        },
    )
    run.reading.annotations = _annotations(record, turns, document)
    return [run]


def _turn(step: int, message: dict[str, Any]) -> Turn:
    speaker, recipient = word(first(message, "name", "role")) or "unknown", None
    kind: Kind = "tool_result" if column_key(speaker) in _TERMINALS else "message"
    if role := _ROLE.fullmatch(speaker):
        speaker, recipient = role["speaker"], role["recipient"]
        kind = "thought" if role["remark"] == "thought" else "message"
    return Turn(speaker, readable(message.get("content")), kind, recipient, source_step=step)


def _annotations(record: dict[str, Any], turns: list[Turn], document: Document) -> list[Annotation]:
    named, step = word(record.get("mistake_agent")), step_number(record.get("mistake_step"))
    if step is not None and step >= len(turns):
        document.warnings.append(f"Its “mistake_step” is {step}, past the last turn, so only the agent was kept.")
        step = None
    if not named and step is None:
        return []
    agent = next((turn.speaker for turn in turns if column_key(turn.speaker) == column_key(named)), named)
    attribution = Attribution(agent or None, step, joined(record.get("mistake_reason")).strip())
    memo = f"Mistake type: {kind}" if (kind := word(record.get("mistake_type"))) else ""
    return [Annotation("who-and-when", credit=CREDIT, attributions=[attribution], memo=memo)]


def _is_history(document: Document) -> bool:
    roles = (word(message.get("role")) for message in records(sequence(document.data)[:5]))
    return any(role.startswith("Orchestrator (") for role in roles)


def _read_history(document: Document) -> list[Run]:
    history = records(document.data)
    return [make_run([_turn(step, message) for step, message in enumerate(history)], history, "Magentic-One")]


HISTORY_FORMAT = Format(
    "magentic-one-history",
    "Magentic-One's history",
    "A list of messages with roles such as `Orchestrator (thought)`, as AgentRx has them.",
    _is_history,
    _read_history,
    one_record=True,
)
FORMAT = Format(
    "who-and-when",
    "Who&When",
    "The data set's JSON or Parquet files. Their attributions come along.",
    _detect,
    _read,
    one_record=True,
)
