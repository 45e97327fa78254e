"""What the timeline says has changed between two fetches."""

import io
from dataclasses import replace

import pytest
from PIL import Image

import parsing
from probe import crawler_views, images
from tests.support.site import Reply, html, picture


@pytest.fixture
def fetch(web, site, run_jobs):
    """Fetch the article again, and give the text of the timeline's newest step."""

    def again():
        if web.post("/api/v1/entries/1/refresh", json={"check": 0}).status_code == 404:
            web.post("/api/v1/entries", json={"url": site.url("/article"), "check": 0})
        run_jobs()
        shown = parsing.parse(web.get("/app/entries/1/timeline").data, "http://localhost/")
        return " ".join(shown.tree(".timeline > li").eq(0).text().split())

    site.article()
    again()
    return again


def add_to_head(site, tags):
    site["/article"] = site.routes["/article"].replace("<body>", f"{tags}<body>")


def test_the_same_page_did_not_change(fetch):
    assert "The preview did not change" in fetch()


def test_a_new_picture_at_the_same_address_is_named(site, fetch):
    site["/cover.png"] = picture(colour="red")
    assert "Image: a new image at the same address" in fetch()


def test_the_same_photo_is_not_new_for_being_encoded_otherwise(site, fetch, monkeypatch):
    Image.effect_noise((300, 200), 30).save(photo := io.BytesIO(), "JPEG")
    site["/cover.png"] = Reply(photo.getvalue(), type="image/jpeg")
    with monkeypatch.context() as patch:  # As 0.1.0 fetched it.
        patch.setattr(crawler_views, "_add_robots", lambda facts, _: facts)
        patch.setattr(images, "PREVIEW", replace(images.PREVIEW, photos_as_jpeg=False))
        assert "a new image" in fetch()
    assert "The preview did not change" in fetch()
    site["/cover.png"] = picture()
    assert "a new image" in fetch()


def test_each_changed_field_is_named(site, fetch):
    add_to_head(site, '<meta name="author" content="Ada Lovelace">')
    add_to_head(site, '<meta property="article:published_time" content="2024-05-01">')
    step = fetch()
    assert "Author: none Ada Lovelace" in step
    assert "Published: none 2024-05-01" in step


def test_share_problems_are_named_as_fixed_or_new(site, fetch):
    add_to_head(site, '<meta name="twitter:card" content="summary_large">')
    step = fetch()
    assert "twitter:card added" in step
    assert "Fixed twitter:card is missing" in step
    assert 'New problem twitter:card is "summary_large"' in step
    assert "og:url" not in step


def test_a_page_that_lost_its_title_loses_it_in_the_history(web, site, fetch):
    site["/article"] = html("")
    assert "Title: Growing tomatoes none" in fetch()
    entry = web.get("/api/v1/entries/1").json
    assert (entry["title"], entry["description"]) == (None, None)
    assert web.get("/api/v1/entries?q=tomatoes").json["total"] == 0
