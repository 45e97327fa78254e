"""One alert for each audit that finds new errors. A site's first audit is the baseline."""

import time

import db
from accounts import quotas
from models import MINUTE, Link, LinkKind, NewAlert, Verdict, counted
from probe import client
from probe.audit import recheck
from runtime import alerting, events
from sites import reports
from sites.queries import problems, sites
from sites.records import Audit, Problem, Site

CONFIRM_AFTER = 5 * MINUTE
_LISTED = 5


def announce(audit_id: int) -> None:
    """Alert on a finished audit's errors, except the transient ones. Never yields."""
    if not (loaded := _load(audit_id)):
        return
    site, audit = loaded
    if audit.first:
        problems.mark_announced(audit.id, everything=True)
        return
    if not audit.alerted and (ids := problems.unannounced(audit.id, confirmed=True)):
        worst = reports.with_places(problems.by_ids(ids[:_LISTED]), 1)
        alerting.raised.send(site.subject, alert=_alert(audit, worst, len(ids)))
        problems.mark_announced(audit.id)
        sites.change_audit(audit.id, alerted=True)
    waiting = problems.unannounced(audit.id, confirmed=False)
    sites.change_audit(audit.id, confirm_at=time.time() + CONFIRM_AFTER if waiting else None)


def announce_failure(audit_id: int) -> None:
    """Tell once that a scheduled site cannot be audited, as silence would mean all is well."""
    if not (loaded := _load(audit_id)):
        return
    site, audit = loaded
    if site.every and not audit.first and not sites.failure_announced(site.id):
        alert = NewAlert("audit_failed", audit.error or "", {"audit_id": audit.id})
        alerting.raised.send(site.subject, alert=alert)
        sites.change_audit(audit.id, alerted=True)


def confirm(audit_id: int) -> None:
    """Check again the outside links that had a transient failure, and drop those that work.

    If this audit has had its alert, those that still fail are in the next one's.
    """
    if not (loaded := _load(audit_id)):
        return
    site = loaded[0]
    waiting = problems.by_ids(problems.unannounced(audit_id, confirmed=False))
    links = [Link(it.url, "", LinkKind(it.link_kind or "anchor"), False) for it in waiting]
    quotas.take(site.user_id, "link_checks", len(links))
    judged = recheck.judge(client.shared(), site.options(renders=0), links)
    with db.transaction():
        for problem in waiting:
            if judged[problem.url].verdict is Verdict.BROKEN:
                problems.mark_confirmed(problem.id)
            else:
                problems.remove(audit_id, problem.kind, problem.cause)
        problems.recount(audit_id)
        if sites.last_done(site.id) == audit_id:
            announce(audit_id)
        sites.change_audit(audit_id, confirm_at=None)
    events.publish(site.user_id, site.topic)


def _load(audit_id: int) -> tuple[Site, Audit] | None:
    audit = sites.audit(audit_id)
    site = sites.get(audit.site_id) if audit else None
    return (site, audit) if site and audit else None


def _alert(audit: Audit, worst: list[Problem], total: int) -> NewAlert:
    lines = [f"{counted(total, 'new error')} in {counted(audit.pages, 'page')}."]
    listed = []
    for it in worst:
        where = it.places[0]["page"] if it.page_count == 1 else counted(it.page_count, "page")
        lines.append(f"{it.url[:300]}, on {where}: {it.reason}")
        listed.append(
            {"url": it.url, "code": it.code, "count": it.count, "error": it.reason, "on": where}
        )
    if total > len(worst):
        lines.append(f"And {total - len(worst):,} more.")
    details = {"audit_id": audit.id, "new": total, "fixed": audit.fixed, "problems": listed}
    return NewAlert("new_errors", "\n".join(lines), details)
