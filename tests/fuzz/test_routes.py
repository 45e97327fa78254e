"""The routes that the OpenAPI file leaves out get generated requests too, and answer no 5xx."""

import inspect
import json
import random
import re

from marshmallow import Schema

from adapters import schemas
from adapters.views import yourls
from tests.fuzz.mutations import VALUES
from tests.support.routes import ADAPTERS, CODE, calls

TEXTS = ["", "0", "-1", "9" * 30, "²", "\0", "\uffff", "a" * 5000, "http://[", "/", "9999-12-31"]


def test_generated_requests_to_the_adapters_get_no_server_error(app, web, site):
    chance, key = random.Random(1), web.environ_base["HTTP_AUTHORIZATION"].split()[1]
    web.post("/api/v1/short-urls", json={"url": site.url(), "code": CODE, "fetch": False})
    declared = [it for it in vars(schemas).values() if inspect.isclass(it) and Schema in it.__mro__]
    names = {field.data_key or name for it in declared for name, field in it().fields.items()}
    routes = [it for it in calls(app, ADAPTERS) if not re.match("/rest/v[12]", it.path)]
    statuses = {}
    for call in sorted(routes, key=lambda it: it.method == "DELETE"):
        asked = [{name: chance.choice(TEXTS)} for name in sorted(names)]
        if call.path == yourls.PATH:
            usual = {"signature": key, "url": site.url(), "shorturl": CODE}
            own = (*usual, "keyword", "title", "format", *yourls.StatsArgs().fields)
            asked = [
                usual | {"action": action, name: chance.choice(TEXTS)}
                for action in yourls.ACTIONS
                for name in own
            ]
        for fields in asked:
            sent = {"query_string": fields}
            if call.method in ("POST", "PATCH") and call.path != yourls.PATH:
                start = json.dumps({"longUrl": site.url(), **fields}).rpartition(': "')[0]
                sent = {"data": f"{start}: {chance.choice(VALUES)}}}"}
            answer = web.open(call.path, method=call.method, headers={"X-Api-Key": key}, **sent)
            statuses.setdefault(answer.status_code, (call.path, sent))
    assert {200, 400} <= statuses.keys()
    assert not {status: it for status, it in statuses.items() if status >= 500 and status != 501}
