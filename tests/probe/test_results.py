"""A link's pages and places, which are kept as runs of pages."""

import random
from dataclasses import replace

import pytest

from models import Link, LinkKind, Place
from probe import problems
from probe.judgement import OK
from probe.results import Results


def test_every_place_is_given_back_in_order():
    chance, results, expected = random.Random(1), Results(), []
    for page in map(str, range(300)):
        lines = chance.choice([(), (1,), (1,), (1,), (2,), (1, 2)])
        places = tuple(Place(line, "Home", "Menu") for line in lines)
        results.add_page(page, [Link("/", "Home", LinkKind.ANCHOR, True, places)] if lines else [])
        expected += [(page, place) for place in places]
    finding = results.findings["/"]
    assert (list(finding.places()), finding.count) == (expected, len(expected))
    assert finding.pages == list(dict(expected))


@pytest.mark.parametrize("path", ["/login", "/anmelden", "/connexion", "/sessions/new", "/saml"])
def test_a_move_to_a_sign_in_page_is_not_offered_as_the_new_address(path):
    moved = replace(OK, permanent=True, final_url=f"https://example.com{path}")
    assert problems.new_address("https://example.com/report", moved) is None
    assert problems.new_address(f"https://old.example{path}", moved) == moved.final_url
