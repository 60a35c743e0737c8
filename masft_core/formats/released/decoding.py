"""Decoding as releases 1.0 to 1.2 did it. Only a re-read of the files that they stored comes here.

The text and the id of a stored trace rest on it, so it must never change.
"""

import codecs
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from masft_core.formats.files.decoding import Decoder

FileEnd = Literal["dropped", "replaced"]
"""What became of half a character at the end of a file. It was not recorded, so a re-read tries both."""

_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


@dataclass(frozen=True, slots=True)
class ReleasedDecoder(Decoder):
    unless_unicode: str | None = None
    """The encoding that the user named, which then held only for files that were not Unicode."""
    end: FileEnd = "dropped"

    def text(self, raw: bytes, warnings: list[str]) -> str:
        return self._text(raw).lstrip("\ufeff")

    def _text(self, raw: bytes) -> str:
        unicode = json.detect_encoding(raw)
        with suppress(UnicodeDecodeError):
            return raw.decode(unicode, "surrogatepass")
        is_wide = not unicode.startswith("utf-8")
        if self.unless_unicode not in (None, "cp1252") and not is_wide:
            return codecs.getincrementaldecoder(str(self.unless_unicode))("replace").decode(raw)
        if self.end == "dropped":
            with suppress(UnicodeDecodeError):
                return codecs.getincrementaldecoder(unicode)().decode(raw)
        if is_wide:
            return raw.decode(unicode, "replace")
        # What was valid UTF-8 stayed so, and each other byte was read as Windows-1252.
        return raw.decode("utf-8", "surrogateescape").translate(_WINDOWS_1252)
