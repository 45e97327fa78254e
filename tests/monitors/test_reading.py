"""Rules for people who write no selector: offers, proposals and JSON paths; and the upgrade."""

import hashlib
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

import db
import parsing
from monitors import offers, proposals, selectors
from monitors.queries import history, monitors
from monitors.records import Offer
from tests.support.site import Reply, html

SALE = (
    '<p class="price"><del>$20.00</del> <span class="sr-only">Was $20.00</span><ins>$15</ins></p>'
)


def document(markup, url="http://shop.test/"):
    return parsing.parse(markup.encode(), url, "text/html; charset=utf-8")


def json_ld(**product):
    return (
        f'<script type="application/ld+json">{json.dumps({"@type": "Product", **product})}</script>'
    )


def product(price, stock):
    offer = {"price": price, "priceCurrency": "EUR", "availability": f"https://schema.org/{stock}"}
    return html("Kettle", body=json_ld(offers=offer) + "<h1>Kettle</h1><p>Steel, two litres</p>")


def answer(value):
    return Reply(json.dumps(value), headers={"Content-Type": "application/json"})


VARIANTS = json_ld(
    hasVariant=[
        {"offers": {"price": 8, "availability": "OutOfStock", "url": "/?variant=1"}},
        {"offers": {"price": "9.50", "availability": "InStock", "url": "/?variant=2"}},
    ]
)
MICRODATA = """<div itemscope itemtype="https://schema.org/Product">
<p itemprop="offers" itemscope itemtype="https://schema.org/Offer"><b itemprop="price"
 content="1299.00">1.299 €</b><link itemprop="availability" href="http://schema.org/PreOrder"></div>
<div itemscope itemtype="https://schema.org/Product"><b itemprop="price">3</b></div>"""
SPECIFIED = [{"price": 20, "priceType": "https://schema.org/ListPrice"}, {"price": 15}]


@pytest.mark.parametrize(
    ("markup", "query", "price", "availability"),
    [
        (VARIANTS, "", 9.5, "In stock"),
        (VARIANTS, "?variant=1", 8, "Out of stock"),
        (json_ld(offers={"@type": "AggregateOffer", "lowPrice": "1.299,00"}), "", 1299, None),
        (json_ld(offers=[{"priceSpecification": SPECIFIED}]), "", 15, None),
        (json_ld(offers=[None, {"price": [], "availability": 3}]), "", None, None),
        (MICRODATA, "", 1299, "Pre-order"),
        ('<meta property="product:price:amount" content="4.5">', "", 4.5, None),
        ('<meta property="og:availability" content="out of stock">', "", None, "Out of stock"),
    ],
)
def test_offers_come_from_structured_data(markup, query, price, availability):
    page = document(markup, f"http://shop.test/{query}")
    assert offers.read(page, Offer.PRICE).number == price
    assert offers.read(page, Offer.AVAILABILITY).excerpt == availability


@pytest.mark.parametrize(
    ("before", "text", "after", "later"),
    [
        (SALE, "$15", '<p>New</p><p class="price">$22</p>', "$22"),
        (
            '<p class="stock out-of-stock"><i class="sold-out">Sold out</i><i hidden>In stock</i>',
            "sold out",
            '<p class="stock in-stock"><i class="sold-out" hidden>Sold out</i><i>In stock</i>',
            "In stock",
        ),
        (
            '<aside><b class="price">$9</b></aside><div id="buy"><b class="price">$9</b> Add</div>',
            "$9",
            '<aside><b class="price">$9</b></aside><div id="buy"><b class="price">$7</b> Add</div>',
            "$7",
        ),
        (
            '<b class="css-1x2y3z Card_price__a8Zk2 mt-2">$12<sup>99</sup></b>',
            "12.99",
            '<hr><b class="css-9q8w7e Card_price__Qq3_x">$11</b>',
            "$11",
        ),
        (
            "<table><tr><th>Weight<td>2 kg<tr><th>Left<td>Seven</table>",
            "Seven",
            "<table><tr><th>Left<td>Six<tr><th>Weight<td>2 kg</table>",
            "Six",
        ),
        ("<p>One</p><p>Two</p>", "Two", "<p>One</p><p>Three</p>", "Three"),
    ],
)
def test_a_proposed_selector_outlasts_a_change(before, text, after, later):
    css = proposals.propose(document(f"<body>{before}"), text)
    assert selectors.select(document(f"<body>{after}"), css, None).text == later


def test_back_in_stock_fires_when_it_is_shown(clock, site):
    stock = '<h1>Kettle</h1><p id="stock"><span {}>Sold out</span> <span {}>In stock</span></p>'
    site["/"] = html(body=stock.format("", "hidden"))
    rule = {"kind": "selector", "css": "#stock", "test": "contains", "value": "in stock"}
    clock.monitor(site.url(), rule)
    assert clock.advance() == []
    site["/"] = html(body=stock.format("hidden", ""))
    assert clock.advance() == ["selector"]


def test_offers_are_listed_and_watched(web, clock, site):
    site["/"] = product("20.00", "OutOfStock")
    found = web.post("/api/v1/monitors/offers", json={"url": site.url()}).json
    assert (found["price"]["number"], found["availability"]["text"]) == (20, "Out of stock")
    clock.monitor(
        site.url(),
        {"kind": "selector", "offer": "price", "test": "below", "value": 18},
        {"kind": "selector", "offer": "availability", "test": "contains", "value": "In stock"},
    )
    assert clock.advance() == []
    site["/"] = product(15, "InStock")
    assert clock.advance() == ["selector", "selector"]
    site["/"] = html("Kettle", body="<h1>Kettle</h1>")
    assert "recovered" not in clock.advance()


def test_json_is_watched_by_a_path_that_can_be_proposed(web, clock, site):
    site["/"] = answer({"padding": "x" * 300_000, "items": [{"id": 7, "unit price": 1.299}]})
    found = web.post("/api/v1/monitors/pick", json={"url": site.url(), "text": "1.299"}).json
    assert (found["path"], found["number"]) == ('$.items[0]["unit price"]', 1.299)
    path = "items[?@.id == 7]['unit price']"
    made = clock.monitor(
        site.url(), {"kind": "selector", "path": path, "test": "below", "value": 1}
    )
    assert (clock.advance(), monitors.by_id(made).state) == ([], "ok")
    site["/"] = answer({"items": [{"id": 1}, {"id": 7, "unit price": 5e-05}]})
    assert clock.advance() == ["selector"]
    assert "is 0.00005" in clock.alerts[0].message


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ({"path": "$.a["}, "selector_invalid"),
        ({"path": "$..*..*"}, "selector_invalid"),
        ({"path": "$.a"}, "not_json"),
        ({"path": "$.a", "css": "p"}, "rule_invalid"),
        ({"text": "Was $20.00"}, "text_not_found"),
        ({}, "selector_invalid"),
    ],
)
def test_a_pick_that_cannot_work_says_why(web, site, given, code):
    site["/"] = html(body=SALE)
    refused = web.post("/api/v1/monitors/pick", json={"url": site.url(), **given})
    assert (refused.status_code, refused.json["code"]) == (422, code)


def test_a_small_threshold_survives_edit_and_a_rule_with_no_selector_is_refused(web, site):
    form = {"url": site.url(), "every": 3600, "kind": "down", "css": ".price", "test": "below"}
    web.post("/app/monitors/new", data=form | {"value": "0.00005"})
    assert 'value="0.00005"' in web.get("/app/monitors/1/edit").text
    refused = web.post("/app/monitors/1/edit", data=form | {"css": " ", "value": "7"})
    assert refused.status_code == 422
    assert "needs something to watch" in refused.text and 'value="7"' in refused.text
    assert web.get("/api/v1/monitors/1").json["rules"][1]["value"] == 0.00005


@pytest.mark.parametrize(("now", "alerts"), [("$15", []), ("$14", ["selector", "selector"])])
def test_the_upgrade_alerts_only_if_the_page_changed(clock, site, now, alerts):
    site["/"] = html(body=SALE.replace("$15", "$19"))
    rule = {"kind": "selector", "css": ".price"}
    made = clock.monitor(site.url(), rule, rule | {"test": "below", "value": 18})
    text = "$20.00 Was $20.00$15"
    digest = hashlib.sha256(text.encode()).hexdigest()
    memory = {
        "changed None .price": {"failing": False, "note": "", "digest": digest, "text": text},
        "below 18 .price": {"failing": False, "note": ""},
        "rendered": False,
    }
    monitors.update(made, memory=memory)
    history.add_value(made, 1, ".price", text, 20)
    db.run(next((Path(db.__file__).parent / "migrations").glob("166_*")).read_text())
    site["/"] = html(body=SALE.replace("$15", now))
    assert [clock.advance(), clock.advance()] == [alerts, []]
    site["/"] = html(body=SALE.replace("$15", "$19"))
    assert len(clock.advance()) == 2


def test_the_form_offers_the_price_and_proposes_a_selector(server, api, site, page):
    site["/"] = product("20.00", "OutOfStock")
    server.add_session(page)
    page.goto(server.url(f"/app/monitors/new?url={site.url()}"))
    expect(page.get_by_role("button", name="In stock: no")).to_be_visible()
    page.get_by_role("button", name="Price: 20 EUR").click()
    expect(page.locator("[name=value]").first).to_have_value("20")
    page.locator("[name=text]").last.fill("kettle")
    expect(page.locator("[name=css]").last).to_have_value("h1")
    page.get_by_role("button", name="Start monitoring").click()
    expect(page.locator("#monitor")).to_contain_text("Price is 20")
    assert api.get("monitors/1").json()["rules"][1:] == [
        {"kind": "selector", "offer": "price", "test": "below", "value": 20},
        {"kind": "selector", "css": "h1", "test": "changed"},
    ]


def test_a_rendered_page_is_read_by_its_computed_style(api, site):
    site["/"] = html(
        body="""<style>.a { display: none } .b { text-decoration: line-through }
        .c { position: absolute; left: -9999px } .hidden { display: inline }</style><div id="app">
        </div><script>app.innerHTML = `<i class="a">$1</i> <i class="b">$20</i> <i class="c">$2</i>
        <i class="hidden">$15</i>`</script>"""
    )
    found = api.post("monitors/pick", json={"url": site.url(), "css": "#app"}).json()
    assert (found["text"], found["number"]) == ("$20 $15", 15)


def test_an_edit_keeps_an_added_offer_and_drops_a_removed_rule(server, api, site, page):
    site["/"] = product("20.00", "OutOfStock")
    kept = {"kind": "selector", "css": "p", "test": "above", "value": 0.00005}
    api.post(
        "monitors", json={"url": site.url(), "rules": [{"kind": "selector", "css": "h1"}, kept]}
    )
    server.add_session(page)
    page.goto(server.url("/app/monitors/1/edit"))
    page.get_by_role("button", name="Remove").first.click()
    page.get_by_role("button", name="In stock: no").click()
    expect(page.locator(".selector-rule").nth(1)).to_contain_text("Availability")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#monitor")).to_contain_text("Availability")
    added = {"kind": "selector", "offer": "availability", "test": "contains", "value": "In stock"}
    assert api.get("monitors/1").json()["rules"] == [kept, added]
