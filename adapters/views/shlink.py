"""The REST API of Shlink, under /rest/v1 to /rest/v3."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, Response, jsonify, request
from marshmallow import Schema
from werkzeug.http import HTTP_STATUS_CODES

from accounts import auth, limits
from adapters import schemas
from entries import filters
from models import PERSON, Click, Refusal, ShortUrl, Window
from shorturls import domains, geoip, listing, service, sharing
from stats import totals
from stats.tallies import Tally
from web import addresses, errors, security
from web.schemas import json_body

VERSION = "4.0.0"  # A higher number makes the web client offer screens that we do not serve.
V = "/<any(v1, v2, v3):version>"
ERROR_TYPES = {
    "code_taken": "non-unique-slug",
    "mercure": "mercure-not-configured",
    "rate_limited": "too-many-requests",
}

blueprint = Blueprint("shlink", __name__, url_prefix="/rest")


@auth.key_reader(blueprint)
def _read_key() -> str:
    return request.headers.get("X-Api-Key") or request.args.get("apiKey", "")


@blueprint.url_value_preprocessor
def _drop_version(endpoint: str | None, values: dict[str, Any] | None) -> None:
    (values or {}).pop("version", None)


@blueprint.before_app_request
def _answer_preflight() -> Response | None:
    """Also for a route that we lack, so that a browser can read the error that follows."""
    is_ours = request.method == "OPTIONS" and request.path.startswith("/rest/")
    return Response(status=204) if is_ours else None


@blueprint.get("/health")
@blueprint.get(f"{V}/health")
@security.public
def health() -> Any:
    return {"status": "pass", "version": VERSION}


@blueprint.get(f"{V}/mercure-info")
def mercure_info() -> Any:
    raise Refusal("mercure", "Linkloupe has no Mercure hub.", 501)


@blueprint.post(f"{V}/short-urls")
def create() -> Any:
    _args(schemas.Strict())
    return _show([_create(json_body())])[0]


@blueprint.get(f"{V}/short-urls/shorten")
def shorten() -> Any:
    given = request.args.to_dict()
    if (format := given.pop("format", "json")) not in ("json", "txt"):
        raise schemas.InvalidFields({"format": ["Give json or txt."]})
    made = _create({"findIfExists": True} | given | {"apiKey": None})
    if format == "txt":
        return Response(sharing.address(made), mimetype="text/plain")
    return _show([made])[0]


@blueprint.get(f"{V}/short-urls")
def index() -> Any:
    args = _args(schemas.ListArgs())
    window, (order, way) = _window(args, 10), args.pop("orderBy").split("-")
    args["q"] = filters.search_text(args.get("q", ""))
    args["domain"] = _domain(args["domain"]) if "domain" in args else None
    wanted = listing.Criteria(**args, order=schemas.ORDERS[order], descending=way == "DESC")
    found, total = totals.page(auth.user(), wanted, window)
    return {"shortUrls": _page(_show(found), total, window)}


@blueprint.get(f"{V}/short-urls/<path:code>")
def read(code: str) -> Any:
    return _show([_named(code, _args(schemas.DomainArgs()))])[0]


@blueprint.patch(f"{V}/short-urls/<path:code>")
def change(code: str) -> Any:
    short_url = _named(code, _args(schemas.DomainArgs()))
    given = schemas.load(schemas.ShortUrlChange(), json_body())
    if _domain(given.pop("domain", short_url.domain)) != short_url.domain:
        raise schemas.InvalidFields({"domain": ["A short URL cannot move to another domain."]})
    texts = {"title": schemas.title(given["title"])} if "title" in given else {}
    user, origin = auth.user(), request.host_url
    return _show([listing.change_titled(user, short_url, _options(given), texts, origin)])[0]


@blueprint.delete(f"{V}/short-urls/<path:code>")
def delete(code: str) -> Any:
    service.delete(auth.user(), code, domain=_domain(_args(schemas.DomainArgs()).get("domain")))
    return "", 204


@blueprint.get(f"{V}/visits/non-orphan")
@blueprint.get(f"{V}/short-urls/<path:code>/visits")
@limits.statistics
def visits(code: str | None = None) -> Any:
    args = _args(schemas.VisitArgs(exclude=() if code else ["domain"]))
    short_url, window = _named(code, args) if code else None, _window(args)
    found, total = totals.clicks(auth.user(), short_url, window, **args)
    return {"visits": _page([_visit(click) for click in found], total, window)}


@blueprint.get(f"{V}/visits")
@limits.statistics
def visit_totals() -> Any:
    _args(schemas.Strict())
    ours = _sum(totals.of_owner(auth.user()))
    return {"visits": {"nonOrphanVisits": ours, "orphanVisits": _sum(Tally())}}


@blueprint.get(f"{V}/tags")
def tags() -> Any:
    return {"tags": _page_of_tags()}


@blueprint.get(f"{V}/tags/stats")
@limits.statistics
def tag_totals() -> Any:
    page = _page_of_tags()
    page["data"] = [
        {"tag": tag, "shortUrlsCount": count, "visitsSummary": _sum(tally)}
        for tag, (count, tally) in totals.of_tags(auth.user(), page["data"]).items()
    ]
    return {"tags": page}


@blueprint.get(f"{V}/domains")
def list_domains() -> Any:
    def redirects(root: str | None = None, missing: str | None = None) -> dict[str, str | None]:
        names = ("baseUrlRedirect", "regular404Redirect", "invalidShortUrlRedirect")
        return dict(zip(names, (root, missing, missing), strict=True))

    data = [{"domain": _default_domain(), "isDefault": True, "redirects": redirects()}]
    for each in domains.usable(auth.user()):
        shown = redirects(each.root_url, each.not_found_url)
        data.append({"domain": each.host, "isDefault": False, "redirects": shown})
    return {"domains": {"data": data, "defaultRedirects": redirects()}}


@limits.submissions
def _create(body: dict[str, Any]) -> ShortUrl:
    # Clients send every field of their form, with null or "" for what was left out.
    given = schemas.load(
        schemas.NewShortUrl(), {k: v for k, v in body.items() if v not in (None, "")}
    )
    user, url, options = auth.user(), given.pop("url"), _options(given)
    where = {"domain": _domain(given.get("domain")), "origin": request.host_url}
    code, title = given.get("code"), schemas.title(given.get("title"))
    same = given.get("findIfExists") and listing.find_same(user, url, options, code=code, **where)
    return same or listing.create_titled(
        user, url, options, title, code=code, always_new=True, **where
    )


def _options(given: dict[str, Any]) -> dict[str, Any]:
    names = ("url", "tags", "starts_at", "expires_at", "max_clicks", "crawlable")
    return {name: given[name] for name in names if name in given}


def _args(schema: Schema) -> dict[str, Any]:
    given = {
        name: values if name.endswith("[]") else values[-1]
        for name, values in request.args.lists()
        if name != "apiKey" and any(values)
    }
    return schemas.load(schema, given)


def _default_domain() -> str:
    return urlsplit(addresses.base_url()).netloc


def _domain(name: str | None) -> str:
    """Shlink names the default domain by its host, or as DEFAULT."""
    return "" if not name or name in ("DEFAULT", _default_domain()) else domains.host_name(name)


def _named(code: str, args: dict[str, Any]) -> ShortUrl:
    return service.get(auth.user(), code, domain=_domain(args.pop("domain", None)))


def _window(args: dict[str, Any], usual: int = schemas.MAX_PAGE_SIZE) -> Window:
    asked = args.pop("itemsPerPage", usual)
    size = asked if asked > 0 else schemas.MAX_PAGE_SIZE  # -1 asks for all.
    return Window((args.pop("page") - 1) * size, size)


def _page(data: Sequence[object], total: int, window: Window) -> dict[str, Any]:
    pagination = {
        "currentPage": window.offset // window.limit + 1,
        "pagesCount": max(1, -(-total // window.limit)),
        "itemsPerPage": window.limit,
        "itemsInCurrentPage": len(data),
        "totalItems": total,
    }
    return {"data": data, "pagination": pagination}


def _page_of_tags() -> dict[str, Any]:
    args = _args(schemas.TagArgs())
    word, window = args["searchTerm"].casefold(), _window(args)
    found = [tag for tag in service.tag_counts(auth.user()) if word in tag.casefold()]
    found.sort(key=str.casefold)
    return _page(*window.of(found), window)


def _show(found: list[ShortUrl]) -> list[dict[str, Any]]:
    titles, tallies = listing.titles(auth.user(), found), totals.of_short_urls(found)
    return [
        {
            "shortCode": each.code,
            "shortUrl": sharing.address(each),
            "longUrl": each.url,
            "dateCreated": _time(each.created_at),
            "tags": each.tags,
            "title": titles[each.id],
            "domain": each.domain or None,
            "crawlable": each.crawlable,
            "forwardQuery": True,
            "hasRedirectRules": bool(each.rules),
            "visitsSummary": _sum(tallies[each.id]),
            "meta": {
                "validSince": _time(each.starts_at),
                "validUntil": _time(each.expires_at),
                "maxVisits": each.max_clicks,
            },
        }
        for each in found
    ]


def _visit(click: Click) -> dict[str, Any]:
    country = geoip.country_names().get(click.country, click.country)
    place = {"countryCode": click.country, "countryName": country, "cityName": click.city}
    unknown = {"regionName": "", "latitude": None, "longitude": None, "timezone": ""}
    return {
        "referer": click.referrer_url,
        "date": _time(click.at),
        "userAgent": click.user_agent,
        "potentialBot": click.kind != PERSON,
        "visitLocation": place | unknown | {"isEmpty": False} if click.country else None,
    }


def _sum(tally: Tally) -> dict[str, int]:
    return {"total": tally.requests, "nonBots": tally.people, "bots": tally.requests - tally.people}


def _time(at: float | None) -> str | None:
    return None if at is None else datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")


@errors.format_for("/rest/")
def _error(refusal: Refusal) -> Response:
    status = 400 if refusal.status in (409, 422) else refusal.status
    name, detail = ERROR_TYPES.get(refusal.code, refusal.code.replace("_", "-")), refusal.message
    more: dict[str, Any] = {}
    if status == 401:
        name = "invalid-api-key" if _read_key() else "missing-authentication"
        detail = "Send a valid API key in the X-Api-Key header."
    elif status == 404 and (code := (request.view_args or {}).get("code")):
        name, more = "short-url-not-found", {"shortCode": code}
    elif status == 400 and refusal.code != "code_taken":
        field = {"code": ["customSlug"], "url": ["longUrl"], "domain": ["domain"]}
        names = getattr(refusal, "names", field.get(refusal.code.partition("_")[0], []))
        name, more = "invalid-data", {"invalidElements": names}
    kind, title = f"https://shlink.io/api/error/{name}", HTTP_STATUS_CODES[status]
    response = jsonify(type=kind, title=title, detail=detail, status=status, **more)
    response.status_code, response.mimetype = status, "application/problem+json"
    return response
