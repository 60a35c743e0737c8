"""Which of this project's modes an export means. A code proves nothing: two taxonomies can share one."""

import re

from masft_core.codebook import Mode, default_codebook, open_code, plain_words
from masft_core.codebook.taxonomy import OPEN_ID_PREFIX, OPEN_PREFIX
from masft_core.importing.labels.reading import cells
from masft_core.importing.labels.reading.mode_finder import ModeFinder
from masft_core.importing.labels.values import OPEN_CODE

Legend = dict[str, Mode]
"""The exporting project's own modes, by code."""


def read_legend(own_modes: str, earlier_names: str) -> Legend:
    own, earlier = cells.json_object(own_modes, "own_modes"), cells.json_object(earlier_names, "earlier_names")
    if not all(isinstance(pair, list) and list(map(type, pair[:2])) == [str, str] for pair in own.values()):
        raise cells.damaged("own_modes")
    if not all(isinstance(names, list) and all(isinstance(name, str) for name in names) for names in earlier.values()):
        raise cells.damaged("earlier_names")
    return {
        code: Mode(mode_id, code, name, aliases=tuple(earlier.get(code, ())), failure="failure" in more)
        for code, (mode_id, name, *more) in own.items()
    }


class ExportedModes:
    def __init__(self, finder: ModeFinder) -> None:
        self.finder, self.codebook = finder, finder.codebook
        self._ids: dict[Mode, str | None] = {}

    def counterpart(self, theirs: Mode) -> str | None:
        """The id here of the mode that it is mapped to, else of the same mode. An own code is added if need be."""
        if theirs not in self._ids:
            asked = self.finder.asked(theirs.code) or self.finder.asked(theirs.name)
            if asked == OPEN_CODE:
                asked = self.finder.keep_open(theirs.name or theirs.code)
            self._ids[theirs] = asked.id if isinstance(asked, Mode) else None if asked else self._same(theirs)
        return self._ids[theirs]

    def _same(self, theirs: Mode) -> str | None:
        ours = self.codebook.by_id.get(theirs.id)
        if ours and (not theirs.name or _is_lasting(theirs, ours)):
            return ours.id
        name, earlier = plain_words(theirs.name), set(map(plain_words, theirs.aliases))
        # Earlier names include earlier codes, so they are only ever compared with a name of today.
        tests = (
            lambda mode: plain_words(mode.name) == name,
            lambda mode: name in map(plain_words, mode.aliases) or plain_words(mode.name) in earlier,
        )
        is_open = theirs.id.startswith(OPEN_ID_PREFIX) and len(theirs.id.split()) == 1
        entries = sorted(self.codebook.entries, key=lambda mode: (not mode.in_use, not mode.category))
        for test in tests if name else ():
            if same := next((mode for mode in entries if test(mode) and (mode.category or not is_open)), None):
                return same.id
        if not is_open:
            return None
        plain = open_code(theirs.id.removeprefix(OPEN_ID_PREFIX).replace("-", " "))
        new = Mode(theirs.id, plain.code, theirs.name or plain.name, failure=theirs.failure)
        return self.finder.open_codes.setdefault(theirs.id, new).id

    def of_id(self, mode_id: str, legend: Legend) -> str | None:
        unexplained = Mode(mode_id, "", "")
        return self.counterpart(next((mode for mode in legend.values() if mode.id == mode_id), unexplained))

    def of_code(self, code: str, legend: Legend | None) -> str | None:
        """A code that the legend leaves out is the default codebook's. A table made by hand has no legend."""
        theirs = (legend or {}).get(code) or (self.codebook if legend is None else default_codebook()).find(code)
        if theirs is None:
            is_open = code.startswith(OPEN_PREFIX)
            theirs = Mode(OPEN_ID_PREFIX + code.removeprefix(OPEN_PREFIX) if is_open else "", code, "")
        found = self.counterpart(theirs)
        if not found and not self.finder.asked(code):
            self.finder.note_lacking(f"{code} {theirs.name}")
        return found

    def of_codes(self, codes: str, legend: Legend | None) -> tuple[str, ...]:
        listed = [] if cells.is_missing(codes) else filter(None, map(cells.tidy, re.split(r"[;,]", codes)))
        return tuple(dict.fromkeys(filter(None, (self.of_code(code, legend) for code in listed))))

    def in_doubt(self, header: str) -> Mode | None:
        """The mode here, if the header is a bare code that this project has given a meaning of its own."""
        ours, usual = self.finder.named(header), default_codebook().find(header)
        if ours is None or plain_words(ours.name) in plain_words(header):
            return None
        is_code = plain_words(header) == plain_words(ours.code) or re.search(r"\d", header)
        return ours if is_code and (usual is None or self.codebook.current(usual.id) != ours) else None


def _is_lasting(theirs: Mode, ours: Mode) -> bool:
    """Whether their common id stands for one mode in every project. One that was made from a code does not."""
    if ours.id in default_codebook().by_id or ours.id.startswith(OPEN_ID_PREFIX):
        return True
    return not re.search(r"\d", ours.id) and plain_words(ours.id) not in map(plain_words, (theirs.code, ours.code))
