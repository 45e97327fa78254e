"""The jobs that start a scheduled audit, and run one and store what it reports."""

import logging
import math
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate, islice
from json import loads

import db
from accounts import quotas
from accounts.queries import users
from models import DAY, Refusal
from probe.audit import places
from probe.audit.kinds import Rank
from probe.audit.records import Ending, Memory, Options, Problem, Update
from runtime import chunks, cpu, dispatcher, events
from sites import alerts
from sites.queries import pages, problems, sites
from sites.records import DETAIL_DAYS, AuditStatus, Site
from workers import audits as workers

log = logging.getLogger(__name__)

MAX_MISSED = 3  # Whole audits in a row that may miss a problem's place before it is dropped.
MAX_DETAILED = 30  # Audits of one site that keep their details.
_CARRIED_PLACES = 200
_OUT_OF_QUOTA = "Your plan's link checks for today were used up. They start again at midnight UTC."

_stops: dict[int, Callable[[], None]] = {}


class _Writer:
    """Stores one audit's updates, a few milliseconds at a time."""

    def __init__(self, site: Site, audit_id: int) -> None:
        self._site, self._id = site, audit_id
        self._earlier_id = sites.last_done(site.id)
        self._written: dict[tuple[str, str], int] = {}  # A digest of each stored problem.

    def memory(self) -> Memory:
        site_id = self._site.id
        self._written = {(it["kind"], it["cause"]): 0 for it in problems.unfixed(self._id)}
        earlier = problems.unfixed(self._earlier_id)
        return Memory(
            numbers={url: number for number, url in pages.addresses(self._id).items()},
            done=pages.copies(site_id, self._id, own=True),
            verdicts=pages.verdicts(site_id, self._id),
            copies=pages.copies(site_id, self._id, own=False),
            shared=pages.shared_links(site_id),
            earlier=[(it["kind"], it["cause"], loads(it["pages"])) for it in earlier],
            earlier_pages=list(pages.addresses(self._earlier_id).items()),
        )

    def store(self, update: Update) -> None:
        site, write = self._site, db.in_short_transactions
        # A copy is of use only with its shared links, and promises its page's row.
        write(partial(pages.store_shared_link, site.id), update["shared"])
        write(partial(pages.store, self._id), update["pages"])
        write(partial(pages.store_copy, site.id, self._id), update["copies"])
        write(partial(pages.store_verdict, site.id, self._id), update["verdicts"])
        write(partial(pages.store_graph, self._id), update.get("graph", ()))
        if "problems" in update:
            self._store_problems(update["problems"], whole="graph" in update)
        if "graph" in update:
            count_by_page(self._id)
        with db.transaction():
            sites.change_audit(self._id, notices=update["notices"], **update["totals"])
            quotas.take(site.user_id, "renders", update["renders"])
            granted = quotas.take(site.user_id, "link_checks", update["requests"])
        if "failure" in update:
            fail(self._id, update["failure"])
        elif "ending" in update and _is_running(self._id):
            self._finish(update["ending"])
        elif granted < update["requests"]:
            stop(self._id, _OUT_OF_QUOTA)
        events.publish(site.user_id, site.topic)

    def _store_problems(self, found: list[Problem], whole: bool) -> None:
        """While the crawl goes on, nothing is removed: after a restart it is yet to be found."""
        digests = cpu.run(lambda: {(it["kind"], it["cause"]): hash(repr(it)) for it in found})
        changed = [
            it
            for it, (name, digest) in zip(found, digests.items(), strict=True)
            if self._written.get(name) != digest
        ]
        store = partial(problems.store, self._site.id, self._id, self._earlier_id)
        db.in_short_transactions(store, changed)
        if whole:
            gone = self._written.keys() - digests.keys()
            db.in_short_transactions(lambda name: problems.remove(self._id, *name), gone)
            self._written = {}
        self._written |= digests
        problems.recount(self._id)

    def _finish(self, ending: Ending) -> None:
        site = self._site
        self._carry({(kind, cause) for kind, cause in ending["fixed"]}, ending["limited"])
        _repeat(partial(pages.drop_some_copies, site.id, self._id))
        db.in_short_transactions(partial(pages.drop_shared_link, site.id), ending["unused"])
        sites.measure(site.id)  # Before anyone who waits is told.
        with db.transaction():
            problems.recount(self._id)
            if _end(self._id, AuditStatus.DONE, limited=ending["limited"]):
                alerts.announce(self._id)
        drop_old_details(time.time())

    def _carry(self, fixed: set[tuple[str, str]], limited: bool) -> None:
        """Add the earlier problems that were not found: as fixed, or as not checked again."""
        ids = [
            it["id"]
            for it in db.slow(problems.unfixed, self._earlier_id)
            if (name := (it["kind"], it["cause"])) not in self._written
            and (name in fixed or limited or it["missed"] < MAX_MISSED)
        ]
        addresses = db.slow(pages.addresses, self._earlier_id) if ids else {}
        for some in chunks.of(ids, 20):
            with db.transaction():
                for old in problems.by_ids(some):
                    # Pages have other numbers in this audit, so they are named by address.
                    kept = [
                        (line, text, heading, [_address(page, addresses)])
                        for page, line, text, heading in islice(
                            places.each_place(old.packed), _CARRIED_PLACES
                        )
                    ]
                    at: places.Pages = [*{place[3][0] for place in kept}]
                    problems.carry(old.id, self._id, (old.kind, old.cause) in fixed, at, kept)


def start(site: Site) -> int:
    """Start an audit, unless one is running, and return its id. Never yields."""
    if site.audit and site.audit.running:
        return site.audit.id
    with db.transaction():
        audit_id = sites.add_audit(site.id, time.time())
        sites.change(site.id, next_audit_at=site.every and time.time() + site.every)
    dispatcher.wake()
    events.publish(site.user_id, site.topic)
    return audit_id


def start_scheduled(site_id: int) -> None:
    site = sites.get(site_id)
    if not (site and site.every and (user := users.get(site.user_id))):
        return
    sites.change(site.id, next_audit_at=time.time() + site.every)
    audit_id = start(site)
    try:
        quotas.require(user, "monitor")
        quotas.reserve(user, "storage")
    except Refusal as refusal:
        fail(audit_id, f"It was scheduled. {refusal.message}")


def run(audit_id: int) -> None:
    audit = sites.audit(audit_id)
    site = sites.get(audit.site_id) if audit and audit.running else None
    if site is None or (user := users.get(site.user_id)) is None:
        return None
    if quotas.remaining(user, "link_checks") == 0:
        return fail(audit_id, _OUT_OF_QUOTA)
    writer = _Writer(site, audit_id)
    job = workers.Assignment(options_of(site), partial(db.slow, writer.memory), writer.store)
    _stops[audit_id] = job.stop
    try:
        job.run()
    except Exception:
        if sites.audit(audit_id):  # Or else its site was deleted meanwhile.
            log.exception("The audit of site %d failed", site.id)
            fail(audit_id, "Something went wrong on the server. Its log says what.")
    finally:
        del _stops[audit_id]
        events.publish(site.user_id, site.topic)
    if (audit := sites.audit(audit_id)) and audit.status != AuditStatus.DONE:
        sites.measure(site.id)
    return None


def is_working(audit_id: int) -> bool:
    """Whether a job still has the audit. It stores its last findings after a stop."""
    return audit_id in _stops


def options_of(site: Site) -> Options:
    user = users.get(site.user_id)
    may_render = user is not None and quotas.may_render(user)
    return site.options(quotas.remaining(user, "renders") if user and may_render else 0)


def stop(audit_id: int, why: str) -> None:
    _end(audit_id, AuditStatus.STOPPED, error=why)
    if audit_id in _stops:
        _stops[audit_id]()


def fail(audit_id: int, why: str) -> None:
    with db.transaction():
        if _end(audit_id, AuditStatus.FAILED, error=why):
            alerts.announce_failure(audit_id)


def count_by_page(audit_id: int) -> None:
    """Store how many errors and problems each page has."""

    def changed() -> list[tuple[int, int, int]]:
        stored = pages.problem_counts(audit_id)
        steps = [[0] * (len(stored) + 2) for _ in range(2)]  # From each page to the next.
        for _, rank, at in problems.open_pages(audit_id):
            counted = {Rank.ERROR: steps, Rank.UNCHECKED: []}.get(Rank(rank), steps[1:])
            for span in at:
                if not isinstance(span, str) and span[1] <= len(stored):
                    for step in counted:
                        step[span[0]] += 1
                        step[span[1] + 1] -= 1
        errors, everything = (list(accumulate(it)) for it in steps)
        now = ((n, errors[n], everything[n]) for n in range(1, len(stored) + 1))
        return [it for it, old in zip(now, stored, strict=True) if it != tuple(old)]

    db.in_short_transactions(partial(pages.store_problem_count, audit_id), db.slow(changed))


def drop_old_details(now: float) -> None:
    for audit_id in sites.with_old_details(now - DETAIL_DAYS * DAY, MAX_DETAILED):
        drop_details(audit_id)
        if audit := sites.audit(audit_id):
            sites.measure(audit.site_id)


def drop_details(audit_id: int) -> None:
    _repeat(partial(pages.drop_some_details, audit_id))
    sites.change_audit(audit_id, has_details=False, confirm_at=None)


def forget_copies(site_id: int) -> None:
    _repeat(partial(pages.drop_some_copies, site_id, math.inf))


def _repeat(step: Callable[[], bool]) -> None:
    while step():
        chunks.pause()


def _address(page: int | str, addresses: dict[int, str]) -> str:
    return page if isinstance(page, str) else addresses.get(page, "")


def _is_running(audit_id: int) -> bool:
    return bool((audit := sites.audit(audit_id)) and audit.running)


def _end(audit_id: int, status: AuditStatus, **values: object) -> bool:
    """False if the audit had ended already."""
    if running := _is_running(audit_id):
        sites.change_audit(audit_id, status=status, finished_at=time.time(), **values)
    return running
