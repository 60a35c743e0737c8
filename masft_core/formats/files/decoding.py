"""Bytes to text, and text that is fit to store."""

import codecs
import io
import re
from dataclasses import dataclass

from masft_core.errors import MasftError
from masft_core.text.plurals import agree
from masft_core.text.slices import slices

ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "koi8-r": "Cyrillic (KOI8-R)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "euc_jis_2004": "Japanese (EUC-JP)",
    "gb18030": "Simplified Chinese (GBK)",
    "big5hkscs": "Traditional Chinese (Big5)",
    "cp949": "Korean (EUC-KR)",
}
"""Those that are detected, and that the Import page offers, by Python's name for each."""

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_ANSI = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[()][0-B])")
_REPLACEMENT = "\ufffd"
_LINE_END = re.compile(r"\r\r?\n|\r")


def encoding_named(name: str | None) -> str | None:
    """Python's name for an encoding that the user typed. UTF-8 may have a byte order mark."""
    if not name:
        return None
    try:
        b"\xff".decode(name, "replace")  # refuses codecs that are not for files of text, too
    except (LookupError, ValueError):
        raise MasftError(f"There is no encoding “{name}”. Some are: {', '.join(ENCODINGS)}.") from None
    found = codecs.lookup(name).name
    return "utf-8-sig" if found == "utf-8" else found


@dataclass(frozen=True, slots=True)
class Decoder:
    """Reads files in the named encoding, or each in the one that chardet finds. Line ends stay as they are."""

    encoding: str | None = None

    def text(self, raw: bytes, warnings: list[str]) -> str:
        name = self._encoding_of(raw, warnings)
        text = raw.decode(name, "replace")
        # The file may hold the replacement character itself, from some earlier mishap.
        own = _REPLACEMENT.encode(name, "ignore").removeprefix("".encode(name))
        if _REPLACEMENT in text and (replaced := text.count(_REPLACEMENT) - (raw.count(own) if own else 0)) > 0:
            said = agree("{n} {character is|characters are} not valid", replaced)
            warnings.append(
                f"{said} in the encoding {name}, and became “{_REPLACEMENT}”. "
                "Name the file's encoding with `--encoding`, such as cp1252."
            )
        return text

    def stream(self, raw: bytes, warnings: list[str]) -> io.TextIOWrapper:
        """The same text, for a file that is too large to hold twice."""
        return io.TextIOWrapper(io.BytesIO(raw), self._encoding_of(raw, warnings), "replace", newline="")

    def _encoding_of(self, raw: bytes, warnings: list[str]) -> str:
        name = self.encoding or _detected(raw)
        # For ASCII with a few control codes chardet names an old encoding, which changes no letter.
        if name not in _UNICODE and (self.encoding or not raw.isascii()):
            title = f"{name}: {ENCODINGS[name]}" if name in ENCODINGS else name
            warnings.append(f"It was read in the encoding {title}. If letters look wrong, name another.")
        return name


def _detected(raw: bytes) -> str:
    import chardet

    # It must see every byte, since the first accent may come late. It names no encoding for a log in colours.
    found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=(*_UNICODE, *ENCODINGS), compat_names=False)
    return found["encoding"] or "utf-8"


def clean_text(text: str) -> str:
    """Text with LF line ends, no terminal colours and nothing that UTF-8 cannot hold."""
    if "\x1b" in text:
        text = _ANSI.sub("", text)
    if "\r" in text:
        text = _LINE_END.sub("\n", text)
    return text if text.isascii() else without_surrogates(text)


def without_surrogates(text: str) -> str:
    try:
        for piece in slices(text):
            piece.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
