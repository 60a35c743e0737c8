"""The codebook's versions, and the own codes that annotators add beside them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypedDict

from masft_core.codebook import Codebook, Mode, default_codebook, dump_codebook, parse_codebook
from masft_core.errors import NotFoundError
from masft_core.model import now
from masft_core.store.database import Reader, Transaction
from masft_core.store.store import Store


class Version(TypedDict):
    version: int
    created_at: str
    author: str
    summary: str


def start(store: Store) -> None:
    """Give a new project its own copy of the default, so that an upgrade never changes a study's definitions."""
    if not store.labels.value("SELECT count(*) FROM codebooks"):
        with store.labels.transaction() as tx:
            add_version(tx, default_codebook(), "", "The codebook that the project started with")


def current(store: Store) -> Codebook:
    return store.labels.cached("codebook", ["codebooks", "open_codes"], lambda: latest(store.labels))


def latest(db: Reader) -> Codebook:
    """The newest version, plus the own codes that it does not hold yet."""
    codebook = parse_codebook(db.value("SELECT body FROM codebooks ORDER BY version DESC LIMIT 1"), "The stored text")
    rows = db.rows("SELECT mode_id, code, name, failure FROM open_codes ORDER BY created_at, mode_id")
    own = (Mode(mode_id, code, name, failure=failure) for mode_id, code, name, failure in rows)
    return replace(codebook, entries=codebook.entries + tuple(mode for mode in own if mode.id not in codebook.by_id))


def ids_kept_by(db: Reader, round_name: str) -> set[str]:
    """The modes that a round began with, while it is open and has several annotators. Otherwise none."""
    sql = """SELECT created_at FROM rounds WHERE name = $1 AND ended_at IS NULL
        AND (SELECT count(DISTINCT annotator) FROM assignments WHERE round = $1) > 1"""
    if not (time := round_name and db.value(sql, [round_name])):
        return set()
    number = db.value("SELECT max(version) FROM codebooks WHERE created_at <= ?", [time]) or 1
    named = db.rows("SELECT mode_id FROM open_codes WHERE created_at <= ?", [time])
    return {*version(db, number).by_id, *(mode_id for (mode_id,) in named)}


def version(db: Reader, number: int) -> Codebook:
    body = db.value("SELECT body FROM codebooks WHERE version = ?", [number])
    if body is None:
        raise NotFoundError(f"The codebook has no version {number}.")
    return parse_codebook(body, "The stored text")


def versions(db: Reader) -> list[Version]:
    return db.records("SELECT version, created_at, author, summary FROM codebooks ORDER BY version")


def add_version(tx: Transaction, codebook: Codebook, author: str, summary: str) -> Codebook:
    """Store it under the next number, if it is valid. It must keep every mode id of the version before."""
    number = tx.value("SELECT coalesce(max(version), 0) + 1 FROM codebooks")
    body = dump_codebook(replace(codebook, version=number))
    checked = parse_codebook(body, "The result")
    tx.insert(
        "codebooks", [{"version": number, "body": body, "created_at": now(), "author": author, "summary": summary}]
    )
    return checked


def add_open_codes(tx: Transaction, modes: Iterable[Mode], author: str) -> None:
    """Add those whose id the codebook lacks."""
    if wanted := {mode.id: mode for mode in modes}:
        known, made = latest(tx).by_id, {"created_at": now(), "author": author}
        rows = [
            {"mode_id": mode.id, "code": mode.code, "name": mode.name, "failure": mode.failure} | made
            for mode in wanted.values()
            if mode.id not in known
        ]
        tx.insert("open_codes", rows)
