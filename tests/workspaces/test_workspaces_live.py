"""Workspaces on the real server: the socket for each role, and two tabs in Chromium."""

import json

import pytest
import requests
from playwright.sync_api import expect
from simple_websocket import Client, ConnectionClosed

from tests.support.server import PASSWORD, Api
from tests.web.test_accessibility import Examiner

ROLES = {"editor": "editor", "viewer": "viewer", "former": "admin"}


@pytest.fixture
def team(server, api, api_of):
    """The id of a workspace. Nobody named "stranger" is in it."""
    made = api.post("workspaces", json={"name": "Marketing"}).json()["id"]
    for name in (*ROLES, "stranger"):
        api_of(server, name, admin=False)
    for name, role in ROLES.items():
        assert api.post(f"workspaces/{made}/members", json={"user": name, "role": role}).ok
    return made


def key_of(server, name, workspace):
    body = {"name": name, "password": PASSWORD, "workspace": workspace}
    return Api(server.origin, requests.post(server.url("/api/v1/keys"), json=body).json()["key"])


def credentials(server, name, workspace, by):
    if by == "key":
        return {"Authorization": f"Bearer {key_of(server, name, workspace).key}"}
    form = {"name": name, "password": PASSWORD}
    answer = requests.post(server.url("/app/sign-in"), data=form, allow_redirects=False)
    return {"Cookie": f"linkloupe={answer.cookies['linkloupe']}"}


def shorten(api, code):
    body = {"url": f"http://127.0.0.1/{code}", "code": code, "fetch": False}
    assert api.post("short-urls", json=body).ok


@pytest.mark.parametrize("by", ["cookie", "key"])
def test_members_hear_the_workspace_until_they_are_removed(server, api, team, by):
    def connect(headers, space=team):
        return Client.connect(
            f"ws://127.0.0.1:{server.port}/app/live?workspace={space}", headers=headers
        )

    def hear(socket, topic):
        while topic not in [event["topic"] for event in json.loads(socket.receive(20))]:
            pass

    members = {name: credentials(server, name, team, by) for name in ("admin", *ROLES)}
    sockets = {name: connect(headers) for name, headers in members.items()}
    outsider = credentials(server, "stranger", None, by)
    stranger, inside = connect(outsider, "personal"), key_of(server, "editor", team)
    shorten(inside, "one")
    for socket in sockets.values():
        hear(socket, "short-url:1")

    listed = api.get(f"workspaces/{team}/members").json()["items"]
    former = next(each["id"] for each in listed if each["name"] == "former")
    assert api.delete(f"workspaces/{team}/members/{former}").ok
    with pytest.raises(ConnectionClosed):
        hear(sockets.pop("former"), "nothing")
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    for refused in (members["former"], outsider)[: 1 + (by == "cookie")]:
        address = server.url(f"/app/live?workspace={team}")
        answer = requests.get(address, headers=refused | upgrade, allow_redirects=False)
        assert answer.status_code in (303, 404)

    shorten(inside, "two")
    for socket in sockets.values():
        hear(socket, "short-url:2")
    assert "short-url" not in "".join(iter(lambda: stranger.receive(0), None))
    for socket in (*sockets.values(), stranger):
        socket.close()


def test_each_tab_keeps_its_space_and_shows_colleagues_changes(server, api, team, page):
    server.sign_in(page, "editor")
    page.click("#switcher summary")
    page.click("#switcher a:has-text('Marketing')")
    other = page.context.new_page()
    other.goto(server.url("/app/short-urls?workspace=personal"))

    page.bring_to_front()
    page.click(".main-nav a:has-text('Short URLs')")
    page.wait_for_selector("html[data-connected]")
    expect(page.locator("#switcher summary")).to_have_text("Marketing")
    other.reload()
    shorten(key_of(server, "admin", team), "spring")
    expect(page.locator(".short-row")).to_contain_text("spring")
    expect(other.locator(".short-row")).to_have_count(0)

    page.fill("[data-slash]", "spr")
    page.wait_for_url(f"**q=spr*workspace={team}*")
    listed = api.get(f"workspaces/{team}/members").json()["items"]
    editor = next(each["id"] for each in listed if each["name"] == "editor")
    api.delete(f"workspaces/{team}/members/{editor}")
    expect(page.locator("main")).to_contain_text("you are not a member")


def test_a_short_url_is_moved_and_a_link_is_sent_from_the_pages(server, api, team, page):
    shorten(api, "spring")
    server.add_session(page)
    page.goto(server.url("/app/short-urls/1"))
    page.click("#changes summary")
    page.wait_for_timeout(350)  # Or it could count as a double click.
    page.click("button:has-text('Move to Marketing')")
    expect(page.locator("#switcher summary")).to_have_text("Marketing")
    expect(page.locator("#changes")).to_contain_text("Made by admin")

    page.goto(server.url(f"/app/workspaces/{team}"))
    page.click("#new-invitation button")
    link = page.inner_text("#invitation-link")
    page.context.clear_cookies()
    server.add_session(page, "stranger")
    page.goto(link)
    page.click("button:has-text('Join as stranger')")
    expect(page.locator("#history-list")).to_contain_text("spring")


def test_the_pages_are_accessible_and_fit_a_long_name(server, api, team, page):
    api.patch(f"workspaces/{team}", json={"name": "<i>" + "W" * 60})
    shorten(key_of(server, "editor", team), "spring")
    link = api.post(f"workspaces/{team}/invitations", json={"role": "viewer"}).json()["url"]
    examiner = Examiner(page, server)
    examiner.visit(link.removeprefix(server.origin))
    server.add_session(page)
    for path in (f"/app/workspaces/{team}", "/app/workspaces", "/app/short-urls/1", "/app/account"):
        examiner.visit(path)
        expect(page.locator("body i")).to_have_count(0)
    assert not examiner.faults, "\n".join(examiner.faults)
