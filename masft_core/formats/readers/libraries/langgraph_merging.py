"""One conversation out of a graph's updates and states, which repeat each other's messages."""

from dataclasses import dataclass, field
from typing import Any

from masft_core.formats.messages import Conversation, Message, Part, decode
from masft_core.formats.messages.history import key_of
from masft_core.formats.messages.values import dig, is_blank, mapping, readable, records, word
from masft_core.formats.readers.tracing.span_attributes import GENERIC_NODES
from masft_core.model import Turn


@dataclass(slots=True, eq=False)
class _Entry:
    message: Message
    id: str
    agent: str
    step: int
    before: list["_Entry"] = field(default_factory=list)
    """Messages that a later chunk shows to have come just before this one."""

    @property
    def text(self) -> tuple[str, ...]:
        return tuple(map(key_of, self.message.parts))


def _agent(nodes: list[str]) -> str:
    """The nodes of every prebuilt agent are called the same, so the node around them is the name."""
    return next((node for node in reversed(nodes) if node not in GENERIC_NODES), "agent" if "agent" in nodes else "")


class Merged:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._by_text: dict[tuple[str, ...], list[_Entry]] = {}
        self._values: dict[str, Any] = {}
        self._tokens: dict[str, tuple[_Entry, dict[str, Any]]] = {}

    def update(self, by_node: dict[str, Any], graphs: list[str], step: int) -> None:
        """A node's update holds its new messages, or all of them if the node is a graph itself."""
        for node, written in by_node.items():
            if node == "__interrupt__":
                self.note({"interrupt": written}, graphs, step)
            for values in records(written) if not node.startswith("__") else ():
                self._add(values, [*graphs, node], step, is_whole=False)

    def state(self, values: dict[str, Any], graphs: list[str], step: int) -> None:
        self._add(values, graphs, step, is_whole=True)

    def note(self, value: Any, nodes: list[str], step: int) -> None:
        note = Message(_agent(nodes) or "log", [Part("log", readable(value))])
        self._entries.append(_Entry(note, "", "", step))

    def token(self, chunk: Any, about: Any, step: int) -> None:
        """A piece of a message, as the mode `messages` streams it."""
        fields = mapping(dig(chunk, "kwargs")) or mapping(chunk)
        message_id = word(fields.get("id")) or str(step)
        if message_id not in self._tokens:
            path = [name.partition(":")[0] for name in word(dig(about, "langgraph_checkpoint_ns")).split("|") if name]
            agent = _agent(path or [word(dig(about, "langgraph_node"))])
            self._entries.append(_Entry(Message("log", []), message_id, agent, step))
            self._tokens[message_id] = self._entries[-1], {**fields, "content": "", "pieces": {}}
        whole = self._tokens[message_id][1]
        content = fields.get("content") or ""
        whole["content"] += content if isinstance(content, str) else "".join(map(_text_of, records(content)))
        for piece in records(fields.get("tool_call_chunks")):
            call = whole["pieces"].setdefault(word(piece.get("index")), {**piece, "args": ""})
            call["args"] += readable(piece.get("args"))

    def _add(self, values: dict[str, Any], nodes: list[str], step: int, is_whole: bool) -> None:
        items = values.get("messages")
        decoded = filter(None, map(decode, items if isinstance(items, list) else [items]))
        batch = [_Entry(message, message.id, _agent(nodes), step) for message in decoded]
        by_text = is_whole or self._repeats_state(batch)
        self._merge(batch, by_text)
        rest = {key: value for key, value in values.items() if key != "messages" and not is_blank(value)}
        if changed := {key: value for key, value in rest.items() if not by_text or self._values.get(key) != value}:
            self.note(changed, nodes, step)
        self._values |= rest

    def _merge(self, batch: list[_Entry], by_text: bool) -> None:
        """Adds the messages that are not known yet. With `by_text`, one without an id is known by its text."""
        new: list[_Entry] = []
        matched: set[_Entry] = set()
        for entry in batch:
            equal = (known for known in self._by_text.get(entry.text, ()) if known not in matched)
            known = next((k for k in equal if (k.id == entry.id if k.id and entry.id else by_text)), None)
            matched.add(known or entry)
            if known:
                for earlier in new:
                    earlier.agent = ""  # the node only passed it on
                known.before, new = [*known.before, *new], []
                known.id, known.message.name = known.id or entry.id, known.message.name or entry.message.name
            else:
                self._by_text.setdefault(entry.text, []).append(entry)
                new.append(entry)
        self._entries += new

    def _repeats_state(self, batch: list[_Entry]) -> bool:
        """Without ids, equal text is a repeat only in an update that starts where the conversation does."""
        if len(batch) < 2:
            return False
        opening = batch[0].message
        return (opening.from_user and not opening.name) or any(batch[0].text == e.text for e in self._entries[:1])

    def turns(self) -> list[Turn]:
        for entry, whole in self._tokens.values():
            calls = list(whole["pieces"].values()) or whole.get("tool_calls")
            entry.message = decode({"type": "ai", **whole, "tool_calls": calls}) or entry.message
        conversation, stack = Conversation(), self._entries[::-1]
        while stack:
            entry = stack.pop()
            if entry.before:
                stack += [entry, *reversed(entry.before)]
                entry.before = []
            else:
                conversation.add(entry.message, entry.agent, entry.step)
        return conversation.turns


def _text_of(block: dict[str, Any]) -> str:
    return readable(block.get("text"))
