"""Ids for formats that the first release lacked.

It read many of their files anyway, with a reader for something more general, and labels point at the ids that it gave.
Those readers still hash what they hashed then, so the id that a file had is the one that they give it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from masft_core.errors import MasftError
from masft_core.formats.base import Document, Format, MultiFile, Run

ReadAsAtFirst = Callable[[Document], list[Run]]


def keeping_ids(newer: Format, read_as_at_first: ReadAsAtFirst) -> Format:
    def payloads(document: Document) -> list[object]:
        try:
            return [
                run.payload
                for run in read_as_at_first(replace(document, warnings=list(document.warnings)))
                if run.reading.trace.turns
            ]
        except MasftError:
            return []

    def read(document: Document) -> list[Run]:
        return _with_ids(list(newer.read(document)), payloads(document))

    def read_together(documents: Sequence[Document]) -> list[Run]:
        runs = list(together.read(documents)) if together else []
        return _with_pieces(runs, [payload for document in documents for payload in payloads(document)])

    together = newer.multi_file
    return replace(newer, read=read, multi_file=together and MultiFile(together.ties, read_together))


def _with_ids(runs: list[Run], payloads: list[object]) -> list[Run]:
    if len(runs) != len(payloads):
        return _with_pieces(runs, payloads)
    return [replace(run, payload=payload) for run, payload in zip(runs, payloads, strict=True)]


def _with_pieces(runs: list[Run], payloads: list[object]) -> list[Run]:
    return [replace(run, pieces=payloads) for run in runs]
