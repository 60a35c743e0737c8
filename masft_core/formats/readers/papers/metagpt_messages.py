"""The communication log that the study's authors added to MetaGPT."""

import re

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import has_line, merge_noise, noise, split_records, split_runs, trimmed
from masft_core.formats.messages.values import iso_time
from masft_core.formats.readers.papers.metagpt import HUMAN, addressees
from masft_core.model import ParsedTrace, Trace, Turn

_BLOCK = re.compile(
    r"^\[(?P<time>\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\] "
    r"(?:FROM: (?P<sender>[^\n]{0,100}?) TO: (?P<to>[^\n]*)\n(?P<action>ACTION:[^\n]*\n)?(?:CONTENT:)?|NEW MESSAGES:)",
    re.MULTILINE,
)
_RUN_START = re.compile(r"^(?:=== Test write.{0,40}\n+)?=== MetaGPT Agent Communication Log", re.MULTILINE)
_RULE = re.compile(r"^-{80}[ \t]*$", re.MULTILINE)
_ROLE = re.compile(r"\s*(?P<role>\w[\w ()-]{0,60}):(?: |$)", re.MULTILINE)


def _read(document: Document) -> list[Run]:
    return [_run(text) for text in split_runs(document.text or "", _RUN_START)]


def _run(text: str) -> Run:
    blocks = [(header, *_split_at_rule(body)) for header, body in split_records(text, _BLOCK.finditer(text))]
    roles = {role["role"] for header, body, _ in blocks if header and (role := _ROLE.match(body)) and not header["to"]}
    # One block can hold the messages of several roles that acted in the same round.
    names = "|".join(map(re.escape, sorted(roles)[:100])) or "(?!)"
    later_message = re.compile(rf"(?<=\n\n)(?P<role>{names}):(?: |$)", re.MULTILINE)
    turns = []
    for header, body, after in blocks:
        time = iso_time(header["time"]) if header else None
        if header and header["sender"] is not None:
            recipient = addressees(re.findall(r"'([^']+)'", header["to"]))
            said = Turn(header["sender"] or "unknown", trimmed(body.removeprefix(" ")), "message", recipient, time)
            turns += [noise(header["action"] or "", time), said]
        elif header and (first := _ROLE.match(body)):
            rest = body[first.end() :]
            for role, message in split_records(rest, later_message.finditer(rest)):
                turns.append(Turn((role or first)["role"], trimmed(message), time=time))
        else:
            turns.append(noise(body, time))
        turns.append(noise(after))
    task = next((turn.text for turn in turns if turn.speaker == HUMAN), "")
    return Run(ParsedTrace(Trace(merge_noise(turns), system="MetaGPT", task=task.strip())), text)


def _split_at_rule(body: str) -> tuple[str, str]:
    """The last rule ends the block; a message may draw its own."""
    rules = list(_RULE.finditer(body))
    return (body[: rules[-1].start()], body[rules[-1].end() :]) if rules else (body, "")


FORMAT = Format(
    "metagpt-messages",
    "MetaGPT communication log",
    "The study's log of `FROM:` and `NEW MESSAGES:` blocks.",
    lambda document: has_line(document, "] NEW MESSAGES:", _BLOCK) or has_line(document, "] FROM: ", _BLOCK),
    _read,
)
