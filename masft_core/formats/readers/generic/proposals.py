"""For a file that no reader takes, the mapping or the turn pattern that its shape suggests."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from masft_core.formats.messages.values import records
from masft_core.formats.readers.generic.path_choices import paths_below

_SAMPLE = 50
_LONGEST_NAME = 40
_SPEAKER_WORDS = re.compile(r"speaker|role|agent|author|sender|from|who|actor|source|name|\bby\b", re.IGNORECASE)
_TEXT_WORDS = re.compile(r"text|content|message|said|body|output|utterance", re.IGNORECASE)
_MARKED_NAME = re.compile(r"^([^\w\s]{1,12} ?)?([^\W\d_][\w-]{0,39})( ?[^\w\s]{1,12})?(?= |$)", re.MULTILINE)


def proposed_mapping(data: Any) -> dict[str, str] | None:
    """The list of objects with the most text is the messages, and their short, recurring value is the speaker."""
    best, most = None, 0
    for path, messages in _lists(data):
        texts: dict[str, list[str]] = defaultdict(list)
        for message in messages:
            for key, value in paths_below(message):
                if isinstance(value, str) and value.strip():
                    texts[key].append(value)
        prose = {key: sum(len(text) for text in values if " " in text.strip()) for key, values in texts.items()}
        text = max(prose, key=lambda key: prose[key] * (2 if _TEXT_WORDS.search(key) else 1), default="")
        names = [key for key in texts if key != text and _are_names(texts[key], len(messages))]
        if names and prose[text] > most:
            speaker = min(
                names, key=lambda key: (not _SPEAKER_WORDS.search(key), len(set(texts[key])) == 1, len(set(texts[key])))
            )
            best, most = {"messages": path, "speaker": speaker, "text": text}, prose[text]
    return best


def _are_names(values: list[str], n_messages: int) -> bool:
    return 2 * len(values) > n_messages and all(len(value) <= _LONGEST_NAME and value[0].isalpha() for value in values)


def _lists(data: Any) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """A sample of each list of objects in the file or in its first record, with its path."""
    holder = next(iter(data), None) if isinstance(data, list) else data
    for path, value in [("@", data), *paths_below(holder)]:
        if isinstance(value, list) and len(messages := records(value[:_SAMPLE])) > 1:
            yield path, messages


def proposed_pattern(text: str) -> str | None:
    """The punctuation that most often stands around a few recurring names at the start of a line."""
    shapes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for before, name, after in _MARKED_NAME.findall(text[:200_000]):
        if before.strip("-*#>/\"'( ") or len(after.strip(" .,:;!?)\"'")) > 1:
            shapes[before, after][name] += 1
    dialogues = {shape: names.total() for shape, names in shapes.items() if 1 < len(names) <= 0.75 * names.total()}
    if not dialogues:
        return None
    before, after = max(dialogues, key=dialogues.__getitem__)
    return rf"^{re.escape(before)}(?P<speaker>[\w-]+){re.escape(after)}".replace("\\ ", " ")
