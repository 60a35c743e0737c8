"""The log of multi-agent tree-of-thought: reasoners search for an answer, and a verifier judges each."""

import re
from collections.abc import Iterator
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.logs import SYSTEM, has_line, merge_noise, noise, split_records, trimmed
from masft_core.formats.messages.values import parsed
from masft_core.formats.readers.runs import consecutive
from masft_core.model import ParsedTrace, Trace, Turn

FINAL_ANSWER = re.compile(r"Final Answer: *(.*)")

_OUTPUT = re.compile(r"^\*{5} (?P<reasoner>Reasoner \d+) output: \*{5}[ \t]*$", re.MULTILINE)
_HEADER = re.compile(
    rf"{_OUTPUT.pattern}|^(?=(?P<judged>Reasoner \d+): Answer: )|^(?=(?P<round> ?#{{5,}} Round \d+))|^\*{{50}}[ \t]*$",
    re.MULTILINE,
)
_THOUGHTS = re.compile(r"^((?:Generated|Selected) thoughts[^\n:]*:|Final selected thought:) (\[.*)$", re.MULTILINE)
_ROUND = re.compile(r"#{5} (Round \d+)")
_CONCLUSION = "Final selected thought:"
_QUESTION = re.compile(r"^Starting reasoning process for question: (.*)", re.MULTILINE)


def _read(document: Document) -> list[Run]:
    text = document.text or ""
    question = _QUESTION.search(text)
    trace = Trace(merge_noise(_turns(text)), system="MA-ToT", task=question[1].strip() if question else "")
    marks = ((number, _ROUND.search(turn.text)) for number, turn in enumerate(trace.turns) if turn.kind == "log")
    trace.structure.parts = consecutive("phase", [(n, mark[1]) for n, mark in marks if mark], len(trace.turns))
    return [Run(ParsedTrace(trace), text)]


def _turns(text: str) -> Iterator[Turn]:
    for header, body in split_records(text, _HEADER.finditer(text)):
        if header and header["reasoner"]:
            search, _, conclusion = _THOUGHTS.sub(_spelled_out, body).partition(_CONCLUSION)
            yield Turn(header["reasoner"], trimmed(search), "thought")
            if conclusion:
                yield Turn(header["reasoner"], conclusion.strip(), recipient="Verifier")
        elif header and header["judged"]:
            yield Turn("Verifier", trimmed(body), recipient=header["judged"])
        elif header and not header["round"] and body.strip():
            yield Turn(SYSTEM, trimmed(body))  # the count of the votes, and the final answer
        else:
            yield noise(body.strip())


def _spelled_out(line: re.Match[str]) -> str:
    """The candidates are logged as a Python list on one line, with escaped line breaks."""
    thoughts = list(_texts(parsed(line[2])))
    if len(thoughts) == 1:
        return f"{line[1]}\n{thoughts[0]}"
    return "\n\n".join([line[1], *(f"[{number}] {thought}" for number, thought in enumerate(thoughts, 1))]) + "\n"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    else:
        yield str(value).strip()


FORMAT = Format(
    "ma-tot",
    "MA-ToT",
    "The log of multi-agent tree-of-thought, with `***** Reasoner 1 output: *****` lines.",
    lambda document: has_line(document, "* Reasoner ", _OUTPUT),
    _read,
)
