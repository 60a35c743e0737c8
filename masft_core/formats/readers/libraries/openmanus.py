"""OpenManus logs, from the console or from its `logs` folder."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.messages import Conversation, Part
from masft_core.formats.messages.conversation import LOG
from masft_core.formats.messages.parts import call_part
from masft_core.formats.messages.values import iso_time, parsed, sequence, word
from masft_core.formats.readers.runs import make_run, named_apart
from masft_core.formats.structure import Draft
from masft_core.model import Turn

_RECORD = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+) \| ([A-Z]+) *\| [\w.]+:[\w<>]+:\d+ - ?")
_OWN_RECORD = re.compile(r"\| app\.(?:agent\.\w+|flow\.\w+):\w+:\d+ - ")
_PROMPT = re.compile(r"^Enter your prompt[^:\n]*:(.*)", re.MULTILINE)
# Each opens with an emoji, which a console may have turned into something else.
_THOUGHTS = re.compile(r"(?:\S{1,12} )?([^\n]{1,60}?)'s thoughts:(.*)", re.DOTALL)
_TOOLS = re.compile(r"(?:\S{1,12} )?Tools being prepared: (.*)")
_ARGUMENTS = re.compile(r"(?:\S{1,12} )?Tool arguments:(.*)", re.DOTALL)
_RESULT = re.compile(r"(?:\S{1,12} )?Tool '([^'\n]*)' completed its mission! Result:(.*)", re.DOTALL)
_STEP = re.compile(r"Executing step (\d{1,9})/")
_PLAN_TITLE = re.compile(r"^Plan: (.*) \(ID: ", re.MULTILINE)
_PLANNER = "PlanningFlow"


@dataclass(slots=True)
class _Record:
    time: str | None
    level: str
    text: str


def _run_texts(text: str) -> Iterator[str]:
    """A run begins where a request is taken, with the start-up lines before it."""
    start = 0
    taken = False
    for record in _RECORD.finditer(text):
        if text.startswith("Processing your request", record.end()):
            if taken:
                cut = max(text.rfind("\n", start, record.start()) + 1, start)
                yield text[start:cut]
                start = cut
            taken = True
    yield text[start:]


class _Log:
    def __init__(self) -> None:
        self.conversation = Conversation()
        self._agent = "Manus"
        self._step: int | None = None
        self._reply: Turn | None = None
        self._tools: list[str] = []
        self._notes: list[_Record] = []

    def add(self, record: _Record) -> None:
        text = record.text
        if match := _THOUGHTS.match(text):
            self._agent = match[1]
            self._reply = self._say(self._agent, match[2].strip(), record)
        elif match := _TOOLS.match(text):
            self._tools = [word(name) for name in sequence(parsed(match[1]))]
            if self._reply:  # beside a call the text is reasoning; without one it is the answer
                self._reply.kind = "thought"
        elif match := _ARGUMENTS.match(text):
            # Only the first call's arguments are logged.
            for number, tool in enumerate(self._tools or ["tool"]):
                self._add_part(call_part(tool, "(arguments not logged)" if number else match[1].strip()), record)
            self._tools = []
        elif match := _RESULT.match(text):
            self._add_part(Part("tool_result", match[2].strip(), match[1]), record)
        elif text.startswith("Plan creation result:"):
            self._say(_PLANNER, text.removeprefix("Plan creation result:").strip(), record)
        elif text.startswith(("Step 1:", "Plan completed:")) and "Plan completed:" in text:
            results, mark, summary = text.rpartition("Plan completed:")
            self._notes.append(_Record(record.time, record.level, results.strip()))
            self._say(_PLANNER, mark + summary, record)
        else:
            if match := _STEP.match(text):
                self._step = int(match[1])
            self._notes.append(record)

    def flush(self) -> None:
        """Bookkeeping is gathered into one turn for each step, so that it does not part a call from its result."""
        lines = [note.text if note.level in ("", "INFO") else f"{note.level}: {note.text}" for note in self._notes]
        if text := "\n".join(filter(None, lines)):
            self.conversation.append(Turn(LOG, text, "log", time=self._notes[0].time))
        self._notes = []

    def _say(self, speaker: str, text: str, record: _Record) -> Turn:
        self.flush()
        turn = Turn(speaker, text, time=record.time, source_step=None if speaker == _PLANNER else self._step)
        self.conversation.append(turn)
        return turn

    def _add_part(self, part: Part, record: _Record) -> None:
        self.conversation.add_part(part, Draft(self._agent, "", time=record.time, source_step=self._step))


def _run(text: str, title: str) -> Run:
    opening, *rest = _RECORD.split(text)
    log = _Log()
    log.add(_Record(None, "", opening.strip()))
    for time, level, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        log.add(_Record(iso_time(time), level, body.strip()))
    log.flush()
    turns = [turn for turn in log.conversation.turns if turn.text or turn.kind != "thought"]
    # The request is in the log only if the console echoed it.
    task = next(
        filter(None, (match[1].strip() for match in (_PROMPT.search(opening), _PLAN_TITLE.search(text)) if match)), ""
    )
    name = f"{title} {rest[0][:19]}" if title and rest else ""
    start = _RECORD.search(text)
    return make_run(turns, text[start.start() if start else 0 :].strip(), "OpenManus", name=name, task=task)


def _read(document: Document) -> list[Run]:
    texts = list(_run_texts(document.text or ""))
    title = PurePosixPath(document.path).stem if len(texts) > 1 else ""
    return named_apart(document, (_run(text, title) for text in texts))


FORMAT = Format(
    "openmanus",
    "OpenManus",
    "The console output, or a file from the `logs` folder.",
    lambda document: bool(_OWN_RECORD.search(document.text or "", 0, 500_000)),
    _read,
)
