"""Counts a visitor once a day for each short URL, without a cookie.

A visitor is a digest of short URL, address and User-Agent, with a salt that lasts one UTC day. It
is stored with their first click alone, so that a restart can read it back. After that day the salt
and the digests are erased.
"""

import secrets
import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2s

import db
from models import DAY
from runtime import chunks
from shorturls.generations import Generations
from shorturls.queries import visitors as queries

MAX_REMEMBERED = 200_000  # In each of two generations. A visitor who falls out counts again.
ANONYMOUS = 1  # In place of a digest: a visitor's first click, with nothing to know them by.


class _Seen(Generations[bool]):
    def __init__(self, digests: Iterable[int] = ()) -> None:
        super().__init__(MAX_REMEMBERED, dict.fromkeys(digests, True))

    def add(self, digest: int) -> bool:
        """Return whether it is new."""
        if digest in self._newer or digest in self._older:
            return False
        self.put(digest, True)
        return True


class Counter:
    """Today's visitors."""

    def __init__(self) -> None:
        self._day: float | None = None
        self._salted = blake2s()
        self._seen, self._posted = _Seen(), _Seen()

    def count(self, short_url_id: int, address: str, user_agent: str, at: float) -> int:
        """The visitor's digest if this is their first click of the day, else 0. Never yields."""
        if at // DAY != self._day:
            self._begin(int(at // DAY))
        salted = self._salted.copy()
        salted.update(f"{short_url_id} {address} {user_agent}".encode(errors="replace"))
        digest = int.from_bytes(salted.digest(), signed=True)
        return digest if self._seen.add(digest) else 0

    def count_posted(self, short_url_id: int, address: str, user_agent: str, at: float) -> int:
        """The same for a click counted elsewhere. Those of other days are known only in memory."""
        if not address:
            return ANONYMOUS
        if at // DAY == time.time() // DAY:
            return self.count(short_url_id, address, user_agent, at)
        return ANONYMOUS * self._posted.add(hash((short_url_id, address, user_agent, at // DAY)))

    def discard(self, digests: Iterable[int]) -> None:
        """Let visitors whose first click no longer counts be counted again."""
        for digest in digests:
            self._seen.discard(digest)

    def forget_posted(self) -> None:
        self._posted = _Seen()

    def forget_day(self, day: int) -> None:
        if day == self._day:
            self._day, self._salted, self._seen = None, blake2s(), _Seen()
            self.forget_posted()

    def _begin(self, day: int) -> None:
        salt, digests = secrets.token_bytes(16), []
        # If the database fails, the day goes on with a salt that is only in memory.
        with suppress(sqlite3.DatabaseError):
            if stored := queries.salt(day):
                salt, digests = stored, queries.digests(day, 2 * MAX_REMEMBERED)
            else:
                with db.transaction_or_busy():
                    queries.add_salt(day, salt)
        self._day, self._seen = day, _Seen(digests)
        self._salted = blake2s(key=salt, digest_size=8)


today = Counter()


def forget(day: int) -> None:
    """The upkeep job that erases a past day's salt and digests."""
    today.forget_day(day)
    while queries.erase_some(day):
        chunks.pause()
