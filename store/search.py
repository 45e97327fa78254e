"""Substring search that works in any script and with any punctuation.

An entry matches when its folded text holds every term. A trigram index only narrows down which
texts to look at; a term of one or two characters is looked up as the trigrams that begin with it.
"""

import re
import sqlite3
import unicodedata
from contextlib import suppress
from urllib.parse import unquote

from runtime import chunks
from store import db

CHUNK = 200
MOST_TRIGRAMS = 12  # More hardly narrow a search further.
MOST_ALTERNATIVES = 200  # A short term that begins more trigrams than this is in most texts anyway.

_TERM = re.compile(r'"([^"]+)"(?!\S)|(\S+)')
_ACCENTS = re.compile("[\u0300-\u036f]")  # Other scripts' combining marks make other letters.
_PUNYCODE = re.compile(r"xn--([a-z0-9-]{1,59})")


def fold(text: str) -> str:
    """Without case, accents or full-width forms."""
    if not text.isascii():
        plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", plain).replace("’", "'").replace("ı", "i")
    return text.lower().replace("\0", " ")


def terms(query: str) -> list[str]:
    """The words of a query; words in double quotes stay together."""
    return list(dict.fromkeys(phrase or word for phrase, word in _TERM.findall(fold(query))))


def narrowing(user_id: int, wanted: list[str]) -> str | None:
    """An FTS5 query that finds at least the entries with these terms; None if none would help."""
    trigrams = list({term[n : n + 3]: None for term in wanted for n in range(len(term) - 2)})
    if trigrams:
        narrowed = " AND ".join(map(_quoted, trigrams[:: len(trigrams) // MOST_TRIGRAMS + 1]))
    else:
        term = max(wanted, key=lambda it: len(it.encode()))
        if len(term.encode()) == 1 or len(begun := _begun_by(term)) > MOST_ALTERNATIVES:
            return None
        narrowed = " OR ".join(map(_quoted, begun or [term.ljust(3)]))
    return f"{_quoted(_owner_mark(user_id))} AND ({narrowed})"


def catch_up() -> None:
    """Index whatever has changed, giving way to others between chunks."""
    with suppress(sqlite3.OperationalError):  # On a full disk, what is indexed can still be found.
        while index_some() == CHUNK:
            chunks.give_way()


def index_some() -> int:
    """Index one chunk of the entries that have changed, and tell how many. Never yields."""
    stale = db.rows(
        """SELECT e.id, user_id, url, title, description,
                  (SELECT group_concat(tag, char(10)) FROM entry_tags WHERE entry_id = e.id) AS tags
           FROM stale_text s CROSS JOIN entries e ON e.id = s.entry_id
           ORDER BY s.entry_id LIMIT ?""",
        [CHUNK],
    )
    if not stale:
        return 0
    ids = [db.array(row["id"] for row in stale)]
    with db.transaction():
        db.run("DELETE FROM entry_text WHERE entry_id IN (SELECT value FROM json_each(?))", ids)
        db.run("DELETE FROM stale_text WHERE entry_id IN (SELECT value FROM json_each(?))", ids)
        # In one statement, since FTS5 writes a new segment at the start of each.
        db.run(
            f"INSERT INTO entry_text VALUES {', '.join(['(?, ?)'] * len(stale))}",
            [value for row in stale for value in (row["id"], _text(row))],
        )
    return len(stale)


def _text(row: db.Row) -> str:
    spellings = {row["url"]: None, _readable(row["url"]): None}
    parts = filter(None, [*spellings, row["title"], row["description"], row["tags"]])
    # The padding makes the last two characters the start of a trigram too.
    return _owner_mark(row["user_id"]) + "\n" + fold("\n".join(parts)) + "\n\n"


def _readable(url: str) -> str:
    def decoded(label: re.Match[str]) -> str:
        with suppress(UnicodeError):
            return label[1].encode().decode("punycode").encode().decode()
        return label[0]

    return unquote(_PUNYCODE.sub(decoded, url))


def _owner_mark(user_id: int) -> str:
    """A trigram of private-use characters, so that a search skips other people's entries."""
    return "".join(chr(0xE000 + (user_id >> shift) % 4096) for shift in (24, 12, 0))


def _begun_by(term: str) -> list[str]:
    return db.column(
        "SELECT term FROM known_trigrams WHERE term >= ? AND term <= ? LIMIT ?",
        [term, term + "\U0010ffff", MOST_ALTERNATIVES + 1],
    )


def _quoted(trigram: str) -> str:
    return '"' + trigram.replace('"', '""') + '"'
