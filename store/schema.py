"""Migrations: the files in `migrations/`, applied once each in the order of their names."""

import sqlite3
from pathlib import Path

from sqlite_utils import Database, Migrations

FOLDER = Path(__file__).with_name("migrations")


def migrate(connection: sqlite3.Connection) -> None:
    migrations = Migrations("linkloupe")
    for file in sorted(FOLDER.glob("*.sql")):
        _register(migrations, file)
    migrations.apply(Database(connection, execute_plugins=False))


def _register(migrations: Migrations, file: Path) -> None:
    @migrations(name=file.stem)
    def run_script(database: Database, /) -> None:
        database.executescript(file.read_text(encoding="utf-8"))
