"""LangChain messages, and the states and updates of a LangGraph graph."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import decode, decode_all, is_message, turns_of
from masft_core.formats.messages.conversation import LOG
from masft_core.formats.messages.values import dig, first, is_blank, mapping, readable, records, sequence, word
from masft_core.formats.readers.libraries.langgraph_merging import Merged
from masft_core.formats.readers.runs import GRADING_KEYS, graded, make_run, named_apart, task_id_of
from masft_core.model import Turn

_LABEL = re.compile(r"([A-Z][\w ]{1,40}): ")
_SHORTEST_PROSE = 80


def _is_langchain(items: Any) -> bool:
    return any(
        is_message(item)
        and (
            isinstance(item, str)
            or ("role" not in item and first(item, "content", "data", "kwargs") is not None and "type" in item)
        )
        for item in sequence(items)[:5]
    )


def state_of(record: Any) -> dict[str, Any]:
    """The graph's values, out of a snapshot or a checkpoint. Empty if they hold no LangChain messages."""
    if isinstance(record, list):
        return {"messages": record} if _is_langchain(record) else {}
    state = mapping(first(record, "values", "channel_values") or dig(record, "checkpoint", "channel_values") or record)
    return state if any(map(_is_langchain, state.values())) else {}


def _is_update(record: Any) -> bool:
    return (
        isinstance(record, dict) and len(record) == 1 and not state_of(record) and any(map(state_of, record.values()))
    )


def _detect(document: Document) -> bool:
    return bool(state_of(document.data)) or any(
        state_of(item) or _is_update(item) for item in sequence(document.data)[:5]
    )


def _work(values: dict[str, Any], shown: set[str], answer: Turn | None, nested: bool = False) -> Iterator[Turn]:
    """What agents left under the application's own keys. The closing answer takes the place of a key that copies it."""
    labels = _speech_labels(values)
    for key in sorted(values, key=lambda key: key != "history"):
        message = decode(values[key])
        value = message.text if message and message.text else values[key]
        if isinstance(value, list) and any(map(is_message, value[:5])):
            yield from _own_chat(value, key.removesuffix("_messages"))
        elif isinstance(value, dict) and not nested and any(map(_is_prose, value.values())):
            yield from _work(value, shown, answer, nested=True)
        elif not _is_prose(value):
            if not is_blank(value):
                yield Turn(LOG, readable({key: value}), "log")
        elif answer and value.strip() == answer.text.strip():
            yield answer
        elif not shown.issuperset(_lines(value)):  # states copy one text under several keys
            shown.update(_lines(value))
            yield from _speeches(key, value.strip(), labels if key.endswith("history") else set())


def _speech_labels(values: dict[str, Any]) -> set[str]:
    openings = (_LABEL.match(value.lstrip()) for value in values.values() if isinstance(value, str))
    return {match[1] for match in openings if match}


def _own_chat(messages: list[Any], agent: str) -> Iterator[Turn]:
    """The messages that one agent keeps under a key of its own."""
    for turn in turns_of(messages, agent):
        yield replace(turn, source_step=None, recipient=agent if turn.speaker == "human" else turn.recipient)


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and len(value) >= _SHORTEST_PROSE


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.strip().splitlines()]


def _speeches(key: str, text: str, labels: set[str]) -> list[Turn]:
    """A debate is kept as one text, in which each speech opens with a label that also opens another key's text."""
    speeches: list[tuple[str, list[str]]] = [(key, [])]
    for line in text.splitlines():
        if (match := _LABEL.match(line)) and match[1] in labels:
            speeches.append((match[1], [line[match.end() :]]))
        else:
            speeches[-1][1].append(line)
    return [Turn(speaker, "\n".join(lines).strip()) for speaker, lines in speeches if lines]


def _own_values(state: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in state.items() if key != "messages" and key not in GRADING_KEYS}


def _payload(state: dict[str, Any]) -> dict[str, Any]:
    return {"messages": sequence(state.get("messages")), **_own_values(state)}


def state_run(state: dict[str, Any]) -> Run:
    messages = sequence(state.get("messages"))
    turns = turns_of(messages)
    values = _own_values(state)
    answer = turns[-1] if len(turns) > 1 and turns[-1].speaker != "human" else None
    turns += list(_work(values, {line for turn in turns for line in _lines(turn.text)}, answer))
    last_index = {id(turn): index for index, turn in enumerate(turns)}
    turns = [turn for index, turn in enumerate(turns) if last_index[id(turn)] == index]
    outcome, reference = graded(state)
    task = first(state, "task", "question", "query", "input", "topic")
    meta = {
        "task_id": task_id_of(state),
        "model": next((item.model for item in decode_all(messages[:10]) if item.model), ""),
    }
    return make_run(
        turns,
        _payload(state),
        "LangGraph",
        name=task_id_of(state),
        task=word(task),
        outcome=outcome,
        meta=meta,
        reference=reference,
    )


def _streamed_run(updates: list[dict[str, Any]]) -> Run:
    merged = Merged()
    for step, update in enumerate(updates):
        merged.update(update, [], step)
    return make_run(merged.turns(), updates, "LangGraph")


def _read(document: Document) -> list[Run]:
    if updates := _updates(document.data):
        return named_apart(document, [_streamed_run(updates)])
    return named_apart(document, map(state_run, _last_states(document.data)))


def payloads(data: Any) -> list[Any]:
    """Those of the runs that it would read, without the work of reading them."""
    if updates := _updates(data):
        return [updates]
    return list(map(_payload, _last_states(data)))


def _updates(data: Any) -> list[dict[str, Any]]:
    is_stream = not state_of(data) and any(map(_is_update, sequence(data)[:5]))
    return records(data) if is_stream else []


def _last_states(data: Any) -> list[dict[str, Any]]:
    """The snapshots of one thread begin with the same message, and the longest holds the others."""
    found = [data] if state_of(data) else sequence(data)
    threads: dict[object, dict[str, Any]] = {}
    for number, state in enumerate(filter(None, map(state_of, found))):
        messages = sequence(state.get("messages"))
        thread = word(dig(messages[0], "id") or dig(messages[0], "data", "id")) if messages else ""
        if len(messages) >= len(sequence(threads.get(thread or number, {}).get("messages"))):
            threads[thread or number] = state
    return list(threads.values())


FORMAT = Format(
    "langgraph",
    "LangGraph and LangChain",
    "A graph's state, snapshots or streamed updates as JSON, or a list of LangChain messages.",
    _detect,
    _read,
)
