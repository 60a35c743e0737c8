"""The study's labels, as verdicts on the modes of the codebook."""

from functools import lru_cache
from typing import Any

from masft_core.codebook import Mode, default_codebook, open_code
from masft_core.formats.files.decoding import clean_text
from masft_core.formats.messages.values import word
from masft_core.model import Annotation

PAPER = "Cemri et al., “Why Do Multi-Agent LLM Systems Fail?”, arXiv 2503.13657"

_VOTES = {"yes": True, "true": True, "1": True, "1.0": True, "no": False, "false": False, "0": False, "0.0": False}


def vote(value: Any) -> bool | None:
    """None for a vote that is missing, which `NaN` is."""
    return _VOTES.get(word(value).lower())


@lru_cache(maxsize=1024)
def mode_named(name: str) -> Mode:
    """A name that is none of the codebook's stays an open code."""
    return default_codebook().find(name) or open_code(clean_text(name))


def record_vote(annotation: Annotation, mode: Mode, value: Any) -> None:
    present = vote(value)
    if present is not None:
        annotation.verdicts[mode.id] = present or annotation.verdicts.get(mode.id, False)
        if not mode.category:
            annotation.mode_names[mode.id] = mode.name
