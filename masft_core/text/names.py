"""When two names are the same person's."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable


def name_key(name: str) -> str:
    """Equal for names that differ only in case, Unicode form, spacing or invisible characters."""
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold()).split())


def spelling_among(name: str, known: Collection[str]) -> str:
    """The name as it is known, else as given. A project may hold two spellings, and then each stays itself."""
    if name in known:
        return name
    key = name_key(name)
    return min((other for other in known if name_key(other) == key), default=name)


def namesakes(names: Iterable[str]) -> list[list[str]]:
    """The groups of different spellings of one name."""
    groups = defaultdict(list)
    for name in sorted(set(names)):
        groups[name_key(name)].append(name)
    return [group for group in groups.values() if len(group) > 1]
