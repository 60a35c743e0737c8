"""The file that AG2's and AutoGen 0.2's `runtime_logging` writes: each received message, and each model call."""

from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files.json_text import strict_json
from masft_core.formats.messages import Message, Part, decode_all
from masft_core.formats.messages.conversation import LOG
from masft_core.formats.messages.exchanges import prompt_of, reply_of
from masft_core.formats.messages.history import History, Moment, key_of
from masft_core.formats.messages.printed import printed_fields
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import dig, first, iso_time, mapping, parsed, readable, records, word
from masft_core.formats.readers.runs import head, make_run, named_apart

OPENING = "Started new session with Session ID: "

Record = dict[str, Any]

_CHOOSERS = ("checking_agent", "speaker_selection_agent")
"""The two agents whom a group's manager sets to choose the next speaker."""


def records_in(text: str) -> list[Record]:
    """Between its JSON lines the logger writes where a session starts, and what it failed to log."""
    found = []
    for line in filter(str.strip, text.split("\n")):
        record = strict_json(line.encode()) or parsed(line)
        if line.startswith(OPENING):
            found.append({"new_session": line.removeprefix(OPENING)})
        elif not line.startswith("[file_logger] "):
            found.append(record if isinstance(record, dict) else {"unread_line": line})
    return found


def _is_record(record: Record) -> bool:
    return "new_session" in record or {"event_name", "json_state", "source_name"} <= record.keys()


def _keys(messages: list[Message]) -> list[str]:
    return [key_of(part) for message in messages for part in message.parts if part.kind not in ("thought", "log")]


class _RuntimeLog:
    def __init__(self) -> None:
        self.history = History()
        self.task = ""
        self.at_work = "assistant"
        """The agent of the latest event. Early versions do not say whose a model call is."""
        self._unsent: dict[str, list[str]] = {}
        """What each agent's model has replied, until another agent receives it."""
        self._received: dict[str, list[str]] = {}
        self._managers: set[str] = set()

    def model_call(self, record: Record, step: int) -> None:
        agent = word(record.get("source_name")) or self.at_work
        moment = Moment(agent, iso_time(record.get("start_time")), iso_time(record.get("end_time")), step)
        response = record.get("response")
        reply, tokens = reply_of(response), tokens_of(printed_fields(readable(response)) or parsed(response))
        if agent in _CHOOSERS:
            self.history.note(f"Next speaker: {' '.join(message.text for message in reply)}", moment, tokens)
            return
        self.history.request(prompt_of(record.get("request")), moment)
        if readable(response).startswith("error_code:"):
            self.history.note(f"Error: {response}", moment)
        else:
            self.history.reply(reply, moment, tokens)
            self._unsent[agent] = _keys(reply)

    def received(self, record: Record, step: int) -> None:
        state, receiver = mapping(parsed(record.get("json_state"))), word(record.get("source_name"))
        sender, stated = word(state.get("sender")) or "user", state.get("message")
        if receiver in _CHOOSERS:
            return
        fields = stated if isinstance(stated, dict) else {"content": stated}
        role = fields["role"] if fields.get("role") in ("tool", "function") else "assistant"
        messages = decode_all(
            {"content": "", **fields, "role": role, "name": fields.get("name") if role == "function" else None}
        )
        keys = _keys(messages)
        # A group's manager passes each message on to all the others.
        passes_on = sender in self._managers or word(fields.get("name")) not in ("", sender)
        is_repeat = (passes_on and self._received.get(sender) == keys) or self._unsent.pop(sender, None) == keys
        self._received[receiver] = keys
        if "Manager" in word(record.get("agent_class")):
            self._managers.add(receiver)
        if not is_repeat:
            self.task = self.task or messages[0].text
            self.history.reply(messages, Moment(sender, iso_time(record.get("timestamp")), step=step))


def _run(name: str, logged: list[Record]) -> Run:
    session = _RuntimeLog()
    for step, record in enumerate(logged):
        if "event_name" in record:
            session.at_work = word(record.get("source_name")) or session.at_work
        if "request" in record:
            session.model_call(record, step)
        elif record.get("event_name") == "received_message":
            session.received(record, step)
        elif "unread_line" in record:
            session.history.reply([Message(LOG, [Part("log", record["unread_line"])])], Moment(LOG, step=step))
    models = dict.fromkeys(filter(None, (word(dig(record, "request", "model")) for record in logged)))
    meta = {"model": ", ".join(models), "session": name}
    return make_run(session.history.conversation.turns, logged, "AG2", task=session.task, meta=meta)


def _read(document: Document) -> list[Run]:
    sessions: list[tuple[str, list[Record]]] = [("", [])]
    for record in records(document.data):
        if name := word(first(record, "new_session")):
            sessions.append((name, []))
        else:
            sessions[-1][1].append(record)
    return named_apart(document, (_run(*session) for session in sessions))


FORMAT = Format(
    "ag2-runtime",
    "AG2's runtime log",
    "The file that `runtime_logging` writes. Each session is a trace.",
    lambda document: any(map(_is_record, head(document))),
    _read,
    ignored=("args", "json_state", "input_args", "returns", "request", "response"),
)
