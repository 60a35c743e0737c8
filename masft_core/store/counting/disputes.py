"""What the adjudication queue and the scores need of the reviews besides their verdicts."""

from collections.abc import Sequence

import pandas as pd

from masft_core.store.counting.queries import REVIEW_ORDER, Counted


def outcomes(counted: Counted) -> pd.DataFrame:
    """The `review_id` and `outcome` of the reviews that judge one."""
    return counted.frame(f"SELECT review_id, outcome FROM {counted.reviews} WHERE outcome NOTNULL")


def primary_causes(counted: Counted) -> pd.DataFrame:
    """The `review_id`, `rank`, `agent` and `turn` of those in annotators' reviews."""
    return counted.frame(f"""SELECT review_id, rank, agent, turn FROM {counted.cache.rule.parts("attributions")}
        SEMI JOIN (FROM {counted.reviews} WHERE source = 'human') USING (trace_key, review_id) WHERE rank = 1""")


def uses(counted: Counted, codes: Sequence[str]) -> pd.DataFrame:
    """Each `review_id` and `code` for which there is a label, of these codes."""
    rule = counted.cache.rule
    sql = f"""SELECT DISTINCT review_id, code FROM {rule.parts("labels")} JOIN {rule.entries} USING (mode_id)
        SEMI JOIN {counted.reviews} USING (trace_key, review_id) WHERE list_contains(?::VARCHAR[], code)"""
    return counted.frame(sql, [list(codes)])


def on_adjudicated(counted: Counted) -> pd.DataFrame:
    """The reviews, in any status, of the traces that have an adjudication."""
    return counted.frame(f"""
        SELECT row, review_id, source, round, status, finished_at, details, updated_at FROM {counted.reviews}
        JOIN (SELECT trace_key, review_id, details, updated_at FROM reviews) USING (trace_key, review_id)
        WHERE trace_key IN (SELECT trace_key FROM {counted.reviews} WHERE source = 'adjudicated')
        ORDER BY {REVIEW_ORDER}""")


def votes_on_causes(counted: Counted) -> pd.DataFrame:
    """The `row`, `source`, `agent` and `turn` of the primary cause in each person's latest finished review.

    Adjudications come in order of time.
    """
    return counted.frame(f"""
        WITH latest AS (
            SELECT trace_key, review_id, row, source, annotator, round, finished_at FROM {counted.reviews}
            WHERE status = 'finished' AND source IN ('human', 'adjudicated')
            QUALIFY 1 = row_number() OVER (PARTITION BY row, source, annotator ORDER BY finished_at DESC, round DESC))
        SELECT row, source, agent, turn
        FROM {counted.cache.rule.parts("attributions")} JOIN latest USING (trace_key, review_id)
        WHERE rank = 1 ORDER BY if(source = 'adjudicated', [finished_at, round, annotator], NULL)""")
