"""What the scores need of machines' reviews.

Each version of a judge is a machine, and the `latest` (see `judge_versions.latest`) has the plain name.
"""

from collections.abc import Mapping

import pandas as pd

from masft_core.model import MACHINE_SOURCES
from masft_core.store.counting.queries import Counted
from masft_core.store.counting.rule import UNKNOWN
from masft_core.store.labels import judge_versions

_IS_LATEST = "1 = row_number() OVER (PARTITION BY row, annotator, source ORDER BY finished_at DESC, round DESC)"


def _reviews(counted: Counted, latest: Mapping[str, str]) -> str:
    theirs = f"(FROM {counted.reviews} WHERE source IN {MACHINE_SOURCES})"
    if not latest:
        return theirs
    return f"""(SELECT * EXCLUDE (name) REPLACE (coalesce(name, annotator) AS annotator)
        FROM {theirs} LEFT JOIN {judge_versions.names_sql(latest)} USING (trace_key, review_id))"""


def names(counted: Counted, latest: Mapping[str, str]) -> set[str]:
    return set(counted.frame(f"SELECT DISTINCT annotator FROM {_reviews(counted, latest)}")["annotator"])


def verdicts(counted: Counted, latest: Mapping[str, str]) -> pd.DataFrame:
    """The states in each machine's latest finished review of a `row` that has a verdict."""
    rule = counted.cache.rule
    return counted.frame(f"""
        SELECT {rule.each("@", initial="row, by_id, annotator, source")} FROM {_reviews(counted, latest)}
        WHERE status = 'finished' AND ({rule.each(f"@ < {UNKNOWN}", " OR ", initial="false")})
        QUALIFY {_IS_LATEST}""")


def guesses(counted: Counted, latest: Mapping[str, str]) -> pd.DataFrame:
    """The first three causes in each machine's latest finished review of a `row`, or an empty `rank` for none."""
    return counted.frame(f"""
        WITH latest AS (
            SELECT trace_key, review_id, row, annotator, source FROM {_reviews(counted, latest)}
            WHERE status = 'finished' QUALIFY {_IS_LATEST})
        SELECT row, annotator, source, rank, agent, turn,
            review_id IN (SELECT review_id FROM reviews WHERE modes_covered = '') AS covers_no_mode
        FROM latest LEFT JOIN (FROM {counted.cache.rule.parts("attributions")} WHERE rank <= 3)
            USING (trace_key, review_id)""")
