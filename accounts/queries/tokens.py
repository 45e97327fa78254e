"""API keys and one-time links (invitations and password resets). Only their digests are stored."""

import hashlib
import secrets
import time
import uuid
from dataclasses import dataclass, replace

import db
from models import Role

PREFIX_LENGTH = 7
_KEYS = """SELECT id, user_id, prefix, label, previews_only, created_at, last_used_at, workspace_id
           FROM api_keys"""
_LINKS = "SELECT id, user_id, email, role, plan, expires_at FROM tickets WHERE expires_at > ?"


@dataclass(frozen=True, slots=True)
class Key:
    id: int
    user_id: int
    prefix: str
    label: str
    previews_only: bool
    created_at: float
    last_used_at: float | None
    workspace_id: int | None  # Where it acts; None for its user's own space.


@dataclass(frozen=True, slots=True)
class OneTimeLink:
    id: int
    user_id: int | None  # Whose password it resets; None for an invitation.
    email: str | None
    role: Role
    plan: str
    expires_at: float


def add_key(
    user_id: int, label: str, previews_only: bool, workspace_id: int | None, as_uuid: bool = False
) -> tuple[int, str]:
    """Return the new key's id and its secret."""
    secret = str(uuid.uuid4()) if as_uuid else f"ll_{secrets.token_urlsafe(30)}"
    key_id = db.insert(
        "api_keys",
        user_id=user_id,
        digest=digest(secret),
        prefix=secret[:PREFIX_LENGTH],
        label=label,
        previews_only=previews_only,
        workspace_id=workspace_id,
        created_at=time.time(),
    )
    return key_id, secret


def find_key(secret: str) -> Key | None:
    row = db.row(f"{_KEYS} WHERE digest = ?", [digest(secret)])
    return None if row is None else _key(row)


def list_keys(user_id: int) -> list[Key]:
    return [_key(r) for r in db.rows(f"{_KEYS} WHERE user_id = ? ORDER BY id DESC", [user_id])]


def mark_key_used(key_id: int) -> None:
    db.run("UPDATE api_keys SET last_used_at = ? WHERE id = ?", [time.time(), key_id])


def delete_key(user_id: int, key_id: int) -> bool:
    return db.run("DELETE FROM api_keys WHERE id = ? AND user_id = ?", [key_id, user_id]) > 0


def delete_keys(user_id: int) -> None:
    db.run("DELETE FROM api_keys WHERE user_id = ?", [user_id])


def add_link(
    issued_by: int, seconds: float, *, user_id: int | None, email: str | None, role: Role, plan: str
) -> str:
    """Return the new link's token. Expired links go, and so does the user's earlier reset link."""
    token, now = new_token(), time.time()
    db.run("DELETE FROM tickets WHERE expires_at <= ? OR user_id = ?", [now, user_id])
    db.insert(
        "tickets",
        digest=digest(token),
        issued_by=issued_by,
        user_id=user_id,
        email=email,
        role=role,
        plan=plan,
        expires_at=now + seconds,
    )
    return token


def find_link(token: str) -> OneTimeLink | None:
    row = db.row(f"{_LINKS} AND digest = ?", [time.time(), digest(token)])
    return None if row is None else _link(row)


def list_invitations() -> list[OneTimeLink]:
    found = db.rows(f"{_LINKS} AND user_id IS NULL ORDER BY id DESC", [time.time()])
    return [_link(row) for row in found]


def delete_link(link_id: int) -> bool:
    return db.run("DELETE FROM tickets WHERE id = ?", [link_id]) > 0


def delete_reset_links(user_id: int) -> None:
    db.run("DELETE FROM tickets WHERE user_id = ?", [user_id])


def delete_links_issued_by(user_id: int) -> None:
    db.run("DELETE FROM tickets WHERE issued_by = ?", [user_id])


def new_token() -> str:
    """The secret in a link or a session: 192 random bits."""
    return secrets.token_urlsafe(24)


def digest(secret: str) -> bytes:
    """A fast hash is enough, as the secrets are long and random."""
    return hashlib.sha256(secret.encode()).digest()


def _key(row: db.Row) -> Key:
    return replace(Key(*row), previews_only=bool(row["previews_only"]))


def _link(row: db.Row) -> OneTimeLink:
    return replace(OneTimeLink(*row), role=Role(row["role"]))
