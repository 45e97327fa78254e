"""Submitting, refreshing, deleting, restoring, purging and tagging many entries at once.

An action takes ids from one of the `select` functions, which check who owns them.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import db
import urls
from accounts import permissions, quotas
from accounts.permissions import CHANGE, Action
from entries import service, signals
from entries import tags as entry_tags
from entries.queries import entries, history, search
from entries.queries.history import Filter
from entries.queries.snapshots import Priority
from models import Entry, NotFound, Refusal, User
from runtime import chunks, events

ACTIONS = ("refresh", "delete", "restore", "purge", "tag", "untag")
CHUNK = 200
SLOW_CHUNK = 20  # For work that takes several statements for each entry.
MAX_EVENTS = 50  # With more entries than this, open pages are told to load everything again.
MAX_BATCH = 1000


@dataclass(slots=True)
class Result:
    changed: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # How many, for each reason.
    live_short_urls: int = 0  # Of the entries deleted, how many still have one.
    at: float = field(default_factory=time.time)  # When they were deleted, which `undo` takes.


@dataclass(frozen=True, slots=True)
class RowError:
    row: int  # From 1.
    error: str
    code: str


@dataclass(slots=True)
class Batch:
    ids: list[int] = field(default_factory=list)
    errors: list[RowError] = field(default_factory=list)
    span: tuple[float, float] = (0, 0)  # Its entries are those submitted between these times.


def select(user: User, ids: Sequence[int], action: Action = CHANGE) -> list[int]:
    """Those of these ids that are the user's. If none is, the answer is 404."""
    own = history.owned(permissions.owner_id(user, action), ids)
    if ids and not own:
        raise NotFound("entry")
    return own


def select_matching(user: User, filter: Filter, action: Action = CHANGE) -> Sequence[int]:
    return history.all_ids(permissions.owner_id(user, action), filter)


def select_by_url(user: User, raw_urls: Sequence[str]) -> list[int]:
    owner_id = permissions.owner_id(user, CHANGE)
    ids = [
        entry_id
        for chunk in chunks.of(raw_urls, CHUNK)
        for entry_id in entries.ids_by_url(owner_id, map(urls.normalise, chunk)).values()
    ]
    if raw_urls and not ids:
        raise NotFound("entry")
    return ids


def act(user: User, action: str, ids: Sequence[int], tags: Iterable[str] = ()) -> Result:
    """Do one of ACTIONS."""
    if action in ("tag", "untag"):
        return (tag if action == "tag" else untag)(user, ids, tags)
    simple: dict[str, Callable[[User, Sequence[int]], Result]]
    simple = {"refresh": refresh, "delete": delete, "restore": restore, "purge": purge}
    if action not in simple:
        raise Refusal("invalid_input", f"The action must be one of {', '.join(ACTIONS)}.")
    return simple[action](user, ids)


def delete(user: User, ids: Sequence[int]) -> Result:
    """Hide entries. Their short URLs keep working."""
    result = Result()
    for chunk in _chunks_then_publish(user, ids):
        result.changed += entries.delete(chunk, result.at)
        result.live_short_urls += len(_in_use(chunk))
    return result


def restore(user: User, ids: Sequence[int]) -> Result:
    return Result(sum(map(entries.restore, _chunks_then_publish(user, ids))))


def undo(user: User, deleted_at: float) -> Result:
    return restore(user, history.deleted_at(permissions.owner_id(user, CHANGE), deleted_at))


def purge(user: User, ids: Sequence[int], *, skip_used: bool = False) -> Result:
    """Delete for good. An entry with a live short URL stops it all, or with `skip_used` stays."""
    if not skip_used:
        used = sum(len(_in_use(chunk)) for chunk in chunks.of(ids, 1000))
        if used:
            which = "This entry has" if len(ids) == 1 else f"Of these entries, {used:,} still have"
            message = (
                f"{which} a live short URL, so nothing was purged. Disable or delete it first."
            )
            raise Refusal("short_url_in_use", message, 409)
    result = Result()
    for chunk in _chunks_then_publish(user, ids, SLOW_CHUNK):
        result.changed += entries.purge(chunk, keep=lambda it: it in _in_use([it]))
        result.left_out += {"A short URL is still live.": len(_in_use(chunk))}
    events.publish(permissions.owner_id(user, CHANGE), events.EVERYTHING)  # Alerts go too.
    return result


def tag(user: User, ids: Sequence[int], raw: Iterable[str]) -> Result:
    names, result = _required_tags(raw), Result()
    for chunk in _chunks_then_publish(user, ids, max(1, CHUNK // len(names))):
        pairs = ((entry_id, name) for entry_id in chunk for name in names)
        result.changed += len(entries.add_tags(pairs))
        search.index_chunk()
    return result


def untag(user: User, ids: Sequence[int], raw: Iterable[str]) -> Result:
    names, result = _required_tags(raw), Result()
    for chunk in _chunks_then_publish(user, ids):
        result.changed += len(entries.remove_tags(chunk, names))
        search.index_chunk()
    return result


def refresh(user: User, ids: Sequence[int], *, only_new: bool = False) -> Result:
    """Fetch entries as batch work, checking no links.

    With `only_new`, just the imported ones that are waiting to be shown. Others' ids are skipped.
    """
    result, owner_id = Result(), permissions.owner_id(user, CHANGE)
    for chunk in chunks.of(ids, SLOW_CHUNK):
        with db.transaction():
            for entry in entries.by_ids(owner_id, chunk):
                if only_new and (entry.deleted_at or not entry.fetch_when_shown):
                    continue
                try:
                    _refresh(user, entry)
                    result.changed += 1
                except Refusal as refusal:
                    result.left_out[refusal.message] += 1
    return result


def submit_batch(user: User, raw_urls: Sequence[str], tags: Iterable[str] = ()) -> Batch:
    if len(raw_urls) > MAX_BATCH:
        size = f"That is {len(raw_urls):,} URLs, and the limit is {MAX_BATCH:,}."
        message = f"{size} Import them instead."
        raise Refusal("too_many_urls", message, 413)
    batch, names = Batch(), entry_tags.clean(tags)
    rows = _accept_urls(raw_urls, batch)
    known = entries.ids_by_url(permissions.owner_id(user, CHANGE), rows)
    quotas.reserve(user, "entries", len(rows) - len(known))
    quotas.reserve(user, "storage")
    one_time = entries.one_time(list(known.values()))
    started = time.time()
    for chunk in chunks.of(rows, SLOW_CHUNK):
        with db.transaction():
            for url in chunk:
                try:
                    if known.get(url) in one_time:
                        raise _one_time_refusal()
                    entry = service.submit(user, url, check=0, tags=names, priority=Priority.BATCH)
                    batch.ids.append(entry.id)
                except Refusal as refusal:
                    batch.errors.append(RowError(rows[url], refusal.message, refusal.code))
    batch.span = started, time.time()
    batch.errors.sort(key=lambda error: error.row)
    return batch


def wait_for_batch(ids: Sequence[int], seconds: float) -> bool:
    """Wait until none of these entries is being fetched. Returns False on a timeout."""
    waiting, deadline = list(ids), time.monotonic() + seconds
    while waiting:
        # The last were queued last, so checking them is nearly always enough.
        if not entries.any_running(waiting[-200:]):
            del waiting[-200:]
            chunks.pause()
        elif time.monotonic() < deadline:
            time.sleep(0.02)
        else:
            return False
    return True


def _in_use(ids: Sequence[int]) -> set[int]:
    """Those that have a live short URL."""
    return {entry_id for _, found in signals.finding_in_use.send(ids) for entry_id in found}


def _one_time_refusal() -> Refusal:
    return Refusal("one_time_url", "A fetch might spend a one-time URL.", 409)


def _refresh(user: User, entry: Entry) -> None:
    if entry.one_time:
        raise _one_time_refusal()
    urls.accept(entry.url)
    service.fetch(
        user, entry, priority=Priority.BATCH, kind="submit" if entry.fetch_when_shown else "refresh"
    )


def _required_tags(raw: Iterable[str]) -> list[str]:
    if names := entry_tags.clean(raw):
        return names
    raise Refusal("tag_missing", "Enter at least one tag.")


def _chunks_then_publish(user: User, ids: Sequence[int], size: int = CHUNK) -> Iterator[list[int]]:
    yield from chunks.of(ids, size)
    topics = [events.EVERYTHING] if len(ids) > MAX_EVENTS else [f"entry:{it}" for it in ids]
    for topic in topics:
        events.publish(permissions.owner_id(user, CHANGE), topic)


def _accept_urls(raw_urls: Sequence[str], batch: Batch) -> dict[str, int]:
    """Each distinct URL with its first row. Refused ones go to the batch's errors."""
    rows: dict[str, int] = {}
    for row, raw in enumerate(raw_urls, 1):
        try:
            rows.setdefault(urls.accept(raw), row)
        except Refusal as refusal:
            batch.errors.append(RowError(row, refusal.message, refusal.code))
    return rows
