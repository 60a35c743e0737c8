"""The migration for rounds of format 1, which noted how they were drawn but not from what."""

from typing import Any

import orjson

from masft_core.random_draw import draw_sample
from masft_core.store.database import Transaction


def record_populations(tx: Transaction) -> None:
    """The traces of that time become a round's population, if the same draw from them gives the same round."""
    sql = "SELECT name, created_at, design FROM rounds WHERE name NOT IN (SELECT round FROM populations)"
    for name, created_at, text in tx.rows(sql):
        design = orjson.loads(text)
        if "pool" not in design:
            continue
        pool = _pool(tx, created_at, design["pool"])
        if len(pool) != design["drawn_from"] or design["size"] > len(pool):
            continue
        strata = {trace["trace_id"]: _stratum(trace, design["stratify_by"]) for trace in pool}
        again = draw_sample(strata, design["size"], design["seed"], design["equal_strata"])
        drawn = "SELECT trace_id FROM traces JOIN assignments USING (trace_key) WHERE round = ? AND deleted_at IS NULL"
        if set(again) == {trace_id for (trace_id,) in tx.rows(drawn, [name])}:
            rows = [{"round": name, "trace_key": one["trace_key"], "stratum": strata[one["trace_id"]]} for one in pool]
            tx.insert("populations", rows)


def _pool(tx: Transaction, created_at: str, pool: dict[str, Any]) -> list[dict[str, Any]]:
    """The traces that had been imported by then, and that pass the round's filters."""
    conditions: dict[str, object] = {
        "trace_key IN (SELECT trace_key FROM provenance WHERE imported_at <= ?)": created_at
    }
    if pool["systems"]:
        conditions["list_contains(?, system)"] = pool["systems"]
    if pool["outcomes"]:
        conditions["list_contains(?, outcome)"] = pool["outcomes"]
    if pool["same_as"]:
        conditions["trace_key IN (SELECT trace_key FROM assignments WHERE round = ?)"] = pool["same_as"]
    elif pool["unused"]:
        earlier = "SELECT trace_key FROM assignments JOIN rounds ON rounds.name = round WHERE created_at < ?"
        conditions[f"trace_key NOT IN ({earlier})"] = created_at
    where = " AND ".join(["deleted_at IS NULL", *conditions])
    sql = f"SELECT trace_key, trace_id, system, outcome, meta FROM traces WHERE {where}"
    return tx.records(sql, list(conditions.values()))


def _stratum(trace: dict[str, Any], field: str) -> str:
    if field in ("system", "outcome"):
        return trace[field]
    return orjson.loads(trace["meta"]).get(field.removeprefix("meta."), "") if field else ""
