"""Replacing secrets by stand-ins of the same length, wherever they recur in one output."""

import base64
import hmac
import os
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count as numbers
from typing import NamedTuple

import regex
from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from masft_core.errors import MasftError
from masft_core.masking.detection import EMAIL, Secret, detect
from masft_core.masking.options import SECRETS, Masking
from masft_core.model import Span, Trace
from masft_core.text.plurals import agree, count

PATTERN_SECONDS = 10
MATCH = "match of a pattern"
_WORDS = re.compile(r"[A-Z]?[a-z_ .-]+|[A-Z_ ]+|[\d.-]+")
_MOST_NEEDLES_FOR_A_DFA = 20_000
"""It is the fastest automaton, and takes several kilobytes a needle."""
_WHOLE_WORD_BELOW = 12
"""A shorter value of letters and digits may be a piece of a hash or a word by chance."""


class _Needle(NamedTuple):
    """A text that gives a detected value away: all of it, or the piece at `offset`."""

    detected: Secret
    offset: int = 0


class _Hit(NamedTuple):
    start: int
    end: int
    detected: Secret
    offset: int = 0


@dataclass(frozen=True)
class MaskPreview:
    kind: str
    value: str
    """The start of a secret, or all of an email."""
    is_masked: bool


class Masker:
    """Masks one output. Let it `learn` all that the output is made from, since a secret is given away in one place
    and recurs in others. The same `key` gives the same stand-ins; without one, each output has its own.
    """

    def __init__(self, masking: Masking = SECRETS, key: bytes | None = None) -> None:
        self.masking = masking
        self._key = key or os.urandom(32)
        self._patterns = [regex.compile(pattern) for pattern in masking.patterns]
        self._known: set[Secret] = set()
        self._needles: dict[str, _Needle] = {}
        self._finder: tuple[BytesAhoCorasick, list[_Needle]] | None = None
        self._emails: set[str] = set()
        self._stand_ins: dict[str, str] = {}
        self._taken: set[str] = set()
        self._masked: dict[str, str] = {}
        """The kind of each value that has been replaced."""
        self._lock = threading.RLock()

    @property
    def has_work(self) -> bool:
        return bool(self._needles or self._patterns)

    def learn(self, texts: Iterable[str] | bytes, *, is_output: bool = True) -> None:
        """Looks for secrets. Only the emails of what `is_output` count among those that remain."""
        if not self.masking.is_on:
            return
        found = set(detect(texts if isinstance(texts, bytes) else "\n\n".join(texts).encode("utf-8", "replace")))
        with self._lock:
            for detected in sorted(found):
                is_email = detected.kind == EMAIL
                if is_email and is_output:
                    self._emails.add(detected.value)
                if detected not in self._known and (self.masking.emails if is_email else self.masking.secrets):
                    self._know(detected)

    def _know(self, detected: Secret) -> None:
        self._known.add(detected)
        self._needles[detected.after + detected.value] = _Needle(detected, -len(detected.after))
        if detected.kind != EMAIL and not detected.after:
            for offset, piece in _telling_pieces(detected.value):
                self._needles.setdefault(piece, _Needle(detected, offset))
        self._finder = None

    def text(self, text: str) -> str:
        """Learns from the text, and masks it."""
        self.learn([text])
        return self.apply(text)

    def apply(self, text: str, first: int = 0, last: int | None = None) -> str:
        """Masks what has been learned, and what the patterns match. Returns `[first:last]` of the result."""
        last = len(text) if last is None else last
        parts, done = [], 0
        with self._lock:
            for start, end, detected, offset in sorted(self._hits(text), key=lambda hit: (hit.start, -hit.end)):
                if end > max(done, first) and start < last:
                    self._masked.setdefault(detected.value, detected.kind)
                    stand_in = self._stand_in(detected.value)[offset : offset + end - start]
                    parts += [text[done:start], stand_in[max(done - start, 0) :]]
                    done = end
        return "".join([*parts, text[done:]])[first:last]

    def span(self, span: Span, turns: Sequence[str]) -> str:
        """A span's quote as it reads in its masked turns, however little of a secret it holds."""
        return "\n".join(
            self.apply(
                turns[number],
                span.start_offset if number == span.start_turn else 0,
                span.end_offset if number == span.end_turn else None,
            )
            for number in range(span.start_turn, span.end_turn + 1)
        )

    def trace(self, trace: Trace) -> Trace:
        """Learns from the trace, and returns a masked copy. Its id, and every span in it, hold."""
        self.learn(texts_of(trace))
        if not self.has_work:
            return trace
        mask, built = self.apply, trace.structure
        turns = [
            replace(
                turn,
                speaker=mask(turn.speaker),
                text=mask(turn.text),
                recipient=turn.recipient and mask(turn.recipient),
            )
            for turn in trace.turns
        ]
        calls = [
            replace(call, agent=mask(call.agent), tool=mask(call.tool), arguments=mask(call.arguments))
            for call in built.calls
        ]
        parts = [replace(part, name=mask(part.name)) for part in built.parts]
        return replace(
            trace,
            turns=turns,
            name=mask(trace.name),
            system=mask(trace.system),
            task=mask(trace.task),
            meta={name: mask(value) for name, value in trace.meta.items()},
            structure=replace(built, calls=calls, parts=parts),
        )

    def fields(self, fields: Mapping[str, str]) -> dict[str, str]:
        """Learns from named texts, such as reference data, and masks them."""
        self.learn(as_assignments(fields))
        return {name: self.apply(text) for name, text in fields.items()}

    def quote(self, quote: str, turns: Sequence[str]) -> str:
        """As `span`, for a quote whose offsets are not at hand."""
        whole = "\n".join(turns)
        start = whole.find(quote)
        if start < 0 or not self.has_work:
            return self.text(quote)
        self.learn([quote])
        masked, offset = [], 0
        for turn in turns:
            first, last = max(start - offset, 0), start + len(quote) - offset
            if first <= len(turn) and last >= 0:
                masked.append(self.apply(turn, first, last))
            offset += len(turn) + 1
        return "\n".join(masked)

    def needles_in(self, data: bytes) -> list[tuple[int, int, int]]:
        """Number, start and end of whatever in UTF-8 text may be a learned value. Patterns are not looked for."""
        with self._lock:
            if self._needles and not self._finder:
                form = Implementation.DFA if len(self._needles) <= _MOST_NEEDLES_FOR_A_DFA else None
                finder = BytesAhoCorasick([text.encode() for text in self._needles], MatchKind.LeftmostLongest, form)
                self._finder = finder, list(self._needles.values())
            return self._finder[0].find_matches_as_indexes(data) if self._finder else []

    def _hits(self, text: str) -> Iterator[_Hit]:
        data, last_byte, start = text.encode("utf-8", "replace"), 0, 0
        for number, first_byte, end_byte in self.needles_in(data):
            assert self._finder
            start, last_byte = start + len(data[last_byte:first_byte].decode()), first_byte
            yield from _widened(text, start, start + len(data[first_byte:end_byte].decode()), self._finder[1][number])
        for pattern in self._patterns:
            try:
                for match in pattern.finditer(text, timeout=PATTERN_SECONDS):
                    if match[0]:
                        yield _Hit(match.start(), match.end(), Secret(MATCH, match[0]))
            except TimeoutError:
                raise MasftError(f"“{pattern.pattern}” takes too long to match. Mask with a simpler pattern.") from None

    def _stand_in(self, value: str) -> str:
        if value not in self._stand_ins:
            for attempt in numbers():
                digest = hmac.digest(self._key, f"{attempt} {value}".encode("utf-8", "replace"), "sha256")
                tag = base64.b32encode(digest).decode().lower()[:5]
                marked = f"MASKED-{tag}" if len(value) >= 12 else f"*{tag}"[: max(len(value) - 1, 1)]
                stand_in = marked.ljust(len(value), "*")
                # Very short values have too few stand-ins for each to have its own.
                if stand_in not in self._taken or attempt == 8:
                    break
            self._stand_ins[value] = stand_in
            self._taken.add(stand_in)
        return self._stand_ins[value]

    def _remaining_emails(self) -> list[str]:
        left = self._emails - self._masked.keys()
        return sorted(email for email in left if not any(pattern.search(email) for pattern in self._patterns))

    def summary(self) -> str:
        """What has been masked so far, and how many emails remain. Each distinct value counts once."""
        if not self.masking.is_on:
            return "Nothing is masked: any secrets and email addresses are there as stored."
        with self._lock:
            kinds, remaining = Counter(self._masked.values()), len(self._remaining_emails())
        emails, matches = kinds.pop(EMAIL, 0), kinds.pop(MATCH, 0)
        masked = [count(kinds.total(), "secret")]
        if self.masking.emails:
            masked.append(agree("{n} email {address|addresses}", emails))
        if self.masking.patterns:
            masked.append(agree("{n} {match|matches} of the given patterns", matches))
        return f"Masked: {', '.join(masked)}. " + agree("{n} email {address remains|addresses remain}.", remaining)

    def preview(self) -> list[MaskPreview]:
        """What has been masked so far, and the emails that remain. It is for the owner's eyes, and no output."""
        with self._lock:
            masked = [
                MaskPreview(kind, value if kind in (EMAIL, MATCH) else f"{value[: min(len(value) // 3, 12)]}…", True)
                for value, kind in self._masked.items()
            ]
            return masked + [MaskPreview(EMAIL, email, False) for email in self._remaining_emails()]


def as_assignments(fields: Mapping[str, str]) -> list[str]:
    """The name of a field may be all that gives its value away."""
    return [f'{name}: "{value}"' for name, value in fields.items()]


def texts_of(trace: Trace) -> list[str]:
    names = {name for turn in trace.turns for name in (turn.speaker, turn.recipient) if name}
    return [
        *(trace.name, trace.system, trace.task, *names, *as_assignments(trace.meta)),
        *(turn.text for turn in trace.turns),
        *(call.arguments for call in trace.structure.calls),
    ]


def _telling_pieces(value: str) -> Iterator[tuple[int, str]]:
    """From each offset, the shortest piece of a secret that other text would not hold by chance."""
    sizes = (6, 8, 12) if len(value) < 16 else (8, 12)
    for offset in range(len(value)):
        for size in sizes:
            piece = value[offset : offset + size]
            is_common = (size < 12 and _WORDS.fullmatch(piece)) or (size < 8 and re.fullmatch("[0-9a-f]+", piece))
            if len(piece) == size and len(set(piece)) > size // 3 + 2 and not is_common:
                yield offset, piece
                break


def _widened(text: str, start: int, end: int, needle: _Needle) -> Iterator[_Hit]:
    """All of the value that stands where a needle was found."""
    value, origin = needle.detected.value, start - needle.offset
    start = max(start, origin)
    while start > max(origin, 0) and text[start - 1] == value[start - 1 - origin]:
        start -= 1
    while end < min(len(text), origin + len(value)) and text[end] == value[end - origin]:
        end += 1
    if len(value) < _WHOLE_WORD_BELOW and value.isalnum() and end - start == len(value):
        follows_word = text[start - 1 : start].isalnum() and text[start - 2 : start - 1] != "\\"
        if (follows_word or text[end : end + 1].isalnum()) and (value.isalpha() or re.fullmatch("[0-9a-f]+", value)):
            return
    yield _Hit(start, end, needle.detected, start - origin)
