"""Which mode a header, a cell or an exported id means."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace

from rapidfuzz import fuzz, process

from masft_core.codebook import Codebook, Mode, open_code, plain_words
from masft_core.errors import MasftError
from masft_core.importing.labels.reading import cells
from masft_core.importing.labels.values import ANNOTATOR, IGNORE, MEMO, OPEN_CODE, Remarks, quoted, some

_NUMBERED = re.compile(r"(fm|mode|failure mode)?[\W_]*(\d{1,2})[.,_ -](\d{1,2})(?!\d)[\W_]*(.*)", re.I | re.S)
_TRAILING_NUMBER = re.compile(r"\s*[(\[](?:fm\W?)?\d{1,2}\.\d{1,2}[)\]]$", re.I)
_SIGN = re.compile(r"[+±<>↑↓]|#(?!\s?\d)|^\s*[-−–]|[-−–](?=[\s)\]]*$)")
_CLOSE = 80


def _signs(text: str) -> str:
    """In words, the signs that tell “Check +” from “Check -”. Other punctuation makes no difference to a name."""
    return " ".join("minus" if sign.strip() in "-−–" else unicodedata.name(sign) for sign in _SIGN.findall(text))


def _key(name: str) -> tuple[str, str]:
    return plain_words(cells.tidy(name)), _signs(name)


def number_in(text: str) -> str:
    """`1.5` if the text is a mode's number or code and nothing more, else empty."""
    found = _NUMBERED.fullmatch(cells.tidy(text))
    return f"{found[2]}.{found[3]}" if found and not found[4] else ""


def without_number(text: str) -> str:
    found = _NUMBERED.fullmatch(text.strip())
    return _TRAILING_NUMBER.sub("", found[4] if found and found[4] else text.strip())


def close_name(name: str, mode: Mode) -> str:
    flag = shlex.quote(f"{cells.tidy(name)}={mode.code}")
    return f"{quoted(name)} was not read as {mode.title}, though the names are close. To confirm it: --map {flag}"


class ModeFinder:
    """For one file. It collects the open codes that the file needs."""

    def __init__(self, codebook: Codebook, mapping: Mapping[str, str], remarks: Remarks) -> None:
        self.codebook, self._remarks = codebook, remarks
        self.open_codes: dict[str, Mode] = {}
        self.unused = set(mapping)
        """The mapped names that the file has not had so far."""
        self._asked = {_key(name): (name, self._target(name, target)) for name, target in mapping.items()}

    def _target(self, name: str, target: str) -> Mode | str:
        if (role := plain_words(target)) in (IGNORE, MEMO, OPEN_CODE, ANNOTATOR):
            return role
        if role == "own code":
            return OPEN_CODE
        if mode := self.named(target):
            return mode
        hint = f" Did you mean {close.title}?" if (close := self.suggestion(target)) else ""
        raise MasftError(
            f"{quoted(name)} is mapped to {quoted(target)}, which is no mode of the codebook.{hint} "
            f"Besides a mode it can be “own code”, “{MEMO}”, “{ANNOTATOR}” or “{IGNORE}”."
        )

    def asked(self, name: str) -> Mode | str | None:
        """What the user mapped this name to."""
        given, target = self._asked.get(_key(name), ("", None)) if self._asked else ("", None)
        self.unused.discard(given)
        return target

    def named(self, text: str) -> Mode | None:
        """A name outweighs the number beside it, which may be from an older numbering."""
        if number := number_in(text):
            return self._find(text) or (None if _signs(text) else self._find(number))
        name = without_number(text)
        if number_in(name):
            return None
        before_definition = re.split(r"[\r\n:]", name)[0]
        return next(filter(None, map(self._find, (text, name, before_definition))), None)

    def _find(self, text: str) -> Mode | None:
        mode = self.codebook.find(cells.tidy(text))
        if mode and not _signs(text) and not _signs(mode.name):
            return mode
        named = (
            entry for entry in self.codebook.entries if _key(text) in map(_key, (entry.name, entry.code, entry.id))
        )
        if mode and (entry := next(named, None)):
            return self.codebook.current(entry.id)
        return mode if mode and _signs(text) == _signs(mode.name) else None

    def suggestion(self, text: str) -> Mode | None:
        names = {plain_words(name): mode for mode in self.codebook.categorised for name in (*mode.aliases, mode.name)}
        words = plain_words(without_number(text))[:200]
        for scorer, cutoff in ((fuzz.token_sort_ratio, _CLOSE), (fuzz.token_set_ratio, 90)):
            if len(words) > 5 and (best := process.extractOne(words, list(names), scorer=scorer, score_cutoff=cutoff)):
                return names[best[0]]
        return None

    def keep_open(self, name: str) -> Mode:
        name = cells.tidy(without_number(name))
        mode = replace(open_code(f"{name} {_signs(name)}"), name=name)
        if mode.id in self.codebook.by_id:
            return self.codebook.current(mode.id)
        return self.open_codes.setdefault(mode.id, mode)

    def check_numbering(self, names: Iterable[str]) -> None:
        """Refuse bare numbers beside any sign that they are not today's."""
        bare, signs = [], []
        old = {number for numbering in self.codebook.numberings.values() for number in numbering}
        for name in names:
            found = _NUMBERED.fullmatch(cells.tidy(name))
            if found and not self.asked(name):
                today = self.codebook.find(number := f"{found[2]}.{found[3]}")
                if not found[4] and today:
                    bare.append(name)
                elif number in old and (today is None or self.named(name) not in (None, today)):
                    signs.append(name)
        if bare and signs:
            raise MasftError(
                f"It seems to follow an older numbering, since it has {some(list(map(quoted, signs)))}. So "
                f"{some(list(map(quoted, bare)))} may mean other modes than today. Write each mode's name beside "
                "its number, or map each number (--map '1.5=Step repetition')."
            )

    def note_lacking(self, name: str) -> None:
        kind = (
            "This project's codebook lacks {n} {mode|modes} that these reviews covered, so those verdicts were "
            "left out. Load that codebook on the Codebook page and import the file again"
        )
        if quoted(name) not in self._remarks.warnings[kind]:
            self._remarks.warn(kind, quoted(name))
