"""The one check, for all formats, that no text of a source was lost without a word."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from itertools import islice, repeat
from typing import Any

from masft_core.formats.base import Document, Format, Run
from masft_core.formats.files.decoding import clean_text
from masft_core.formats.logs import joined
from masft_core.formats.messages.values import parsed
from masft_core.model import ParsedTrace
from masft_core.text.plurals import agree
from masft_core.text.slices import whole_lines

SHORTEST = 20
"""Anything shorter is a name, a state or a number."""
FEW_TEXTS = 2
"""So few are a patch or a note beside the transcript, however long they are."""
TOOL_DEFINITIONS = (
    *("tools.*description", "tool_definitions", "tool.description", "function.description"),
    *("functions.*description", "properties.*.description"),
)
"""No format keeps the descriptions of the tools that were on offer."""

_LONG_TEXT = 3_000
_LONG_LINE = 80
"""The shorter lines that a reader drops from a log are the headers of its turns."""
_LINE_END = 24
_SAMPLES = 6
_SCANNED = 5_000_000_000
"""Characters searched for one file, after which its remaining texts pass unchecked."""
_LISTED = 5
_NO_KEY = "Lines of the file"
_SHARED_CHARACTERS = 2_000_000
# Three words in a row stay together however a reader escapes a text or lays it out. Ids, paths and times have none.
_PHRASE = re.compile(r"(?<![\w\\])(?:[^\W\d_]++ ){2}[^\W\d_]+(?: [^\W_]+){0,28}|[\u0e00-\u0eff\u3040-\u9fff]{6,60}")

JsonPath = tuple[Any, str] | None
"""The path of the enclosing value, and a key."""


def find_unread_text(documents: Sequence[Document], known: Format, runs: Sequence[Run]) -> "UnreadText":
    """What the runs lack of the documents. It is added to their readings, as `leftovers`."""
    readings = [run.reading for run in runs]
    left = list(_leftovers(documents, known, readings)) if readings else []
    if not left:
        return UnreadText()
    texts: dict[tuple[int, str], dict[str, None]] = defaultdict(dict)
    for leftover in left:
        # What belongs to a whole file of runs is not stored thousands of times over.
        for number in leftover.runs[: 1 + _SHARED_CHARACTERS // (100 + len(leftover.text))]:
            texts[number, leftover.path][leftover.text] = None
    for (number, path), of_path in texts.items():
        readings[number].leftovers[clean_text(path or _NO_KEY)] = clean_text("\n\n".join(of_path))
    distinct = {leftover.text: leftover.path for leftover in left}
    kept = {text for reading in readings for text in _texts(reading) if len(text) >= SHORTEST}
    is_most = len(distinct) > max(FEW_TEXTS, len(kept)) and sum(map(len, distinct)) > sum(map(len, kept))
    return UnreadText(Counter(distinct.values()), is_most)


@dataclass(slots=True)
class UnreadText:
    paths: Counter[str] = field(default_factory=Counter)
    """How many different texts are left over under each path of keys."""
    is_most: bool = False
    """More is left than was read, both in texts and in characters."""

    @property
    def where(self) -> str:
        named = [f"“{_end_of(path)}”" if path else _NO_KEY.lower() for path, _ in self.paths.most_common(_LISTED)]
        return ", ".join(named) + (", …" if len(self.paths) > _LISTED else "")

    @property
    def warnings(self) -> list[str]:
        if not self.paths:
            return []
        said = agree("{n} {text was|texts were} left out of the turns", self.paths.total())
        return [f"{said}, and kept with the trace as “Left out”: {self.where}."]


def _end_of(path: str) -> str:
    return path if len(path) <= _LONG_LINE else f"…{path[-_LONG_LINE:].split('.', 1)[-1]}"


@dataclass(slots=True)
class _Leftover:
    path: str
    text: str
    runs: range | list[int]
    """Those that it may belong to."""


class _KeptText:
    """The text that some runs hold."""

    def __init__(self, readings: Sequence[ParsedTrace]) -> None:
        self.owners = {text: number for number, reading in enumerate(readings) for text in _texts(reading)}
        self._turns = readings[0].trace.turns
        self._cursor = self._scanned = 0

    @cached_property
    def _whole(self) -> str:
        return "\n".join(self.owners)

    @cached_property
    def _line_ends(self) -> set[str]:
        lines = (line for text in self.owners for some in whole_lines(text) for line in some)
        return {line.rstrip()[-_LINE_END:] for line in lines if len(line) >= _LINE_END}

    def lacks(self, text: str) -> str:
        """All of the text, some of its lines, or nothing."""
        if self._is_missing(text) and not self._was_cut_from(text):
            return text
        return self.lacking_lines(text) if len(text) > _LONG_TEXT else ""

    def lacking_lines(self, log: str) -> str:
        """Only a line's second half counts, since readers take the time, the level and the speaker off its start."""
        ends = self._line_ends
        lines = (line for some in whole_lines(log) for line in some if len(line) > _LONG_LINE)
        halves = {line: line[len(line) // 2 :] for line in lines if line.rstrip()[-_LINE_END:] not in ends}
        return "\n".join(line for line, half in halves.items() if self._is_missing(half, 2 * SHORTEST))

    def _was_cut_from(self, text: str) -> bool:
        starts = [turn.text[:SHORTEST].partition("\n")[0] for turn in self._turns[:_SAMPLES]]
        return "\n" in text and len(starts) > 1 and 2 * sum(start in text for start in starts) > len(starts)

    def _is_missing(self, text: str, fewest: int = SHORTEST // 2) -> bool:
        """Whether most is missing of some phrases from all over the text, and at least so many characters."""
        step = max(len(text) // _SAMPLES, 2 * _LONG_LINE)
        missing = kept = 0
        for start in range(0, len(text), step):
            for phrase in islice(_PHRASE.finditer(text, start, start + min(2 * step, _LONG_TEXT)), 2):
                if self._has(phrase[0]):
                    kept += len(phrase[0])
                else:
                    missing += len(phrase[0])
        return missing >= max(fewest, kept)

    def _has(self, phrase: str) -> bool:
        """Readers keep the order of the source, so most phrases come soon after the one before."""
        if self._scanned > _SCANNED:
            return True
        found = self._whole.find(phrase, self._cursor)
        if found < 0:
            found = self._whole.find(phrase, 0, self._cursor + len(phrase))
        self._scanned += found - self._cursor if found >= self._cursor else len(self._whole)
        self._cursor = self._cursor if found < 0 else found
        return found >= 0


def _texts(reading: ParsedTrace) -> list[str]:
    trace = reading.trace
    texts = [turn.text for turn in trace.turns]
    texts += [trace.task, trace.name, trace.system, *trace.meta.values(), *reading.reference.values()]
    texts += {turn.speaker for turn in trace.turns}
    texts += [action.arguments for action in reading.expected]
    for annotation in reading.annotations:
        texts += [annotation.memo, *annotation.mode_names.values(), *(a.reason for a in annotation.attributions)]
    return texts


@dataclass(slots=True)
class _Audit:
    kept: _KeptText
    ignored: tuple[str, ...]
    seen: dict[str, str] = field(default_factory=dict)
    left: list[_Leftover] = field(default_factory=list)
    met: list[int] = field(default_factory=list)
    """The run of each text that was found whole, in the order of the source."""

    def walk(self, value: Any, json_path: JsonPath) -> None:
        first_left, first_met, owners = len(self.left), len(self.met), self.kept.owners
        if isinstance(value, list):
            items: Iterable[tuple[str, Any]] = zip(repeat(""), value)
        elif "key" in value and "value" in value:  # an attribute, as OpenTelemetry and Jaeger write it
            items = [(value["key"], value["value"])]
        else:
            items = value.items()
        for key, item in items:
            kind = type(item)
            if kind is list and item and type(item[0]) is str and not item[0].startswith(("{", "[")):
                item, kind = joined(item), str  # the lines of one text
            if kind is str:
                if len(item) < SHORTEST:
                    continue
                if item in owners:
                    self.met.append(owners[item])
                elif " " in item or not (item.isascii() and item[-1].isalnum()):  # else an id, a path or a time
                    self._text(item, (json_path, key))
            elif (kind is dict or kind is list) and item:
                self.walk(item, (json_path, key))
        if len(self.left) > first_left and (runs := sorted(set(self.met[first_met:]))):
            for leftover in self.left[first_left:]:
                leftover.runs = leftover.runs or runs

    def _text(self, text: str, json_path: JsonPath) -> None:
        if self.seen.get(text) == "" or _is_ignored(path := _dotted(json_path), self.ignored):
            return
        if (inner := parsed(text)) is not text and isinstance(inner, dict | list):
            self.walk(inner, json_path)
        else:
            if text not in self.seen:
                self.seen[text] = self.kept.lacks(inner)
            if self.seen[text]:
                self.left.append(_Leftover(path, self.seen[text], []))


def _dotted(json_path: JsonPath) -> str:
    keys = []
    while json_path:
        json_path, key = json_path
        keys.append(str(key))
    return ".".join(filter(None, reversed(keys)))


@lru_cache(maxsize=4096)
def _is_ignored(path: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(f".{path}.", f"*.{pattern}.*") for pattern in patterns)


def _leftovers(documents: Sequence[Document], known: Format, readings: Sequence[ParsedTrace]) -> Iterator[_Leftover]:
    everyone, data = range(len(readings)), [document.data for document in documents]
    if log := "\n".join(document.text for document in documents if document.text):
        yield from (_Leftover("", lines, everyone) for lines in [_KeptText(readings).lacking_lines(log)] if lines)
    shares = [(data, everyone)] if any(data) else []
    if len(data) == 1 and isinstance(data[0], list) and len(data[0]) == len(readings) > 1:
        shares = [([record], range(number, number + 1)) for number, record in enumerate(data[0])]
    for values, numbers in shares:
        audit = _Audit(_KeptText(readings[numbers.start : numbers.stop]), known.ignored + TOOL_DEFINITIONS)
        audit.walk(values, None)
        for left in audit.left:
            yield _Leftover(left.path, left.text, [numbers[number] for number in left.runs] or numbers)
