"""Categories, modes and own codes, and how to find one by what people call it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from masft_core.errors import NotFoundError

OPEN_PREFIX = "OC-"
OPEN_ID_PREFIX = "open:"


def plain_words(text: str) -> str:
    """Text with case, punctuation and spacing evened out, for comparing names."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"['’]", "", text.casefold())))


@dataclass(frozen=True)
class Category:
    code: str
    name: str
    definition: str = ""
    reference_share: float | None = None
    """Its share of all failures in the study that the codebook comes from."""
    remedies: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mode:
    """A failure mode or, without a category, an own code: one that somebody named here, or a question."""

    id: str
    """Never changes. Labels hold this, so the code and the name are free to."""
    code: str
    name: str
    category: str = ""
    definition: str = ""
    distinguish: str = ""
    """How to tell it from its neighbours."""
    example: str = ""
    counter_example: str = ""
    stages: tuple[str, ...] = ()
    remedies: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    """Earlier names and codes, which imports still understand."""
    reference_share: float | None = None
    memo: str = ""
    failure: bool = False
    """Of an own code, whether somebody has said that it is a failure. A column of an imported file may be anything."""
    retired: bool = False
    merged_into: str = ""
    """The id of the mode that its labels now count for."""

    @property
    def in_use(self) -> bool:
        return not self.retired and not self.merged_into

    @property
    def is_failure(self) -> bool:
        return bool(self.category) or self.failure

    @property
    def title(self) -> str:
        return f"{self.code} {self.name}" if self.category else self.name


def open_code(name: str, definition: str = "", *, failure: bool = False) -> Mode:
    """An own code. Its id follows from its name, so the same code made in two projects merges."""
    slug = plain_words(name).replace(" ", "-") or name.strip().encode().hex()
    return Mode(
        id=OPEN_ID_PREFIX + slug, code=OPEN_PREFIX + slug, name=name.strip(), definition=definition, failure=failure
    )


@dataclass(frozen=True)
class Codebook:
    name: str
    categories: tuple[Category, ...]
    entries: tuple[Mode, ...]
    """Every mode and own code, retired and merged ones included."""
    version: int = 1
    citation: str = ""
    stages: tuple[str, ...] = ()
    numberings: dict[str, dict[str, str]] = field(default_factory=dict)
    """Older numberings by name, each from an old number to a mode id."""

    @property
    def title(self) -> str:
        return f"{self.name} v{self.version}"

    @cached_property
    def modes(self) -> tuple[Mode, ...]:
        """All that a review covers today, own codes last."""
        return self.categorised + self.own_codes

    @cached_property
    def failures(self) -> tuple[Mode, ...]:
        """The modes that enter totals of failures."""
        return tuple(mode for mode in self.modes if mode.is_failure)

    @cached_property
    def categorised(self) -> tuple[Mode, ...]:
        in_use = [mode for mode in self.entries if mode.in_use]
        return tuple(mode for category in self.categories for mode in in_use if mode.category == category.code)

    @cached_property
    def own_codes(self) -> tuple[Mode, ...]:
        """Failures first, so that `failures` is the start of `modes`."""
        own = (mode for mode in self.entries if mode.in_use and not mode.category)
        return tuple(sorted(own, key=lambda mode: not mode.failure))

    @cached_property
    def by_id(self) -> dict[str, Mode]:
        return {mode.id: mode for mode in self.entries}

    @cached_property
    def hotkeys(self) -> dict[str, str]:
        """Two digits by mode id: those of its code, else its category's place and its own."""
        digits = {mode.id: re.sub(r"\D", "", mode.code) for mode in self.categorised}
        uses = Counter(digits.values())
        keys = {mode_id: key for mode_id, key in digits.items() if len(key) == 2 and uses[key] == 1}
        for place, category in enumerate(self.categories[:9], 1):
            free = [key for digit in "1234567890" if (key := f"{place}{digit}") not in keys.values()]
            waiting = [mode.id for mode in self.modes if mode.category == category.code and mode.id not in keys]
            keys.update(zip(waiting, free, strict=False))
        return keys

    def current(self, mode_id: str) -> Mode:
        """The mode that a label with this id counts for, after any merges."""
        mode = self.by_id.get(mode_id)
        if mode is None:
            raise NotFoundError(f"The codebook has no mode with the id “{mode_id}”.")
        return self.current(mode.merged_into) if mode.merged_into else mode

    def find(self, text: str) -> Mode | None:
        """The mode meant by an id, code, bare number, name, earlier name, or code and name together."""
        mode = self.entry(text)
        return self.current(mode.id) if mode else None

    def entry(self, text: str) -> Mode | None:
        """As `find`, but a merge is not followed."""
        return self.by_id.get(text) or self._by_words.get(plain_words(text))

    def named(self, name: str) -> Mode:
        """What a name typed while tagging stands for: a mode in use, or else a new own code."""
        found = self.find(name)
        if found and found.in_use:
            return found
        # A retired code keeps its id and its labels, so a name that is taken up again starts afresh.
        first = mode = open_code(name, failure=True)
        for number in count(2):
            if mode.id not in self.by_id or self.current(mode.id).in_use:
                break
            mode = replace(first, id=f"{first.id}-{number}", code=f"{first.code}-{number}")
        return self.current(mode.id) if mode.id in self.by_id else mode

    def parts(self, mode_id: str) -> list[str]:
        """The ids that count for the same mode as this one."""
        return [mode.id for mode in self.entries if self.current(mode.id) == self.current(mode_id)]

    def doubted(self, unsure: Collection[str], labelled: Iterable[str]) -> set[str]:
        """Today's ids of the modes that a review is unsure of. A sure label outweighs doubt about a merged-in mode."""
        sure = {self.current(mode_id).id for mode_id in labelled if mode_id not in unsure}
        return {self.current(mode_id).id for mode_id in unsure} - sure

    @cached_property
    def _by_words(self) -> dict[str, Mode]:
        index: dict[str, Mode] = {}
        # Later entries win: today's names beat earlier ones, and modes beat own codes and retired modes.
        ordered = sorted(self.entries, key=lambda mode: (mode.in_use, bool(mode.category)))
        for mode in ordered:
            index.update({plain_words(alias): mode for alias in mode.aliases})
        for mode in ordered:
            codes = [mode.code]
            if mode.category and (number := re.search(r"\d+\.\d+$", mode.code)):
                codes += [number[0], re.sub(r"[-\s]", "", mode.code)]
            for name in (mode.name, *codes, *(f"{code} {mode.name}" for code in codes)):
                index[plain_words(name)] = mode
        index.pop("", None)
        return index
