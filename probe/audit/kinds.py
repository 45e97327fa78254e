"""Every kind of problem that a site's audit reports, with its rank, its name and its usual fix."""

from enum import IntEnum
from typing import NamedTuple

from extract.platforms import Flaw


class Rank(IntEnum):
    ERROR = 0  # Something is broken.
    WARNING = 1
    NOTICE = 2
    UNCHECKED = 3  # We cannot tell.

    @property
    def severity(self) -> str:
        """As the command names it."""
        return "warning" if self is Rank.UNCHECKED else self.name.lower()


class Kind(NamedTuple):
    rank: Rank
    label: str
    fix: str = ""


def _share(label: str) -> Kind:
    """The page declares no card, some platforms refuse it, or a broken link is the error."""
    return Kind(Rank.WARNING, label)


def _broken_card(label: str) -> Kind:
    """The page declares a card, and it fails on every platform that reads the tag."""
    return Kind(Rank.ERROR, label)


UNCONFIRMED_CARD = "share_unconfirmed"  # Its cause is the kind that it may be.


KINDS = {
    "broken_link": Kind(Rank.ERROR, "Broken link", "Correct the link, or restore its target."),
    "insecure_link": Kind(Rank.WARNING, "Plain HTTP", "Use the https:// address, if it has one."),
    "redirect_chain": Kind(Rank.WARNING, "Redirect chain"),
    "internal_redirect": Kind(Rank.NOTICE, "Link through a redirect"),
    "moved_link": Kind(Rank.NOTICE, "Moved link"),
    "missing_title": Kind(Rank.WARNING, "No title", "Add a <title> that names the page."),
    "duplicate_title": Kind(
        Rank.NOTICE, "Same title", "Give each page its own title, or name one as the canonical."
    ),
    "missing_description": Kind(
        Rank.NOTICE, "No description", 'Add <meta name="description"> with a sentence or two.'
    ),
    "duplicate_description": Kind(
        Rank.NOTICE, "Same description", "Describe each page in its own words."
    ),
    "missing_h1": Kind(Rank.NOTICE, "No main heading", "Mark the page's heading as <h1>."),
    "missing_alt": Kind(
        Rank.NOTICE, "Image without alt", 'Describe each in alt, or write alt="" for decoration.'
    ),
    "canonical_broken": Kind(
        Rank.WARNING, "Broken canonical", "Name the page's own working address as its canonical."
    ),
    "canonical_redirect": Kind(Rank.WARNING, "Canonical that redirects"),
    "sitemap_noindex": Kind(
        Rank.WARNING, "noindex in the sitemap", "Take it out of the sitemap, or drop the noindex."
    ),
    "sitemap_redirect": Kind(Rank.NOTICE, "Redirect in the sitemap"),
    "orphan_page": Kind(
        Rank.NOTICE, "Only in the sitemap", "Link to it from a page, or take it out of the sitemap."
    ),
    "share_missing_title": _share("Card without a title"),
    "share_missing_image": _share("Card without an image"),
    "share_tags_by_script": _broken_card("Card made by script"),
    "share_tags_too_late": _share("Card tags too late"),
    "share_relative_url": _broken_card("Relative card image"),
    "share_invalid_url": _broken_card("Invalid card address"),
    "share_robots_disallowed": _share("Card shut out by robots.txt"),
    "share_robots_disallowed_image": _share("Card image shut out by robots.txt"),
    f"share_{Flaw.UNREACHABLE}": _share("Unreachable card image"),
    f"share_{Flaw.INVALID}": _broken_card("Unusable card image"),
    f"share_{Flaw.TYPE}": _share("Card image of a refused type"),
    f"share_{Flaw.HEAVY}": _share("Card image too heavy"),
    f"share_{Flaw.SMALL}": _share("Card image too small"),
    f"share_{Flaw.WIDE}": _share("Card image too wide"),
    UNCONFIRMED_CARD: Kind(
        Rank.UNCHECKED, "Card not confirmed", "Inspect one of the pages, and read its share check."
    ),
    "unjudged_link": Kind(Rank.UNCHECKED, "Link not checked", "Open it in a browser to be sure."),
    "unread_page": Kind(Rank.UNCHECKED, "Page not read", "Allow rendering, and audit again."),
}
ADVICE = tuple(name for name, kind in KINDS.items() if kind.rank in (Rank.WARNING, Rank.NOTICE))
# These end once their link works, whichever pages have it.
ABOUT_VERDICT = ("broken_link", "unjudged_link", "canonical_broken")
