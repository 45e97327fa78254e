"""Making, listing, opening and revoking report links."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from zoneinfo import ZoneInfo

import db
from accounts import permissions, quotas
from accounts.permissions import CHANGE, READ
from accounts.queries import tokens, users
from models import NotFound, Refusal, User, Window
from shorturls.queries import short_urls
from stats import service
from stats.queries import report_links
from stats.queries.report_links import ReportLink as ReportLink
from stats.service import Subject
from web import addresses, days
from web.days import Days

MAX_PER_OWNER = 1000


def create(
    user: User,
    *,
    zone: ZoneInfo,
    tag: str | None = None,
    codes: Sequence[str] = (),
    domain: str = "",
    title: str | None = None,
    first: date | None = None,
    last: date | None = None,
) -> ReportLink:
    """A code is on `domain`, unless it is written as a label, such as `brand.example/sale`."""
    owner_id = permissions.owner_id(user, CHANGE)
    quotas.require(user, "shorten")
    if bool(tag) == bool(codes):
        raise Refusal("invalid_input", "Give either a tag or codes.")
    known = [days.today(zone), *filter(None, (first, last))]
    Days(first or min(known), last or max(known), zone)  # Refuses a range that cannot be shown.
    with db.transaction():
        if tag and not short_urls.count(owner_id, short_urls.Filter(tag=tag)):
            raise Refusal("unknown_tag", f"None of your short URLs has the tag “{tag}”.")
        if report_links.count(owner_id) >= MAX_PER_OWNER:
            message = f"You can have {MAX_PER_OWNER:,} report links. Revoke one first."
            raise Refusal("too_many_reports", message, 403)
        link = ReportLink(
            user_id=owner_id,
            token=tokens.new_token(),
            title=title,
            tag=tag or None,
            short_url_ids=list(dict.fromkeys(_id_of(user, code, domain) for code in codes)),
            first=first,
            last=last,
            zone=zone,
            created_at=time.time(),
        )
        return replace(link, id=report_links.add(link))


def page(user: User, window: Window) -> tuple[list[ReportLink], int]:
    owner_id = permissions.owner_id(user, READ)
    return report_links.page(owner_id, window), report_links.count(owner_id)


def revoke(user: User, link_id: int) -> None:
    report_links.delete(permissions.require(user, report_links.by_id(link_id), CHANGE, "report").id)


def open_link(token: str) -> tuple[ReportLink, Subject, Days]:
    """What a token shows. Yields."""
    link = report_links.by_token(token)
    owner = users.get(link.user_id) if link else None
    if link is None or owner is None or owner.disabled:
        message = "There is no report at this address. Its owner may have revoked the link."
        raise Refusal("not_found", message, 404)
    chosen = None if link.tag else tuple(report_links.labels(link))
    subject = Subject(owner, tag=link.tag, short_url_ids=chosen)
    return link, subject, service.period(subject, link.first, link.last, link.zone)


def address(user: User, link: ReportLink) -> str | None:
    """None for a viewer, who is shown no secrets."""
    may_see = permissions.may_change(user)
    return f"{addresses.base_url()}/app/report/{link.token}" if may_see else None


def codes_of(link: ReportLink) -> list[str]:
    """As `create` takes them."""
    found = report_links.labels(link).values()
    return [f"{domain}/{code}" if domain else code for domain, code in found]


def _id_of(user: User, name: str, domain: str) -> int:
    host, _, path = name.partition("/")
    for code, where in ((name, domain), (path, host.lower())):
        found = short_urls.by_code(code, where)
        if found and permissions.allows(user, found.user_id, READ):
            return found.id
    raise NotFound(f"short URL as “{name[:80]}”")
