"""Answers that turn the checker away: bot walls and sign-in pages, whatever their status."""

import re
from urllib.parse import urlsplit

from probe import wording
from probe.reading import Reading
from probe.response import Response

_SHORT, _NEXT_TO_NOTHING = 500, 100  # Characters of prose.
_WALL_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "sg-captcha")
_WALL_PATH = re.compile(r"captcha|/challenge\b|/sorry/|^https?://consent\.")
_REFUSAL = re.compile(r"permission|reference|blocked|captcha|verif|enable|request")
_SIGN_IN_PATH = re.compile(
    r"(?<![a-z])(?:(?:service)?log[-_]?[io]n|sign[-_]?in|sso|o?auth\d?|authorize|authwall|saml"
    r"|sessions?/new|anmeld\w+|connexion)(?![a-z])"
)


def is_bot_wall(asked: str, response: Response, page: Reading | None) -> bool:
    if any(name in response.headers for name in _WALL_HEADERS):
        return True
    if page is None or len(page.prose) > _SHORT:
        return False
    failed = response.status >= 400
    if wording.WALL.search(page.text):
        return failed or not _has(page, "textarea")  # A contact form may ask the same.
    if any(map(wording.WALL_TITLE.fullmatch, page.headlines)):
        return failed or bool(page.scripts) or bool(_REFUSAL.search(page.text))
    if _arrived_at(_WALL_PATH, asked, response.url):
        return True
    # Vendors add their script to a site's ordinary pages too, its 404 page included.
    blank = len(page.prose) < _NEXT_TO_NOTHING and not _has(page, "h1", "a")
    return (
        blank and response.status not in (404, 410) and bool(wording.WALL_CODE.search(page.markup))
    )


def is_sign_in(asked: str, response: Response, page: Reading) -> bool:
    """Whether a sign-in page stands where the link promised something else."""
    moved = response.url != asked
    if len(page.prose) > _SHORT * (2 if moved else 1) or _SIGN_IN_PATH.search(_place(asked)):
        return False
    if _arrived_at(_SIGN_IN_PATH, asked, response.url):
        return True
    fields = page.document.root.iter("input")
    if not any(field.get("type", "").lower() == "password" for field in fields):
        return False
    sent_elsewhere = _last_step(response.url) not in ("", _last_step(asked))
    return (sent_elsewhere and len(page.prose) < _NEXT_TO_NOTHING) or bool(
        _last_step(asked) and wording.SIGN_IN.search(page.text)
    )


def _arrived_at(place: re.Pattern[str], asked: str, final: str) -> bool:
    return final != asked and bool(place.search(_place(final))) and not place.search(_place(asked))


def _place(url: str) -> str:
    return url.partition("?")[0].lower()


def _last_step(url: str) -> str:
    return urlsplit(url).path.rstrip("/").rpartition("/")[2]


def _has(page: Reading, *tags: str) -> bool:
    return next(page.document.root.iter(*tags), None) is not None
