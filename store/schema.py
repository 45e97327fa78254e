"""Migrations: the files in `migrations/`, applied once each in the order of their names."""

import sqlite3
from functools import partial
from pathlib import Path

from sqlite_utils import Database, Migrations

FOLDER = Path(__file__).with_name("migrations")


def migrate(connection: sqlite3.Connection) -> None:
    migrations = Migrations("linkloupe")
    for file in sorted(FOLDER.glob("*.sql")):
        migrations(name=file.stem)(partial(_run_script, file))
    migrations.apply(Database(connection, execute_plugins=False))


def _run_script(file: Path, database: Database) -> None:
    database.executescript(file.read_text(encoding="utf-8"))
