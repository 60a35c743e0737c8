"""What a reviewer records beside their labels: decisions on suggestions, and flags on definitions."""

from collections.abc import Sequence
from typing import TypedDict

from masft_core.model import now
from masft_core.store.database import Reader, Transaction, key_filter


class Decision(TypedDict):
    decision: str
    reason: str


class StoredDecision(Decision):
    trace_key: int
    review_id: str
    suggestion_id: str
    decided_at: str


def put_decision(tx: Transaction, key: int, review_id: str, suggestion_id: str, decision: str, reason: str) -> None:
    """An empty decision takes the earlier one back."""
    where = f"{key_filter([key])} AND review_id = ? AND suggestion_id = ?"
    tx.delete("suggestion_decisions", where, [review_id, suggestion_id])
    if decision:
        place = {"trace_key": key, "review_id": review_id, "suggestion_id": suggestion_id}
        tx.insert("suggestion_decisions", [{**place, "decision": decision, "reason": reason, "decided_at": now()}])


def decisions(db: Reader, key: int, review_id: str) -> dict[str, Decision]:
    """By suggestion."""
    where = f"{key_filter([key])} AND review_id = ?"
    rows = db.rows(f"SELECT suggestion_id, decision, reason FROM suggestion_decisions WHERE {where}", [review_id])
    return {suggestion_id: Decision(decision=decision, reason=reason) for suggestion_id, decision, reason in rows}


def all_decisions(db: Reader, keys: Sequence[int]) -> list[StoredDecision]:
    return db.records(f"SELECT * FROM suggestion_decisions WHERE {key_filter(keys)} ORDER BY decided_at")


def add_decisions(tx: Transaction, made: Sequence[StoredDecision]) -> None:
    """Of several on one suggestion, the last counts."""
    tx.insert("suggestion_decisions", list({(row["review_id"], row["suggestion_id"]): row for row in made}.values()))


def add_flag(tx: Transaction, flag_id: str, mode_id: str, key: int, note: str, author: str) -> None:
    row = {"flag_id": flag_id, "mode_id": mode_id, "trace_key": key, "note": note, "author": author}
    tx.insert("flags", [{**row, "created_at": now()}])


class Flag(TypedDict):
    flag_id: str
    mode_id: str
    note: str
    author: str
    created_at: str
    trace_key: int
    trace_id: str
    name: str


def unresolved_flags(db: Reader) -> list[Flag]:
    return db.records(
        "SELECT flag_id, mode_id, note, author, created_at, trace_key, trace_id, name "
        "FROM flags JOIN traces USING (trace_key) WHERE resolved_at IS NULL ORDER BY created_at"
    )


def resolve_flag(tx: Transaction, flag_id: str) -> None:
    tx.update("flags", {"resolved_at": now()}, "flag_id = ? AND resolved_at IS NULL", [flag_id])
