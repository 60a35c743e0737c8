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
from masft_core.formats.readers.coding.claude_branches import rewinds
from masft_core.formats.readers.runs import make_run, named_apart
from masft_core.formats.structure.drafts import Draft, Tokens

_MAIN = "assistant"
_DELEGATING_TOOLS = ("Task", "Agent")
_NOT_TYPED = re.compile(r"\s*<(?:local-command-|bash-std|system-reminder|task-notification|ide_)")
_COMMAND = re.compile(r"<command-(name|args)>([^<]*+(?:<(?!/?command-)[^<]*+)*+)</command-")
_COMMAND_STATUS = re.compile(r"\s*<command-message>([^<\s]++ [^<]++)</command-message>")

_AGENT_FILE = re.compile(r"(.*\bagent-([\w-]+))\.(?:jsonl|meta\.json)")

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
    def __init__(self, has_main_thread: bool, starters: dict[str, str], rewound: dict[str, str]) -> None:
        self.conversation = Conversation()
        self._starters, self._rewound = starters, rewound
        """The id of the call that started each sub-agent, by the sub-agent's id; and what `rewinds` gives."""
        self._linked = set(starters.values())
        self._positions = dict.fromkeys(rewound.values(), 0)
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
            if uuid in self._rewound:
                self.conversation.rewind(self._positions[self._rewound[uuid]], iso_time(line.get("timestamp")))
            if uuid in self._positions:
                self._positions[uuid] = self.conversation.position
            self._add_new(line, uuid, step)

    def _add_new(self, line: dict[str, Any], uuid: str, step: int) -> None:
        time = iso_time(line.get("timestamp"))
        fields = line.get("message") or _typed_meanwhile(line)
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
            free = (part for part in asked if part.call_id not in self._agents and part.call_id not in self._linked)
            linked = self._requests.get(call_id) if call_id else self._linked_request(agent_id)
            name = self._started_by(linked or next(free, asked[-1] if asked else None))
        self._latest = name
        self._agents.update(dict.fromkeys(filter(None, (word(line.get("uuid")), call_id, agent_id)), name))
        return name

    def _linked_request(self, agent_id: str) -> Part | None:
        return self._requests.get(self._starters[agent_id]) if agent_id in self._starters else None

    def _started_by(self, request: Part | None) -> str:
        if request and request.call_id in self._agents:
            return self._agents[request.call_id]
        kind = word(dig(request.arguments, "subagent_type") if request else "") or "sub-agent"
        self._numbers[kind] += 1
        name = f"{kind} {self._numbers[kind]}"
        if request:
            self._agents[request.call_id], self._leads[name] = name, self._callers[request.call_id]
        return name


def _typed_meanwhile(line: dict[str, Any]) -> dict[str, Any] | None:
    """What the user types while the agent works is attached to the next request. So are other programs' notices."""
    queued = mapping(line.get("attachment"))
    if queued.get("type") != "queued_command" or queued.get("commandMode", "prompt") != "prompt":
        return None
    is_typed = not queued.get("isMeta") and dig(queued, "origin", "kind") in (None, "human")
    return {"role": "user", "content": queued.get("prompt")} if is_typed else None


def _is_prompt(line: dict[str, Any]) -> bool:
    if line.get("type") != "user" or first(line, "isMeta", "isCompactSummary", "toolUseResult"):
        return False
    content = dig(line, "message", "content")
    text = content if isinstance(content, str) else "".join(word(block.get("text")) for block in records(content))
    return bool(text) and not _NOT_TYPED.match(text) and not text.startswith(("<command-", "[Request interrupted"))


def _starters(lines: Lines) -> dict[str, str]:
    """The result of a delegating call names the sub-agent. A later call may resume it, so the first one counts."""
    found: dict[str, str] = {}
    for line in lines:
        if agent_id := word(dig(line, "toolUseResult", "agentId")):
            for block in records(dig(line, "message", "content"))[:1]:
                found.setdefault(agent_id, word(block.get("tool_use_id")))
    return found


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


def _run(lines: Lines, sub_agents: Sequence[Lines], stated_starters: dict[str, str]) -> Run:
    spoken = [line for line in lines if _is_line(line)]
    starters = _starters([line for file in (lines, *sub_agents) for line in file]) | stated_starters
    session = _Session(any(not line.get("isSidechain") for line in spoken), starters, rewinds(lines, _is_prompt))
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


def _is_agent_meta(document: Document) -> bool:
    """A sub-agent's `.meta.json` file names the call that started it, even if that call never ended."""
    return "toolUseId" in mapping(document.data) and _AGENT_FILE.fullmatch(document.path) is not None


def _ties(document: Document) -> set[str]:
    if not _detect(document) and not _is_agent_meta(document):
        return set()
    agent_file = _AGENT_FILE.fullmatch(document.path)
    return _session_ids(records(document.data)) | ({agent_file[1]} if agent_file else set())


def _read(documents: Sequence[Document]) -> list[Run]:
    """A sub-agent's own file has the session id of the main thread."""
    stated_starters = {
        agent_file[2]: word(document.data["toolUseId"])
        for document in documents
        if _is_agent_meta(document) and (agent_file := _AGENT_FILE.fullmatch(document.path))
    }
    files = [document for document in documents if not _is_agent_meta(document)]
    sessions = [
        (document, lines, _session_ids(lines), all(line.get("isSidechain") for line in filter(_is_line, lines)))
        for document in files
        for lines in _sessions(records(document.data))
    ]
    sides = [(lines, ids) for _, lines, ids, is_side in sessions if is_side]
    main_ids = {key for _, _, ids, is_side in sessions if not is_side for key in ids}
    runs = []
    for document, lines, ids, is_side in sessions:
        if not (is_side and ids & main_ids):
            run = _run(lines, [] if is_side else [side for side, its_ids in sides if its_ids & ids], stated_starters)
            run.ties = ids
            if len(files) > 1:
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
    multi_file=MultiFile(_ties, _read),
)
