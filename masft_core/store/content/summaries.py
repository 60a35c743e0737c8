"""What the review page asks about one trace's content, without reading all of its text."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from masft_core.store.database import key_filter
from masft_core.store.labels import traces
from masft_core.store.store import Store


def outline(store: Store, key: int, first: int, last: int) -> list[dict[str, Any]]:
    """The turns from `first` to `last` without their texts. `original` is the first turn with the same text."""
    return store.content.records(
        'SELECT turn, coalesce(same_as, turn) AS original, n_chars, speaker, recipient, kind, "time" FROM turns '
        f"WHERE {key_filter([key])} AND turn BETWEEN {int(first)} AND {int(last)} ORDER BY turn"
    )


def agents(store: Store, key: int) -> list[str]:
    """Those who speak, in order of appearance, and then those who are only spoken to. Tools and logs are not agents."""
    rows = store.content.rows(
        "SELECT speaker, CASE kind WHEN 'message' THEN recipient END FROM turns "
        f"WHERE {key_filter([key])} AND kind NOT IN ('log', 'system') AND speaker != 'tool' "
        "GROUP BY ALL ORDER BY min(turn)"
    )
    return [name for name in dict.fromkeys([row[0] for row in rows] + [row[1] for row in rows]) if name]


def has_reference(store: Store, key: int) -> bool:
    return bool(store.content.rows(f"SELECT 1 FROM reference_data WHERE {key_filter([key])} LIMIT 1"))


def turn_lengths(store: Store, trace_ids: Sequence[str]) -> pd.DataFrame:
    """The `trace_id` and `length` of every turn of these traces, in order."""
    ids = {key: trace_id for trace_id, key in traces.find_keys(store, trace_ids).items()}
    sql = f"SELECT trace_key, n_chars AS length FROM turns WHERE {key_filter(list(ids))} ORDER BY trace_key, turn"
    turns = store.content.frame(sql)
    return turns.assign(trace_id=turns.pop("trace_key").map(ids))
