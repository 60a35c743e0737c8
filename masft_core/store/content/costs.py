"""The tokens and the time that each run took, where its source says."""

import pandas as pd

from masft_core.store.database import Database

_TOKENS = """SELECT trace_key, sum(coalesce(input_tokens, 0) + coalesce(output_tokens, 0))::DOUBLE AS tokens
    FROM usage GROUP BY 1"""
_SECONDS = """SELECT trace_key, epoch(max(TRY_CAST(coalesce(end_time, "time") AS TIMESTAMP)))
        - epoch(min(TRY_CAST("time" AS TIMESTAMP))) AS seconds
    FROM turns WHERE "time" IS NOT NULL GROUP BY 1 HAVING seconds > 0"""


def costs(content: Database) -> pd.DataFrame:
    """`tokens` and `seconds` by trace key. The seconds run from the first turn with a time to the last."""
    sql = f"FROM ({_TOKENS}) FULL JOIN ({_SECONDS}) USING (trace_key)"
    return content.cached("costs", ["usage", "turns"], lambda: content.frame(sql).set_index("trace_key"))
