"""Validates where a short URL may lead: the web, mail, a telephone, or an app that is listed."""

import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import parse_qsl, unquote

import ada_url

import settings
import urls
from models import Refusal, RoutingRule
from shorturls import codes

SCHEMES = ("mailto", "tel", "sms")

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.IGNORECASE)
_MAIL_DOMAIN = re.compile(r"@([^,;>\s]+)")
_NUMBERS = re.compile(r"(?://)?(?:[\d+*#().,pw-]|%23|%2a)*(?:[;?&#].*)?", re.IGNORECASE)


def accept(typed: str, origin: str | None) -> str:
    """A target as it is stored. `origin` is where this request reached us."""
    url = normalise(typed)
    if urls.is_web(url):
        codes.refuse_own(url, origin)
    return url


def normalise(typed: str) -> str:
    """As `accept`, but that it may be one of our own short URLs. It reads no database."""
    text = typed.strip()
    scheme = match[1].lower() if (match := _SCHEME.match(text)) else ""
    if scheme not in (*SCHEMES, *settings.get().app_schemes):
        return _web_address(text)
    urls.limit_length(text)
    if not urls.is_valid(text):
        raise Refusal("url_invalid", f"That is not a valid {scheme}: address.")
    address, mark, query = ada_url.URL(text).href.partition("?")
    url = address.replace(" ", "" if scheme in ("tel", "sms") else "%20") + mark + query
    urls.limit_length(url)
    rest = url.partition(":")[2]
    if scheme == "mailto" and not (_mail_domains(url) or query):
        raise Refusal("url_invalid", "Give an email address, as in mailto:shop@example.com.")
    lacks_number = not (re.search(r"\d", rest) or (scheme == "sms" and "body=" in rest))
    if scheme in ("tel", "sms") and (lacks_number or not _NUMBERS.fullmatch(rest)):
        raise Refusal("url_invalid", f"Give a telephone number, as in {scheme}:+15550100.")
    if not permitted(url):
        raise Refusal("domain_not_allowed", "This server does not accept that domain.", 403)
    return url


def accept_rules(
    rules: Iterable[RoutingRule], origin: str | None, known: Iterable[RoutingRule] = ()
) -> tuple[RoutingRule, ...]:
    """The rules with their targets as they are stored. Those of `known` are so already."""
    accepted, stored = [], {rule.url for rule in known}
    for number, rule in enumerate(rules, 1):
        try:
            url = rule.url if rule.url in stored else accept(rule.url, origin)
        except Refusal as refusal:
            raise refusal.prefixed(f"Rule {number}:") from None
        accepted.append(replace(rule, url=url))
    return tuple(accepted)


def permitted(url: str) -> bool:
    """Whether the operator's lists of domains and schemes still allow a stored target."""
    if urls.is_web(url):
        return urls.permitted(url)
    scheme = url.partition(":")[0]
    if scheme == "mailto":
        found = [f"http://{domain}/" for domain in _mail_domains(url)]
        return all(urls.is_valid(each) and urls.permitted(each) for each in found)
    # An app's "host" is seldom a domain, so that only the blocked ones can apply.
    config = settings.get()
    blocked = urls.within(urls.host(url).lower(), config.blocked_domains)
    return scheme in (*SCHEMES, *config.app_schemes) and not blocked


def _web_address(text: str) -> str:
    try:
        return urls.accept(text)
    except Refusal as refusal:
        if refusal.code != "url_scheme":
            raise
        *most, last = ("http", "https", *SCHEMES, *settings.get().app_schemes)
        scheme = text.partition(":")[0][:20].lower()
        message = f"A target's scheme must be {', '.join(most)} or {last}, not “{scheme}”."
        raise Refusal("url_scheme", message) from None


def _mail_domains(url: str) -> list[str]:
    recipients, _, query = url.partition("?")
    others = [value for name, value in parse_qsl(query) if name.lower() in ("to", "cc", "bcc")]
    return _MAIL_DOMAIN.findall(",".join([unquote(recipients), *others]))
