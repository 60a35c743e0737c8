"""The ids that release 1.2 gave to the files of formats that it lacked.

It read some of them as a list of messages or as a text log. The readers that it used still hash what they did, so the
file is read once more without the newer readers.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from masft_core.formats.base import Document, Format, Run

NEWER = frozenset({"opencode", "pi", "cline", "aider", "browser-use", "ag2-runtime", "crewai-console"})
"""The formats that release 1.2 lacked. This never grows."""

EarlierReading = Callable[[Document], list[Run]]
"""The runs that the other readers find, if any."""


def with_second_ids(runs: list[Run], document: Document, known: Format, read_as_before: EarlierReading) -> list[Run]:
    """Each run keeps its own id, and the earlier ones lead to it."""
    if known.name not in NEWER:
        return runs

    def payloads(earlier: Document) -> list[Any]:
        return [payload for run in read_as_before(earlier) for payload in (run.payload, *run.pieces)]

    if known.name == "ag2-runtime":  # its model calls were read as logged requests, or its lines as a text log
        as_text = payloads(Document(document.path, document.whole_text)) if document.whole_text else []
        return [replace(run, pieces=as_text + payloads(Document(document.path, data=run.payload))) for run in runs]
    earlier = payloads(replace(document, warnings=[], whole_text=None))
    return [replace(run, pieces=earlier) for run in runs]
