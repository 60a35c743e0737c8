"""Results of τ-bench and τ²-bench."""

from collections.abc import Iterator
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import turns_of
from masft_core.formats.messages.conversation import LOG
from masft_core.formats.messages.values import dig, first, mapping, readable, records, sequence, word
from masft_core.formats.readers.runs import expected_actions, head, make_run, named_apart, outcome_of
from masft_core.formats.structure.expected import ACTIONS_TITLE, NO_ACTIONS, OUTPUTS_TITLE
from masft_core.model import Turn


def _is_result(record: dict[str, Any]) -> bool:
    if "task_id" in record and isinstance(record.get("traj"), list):
        return True
    simulations = records(sequence(record.get("simulations"))[:1]) or [record]
    return simulations[0].keys() >= {"task_id", "messages", "termination_reason"}


def _with_call_id(message: dict[str, Any]) -> dict[str, Any]:
    """In τ²-bench a result's own id is that of its call."""
    return {"tool_call_id": message.get("id"), **message} if message.get("role") == "tool" else message


def _run(result: dict[str, Any], task: dict[str, Any], setup: Any) -> Run:
    messages = first(result, "traj", "messages")
    turns = turns_of([_with_call_id(message) for message in records(messages)])
    if error := dig(result, "info", "error"):
        turns.append(
            Turn(LOG, f"Error: {readable(error)}\n{readable(dig(result, 'info', 'traceback'))}".strip(), "log")
        )
    domain, number, trial = (
        word(dig(setup, "environment_info", "domain_name")),
        word(result.get("task_id")),
        word(result.get("trial")),
    )
    if not domain and turns:  # τ-bench names its domain only in the policy's title
        domain = next((name for name in ("retail", "airline") if name in turns[0].text[:40].lower()), "")
    meta = {
        "task_id": f"{domain}/{number}".lstrip("/"),
        "trial": trial,
        "domain": domain,
        "model": dig(setup, "agent_info", "llm"),
        "termination_reason": result.get("termination_reason"),
    }
    brief = task.get("instruction") or dig(task, "user_scenario", "instructions")
    actions = task.get("actions", dig(task, "evaluation_criteria", "actions"))
    reference = {
        ACTIONS_TITLE: NO_ACTIONS if actions == [] else actions,
        OUTPUTS_TITLE: task.get("outputs") or dig(task, "evaluation_criteria", "communicate_info"),
        "Expected behaviour": dig(task, "evaluation_criteria", "nl_assertions"),
        # τ²-bench keeps the agent's prompt out of the messages.
        "Policy": result.get("policy") or dig(setup, "environment_info", "policy"),
    }
    run = make_run(
        turns,
        [result.get("task_id"), result.get("trial"), messages],
        "tau-bench",
        name=f"{domain} task {number}{f' trial {trial}' if trial else ''}".strip(),
        task=readable({key: value for key, value in brief.items() if value} if isinstance(brief, dict) else brief),
        outcome=outcome_of(result.get("reward", dig(result, "reward_info", "reward"))),
        meta=meta,
        reference=reference,
    )
    run.reading.expected = expected_actions(actions)
    return run


def _runs(document: Document) -> Iterator[Run]:
    for record in records(document.data):
        tasks = {word(task.get("id")): task for task in records(record.get("tasks"))}
        for result in records(record.get("simulations")) or [record]:
            task = tasks.get(word(result.get("task_id"))) or mapping(dig(result, "info", "task"))
            yield _run(result, task, record.get("info"))


FORMAT = Format(
    "tau-bench",
    "τ-bench",
    "A results file of τ-bench or τ²-bench. Each task and trial is a trace.",
    lambda document: any(map(_is_result, head(document))),
    lambda document: named_apart(document, _runs(document)),
)
