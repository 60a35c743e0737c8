"""Invitations, and the sign-ins made with them. Only hashes of their tokens are stored."""

from typing import TypedDict

from masft_core.model import now
from masft_core.store.database import Reader, Transaction
from masft_core.store.store import Store
from masft_core.text.names import spelling_among


class Invitation(TypedDict):
    invitation_id: str
    name: str
    role: str
    created_at: str
    created_by: str
    last_used_at: str | None
    revoked_at: str | None


def add_invitation(tx: Transaction, invitation_id: str, name: str, role: str, token_hash: str, author: str) -> None:
    row = {"invitation_id": invitation_id, "name": name, "role": role, "token_hash": token_hash}
    tx.insert("invitations", [{**row, "created_at": now(), "created_by": author}])


def invitations(db: Reader) -> list[Invitation]:
    return db.records("SELECT * EXCLUDE (token_hash) FROM invitations ORDER BY created_at")


def revoke(tx: Transaction, name: str) -> None:
    tx.update("invitations", {"revoked_at": now()}, "name = ? AND revoked_at IS NULL", [name])


def add_sign_in(tx: Transaction, invitation_hash: str, token_hash: str) -> bool:
    """False if no valid invitation has that hash."""
    invitation_id = tx.value(
        "SELECT invitation_id FROM invitations WHERE token_hash = ? AND revoked_at IS NULL", [invitation_hash]
    )
    if invitation_id:
        tx.insert("sign_ins", [{"invitation_id": invitation_id, "token_hash": token_hash, "created_at": now()}])
        tx.update("invitations", {"last_used_at": now()}, "invitation_id = ?", [invitation_id])
    return bool(invitation_id)


def invited(db: Reader, invitation_hash: str) -> str | None:
    """Whose valid invitation has that hash."""
    return db.value("SELECT name FROM invitations WHERE token_hash = ? AND revoked_at IS NULL", [invitation_hash])


def remove_sign_in(tx: Transaction, token_hash: str) -> None:
    tx.delete("sign_ins", "token_hash = ?", [token_hash])


def signed_in(store: Store) -> dict[str, tuple[str, str]]:
    """Name and role by the hash of each valid sign-in."""
    sql = (
        "SELECT s.token_hash, name, role FROM sign_ins s JOIN invitations USING (invitation_id) WHERE revoked_at ISNULL"
    )
    return store.labels.cached(
        "sign-ins", ["invitations", "sign_ins"], lambda: {row[0]: row[1:] for row in store.labels.rows(sql)}
    )


def names(db: Reader) -> set[str]:
    """Everyone who has reviewed, been invited or been given traces."""
    sql = "SELECT annotator FROM reviews UNION SELECT name FROM invitations UNION SELECT annotator FROM assignments"
    return {name for (name,) in db.rows(sql)}


def known_spelling(store: Store, name: str) -> str:
    """The name as this project spells it, or as given if it is new here."""
    # Every request asks, and nearly always for a name that was here before.
    seen: set[str] = store.labels.cached("names seen", (), set)
    if name and name not in seen:
        seen.update(known := names(store.labels))
        return spelling_among(name, known)
    return name
