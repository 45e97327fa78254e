"""The table of users, which holds accounts, guests and workspaces."""

import json
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import db
from accounts.queries.tokens import new_token
from models import MemberRole, Membership, Role, User, Window, fold_login


def add(
    name: str,
    email: str | None,
    password_hash: str | None,
    role: Role,
    plan: str,
    *,
    shares_cache: bool,
) -> User:
    return _insert(
        **_identity(name, email),
        password_hash=password_hash,
        role=role,
        plan=plan,
        shares_cache=shares_cache,
    )


def add_guest(address: str) -> User:
    return _insert(name="Guest", role=Role.GUEST, plan="guest", shares_cache=False, address=address)


def add_workspace(name: str, creator: User) -> User:
    """It starts with its creator's plan, so that making one lifts no restriction."""
    workspace = _insert(
        name=name,
        role=Role.WORKSPACE,
        plan=creator.plan,
        overrides=json.dumps(creator.overrides),
        shares_cache=creator.shares_cache,
    )
    db.run("INSERT INTO workspace_creators VALUES (?, ?)", [workspace.id, creator.id])
    return workspace


def count_workspaces_made_by(user_id: int) -> int:
    sql = """SELECT count(*) FROM workspace_creators JOIN users w ON w.id = workspace_id
             WHERE user_id = ? AND NOT w.erasing"""
    return int(db.value(sql, [user_id]))


def rename_workspace(workspace_id: int, name: str) -> None:
    db.update("users", workspace_id, name=name)


def workspaces_of(person: User) -> list[User]:
    """The workspaces that a person may act in, by name, each with their membership."""
    found = db.rows(
        """SELECT w.*, m.role AS member_role FROM members m JOIN users w ON w.id = m.workspace_id
           WHERE m.user_id = ? AND NOT w.disabled ORDER BY w.name COLLATE NOCASE, w.id""",
        [person.id],
    )
    return [
        replace(_user(row), membership=Membership(person, MemberRole(row["member_role"])))
        for row in found
    ]


def workspace_of(person: User, workspace_id: int) -> User | None:
    return next((each for each in workspaces_of(person) if each.id == workspace_id), None)


def all_workspaces() -> list[User]:
    sql = "SELECT * FROM users WHERE role = 'workspace' AND NOT erasing ORDER BY lower(name)"
    return [_user(row) for row in db.rows(sql)]


def make_account(
    guest_id: int, password_hash: str | None, role: Role, plan: str, *, shares_cache: bool
) -> None:
    db.update(
        "users",
        guest_id,
        role=role,
        plan=plan,
        shares_cache=shares_cache,
        address=None,
        created_at=time.time(),
    )
    set_password(guest_id, password_hash)


def get(user_id: int) -> User | None:
    return _find("id = ?", user_id)


def names(user_ids: Iterable[int]) -> dict[int, str]:
    sql = "SELECT id, name FROM users WHERE id IN (SELECT value FROM json_each(?))"
    return {row["id"]: row["name"] for row in db.rows(sql, [db.array(user_ids)])}


def by_name(name: str) -> User | None:
    return _find("folded_name = ?", fold_login(name))


def by_email(email: str) -> User | None:
    return _find("folded_email = ?", fold_login(email))


def by_session(token: str) -> User | None:
    return _find("session_token = ? AND NOT disabled", token)


def by_cookie(token: str, session_id: str) -> User | None:
    ended = "SELECT 1 FROM ended_sessions WHERE user_id = users.id AND session_id = ?"
    return _find(f"session_token = ? AND NOT disabled AND NOT EXISTS ({ended})", token, session_id)


def requester_of(snapshot_id: int) -> User | None:
    return _find("id = (SELECT requested_by FROM snapshots WHERE id = ?)", snapshot_id)


def page(window: Window, text: str = "") -> tuple[list[User], int]:
    """Accounts whose name or email holds `text`, by name, and how many there are."""
    source = "FROM users WHERE instr(folded_name, :text) OR instr(folded_email, :text)"
    values = {"text": fold_login(text), "limit": window.limit, "offset": window.offset}
    found = db.rows(f"SELECT * {source} ORDER BY folded_name LIMIT :limit OFFSET :offset", values)
    return [_user(row) for row in found], db.value(f"SELECT count(*) {source}", values)


def by_storage(window: Window) -> tuple[list[tuple[User, int, int]], int]:
    """Every owner with the bytes of their storage and of their cached previews, largest first."""
    source = "FROM users JOIN usage ON user_id = id AND quota = 'storage' WHERE NOT erasing"
    found = db.rows(
        f"""SELECT users.*, used,
                (SELECT ifnull(max(used), 0) FROM usage
                 WHERE user_id = id AND quota = 'previews') AS previews
            {source} ORDER BY used + previews DESC, id LIMIT ? OFFSET ?""",
        [window.limit, window.offset],
    )
    owners = [(_user(row), row["used"], row["previews"]) for row in found]
    return owners, db.value(f"SELECT count(*) {source}")


def active_admins() -> list[int]:
    return db.column("SELECT id FROM users WHERE role = 'admin' AND NOT disabled")


def password_hash(user_id: int) -> str | None:
    found: str | None = db.value("SELECT password_hash FROM users WHERE id = ?", [user_id])
    return found


def set_identity(user_id: int, name: str, email: str | None) -> None:
    db.update("users", user_id, **_identity(name, email))


def set_password(user_id: int, password_hash: str | None) -> None:
    db.update("users", user_id, password_hash=password_hash)
    end_sessions(user_id)


def end_session(user_id: int, session_id: str) -> None:
    db.run("INSERT OR IGNORE INTO ended_sessions VALUES (?, ?)", [user_id, session_id])


def end_sessions(user_id: int) -> None:
    db.update("users", user_id, session_token=new_token())
    db.run("DELETE FROM ended_sessions WHERE user_id = ?", [user_id])


def set_rights(user: User) -> None:
    db.update(
        "users",
        user.id,
        role=user.role,
        plan=user.plan,
        overrides=json.dumps(user.overrides),
        disabled=user.disabled,
    )


def begin_erasure(user_id: int) -> None:
    """Mark an account as deleted and free its name. An upkeep job then removes its rows."""
    db.update(
        "users",
        user_id,
        erasing=True,
        disabled=True,
        name="",
        email=None,
        folded_name=None,
        folded_email=None,
        password_hash=None,
    )


def _identity(name: str, email: str | None) -> dict[str, Any]:
    folded_email = fold_login(email) if email else None
    return {
        "name": name,
        "email": email,
        "folded_name": fold_login(name),
        "folded_email": folded_email,
    }


def _insert(**values: Any) -> User:
    user = get(db.insert("users", session_token=new_token(), created_at=time.time(), **values))
    assert user
    return user


def _find(where: str, *values: object) -> User | None:
    row = db.row(f"SELECT * FROM users WHERE {where} AND NOT erasing", values)
    return None if row is None else _user(row)


def _user(row: db.Row) -> User:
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
