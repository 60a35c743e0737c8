"""Messages in, turns out, with each tool result beside its call."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from masft_core.formats.messages.dialects import Message, decode_all
from masft_core.formats.messages.parts import Part
from masft_core.model import Turn

LOG = "log"
"""The speaker of a note that no agent made."""
TOOL = "tool"
"""The speaker of every tool result. The call before it names the tool, so tools do not count as agents."""


@dataclass(slots=True)
class Call:
    part: Part
    turn: Turn
    place: int
    result: Turn | None = None


@dataclass(slots=True)
class Conversation:
    _places: list[list[Turn]] = field(default_factory=list)
    _batch_start: int = 0
    """Where the latest unbroken row of one agent's calls begins."""
    _caller: str = ""
    _by_id: dict[str, deque[Call]] = field(default_factory=lambda: defaultdict(deque))
    _by_tool: dict[str, deque[Call]] = field(default_factory=lambda: defaultdict(deque))

    @property
    def turns(self) -> list[Turn]:
        return [turn for place in self._places for turn in place]

    def add(self, message: Message, agent: str = "", step: int | None = None) -> None:
        """`agent` is who a model's message is from, if it does not say so itself."""
        speaker = message.name or (agent if message.from_model else "") or message.role
        # An empty reply is something a reviewer should see.
        for part in message.parts or [Part("message", "")]:
            self.add_part(part, Turn(speaker, "", time=message.time, source_step=step))

    def add_part(self, part: Part, turn: Turn) -> None:
        """`turn` says who and when."""
        turn.text, turn.kind = part.text, part.kind
        if part.kind == "tool_call":
            self.call(part, turn)
        elif part.kind == "tool_result":
            turn.speaker = TOOL
            self.answer(self.waiting(part.call_id, part.tool), turn)
        else:
            self.append(turn)

    def call(self, part: Part, turn: Turn) -> Call:
        turn.text, turn.kind = part.text, "tool_call"
        turn.recipient = part.tool
        if self._caller != turn.speaker:
            self._batch_start, self._caller = len(self._places), turn.speaker
        call = Call(part, turn, len(self._places))
        self._places.append([turn])
        for queue in (self._by_id[part.call_id], self._by_tool[part.tool], self._by_tool[""]):
            queue.append(call)
        return call

    def append(self, turn: Turn) -> None:
        self._places.append([turn])
        if turn.kind != "log":
            self._batch_start = len(self._places)

    def answer(self, call: Call | None, turn: Turn) -> None:
        """A result moves up past parallel calls, but never past anything said meanwhile."""
        if call:
            call.result, turn.recipient = turn, call.turn.speaker
        if call and call.place >= self._batch_start:
            self._places[call.place].append(turn)
        else:
            self._places.append([turn])

    def waiting(self, call_id: str, tool: str) -> Call | None:
        """The unanswered call that a result belongs to. Ids can recur, and some sources have none."""
        if call_id and (call := self._next(self._by_id[call_id])):
            return call
        call = self._next(self._by_tool[tool])
        return None if call and call_id and call.part.call_id and not tool else call

    def _next(self, queue: deque[Call]) -> Call | None:
        # A call that was passed over gives way to a later one.
        while queue and (queue[0].result or (queue[0].place < self._batch_start <= queue[-1].place)):
            queue.popleft()
        return queue[0] if queue else None


def turns_of(messages: Any, agent: str = "", preamble: Iterable[Message] = ()) -> list[Turn]:
    """The turns of a list of messages, each with its message's place in the list as its step."""
    conversation = Conversation()
    for message in preamble:
        conversation.add(message)
    for step, item in enumerate(messages if isinstance(messages, list) else [messages]):
        for message in decode_all([item]):
            conversation.add(message, agent, step)
    return conversation.turns
