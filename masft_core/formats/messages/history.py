"""One conversation out of model calls that each resend what came before."""

import json
import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, replace

from masft_core.formats.messages.conversation import LOG, TOOL, Call, Conversation
from masft_core.formats.messages.dialects import Message
from masft_core.formats.messages.parts import Part
from masft_core.formats.structure.drafts import Draft, Tokens

_SHORTEST_ECHO = 20
_OPENING = 100
_CALL_ECHOES = ("Calling tools:", "Called Tool:")
_NOT_A_WORD = re.compile(r"\\[nrt]|\\u[0-9a-f]{4}|[\W_]")


@dataclass(frozen=True, slots=True)
class Moment:
    """Whose model call it is, and when."""

    agent: str
    time: str | None = None
    end_time: str | None = None
    step: int | None = None
    works_for: str | None = None

    def turn(self, speaker: str = "", recipient: str | None = None) -> Draft:
        turn = Draft(speaker or self.agent, "", "message", recipient, self.time, self.end_time, self.step)
        turn.works_for = self.works_for if turn.speaker == self.agent else None
        return turn


def key_of(part: Part) -> str:
    """Leaves out the role, because one agent's reply reaches the next as a user's message."""
    if part.kind == "tool_call":
        return f"\0{part.tool}\0{json.dumps(part.arguments or None, sort_keys=True, default=str)}"
    return part.text.strip()


@dataclass(slots=True)
class _ResentCalls:
    """The calls that one request has repeated so far."""

    waiting: dict[int, Call] = field(default_factory=dict)
    """Those that await a result at this point of the request, by their slot."""
    by_id: dict[str, Call] = field(default_factory=dict)
    recalled: set[int] = field(default_factory=set)

    def add(self, call: Call, call_id: str) -> None:
        self.recalled.add(call.slot)
        self.waiting[call.slot] = call
        if call_id:
            self.by_id[call_id] = call


class History:
    """Every reply is shown. Of a request, only what it holds more often than has been shown so far is new."""

    def __init__(self) -> None:
        self.conversation = Conversation()
        self.shown: Counter[str] = Counter()
        self._calls: dict[str, list[Call]] = defaultdict(list)
        self._call_ids: dict[tuple[str, str], Call] = {}
        self._unrun: dict[str, deque[Call]] = defaultdict(deque)
        self._last_call: dict[str, Call] = {}
        self._run: set[int] = set()
        self._compared: set[tuple[int, str]] = set()
        self._replies: set[str] = set()
        self._openings: set[str] = set()
        self._last_reply: dict[str, str] = {}
        self._last_request: dict[str, str] = {}
        self._first_request: dict[str, str] = {}
        self._followed: set[tuple[str, str]] = set()

    def reply(self, messages: list[Message], moment: Moment, tokens: Tokens | None = None) -> None:
        tokens = tokens or next((message.tokens for message in messages if message.tokens), None)
        for message in messages:
            for part in message.parts or [Part("message", "")]:
                self._show(part, replace(moment.turn(message.name), tokens=tokens))
                tokens = None
                self._replies.add(key_of(part))
            self._last_reply[moment.agent] = message.text.strip()
            self._openings.add(message.text.strip()[:_OPENING])

    def request(self, messages: list[Message], moment: Moment, sender: str = "") -> None:
        """`sender` is the agent that speaks as the user, if one handed this work over."""
        moment = replace(moment, end_time=None)
        entries = [(message, part, key_of(part)) for message in messages for part in message.parts]
        left = Counter(key for _, part, key in entries if part.kind != "tool_result")
        opening = next((key for message, part, key in entries if message.from_user and part.kind == "message"), "")
        trimmed = bool(opening) and self._first_request.setdefault(moment.agent, opening) not in left
        counts: Counter[str] = Counter()
        resent = _ResentCalls()
        previous = ""
        for message, part, key in entries:
            if part.kind == "tool_result":
                counts[f"\1{key}"] += 1
                self._recall_result(part, self._answered_call(part, resent), counts[f"\1{key}"], moment)
                continue
            if part.kind == "tool_call":
                call = self._recall_call(part, key, left[key], resent.recalled)
                resent.add(call or self._show_call(part, moment.turn(message.name)), part.call_id)
                left[key] -= 1
                continue
            resent.waiting.clear()
            if message.is_cut and any(text.startswith(key) for text in self.shown):
                continue
            counts[key] += 1
            # Once old messages are cut off, counts no longer tell a repeat, but what it answers does.
            said_again = trimmed and key not in self._replies and (previous, key) not in self._followed
            if counts[key] > self.shown[key] or (said_again and previous and message is messages[-1]):
                self._show_new(message, part, moment, sender)
            self._followed.add((previous, key))
            previous = key if message.from_model else previous

    def _answered_call(self, result: Part, resent: _ResentCalls) -> Call | None:
        call = resent.by_id.get(result.call_id) or self._call_ids.get((result.call_id, ""))
        call = call or next(iter(resent.waiting.values()), None)
        if call:
            resent.waiting.pop(call.slot, None)
        return call

    def run_tool(self, part: Part, moment: Moment) -> Call:
        """The call that a tool's execution carries out. It is shown now if no reply held it."""
        key = key_of(part)
        call = self._next_unrun(f"\2{part.call_id}") or self._next_unrun(key)
        if call is None:  # if clocks disagree, a later request has given its result already
            same = self._call_ids.get((part.call_id, part.tool)) or next(reversed(self._calls[key]), None)
            call = same if same and same.slot not in self._run else self._next_unrun(part.tool)
        call = call or self._show_call(part, replace(moment, end_time=None).turn())
        self._run.add(call.slot)
        return call

    def _next_unrun(self, name: str) -> Call | None:
        queue = self._unrun[name]
        while queue and (queue[0].result or queue[0].slot in self._run):
            queue.popleft()
        return queue[0] if queue else None

    def awaits_result(self, agent: str) -> Call | None:
        """The agent's latest call, if nothing has carried it out or answered it."""
        call = self._last_call.get(agent)
        return call if call and not call.result and call.slot not in self._run else None

    def answer(self, call: Call | None, result: Part, moment: Moment) -> None:
        self.shown[f"\1{key_of(result)}"] += 1
        turn = replace(moment.turn(TOOL), text=result.text, kind="tool_result", failed=result.failed)
        self.conversation.answer(call, turn)

    def note(self, text: str, moment: Moment, tokens: Tokens | None = None) -> None:
        self.conversation.append(replace(moment.turn(), text=text, kind="log", tokens=tokens))

    def _show(self, part: Part, turn: Draft) -> None:
        if part.kind == "tool_call":
            self._show_call(part, turn)
        else:
            self.shown[f"\1{key_of(part)}" if part.kind == "tool_result" else key_of(part)] += 1
            self.conversation.add_part(part, turn)

    def _show_call(self, part: Part, turn: Draft) -> Call:
        call, key = self.conversation.call(part, turn), key_of(part)
        self._last_call[turn.speaker] = call
        self._calls[key].append(call)
        self._unrun[key].append(call)
        self._unrun[part.tool].append(call)
        if part.call_id:
            self._unrun[f"\2{part.call_id}"].append(call)
            self._call_ids[part.call_id, ""] = self._call_ids[part.call_id, part.tool] = call
        return call

    def _recall_call(self, part: Part, key: str, from_end: int, recalled: set[int]) -> Call | None:
        """Ids can be missing, reused or rewritten. Equal calls match from the end, as histories lose their start."""
        same = self._calls[key]
        by_id = self._call_ids.get((part.call_id, part.tool))
        by_text = same[-from_end] if from_end <= len(same) else None
        if by_text and by_id and by_text.part.call_id == part.call_id:
            by_id = by_text
        elif by_id and same and key_of(by_id.part) != key:
            by_id = None
        return next((call for call in (by_id, by_text) if call and call.slot not in recalled), None)

    def _recall_result(self, part: Part, call: Call | None, count: int, moment: Moment) -> None:
        if call is None:
            if count > self.shown[f"\1{key_of(part)}"]:
                self._show(part, moment.turn())
        elif call.result is None:
            self.answer(call, part, moment)
        elif not call.result.text.strip():
            call.result.text = part.text
        elif part.text != call.result.text and (call.slot, part.text) not in self._compared:
            self._compared.add((call.slot, part.text))
            if not _words(part.text) <= _words(call.result.text):
                text = f"The result of {call.part.tool}, as the model was given it:\n{part.text}"
                self.note(text, replace(moment, agent=LOG))

    def _call_made_by(self, message: Message) -> Call | None:
        """The message's first call, if it has been shown."""
        made = next((part for part in message.parts if part.kind == "tool_call"), None)
        call = self._call_ids.get((made.call_id, made.tool)) if made else None
        return call if call and made and key_of(call.part) == key_of(made) else None

    def _show_new(self, message: Message, part: Part, moment: Moment, sender: str) -> None:
        key, reply = key_of(part), self._last_reply.get(moment.agent, "")
        self.shown[key] += 1
        if part.kind == "thought" and (call := self._call_made_by(message)):
            # Some tracers record reasoning only where the next request repeats it.
            self.conversation.put_before(call, Draft(call.turn.speaker, part.text, "thought", time=call.turn.time))
            return
        before, echoed, after = key.partition(reply) if len(reply) >= _SHORTEST_ECHO else (key, "", "")
        if part.kind == "message" and moment.agent in self._last_reply:
            # A ReAct loop sends what the tool said as text: alone, after the reply, or after the prompt and the reply.
            appended = echoed and before.strip() in ("", self._last_request.get(moment.agent))
            if (observation := after.strip() if appended else key).startswith(("Observation:", "OBSERVATION:")):
                part = Part("tool_result", observation)
            elif message.from_model and (echoed or key[:_OPENING] in self._openings or key.startswith(_CALL_ECHOES)):
                part = Part("log", part.text)
        if message.from_user:
            self._last_request[moment.agent] = key
        if part.kind == "tool_result":
            turn = moment.turn(TOOL, moment.agent)
        elif message.from_model:
            turn = moment.turn(message.name)
        else:
            speaker = message.name or (sender if message.from_user else "") or message.role
            turn = moment.turn(speaker, None if moment.agent in (speaker, "assistant") else moment.agent)
        self.conversation.add_part(part, turn)


def _words(text: str) -> set[str]:
    """What survives when a result is escaped or laid out anew."""
    return set(_NOT_A_WORD.sub(" ", text).lower().split()) - {"none", "null", "type", "text", "content", "result"}
