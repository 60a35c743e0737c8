"""Finding secrets and emails in text, with Kingfisher's scanner. It only scans, so no key is tried on its service."""

import re
import threading
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

import numpy as np
import regex

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

EMAIL = "email"


class Secret(NamedTuple):
    kind: str
    value: str
    after: str = ""
    """For a value as common as a short word or a number, the text before it. Only there is it a secret."""


# The catalogue's rules want white space or a quotation mark after a key, which prose does not give them.
_TO_SPACE = b"\0,()<>[]{}&*!?|\\" + bytes(range(128, 256))
_SPACED = bytes.maketrans(_TO_SPACE, b" " * len(_TO_SPACE))
_READ_HERE = ("betterleaks.private-key", "betterleaks.generic-credential-uri")
_SECRET_HELPER = re.compile(r"secret-access-key|api-secret$|security-token|passphrase")
"""The catalogue also finds what goes with a secret, such as a host or a client id. Of those, these are secret."""

_ASSIGNMENT = regex.compile(
    rb"(?<=(?P<start>[\w-]{0,40}))(?P<end>[_ -]?[A-Za-z]+)(?P<sign>[\"'*\\ ]*(?:=>|:=|=(?!=)|:(?!:))| is:?| )[ \t*\\]*"
    rb"(?:(?P<quote>[\"'`])(?P<value>(?:(?!(?P=quote))[^\n]){4,4096})(?P=quote)|(?P<value>[^\s\"'`]{4,4096}))"
)
_PASSWORD_NAME = re.compile(r"(?i)(password|passwd|pwd|passphrase|[_-]pass)$")
_NO_SECRET_NAME = re.compile(
    r"(?i)^(old)?pwd$|(page|next|continuation|sync|cursor|cancel\w*|idempotency|[be]os|pad|unk)[_-]?token$"
)
_KEY_NAME = re.compile(
    r"(?i:api|access|account|secret|private|auth|subscription|encryption|signing|master|license)|_KEY"
)
_PUBLIC_KEY_NAME = re.compile(r"(?i)public|publishable|cache|idempotency|partition|primary|foreign|object|order")
_PLACEHOLDER = re.compile(
    r"(?i)^\$(?-i:[A-Z_]+\d?|[a-z_]+)$|^%[(\w]+[)%]s?$|^\$?[{(]\W*[a-z_]+\W*[}),.\[]|^\$\{|^\{\{|^[<\[][\w -]+[>\]]?$"
    r"|^[~.]*/[a-z_.-]+(/|$)|\*\*\*|(?-i:x{6}|X{6})|\.\.\.|…|^MASKED-|^\*\w+\*+$|://"
    r"|your[_ -]|[_ -]here$|redacted|placeholder"
    r"|^(pass(word|wd)?|secret|token|none|null|true|false|string|text|required|optional|hidden|incorrect|invalid)$"
)
_CODE = re.compile(r"^[\w.]+[(\[]|^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$|^[A-Za-z]*(_[A-Za-z]+)+\d?$|^(?i:password|pwd)\d$")
_HEADER = re.compile(
    rb"(?i)(?:authorization[\"'\\ ]*[:=,][\"'\\ ]*(?:(?:bearer|basic|token|apikey|bot|key) +)?"
    rb"|bearer +)([\w.~+/=-]{8,})"
)
_COOKIES = re.compile(rb"(?i)cookie[\"'\\ ]*:[\"'\\ ]*([^\n\"']{1,8192})")
_COOKIE = re.compile(rb"(?i)(?:sess|sid|auth|token|jwt)[\w.-]{0,40}=([^\s;]{12,})")
_URL_PASSWORD = re.compile(rb"(://[^\s:/@\"']*:)(?!\d+[?#,])([^\s/\"']{1,256})@[\w\[]")
_PRIVATE_KEY = re.compile(
    rb"PRIVATE KEY(?: BLOCK)?-----[\s\\]*(?:[A-Za-z-]+: [^\n]+\s+){0,4}"
    rb"((?:[A-Za-z0-9+/=]{32,}[\s\\]*)+(?:[A-Za-z0-9+/=\s\\]{1,48}(?=-----END))?)"
)
_PREFIXED_KEY = re.compile(rb"(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?!AKIA|ASIA)[\w-]{23,}")
_EMAIL = regex.compile(rb"(?<=(?P<user>[\w.%+\xc3-\xc5\x80-\xbf-]{1,64}))@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}\b")
_FILE_ENDINGS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".js", ".css", ".py")

_loading = threading.Lock()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules([Path(__file__).with_name("rules.yml")]), base64=False)


def scanner() -> "Scanner":
    """The first call of a process loads the rules, which lets other threads run."""
    with _loading:
        return _load()


def _prepared(data: bytes) -> tuple[bytes, bytes]:
    """The text with JSON's escapes of white space undone, and that without punctuation. Offsets stay as they are."""
    text = np.frombuffer(bytearray(data + b" \n"), np.uint8)
    escapes = np.flatnonzero(text == ord("\\"))
    escapes = escapes[np.isin(text[escapes + 1], list(b"nrt"))]
    text[escapes + 1] = np.where(text[escapes + 1] == ord("n"), ord("\n"), ord(" "))
    text[escapes] = ord(" ")
    unescaped = text.tobytes()
    spaced = np.frombuffer(bytearray(unescaped).translate(_SPACED), np.uint8)
    stops = np.flatnonzero(spaced == ord("."))
    spaced[stops[np.isin(spaced[stops + 1], list(b" \r\n\"'"))]] = ord(" ")
    return unescaped, spaced.tobytes()


def detect(data: bytes) -> Iterator[Secret]:
    """In UTF-8 text, which may be JSON."""
    text, spaced = _prepared(data)
    for finding in scanner().scan(spaced):
        rule, start, end = finding.rule_id, finding.location["start_offset"], finding.location["end_offset"]
        if rule in _READERS:
            yield from _READERS[rule](text, start)
        elif rule not in _READ_HERE and (finding.visible or _SECRET_HELPER.search(rule)):
            value = _decoded(text[start:end])
            if len(value) >= 8 and not _PLACEHOLDER.search(value):
                yield Secret("key or token", value)


def _decoded(text: bytes) -> str:
    return text.decode("utf-8", "ignore").rstrip(" \\")


def _looks_random(value: str) -> bool:
    has_digits = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return " " not in value and (has_digits or len(re.findall("[a-z][A-Z]", value)) > len(value) / 6)


def _password(value: str, before: str) -> Secret:
    is_common = value.isdecimal() or bool(re.fullmatch("[A-Z]?[a-z]{1,8}", value))
    return Secret("password", value, before if is_common else "")


def _assignment(text: bytes, at: int) -> Iterator[Secret]:
    if not (match := _ASSIGNMENT.match(text, at)):
        return
    name, value, is_quoted = (match["start"] + match["end"]).decode(), _decoded(match["value"]), bool(match["quote"])
    in_query = text[match.start("start") - 1 : match.start("start")] in (b"?", b"&")
    if not is_quoted:
        value = re.split(r"[&#]" if in_query else r"[;,&](?=[A-Za-z_]{2,}=)", value)[0].rstrip(".,;:)]}>")
    if len(value) < 4 or _NO_SECRET_NAME.search(name) or _PLACEHOLDER.search(value):
        return
    if _PASSWORD_NAME.search(name):
        is_setting = in_query or (match["sign"] == b"=" and (name.isupper() or name.startswith("--")))
        ends_line = match["sign"] == b":" and text[match.end() : match.end() + 2].lstrip(b" \r").startswith(b"\n")
        if _is_password(value, is_quoted, is_setting or (ends_line and value.islower() and len(value) > 5)):
            yield _password(value, text[at : match.start("value")].decode())
    elif len(value) >= 10 and _looks_random(value) and _names_a_key(name, in_query) and not _is_code(value):
        yield Secret("key or token", value)


def _is_code(value: str) -> bool:
    """A call, or a path of names. Some tokens have dots too, but between parts that are no words."""
    has_random_part = any(len(part) >= 16 and _looks_random(part) for part in re.split("[._]", value))
    return bool(re.search(r"[(\[{]", value) or (_CODE.search(value) and not has_random_part))


def _is_password(value: str, is_quoted: bool, is_setting: bool) -> bool:
    """Code and prose assign to `password` too, so a bare word counts only where it is plainly a setting."""
    if is_quoted:
        is_sentence = " " in value and (value[0].isupper() or not value.replace(" ", "").isalpha())
        return not is_sentence and "password" not in re.split(r"[ _]", value.lower())
    return not _CODE.search(value) and (is_setting or bool(re.search(r"[\d!@#$%^&+]", value)))


def _names_a_key(name: str, in_query: bool) -> bool:
    """Most things that are called a key are none, and a signature is a secret only in an address."""
    if name.lower().endswith(("sig", "signature")):
        return in_query
    if name.lower().endswith("key"):
        return (in_query or bool(_KEY_NAME.search(name))) and not _PUBLIC_KEY_NAME.search(name)
    return True


def _header(text: bytes, at: int) -> Iterator[Secret]:
    if cookies := _COOKIES.match(text, at):
        values = _COOKIE.findall(cookies[1])
    else:
        values = [match[1].rstrip(b".")] if (match := _HEADER.match(text, at)) else []
    for value in map(_decoded, values):
        if _looks_random(value) and not _PLACEHOLDER.search(value):
            yield Secret("key or token", value)


def _url(text: bytes, at: int) -> Iterator[Secret]:
    if (match := _URL_PASSWORD.match(text, at)) and not _PLACEHOLDER.search(value := _decoded(match[2])):
        for spelling in {value, unquote(value)}:
            yield _password(spelling, _decoded(match[1]))


def _private_key(text: bytes, at: int) -> Iterator[Secret]:
    """Line by line, since JSON and logs break the lines each in their own way."""
    if match := _PRIVATE_KEY.match(text, at):
        for line in re.findall(r"[A-Za-z0-9+/=]{4,}", match[1].decode()):
            yield Secret("line of a private key", line)


def _prefixed_key(text: bytes, at: int) -> Iterator[Secret]:
    """By its issuer's prefix alone: the catalogue also wants the exact length, and issuers change that."""
    if match := _PREFIXED_KEY.match(text, at):
        value = match[0].decode()
        longest = max(re.split("[_-]", value), key=len)
        is_random = _looks_random(longest) or value.startswith(("AKIA", "ASIA"))
        if len(longest) >= 12 and is_random and not _PLACEHOLDER.search(value):
            yield Secret("key or token", value)


def _email(text: bytes, at: int) -> Iterator[Secret]:
    if match := _EMAIL.match(text, at):
        address = _decoded(match["user"] + match[0]).lstrip(".%+-")
        is_login = re.search(rb"://[^\s/]*$", text[max(at - 200, 0) : at]) or address.startswith("git@")
        if not (is_login or address.startswith("@") or address.endswith(_FILE_ENDINGS)):
            yield Secret(EMAIL, address)


_READERS: dict[str, Callable[[bytes, int], Iterator[Secret]]] = {
    "masft.assignment": _assignment,
    "masft.flag": _assignment,
    "masft.query": _assignment,
    "masft.header": _header,
    "masft.url": _url,
    "masft.private-key": _private_key,
    "masft.key": _prefixed_key,
    "masft.email": _email,
}
"""By rule of `rules.yml`, what reads the text at its match."""
