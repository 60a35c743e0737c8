"""Trajectories of SWE-agent and mini-swe-agent."""

import re
from pathlib import PurePosixPath
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part, decode_all
from masft_core.formats.messages.values import dig, first, mapping, parsed, readable, records, sequence, word
from masft_core.formats.messages.written_calls import with_written_calls
from masft_core.formats.readers.runs import first_request, graded, head, make_run, named_apart
from masft_core.model import Turn

_ISSUE_MARKS = (("<pr_description>", "</pr_description>"), ("ISSUE:\n", "\nINSTRUCTIONS:"))
_INSTANCE = re.compile(r"[\w.-]+__[\w.-]+-\d+")
_OWN_COMMAND = re.compile(
    r"(?:str_replace_editor|open|goto|scroll_(?:up|down)|create|edit|insert|search_(?:dir|file)|find_file|filemap|submit)"
    r"(?=\s|$)"
)
"""SWE-agent's tools are typed like commands of the shell."""
_FENCED_COMMAND = re.compile(r"^```(?:bash|mswea_bash_command)[ \t]*\n", re.MULTILINE)


def _is_trajectory(record: dict[str, Any]) -> bool:
    history, steps = (records(sequence(record.get(key))[:3]) for key in ("history", "trajectory"))
    if any(step.keys() >= {"action", "observation", "thought"} for step in steps):
        return True
    return any(
        "role" in entry and ("message_type" in entry or entry.get("agent") in ("main", "primary")) for entry in history
    )


def _is_mini(record: dict[str, Any]) -> bool:
    marked = word(record.get("trajectory_format")).startswith("mini-swe") or "exit_status" in mapping(
        record.get("info")
    )
    return marked and isinstance(record.get("messages"), list)


def _attempts(record: dict[str, Any]) -> list[dict[str, Any]]:
    return records(record.get("attempts")) or [record]


def _command(text: str) -> Part:
    own = _OWN_COMMAND.match(text.strip())
    return Part("tool_call", text.strip(), own[0] if own else "bash", arguments=text.strip())


def _split_reply(message: Message, entry: dict[str, Any]) -> list[Part]:
    """Without function calling, the call is written in tags, or is a fenced block at the end of the reply."""
    parts = with_written_calls(message.parts)
    if any(part.kind == "tool_call" for part in parts):
        return parts
    thoughts = [part for part in message.parts if part.kind == "thought"]
    text, action = message.text, readable(entry.get("action")).strip()
    if not action and len(fences := list(_FENCED_COMMAND.finditer(text))) == 1:
        action = text[fences[0].end() :].partition("\n```")[0].strip()
    if not action:
        return message.parts
    before, fence, block = text.rstrip().removesuffix("```").rpartition("```")
    if fence and block.partition("\n")[2].strip() == action:
        text = before.strip()
    return [*thoughts, *([Part("message", text)] if text else []), _command(action)]


def _history(record: dict[str, Any]) -> list[dict[str, Any]]:
    history = records(first(record, "history", "messages"))
    steps = records(record.get("trajectory"))
    replies = [entry for entry in history if entry.get("role") == "assistant" and not entry.get("is_demo")]
    done = [
        number for number, step in enumerate(steps, 1) if replies and step.get("action") == replies[-1].get("action")
    ]
    if history and not done:
        return history
    # The history is what the model was last sent, so it stops short of the last result, or of the last step.
    if history and history[-1] is replies[-1]:
        history.append({"role": "tool", "content": steps[done[-1] - 1].get("observation")})
    for step in steps[done[-1] if done else 0 :]:
        reply = {"role": "assistant", "content": first(step, "response", "thought"), "action": step.get("action")}
        if reply["action"] == "submit" and any(entry.get("tool_calls") for entry in replies):
            reply["tool_calls"] = [{"name": "submit", "arguments": {}}]
        history += [reply, {"role": "tool", "content": step.get("observation")}]
    return history


def _turns(record: dict[str, Any]) -> list[Turn]:
    conversation = Conversation()
    commanded = False
    for step, entry in enumerate(_history(record)):
        for message in decode_all(entry):
            agent = word(entry.get("agent"))
            message.name = agent if message.from_model and agent not in ("main", "primary") else ""
            if entry.get("is_demo"):
                message.parts = [Part("log", f"Demonstration from another task\n{part.text}") for part in message.parts]
            elif message.from_model:
                message.parts = _split_reply(message, entry)
            elif message.from_user and commanded:
                message.parts = [Part("tool_result", message.text)]
            if message.role == "exit" and not message.parts:
                message.parts = [Part("message", word(dig(entry, "extra", "exit_status")))]
            commanded = any(part.kind == "tool_call" and not part.call_id for part in message.parts)
            conversation.add(message, step=step)
    return conversation.turns


def _issue(request: str) -> str:
    """The issue, out of the instructions around it."""
    for opening, closing in _ISSUE_MARKS:
        issue, closed, _ = request.partition(opening)[2].partition(closing)
        if closed:
            return issue.strip().removeprefix("Consider the following PR description:")
    return request.partition("\n\nYou can execute bash commands")[0].removeprefix("Please solve this issue:")


def _run(document: Document, record: dict[str, Any], system: str) -> Run:
    turns, info = _turns(record), mapping(record.get("info"))
    config = parsed(record.get("replay_config")) or info.get("config")
    in_name = _INSTANCE.fullmatch(PurePosixPath(document.path).name.partition(".traj")[0][:200])
    task_id = word(record.get("instance_id") or (in_name[0] if in_name else dig(config, "problem_statement", "id")))
    meta = {
        "task_id": task_id,
        "model": dig(config, "model", "model_name") or dig(config, "agent", "model", "name"),
        "exit_status": info.get("exit_status"),
    }
    outcome, reference = graded({**info, **record})
    payload = first(record, "history", "messages", "trajectory")
    task = _issue(first_request(turns))
    return make_run(turns, payload, system, name=task_id, task=task, outcome=outcome, meta=meta, reference=reference)


def _read(document: Document, system: str) -> list[Run]:
    attempts = [attempt for record in records(document.data) for attempt in _attempts(record)]
    return named_apart(document, (_run(document, attempt, system) for attempt in attempts))


FORMAT = Format(
    "swe-agent",
    "SWE-agent",
    "A `.traj` file.",
    lambda document: any(_is_trajectory(_attempts(record)[0]) for record in head(document)),
    lambda document: _read(document, "SWE-agent"),
    ignored=("replay_config", "trajectory.messages", "trajectory.query"),
)
MINI_FORMAT = Format(
    "mini-swe-agent",
    "mini-swe-agent",
    "A `.traj.json` file.",
    lambda document: any(map(_is_mini, head(document))),
    lambda document: _read(document, "mini-swe-agent"),
    ignored=("info.config", "info.patch_repair"),
)
