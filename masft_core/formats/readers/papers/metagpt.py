"""MetaGPT's own log: the console's output, a day's log file, or either inside a `prompt` and `content` object."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files.decoding import clean_text
from masft_core.formats.logs import SYSTEM, joined, merge_noise, noise, split_records, trimmed
from masft_core.formats.messages.values import iso_time, mapping, parsed, readable, records, sequence, word
from masft_core.model import ParsedTrace, Trace, Turn

HUMAN = "Human"

# Not tied to the start of a line: a record follows streamed output without a line break.
_RECORD = re.compile(
    r"(?P<time>20\d\d-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}) \| (?P<level>[A-Z]{4,8}) *\| "
    r"(?P<module>[\w.]{1,120}):(?P<function>[\w<>]{1,80}):\d+ -(?: |$)",
    re.MULTILINE,
)
_ACTOR = r"(?P<actor>[^\n():]{0,60}\([^\n()]{1,60}\))"
_ACT = re.compile(rf"{_ACTOR}: (?:to do|ready to) [^\n]*")
_OBSERVE = re.compile(rf"{_ACTOR} observed: ")
_SIGN = re.compile(rf"\| (?:metagpt\.[\w.]+:\S+ -|__main__:_act:\d+ - {_ACT.pattern})")
_REQUIREMENT = re.compile(r"\[(?:BOSS|Human): (.{1,5000}?)\]\n", re.DOTALL)
_PUBLISHED = "publish_message: "
_SETUP = ("metagpt.const", "metagpt.config", "metagpt.config2")
_WRITING = ("metagpt.actions.write_code", "metagpt.actions.write_code_review", "metagpt.actions.write_test")


class Record(NamedTuple):
    time: str | None
    level: str
    module: str
    function: str
    text: str


def _log_of(document: Document) -> str:
    wrapper = mapping(document.data)
    return document.text or (joined(wrapper.get("content")) if "prompt" in wrapper else "")


def _read(document: Document) -> list[Run]:
    runs = [_run(text) for text in _split(clean_text(_log_of(document)))]
    wrapper = mapping(document.data)
    for trace in (run.reading.trace for run in runs if wrapper):
        trace.task = joined(wrapper["prompt"]).strip() or trace.task
        trace.meta = {key: text for key in ("run_id", "cost") if (text := word(wrapper.get(key)))}
    return runs


def _split(text: str) -> list[str]:
    """A run starts where its team is given a budget, or with the start-up records just before that."""
    cuts, lead_in = [], None
    for header in _RECORD.finditer(text):
        if header["function"] == "invest":
            cuts.append(header.start() if lead_in is None else lead_in)
        if header["module"] in _SETUP or _states_task(header["module"], header["function"]):
            lead_in = header.start() if lead_in is None else lead_in
        else:
            lead_in = None
    return [text[start:end] for start, end in pairwise([0, *cuts[1:], len(text)])]


def _states_task(module: str, function: str) -> bool:
    return (module, function) == ("__main__", "main")


def _run(text: str) -> Run:
    log = [
        Record(iso_time(header["time"]), header["level"], header["module"], header["function"], body)
        if header
        else Record(None, "", "", "", body)
        for header, body in split_records(text, _RECORD.finditer(text))
    ]
    published, at_work = [], ""
    for record in log:
        if actor := _ACT.match(record.text) or _OBSERVE.match(record.text):
            at_work = actor["actor"].partition("(")[2].removesuffix(")")
        published.append(_published(record, at_work))
    if any(published):
        turns = [turn or _unspoken(record) for turn, record in zip(published, log, strict=True)]
    else:
        turns = list(_acted(log, streamed=all(record.level != "DEBUG" for record in log)))
    return Run(ParsedTrace(Trace(merge_noise(turns), system="MetaGPT", task=_task(log, turns).strip())), text)


def _task(log: list[Record], turns: list[Turn]) -> str:
    asked = [turn.text for turn in turns if turn.speaker == HUMAN]
    asked += [record.text for record in log[:5] if _states_task(record.module, record.function)]
    asked += [found[1] for turn in turns[:20] if turn.kind == "system" and (found := _REQUIREMENT.search(turn.text))]
    return asked[0] if asked else ""


def _published(record: Record, at_work: str) -> Turn | None:
    """`at_work` is the role that last took up work."""
    if not record.text.startswith(_PUBLISHED):
        return None
    message = mapping(parsed(record.text.removeprefix(_PUBLISHED).partition("\n")[0]))
    if "content" not in message:
        return None
    role, sender = word(message.get("role")), word(message.get("sent_from")).rpartition(".")[2]
    # Later versions put a chat role here, and the agent in `sent_from`.
    if role in ("", "user", "assistant"):
        is_request = word(message.get("cause_by")).endswith(("Requirement", "requirement")) or "cause_by" not in message
        unsigned = HUMAN if role == "user" and (is_request or not at_work) else at_work
        role = sender or unsigned or "assistant"
    recipient = addressees(sequence(message.get("send_to")))
    return Turn(role, trimmed(readable(message["content"])), "message", recipient, record.time)


def addressees(names: Iterable[Any]) -> str | None:
    """None for a message to everyone."""
    short = sorted(word(name).rpartition(".")[2] for name in names)
    return ", ".join(name for name in short if name and not name.startswith("<")) or None


def _prompt(record: Record) -> str:
    """The messages sent to the model, which are logged as a Python list."""
    messages = records(parsed(record.text)) if record.function == "aask" else []
    return trimmed("\n\n".join(readable(message.get("content")) for message in messages))


def _unspoken(record: Record) -> Turn:
    return noise(_prompt(record) or record.text, record.time)


def _acted(log: list[Record], *, streamed: bool) -> Iterator[Turn]:
    """With no published messages, output belongs to the role that last took up work.

    The console streams it below the records. A log file of 2023 has it in records of its own.
    """
    actor, silent = "", None
    for record in log:
        line, _, below = record.text.partition("\n")
        act = _ACT.match(line)
        if silent and act:
            yield silent
        if found := act or (None if streamed else _OBSERVE.match(line)):
            actor = found["actor"]
        # A role that acts and prints nothing has still had its turn.
        silent = Turn(actor, "", time=record.time) if act and streamed else silent
        if actor and streamed and record.level in ("INFO", "WARNING") and below.strip():
            yield from (noise(line, record.time), Turn(actor, trimmed(below), time=record.time))
            silent = None
        elif actor and not streamed and _is_output(record):
            yield Turn(actor, trimmed(record.text), time=record.time)
        elif prompt := _prompt(record):
            yield Turn(SYSTEM, prompt, "system", time=record.time)
        else:
            yield noise(record.text, record.time)
    if silent:
        yield silent


def _is_output(record: Record) -> bool:
    """Each document is logged again, parsed, as a Python dict. Of code, the log only says that it is being written."""
    is_document = record.function == "_aask_v1" and not record.text.startswith("{'")
    return is_document or (record.module in _WRITING and record.level == "INFO")


FORMAT = Format(
    "metagpt",
    "MetaGPT",
    "A file from `logs/` (a trace for each run), the console's output, or JSON with `prompt` and `content`.",
    lambda document: "| " in (text := _log_of(document)) and _SIGN.search(clean_text(text)) is not None,
    _read,
    one_record=True,
)
