"""Claude Code sessions and the sub-agents in them."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import PurePosixPath
from typing import Any

from masft_core.formats.base import Document, Format, MultiFile, Run
from masft_core.formats.messages import Conversation, Part, decode
from masft_core.formats.messages.values import dig, first, iso_time, mapping, readable, records, seconds, sequence, word
from masft_core.formats.readers.runs import make_run, named_apart
from masft_core.formats.structure.drafts import Draft, Tokens

_MAIN = "assistant"
_DELEGATING_TOOLS = ("Task", "Agent")
_NOT_TYPED = re.compile(r"\s*<(?:local-command-|bash-std|system-reminder|task-notification|ide_)")
_COMMAND = re.compile(r"<command-(name|args)>([^<]*+(?:<(?!/?command-)[^<]*+)*+)</command-")
_COMMAND_STATUS = re.compile(r"\s*<command-message>([^<\s]++ [^<]++)</command-message>")

Lines = list[dict[str, Any]]


def _is_line(line: dict[str, Any]) -> bool:
    spoken = line.get("type") in ("user", "assistant") and isinstance(line.get("message"), dict)
    return spoken and not line.keys().isdisjoint(("uuid", "sessionId", "session_id", "parentUuid"))


def _detect(document: Document) -> bool:
    """A file can open with the summaries of hundreds of earlier sessions."""
    return any(map(_is_line, records(sequence(document.data)[:1000])))


def _sessions(lines: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    """A resumed session changes its id but keeps its parent, and so stays one run."""
    session: list[dict[str, Any]] = []
    ids: set[str] = set()
    for line in lines:
        session_id = word(first(line, "sessionId", "session_id"))
        if session_id and session_id not in ids and (_is_line(line) or line.get("subtype") == "init"):
            if ids and not first(line, "parentUuid", "logicalParentUuid", "isSidechain"):
                yield session
                session, ids = [], set()
            ids.add(session_id)
        session.append(line)
    yield session


class _Session:
    def __init__(self, has_main_thread: bool) -> None:
        self.conversation = Conversation()
        self._has_main_thread = has_main_thread
        self._agents: dict[str, str] = {}
        """A sub-agent's name, by the id of each of its lines, its own id and the id of the call that started it."""
        self._requests: dict[str, Part] = {}
        self._briefs: dict[str, list[Part]] = defaultdict(list)
        self._numbers: Counter[str] = Counter()
        self._latest = ""
        self._seen: set[str] = set()
        self._callers: dict[str, str] = {}
        """Who made each delegating call, by its id."""
        self._leads: dict[str, str] = {}
        self._replies: dict[str, Draft] = {}
        """The first turn of each reply. A reply is written as several lines, of which the last has the full count."""

    def add(self, line: dict[str, Any], step: int) -> None:
        if dig(line, "data", "type") == "agent_progress":
            line = {**mapping(line["data"].get("message")), "parent_tool_use_id": line.get("parentToolUseID")}
        uuid = word(line.get("uuid"))
        if not uuid or uuid not in self._seen:
            self._seen.add(uuid)
            self._add_new(line, uuid, step)

    def _add_new(self, line: dict[str, Any], uuid: str, step: int) -> None:
        time = iso_time(line.get("timestamp"))
        fields = line.get("message")
        message = decode({"role": line.get("type"), **fields}) if isinstance(fields, dict) else None
        agent = self._agent(line, message.text if message else "")
        if message is None:
            if text := _notice(line):
                self.conversation.note(text, time, step)
            return
        reply_id = word(dig(fields, "id")) or uuid or str(step)
        for part in message.parts or [Part("message", "")]:
            turn = Draft("user", "", time=time, source_step=step)
            if message.from_model:
                self._as_reply(turn, agent, reply_id, message.tokens)
            if part.kind == "tool_call" and part.tool in _DELEGATING_TOOLS:
                self._note_delegation(part, turn.speaker)
            elif part.kind == "message" and not message.from_model:
                part, turn.recipient = self._from_user(part, line, agent), agent or None
            elif line.get("isApiErrorMessage"):
                part.kind = "log"
            self.conversation.add_part(part, turn)
        if message.from_user and (status := _COMMAND_STATUS.match(message.text)):
            self.conversation.note(status[1], time, step)

    def _as_reply(self, turn: Draft, agent: str, reply_id: str, tokens: Tokens | None) -> None:
        turn.speaker = agent or _MAIN
        turn.works_for = self._leads.get(agent, _MAIN) if agent else ""
        opening = self._replies.setdefault(reply_id, turn)
        opening.tokens = tokens or opening.tokens

    def _note_delegation(self, call: Part, caller: str) -> None:
        self._requests[call.call_id] = call
        self._briefs[word(dig(call.arguments, "prompt"))].append(call)
        self._callers[call.call_id] = caller

    def _from_user(self, part: Part, line: dict[str, Any], agent: str) -> Part:
        """Much that is sent in the user's role was not typed by the person."""
        if part.text.lstrip().startswith("<command-") and (command := dict(_COMMAND.findall(part.text))):
            return Part("message", f"{command.get('name', '')} {command.get('args', '')}".strip())
        if _NOT_TYPED.match(part.text) or (agent and part.text.strip() in self._briefs):
            return Part("log", part.text)  # a sub-agent's brief is already in the call that started it
        return Part("system", part.text) if first(line, "isMeta", "isCompactSummary") else part

    def _agent(self, line: dict[str, Any], text: str) -> str:
        """Empty for the main thread."""
        call_id, agent_id = word(line.get("parent_tool_use_id")), word(line.get("agentId"))
        if not self._has_main_thread or not (line.get("isSidechain") or call_id):
            return ""
        parent = word(line.get("parentUuid"))
        name = self._agents.get(call_id or agent_id or parent)
        if not name and parent and not agent_id:
            name = self._latest  # the line before it is missing from the file
        if not name:
            # Of several calls with the same brief, it answers the first that has no sub-agent yet.
            asked = self._briefs.get(text.strip(), [])
            free = (part for part in asked if part.call_id not in self._agents)
            name = self._started_by(self._requests.get(call_id) or next(free, asked[-1] if asked else None))
        self._latest = name
        self._agents.update(dict.fromkeys(filter(None, (word(line.get("uuid")), call_id, agent_id)), name))
        return name

    def _started_by(self, request: Part | None) -> str:
        if request and request.call_id in self._agents:
            return self._agents[request.call_id]
        kind = word(dig(request.arguments, "subagent_type") if request else "") or "sub-agent"
        self._numbers[kind] += 1
        name = f"{kind} {self._numbers[kind]}"
        if request:
            self._agents[request.call_id], self._leads[name] = name, self._callers[request.call_id]
        return name


def _notice(line: dict[str, Any]) -> str:
    """The text of a line that holds no message. Snapshots, titles and the input queue have none to show."""
    if line.get("type") == "attachment":
        return readable(line.get("attachment"))
    if line.get("type") == "result" and line.get("is_error"):
        return f"Error: {readable(first(line, 'result', 'errors', 'subtype'))}"
    return readable(first(line, "content", "error")) if line.get("type") == "system" else ""


def _payload(lines: Lines) -> list[Any]:
    return [[line.get("uuid"), line["message"].get("content")] for line in lines if _is_line(line)]


def _timed(lines: Lines) -> Iterator[tuple[float, int, dict[str, Any]]]:
    """Each line with a time that never runs backwards, and its index in its own file."""
    time = 0.0
    for step, line in enumerate(lines):
        time = max(time, seconds(line.get("timestamp")) or 0.0)
        yield time, step, line


def _run(lines: Lines, sub_agents: Sequence[Lines] = ()) -> Run:
    spoken = [line for line in lines if _is_line(line)]
    session = _Session(any(not line.get("isSidechain") for line in spoken))
    for _, step, line in heapq.merge(*map(_timed, (lines, *sub_agents)), key=itemgetter(0)):
        session.add(line, step)
    turns = session.conversation.turns
    asked = (turn.text for turn in turns if turn.speaker == "user" and turn.kind == "message")
    models = dict.fromkeys(word(line["message"].get("model")) for line in spoken)
    opening = spoken[0] if spoken else {}
    meta = {
        "model": ", ".join(model for model in models if model and model != "<synthetic>"),
        "session": first(opening, "sessionId", "session_id"),
        "version": opening.get("version"),
    }
    run = make_run(
        turns,
        _payload(lines),
        "Claude Code",
        name=next(filter(None, (word(first(line, "customTitle", "aiTitle")) for line in reversed(lines))), ""),
        task=next((text for text in asked if text.split()[:1] not in (["/clear"], ["/model"], ["/login"])), ""),
        meta=meta,
    )
    run.pieces = [_payload(side) for side in sub_agents]
    return run


def _session_ids(lines: Lines) -> set[str]:
    return {word(first(line, "sessionId", "session_id")) for line in lines if _is_line(line)} - {""}


def _read(documents: Sequence[Document]) -> list[Run]:
    """A sub-agent's own file has the session id of the main thread."""
    sessions = [(document, lines) for document in documents for lines in _sessions(records(document.data))]
    sides = [lines for _, lines in sessions if all(line.get("isSidechain") for line in filter(_is_line, lines))]
    side_ids = {id(side): _session_ids(side) for side in sides}
    main_ids = {key for _, lines in sessions if id(lines) not in side_ids for key in _session_ids(lines)}
    runs = []
    for document, lines in sessions:
        ids, is_side = _session_ids(lines), id(lines) in side_ids
        if not (is_side and ids & main_ids):
            run = _run(lines, [] if is_side else [side for side in sides if side_ids[id(side)] & ids])
            run.ties = ids
            if len(documents) > 1:
                run.reading.trace.name = run.reading.trace.name or PurePosixPath(document.path).stem
            runs.append(run)
    return named_apart(documents[0], runs)


FORMAT = Format(
    "claude-code",
    "Claude Code",
    "A session's JSONL file from `~/.claude/projects` with its sub-agents' files, or the "
    "output of `--output-format stream-json`.",
    _detect,
    lambda document: _read([document]),
    multi_file=MultiFile(lambda document: _session_ids(records(document.data)) if _detect(document) else (), _read),
)
