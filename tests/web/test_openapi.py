"""Generated requests get no 5xx, and only answers that the OpenAPI file describes.

For a long run, set OPENAPI_EXAMPLES to the number of requests for each operation.
"""

import os
import zlib
from urllib.parse import urljoin

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode, checks

from tests.support.server import PASSWORD, eventually
from tests.support.site import Reply, picture

EXAMPLES = int(os.environ.get("OPENAPI_EXAMPLES", "4"))
TIMEOUT = 60  # A generated `wait` may hold a request for 25 s, and the library's default is 10.
NO_ADDRESSES = ("", "no address", "http://", "javascript:1", "\0")
checks.load_all_checks()
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


def confined(value, ours, field=None):
    """`value` with our own address, or with none, wherever one would be fetched or notified."""
    if isinstance(value, dict):
        return {
            name: confined(inner, ours, field or name_of(name)) for name, inner in value.items()
        }
    if isinstance(value, list):
        return [confined(inner, ours, field) for inner in value]
    if field is None or value is None:
        return value
    choices = NO_ADDRESSES if field == "apprise_url" else NO_ADDRESSES + (ours,) * 15
    return choices[zlib.crc32(ascii(value).encode()) % len(choices)]


def name_of(field):
    return field if field in ("url", "urls", "image") or field.endswith("_url") else None


def furnish(api, url):
    """One thing of each kind, so that generated requests get further than a 404."""

    def first_id(path):
        return eventually(lambda: api.get(path).json().get("items"))[0]["id"]

    entry = api.post("entries?wait=25", json={"url": url, "render": "never"}).json()
    api.post("short-urls", json={"url": url, "code": "known"}).raise_for_status()
    api.post("domains", json={"host": "brand.test"}).raise_for_status()
    rule = {"kind": "down", "failures": 1}
    monitor = api.post("monitors?wait=25", json={"url": f"{url}/gone", "rules": [rule]}).json()
    person = {"name": "other", "email": "other@example.com", "password": PASSWORD}
    return {
        "entry_id": entry["id"],
        "spare_entry_id": api.post("entries", json={"url": f"{url}/spare"}).json()["id"],
        "code": "known",
        "host": "brand.test",
        "report_id": api.post("reports", json={"codes": ["known"]}).json()["id"],
        "import_id": api.post("import?wait=25", data=url).json()["id"],
        "monitor_id": monitor["id"],
        "site_id": api.post("sites?wait=25", json={"url": url, "render": "never"}).json()["id"],
        "spare_site_id": api.post("sites", json={"url": f"{url}?spare"}).json()["id"],
        "problem_id": first_id("sites/1/problems"),
        "alert_id": first_id("alerts"),
        "user_id": api.post("users", json=person).json()["id"],
        "workspace_id": api.post("workspaces", json={"name": "Team"}).json()["id"],
        "key_id": api.post("keys", json={"name": "admin", "password": PASSWORD}).json()["id"],
    }


def valid_bodies(ours, known):
    """For the operations whose generated bodies are nearly all refused before their work."""
    login, team = {"name": "admin", "password": PASSWORD}, {"to": known["workspace_id"]}
    bodies = {
        "POST domains": {"host": "other.test"},
        "POST entries": {"url": ours, "render": "never"},
        "POST entries/bulk": {"action": "tag", "filter": {}, "tags": ["a"]},
        "POST keys": login,
        "POST monitors": {"url": ours},
        "POST monitors/offers": {"url": ours},
        "POST monitors/pick": {"url": ours, "css": "h1"},
        "POST reports": {"codes": ["known"]},
        "POST short-urls": {"url": ours},
        "POST sites": {"url": f"{ours}?other", "render": "never"},
        "POST users": login | {"name": "third", "email": "third@example.com"},
        "POST workspaces": {"name": "Other team"},
        "PATCH workspaces/{workspace_id}": {"name": "Renamed"},
        "POST workspaces/{workspace_id}/members": {"user": "other", "role": "editor"},
        "PATCH workspaces/{workspace_id}/members/{user_id}": {"role": "viewer"},
        "PATCH entries/{entry_id}/links": {"url": urljoin(ours, "/linked"), "ignored": True},
        "POST users/{user_id}/hand-over": {"to": "admin"},
        "PUT short-urls/{code}/card/image": picture((300, 200)).body,
        "POST sites/{site_id}/move": team,
        "POST entries/move": team | {"ids": [known["spare_entry_id"]]},
    }
    return {label.replace(" ", " /api/v1/"): body for label, body in bodies.items()}


def in_each_format(operation, known):
    """A request for each `format`, which a few generated ones would reach only by chance."""
    path = {each.name: known[each.name] for each in operation.path_parameters}
    return [
        operation.Case(path_parameters=path, query={"format": format})
        for parameter in operation.query
        if parameter.name == "format" and operation.method.upper() == "GET"
        for format in parameter.definition["schema"]["enum"]
    ]


def faults_of(operation, api, ours, known):
    faults, valid = {}, valid_bodies(ours, known).get(operation.label)
    if operation.path.endswith("/move"):  # What has moved is out of the others' reach.
        known = known | {"site_id": known["spare_site_id"]}
    if operation.path.endswith("/test"):  # It needs somewhere to send to.
        settings_path = operation.path.removesuffix("/test").removeprefix("/api/v1/")
        api.patch(settings_path.format(**known), json={"webhook_url": ours}).raise_for_status()
    cases = operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(cases)
    def send(case):
        case.query, case.body = confined(case.query, ours), confined(case.body, ours)
        if isinstance(valid, dict) and isinstance(case.body, dict) and case.body:
            case.body = valid | dict([case.body.popitem()])
        if operation.path.endswith("/import"):
            case.body = f"url,title\n{ours},Ours\nno address,\n".encode()
        for name, value in (case.path_parameters or {}).items():
            # A generated id could be the caller's own account or key.
            if name in ("user_id", "key_id") or zlib.crc32(ascii(case.query or value).encode()) % 4:
                case.path_parameters[name] = known[name]
        check(case)

    def check(case):
        response = case.call(headers=dict(api.headers), allow_redirects=False, timeout=TIMEOUT)
        if response.status_code == 414:  # gunicorn answers this before the app is asked.
            return 414
        try:
            case.validate_response(response, checks=CHECKS)
        except schemathesis.errors.FailureGroup as group:
            for failure in group.exceptions:
                faults[operation.label, failure.title] = (
                    f"{failure.message[:500]} {case.query} {case.body!a:.300} {response.text:.200}"
                )

        return response.status_code

    if valid:
        path = {each.name: known[each.name] for each in operation.path_parameters}
        status = check(operation.Case(path_parameters=path, body=valid))
        assert status < 300, operation.label
    send()
    for case in in_each_format(operation, known):
        check(case)
    return faults


def turn(operation):
    """Deletions come last, and that of a part before that of its whole."""
    return (1, -len(operation.path)) if operation.method.upper() == "DELETE" else (0, 0)


def test_generated_requests_get_only_the_described_answers(start_server, site):
    server = start_server(allowed_domains="127.0.0.1", admin_password=PASSWORD, signup="open")
    api = server.ask_for_key()
    ours = site.article(body='<a href="/linked">More</a>')
    site["/linked"] = Reply("Here")
    known = furnish(api, ours)
    schema = schemathesis.openapi.from_url(server.url("/api/v1/openapi.json"), timeout=TIMEOUT)
    operations = [found.ok() for found in schema.get_all_operations()]

    faults = {}
    for operation in sorted(operations, key=turn):
        faults |= faults_of(operation, api, ours, known)
    assert not faults, "\n\n".join(f"{where}: {what}" for where, what in faults.items())
    assert "Traceback" not in server.log
