"""Trying a selector on a page before it is saved, and proposing one for some text."""

from collections.abc import Callable

import gevent
from cachetools import TTLCache

import urls
from accounts import quotas
from models import Refusal, Render, User
from monitors import checks, rules
from monitors.reading import Content
from monitors.records import Offer, Rule
from monitors.selectors import Selection
from monitors.service import find_entry
from runtime import cpu, memory_budget

PAGE_CACHE_SECONDS = 30
PAGE_CACHE_SIZE = 4

# A selector is tried as it is typed, and the page should not be fetched for every letter.
_pages: TTLCache[tuple[int, str], Content] = TTLCache(PAGE_CACHE_SIZE, PAGE_CACHE_SECONDS)


def pick(
    user: User, typed_url: str, wanted: Rule | str, before_fetch: Callable[[], None]
) -> tuple[Rule, Selection]:
    """Return what a rule reads now. Given text that the page shows, propose the rule too."""
    content = _content(user, typed_url, before_fetch)
    rule = cpu.run(content.propose, wanted) if isinstance(wanted, str) else wanted
    return rule, cpu.run(content.read, rule)


def offers(user: User, typed_url: str, before_fetch: Callable[[], None]) -> dict[Offer, Selection]:
    """Return the price and availability that a page's structured data states now."""
    content = _content(user, typed_url, before_fetch)
    return cpu.run(lambda: content.offers)


def _content(user: User, typed_url: str, before_fetch: Callable[[], None]) -> Content:
    """Return a page's content. `before_fetch` is called unless it is cached."""
    quotas.require(user, "monitor")
    key = (user.id, urls.accept(typed_url))
    if (content := _pages.get(key)) is None:
        before_fetch()
        content = _pages[key] = _fetch(user, key[1])
        gevent.spawn_later(PAGE_CACHE_SECONDS + 1, _pages.expire)  # Frees the tree when idle.
    return content


def _fetch(user: User, url: str) -> Content:
    with memory_budget.reservation() as reserve:
        judgement, loaded = checks.load(url, checks.PageClient(reserve), content=True)
    if loaded is None:
        raise Refusal(judgement.code, f"The page cannot be read. {rules.describe(judgement)}")
    entry = find_entry(user, url)
    return Content(checks.run_script(loaded, entry.render if entry else Render.AUTO, user))
