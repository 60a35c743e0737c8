"""Messages in, turns out, with each tool result beside its call."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from masft_core.formats.messages.dialects import Message, decode_all
from masft_core.formats.messages.parts import Part, arguments_text
from masft_core.formats.messages.results import failure_in, unescaped
from masft_core.formats.messages.values import dig, parsed, word
from masft_core.formats.messages.written_calls import with_written_calls, written_results
from masft_core.formats.structure.drafts import Draft, Tokens
from masft_core.model import Turn

LOG = "log"
"""The speaker of a note that no agent made."""
TOOL = "tool"
"""The speaker of every tool result. The call before it names the tool, so tools do not count as agents."""

REWOUND = "The conversation was rewound here. The branch above was abandoned."

_REPLY_KINDS = ("message", "thought", "tool_call")
_HANDOFF = re.compile(r"""\{["']assistant["']: ?["'][^\n]{1,200}["']\}""")
"""What OpenAI's Agents SDK answers a hand-off with."""
_MAY_SAY_FAILED = re.compile(r"""["'](?:error|success|status|exit_code|returncode)["']""")


@dataclass(slots=True)
class Call:
    part: Part
    turn: Draft
    slot: int
    """Its index among the slots of the conversation."""

    @property
    def result(self) -> Turn | None:
        return self.turn.result


@dataclass(slots=True)
class Conversation:
    _slots: list[list[Turn]] = field(default_factory=list)
    """Each holds a turn, and after a call its result."""
    _batch_start: int = 0
    """Where the latest unbroken row of one agent's calls begins."""
    _caller: str = ""
    _handed_to: str = ""
    """The agent that took over last, whose messages do not name it."""
    _by_id: dict[str, deque[Call]] = field(default_factory=lambda: defaultdict(deque))
    _by_tool: dict[str, deque[Call]] = field(default_factory=lambda: defaultdict(deque))
    _abandoned_from: dict[int, int] = field(default_factory=dict)
    """The first slot of each abandoned branch, by the slot after its last."""

    @property
    def position(self) -> int:
        """Where the next turn goes, for `rewind`."""
        return len(self._slots)

    def rewind(self, position: int, time: str | None = None) -> None:
        """Marks all that was added since that position as an abandoned branch. It still happened, so it stays."""
        if position < self.position:
            self._abandoned_from[self.position] = position
            self._batch_start, self._caller = self.position, ""
            self.note(REWOUND, time)

    def _mark_abandoned(self) -> None:
        marked_from = self.position
        for end, start in reversed(self._abandoned_from.items()):
            for turn in (turn for slot in self._slots[start : min(end, marked_from)] for turn in slot):
                if isinstance(turn, Draft):
                    turn.abandoned = True
            marked_from = min(start, marked_from)

    @property
    def turns(self) -> list[Turn]:
        self._mark_abandoned()
        turns = [turn for slot in self._slots for turn in slot]
        for turn in turns:
            if isinstance(turn, Draft) and turn.kind == "tool_result":
                if turn.failed is None and turn.text.startswith("{") and _MAY_SAY_FAILED.search(turn.text):
                    turn.failed = failure_in(parsed(turn.text))
                turn.text = unescaped(turn.text)
        return turns

    def add(self, message: Message, agent: str = "", step: int | None = None, works_for: str | None = None) -> None:
        """`agent` is who a model's message is from, if it does not say so itself."""
        speaker = message.name or ((agent or self._handed_to) if message.from_model else "") or message.role
        tokens = message.tokens
        # An empty reply is something a reviewer should see.
        for part in message.parts or [Part("message", "")]:
            turn = Draft(speaker, "", time=message.time, source_step=step, tokens=tokens)
            turn.works_for, tokens = works_for if message.from_model else None, None
            self.add_part(part, turn)

    def add_part(self, part: Part, turn: Draft) -> None:
        """`turn` says who and when."""
        turn.text, turn.kind = part.text, part.kind
        if part.kind == "tool_call":
            self.call(part, turn)
        elif part.kind == "tool_result":
            turn.speaker, turn.failed, turn.works_for = TOOL, part.failed, None
            self.answer(self.waiting(part.call_id, part.tool), turn)
            if _HANDOFF.fullmatch(part.text):
                self._handed_to = word(dig(parsed(part.text), "assistant"))
        else:
            self.append(turn)

    def count(self, tokens: Tokens | None) -> None:
        """Tokens that a source reports after the replies that took them. They go to the agent's latest turn."""
        said = (turn for slot in reversed(self._slots) for turn in slot[:1] if turn.kind in _REPLY_KINDS)
        if tokens and isinstance(turn := next(said, None), Draft):
            turn.tokens = tokens

    def note(self, text: str, time: str | None = None, step: int | None = None) -> None:
        self.append(Draft(LOG, text, "log", time=time, source_step=step))

    def call(self, part: Part, turn: Draft) -> Call:
        turn.text, turn.kind = part.text, "tool_call"
        turn.recipient, turn.tool, turn.arguments = part.tool, part.tool, arguments_text(part.arguments)
        if self._caller != turn.speaker:
            self._batch_start, self._caller = len(self._slots), turn.speaker
        call = Call(part, turn, len(self._slots))
        self._slots.append([turn])
        for queue in (self._by_id[part.call_id], self._by_tool[part.tool], self._by_tool[""]):
            queue.append(call)
        return call

    def put_before(self, call: Call, turn: Turn) -> None:
        self._slots[call.slot].insert(0, turn)

    def append(self, turn: Turn) -> None:
        self._slots.append([turn])
        if turn.kind not in ("log", "system"):
            self._batch_start = len(self._slots)

    def answer(self, call: Call | None, turn: Turn) -> None:
        """A result moves up past parallel calls, but never past anything said meanwhile."""
        if call:
            call.turn.result, turn.recipient = turn, call.turn.speaker
        if call and call.slot >= self._batch_start:
            self._slots[call.slot].append(turn)
        else:
            self._slots.append([turn])

    def waiting(self, call_id: str, tool: str) -> Call | None:
        """The unanswered call that a result belongs to. Ids can recur, and some sources have none."""
        if call_id and (call := self._next(self._by_id[call_id])):
            return call
        call = self._next(self._by_tool[tool])
        return None if call and call_id and call.part.call_id and not tool else call

    def _next(self, queue: deque[Call]) -> Call | None:
        # A call that was passed over gives way to a later one.
        while queue and (queue[0].result or (queue[0].slot < self._batch_start <= queue[-1].slot)):
            queue.popleft()
        return queue[0] if queue else None


def turns_of(messages: Any, agent: str = "", preamble: Iterable[Message] = ()) -> list[Turn]:
    """The turns of a list of messages, each with its message's index in the list as its step."""
    conversation = Conversation()
    for message in preamble:
        conversation.add(message)
    wrote_a_call = False
    for step, item in enumerate(messages if isinstance(messages, list) else [messages]):
        for message in decode_all([item]):
            if wrote_a_call and message.from_user:
                message.parts = written_results(message.text) or message.parts
            elif message.from_model:
                message.parts = with_written_calls(message.parts)
            wrote_a_call = any(part.kind == "tool_call" and not part.call_id for part in message.parts)
            conversation.add(message, agent, step)
    return conversation.turns
