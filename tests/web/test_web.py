"""What holds for every page and route."""

import pytest

from tests.support.site import html


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "same-origin"}, 303),
        ({"Origin": "http://localhost"}, 303),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_our_own_pages_may_post(web, site, headers, status):
    assert web.post("/app/entries", data={"url": site.url()}, headers=headers).status_code == status


def test_the_api_needs_a_key_and_allows_any_origin(app):
    anyone = app.test_client()
    refused = anyone.get("/api/v1/entries")
    assert (refused.status_code, refused.json["code"]) == (401, "unauthorized")
    preflight = anyone.options("/api/v1/entries")
    assert preflight.status_code == 200
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    assert "PATCH" in preflight.headers["Access-Control-Allow-Methods"]
    for answer in (refused, preflight):
        assert answer.headers["Access-Control-Allow-Origin"] == "*"


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "nothing/here", None, 404),
        ("PUT", "entries", None, 405),
        ("POST", "entries", "{not json", 400),
        ("POST", "entries", "[]", 422),
        ("POST", "entries", "x" * 1_000_001, 413),
        ("POST", "entries", "[" * 100_000, 400),
        ("GET", f"entries/{10**30}", None, 404),
        ("GET", "entries?limit=1001", None, 422),
    ],
    ids=range(8),
)
def test_every_api_error_is_a_sentence_and_a_code(web, method, path, body, status):
    answer = web.open(f"/api/v1/{path}", method=method, data=body)
    assert (answer.status_code, set(answer.json)) == (status, {"error", "code"})


def test_openapi_describes_every_api_route(app):
    described = app.test_client().get("/api/v1/openapi.json").json["paths"]
    routes = [rule for rule in app.url_map.iter_rules() if rule.endpoint.startswith("api_")]
    operations = [
        method for path in described.values() for method in path if method != "parameters"
    ]
    assert len(operations) == sum(len(rule.methods - {"HEAD", "OPTIONS"}) for rule in routes)


def test_openapi_keeps_the_released_names_that_generated_clients_use(app):
    released = """
        Account Alert AlertChange AlertList AlertSettings Audit Ban Bulk BulkResult Card Change
        Click ClickList ClickTrouble Dashboard DashboardDay Day DayOfClicks Delivery Entry
        EntryChange EntryList Error Extended Extension Filter HandOver Image ImportReport
        Invitation Key KeyList KeyRequest LeftOut Link LinkChange LinkCheck LinkList LinkTotals
        Meter Monitor MonitorChange MonitorList NewKey NewMonitor NewShortUrl NewUser OverallStats
        PaginationMetadata Pick PickArgs Plan PlatformCard Posted PostedClick Posting Preview
        Queue Rank Refresh RowError Rule Runs RunsList Sent SentList ShareCheck ShareProblem
        ShortUrl ShortUrlList Snapshot SnapshotList Stats Status Submission Trouble TroubleList
        Usage User UserChange UserList Value ValueList Week Workers
    """
    described = app.test_client().get("/api/v1/openapi.json").json["components"]["schemas"]
    assert set(released.split()) <= set(described)


def test_a_fetched_pages_text_stays_text(web, site, run_jobs):
    site["/"] = html("&lt;script&gt;alert(1)&lt;/script&gt; Tips")
    web.post("/app/entries", data={"url": site.url()})
    run_jobs()
    shown = web.get("/?entry=1")
    assert "&lt;script&gt;alert(1)" in shown.text
    assert "<script>alert" not in shown.text
    assert "default-src 'self'" in shown.headers["Content-Security-Policy"]
