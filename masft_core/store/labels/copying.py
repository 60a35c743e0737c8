"""Rows that a packed study takes along as they are, with trace ids in place of keys."""

from typing import NamedTuple

import duckdb
import pyarrow as pa

from masft_core.errors import MasftError
from masft_core.store.database import Reader, Transaction


class Copied(NamedTuple):
    stored_as: str
    identity: str
    """The columns that make a row the same one in two projects."""
    others: str = ""
    later: str = ""
    """The columns that a study from an earlier release lacks."""

    @property
    def columns(self) -> list[str]:
        return f"{self.identity} {self.others} {self.later}".split()


COPIED = {
    "codebooks": Copied("codebooks", "version", "created_at author summary body"),
    "open_codes": Copied("open_codes", "mode_id", "code name created_at author", "failure"),
    "rounds": Copied("rounds", "name", "created_at ended_at allow_suggestions hide_reference design"),
    "queues": Copied("assignments", "round trace_id annotator", "position"),
    "populations": Copied("populations", "round trace_id", "stratum"),
    "reveals": Copied("reveals", "trace_id annotator round", "revealed_at"),
    "decisions": Copied("suggestion_decisions", "trace_id review_id suggestion_id", "decision reason decided_at"),
    "flags": Copied("flags", "flag_id", "trace_id mode_id note author created_at resolved_at"),
    "former_ids": Copied("former_ids", "former_id", "trace_id"),
    "outcome_conflicts": Copied("outcome_conflicts", "trace_id settled"),
}
"""Their names and columns are in people's files: a later release may add to them, and must still read these."""

_LIVE = "JOIN (SELECT trace_key, trace_id FROM traces WHERE deleted_at IS NULL)"


def read(db: Reader, name: str) -> pa.Table:
    table = COPIED[name]
    joined = f"{_LIVE} USING (trace_key)" if "trace_id" in table.columns else ""
    return db.arrow(f"SELECT DISTINCT {', '.join(table.columns)} FROM {table.stored_as} {joined} ORDER BY ALL")


def add(tx: Transaction, name: str, rows: pa.Table) -> None:
    """Those that the project lacks."""
    table = COPIED[name]
    wanted = [column for column in table.columns if column in rows.column_names or column not in table.later.split()]
    columns, identity = (
        ", ".join(names).replace("trace_id", "trace_key") for names in (wanted, table.identity.split())
    )
    joined = f"{_LIVE} USING (trace_id)" if "trace_id" in table.columns else ""
    try:
        with tx.given(incoming=rows):
            tx.execute(
                f"INSERT INTO {table.stored_as} BY NAME SELECT DISTINCT ON ({identity}) {columns} "
                f"FROM (FROM incoming {joined}) ANTI JOIN {table.stored_as} USING ({identity})"
            )
    except (duckdb.BinderException, duckdb.ConversionException, duckdb.ConstraintException) as error:
        raise MasftError(
            f"Its table {name} does not have the columns {', '.join(table.columns)}, all filled."
        ) from error


def clear_codebooks(tx: Transaction) -> None:
    tx.delete("codebooks", "true")
