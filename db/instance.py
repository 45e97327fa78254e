"""Values that belong to the whole instance, and travel with its database."""

import hmac
import secrets
import time

import db


def secret(name: str) -> str:
    """A random value, made on first use."""
    select = "SELECT value FROM instance WHERE name = ?"
    if db.value(select, [name]) is None:
        db.run("INSERT OR IGNORE INTO instance VALUES (?, ?)", [name, secrets.token_urlsafe(32)])
    return str(db.value(select, [name]))


def keyed_digest(name: str, text: str) -> str:
    """A digest of `text` that cannot be made or guessed without the secret of that name."""
    return hmac.digest(secret(name).encode(), text.encode(), "sha256").hex()[:32]


def prove_writable() -> None:
    """Raise if the database is gone or cannot be written."""
    db.path().stat()
    db.run("INSERT OR REPLACE INTO instance VALUES ('written_at', ?)", [str(time.time())])
