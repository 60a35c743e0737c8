"""The Agent Trajectory Interchange Format, which Harbor and others write."""

import posixpath
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from masft_core.formats.base import Document, Format, MultiFile, Run
from masft_core.formats.messages import Conversation, Part, decode_all
from masft_core.formats.messages.conversation import TOOL
from masft_core.formats.messages.parts import decode_result
from masft_core.formats.messages.values import dig, first, iso_time, mapping, readable, records, whole_number, word
from masft_core.formats.readers.runs import first_request, head, make_run, named_apart
from masft_core.formats.structure import Draft


def _is_trajectory(record: dict[str, Any]) -> bool:
    return word(record.get("schema_version")).upper().startswith("ATIF") and "steps" in record


def _resolved_path(path: str, reference: Any = "") -> str:
    """Where a file is, or the one that it refers to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), word(reference) or posixpath.basename(path)))


def _references(path: str, trajectory: dict[str, Any]) -> set[str]:
    results = [result for step in records(trajectory.get("steps")) for result in _results(step)]
    paths = [ref.get("trajectory_path") for result in results for ref in records(result.get("subagent_trajectory_ref"))]
    return {
        _resolved_path(path, other) for other in (*paths, trajectory.get("continued_trajectory_ref")) if word(other)
    }


def _results(step: dict[str, Any]) -> list[dict[str, Any]]:
    return records(dig(step, "observation", "results"))


class _Trajectory:
    """One run, with the continuations and the sub-agents that it takes out of `others`, the files by their path."""

    def __init__(self, others: dict[str, dict[str, Any]]) -> None:
        self.conversation = Conversation()
        self.taken: list[dict[str, Any]] = []
        self._others = others

    def add(self, path: str, trajectory: dict[str, Any], agent: str, lead: str) -> None:
        embedded = {
            word(first(inner, "trajectory_id", "session_id")) or str(number): inner
            for number, inner in enumerate(records(trajectory.get("subagent_trajectories")))
        }
        copied = False
        for step in records(trajectory.get("steps")):
            number, time = whole_number(step.get("step_id")), iso_time(step.get("timestamp"))
            if copied != bool(step.get("is_copied_context")):
                copied = not copied
                edge = "Start" if copied else "End"
                self.conversation.note(f"{edge} of the context copied from an earlier part of the run")
            # Beside the part that it was copied from, a copy is only an echo.
            is_echo = copied and bool(self.taken)
            self._say(step, agent, lead, is_echo)
            for result in _results(step):
                references = records(result.get("subagent_trajectory_ref"))
                for reference in references:
                    if inner := embedded.pop(word(first(reference, "trajectory_id", "session_id")), None):
                        self.add(path, inner, _name(inner), agent)
                    elif not self._follow(path, reference.get("trajectory_path"), "", agent):
                        target = word(first(reference, "trajectory_path", "trajectory_id", "session_id"))
                        self.conversation.note(f"A sub-agent's steps are in {target}", time, number)
                if result.get("content") is not None or not references:
                    part = decode_result({"content": result.get("content"), "call_id": result.get("source_call_id")})
                    part.kind = "log" if is_echo else part.kind
                    self.conversation.add_part(part, Draft(TOOL, "", recipient=agent, time=time, source_step=number))
        for inner in embedded.values():
            self.add(path, inner, _name(inner), agent)
        rest = word(trajectory.get("continued_trajectory_ref"))
        if rest and not self._follow(path, rest, agent, lead):
            self.conversation.note(f"The run continues in {rest}")

    def _say(self, step: dict[str, Any], agent: str, lead: str, is_echo: bool) -> None:
        fields = {**step, "role": word(step.get("source")) or "agent", "content": step.get("message")}
        for message in decode_all(fields):
            message.name = agent if message.from_model else lead if message.from_user else ""
            if message.text == "[tool call]" and len(message.parts) > 1:  # a converter's stand-in for no text
                message.parts = [part for part in message.parts if part.kind != "message"]
            if is_echo:
                message.parts, message.tokens = [Part("log", part.text) for part in message.parts], None
            self.conversation.add(message, step=whole_number(step.get("step_id")), works_for=lead)

    def _follow(self, path: str, reference: Any, agent: str, lead: str) -> bool:
        other_path = _resolved_path(path, reference)
        if not word(reference) or not (other := self._others.pop(other_path, None)):
            return False
        self.taken.append(other)
        self.add(other_path, other, agent or _name(other), lead)
        return True


def _name(trajectory: dict[str, Any]) -> str:
    return word(dig(trajectory, "agent", "name")) or "sub-agent"


def _run(path: str, trajectory: dict[str, Any], others: dict[str, dict[str, Any]]) -> Run:
    whole = _Trajectory(others)
    # `agent.name` is the product that ran, so it names the system. Sub-agents need their names to be told apart.
    whole.add(path, trajectory, "agent", "")
    steps = records(trajectory.get("steps"))
    model = dig(trajectory, "agent", "model_name") or next(filter(None, (step.get("model_name") for step in steps)), "")
    meta = {"model": model, "session": trajectory.get("session_id")}
    system = word(dig(trajectory, "agent", "name")) or "ATIF"
    turns = whole.conversation.turns
    # Terminus sends the task between its own instructions and the terminal's screen.
    task = first_request(turns).partition("\nTask Description:\n")[2].partition("\nCurrent terminal state:")[0]
    notes = "\n\n".join(filter(None, (readable(each.get("notes")) for each in (trajectory, *whole.taken))))
    run = make_run(turns, steps, system, task=task, meta=meta, reference={"Notes": notes})
    run.pieces = [records(other.get("steps")) for other in whole.taken]
    return run


def _read(document: Document) -> list[Run]:
    return named_apart(document, (_run(document.path, trajectory, {}) for trajectory in records(document.data)))


def _ties(document: Document) -> set[str]:
    if not _is_trajectory(mapping(document.data)):
        return set()
    return {_resolved_path(document.path), *_references(document.path, document.data)}


def _read_together(documents: Sequence[Document]) -> list[Run]:
    """A run starts in a file to which no other refers."""
    files = {_resolved_path(document.path): document.data for document in documents}
    referred = {other_path for path, trajectory in files.items() for other_path in _references(path, trajectory)}
    runs = []
    for path in sorted(files, key=referred.__contains__):
        if path in files:
            runs.append(_run(path, files.pop(path), files))
            runs[-1].reading.trace.name = PurePosixPath(path).stem
    return runs


FORMAT = Format(
    "atif",
    "ATIF",
    "A `trajectory.json` in the Agent Trajectory Interchange Format, as Harbor writes it, and the files that it names.",
    lambda document: any(map(_is_trajectory, head(document))),
    _read,
    ignored=("agent.version", "subagent_trajectory_ref"),
    multi_file=MultiFile(_ties, _read_together),
)
