"""The forms of a short URL's rules, password and QR code."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from accounts import auth
from accounts.permissions import CHANGE
from models import Refusal, RoutingRule, ShortUrl
from shorturls import qr_codes, routing, service, targets
from shorturls.routing_schemas import ConditionSchema, VisitorSchema
from shorturls.schemas import ChangeSchema
from web import forms, navigation

LISTS = ("os", "device", "country", "language")
PHONES = ("ios", "android")

blueprint = Blueprint("routing", __name__)
blueprint.record_once(
    lambda state: state.app.jinja_env.globals.update(
        routing_choices={"os": routing.SYSTEMS, "device": routing.DEVICES}
    )
)


@blueprint.app_template_global()
def phone_rule(short_url: ShortUrl, os: str) -> RoutingRule | None:
    """The first rule that asks for this system and nothing else."""
    return next((rule for rule in short_url.rules if rule.when == {"os": [os]}), None)


@blueprint.app_template_global()
def tried_visitor(short_url: ShortUrl) -> tuple[list[routing.Outcome], Refusal | None]:
    """Where the visitor in the page's query goes, or what is wrong with the query."""
    given = {name: text for name in LISTS if (text := request.args.get(f"try_{name}", "").strip())}
    try:
        visitor = routing.Visitor(**forms.load(VisitorSchema(), **given))
    except Refusal as refusal:
        return [], refusal
    return routing.outcomes(short_url, visitor), None


@blueprint.post("/app/short-urls/<int:short_url_id>/rules")
def save_rules(short_url_id: int) -> ResponseReturnValue:
    short_url = service.get_by_id(auth.user(), short_url_id, CHANGE)
    rows = forms.rows((*LISTS, "share", "url"), "rule_")
    removed, raised = request.form.get("remove", type=int), request.form.get("raise", type=int)
    rules = {
        number: _rule(number, row)
        for number, row in enumerate(rows, 1)
        if number != removed and any(map(str.strip, row.values()))
    }
    order = sorted(rules, key=lambda number: number - 1.5 if number == raised else number)
    options = _load_rules([rules[number] for number in order])
    return _save(short_url, options, "The rules are saved.")


@blueprint.post("/app/short-urls/<int:short_url_id>/phones")
def save_phones(short_url_id: int) -> ResponseReturnValue:
    """Set the targets for iPhones, Android and everyone else. Other rules keep their places."""
    short_url = service.get_by_id(auth.user(), short_url_id, CHANGE)
    rules = list(short_url.rules)
    for os in PHONES:
        old, url = phone_rule(short_url, os), request.form.get(os, "").strip()
        if url and not (old and old.url == url):
            url = targets.accept(url, request.host_url)
        if old and url:
            rules[rules.index(old)] = replace(old, url=url)
        elif old:
            rules.remove(old)
        elif url:
            rules.append(RoutingRule(url=url, os=(os,)))
    options = forms.load(ChangeSchema(only=["url"]), short_url) | _load_rules(rules)
    return _save(short_url, options, "The targets are saved.")


@blueprint.post("/app/short-urls/<int:short_url_id>/password/<any(set, remove):verb>")
def save_password(short_url_id: int, verb: str) -> ResponseReturnValue:
    short_url = service.get_by_id(auth.user(), short_url_id, CHANGE)
    password = request.form.get("password", "") if verb == "set" else None
    options = forms.load(ChangeSchema(only=["password"]), password=password)
    return _save(short_url, options, f"The password is {'set' if password else 'removed'}.")


@blueprint.post("/app/short-urls/<int:short_url_id>/qr/<any(style, reset):verb>")
def save_qr(short_url_id: int, verb: str) -> ResponseReturnValue:
    short_url = service.get_by_id(auth.user(), short_url_id, CHANGE)
    schema = ChangeSchema(only=["qr_color", "qr_background", "qr_logo"])
    if verb == "reset":
        return _save(short_url, dict.fromkeys(schema.fields), "The QR code is plain again.")
    request.max_content_length = qr_codes.MAX_LOGO_BYTES + 10_000  # With room for the colours.
    upload = request.files.get("file")
    logo: dict[str, Any] = {"qr_logo": None} if "no_logo" in request.form else {}
    options = forms.load(schema, short_url, **({"qr_logo": upload.read()} if upload else logo))
    return _save(short_url, options, "The QR code is saved.")


def _rule(number: int, row: Mapping[str, str]) -> RoutingRule:
    when: dict[str, Any] = {name: row[name].replace(",", " ").split() for name in LISTS}
    share = row["share"].strip()
    when["share"] = int(share) if share.isdecimal() and len(share) < 9 else share or None
    try:
        return RoutingRule.from_json(
            {"when": forms.load(ConditionSchema(), **when), "url": row["url"]}
        )
    except Refusal as refusal:
        raise refusal.prefixed(f"Rule {number}:") from None


def _load_rules(rules: list[RoutingRule]) -> dict[str, Any]:
    return forms.load(ChangeSchema(only=["rules"]), rules=[rule.as_json() for rule in rules])


def _save(short_url: ShortUrl, options: service.Options, toast: str) -> ResponseReturnValue:
    service.change(
        auth.user(), short_url.code, options, domain=short_url.domain, origin=request.host_url
    )
    return navigation.go(f"/app/short-urls/{short_url.id}", toast)
