"""Any JSON, read by the JMESPath expressions with which the user points at its parts."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from masft_core.errors import MasftError
from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files import limits
from masft_core.formats.files.decoding import Decoder
from masft_core.formats.messages.conversation import Conversation
from masft_core.formats.messages.parts import Part, call_part, decode_call, decode_parts, result_text
from masft_core.formats.messages.values import is_blank, parsed, readable, word
from masft_core.formats.readers.generic import own
from masft_core.formats.readers.generic.times import stated_time
from masft_core.formats.readers.runs import make_run
from masft_core.formats.structure import Draft
from masft_core.model import KINDS, Turn

NAME = "mapped"


@dataclass(frozen=True, slots=True)
class JsonMapping:
    """An expression for each part. An empty one is not used."""

    runs: str = ""
    """In the file. Without it, the file is one run, or each of its records is."""
    messages: str = ""
    name: str = ""
    task: str = ""
    outcome: str = ""
    """These four are looked up in a run."""
    speaker: str = ""
    text: str = ""
    recipient: str = ""
    kind: str = ""
    time: str = ""
    calls: str = ""
    """These six in a message."""
    tool: str = ""
    arguments: str = ""
    result: str = ""
    """These three in a call."""

    def stated(self) -> dict[str, str]:
        return {part: path for part, path in asdict(self).items() if path}


def mapping_from(saved: Path | bytes | Mapping[str, str]) -> JsonMapping:
    """From a file, from its content, or from the object that it holds."""
    try:
        raw = saved.read_bytes() if isinstance(saved, Path) else saved
        paths = json.loads(Decoder().text(raw, [])) if isinstance(raw, bytes) else raw
    except OSError as error:
        raise MasftError(f"The mapping {error.filename} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise MasftError(f"The mapping is not valid JSON: {error}.") from error
    parts = [part.name for part in fields(JsonMapping)]
    if not isinstance(paths, Mapping) or not all(isinstance(path, str) for path in paths.values()):
        raise MasftError('A mapping is an object of texts, like {"messages": "log", "speaker": "who", "text": "said"}.')
    if unknown := paths.keys() - set(parts):
        raise MasftError(f"A mapping has no part “{min(unknown)}”. Its parts are: {', '.join(parts)}.")
    return JsonMapping(**paths)


class _Reader:
    def __init__(self, mapping: JsonMapping) -> None:
        import jmespath

        self._stated, self._paths = mapping.stated(), {}
        if lacking := [part for part in ("messages", "speaker", "text") if part not in self._stated]:
            raise MasftError(f"The mapping needs a path for “{lacking[0]}”.")
        for part, path in self._stated.items():
            try:
                self._paths[part] = jmespath.compile(path)
            except (ValueError, RecursionError) as error:
                raise MasftError(
                    f"The path for “{part}”, {path}, is not valid JMESPath. A key with spaces or dashes needs "
                    '"double quotes".'
                ) from error

    def _find(self, part: str, value: Any) -> Any:
        try:
            return self._paths[part].search(value) if part in self._paths else None
        except (ValueError, TypeError) as error:
            raise MasftError(f"The path for “{part}” does not fit the file: {error}.") from error

    def _list(self, part: str, value: Any) -> list[Any]:
        """Tables and logs keep structures as text."""
        found = parsed(self._find(part, value))
        return found if isinstance(found, list) else [found] if found and isinstance(found, dict) else []

    def _records(self, document: Document) -> list[Any]:
        data = document.data
        each = data if isinstance(data, list) else [data]
        if "runs" in self._paths:
            return self._list("runs", data) or [run for record in each for run in self._list("runs", record)]
        return [data] if self._list("messages", data) else each

    def detect(self, document: Document) -> bool:
        try:
            messages = (message for run in self._records(document) for message in self._list("messages", run))
            return document.data is not None and any(self._find("text", message) for message in messages)
        except MasftError:
            return True  # reading it names the fault

    def read(self, document: Document) -> list[Run]:
        runs = []
        for number, record in enumerate(self._records(document), 1):
            try:
                runs.append(self._run(document, record))
            except MasftError as error:
                raise MasftError(f"Run {number}: {error}") from error
        if empty := sum(not run.reading.trace.turns for run in runs):
            document.warnings.append(f"The mapping finds no messages in {empty:,} of {len(runs):,} runs.")
        return runs

    def _run(self, document: Document, record: Any) -> Run:
        messages, conversation = self._list("messages", record), Conversation()
        limits.check_turns(len(messages))
        for step, message in enumerate(messages):
            self._add(document, conversation, message, step)
        # The paths enter the id, so that a better mapping gives a new trace and not the old turns.
        cutting = {part: path for part, path in self._stated.items() if part not in ("runs", "name", "task", "outcome")}
        return make_run(
            conversation.turns,
            [cutting, messages],
            own.SYSTEM,
            name=word(self._find("name", record)),
            task=readable(self._find("task", record)),
            outcome=own.stated_outcome(self._find("outcome", record), document),
        )

    def _add(self, document: Document, conversation: Conversation, message: Any, step: int) -> None:
        speaker, said = word(self._find("speaker", message)), self._find("text", message)
        calls = self._list("calls", message)
        if is_blank(said) and not calls:
            return
        if not speaker:
            speaker = "unknown"
            document.warnings.append("The mapping finds no speaker for some messages, so theirs is “unknown”.")
        time = stated_time(self._find("time", message), document.warnings)

        def turn() -> Draft:
            return Draft(speaker, "", time=time, source_step=step)

        stated = word(self._find("kind", message)).lower()
        for part in (
            []
            if is_blank(said)
            else decode_parts(said)
            if isinstance(said, list)
            else [Part("message", readable(said))]
        ):
            part.kind = next((kind for kind in KINDS if kind == stated), part.kind)
            if part.kind == "tool_call" and not part.tool:
                conversation.append(Turn(speaker, part.text, "tool_call", time=time, source_step=step))
            else:
                (draft := turn()).recipient = word(self._find("recipient", message)) or None
                conversation.add_part(part, draft)
        for call in calls:
            if "tool" in self._paths or not isinstance(call, dict):
                part = call_part(word(self._find("tool", call)) or word(call), self._find("arguments", call))
            else:
                part = decode_call(call)
            conversation.add_part(part, turn())
            if (result := self._find("result", call)) is not None:
                conversation.add_part(Part("tool_result", result_text(result), part.tool, part.call_id), turn())


def with_mapping(mapping: JsonMapping) -> Format:
    reader = _Reader(mapping)
    return Format(NAME, "Your mapping", "Any JSON, by paths that you give.", reader.detect, reader.read)
