"""Pages for alerts, their channels, and short URLs whose target is broken."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue

import urls
from accounts import auth, limits
from monitors import alerts, messages, sending, service
from monitors.records import Monitor
from monitors.schemas import ChannelsSchema
from shorturls import service as short_url_service
from web import forms, fragments, navigation

PAGE_SIZE = 25

blueprint = Blueprint("alerts", __name__)
fragments.register("header.tools", "monitors/alerts/bell.html")
fragments.register("entry.tabs", "monitors/entry_tab.html")
fragments.register("short_url.panels", "monitors/on_short_url.html", order=1)
fragments.register("short_urls.views", "monitors/attention_link.html")
fragments.register("short_url.rules", "monitors/on_rules.html")
blueprint.add_app_template_global(service.watch_of)
blueprint.add_app_template_global(service.rule_watches)
blueprint.add_app_template_global(sending.why_no_email)
blueprint.add_app_template_filter(messages.label, "alert_label")


@blueprint.app_template_global()
def unread_alerts() -> int:
    return alerts.count_unread(auth.space())


@blueprint.app_template_global()
def count_broken_targets() -> int:
    return service.count_broken_targets(auth.user())


@blueprint.app_template_global()
def channel_failures() -> Sequence[object]:
    return alerts.channel_failures(auth.space())


def report_test(monitor: Monitor | None) -> None:
    for channel, error in alerts.send_test(auth.user(), monitor, request.host_url).items():
        outcome = f"failed. {error}" if error else "was sent."
        flash(f"The test by {channel} {outcome}", "bad" if error else "good")


@blueprint.get("/app/alerts")
def index() -> str:
    return render_template("monitors/alerts/index.html", **_listing())


@blueprint.get("/app/alerts/list")
def index_fragment() -> str:
    return render_template("monitors/alerts/list.html", **_listing())


@blueprint.get("/app/alerts/<int:alert_id>")
def detail(alert_id: int) -> str:
    return render_template("monitors/alerts/detail.html", alert=alerts.get(auth.user(), alert_id))


@blueprint.get("/app/alerts/bell")
def bell() -> str:
    return render_template("monitors/alerts/bell.html")


@blueprint.post("/app/alerts/read")
def read_all() -> ResponseReturnValue:
    alerts.read_all(auth.user(), request.form.get("up_to", 0, type=int))
    return navigation.back(otherwise="/app/alerts")


@blueprint.post("/app/alerts/<int:alert_id>/<any(read, unread):mark>")
def mark(alert_id: int, mark: str) -> ResponseReturnValue:
    alerts.mark(auth.user(), alert_id, mark == "read")
    return navigation.back(otherwise="/app/alerts")


@blueprint.post("/app/alerts/<int:alert_id>/retry")
@limits.submissions
def retry(alert_id: int) -> ResponseReturnValue:
    alerts.retry(auth.user(), alert_id)
    return navigation.back(otherwise="/app/alerts")


@blueprint.get("/app/alerts/settings")
def settings() -> str:
    user = auth.user()
    channels, secret = alerts.watch_channels(user), alerts.webhook_secret(user)
    return render_template("monitors/alerts/settings.html", channels=channels, secret=secret)


@blueprint.post("/app/alerts/settings")
def change_settings() -> ResponseReturnValue:
    values = forms.load(ChannelsSchema(), **submitted_email())
    alerts.set_watch_channels(auth.user(), request.host_url, **values)
    if "test" in request.form:
        limits.count_submission()
        report_test(None)
    return navigation.go("/app/alerts/settings", "Saved")


@blueprint.post("/app/alerts/settings/secret")
def renew_secret() -> ResponseReturnValue:
    alerts.renew_secret(auth.user())
    return navigation.go("/app/alerts/settings", "Webhooks are now signed with the new secret.")


@blueprint.get("/app/monitors/attention")
def attention() -> str:
    return render_template("monitors/attention.html", **_broken_targets())


@blueprint.get("/app/monitors/attention/list")
def attention_fragment() -> str:
    return render_template("monitors/broken_targets.html", **_broken_targets())


@blueprint.get("/app/short-urls/<int:short_url_id>/watch")
def watch_fragment(short_url_id: int) -> str:
    short_url = short_url_service.get_by_id(auth.user(), short_url_id)
    return render_template("monitors/on_short_url.html", short_url=short_url)


@blueprint.post("/app/short-urls/<int:short_url_id>/check")
@limits.submissions
def check_target(short_url_id: int) -> ResponseReturnValue:
    service.check_target(auth.user(), short_url_service.get_by_id(auth.user(), short_url_id))
    return navigation.back(otherwise=f"/app/short-urls/{short_url_id}")


@blueprint.post("/app/short-urls/<int:short_url_id>/end-fallback")
def end_fallback(short_url_id: int) -> ResponseReturnValue:
    service.end_fallback(auth.user(), short_url_service.get_by_id(auth.user(), short_url_id))
    return navigation.back("Visitors go to the target again.", f"/app/short-urls/{short_url_id}")


@blueprint.post("/app/short-urls/<int:short_url_id>/wayback")
def use_wayback(short_url_id: int) -> ResponseReturnValue:
    short_url = short_url_service.get_by_id(auth.user(), short_url_id)
    short_url_service.change(
        auth.user(),
        short_url.code,
        {"fallback_url": urls.archived(short_url.url)},
        domain=short_url.domain,
    )
    toast = "The Wayback Machine's copy is the fallback."
    return navigation.back(toast, f"/app/short-urls/{short_url_id}")


def _listing() -> dict[str, Any]:
    unread = "unread" in request.args
    monitor_id = request.args.get("monitor", type=int)
    found, total, window = navigation.page(
        lambda window: alerts.page(auth.user(), window, unread=unread, monitor_id=monitor_id),
        PAGE_SIZE,
    )
    return {"alerts": found, "total": total, "window": window, "unread": unread}


def _broken_targets() -> dict[str, Any]:
    found, total, window = navigation.page(
        lambda window: service.broken_targets(auth.user(), window), PAGE_SIZE
    )
    return {"targets": found, "total": total, "window": window}


def submitted_email() -> dict[str, Any]:
    """Return the email checkbox's value, or nothing if the form had it disabled."""
    return {"email": "email" in request.form} if "email_offered" in request.form else {}
