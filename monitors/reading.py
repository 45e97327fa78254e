"""Reading what a selector rule names from an answer: by CSS selector, JSON path or offer."""

from functools import cached_property
from typing import Any

from extract import bounded_json
from extract.text import tidy
from models import Refusal
from monitors import json_paths, offers, proposals, selectors
from monitors.records import Offer, Rule, RuleKind
from monitors.selectors import Selection
from probe.loader import Page
from probe.page import MAX_BYTES


class Content:
    """A fetched answer, as HTML or as JSON. A rule that does not fit it gets a Refusal."""

    def __init__(self, page: Page) -> None:
        self._document, self._response = page.shown, page.response

    def read(self, rule: Rule) -> Selection:
        if rule.path:
            return json_paths.select(self._json, rule.path)
        if self._document is None:
            message = "It is not an HTML page. To watch JSON, give a path such as $.price."
            raise Refusal("not_html", message)
        if rule.offer:
            if found := self.offers.get(rule.offer):
                return found
            raise Refusal("offer_not_found", f"The page's structured data has no {rule.offer}.")
        return selectors.select(self._document, rule.css or "", rule.attribute)

    @cached_property
    def offers(self) -> dict[Offer, Selection]:
        """What the page's structured data states."""
        if self._document is None:
            return {}
        found = {offer: offers.read(self._document, offer) for offer in Offer}
        return {offer: selection for offer, selection in found.items() if selection.matches}

    def propose(self, text: str) -> Rule:
        """Return a rule that reads the place where `text` is."""
        if self._document is None:
            rule = Rule(RuleKind.SELECTOR, path=json_paths.propose(self._json, text))
        else:
            rule = Rule(RuleKind.SELECTOR, css=proposals.propose(self._document, text))
        if not rule.source:
            message = f"The page does not show “{tidy(text, 80)}”. Copy a few words as they stand."
            raise Refusal("text_not_found", message)
        return rule

    @cached_property
    def _json(self) -> Any:
        if self._response.truncated:
            raise Refusal(
                "not_json",
                f"The answer is over {MAX_BYTES // 10**6} MB, or not JSON, and was not read whole.",
            )
        try:
            return bounded_json.loads(self._response.body)
        except ValueError:
            raise Refusal("not_json", "The answer is not JSON, so a path finds nothing.") from None
