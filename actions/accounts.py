"""Making accounts and keys, and recognising their owners."""

import hashlib
import secrets

from werkzeug.security import check_password_hash, generate_password_hash

from models import Refusal, Role, User
from runtime import cpu
from store import instance, users


def create(name: str, password: str, *, admin: bool = False) -> User:
    if len(password) < 8:
        raise Refusal("password_too_short", "Choose a password of at least 8 characters.")
    hashed = cpu.run(generate_password_hash, password)
    if users.by_name(name):
        raise Refusal("name_taken", "That name is taken.", 409)
    if admin:
        return users.add(name, hashed, Role.ADMIN, "unlimited")
    return users.add(name, hashed, Role.MEMBER, "default")


def setup_token() -> str | None:
    """The secret in the link that creates the first admin; None once there is one."""
    return None if users.any_admin() else instance.secret("setup")


def authenticate(name: str, password: str) -> User:
    user = users.by_name(name)
    if user and cpu.run(check_password_hash, users.password_hash(user.id), password):
        return user
    raise Refusal("wrong_password", "That name and password do not match.", 401)


def add_key(user: User) -> tuple[int, str]:
    key = f"ll_{secrets.token_urlsafe(30)}"
    return users.add_key(user.id, _digest(key)), key


def owner_of_key(key: str) -> User | None:
    return users.by_key(_digest(key))


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
