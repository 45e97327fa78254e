"""Walks every route of a workspace as its admin, an editor, a viewer, a removed member and a
stranger, by page and by key. The socket is walked in tests/workspaces/test_workspaces_live.py.
"""

import pytest

from accounts import auth
from accounts import service as account_service
from models import MemberRole
from monitors import alerts
from runtime import events
from tests.support import routes
from tests.support.people import bearer, signed_in, visitor
from tests.support.routes import ADMINS_ONLY, OWN_DATA
from tests.support.teams import join, make_team
from tests.web import test_strangers
from tests.web.test_strangers import BODIES, OWNERS_VIEW, SECRET, own_data_calls, send
from workspaces import service

fill = test_strangers.fill

HOOK = "hook-token"
MANAGING = routes.endpoints("""
    workspaces.{rename,delete,add_member,set_role,remove_member,invite,withdraw_invitation}
    api_workspaces.{rename,delete,add_member,set_role,remove_member,invite} alerts.renew_secret
""")
# It would take away what the walk needs. tests/workspaces/ has its rules.
MOVING = routes.endpoints("workspaces.move_selected")
# About the person, in whichever space they are.
PERSONAL = routes.endpoints("""
    workspaces.{create,join} api_workspaces.{create,move,move_site} api_accounts.revoke_key
""")


@pytest.fixture
def team(owner, stranger):
    made = make_team(owner)
    assert made.id == routes.ARGUMENTS["workspace_id"]
    return made


@pytest.fixture
def space(team):
    """Whose things `fill` makes."""
    return team.admin


@pytest.fixture
def web(client_of, team):
    return client_of(team.admin)


@pytest.fixture
def filled(fill, web, owner, team, site):
    hook = {"webhook_url": site.url(f"/{HOOK}")}
    assert web.patch("/api/v1/alerts/settings", json=hook).status_code == 200
    fill()
    assert web.patch("/api/v1/monitors/1", json=hook).status_code == 200
    assert web.patch("/api/v1/sites/1", json=hook).status_code == 200
    web.post("/api/v1/monitors/1/test")  # It fails, which names the receiver.
    service.invite(owner, team.id, MemberRole.VIEWER)


@pytest.fixture(params=["page", "key"])
def acting(request, app, team):
    """Makes a function that sends a call as someone, in the workspace. The API takes only keys."""

    def make(user):
        by_key = request.param == "key"
        client = visitor(app) if by_key else signed_in(app, user.person.name)
        key = bearer(account_service.add_key(user)[1])

        def call_as(call, body=None):
            if by_key or call.is_api:
                return send(client, call, body, headers=key)
            return send(client, call, body, query=f"workspace={team.id}")

        return call_as

    return make


def workspace_calls(app):
    calls = [c for c in own_data_calls(app) if not c.path.startswith(auth.PERSONAL_PATHS)]
    return [call for call in calls if call.endpoint not in PERSONAL]


def bodies(call):
    return BODIES.get(call.endpoint, [None])


def text(answer):
    return answer.data.decode(errors="replace")


def state(web, team):
    paths = [*OWNERS_VIEW, "workspaces", f"workspaces/{team.id}/members", "alerts/settings"]
    return [web.get(f"/api/v1/{path}").json for path in paths]


def test_every_member_reads_what_the_admin_reads(app, team, filled, acting):
    reads = [call for call in workspace_calls(app) if call.method == "GET"]
    admin, editor, viewer = (
        {
            call.path: (answer.status_code, SECRET in text(answer))
            for call in reads
            for answer in [ask(call)]
        }
        for ask in map(acting, (team.admin, team.editor, team.viewer))
    )
    assert [c.path for c in reads if c.names_a_thing and admin[c.path][0] != 200] == []
    assert editor == admin
    assert {path: status for path, (status, _) in viewer.items()} == {
        path: status for path, (status, _) in admin.items()
    }
    assert sum(found for _, found in viewer.values()) > 30


def test_a_viewer_changes_nothing_and_sees_no_secret(app, web, team, filled, acting):
    viewer, before, wrong = acting(team.viewer), state(web, team), []
    secrets = [HOOK, alerts.webhook_secret(team.admin)]
    for call in workspace_calls(app):
        only_reads = call.method == "GET" or call.endpoint in auth.VIEWER_ENDPOINTS
        for answer in (viewer(call, body) for body in bodies(call)):
            if any(each in text(answer) for each in secrets):
                wrong.append((call.path, "secret"))
            if answer.status_code >= 500 or not (only_reads or answer.status_code == 403):
                wrong.append((call.method, call.path, answer.status_code))
    assert wrong == []
    assert all(each in str(before) for each in secrets) and state(web, team) == before
    assert web.get("/api/v1/export?format=archive").status_code == 200


@pytest.mark.parametrize("role", ["editor", "viewer"])
def test_only_an_admin_exports_the_archive(team, client_of, role):
    assert client_of(getattr(team, role)).get("/api/v1/export?format=archive").status_code == 403


@pytest.mark.parametrize("role", ["admin", "editor"])
def test_an_editor_is_refused_only_managing_and_an_admin_nothing(
    app, team, filled, acting, role, monkeypatch
):
    monkeypatch.setattr(events, "wait", lambda *_: False)  # No job runs, so each would time out.
    ask = acting(getattr(team, role))
    changes = [c for c in workspace_calls(app) if c.method != "GET" and c.endpoint not in MOVING]
    # What deletes comes last, so that the rest finds its subject.
    changes.sort(
        key=lambda c: ("delete" in c.endpoint or "purge" in c.path, c.endpoint in MANAGING)
    )
    answers = [(c.endpoint, ask(c, body).status_code) for c in changes for body in bodies(c)]
    assert {endpoint for endpoint, status in answers if status == 403} == (
        MANAGING if role == "editor" else set()
    )
    assert [each for each in answers if each[1] >= 500] == []


@pytest.mark.parametrize("who", ["removed", "stranger"])
def test_an_outsider_reads_and_changes_nothing(app, web, team, stranger, filled, acting, who):
    if who == "removed":
        former = join(team, "former", MemberRole.ADMIN)
        ask = acting(former)
        assert SECRET in ask(routes.Call("", "GET", "/app/short-urls", False)).text
        service.remove_member(team.admin, team.id, former.person.id)
    else:
        ask = acting(account_service.set_rights(stranger, plan="unlimited"))
    before, wrong = state(web, team), []
    for call in workspace_calls(app):
        for answer in (ask(call, body) for body in bodies(call)):
            is_refused = answer.status_code == 404 or test_strangers.turned_away(answer)
            must_be_refused = call.names_a_thing or who == "removed"
            if SECRET in text(answer) or (must_be_refused and not is_refused):
                wrong.append((call.method, call.path, answer.status_code))
    assert wrong == [] and state(web, team) == before


def test_a_workspaces_admin_is_refused_the_instances_routes(app, team, acting):
    ask = acting(join(team, "second", MemberRole.ADMIN))
    assert [c.path for c in routes.calls(app, ADMINS_ONLY) if ask(c).status_code != 403] == []
    assert (
        routes.endpoints(OWN_DATA + routes.ADAPTERS) >= MANAGING | PERSONAL | auth.VIEWER_ENDPOINTS
    )
