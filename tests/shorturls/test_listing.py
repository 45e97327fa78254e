"""Sorted lists of short URLs, as the adapters give them."""

import pytest

from models import Window
from shorturls import listing
from tests.support.clicks import add_short_url


@pytest.mark.parametrize("offset", range(5))
def test_the_most_clicked_come_first_on_every_page(owner, offset):
    clicks = [5000, 100, 99, 3, 0]
    for count in sorted(clicks, key=str):
        add_short_url(owner, f"c{count}", clicks=count)
    found, total = listing.page(owner, listing.Criteria(order="clicks"), Window(offset, 2))
    assert ([each.clicks for each in found], total) == (clicks[offset : offset + 2], 5)
