"""What each import stated about a trace, by which runs with equal transcripts are told apart."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import orjson

from masft_core.store.database import Reader, Transaction, key_filter
from masft_core.store.labels.traces import META_PREFIX, find_keys
from masft_core.store.store import Store


def facts_of(system: str, outcome: str, meta: Mapping[str, str]) -> dict[str, str]:
    facts = {"system": system} | {META_PREFIX + key: value for key, value in meta.items() if value}
    if outcome != "unknown":
        facts["outcome"] = outcome
    return facts


@dataclass(frozen=True, slots=True)
class Statement:
    transcript_id: str
    """The id that the transcript has by itself."""
    facts: dict[str, str]
    """`system`, `outcome` if it is known, and `meta.<key>` for each key."""
    given: Sequence[str] = ()
    """The facts that came from the user's options, not from the file."""
    reviewers: Sequence[str] = ()
    """Annotator and round of each review in the file."""
    format: str = ""
    readers: int = 0
    """The generation of the readers, or 0 where the statement was only worked out from the stored trace."""
    turns: str = ""
    """A digest of the turns, of which an id may leave some out. Empty if they may be a part of the run's."""

    def json(self) -> str:
        return orjson.dumps(self).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = orjson.loads(text)
        return cls(**fields | {"given": tuple(fields["given"]), "reviewers": tuple(fields["reviewers"])})


def add(tx: Transaction, statements: Iterable[tuple[int, Statement]]) -> None:
    rows = [{"trace_key": key, "transcript_id": each.transcript_id, "body": each.json()} for key, each in statements]
    tx.insert("statements", rows)


def read(db: Reader, keys: Sequence[int]) -> dict[int, list[Statement]]:
    """By trace key, the earliest first."""
    found: dict[int, list[Statement]] = {}
    for key, body in db.rows(f"SELECT trace_key, body FROM statements WHERE {key_filter(keys)} ORDER BY rowid"):
        found.setdefault(key, []).append(Statement.from_json(body))
    return found


def runs_of(store: Store, transcript_ids: Collection[str]) -> list[tuple[str, int]]:
    """Transcript id and trace key of each run that has one of these transcripts, with or without a statement."""
    wanted = "SELECT unnest(string_split(?, ' '))"
    sql = f"SELECT DISTINCT transcript_id, trace_key FROM statements WHERE transcript_id IN ({wanted}) ORDER BY 2"
    return [*find_keys(store, transcript_ids).items(), *store.labels.rows(sql, [" ".join(transcript_ids)])]


def of_separate_runs(db: Reader) -> dict[str, Statement]:
    """By trace id, the first statement of each run that was kept apart from another with the same transcript."""
    firsts = "FROM statements QUALIFY row_number() OVER (PARTITION BY trace_key ORDER BY rowid) = 1"
    sql = f"SELECT trace_id, body FROM ({firsts}) JOIN traces USING (trace_key) WHERE trace_id <> transcript_id"
    known = (
        f"{sql} AND transcript_id NOT IN (SELECT former_id FROM former_ids own WHERE own.trace_key = traces.trace_key)"
    )
    return {trace_id: Statement.from_json(body) for trace_id, body in db.rows(known)}
