"""Bytes to text, and text that is fit to store."""

import codecs
import json
import re
from contextlib import suppress

from masft_core.errors import MasftError
from masft_core.formats.base import NotATraceError

ENCODINGS = {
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
"""Those that the Import page offers, by Python's name for each."""

_AS_LIKELY = 0.65
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_NO_EVIDENCE = re.compile(rb"\x1b|(?<![\x80-\xff])(?:[\xc2-\xf4][\x80-\xbf]{1,3})+(?![\x80-\xff]|\Z)")
"""Terminal colours would make a log pass for binary, and the UTF-8 around a few stray bytes for some old encoding."""
_ANSI = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[()][0-B])")
_LINE_END = re.compile(r"\r\r?\n|\r")


def encoding_named(name: str | None) -> str | None:
    """Python's name for an encoding that the user typed."""
    try:
        "".encode(name or "utf-8")  # refuses codecs that are not for text, too
    except (LookupError, ValueError):
        raise MasftError(f"There is no encoding “{name}”. Some are: {', '.join(ENCODINGS)}.") from None
    return codecs.lookup(name).name if name else None


def decode_text(raw: bytes, warnings: list[str], encoding: str | None = None) -> str:
    """The text in a file's bytes, with its line ends as they are. `encoding` is for a file that is not Unicode."""
    with suppress(UnicodeDecodeError):
        return raw.decode(json.detect_encoding(raw), "surrogatepass").lstrip("\ufeff")
    is_binary = b"\0" in raw[:1000] and not (encoding or "").startswith("utf")
    name = encoding if encoding and not is_binary else _unasked_encoding(raw, warnings)
    if name == "cp1252":
        # What is valid UTF-8 stays so, because a log that several programs wrote to can mix the two.
        return raw.decode("utf-8", "surrogateescape").translate(_WINDOWS_1252).lstrip("\ufeff")
    try:
        return codecs.getincrementaldecoder(name)().decode(raw).lstrip("\ufeff")  # a file may end mid-character
    except UnicodeError as error:
        raise MasftError(f"It is not in the encoding {name}. Name the one that it was saved in.") from error


def _unasked_encoding(raw: bytes, warnings: list[str]) -> str:
    """On short files chardet often confuses the old encodings, so no text is stored by its choice among them."""
    import chardet

    seen = _NO_EVIDENCE.sub(lambda run: b" " * len(run[0]), raw)
    known = ["utf-8", "utf-16", *ENCODINGS]
    guesses = chardet.detect_all(seen, True, max_bytes=len(raw) + 1, include_encodings=known, compat_names=False)
    likely = [guess["encoding"] for guess in guesses if guess["confidence"] >= _AS_LIKELY * guesses[0]["confidence"]]
    if "cp1252" in likely:
        warnings.append("It is not UTF-8, and was read as Windows-1252. If letters look wrong, name its encoding.")
        return "cp1252"
    if (name := likely[0]) is None:
        raise NotATraceError("It is a binary file of a kind that holds no traces.")
    if name in ENCODINGS:
        raise MasftError(
            f"It is not UTF-8, so name its encoding. It seems to be {ENCODINGS[name]}: `--encoding {name}`."
        )
    return name


def clean_text(text: str) -> str:
    """Text with LF line ends, no terminal colours and nothing that UTF-8 cannot hold."""
    if "\x1b" in text:
        text = _ANSI.sub("", text)
    if "\r" in text:
        text = _LINE_END.sub("\n", text)
    return text if text.isascii() else without_surrogates(text)


def without_surrogates(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
