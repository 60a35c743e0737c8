"""How search ignores case. Stored signatures rest on it, so a change needs a migration."""

_ASCII = bytes(range(128))


def fold(text: str) -> str:
    """Lower case, each character on its own and into one character, so offsets hold and parts fold like the whole."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def fold_utf8(data: bytes) -> bytes:
    """`fold` for encoded text. It avoids decoding where only ASCII letters change, which is nearly always."""
    if data.isascii() or fold(others := data.translate(None, _ASCII).decode()) == others:
        return data.lower()
    return fold(data.decode()).encode()
