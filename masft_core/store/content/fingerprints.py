"""Telling apart the versions of a trace's turns. A re-read stores new turns under a new key, and leaves the old."""

from collections.abc import Sequence

from masft_core.store.database import Reader, key_filter

_FINGERPRINT = "'c' || left(md5(string_agg(concat(n_chars, ' ', speaker), ' ' ORDER BY turn)), 15)"


def read(content: Reader, keys: list[int] | None) -> dict[int, str]:
    """By key. The same turns give the same fingerprint in every project."""
    return dict(content.rows(f"SELECT trace_key, {_FINGERPRINT} FROM turns WHERE {key_filter(keys)} GROUP BY 1"))


def sizes(content: Reader, keys: Sequence[int] | None) -> dict[int, tuple[int, int]]:
    """Turns and characters. It is all that the list of traces knows of turns that no re-read has made."""
    rows = content.rows(f"SELECT trace_key, count(*), sum(n_chars) FROM turns WHERE {key_filter(keys)} GROUP BY 1")
    return {key: (n_turns, n_chars) for key, n_turns, n_chars in rows}


def find(content: Reader, trace_id: str, fingerprint: str) -> int | None:
    """The key of that version of a trace's turns, if the file has it."""
    keys = content.value("SELECT list(trace_key) FROM contents WHERE trace_id = ?", [trace_id]) or []
    return min((key for key, found in read(content, keys).items() if found == fingerprint), default=None)
