"""Who may use a shared server."""

import hashlib
import secrets

from masft_core.errors import MasftError, NotFoundError
from masft_core.runtime.operations import Actor, Context, operation, person_name
from masft_core.runtime.workspace import Workspace
from masft_core.store.labels import history, people
from masft_core.store.store import Store
from masft_core.text.names import spelling_among

ROLES = ("annotator", "lead")
JOIN_ROUTE = "/join"


def _hash(token: str) -> str:
    # Tokens are 256 random bits, so a fast hash is enough.
    return hashlib.sha256(token.encode("utf-8", "replace")).hexdigest()


def known_name(store: Store, text: str) -> str:
    """A name that somebody typed, spelled as the project already spells that person's."""
    return people.known_spelling(store, person_name(text))


@operation(lead=True)
def invite(ctx: Context, name: str, role: str) -> str:
    """The path of a link that signs somebody in until it is revoked. It replaces their earlier link."""
    name, token = known_name(ctx.store, name), secrets.token_urlsafe(32)
    if not name or role not in ROLES:
        raise MasftError(f"An invitation needs a name, and a role: {' or '.join(ROLES)}.")
    if name == ctx.actor.name:
        raise MasftError(
            "A new link would sign you out. Ask another lead for one, or use `masft invite` on the server."
        )
    with ctx.store.labels.transaction() as tx:
        people.revoke(tx, name)
        people.add_invitation(tx, secrets.token_hex(8), name, role, _hash(token), ctx.actor.name)
        history.record(tx, ctx.actor.name, "invite", {"name": name, "role": role})
    return f"{JOIN_ROUTE}?token={token}"


@operation(lead=True)
def revoke(ctx: Context, name: str) -> None:
    """End somebody's link and sign them out everywhere. Their labels stay."""
    invited = {member["name"] for member in members(ctx)}
    if (name := spelling_among(name, invited)) not in invited:
        raise NotFoundError(f"Nobody called “{name}” has a valid invitation.")
    with ctx.store.labels.transaction() as tx:
        people.revoke(tx, name)
        history.record(tx, ctx.actor.name, "revoke", {"name": name})


@operation(lead=True)
def members(ctx: Context) -> list[people.Invitation]:
    """The valid invitations."""
    return [invitation for invitation in people.invitations(ctx.store.labels) if not invitation["revoked_at"]]


def invited_name(workspace: Workspace, invitation_token: str) -> str | None:
    return people.invited(workspace.store.labels, _hash(invitation_token))


def sign_in(workspace: Workspace, invitation_token: str) -> str | None:
    """A token for the cookie, if the invitation is valid."""
    token = secrets.token_urlsafe(32)
    with workspace.store.labels.transaction() as tx:
        return token if people.add_sign_in(tx, _hash(invitation_token), _hash(token)) else None


def sign_out(workspace: Workspace, token: str) -> None:
    with workspace.store.labels.transaction() as tx:
        people.remove_sign_in(tx, _hash(token))


def signed_in_actor(workspace: Workspace, token: str) -> Actor | None:
    name, role = people.signed_in(workspace.store).get(_hash(token), ("", ""))
    return Actor(name, lead=role == "lead", sees_all=role == "lead") if name else None
