"""What the detectors found, without the rest of their reviews."""

from typing import TYPE_CHECKING

from masft_core.store.database import Database

if TYPE_CHECKING:
    import pandas as pd

_REVIEWS = "reviews WHERE source = 'detector' AND status = 'finished' AND round = ''"


def coverage(labels: Database) -> list[tuple[list[str], list[int]]]:
    """The ids of modes, with the keys of the traces in which a detector looked for them."""
    sql = f"SELECT string_split(modes_covered, ' '), list(trace_key) FROM {_REVIEWS} GROUP BY modes_covered"
    return labels.cached("detector coverage", ["reviews"], lambda: labels.rows(sql))


def findings(labels: Database) -> "pd.DataFrame":
    """`mode_id, agent, turn, trace_key`."""
    sql = f"""SELECT mode_id, coalesce(agent, '') AS agent, coalesce(start_turn, 0) AS turn, trace_key
        FROM labels SEMI JOIN (SELECT review_id FROM {_REVIEWS}) USING (review_id)"""
    return labels.cached("detector findings", ["reviews", "labels"], lambda: labels.frame(sql))
