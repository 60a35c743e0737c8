"""The history of a browser-use agent, as `save_to_file()` writes it."""

import re
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part
from masft_core.formats.messages.parts import call_part, decode_result
from masft_core.formats.messages.values import dig, epoch_time, first, mapping, readable, records, sequence, word
from masft_core.formats.readers.runs import facts_of, make_run, outcome_of

_REQUEST = re.compile(r"<user_request>\s*((?:(?!<user_request>).)*?)\s*</user_request>", re.DOTALL)


def _steps(data: Any) -> list[Any]:
    found = sequence(dig(data, "history", "history") or first(data, "history") or data)
    return found if found and {"result", "state"} <= mapping(found[0]).keys() and _has_output(found[0]) else []


def _has_output(step: dict[str, Any]) -> bool:
    """A step in which the model failed has no output, and some ways to save it leave out what is null."""
    return "model_output" in step or "tabs" in mapping(step["state"])


def _thoughts(output: dict[str, Any]) -> list[Part]:
    """Early versions have these fields under `current_state`."""
    fields = {**mapping(output.get("current_state")), **output}
    stated = {
        key.replace("_", " ").capitalize(): fields[key] for key in fields if key not in ("action", "current_state")
    }
    text = readable({title: value for title, value in stated.items() if value} or None)
    return [Part("thought", text)] if text else []


def _result(result: dict[str, Any], call_id: str) -> Part:
    texts = dict.fromkeys(readable(result.get(key)) for key in ("extracted_content", "long_term_memory"))
    # Whether the agent says that it succeeded is the run's outcome, and no failure of its last call.
    error = result.get("error") or (result.get("success") is False and not result.get("is_done"))
    return decode_result({"content": "\n\n".join(filter(None, texts)), "error": error, "call_id": call_id})


def _parts(step: dict[str, Any], number: int) -> list[Part]:
    """Results follow the actions in order. They stop early if an action fails or changes the page."""
    output, results = mapping(step.get("model_output")), records(step.get("result"))
    actions = [pair for action in records(output.get("action")) for pair in action.items() if pair[1] is not None]
    parts = _thoughts(output)
    for index, (tool, arguments) in enumerate(actions):
        parts.append(call_part(tool, arguments, f"{number}.{index}"))
        parts += [_result(result, f"{number}.{index}") for result in results[index : index + 1]]
    return parts + [Part("log", text) for result in results[len(actions) :] if (text := _result(result, "").text)]


def _read(document: Document) -> list[Run]:
    steps, conversation = records(_steps(document.data)), Conversation()
    for number, step in enumerate(steps):
        time = epoch_time(dig(step, "metadata", "step_start_time"), "s")
        page = " ".join(filter(None, (word(dig(step, "state", key)) for key in ("url", "title"))))
        if seen := f"{page}\n{readable(step.get('state_message'))}".strip():
            conversation.note(f"Page: {seen}", time, number)
        read = dig(step, "metadata", "input_tokens")
        tokens = (read, None) if isinstance(read, int) and 0 < read < 10**9 else None
        conversation.add(Message("assistant", _parts(step, number), time=time, tokens=tokens), step=number)
    facts, last = facts_of(document.data), mapping(next(reversed(records(steps[-1].get("result"))), None))
    requests = (_REQUEST.search(readable(step.get("state_message"))) for step in steps)
    facts["task"] = facts["task"] or next((request[1] for request in requests if request), "")
    if facts["outcome"] == "unknown" and last.get("is_done"):
        facts["outcome"] = outcome_of(mapping(last.get("judgement")).get("verdict", last.get("success")))
    facts["reference"]["The judge's verdict"] = last.get("judgement")
    return [make_run(conversation.turns, steps, "browser-use", **facts)]


FORMAT = Format(
    "browser-use",
    "browser-use",
    "What `save_history()` or `save_to_file()` writes.",
    lambda document: bool(_steps(document.data)),
    _read,
    one_record=True,
    ignored=("state.tabs", "interacted_element", "result.metadata", "images"),
)
