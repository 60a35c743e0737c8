"""Any other text log: turns by a guess, or by the user's pattern."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import regex

from masft_core.errors import MasftError
from masft_core.formats.base import Document, Format, NotATraceError, Run
from masft_core.formats.files import limits
from masft_core.formats.logs import LOG, noise, split_records, trimmed
from masft_core.formats.messages.values import iso_time
from masft_core.formats.readers.generic import own
from masft_core.formats.readers.generic.proposals import proposed_pattern
from masft_core.formats.readers.runs import first_request
from masft_core.model import KINDS, Kind, ParsedTrace, Trace, Turn

_TIME = r"(?:\[?(?:(?P<time>\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:.,+Z-]{0,20})|\d\d:\d\d[\d:.,]{0,10})\]?[ |-]{1,3})?"
_LEVEL = r"(?:\[?(?:INFO|DEBUG)\]?[ :|-]{1,8})?"
_NAME = r"[^\W\d_][\w.'-]{0,39}(?: [\w.'-]{1,20}){0,3}?"
_PAIR = rf"(?P<speaker>{_NAME})(?:(?: ?(?:->|→) ?| \(to | to )(?P<recipient>{_NAME})\)?| \([^()\n]{{1,40}}\))?"
_GAP = "[ \u00a0\u202f\u3000]+"
"""Text pasted from a web page or a word processor has other spaces."""
_GUESSES = [
    re.compile(rf"^{_TIME}{_LEVEL}{shape}", re.MULTILINE)
    for shape in (
        rf"(?:\*\*)?{_PAIR}(?:\*\*)?[:：](?:\*\*)?(?:{_GAP}|$|(?<=：))",
        rf"[\[<]{_PAIR}[\]>]:?(?:{_GAP}|$)",
        rf"#{{1,4}} {_PAIR}:? *$",
    )
]
_NOT_SPEAKERS = re.compile(
    r"(?i:note|notes|warning|error|info|debug|example|thought|action|action input|observation|answer|final answer"
    r"|output|input|result|results|code output|exitcode|reason|question|summary|usage|args|returns|traceback|todo"
    r"|title|date|url|file|path|status|description|name|type|id|step \d+|else|try|finally|except.*|class .*"
    r"|(?:if|for|while|with|here|the|this|let's|please|i) .*)|\w*(?:Error|Exception|Warning)"
)
_FENCE = re.compile(r"^ {0,3}```|```$", re.MULTILINE)
_HOW = "Give a turn pattern (`--turn-pattern`) to say where each turn starts."
PATTERN_UNUSED = "It is in a known format, so the turn pattern was not used. To cut it anyway, name the format “text”."


def guessed_turns(text: str) -> list[Turn]:
    """Turns that start at lines like `Speaker: text`, in whichever such shape the log uses most."""
    headers = max((_speaker_lines(text, shape) for shape in _GUESSES), key=len)
    speakers = Counter(header["speaker"] for header in headers)
    recurring = sum(count for count in speakers.values() if count > 1)
    # Headings and lists of settings have many names that never come back; a dialogue has few.
    if len(headers) < 2 or (len(speakers) > 4 and recurring < len(headers) / 2):
        raise NotATraceError(f"It is text in no known format, and has no lines like “Speaker: text”. {_advice(text)}")
    return _turns(text, headers)


def _advice(text: str) -> str:
    pattern = proposed_pattern(text)
    return f"{_HOW} This one may fit: {pattern}" if pattern else _HOW


def is_convincing(turns: list[Turn]) -> bool:
    """Whether a guess looks like a dialogue, and not like the notes that lie beside the traces in a folder."""
    speakers = Counter(turn.speaker for turn in turns if turn.speaker != LOG)
    return len(speakers) > 1 and (speakers.total() > len(speakers) or bool(first_request(turns)))


def _speaker_lines(text: str, shape: re.Pattern[str]) -> list[re.Match[str]]:
    fences = [fence.start() for fence in _FENCE.finditer(text)]
    fences, passed = fences if len(fences) % 2 == 0 else [], 0
    found = []
    for header in shape.finditer(text):
        while passed < len(fences) and fences[passed] < header.start():
            passed += 1
        if passed % 2 == 0 and not _NOT_SPEAKERS.fullmatch(header["speaker"]):
            found.append(header)
            limits.check_turns(len(found))
    counts = Counter(header["speaker"] for header in found)
    # A phrase that ends in a colon is prose, unless it comes back or is written like a name.
    return [
        header
        for header in found
        if counts[name := header["speaker"]] > 1 or all(not part[0].islower() for part in name.split()[1:])
    ]


def pattern_turns(text: str, pattern: str) -> list[Turn]:
    seconds = limits.PATTERN_SECONDS + len(text) / limits.MB
    try:
        turns = _turns(text, _compiled(pattern).finditer(text, timeout=seconds))
    except TimeoutError as error:
        raise MasftError("The turn pattern takes too long on it. Avoid a repeat inside a repeat.") from error
    if all(turn.speaker == LOG for turn in turns):
        raise NotATraceError("The turn pattern matches nowhere in it.")
    return turns


def _compiled(pattern: str) -> Any:
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        raise MasftError(f"The turn pattern is not a valid regular expression: {error}.") from error
    if "speaker" not in compiled.groupindex:
        raise MasftError(r"The turn pattern needs a group named speaker, as in ^(?P<speaker>\w+):")
    return compiled


def _turns(text: str, headers: Iterable[Any]) -> list[Turn]:
    turns = []
    for header, body in split_records(text, (header for header in headers if (header["speaker"] or "").strip())):
        if header is None:
            turns += [noise(body)] if body.strip() else []
            continue
        parts = {name: value.strip() for name, value in header.groupdict().items() if value}
        stated = parts.get("kind", parts["speaker"]).lower()
        kind: Kind = next((known for known in KINDS if known == stated), "message")
        said = trimmed(((header["text"] if "text" in parts else "") + body).lstrip(" "))
        turns.append(Turn(parts["speaker"], said, kind, parts.get("recipient"), iso_time(parts.get("time"))))
        limits.check_turns(len(turns))
    return turns


def _run(turns: list[Turn], payload: str) -> list[Run]:
    return [Run(ParsedTrace(Trace(turns, system=own.SYSTEM, task=first_request(turns))), payload)]


def _read(document: Document) -> list[Run]:
    turns = guessed_turns(document.text or "")
    document.warnings.append(f"Its turns are a guess from lines like “Speaker: text”. Check them. {_HOW}")
    return _run(turns, document.text or "")


FORMAT = Format(
    "text",
    "Any other text log",
    "Turns are guessed from lines like `Speaker: text`, or cut by your own pattern.",
    lambda document: document.text is not None,
    _read,
)


def with_pattern(pattern: str) -> Format:
    """The pattern enters the payload, so that trying a better one gives a new trace and not the old turns."""
    _compiled(pattern)
    return replace(
        FORMAT, read=lambda document: _run(pattern_turns(document.text or "", pattern), f"{pattern}\n{document.text}")
    )
