"""DB-IP's data is fetched, from a loopback site here, and kept fresh."""

import gzip
import time

import pytest
import time_machine

from models import DAY, HOUR
from shorturls import dbip, geoip, networks
from tests.support.clicks import PERSON
from tests.support.forked import ForkedServer
from tests.support.mmdb import mmdb
from tests.support.server import eventually
from tests.support.site import Reply

PAGE = "/app/admin/locations"
PROOFPOINT = b"\xc2" + (22843).to_bytes(2)


def publish(site, month, country):
    records = {
        "country": {"country": {"iso_code": country}},
        "asn": {"autonomous_system_number": PROOFPOINT},
    }
    for kind, record in records.items():
        site[f"/dbip-{kind}-lite-{month}.mmdb.gz"] = Reply(gzip.compress(mmdb(record)))


@pytest.fixture
def clock(site, configure):
    configure(dbip_url=site.url("/"))
    with time_machine.travel("2031-01-02 12:00Z") as traveller:
        yield traveller


def located():
    (_, country, _), network = geoip.describe("8.8.4.4")
    return country, network


def test_the_button_fetches_it_and_each_new_month_follows(web, site, clock, run_jobs):
    publish(site, "2030-12", "IE")
    run_jobs("fetch_dbip")
    assert (site.requests, located()) == ([], ("US", ""))
    web.post(PAGE)
    run_jobs("fetch_dbip")
    assert located() == ("IE", networks.MAIL)
    assert "https://db-ip.com" in web.get("/app/stats").text
    publish(site, "2031-01", "FR")
    clock.shift(DAY + 1)
    run_jobs("fetch_dbip")
    assert located()[0] == "FR"
    assert not dbip.due(time.time() + 20 * DAY)
    web.post(f"{PAGE}/off")
    assert located() == ("US", "")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply("Gone", 404), "answered 404"),
        (Reply("<html>"), "not a whole"),
        (Reply(gzip.compress(b"no database")), "not a whole"),
        (Reply(gzip.compress(mmdb({}))[:-9]), "not a whole"),
    ],
)
def test_a_failure_is_shown_and_keeps_the_older_data(web, site, clock, run_jobs, reply, said):
    publish(site, "2031-01", "IE")
    for _ in range(2):
        web.post(PAGE)
        run_jobs("fetch_dbip")
        site["/dbip-country-lite-2031-01.mmdb.gz"] = reply
    assert said in web.get(PAGE).text
    assert located()[0] == "IE"
    assert not dbip.due(time.time())
    assert dbip.due(time.time() + HOUR + 1)


def test_a_running_server_uses_what_the_command_fetched_and_fetches_it_after_a_wipe(site, tmp_path):
    publish(site, time.strftime("%Y-%m", time.gmtime()), "IE")
    with ForkedServer(tmp_path / "server", dbip_url=site.url("/")) as server:
        api = server.add_user("ada")
        api.post("short-urls", json={"url": site.url("/"), "code": "promo", "fetch": False})

        def country():
            headers = PERSON | {"X-Forwarded-For": "8.8.4.4"}
            api.request("GET", "../../promo", headers=headers, allow_redirects=False)
            return api.get("clicks?limit=1").json()["items"][0]["country"]

        assert country() == "US"
        assert "db-ip.com" in server.run("geoip").stdout
        eventually(lambda: country() == "IE")
        server.kill()
        for file in (server.folder / "data").glob("*.mmdb"):
            file.unlink()
        server.start()
        eventually(lambda: country() == "IE")
