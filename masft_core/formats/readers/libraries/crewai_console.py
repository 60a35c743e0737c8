"""What CrewAI prints with `verbose=True`: panels in frames or, in older versions, lines that start with `#`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import has_line, merge_noise, split_records, trimmed
from masft_core.formats.messages import Conversation, Part
from masft_core.formats.messages.conversation import TOOL, Call
from masft_core.formats.messages.parts import call_part
from masft_core.formats.messages.values import parsed
from masft_core.formats.readers.runs import make_run
from masft_core.formats.structure import Draft

_TOP = re.compile(r"[╭┌]─+ ([^─\n]+) ─+[╮┐]")
_BOTTOM = re.compile(r"[╰└]─+[╯┘]")
_PANEL_SIGN = re.compile(r"[╭┌]─+ \S{0,3} ?Agent (?:Started|Final Answer|Tool Execution) ─")
_PLAIN = re.compile(r"^ ?# Agent: ?(?P<agent>.+)\n+(?= ?## (?:Task|Thought|Using tool|Final Answer):)", re.MULTILINE)
_PLAIN_FIELD = re.compile(r"^ ?## (Task|Thought|Using tool|Tool Input|Tool Output|Final Answer): ?", re.MULTILINE)
_TREE = re.compile(r"^(?:🚀 Crew: |🤖 Agent: |🌊 Flow: )", re.MULTILINE)
_ITEM = re.compile(r"[-*#|>\s]|\d+[.)] |[A-Z]\w*(?: [A-Z]\w*)?:(?: |$)")
_PADDING = 2
_LABELS = {
    "Agent Started": ("Agent", "Task"),
    "Agent Final Answer": ("Agent", "Final Answer"),
    "Agent Tool Execution": ("Agent", "Thought", "Using Tool"),
    "Tool Execution Started": ("Tool", "Args"),
    "Tool Execution Completed": ("Tool", "Output"),
    "Tool Error": ("Tool", "Iteration", "Attempt", "Error"),
    "Tool Failure": ("Tool", "Reason", "Code", "Message", "Policy"),
}


@dataclass(frozen=True, slots=True)
class _Block:
    title: str
    """Without its picture and its number. Empty for what is printed between the panels."""
    text: str


def _unwrapped(lines: list[str]) -> str:
    """A panel breaks a long line where the next word would not fit, and a word that is too long at the edge."""
    width = max(map(len, lines), default=0) - 2 * _PADDING
    pieces, previous = [], ""
    for line in (line.removeprefix(" " * _PADDING).rstrip() for line in lines):
        is_wrapped = previous and line and len(previous) + 1 + len(line.partition(" ")[0]) > width
        if is_wrapped and len(previous) >= width and " " not in previous:
            pieces.append(line)
        else:
            pieces += [" " if is_wrapped and not _ITEM.match(line) else "\n", line]
        previous = line
    return trimmed("".join(pieces))


def _blocks(text: str) -> Iterator[_Block]:
    for top, body in split_records(text, _TOP.finditer(text)):
        if top:
            inside, body = (*_BOTTOM.split(body, maxsplit=1), "")[:2]
            lines = inside.split("\n")
            framed = [line[line.index("│") + 1 : line.rindex("│")] for line in lines if line.count("│") > 1]
            yield _Block(re.sub(r"^\W+| \(#\d+\)$", "", top[1].replace("\ufe0f", "")), _unwrapped(framed))
            body = "\n".join(line for line in lines if line.count("│") < 2) + body
        yield from _plain_blocks(body)


def _plain_blocks(text: str) -> Iterator[_Block]:
    """The older lines, as the panels that say the same."""
    for header, body in split_records(text, _PLAIN.finditer(text)):
        end = 0 if header is None else tree.start() if (tree := _TREE.search(body)) else len(body)
        if header:
            fields = {
                label[1]: trimmed(said)
                for label, said in split_records(body[:end], _PLAIN_FIELD.finditer(body, 0, end))
                if label
            }
            agent = f"Agent: {header['agent'].strip()}"
            if "Task" in fields:
                yield _Block("Agent Started", f"{agent}\nTask: {fields['Task']}")
            if "Using tool" in fields or "Thought" in fields:
                thought, tool = fields.get("Thought", ""), fields.get("Using tool", "")
                yield _Block("Agent Tool Execution", f"{agent}\nThought: {thought}\nUsing Tool: {tool}")
            yield from (_Block(title, fields[title]) for title in ("Tool Input", "Tool Output") if title in fields)
            if "Final Answer" in fields:
                yield _Block("Agent Final Answer", f"{agent}\nFinal Answer: {fields['Final Answer']}")
        yield _Block("", body[end:])


def _fields(block: _Block) -> dict[str, str]:
    """Each label counts once and in its order, since a value may hold lines that look like one."""
    fields, label, rest = {}, "", f"\n{block.text}"
    for following in _LABELS.get(block.title, ()):
        before, found, after = rest.partition(f"\n{following}:")
        if found:
            fields[label], label, rest = before.strip(), following, after
    return fields | {label: rest.strip()}


class _Crew:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self._at_work: list[str] = []
        """An agent that delegates waits for its coworker."""
        self._running: list[Call] = []
        self._announced: list[str] = []
        """The tools that have been shown as they started. Some versions show them again with the agent's thought."""
        self._unbegun: tuple[str, str] | None = None
        """The agent and the tool of a call whose input is yet to come."""

    def add(self, block: _Block) -> None:
        fields = _fields(block)
        agent = fields.get("Agent", "").partition("\n")[0] or next(reversed(self._at_work), "agent")
        if block.title == "Agent Started":
            self._start(agent, fields.get("Task", ""))
        elif block.title == "Agent Final Answer":
            self.conversation.add_part(Part("message", fields.get("Final Answer", "")), Draft(agent, ""))
            self._at_work = [other for other in self._at_work if other != agent]
        elif block.title == "Agent Tool Execution":
            self._think(agent, fields.get("Thought", ""), fields.get("Using Tool", ""))
        elif block.title == "Tool Execution Started":
            self._announced.append(fields.get("Tool", ""))
            self._call(agent, fields.get("Tool", ""), fields.get("Args", ""))
        elif block.title == "Tool Input" and self._unbegun:
            self._call(*self._unbegun, block.text)
        elif not self._answer(block, fields):
            self.conversation.note(f"{block.title}\n{block.text}".strip())

    def _start(self, agent: str, task: str) -> None:
        self._at_work.append(agent)
        self._announced.clear()
        sender = next((call.turn.speaker for call in reversed(self._running) if "coworker" in call.part.tool), "user")
        self.conversation.add_part(Part("message", task), Draft(sender, "", recipient=agent))

    def _think(self, agent: str, thought: str, tool: str) -> None:
        if thought := thought.removeprefix("Thought:").strip():
            self.conversation.add_part(Part("thought", thought), Draft(agent, ""))
        self._unbegun = (agent, tool) if tool and not self._announced else None
        self._announced.clear()

    def _call(self, agent: str, tool: str, arguments: str) -> None:
        self._unbegun = None
        self._running.append(self.conversation.call(call_part(tool, parsed(arguments)), Draft(agent, "")))

    def _answer(self, block: _Block, fields: dict[str, str]) -> bool:
        """False unless the block is the result of a running call."""
        if block.title == "Tool Output":
            call, text = next(reversed(self._running), None), block.text
        else:
            call = next((call for call in self._running if call.part.tool == fields.get("Tool")), None)
            text = fields.get("Output") or fields.get("Error") or fields.get("Message", "")
        if call is None:
            return False
        self._running = [other for other in self._running if other is not call]
        failed = block.title in ("Tool Error", "Tool Failure") or None
        self.conversation.answer(call, Draft(TOOL, text, "tool_result", failed=failed))
        return True


def _read(document: Document) -> list[Run]:
    crew = _Crew()
    for block in _blocks(document.text or ""):
        if block.title or block.text.strip():
            crew.add(block)
    return [make_run(merge_noise(crew.conversation.turns), document.text, "CrewAI")]


FORMAT = Format(
    "crewai-console",
    "CrewAI's console",
    "What a crew prints with `verbose=True`. CrewAI shortens long results there.",
    lambda document: has_line(document, " ─", _PANEL_SIGN) or has_line(document, "# Agent:", _PLAIN),
    _read,
)
