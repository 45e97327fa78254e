"""The `broken_links` rule: which of a page's links have broken since the last run."""

import re
from urllib.parse import parse_qsl

from extract.text import tidy
from models import RECOVERED, NewAlert
from monitors.checks import MAX_LINKS, LinkResults
from monitors.records import Memory, RuleKind

_SCOPE = 2  # Raise it when links are checked for more: what that finds joins the baseline.
_NAMED_LINKS = 5
_STATIC_FILE = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|m?js|woff2?|ttf|otf|mp[34]|webm|pdf)$", re.IGNORECASE
)
_CACHE_BUSTER = re.compile(
    r"_*(?:|\d+|v|ver|version|rev|t|ts|time|timestamp|cb|cache\w*|nocache|bust|rand|random|hash"
    r"|sig|signature|expires|token|nonce|utm_\w+|x-(?:amz|goog)-[\w-]+)",
    re.IGNORECASE,
)


def evaluate(known: Memory, links: LinkResults, rendered: bool) -> tuple[Memory, NewAlert | None]:
    """Alert on newly broken links. One that was broken when first checked is only listed."""
    # The links that have had no first check yet.
    awaited = frozenset(known.get("awaited", ())) if "broken" in known else links.on_page
    if known.get("scope") != _SCOPE:  # A render now has the links in shadow roots too.
        awaited = awaited.union(links.on_page if rendered else links.newly_checked)
    stored: dict[str, str] = known.get("broken", {})
    earlier = _earlier_addresses([*stored, *awaited], links.on_page)
    before = {url: stored[old] for url, old in earlier.items() if old in stored}
    awaited = frozenset(url for url, old in earlier.items() if old in awaited)
    broken = {url: error for url, error in before.items() if url not in links.working}
    broken |= links.broken
    new = [url for url in broken if url not in before and url not in awaited]
    reported = set(known.get("reported", ())) - links.ignored
    open_now = [url for url in broken if earlier.get(url) in reported] + new
    note = f"Broken links: {len(broken):,} of {len(links.on_page):,}."
    memory = {"failing": bool(open_now), "note": note, "broken": broken, "reported": open_now}
    memory["scope"] = _SCOPE
    if links.unchecked:
        memory["untested"] = True
        memory["note"] = f"{links.why_unchecked} {note} Not checked: {len(links.unchecked):,}."
        memory["awaited"] = [url for url in links.unchecked if url in awaited][:MAX_LINKS]
    if new:
        return memory, _newly_broken({url: broken[url] for url in new})
    if reported and not open_now:
        message = "The links that broke are fixed or gone from the page."
        return memory, NewAlert(RECOVERED, message, {"rule": RuleKind.BROKEN_LINKS})
    return memory, None


def _earlier_addresses(known: list[str], on_page: frozenset[str]) -> dict[str, str]:
    """Map links on the page to the known ones that they are, or replace with a new `?v=`."""
    gone = {_identity(url): url for url in known if url not in on_page}
    renamed = {url: old for url in on_page if gone and (old := gone.get(_identity(url)))}
    return renamed | {url: url for url in known if url in on_page}


def _identity(url: str) -> tuple[str, ...]:
    """Return an address without the parts of its query that change on every visit."""
    address, _, fragment = url.partition("#")
    path, _, text = address.partition("?")
    query = [] if _STATIC_FILE.search(path) else parse_qsl(text, keep_blank_values=True)
    kept = [f"{name}={value}" for name, value in query if not _CACHE_BUSTER.fullmatch(name)]
    return (path, fragment, *kept)


def _newly_broken(errors: dict[str, str]) -> NewAlert:
    listed = [{"url": url, "error": error} for url, error in errors.items()]
    lines = ["1 link has broken." if len(errors) == 1 else f"{len(errors):,} links have broken."]
    lines += [f"{tidy(link['url'], 200)} ({link['error']})" for link in listed[:_NAMED_LINKS]]
    if len(errors) > _NAMED_LINKS:
        lines.append(f"and {len(errors) - _NAMED_LINKS:,} more")
    return NewAlert(
        RuleKind.BROKEN_LINKS, "\n".join(lines), {"links": listed, "total": len(errors)}
    )
