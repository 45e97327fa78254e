"""Validate and normalise addresses. Everything is parsed as a browser does it, by ada-url."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any
from urllib.parse import unquote

import ada_url

import settings
from models import Refusal

MAX_LENGTH = 4096
WEB_SCHEMES = ("http://", "https://")

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.IGNORECASE)
_ENCODED_LETTERS = re.compile(r"(?:%[89a-f][\da-f])+", re.IGNORECASE)
_HOST_AND_PORT = re.compile(r"(?!(?:tel|sms|fax|javascript|data):)[^/?#:]+:\d+(?:[/?#]|$)", re.I)
_CREDENTIALS = re.compile(r"(?!mailto:|sips?:|xmpp:)[^/?#:]+:[^/?#]*@", re.IGNORECASE)
_WRAPPERS = {"<": ">", '"': '"', "'": "'", "“": "”", "«": "»"}
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_NUMERIC_HOST = re.compile(r"[\d.]+|\[.*\]")


def normalise(typed: str) -> str:
    """Turn what a person typed or pasted into a full http(s) address, or refuse it."""
    text = _unwrap(typed)
    if not text:
        raise Refusal("url_missing", "Enter a web address, such as example.com/page.")
    limit_length(text)
    try:
        url = ada_url.URL(_with_scheme(text))
    except ValueError:
        raise Refusal(
            "url_invalid", "That is not a valid web address: check its host name and port."
        ) from None
    if url.username or url.password:
        raise Refusal(
            "url_credentials",
            "The address holds a user name or password. Remove those credentials.",
        )
    if "" in url.hostname.removesuffix(".").split("."):
        raise Refusal("url_invalid", "That is not a valid web address: its host has a stray dot.")
    limit_length(url.href)
    return url.href


def accept(typed: str) -> str:
    """Normalise an address, and check it against the allowed and blocked domains."""
    url = normalise(typed)
    if not permitted(url):
        raise Refusal("domain_not_allowed", f"This server does not accept {host(url)}.", 403)
    return url


def permitted(url: str) -> bool:
    config = settings.get()
    if not (config.allowed_domains or config.blocked_domains):
        return True
    name = host(url)
    if within(name, config.blocked_domains):
        return False
    return not config.allowed_domains or within(name, config.allowed_domains)


def resolve(base: str, reference: str) -> str | None:
    """The address that `reference` means on a page at `base`; None if it means nothing."""
    try:
        return ada_url.join_url(base, reference)
    except ValueError:
        return None


def is_web(url: str) -> bool:
    return url.startswith(WEB_SCHEMES)


def is_valid(url: str) -> bool:
    """False for a link that is listed as it was written, since no browser could parse it."""
    return ada_url.check_url(url)


@lru_cache(16)  # A request and its page ask several times over.
def host(url: str) -> str:
    return ada_url.URL(url).hostname.removesuffix(".")


def site(url: str) -> str:
    """The host without `www.`: links with the same one are internal."""
    return host(url).removeprefix("www.")


def registered_domain(url: str) -> str:
    """The domain as bought from a registrar, such as example.co.uk; else the host itself."""
    name = host(url)
    return name if _NUMERIC_HOST.fullmatch(name) else _public_suffixes().privatesuffix(name) or name


def origin(url: str) -> str:
    """The scheme, host and port of a normalised web address."""
    scheme, _, host = url.split("/", 3)[:3]
    return f"{scheme}//{host.rpartition('@')[2]}"


def after_origin(url: str) -> str:
    """The path, query and fragment of a normalised web address."""
    return "/" + url.split("/", 3)[-1]


def archived(url: str) -> str:
    """The address of a page's latest copy in the Wayback Machine, which may have none."""
    return f"https://web.archive.org/web/{url}"


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


@cache
def _public_suffixes() -> Any:
    """The package's own copy of the list. It takes 35 ms to load, so that waits for first use."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=True)


def within(name: str, domains: Iterable[str]) -> bool:
    return any(name == domain or name.endswith(f".{domain}") for domain in domains)


def _unwrap(typed: str) -> str:
    text = typed.strip().strip(_INVISIBLE).strip()
    if len(text) > 1 and _WRAPPERS.get(text[0]) == text[-1]:
        text = text[1:-1]
    return text.lstrip("<").rstrip(">").strip()


def _with_scheme(text: str) -> str:
    scheme = _SCHEME.match(text)
    if scheme and scheme[1].lower() in ("http", "https"):
        return text
    if scheme and not (_HOST_AND_PORT.match(text) or _CREDENTIALS.match(text)):
        raise Refusal(
            "url_scheme",
            f"Only http and https addresses work here, not the scheme “{scheme[1][:20].lower()}”.",
        )
    if text.startswith("/") and not text.startswith("//"):
        raise ValueError("a path alone")
    guess = ada_url.URL(f"https://{text.removeprefix('//')}")
    # As in a browser's address bar: a bare number, localhost or an unusual port means plain HTTP.
    if guess.port or guess.hostname == "localhost" or _NUMERIC_HOST.fullmatch(guess.hostname):
        return f"http://{text.removeprefix('//')}"
    if "." not in guess.hostname:
        raise ValueError("a lone word")
    return guess.href


def limit_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise Refusal(
            "url_too_long",
            f"The address is too long: {len(text):,} characters, and the limit is {MAX_LENGTH:,}.",
        )


def bare(url: str) -> str:
    """An address as people say it: in its own script, without the scheme or a lone slash."""
    rest = _ENCODED_LETTERS.sub(_decoded, url.partition("://")[2] or url)
    return rest.removesuffix("/") if rest.count("/") == 1 else rest


def _decoded(run: re.Match[str]) -> str:
    text = unquote(run[0])
    return text if text.isprintable() and "\ufffd" not in text else run[0]
