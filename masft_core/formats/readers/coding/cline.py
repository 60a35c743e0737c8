"""A task of Cline, Roo Code or Kilo Code as its panel shows it, in `ui_messages.json`."""

import posixpath
from collections.abc import Sequence
from typing import Any

from masft_core.formats.base import Document, Format, MultiFile, Run
from masft_core.formats.messages import Conversation, Part
from masft_core.formats.messages.conversation import TOOL, Call
from masft_core.formats.messages.parts import call_part
from masft_core.formats.messages.tokens import counted
from masft_core.formats.messages.values import dig, epoch_time, first, mapping, parsed, readable, records, word
from masft_core.formats.readers.coding import cline_history
from masft_core.formats.readers.runs import head, make_run
from masft_core.formats.structure.drafts import Draft, Tokens

_PANEL_FILE, _HISTORY_FILE = "ui_messages.json", "api_conversation_history.json"
_REPLIES = ("text", "completion_result", "followup", "plan_mode_respond", "plan_mode_response", "act_mode_respond")
_CALLS = ("tool", "command", "use_mcp_server", "browser_action_launch", "browser_action", "use_subagents", "new_task")
_OUTPUTS = (
    "command_output",
    "mcp_server_response",
    "browser_action_result",
    "subtask_result",
    "codebase_search_result",
)
_FAILURES = ("error", "diff_error", "clineignore_error", "rooignore_error", "command_permission_denied")
_SILENT = ("checkpoint_saved", "checkpoint_created", "api_req_finished", "deleted_api_reqs", "api_req_deleted")
_LISTINGS = ("listFiles", "searchFiles", "listCodeDefinitionNames")
"""Tools whose result is shown with the call, as its `content`."""
_DISPLAY = (
    "tool",
    "operationIsLocatedInWorkspace",
    "isOutsideWorkspace",
    "isProtected",
    "diffStats",
    "originalContent",
)


def _is_entry(record: dict[str, Any]) -> bool:
    return record.get("type") in ("say", "ask") and record["type"] in record and "ts" in record


def _detect(document: Document) -> bool:
    return (isinstance(document.data, list) and any(map(_is_entry, head(document)))) or cline_history.is_history(
        document
    )


def _call(kind: str, text: str) -> tuple[Part, str]:
    """The call, and its result if the entry shows that too."""
    fields = mapping(parsed(text))
    if kind == "command":
        return call_part("execute_command", {"command": text.removesuffix("REQ_APP")}), ""
    if kind == "use_mcp_server":
        return call_part(word(first(fields, "toolName", "type")), first(fields, "arguments", "uri")), ""
    tool = word(fields.get("tool")) or kind
    shown = readable(fields.pop("content", "")) if tool.startswith(_LISTINGS) else ""
    if tool == "readFile":
        fields.pop("content", None)  # the full path, for a link
    return call_part(
        tool, {key: value for key, value in fields.items() if key not in _DISPLAY} if fields else text
    ), shown


def _reply(text: str) -> str:
    """A question or a plan comes as JSON, with the answers to choose from."""
    fields = mapping(parsed(text))
    if not (said := first(fields, "question", "response")):
        return text.removesuffix("HAS_CHANGES")
    options = [readable(dig(option, "answer") or option) for option in first(fields, "options", "suggest") or []]
    chosen = [f"Chosen: {readable(fields['selected'])}"] if fields.get("selected") else []
    return "\n".join([readable(said), *(f"- {option}" for option in options), *chosen])


class _Task:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self._calls: list[Call] = []
        """Those of the latest reply."""
        self._tokens: Tokens | None = None
        self._has_task = False
        self._time: str | None = None
        self._step = 0

    def add(self, entry: dict[str, Any], step: int) -> None:
        kind, text = word(entry[entry["type"]]), readable(entry.get("text") or entry.get("reasoning"))
        self._time, self._step = epoch_time(entry.get("ts"), "ms"), step
        if kind == "api_req_started":
            self._request(mapping(parsed(text)))
        elif kind in ("task", "user_feedback") or (kind == "text" and not self._has_task):
            self._has_task = True
            self.conversation.add_part(Part("message", text), self._turn("user"))
        elif text.strip() and kind not in _SILENT:
            self._add_text(kind, text)
        elif summary := dig(entry, "contextCondense", "summary"):
            self.conversation.note(f"The conversation was compacted.\n{readable(summary)}", self._time, step)

    def _add_text(self, kind: str, text: str) -> None:
        if kind in _REPLIES or kind == "reasoning":
            self.conversation.add_part(
                Part("thought", text) if kind == "reasoning" else Part("message", _reply(text)), self._own_turn()
            )
        elif kind in _CALLS:
            call, shown = _call(kind, text)
            self._calls.append(self.conversation.call(call, self._own_turn()))
            if shown:
                self._add_output(self._calls[-1], shown, False)
        elif self._calls and kind in (*_OUTPUTS, *_FAILURES):
            fields = mapping(parsed(text)) if kind == "browser_action_result" else {}
            output = readable({key: value for key, value in fields.items() if key != "screenshot"} or text)
            self._add_output(self._calls[-1], output, kind in _FAILURES)
        else:
            self.conversation.note(f"{kind.replace('_', ' ').capitalize()}: {text}", self._time, self._step)

    def _turn(self, speaker: str) -> Draft:
        return Draft(speaker, "", time=self._time, source_step=self._step)

    def _own_turn(self) -> Draft:
        turn = self._turn("assistant")
        turn.tokens, self._tokens = self._tokens, None
        return turn

    def _result_of(self, call: Call) -> Draft:
        if not isinstance(result := call.result, Draft):
            result = self._turn(TOOL)
            result.kind = "tool_result"
            self.conversation.answer(call, result)
        return result

    def _add_output(self, call: Call, text: str, failed: bool) -> None:
        """A command's output arrives in pieces."""
        result = self._result_of(call)
        result.text = f"{result.text}\n{text}" if result.text else text
        result.failed = result.failed or failed or cline_history.has_failed(result.text)

    def _request(self, fields: dict[str, Any]) -> None:
        """Cline records with each request the results as the model got them. Newer versions of Roo Code do not."""
        self._has_task = True
        results = [part for part in cline_history.request_parts(readable(fields.get("request"))) if part.tool]
        for number, given in enumerate(results):
            if number >= len(self._calls):  # a call that the panel does not show, as when it lacks a parameter
                self._calls.append(self.conversation.call(call_part(given.tool, None), self._own_turn()))
            result = self._result_of(self._calls[number])
            if result.text.strip()[-200:] not in given.text:
                given.text += f"\n\nAs the panel showed it:\n{result.text}"
            result.text, result.failed = given.text, result.failed or given.failed
        self._calls = []
        self._tokens = _tokens(fields)
        if problem := readable(first(fields, "streamingFailedMessage", "cancelReason")):
            self.conversation.note(f"Error: {problem}", self._time, self._step)


def _tokens(fields: dict[str, Any]) -> Tokens | None:
    """Roo Code, which states the protocol, has cached tokens in the input. Cline counts them apart."""
    cached = sum(count for key in ("cacheReads", "cacheWrites") if isinstance(count := fields.get(key), int))
    cache_key = "cached_tokens" if "apiProtocol" in fields else "cacheRead"
    return counted({"input": fields.get("tokensIn"), "output": fields.get("tokensOut"), cache_key: cached})


def _read(document: Document) -> list[Run]:
    if cline_history.is_history(document):
        return [cline_history.history_run(document)]
    whole, task = [entry for entry in records(document.data) if _is_entry(entry)], _Task()
    keys = [(word(entry["ts"]), word(entry[entry["type"]])) for entry in whole]
    last_steps = {key: step for step, key in enumerate(keys)}
    for step, entry in enumerate(whole):
        if not entry.get("partial") or last_steps[keys[step]] == step:  # the command line repeats an entry as it grows
            task.add(entry, step)
    models = dict.fromkeys(filter(None, (word(dig(entry, "modelInfo", "modelId")) for entry in whole)))
    return [make_run(task.conversation.turns, whole, cline_history.SYSTEM, meta={"model": ", ".join(models)})]


def _ties(document: Document) -> list[str]:
    folder, name = posixpath.split(document.path)
    return [f"{folder}/"] if name in (_PANEL_FILE, _HISTORY_FILE) and _detect(document) else []


def _read_folder(documents: Sequence[Document]) -> list[Run]:
    """A task's two files tell of one run. The history has every result, and only the panel has the tokens."""
    history, panel = sorted(documents, key=cline_history.is_history, reverse=True)
    [run], [shown] = _read(history), _read(panel)
    requests = [entry for entry in records(panel.data) if entry.get("say") == "api_req_started"]
    used = list(filter(None, (_tokens(mapping(parsed(entry.get("text")))) for entry in requests)))
    replies = {turn.source_step: turn for turn in reversed(run.reading.trace.turns) if turn.speaker == "assistant"}
    if len(used) == len(replies):  # else some request gave no reply, and it is not known which
        for turn, tokens in zip(reversed(replies.values()), used, strict=True):
            if isinstance(turn, Draft):
                turn.tokens = tokens
    run.pieces = [shown.payload]
    run.reading.trace.meta |= shown.reading.trace.meta
    run.reading.trace.name = posixpath.basename(posixpath.dirname(history.path))
    return [run]


FORMAT = Format(
    "cline",
    "Cline and Roo Code",
    "A task's `ui_messages.json` or `api_conversation_history.json`, or its export as Markdown.",
    _detect,
    _read,
    ignored=("text.request", "text.originalContent", "text.retryStatus", "signature", "reasoning_details"),
    multi_file=MultiFile(_ties, _read_folder),
)
