"""A short URL's tags, the UTM builder, and the filters of the list."""

import pytest
from pyquery import PyQuery

from accounts import service as account_service
from shorturls import utm
from tests.support.people import bearer

API = "/api/v1/short-urls"
PAGE = "https://example.com/page"


def shorten(web, code, url=PAGE, **body):
    return web.post(API, json={"url": url, "code": code, "fetch": False, **body}).json


def listed(web, **query):
    return sorted(item["code"] for item in web.get(API, query_string=query).json["items"])


def test_two_short_urls_of_one_target_have_tags_of_their_own(web):
    assert shorten(web, "a", tags=["Spring", " print ", "spring"])["tags"] == ["spring", "print"]
    shorten(web, "b", tags=["autumn"])
    assert listed(web, tag="SPRING") == ["a"]
    assert web.patch(f"{API}/b", json={"tags": ["spring"]}).json["tags"] == ["spring"]
    assert (listed(web, tag="spring"), listed(web, tag="autumn")) == (["a", "b"], [])


def test_the_list_is_filtered_by_the_targets_campaign(web):
    shorten(web, "a", f"{PAGE}?utm_campaign=big+sale")
    shorten(web, "b", f"{PAGE}?utm_campaign=big%20sale2")
    shorten(web, "c", f"{PAGE}#?utm_campaign=big+sale")
    shorten(web, "d", f"{PAGE}?utm_campaign=%73ale")
    shorten(web, "e", f"{PAGE}?utm_campaign=sale#top")
    shorten(web, "f", f"{PAGE}?utm_campaign=sales&old_utm_campaign=sale")
    assert listed(web, utm_campaign="sale") == ["d", "e"]
    assert listed(web, utm_campaign="big sale") == ["a"]
    page = PyQuery(web.get("/app/short-urls?utm_campaign=big+sale").text)
    assert page(".short-code").text() == "/a"


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_tags_survive_export_and_import(app, web, stranger, kind):
    entry_id = shorten(web, "aaa", tags=["x, y", "z"])["entry_id"]
    shorten(web, "bbb")
    web.patch(f"/api/v1/entries/{entry_id}", json={"tags": ["read"]})
    file = web.get(f"/api/v1/export?format={kind}").text.replace("aaa", "c").replace("bbb", "d")
    key = bearer(account_service.add_key(stranger)[1])
    app.test_client().post("/api/v1/import", data=file, headers=key)
    items = app.test_client().get(API, headers=key).json["items"]
    assert {it["code"]: it["tags"] for it in items} == {"c": ["x, y", "z"], "d": []}


def test_another_shorteners_tags_go_to_the_short_url(web):
    web.post("/api/v1/import", data=f"shortCode,longUrl,tags\nab,{PAGE},one|two\n")
    assert web.get(f"{API}/ab").json["tags"] == ["one", "two"]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("a.test/p", "a.test/p?utm_source=a%20%26%20b"),
        ("a.test/?x=%7E&utm_source=old&utm_term=t#top", "a.test/?x=%7E&utm_source=a%20%26%20b#top"),
    ],
)
def test_the_builder_changes_only_its_own_parameters(url, expected):
    assert utm.with_values(url, {"utm_source": "a & b", "utm_term": ""}) == expected


def test_the_form_builds_the_target_and_offers_its_values_again(web):
    form = {"url": PAGE, "code": "a", "fetch": "false", "tags": "x, y", "utm_medium": ""}
    web.post("/app/short-urls", data=form | {"utm_source": "mail", "utm_campaign": "spring"})
    made = web.get(f"{API}/a").json
    assert made["url"] == f"{PAGE}?utm_source=mail&utm_campaign=spring"
    assert made["tags"] == ["x", "y"]
    page = PyQuery(web.get("/app/short-urls").text)
    assert page("#used-utm_source option").attr("value") == "mail"

    retyped = f"{PAGE}?utm_source=poster&utm_campaign=spring"
    web.post("/app/short-urls/1", data={"url": retyped, "utm_source": "mail", "utm_campaign": ""})
    assert web.get(f"{API}/a").json["url"] == f"{PAGE}?utm_source=poster"
