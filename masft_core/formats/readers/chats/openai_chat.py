"""Lists of chat messages: bare, in a wrapper, one run to a record, or as logged requests and responses."""

from typing import Any, NamedTuple

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Message, decode, decode_all, is_message, turns_of
from masft_core.formats.messages.dialects import CUT_OFF
from masft_core.formats.messages.exchanges import prompt_of, reply_of, system_message
from masft_core.formats.messages.history import History, Moment, key_of
from masft_core.formats.messages.printed import printed_fields
from masft_core.formats.messages.tokens import tokens_of
from masft_core.formats.messages.values import dig, epoch_time, first, mapping, parsed, readable, sequence, word
from masft_core.formats.readers.runs import SESSION_KEYS, facts_of, make_run, named_apart

_LISTS = (
    *("messages", "conversation", "conversations", "chat_history", "chat_messages", "history", "transcript"),
    *("trajectory", "turns", "items", "data", "contents", "input", "output"),
)
_RUN_LISTS = ("data", "runs", "traces", "conversations", "results")
_REQUESTS = ("request", "request_body", "body", "params", "kwargs")
_RESPONSES = ("response", "response_body", "result", "completion", "output")
_PROMPTS = ("system", "instructions", "system_prompt", "system_instruction")
_SPEAKERS = ("name", "speaker", "sender", "agent", "author", "from", "source")


def _with_role(item: Any) -> Any:
    """A message that names its speaker and gives no role."""
    if isinstance(item, dict) and not word(item.get("role")) and not is_message(item):
        speaker = word(first(item, *_SPEAKERS))
        return {**item, "role": speaker} if speaker else item
    return item


def message_list(record: Any) -> list[Any]:
    """The messages that a record is or holds, as the source wrote them."""
    if isinstance(record, list):
        return record if any(map(is_message, record[:5])) else []
    for key in _LISTS:
        items = sequence(parsed(mapping(record).get(key)))
        if any(is_message(_with_role(item)) for item in items[:5]):
            return items
    return []


def _exchange(record: Any) -> tuple[Any, Any] | None:
    """The request and the response, if the record logs one call to a model."""
    if not isinstance(record, dict):
        return None
    request = parsed(first(record, *_REQUESTS))
    request = mapping(parsed(dig(request, "body")) or request)
    response = record if "choices" in record else parsed(first(record, *_RESPONSES))
    response = parsed(dig(response, "body")) or response
    if first(request, "messages", "input", "contents"):
        return request, response
    sent = sequence(record.get("messages"))
    if sent and (last := decode(sent[-1])) and last.from_model:
        return None  # the messages hold their own answer
    is_reply = is_message(dig(response, "message") or response) or first(response, "choices", "output", "candidates")
    if (is_reply and reply_of(response)[0].from_model) or (message_list(record.get("input")) and response):
        return (record if first(record, "messages", "input") else None), response
    text = first(record, "response", "completion")
    return (record, text) if isinstance(text, str) and message_list(sent) else None


def chat_records(data: Any, limit: int | None = None) -> list[Any]:
    """One record for each run or logged call."""
    if message_list(data) or _exchange(data):
        return [data]
    found = sequence(first(data, *_RUN_LISTS) or data)[:limit]
    return [record for record in found if message_list(record) or _exchange(record)]


def sample_messages(document: Document) -> list[dict[str, Any]]:
    """Enough of a file's messages to tell its dialect by."""
    found = []
    for record in chat_records(document.data, 5):
        request, response = _exchange(record) or (record, None)
        found += [*message_list(request)[:50], response, dig(response, "message"), *message_list(response)]
    return [item for item in found if isinstance(item, dict)]


def _names_a_system(prompt: Any) -> bool:
    """A word or two under `system` is the name of the system."""
    return isinstance(prompt, str) and len(prompt.split()) <= 2 and not prompt.endswith(".")


def listed_payload(record: Any) -> Any:
    prompt, messages = first(record, *_PROMPTS), message_list(record)
    return [prompt, messages] if prompt and not _names_a_system(prompt) else messages


def _listed_run(record: Any, system: str) -> Run:
    messages, prompt = message_list(record), first(record, *_PROMPTS)
    named = _names_a_system(prompt)
    turns = turns_of([_with_role(item) for item in messages], preamble=[] if named else system_message(prompt))
    model = next((message.model for message in decode_all(messages[:5]) if message.model), "")
    return make_run(turns, listed_payload(record), prompt if named else system, **facts_of(record, model))


def _last_said(messages: list[Message]) -> str:
    said = (part for message in reversed(messages) if message.from_model for part in reversed(message.parts))
    return next((key_of(part) for part in said if part.text != CUT_OFF), "")


class _LoggedCall(NamedTuple):
    record: dict[str, Any]
    request: Any
    response: Any
    prompt: list[Message]
    reply: list[Message]

    @property
    def session(self) -> str:
        return word(first(self.record, *SESSION_KEYS) or first(self.record.get("metadata"), *SESSION_KEYS))


def _logged_call(record: dict[str, Any]) -> _LoggedCall:
    request, response = _exchange(record) or (None, None)
    return _LoggedCall(record, request, response, prompt_of(request), reply_of(response))


def _by_run(calls: list[_LoggedCall]) -> list[list[_LoggedCall]]:
    """Calls are one run if they share a session, or else if one carries on from the other."""
    runs: list[list[_LoggedCall]] = []
    known: dict[tuple[str, str], int] = {}  # a run's number, by its session, its responses' ids and its replies
    for call in calls:
        opening = next((message.text for message in call.prompt if message.from_user), "")
        links = [
            ("session", call.session),
            ("id", word(dig(call.request, "previous_response_id"))),
            (opening, _last_said(call.prompt)),
        ]
        usable = links[:1] if call.session else links
        earlier = next((known[link] for link in usable if link[1] and link in known), len(runs))
        if earlier == len(runs):
            runs.append([])
        for link in (links[0], ("id", word(dig(call.response, "id"))), (opening, _last_said(call.reply))):
            known[link] = earlier
        runs[earlier].append(call)
    return runs


def _logged_payload(calls: list[_LoggedCall]) -> list[Any]:
    return [[message_list(call.request) or dig(call.request, "input"), call.response] for call in calls]


def _logged_run(calls: list[_LoggedCall], system: str) -> Run:
    history = History()
    for step, (record, _, response, prompt, reply) in enumerate(calls):
        time = first(record, "start_time", "timestamp", "created_at") or first(response, "created", "created_at")
        agent = word(first(record, "agent", "agent_name", "source_name")) or "assistant"
        moment = Moment(agent, epoch_time(time, "s"), epoch_time(record.get("end_time"), "s"), step)
        history.request(prompt, moment)
        if error := first(response, "error") or record.get("error"):
            history.note(f"Error: {readable(error)}", moment)
        else:
            history.reply(reply, moment, tokens_of(_fields_of(response)))
    opening = calls[0]
    facts = facts_of(opening.record, word(first(opening.response, "model") or first(opening.request, "model")))
    facts["name"] = opening.session or facts["name"]
    run = make_run(history.conversation.turns, _logged_payload(calls), system, **facts)
    if any(_fields_of(call.response) is not call.response for call in calls):
        # Release 1.2 could not see that a request carries on from a printed response, and gave the pieces ids.
        unlinked = [call if _fields_of(call.response) is call.response else call._replace(reply=[]) for call in calls]
        run.pieces = [_logged_payload(piece) for piece in _by_run(unlinked)]
    return run


def _fields_of(response: Any) -> Any:
    return (printed_fields(response) if isinstance(response, str) else None) or response


def read_chats(document: Document, system: str = "Chat") -> list[Run]:
    found = chat_records(document.data)
    if isinstance(document.data, list) and found[:1] != [document.data] and len(found) < len(document.data):
        document.warnings.append(f"{len(document.data) - len(found)} of {len(document.data)} records hold no messages.")
    listed = [_listed_run(record, system) for record in found if not _exchange(record)]
    logged = _by_run([_logged_call(record) for record in found if _exchange(record)])
    return named_apart(document, listed + [_logged_run(calls, system) for calls in logged])


FORMAT = Format(
    "openai-chat",
    "OpenAI-style messages",
    "Messages with `role` and `content`: a bare list, under `messages`, a run to a line, or logged with responses.",
    lambda document: bool(chat_records(document.data, 20)),
    read_chats,
)
