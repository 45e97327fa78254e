"""The least that a feature could take: a peer's time, or the bare transfers and writes it needs.

Like a way's `prepare`, each takes an instance and gives the function to time.
"""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from bench.links import LYCHEE, UNTHROTTLED

ARTICLE = "{origin}/article/{n}?ms=50"
LINKS = "{origin}/bench?latency=20&seed={n}"
IMPORTED_ROWS = 200


def named(name):
    def rename(floor):
        floor.label = name
        return floor

    return rename


def _program(*arguments, **options):
    return partial(subprocess.run, arguments, capture_output=True, **options)


@named("")
def empty_request(it):
    return partial(it.browser.get, it.server.url("/health"))


@named("")
def empty_python(it):
    return _program(sys.executable, "-c", "import click, sqlite3")


@named("bare fetch")
def bare_fetch(it):
    return partial(it.browser.get, it.fill_in(ARTICLE))


def _fetch_images(it):
    images = ("{origin}/cover/{n}.png?ms=50", "{origin}/favicon.png?ms=50")
    with ThreadPoolExecutor() as pool:
        list(pool.map(it.browser.get, map(it.fill_in, images)))


@named("bare fetches")
def bare_fetches(it):
    return lambda: (bare_fetch(it)(), _fetch_images(it))


@named("trafilatura")
def trafilatura(it):
    def run():
        page = bare_fetch(it)().content  # It refuses to fetch from loopback.
        program = Path(sys.executable).with_name("trafilatura")
        _program(program, "--json", "--with-metadata", input=page)()
        _fetch_images(it)

    return run


def lychee(*inputs):
    return named("lychee")(lambda it: _program(*LYCHEE, *UNTHROTTLED, *it.fill_in([*inputs])))


@named("bare fetches")
def bare_crawl(it):
    pages = [it.small_site + file.name for file in it.folder.iterdir()]
    return lambda: [*map(it.browser.get, pages)]


@named("file copy")
def file_copy(it):
    def copy():
        with open(shutil.copyfile(it.database, it.server.folder / "plain.db"), "rb+") as written:
            os.fsync(written.fileno())

    return copy


@named("bare inserts")
def bare_inserts(it):
    """As many rows as an import has, into a table with a trigram index, and one request."""
    text = it.new_rows(IMPORTED_ROWS).decode()

    def insert():
        with closing(sqlite3.connect(it.server.folder / "rows.db")) as file, file:
            columns = "a, b, c, d, e, f, g, tokenize = trigram"
            file.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS rows USING fts5({columns})")
            rows = csv.reader(io.StringIO(text))
            file.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        empty_request(it)()

    return insert


def bare_dump(rows):
    """Writing the rows of a query as CSV."""

    @named("bare SQL")
    def dump(it):
        return lambda: csv.writer(io.StringIO()).writerows(it.read(it.fill_in(rows)))

    return dump
