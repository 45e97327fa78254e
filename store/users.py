"""Accounts and their API keys."""

import json
import secrets
import time

from models import Role, User
from store import db


def add(name: str, password_hash: str, role: Role, plan: str) -> User:
    user_id = db.insert(
        "users",
        name=name,
        password_hash=password_hash,
        role=role,
        plan=plan,
        shares_cache=True,
        session_token=secrets.token_urlsafe(24),
        created_at=time.time(),
    )
    user = get(user_id)
    assert user
    return user


def get(user_id: int) -> User | None:
    return _find("id = ?", user_id)


def by_name(name: str) -> User | None:
    return _find("name = ?", name)


def by_session(token: str) -> User | None:
    return _find("session_token = ? AND NOT disabled", token)


def by_key(digest: bytes) -> User | None:
    return _find("id = (SELECT user_id FROM api_keys WHERE digest = ?) AND NOT disabled", digest)


def any_admin() -> bool:
    return bool(db.value("SELECT 1 FROM users WHERE role = 'admin' LIMIT 1"))


def password_hash(user_id: int) -> str:
    return str(db.value("SELECT password_hash FROM users WHERE id = ?", [user_id]))


def add_key(user_id: int, digest: bytes) -> int:
    return db.insert("api_keys", user_id=user_id, digest=digest, created_at=time.time())


def _find(where: str, value: object) -> User | None:
    row = db.row(f"SELECT * FROM users WHERE {where}", [value])
    if row is None:
        return None
    return User(
        id=row["id"],
        name=row["name"],
        email=row["email"],
        role=Role(row["role"]),
        plan=row["plan"],
        overrides=json.loads(row["overrides"]),
        shares_cache=bool(row["shares_cache"]),
        disabled=bool(row["disabled"]),
        session_token=row["session_token"],
        created_at=row["created_at"],
    )
