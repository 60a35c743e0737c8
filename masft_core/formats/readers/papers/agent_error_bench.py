"""AgentErrorBench in its unified form: failed runs, each with the step that people found critical."""

from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import turns_of
from masft_core.formats.messages.values import dig, mapping, readable, records, whole_number, word
from masft_core.formats.readers.runs import make_run, outcome_of, turn_of_step
from masft_core.model import Annotation, Attribution, Turn

CREDIT = "The annotators of AgentErrorBench: Zhu et al., “Where LLM Agents Fail and How They can Learn From Failures”"


def _detect(document: Document) -> bool:
    annotation = mapping(dig(document.data, "metadata", "annotation"))
    return "critical_error_step" in annotation and isinstance(document.data.get("messages"), list)


def _annotations(about: dict[str, Any], turn: int | None, turns: list[Turn]) -> list[Annotation]:
    entry = mapping(dig(about, "extra", "label_entry"))
    notes = [
        f"{module}, {word(note.get('failure_type'))}: {word(note.get('reasoning'))}"
        for step in records(entry.get("step_annotations"))
        for module, note in step.items()
        if isinstance(note, dict)
    ]
    kind = word(dig(about, "annotation", "critical_error_type") or entry.get("critical_failure_module"))
    if turn is None:
        return []
    return [
        Annotation(
            "agent-error-bench",
            # Other data sets are published in this form too.
            credit=CREDIT if entry else f"The annotators of the data set “{word(about.get('dataset'))}”",
            attributions=[Attribution(turns[turn].speaker, turn, "\n".join(notes))],
            memo=f"Error type: {kind}" if kind else "",
        )
    ]


def _read(document: Document) -> list[Run]:
    messages, about = records(document.data["messages"]), mapping(document.data["metadata"])
    turns, task_id = turns_of(messages), word(about.get("task_id"))
    meta = {
        "dataset": about.get("dataset"),
        "task_id": task_id,
        "model": dig(about, "extra", "original_metadata", "model"),
    }
    task, outcome = readable(about.get("task_description")), outcome_of(about.get("reward"))
    run = make_run(turns, messages, "Chat", name=task_id, task=task, outcome=outcome, meta=meta)
    step = whole_number(about["annotation"]["critical_error_step"])
    indexes = {whole_number(message.get("step", index)): index for index, message in enumerate(messages)}
    turn = turn_of_step(turns, indexes[step]) if step is not None and step in indexes else None
    if step is not None and turn is None:
        document.warnings.append(f"Its critical step is {step}, which no message has, so the label was left out.")
    run.reading.annotations = _annotations(about, turn, turns)
    return [run]


FORMAT = Format(
    "agent-error-bench",
    "AgentErrorBench",
    "JSON with `messages` and `metadata.annotation`. The critical step comes along.",
    _detect,
    _read,
    one_record=True,
    ignored=("original_metadata",),
)
