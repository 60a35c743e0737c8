"""What the text of a cell means."""

import math
import re
import unicodedata
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

import orjson

from masft_core.importing.labels.values import Remarks, RowError, quoted
from masft_core.tables import Holds

Answer = Literal["yes", "no", "blank", "unsure", "prose"]

TICKS = frozenset("✓✔✅☑√🗸")
CIRCLES = frozenset("○◯〇⭕◎")
CROSSES = frozenset("✗✘❌✕✖")
MARKS = frozenset("x×☒х")
"""A yes on their own, and a no beside ticks or circles."""
_WORDS: dict[Answer, str] = {
    "yes": "yes y true t present checked ja j oui si sí sì sim tak ano да так evet kyllä igen 是 はい 예 네 "
    "wahr vrai verdadero verdadeiro vero waar sant sand prawda истина tosi",
    "no": "no n false f absent unchecked ☐ nein non não nao nee nej nie ne nei ei нет ні hayır nem 否 いいえ 아니오 "
    "falsch faux falso onwaar falskt falsk fałsz ложь epätosi",
    "unsure": "? ?? △ unsure unknown maybe unclear na n/a #n/a nan none null <na> \\n tbd",
}
_ANSWERS: dict[str, Answer] = {word: answer for answer, words in _WORDS.items() for word in words.split()}
_ANSWERS |= dict.fromkeys(TICKS | CIRCLES | MARKS, "yes")
_STATUSES = {
    **dict.fromkeys(("done", "complete", "completed", "reviewed", "finished", "final"), "finished"),
    **dict.fromkeys(
        ("todo", "to do", "wip", "pending", "started", "not started", "draft", "in progress"), "in_progress"
    ),
    **dict.fromkeys(("skip", "skipped"), "skipped"),
}
_ZERO_OR_ONE = re.compile(r"\+?0*([01])(?:[.,]0*)?(?:e[+-]?0+)?")
_WHOLE = re.compile(r"(\d{1,3}(?:[,. ']\d{3})+|\d{1,9})(?:[.,]0{1,2})?")
_EXPONENT = re.compile(r"\d(?:\.\d+)?e\+?0*[0-8]")
_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "none", "null", "<na>", "\\n", "-"})
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff"))


def tidy(cell: str) -> str:
    """A key or a name as it looks on the screen: no invisible characters, and single spaces."""
    return " ".join((cell if cell.isascii() else unicodedata.normalize("NFC", cell.translate(_INVISIBLE))).split())


def word(cell: str) -> str:
    return unicodedata.normalize("NFKC", tidy(cell)).lower().removeprefix("'")


def is_missing(cell: str) -> bool:
    return len(cell) < 12 and cell.strip().lower() in _MISSING


@lru_cache(maxsize=4096)
def answer(cell: str) -> Answer:
    text = word(cell)
    if not text:
        return "blank"
    if number := _ZERO_OR_ONE.fullmatch(text):
        return "yes" if number[1] == "1" else "no"
    return _ANSWERS.get(text.rstrip(".!"), "prose")


def meanings(texts: set[str], remarks: Remarks) -> dict[str, Answer]:
    """What each of a sheet's cells says. A cross, or the letter O, depends on what stands beside it."""
    meaning, words = {text: answer(text) for text in texts}, {text: word(text) for text in texts}
    used, has_no = set(words.values()), "no" in meaning.values()
    has_circles = bool(used & CIRCLES) or ("o" in used and bool(used & (MARKS | CROSSES)) and not has_no)
    if not has_circles and not used & TICKS:
        return meaning
    noes = CROSSES | {"×"}
    if has_circles or not (has_no or "blank" in meaning.values()):
        noes |= MARKS
    if letters := used & MARKS - {"×"}:
        beside, read_as = "circles" if has_circles else "ticks", "no" if letters <= noes else "yes"
        remarks.warn(f"It has {beside} and x, and x was read as {read_as}.")
    given: dict[str, Answer] = dict.fromkeys(noes, "no")
    given.update({"o": "yes"} if has_circles else {})
    return {text: given.get(words[text], meaning[text]) for text in texts}


def status(cell: str) -> str:
    """A review's status as people write it, in the word that the project uses for it."""
    return _STATUSES.get(word(cell).replace("_", " ").replace("-", " ").rstrip(".!"), cell)


def whole_number(cell: str, column: str) -> int | None:
    if cell.isdecimal() and len(cell) < 10:
        return int(cell)
    if is_missing(cell):
        return None
    if (found := _WHOLE.fullmatch(word(cell))) and (number := int(re.sub(r"\D", "", found[1]))) < 10**9:
        return number
    if _EXPONENT.fullmatch(word(cell)) and float(word(cell)).is_integer():
        return int(float(word(cell)))
    raise RowError(f"{column} is {quoted(cell)}, not a whole number from 0 up.")


def score(cell: str) -> float | None:
    if is_missing(cell):
        return None
    try:
        if math.isfinite(number := float(cell.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise RowError(f"score is {quoted(cell)}, not a number.")


def stamp(cell: str, column: str) -> str:
    """A time in the one form that sorts, or empty."""
    if _STAMP.fullmatch(cell):
        return cell
    if is_missing(cell):
        return ""
    try:
        time = datetime.fromisoformat(cell.strip())
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    except (ValueError, OverflowError):
        raise RowError(f"{column} is {quoted(cell)}, not a time as the export wrote it.") from None


def choice(cell: str, column: str, choices: tuple[str, ...]) -> Any:
    """One of the choices, or None for a missing value."""
    if (text := cell if cell in choices else word(cell).replace(" ", "_")) in choices:
        return text
    if is_missing(cell):
        return None
    raise RowError(f"{column} is {quoted(cell)}, not one of {', '.join(choices)}.")


def json_object(cell: str, column: str) -> dict[str, Any]:
    if is_missing(cell):
        return {}
    try:
        if isinstance(value := orjson.loads(cell), dict):
            return value
    except orjson.JSONDecodeError:
        pass
    raise damaged(column)


def value(cell: str, column: str, holds: Holds) -> Any:
    """A cell of an exported table, as its field in `model.py` holds it."""
    match holds:
        case "optional text":
            return cell or None
        case "whole":
            return whole_number(cell, column)
        case "wholes":
            return tuple(map(int, re.findall(r"\d{1,9}", re.sub(r"\.0\b", "", cell)))) if cell else ()
        case "number":
            return score(cell)
        case "flag":
            return answer(cell) == "yes"
        case "time":
            return stamp(cell, column)
        case "json":
            return json_object(cell, column)
        case "deletions":
            entries = [] if is_missing(cell) else [entry.rpartition("@") for entry in cell.split()]
            if not all(label_id for label_id, _, _ in entries):
                raise damaged(column)
            return {label_id: stamp(time, column) for label_id, _, time in entries}
        case tuple():
            return choice(cell, column, holds)
    return cell


def damaged(column: str) -> RowError:
    return RowError(f"{column} is not as the export wrote it. Was the cell edited or cut off?")
