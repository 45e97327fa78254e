"""Flask test clients that hold a cookie, as a browser does."""

import re

from tests.support.server import PASSWORD


def visitor(app, address="192.0.2.1"):
    client = app.test_client()
    client.environ_base["REMOTE_ADDR"] = address
    return client


def sign_in(client, name, password=PASSWORD):
    return client.post("/app/sign-in", data={"name": name, "password": password})


def signed_in(app, name):
    client = visitor(app)
    assert sign_in(client, name).status_code == 303
    return client


def is_signed_in(client):
    return client.get("/app/account").status_code == 200


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def shown_once(response, element_id):
    return re.search(rf'id="{element_id}"[^>]*>([^<]+)<', response.text)[1]


def without_form_tokens(response):
    """A page's text, without what differs at each load."""
    return re.sub(r'(name="_once" value|data-since)="[^"]*"', "", response.text)


def refusal(response):
    return response.status_code, response.json["code"]
