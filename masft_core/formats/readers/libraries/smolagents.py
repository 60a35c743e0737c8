"""The memory of a smolagents agent, as steps or as the messages that it makes of them."""

import re
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Message, Part, decode_all
from masft_core.formats.messages.parts import call_part, decode_call, decode_parts, result_text
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import dig, epoch_time, first, parsed, readable, records, sequence, word
from masft_core.formats.readers.runs import facts_of, first_request, make_run

_HOLDERS = ("steps", "messages", "intermediate_steps", "memory")
_TASK, _CALLS, _OBSERVATION = "New task:\n", "Calling tools:\n", "Observation:\n"
_ERROR = re.compile(r"(?:Call id: .*\n)?Error:\n")
_FAILED_CALL = re.compile(
    r"Error (?:executing|when executing) tool '?([\w.-]+)'? with arguments (\{.*?\}): ", re.DOTALL
)
_CODE_BLOCK = re.compile(r"(?:Code:\s*)?(?:<code>(.*?)(?:</code>|\Z)|```(?:py|python)?\n(.*?)```(?:<end_code>)?)", re.S)


def _role(item: dict[str, Any]) -> str:
    return word(item.get("role")).removeprefix("MessageRole.").lower().replace("_", "-")


def _items(data: Any) -> list[dict[str, Any]]:
    found = records(sequence(first(data, *_HOLDERS) or data)[:10])
    is_step = any("model_output" in item and not item.keys().isdisjoint(("step_number", "step")) for item in found)
    is_message = any(_role(item) in ("tool-call", "tool-response") for item in found)
    return records(first(data, *_HOLDERS) or data) if is_step or is_message else []


def _as_steps(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each step is written as a reply, its calls, what was observed and an error, any of which may be missing."""
    order = ("model_output", "tool_calls", "observations", "error")
    steps: list[dict[str, Any]] = []
    for message in messages:
        role, text = _role(message), result_text(message.get("content"))
        key: str = "message"
        value: Any = message
        if role == "assistant":
            key, value = "model_output", text
        elif role == "tool-call":
            key, value = "tool_calls", parsed(text.removeprefix(_CALLS))
        elif role == "tool-response":
            error = _ERROR.match(text)
            key, value = ("error", text[error.end() :]) if error else ("observations", text.removeprefix(_OBSERVATION))
        if key == "message" or not steps or not steps[-1].keys() <= set(order[: order.index(key)]):
            steps.append({})
        steps[-1][key] = value
    return steps


def _without_code(reply: str, calls: list[Part]) -> str:
    """A code agent's call is the code in its reply, which is shown once, as the call."""
    code = "\n".join(call.arguments for call in calls if isinstance(call.arguments, str))
    return _CODE_BLOCK.sub(lambda block: "" if word(block[1] or block[2]) in code else block[0], reply).strip()


def _action(step: dict[str, Any]) -> list[Part]:
    error = readable(dig(step, "error", "message") or step.get("error"))
    listed = step.get("tool_calls") or dig(step, "model_output_message", "tool_calls")
    calls = [call_part("tool", listed)] if isinstance(listed, str) else list(map(decode_call, records(listed)))
    if not calls and (failed := _FAILED_CALL.match(error)):  # a call that raised is recorded only by its error
        calls = [call_part(failed[1], failed[2])]
    reply = result_text(step.get("model_output"))
    parts = decode_parts(_without_code(reply, calls) if calls else reply) + calls
    observed = readable(first(step, "observations", "action_output"))
    if step.get("observations_images"):
        observed = f"{observed}\n[image]".lstrip()
    if calls and (observed or error):
        text = f"{observed}\nError: {error}".lstrip() if error else observed
        parts.append(Part("tool_result", text, calls[0].tool, calls[0].call_id, failed=bool(error) or None))
        return parts
    if error:
        parts.append(Part("log", f"Error: {error}"))
    return parts + decode_parts(observed)


def _said(step: dict[str, Any]) -> list[Message]:
    if "message" in step:
        return decode_all(step["message"])
    if "task" in step:
        return decode_all({"role": "user", "content": step["task"]})
    if "system_prompt" in step:
        return decode_all({"role": "system", "content": step["system_prompt"]})
    plan = [Part("thought", readable(step[key])) for key in ("facts", "plan") if step.get(key)]
    time = epoch_time(dig(step, "timing", "start_time") or step.get("start_time"), "s")
    parts = plan or _action(step) or decode_parts(readable(step.get("output")))
    return [Message("assistant", parts, time=time, tokens=tokens_of(step))] if parts else []


def _read(document: Document) -> list[Run]:
    items, conversation = _items(document.data), Conversation()
    for number, step in enumerate(_as_steps(items) if "role" in items[0] else items):
        for message in _said(step):
            conversation.add(message, step=number)
    turns, facts = conversation.turns, facts_of(document.data)
    facts["task"] = facts["task"] or first_request(turns).removeprefix(_TASK)
    sent = next((records(item["model_input_messages"]) for item in items if item.get("model_input_messages")), [])
    facts["reference"]["System prompt"] = next(
        (result_text(m.get("content")) for m in sent if _role(m) == "system"), ""
    )
    return [make_run(turns, items, "smolagents", **facts)]


FORMAT = Format(
    "smolagents",
    "smolagents",
    "`memory.get_full_steps()`, a `RunResult`, or the messages of `write_memory_to_messages()`, as JSON.",
    lambda document: bool(_items(document.data)),
    _read,
    one_record=True,
    ignored=("model_input_messages", "model_output_message", "model_output", "observations_images", "raw"),
)
