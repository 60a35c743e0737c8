"""A tree of steps, read as a conversation."""

from dataclasses import dataclass, replace
from typing import Any

from masft_core.formats.messages import Message, Part, decode, decode_all
from masft_core.formats.messages.conversation import LOG, Call
from masft_core.formats.messages.exchanges import (
    holds_messages,
    returned_by_tool,
    system_message,
    unwrapped,
)
from masft_core.formats.messages.history import History, Moment, key_of
from masft_core.formats.messages.parts import call_part
from masft_core.formats.messages.results import as_error
from masft_core.formats.messages.values import first, is_blank, iso_time, readable
from masft_core.formats.readers.tracing.steps import Step, arranged
from masft_core.model import Turn

_SMOLAGENTS_TASK = "New task:\n"
_MESSAGE_REPR = "additional_kwargs="
_REQUEST_KEYS = ("input", "question", "query", "prompt", "task", "message", "user_input", "request")
_ANSWER_KEYS = ("output", "answer", "final_output", "result", "response")


@dataclass(slots=True)
class StepTranscript:
    turns: list[Turn]
    task: str
    model: str
    root: str
    """The name of the first agent, or else of the outermost step."""
    unrecorded: int
    """How many model calls were traced without their text."""
    cut_short: int
    """How many inputs and outputs the tracer kept only the start of."""


def read_steps(steps: list[Step]) -> StepTranscript:
    events = arranged(steps)
    ordered = [step for step, starts in events if starts]
    walk = _Walk(ordered)
    for step, starts in events:
        (walk.enter if starts else walk.leave)(step)
    models = dict.fromkeys(step.model for step in ordered if step.model and step.kind == "model")
    root = next((step.agent for step in ordered if step.kind == "agent"), "") or next(
        (step.name for step in ordered), ""
    )
    turns = walk.history.conversation.turns
    marked = (turn.text.removeprefix(_SMOLAGENTS_TASK) for turn in turns if turn.text.startswith(_SMOLAGENTS_TASK))
    cut_short = sum(step.is_input_cut + step.is_output_cut for step in ordered)
    return StepTranscript(turns, walk.task or next(marked, ""), ", ".join(models), root, walk.unrecorded, cut_short)


class _Walk:
    def __init__(self, steps: list[Step]) -> None:
        self.history = History()
        self.task = ""
        self.unrecorded = 0
        self._running: dict[Step, Call] = {}
        self._summoned_by: dict[str, Step] = {}
        self._errors: set[str] = set()
        self._noted: set[str] = set()
        self._last_agent = "assistant"
        self._outermost: dict[Step | None, Step | None] = {None: None}
        self._at_work = {step for step in steps if step.kind != "other"}
        for step in reversed(steps):
            if step.parent and step in self._at_work:
                self._at_work.add(step.parent)
        self._recounted: dict[Step | None, list[Message]] = {None: []}
        """What the nearest agent says that it replied, which is all there is if its model calls were not traced."""
        self._has_replies = any(step.reply for step in steps)
        self._speakers = {step.agent for step in steps if step.kind in ("model", "tool")}
        parts = [part for step in steps for message in step.prompt + step.reply for part in message.parts]
        self._said = {key_of(part) for part in parts}
        """What the model calls hold. The steps around them only add what is not here."""
        self._said |= {text for step in steps for message in step.reply for text in _texts(unwrapped(message.text))}
        self._said |= {text for part in parts if part.arguments for text in _texts(part.arguments)}

    def enter(self, step: Step) -> None:
        moment = self._moment(step)
        has_content = not (is_blank(step.input) and is_blank(step.output))
        self._outermost[step] = self._outermost[step.parent] or (step if has_content else None)
        recounts = step.kind == "agent" and not self._has_replies and holds_messages(output := unwrapped(step.output))
        self._recounted[step] = decode_all(output) if recounts else self._recounted[step.parent]
        if step.kind == "model":
            self._call_model(step, moment)
        elif step.kind == "tool":
            self._call_tool(step, moment)
        elif step.kind == "handoff":
            self._hand_off(step, moment)
        elif step.kind == "agent" or self._outermost[step] is step:
            self._surroundings(step, step.input, "user", replace(moment, end_time=None))
            # An agent that only hands work on can still be the one at fault, so it needs a turn.
            if step.kind == "agent" and step.agent and step.agent not in self._speakers:
                self._speakers.add(step.agent)
                self.history.note(f"{step.name}: the agent was started", moment)

    def _call_model(self, step: Step, moment: Moment) -> None:
        self._last_agent = moment.agent
        if sender := self._sender(step):
            self._summoned_by[moment.agent] = next(reversed(self._running))
            moment = self._moment(step)
        self.history.request(step.prompt, moment, sender)
        self.history.reply(step.reply, moment, step.tokens)
        if not step.reply and not step.error:
            self.unrecorded += 1
            self.history.note(f"{step.name}: the model's reply was not recorded", moment, step.tokens)

    def _call_tool(self, step: Step, moment: Moment) -> None:
        arguments = unwrapped(step.input)
        if isinstance(arguments, dict) and len(arguments) <= 2 and arguments.keys() <= {"input", "args", "kwargs"}:
            arguments = first(arguments, "input", "kwargs", "args")
        call = call_part(step.tool, arguments, step.call_id or returned_by_tool(step.output).call_id)
        self._catch_up(self._recounted[step], call, moment)
        self._running[step] = self.history.run_tool(call, moment)

    def leave(self, step: Step) -> None:
        moment = self._moment(step)
        # An error is recorded again by each step that it passes through.
        error = (
            f"Error: {step.error}" if step.error and (step.kind != "other" or step.error not in self._errors) else ""
        )
        self._errors.add(step.error)
        if call := self._running.pop(step, None):
            result = returned_by_tool(step.output)
            self._said.update(_texts(unwrapped(result.text)), [result.text.strip()])
            if step.error:
                result.text = as_error(result.text) if step.error in result.text else f"{result.text}\n{error}".lstrip()
                result.failed = True
            if call.result is None:
                self.history.answer(call, result, moment)
            return
        if step.kind == "handoff":
            return
        if step.kind != "model":
            moment = replace(moment, time=moment.end_time, end_time=None)
            self._surroundings(step, step.output, "assistant", moment)
        # Web requests and queues beside the agents fail and recover as a matter of course.
        if error and (step in self._at_work or step.input or step.output):
            self.history.note(f"{step.name}\n{error}", replace(moment, agent=step.agent or LOG))

    def _catch_up(self, replies: list[Message], call: Part, moment: Moment) -> None:
        """Shows the replies up to the one that made this call."""
        for count, message in enumerate(replies, 1):
            if any(part.kind == "tool_call" and _is_same_call(part, call) for part in message.parts):
                self.history.reply([reply for reply in replies[:count] if reply.from_model], moment)
                del replies[:count]
                return

    def _hand_off(self, step: Step, moment: Moment) -> None:
        """The model asks for it with a call, which says it all if it was recorded."""
        call, error = self.history.awaits_result(moment.agent), f"Error: {step.error}" if step.error else ""
        if not call:
            text = f"Handoff from {moment.agent} to {step.tool}\n{error}".rstrip()
            self.history.conversation.append(replace(moment.turn(recipient=step.tool), text=text))
        elif error:
            self.history.answer(call, Part("tool_result", error, failed=True), moment)

    def _moment(self, step: Step) -> Moment:
        agent = step.agent or ("assistant" if step.kind == "model" else self._last_agent)
        summons = self._running.get(self._summoned_by[agent]) if agent in self._summoned_by else None
        lead = step.works_for or (summons.turn.speaker if summons else "")
        return Moment(agent, iso_time(step.start), iso_time(step.end), works_for=lead if step.agent else None)

    def _sender(self, step: Step) -> str:
        """The agent whose running tool call set this one to work. Nesting does not always show it."""
        if not self._running:
            return ""
        call = next(reversed(self._running.values()))
        asked = next((message.text.strip() for message in reversed(step.prompt) if message.from_user), "")
        handed_over = step.agent == call.part.tool or any(text in asked for text in _texts(call.part.arguments) if text)
        return call.turn.speaker if handed_over and call.turn.speaker != step.agent else ""

    def _surroundings(self, step: Step, raw: Any, role: str, moment: Moment) -> None:
        """What goes into or comes out of a chain or an agent: mostly its state, repeated."""
        outermost = self._outermost[step] is step
        messages, value = _split_off_messages(unwrapped(raw), role, outermost or step.kind == "agent")
        found = [[message] for message in messages]
        rest = self._unseen(value, found, 0)
        messages = _each_once(found)
        if role == "user" and not self.task:
            self.task = next((message.text for message in reversed(messages) if message.from_user), "")
        for message in messages:
            # A result may be known only from the state, and needs its call to find its place.
            message.parts = [
                part for part in message.parts if key_of(part) not in self._said or (part.call_id and role != "user")
            ]
        self.history.request(messages, moment)
        if not is_blank(rest) and (outermost or any(" " in text or len(text) > 60 for text in _texts(rest))):
            self._noted.update(_texts(rest))
            title = f"{'Input' if role == 'user' else 'Output'} of {step.name}"
            self.history.note(f"{title}\n{readable(rest)}", replace(moment, agent=step.agent or LOG))

    def _unseen(self, value: Any, messages: list[list[Message]], depth: int) -> Any:
        """The text of a value that no turn shows. Each message or list of them on the way is moved to `messages`."""
        if message := decode(value):
            messages.append([message])
        elif holds_messages(value):
            messages.append(decode_all(value))
        elif isinstance(value, str):
            text = value.strip()
            seen = text in self._said or text in self._noted or text in self.history.shown
            return None if seen or _MESSAGE_REPR in text else text
        elif isinstance(value, dict) and depth < 20:
            kept = {key: self._unseen(item, messages, depth + 1) for key, item in value.items()}
            return {key: item for key, item in kept.items() if not is_blank(item)}
        elif isinstance(value, list) and depth < 20:
            return [kept for item in value if not is_blank(kept := self._unseen(item, messages, depth + 1))]
        return None


def _each_once(lists: list[list[Message]]) -> list[Message]:
    """An output may hold the request and the answer, and a history with both. The longest list knows their order."""
    keyed = [[(tuple(map(key_of, message.parts)), message) for message in messages] for messages in lists]
    home: dict[tuple[str, ...], int] = {}
    for entries in sorted(keyed, key=len, reverse=True):
        for key, _ in entries:
            home.setdefault(key, id(entries))
    kept, ids = [], set()
    for entries in keyed:
        for key, message in entries:
            if home[key] == id(entries) and not (message.id and (message.id, key) in ids):
                ids.add((message.id, key))
                kept.append(message)
    return kept


def _split_off_messages(value: Any, role: str, has_own_text: bool) -> tuple[list[Message], Any]:
    """The system prompt and, with `has_own_text`, the request or the answer that a value states; and the rest of it."""
    keys = _REQUEST_KEYS if role == "user" else _ANSWER_KEYS
    text = value if isinstance(value, str) else first(value, *keys)
    messages: list[Message] = []
    if has_own_text and isinstance(text, str) and not decode(text):
        messages = decode_all({"role": role, "content": text})
        value = {key: item for key, item in value.items() if item is not text} if isinstance(value, dict) else None
    if isinstance(value, dict) and role == "user" and isinstance(value.get("system"), str):
        messages, value = system_message(value["system"]) + messages, {**value, "system": None}
    return messages, value


def _is_same_call(one: Part, other: Part) -> bool:
    return one.call_id == other.call_id if one.call_id and other.call_id else key_of(one) == key_of(other)


def _texts(value: Any) -> list[str]:
    """Every string in a value."""
    texts, stack = [], [value]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            texts.append(item.strip())
        elif isinstance(item, dict | list):
            stack += item.values() if isinstance(item, dict) else item
    return texts
