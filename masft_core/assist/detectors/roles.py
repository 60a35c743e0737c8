"""An agent in another agent's part."""

import re

from masft_core.assist.detectors.findings import Finding, sentence_span
from masft_core.assist.steps import find_in_prose, is_person
from masft_core.model import Trace

_SELF_DESCRIPTION = re.compile(
    r"(?:(?:^|(?<=[.!,] ))(?:speaking |acting )?as|\bI am(?: now)?|\bI'm(?: now)?|\bI(?: will|'ll)(?: now)? "
    r"(?:act as|take over as|take (?:on|over) the role of)) (?:the |an? |your |our )?\**(?P<role>[\w -]{2,60})",
    re.IGNORECASE | re.MULTILINE,
)
_AFTER_ROLE = re.compile(r"( agent| now| here)?( (i |and (?!the )).*)?$")
_ABOUT_ANOTHER = re.compile(r"['’]|(?:(?!\b(?:I|my)\b)[^.\n]){0,200}\b(?:you|your|please)\b")
_RELAY = re.compile(r"chat.?manager|router|relay", re.IGNORECASE)
_OVERSEER = re.compile(r"review|critic|manager|\bc[ep]o\b|chief (executive|product)|verifier", re.IGNORECASE)
_BUILDER = re.compile(r"programmer|coder|developer|engineer", re.IGNORECASE)
_BUILDS = re.compile(
    r"\bI(?:'ve| have|'ll| will)? (?:just )?(?:(?:re)?(?:wrote|written|write)|implement(?:ed)?|fix(?:ed)?)\b"
    r"[^.\n]{0,60}\b(?:myself|the (?:code|module|function|program))\b"
)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


def role_swaps(trace: Trace) -> list[Finding]:
    """One finding for each agent and the role that it takes. Passing on another's words takes none."""
    messages = [(n, turn) for n, turn in enumerate(trace.turns) if turn.kind == "message" and not is_person(turn)]
    # "As an assistant" names a kind of thing, not a colleague.
    agents = {
        _plain(turn.speaker): turn.speaker for _, turn in messages if _plain(turn.speaker) not in ("", "assistant")
    }
    builder = next((name for name in agents.values() if _BUILDER.search(name) and not _OVERSEER.search(name)), None)
    swaps: dict[tuple[str, str, str], dict[int, re.Match[str]]] = {}
    authors: dict[str, str] = {}
    for number, turn in messages:
        if _RELAY.search(turn.speaker) or authors.setdefault(turn.text, turn.speaker) != turn.speaker:
            continue
        for match in find_in_prose(_SELF_DESCRIPTION, turn.text):
            if (other := _claimed_role(match, agents)) and _plain(other) not in _plain(turn.speaker):
                swaps.setdefault((turn.speaker, "speaks as", other), {}).setdefault(number, match)
        if builder and _OVERSEER.search(turn.speaker):
            for match in find_in_prose(_BUILDS, turn.text):
                swaps.setdefault((turn.speaker, "writes the code in place of", builder), {}).setdefault(number, match)
    findings: dict[int, Finding] = {}
    for words, matches in swaps.items():
        first, *rest = matches
        findings.setdefault(
            first, Finding(sentence_span(first, matches[first]), f"{' '.join(words)}.", 0.6, tuple(rest))
        )
    return list(findings.values())


def _claimed_role(match: re.Match[str], agents: dict[str, str]) -> str | None:
    """No role is claimed in "As the tester said, ...", nor in "As the tester, you ...", which is an instruction."""
    role = _plain(match["role"])
    if _ABOUT_ANOTHER.match(match.string, match.end()):
        return None
    return agents.get(_AFTER_ROLE.sub("", role)) or agents.get(role)
