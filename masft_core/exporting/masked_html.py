"""Masking what goes into a page of HTML: the tables behind its figures, and its text."""

import re
from html import escape, unescape

import pandas as pd

from masft_core.masking.masker import Masker

_MARKUP = re.compile(r"(<script.*?</script>|<[^>]*>)", re.DOTALL)
_KEPT = re.compile(r"mode|category|outcome$|source$|measure|test")
"""Columns of codes, by which figures look things up."""


def masked_frame(masker: Masker, frame: pd.DataFrame) -> pd.DataFrame:
    """Before it is drawn, since a figure shortens and wraps names."""
    masked = frame.copy()
    for column in (column for column in frame.columns if not _KEPT.match(str(column))):
        if frame[column].dtype.kind == "O":
            texts = [cell for cell in frame[column].unique() if isinstance(cell, str)]
            masker.learn(texts)
            changed = {text: new for text in texts if (new := masker.apply(text)) != text}
            if changed:
                masked[column] = frame[column].astype(object).replace(changed)
    return masked


def masked_text_of(masker: Masker, html: str) -> str:
    """The HTML with the text between its tags masked. Scripts stay as they are."""
    pieces = _MARKUP.split(html)
    texts = list(map(unescape, pieces[::2]))
    masker.learn(texts)
    pieces[::2] = [escape(masker.apply(text)) for text in texts]
    return "".join(pieces)
