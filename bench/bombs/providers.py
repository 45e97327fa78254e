"""What the servers that an operator names answer: a sign-on provider, and DB-IP."""

import gzip
import json
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import requests

from bench.bombs.pages import GZIP
from bench.bombs.trial import MOST_SECONDS, case, filled, packed
from tests.support.server import eventually
from tests.support.site import Reply, redirect

DISCOVERY = "/.well-known/openid-configuration"


@case(oidc_issuer="{}", oidc_client_id="linkloupe", oidc_client_secret="secret")
def sign_on(trial):
    def sign_in():
        browser, options = requests.Session(), {"allow_redirects": False, "timeout": MOST_SECONDS}
        begun = browser.get(trial.server.url("/app/sign-in/oidc"), **options)
        if not begun.is_redirect:
            return begun
        state = parse_qs(urlsplit(begun.headers["Location"]).query)["state"]
        back = trial.server.url("/app/sign-in/oidc/callback")
        return browser.get(back, params={"code": "a", "state": state}, **options)

    site = trial.site
    named = {"authorization_endpoint": "/ask", "token_endpoint": "/token", "jwks_uri": "/keys"}
    usual = {
        DISCOVERY: json.dumps({"issuer": site.origin} | {k: site.url(v) for k, v in named.items()}),
        "/token": json.dumps({"access_token": "a", "id_token": "e30.e30.YQ"}),
    }
    for path in (*usual, "/keys"):
        for what, answer in {
            "a gigabyte": Reply(packed(b" ", 1000), headers=GZIP),
            "nested": "[" * 500_000,
            "20 MB of lists": Reply(filled(b"[],", 20_000_000, b'{"keys":[', b"1]}")),
            "a loop of redirects": redirect(path, 307),
        }.items():
            site.routes = usual | {path: answer}
            trial.refuse(f"{path[:12]}, {what}", sign_in)


@case(dbip_url="{}")
def dbip(trial):
    def fetch(answer):
        trial.site[f"/dbip-country-lite-{datetime.now(UTC):%Y-%m}.mmdb.gz"] = answer
        page, headers = trial.server.url("/app/admin/locations"), trial.api.headers
        requests.post(page, headers=headers, timeout=MOST_SECONDS)
        eventually(lambda: ".mmdb.gz" in requests.get(page, headers=headers).text, MOST_SECONDS)
        return "refused"

    nested = b"\xab\xcd\xefMaxMind.com" + b"\xe1\x41a" * 40_000
    trial.refuse("3 GB", fetch, Reply(packed(b"\0", 3000)))
    trial.refuse("3 GB, packed twice", fetch, Reply(packed(b"\0", 3000), headers=GZIP))
    trial.refuse("nested metadata", fetch, Reply(gzip.compress(nested)))
