"""Adding sites, auditing them, and reading and acting on their reports."""

import time
from itertools import islice
from typing import Any

import db
import urls
from accounts import permissions, quotas
from accounts.permissions import CHANGE, MANAGE, READ, Action
from models import FetchError, Link, LinkKind, NotFound, Picture, Refusal, Render, User, Window
from monitors import alerts
from probe import client
from probe.audit import places, recheck
from probe.audit.recheck import Outcome as Outcome
from probe.audit.records import scope_of
from probe.judgement import Judgement
from runtime import alerting, cpu, events
from sites import audits, reports
from sites.queries import pages, problems, sites
from sites.queries.pages import CARDS as CARDS
from sites.queries.problems import GROUPS as GROUPS
from sites.queries.problems import Filter as Filter
from sites.records import DETAIL_DAYS, Audit, Problem, Site, State

SORTS = (*pages.SORTS, *pages.REVERSED)

_MAX_PLACES = 50_000  # In one answer.
_THUMBNAIL_SIDE = 480
_STOP_WAIT = 3  # Seconds for a stopped audit to store its last findings.


def create(user: User, origin: str, url: str, **wanted: Any) -> Site:
    """Add a site and start its first audit. `origin` is ours, for the link in an alert."""
    owner_id, url = permissions.owner_id(user, CHANGE), urls.without_fragment(urls.accept(url))
    with db.transaction():
        quotas.reserve(user, "sites")
        values = _allowed(user, origin, wanted)
        site_id = sites.add(user_id=owner_id, url=url, created_at=time.time(), **values)
        start(user, site_id)
    return get(user, site_id)


def get(user: User, site_id: int, action: Action = READ) -> Site:
    return permissions.require(user, sites.get(site_id), action, "site")


def find(user: User, window: Window) -> tuple[list[Site], int]:
    return sites.of_owner(permissions.owner_id(user, READ), window)


def id_at(user: User, url: str) -> int | None:
    return sites.id_at(permissions.owner_id(user, READ), urls.without_fragment(url))


def change(user: User, site_id: int, origin: str, **wanted: Any) -> Site:
    """Options hold from the next audit on."""
    before = get(user, site_id, CHANGE)
    if urls.normalise(wanted.pop("url", before.url)) != before.url:
        raise Refusal("url_fixed", "A site's address cannot be changed. Add the new one as a site.")
    wanted = {name: value for name, value in wanted.items() if value != getattr(before, name)}
    with db.transaction():
        values = _allowed(user, origin, wanted)
        if "every" in values:
            values["next_audit_at"] = values["every"] and time.time() + values["every"]
        if values:
            sites.change(site_id, **values)
        site = get(user, site_id)
        alerting.subject_changed.send(site.subject)
    if switched := set(site.muted) ^ set(before.muted):
        _hide_again(site, [(kind, None) for kind in switched])
    if values.keys() & {"headers", "render"}:
        audits.forget_copies(site.id)
        sites.measure(site.id)
    events.publish(site.user_id, site.topic)
    return get(user, site_id)


def move(user: User, site_id: int, target: User, origin: str) -> Site:
    """Give a site, with its audits and alerts, to another of the person's spaces."""
    with db.transaction():
        site, owner_id = get(user, site_id, CHANGE), permissions.owner_id(target, CHANGE)
        # Whoever has the site can go on reading what its headers give access to.
        if site.has_headers and not permissions.allows(user, site.user_id, MANAGE):
            message = f"Only an admin can move a site with sign-in headers out of {user.name}."
            raise Refusal("workspace_admin_only", message, 403)
        if site.audit and (site.audit.running or audits.is_working(site.audit.id)):
            raise _audit_running()
        quotas.reserve(target, "sites")
        quotas.reserve(target, "storage")
        _allowed(target, origin, {"every": site.every, "render": site.render})
        alerting.subject_moved.send(site.subject, owner_id=owner_id)
        sites.change(site.id, user_id=owner_id)
    for each in (site.user_id, owner_id):
        events.publish(each, events.EVERYTHING)
    return get(target, site_id)


def delete(user: User, site_id: int) -> None:
    site = get(user, site_id, CHANGE)
    sites.change(site.id, next_audit_at=None)
    stop(user, site.id)
    audits.forget_copies(site.id)
    for audit_id in sites.with_details(site.id):
        audits.drop_details(audit_id)
    with db.transaction():
        alerting.subject_deleted.send(site.subject)
        sites.delete(site.id)
    events.publish(site.user_id, site.topic)


def start(user: User, site_id: int) -> int:
    """The id of the audit that is now running, which may have been running already."""
    site = get(user, site_id, CHANGE)
    if not (site.audit and site.audit.running):
        urls.accept(site.url)
        quotas.reserve(user, "storage")
        quotas.reserve(user, "link_checks")
    return audits.start(site)


def stop(user: User, site_id: int) -> None:
    site = get(user, site_id, CHANGE)
    if (audit := site.audit) and audit.running:
        audits.stop(audit.id, "It was stopped by hand.")
        events.publish(site.user_id, site.topic)
        events.wait(site.user_id, [site.topic], lambda: not audits.is_working(audit.id), _STOP_WAIT)


def wait(site: Site, audit_id: int, seconds: float) -> bool:
    """Whether the audit has ended within that time."""

    def ended() -> bool:
        return not ((audit := sites.audit(audit_id)) and audit.running)

    return events.wait(site.user_id, [site.topic], ended, seconds)


def history(site: Site, window: Window) -> tuple[list[Audit], int]:
    return sites.audits(site.id, window)


def audit_of(site: Site, audit_id: int | None = None) -> Audit:
    """That audit, or the latest."""
    audit = site.audit if audit_id is None else sites.audit(min(audit_id, 2**62))
    if audit is None or audit.site_id != site.id:
        raise NotFound("audit")
    return audit


def detailed_audit(site: Site, audit_id: int | None = None) -> Audit:
    if not (audit := audit_of(site, audit_id)).has_details:
        message = f"Only this audit's totals are kept. Details go after {DETAIL_DAYS} days."
        raise Refusal("details_dropped", message, 410)
    return audit


def find_problems(
    audit: Audit, wanted: Filter, window: Window, most_places: int
) -> tuple[list[Problem], int]:
    def read() -> tuple[list[Problem], int]:
        found, total = problems.find(audit.id, wanted, window)
        fits = sum(min(it.count, most_places) for it in found) <= _MAX_PLACES
        return reports.with_places(found, most_places if fits else _MAX_PLACES // len(found)), total

    return db.slow(read)


def problem_counts(audit: Audit) -> list[dict[str, Any]]:
    """How many problems there are of each rank, kind, state and way of being hidden."""
    return list(map(dict, db.slow(problems.counts, audit.id)))


def problem(site: Site, problem_id: int, window: Window) -> Problem:
    """A problem of any of the site's audits, with that part of its places."""
    found = problems.by_ids([problem_id])
    audit = sites.audit(found[0].audit_id) if found else None
    if audit is None or audit.site_id != site.id:
        raise NotFound("problem")
    return db.slow(reports.with_places, found, window.limit, window.offset)[0]


def set_ignored(user: User, site_id: int, problem_id: int, ignored: bool) -> None:
    site = get(user, site_id, CHANGE)
    found = problem(site, problem_id, Window(0, 0))
    problems.set_ignored(site.id, found.kind, found.cause, ignored)
    _hide_again(site, [(found.kind, found.cause)], found.audit_id)
    events.publish(site.user_id, site.topic)


def check_again(user: User, site_id: int, problem_id: int) -> Outcome:
    site = get(user, site_id, CHANGE)
    found = problem(site, problem_id, Window(0, 0))
    if audit_of(site, found.audit_id).running:
        raise _audit_running()
    if found.state == State.FIXED:
        return Outcome.FIXED
    where = dict.fromkeys(place[0] for place in places.each_place(found.packed))
    some = list(islice(where, recheck.MAX_PAGES + 1))
    names: dict[Any, str] = pages.addresses(found.audit_id, (n for n in some if type(n) is int))
    quotas.reserve(user, "link_checks", len(some))
    link = Link(found.url, "", LinkKind(found.link_kind), False) if found.link_kind else None
    addresses = [names.get(page, str(page)) for page in some]
    options, name = audits.options_of(site), (found.kind, found.cause)
    outcome = recheck.check(client.shared(), options, name, link, addresses)
    if outcome is Outcome.FIXED:
        problems.mark_fixed(found.id)
        problems.recount(found.audit_id)
        audits.count_by_page(found.audit_id)
        events.publish(site.user_id, site.topic)
    return outcome


def find_pages(
    audit: Audit, window: Window, q: str = "", sort: str = "problems"
) -> tuple[list[dict[str, Any]], int]:
    return db.slow(pages.find, audit.id, window, q.strip(), sort)


def page(audit: Audit, number: int) -> dict[str, Any]:
    if (found := pages.get(audit.id, min(number, 2**62))) is None:
        raise NotFound("page")
    return found


def page_problems(audit: Audit, number: int, most: int) -> list[Problem]:
    return db.slow(reports.on_page, audit.id, number, most)


def page_links(
    audit: Audit, shown: dict[str, Any], window: Window
) -> tuple[list[tuple[Link, Judgement, int | None]], int]:
    return db.slow(reports.links_of, audit, shown, window)


def find_cards(audit: Audit, window: Window, show: str) -> tuple[list[dict[str, Any]], int]:
    return db.slow(pages.cards, audit.id, window, show)


def card_counts(audit: Audit) -> dict[str, int]:
    return db.slow(pages.card_counts, audit.id)


def card_picture(site: Site, audit: Audit, number: int) -> Picture | None:
    """A page's card picture, fetched now and made small. None if it cannot be had."""
    from probe import images  # Late, as it brings Pillow.

    if (url := page(audit, number)["image"]) is None:
        raise NotFound("picture")
    within = client.shared().within(scope_of(site.options(renders=0) | {"internal_only": False}))
    purpose = images.Purpose(1, _THUMBNAIL_SIDE, keeps_svg=False)
    try:
        response = within.get_image(url, limit=images.MAX_BYTES, secondary=True)
        return cpu.images.run(lambda: images.convert(url, response.body, purpose))[0]
    except (FetchError, images.UnusableImage):
        return None


def _audit_running() -> Refusal:
    return Refusal("audit_running", "Wait for the audit to end, or stop it.", 409)


def _allowed(user: User, origin: str, wanted: dict[str, Any]) -> dict[str, Any]:
    """The values to store, if the user's plan allows them."""
    if wanted.get("every"):
        quotas.require(user, "monitor")
        quotas.require_interval(user, wanted["every"])
    if wanted.get("render") == Render.ALWAYS:
        quotas.require(user, "render")
    alerts.save_origin(user, origin)
    return alerts.allowed_channels(user, wanted)


def _hide_again(site: Site, names: list[tuple[str, str | None]], also: int | None = None) -> None:
    """In the audits that still matter: older ones stay as they were."""
    for audit_id in filter(None, {audit_of(site).id, sites.last_done(site.id), also}):
        with db.transaction():
            for kind, cause in names:
                problems.hide_again(site.id, audit_id, kind, cause)
            problems.recount(audit_id)
        audits.count_by_page(audit_id)
