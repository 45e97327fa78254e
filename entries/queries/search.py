"""Substring search that works in any script and with any punctuation.

An entry matches when its folded text, or the codes of its short URLs, hold every term. A trigram
index answers most terms by itself. One of two characters is looked up as the trigrams that begin
with it, and then sought in the texts.
"""

import re
import sqlite3
import unicodedata
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

import db
from runtime import chunks

CHUNK = 200
MANY = 2000  # With more matches than this, the newest are found sooner by walking the whole list.
MAX_PHRASE_LENGTH = 64  # More characters hardly narrow a search further.
MAX_ALTERNATIVES = 200  # A short term that begins more trigrams than this is in most texts anyway.

_TERM = re.compile(r'"([^"]+)"(?!\S)|(\S+)')
# With Hebrew's and Arabic's vowel signs. Other scripts' combining marks make other letters.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]")
_ASCII_FORMS = str.maketrans("ıłøđħ‘’“”„‐–—", 'ilodh\'\'"""---')
_PUNYCODE = re.compile(r"xn--([a-z0-9-]{1,59})")


class Lookup(NamedTuple):
    query: str | None  # For `entry_trigrams`; None if it would not help.
    unproven: list[str]  # The terms that must still be sought in what it finds.


def fold(text: str) -> str:
    """Without case, accents, full-width forms or typographic quotes and dashes."""
    if not text.isascii():
        plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", plain).translate(_ASCII_FORMS)
    return text.lower().replace("\0", " ")


def terms(query: str) -> list[str]:
    """The words of a query; words in double quotes stay together."""
    return list(dict.fromkeys(phrase or word for phrase, word in _TERM.findall(fold(query))))


def look_up(user_id: int | None, words: list[str]) -> Lookup:
    """How the index can help to find one user's entries with these terms, or anyone's."""
    unproven = [term for term in words if not 3 <= len(term) <= MAX_PHRASE_LENGTH]
    if phrases := [_quoted(term[:MAX_PHRASE_LENGTH]) for term in words if len(term) >= 3]:
        query = " AND ".join(phrases)
    else:
        term = max(words, key=lambda it: len(it.encode()), default="")
        if len(term.encode()) <= 1 or len(trigrams := _completions(term)) > MAX_ALTERNATIVES:
            return Lookup(None, unproven)
        query = " OR ".join(map(_quoted, trigrams or [term.ljust(3)]))
    if user_id:
        query = f"^{_quoted(_owner_prefix(user_id))} AND ({query})"
    return Lookup(query, unproven)


def match_condition(
    words: list[str], codes: str = "t.codes", only_url: bool = False
) -> tuple[str, dict[str, str]]:
    """The condition that each term is in `entry_text t` or in `codes`, and its parameters."""
    text = "substr(t.text, 1, instr(t.text, char(10, 10)))" if only_url else "t.text"
    params = {f"term{n}": term for n, term in enumerate(words)}
    tests = (f"(instr({text}, :{name}) OR instr({codes}, :{name}))" for name in params)
    return " AND ".join(tests), params


def in_codes(words: list[str]) -> str:
    """A query for the entries with a code that holds one of these terms, each of three or more."""
    return f"codes: ({' OR '.join(map(_quoted, words))})"


def count(user_id: int, query: str) -> int:
    """How many entries a Lookup's query finds that are not deleted."""
    sql = """SELECT count(*) FROM entry_trigrams(?) WHERE +rowid NOT IN
        (SELECT id FROM entries WHERE user_id = ? AND deleted_at IS NOT NULL)"""
    return int(db.value(sql, [query, user_id]))


def index_pending() -> None:
    """Index whatever has changed, yielding between chunks."""
    with suppress(sqlite3.OperationalError):  # On a full disk, what is indexed can still be found.
        while index_chunk() == CHUNK:
            chunks.pause()


def index_chunk() -> int:
    """Index one chunk of the entries that have changed, and return how many. Never yields."""
    stale = db.rows(
        """SELECT e.id, user_id, url, title, description, own_title, own_description,
               (SELECT group_concat(tag, char(10)) FROM entry_tags WHERE entry_id = e.id) AS tags,
               (SELECT group_concat(printf('%s %s', c.title, c.description), char(10))
                FROM short_urls JOIN cards c ON short_url_id = id WHERE entry_id = e.id) AS cards,
               (SELECT group_concat(u.domain || '/' || code, char(10)) FROM short_urls u
                WHERE entry_id = e.id) AS codes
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
            f"INSERT INTO entry_text VALUES {', '.join(['(?, ?, ?)'] * len(stale))}",
            [value for row in stale for value in (row["id"], *_texts(row))],
        )
    return len(stale)


def _texts(row: db.Row) -> tuple[str, str]:
    words = ("title", "description", "own_title", "own_description", "tags", "cards")
    groups = [row["url"], _readable(row["url"])], [row[name] for name in words]
    # An empty line ends the URL, and makes the last two characters the start of a trigram too.
    text = "".join("\n".join(dict.fromkeys(filter(None, it))) + "\n\n" for it in groups)
    text = _owner_prefix(row["user_id"]) + "\n" + fold(text)
    return text, row["codes"].lower() + "\n\n" if row["codes"] else ""


def _readable(url: str) -> str:
    def decoded(label: re.Match[str]) -> str:
        with suppress(UnicodeError):
            return label[1].encode().decode("punycode").encode().decode()
        return label[0]

    return unquote(_PUNYCODE.sub(decoded, url))


def _owner_prefix(user_id: int) -> str:
    """A trigram of private-use characters, so that a search skips other people's entries."""
    return "".join(chr(0xE000 + (user_id >> shift) % 4096) for shift in (24, 12, 0))


def _completions(term: str) -> list[str]:
    """The indexed trigrams that start with a short term."""
    return db.column(
        "SELECT term FROM known_trigrams WHERE term >= ? AND term <= ? LIMIT ?",
        [term, term + "\U0010ffff", MAX_ALTERNATIVES + 1],
    )


def _quoted(phrase: str) -> str:
    return '"' + phrase.replace('"', '""') + '"'
