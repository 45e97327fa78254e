import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from accounts import service as account_service
from accounts.queries import users
from accounts.service import INVITATION_SECONDS
from admin import service as admin_service
from models import Role
from tests.support.people import is_signed_in, refusal, shown_once, sign_in, signed_in, visitor
from tests.support.server import PASSWORD

ADA = {"name": "ada", "email": "ada@example.com", "password": PASSWORD}


def test_the_set_up_link_makes_the_admin_and_then_stops_working(app):
    link, first = f"/app/setup/{account_service.setup_token()}", visitor(app)
    assert first.post(link, data=ADA | {"password": "short"}).status_code == 422
    assert first.post(link, data=ADA).status_code == 303
    assert first.get("/app/admin").status_code == 200
    assert users.by_name("ada").plan == "unlimited"
    assert visitor(app).post(link, data={"name": "eve", "password": PASSWORD}).status_code == 404
    assert account_service.setup_token() is None


@pytest.mark.parametrize("token", ["guess", "é"])
def test_a_wrong_set_up_link_makes_nobody(app, token):
    assert visitor(app).post(f"/app/setup/{token}", data=ADA).status_code == 404
    assert users.by_name("ada") is None


def test_a_link_used_by_several_at_once_admits_one(server):
    def race(link):
        def use(number):
            form = {"name": f"{link[-6:]}-{number}", "password": PASSWORD}
            return requests.post(link, data=form, allow_redirects=False, timeout=60)

        with ThreadPoolExecutor(4) as pool:
            answers = sorted(pool.map(use, range(4)), key=lambda answer: answer.status_code)
        assert [answer.status_code for answer in answers] == [303, 404, 404, 404]
        return answers[0].cookies

    cookies = race(re.search(r"http\S+/app/setup/\S+", server.log)[0])
    page = requests.post(server.url("/app/admin/invitations"), cookies=cookies, timeout=60)
    race(shown_once(page, "invitation-link"))


def test_sign_up_is_closed_by_default_and_does_not_tell_who_exists(app, stranger, client_of):
    assert visitor(app).post("/app/register", data=ADA).status_code == 403
    for client in (visitor(app), client_of(stranger)):
        answer = client.post("/api/v1/users", json=ADA | {"name": "stranger"})
        assert refusal(answer) == (403, "signup_closed")


def test_the_first_to_register_is_no_admin_and_has_a_cache_of_their_own(app, configure):
    configure(signup="open")
    made = visitor(app).post("/api/v1/users", json=ADA)
    assert (made.status_code, made.json["role"], made.json["plan"]) == (201, "member", "default")
    assert not users.by_name("ada").shares_cache
    assert visitor(app).post("/api/v1/users", json=ADA | {"role": "admin"}).status_code == 422


def test_an_admin_makes_accounts_while_sign_up_is_closed(web):
    assert web.post("/api/v1/users", json=ADA).status_code == 201
    assert users.by_name("ada").shares_cache


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"name": " "}, "invalid_name"),
        ({"name": "x" * 65}, "invalid_name"),
        ({"name": "ad\u200ba"}, "invalid_name"),
        ({"name": "a@b"}, "invalid_name"),
        ({"name": "ÉMILE"}, "name_taken"),
        ({"email": "nobody"}, "invalid_email"),
        ({"email": "a@example.com\nBcc: b"}, "invalid_email"),
        ({"email": "Emile@Example.com"}, "email_taken"),
        ({"password": "short"}, "password_too_short"),
        ({"password": "x" * 1025}, "password_too_long"),
    ],
)
def test_a_bad_account_is_refused_with_the_cause(web, change, code):
    account_service.add("émile", "emile@example.com", "unused", Role.MEMBER, "default")
    assert web.post("/api/v1/users", json=ADA | change).json["code"] == code


def test_an_invitation_gives_its_role_and_plan_once(app, web, configure):
    configure(plans='{"trial": {"entries": 3}}')
    link = web.post("/api/v1/invitations", json={"plan": "trial"}).json["url"]
    invited = visitor(app)
    assert invited.post(link, data=ADA | {"name": "owner"}).status_code == 409
    assert invited.post(link, data=ADA).status_code == 303
    assert is_signed_in(invited)
    assert (users.by_name("ada").plan, users.by_name("ada").role) == ("trial", Role.MEMBER)
    assert visitor(app).get(link).status_code == 404


def test_an_invitation_works_in_the_api(app, owner):
    body = ADA | {"invitation": admin_service.invite(owner, role=Role.ADMIN)}
    assert visitor(app).post("/api/v1/users", json=body).json["role"] == "admin"


def test_an_invitation_ends_when_it_expires_or_is_withdrawn(app, owner, monkeypatch):
    withdrawn = admin_service.invite(owner)
    admin_service.withdraw_invitation(owner, admin_service.invitations(owner)[0].id)
    assert visitor(app).get(f"/app/invitation/{withdrawn}").status_code == 404
    old, later = admin_service.invite(owner), time.time() + INVITATION_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert visitor(app).get(f"/app/invitation/{old}").status_code == 404


def test_a_former_admins_links_are_void(app, owner):
    leaver = account_service.create("leaver", PASSWORD, admin=True)
    invitation, reset = (
        admin_service.invite(leaver, role=Role.ADMIN),
        admin_service.offer_reset(leaver, owner.id),
    )
    admin_service.update(owner, leaver.id, role=Role.MEMBER)
    assert visitor(app).get(f"/app/invitation/{invitation}").status_code == 404
    assert visitor(app).get(f"/app/reset/{reset}").status_code == 404


def test_a_reset_link_sets_the_password_once_and_signs_out_other_devices(app, owner, stranger):
    old_device, token = signed_in(app, "stranger"), admin_service.offer_reset(owner, stranger.id)
    assert visitor(app).get(f"/app/invitation/{token}").status_code == 404
    new_device = visitor(app)
    assert new_device.post(f"/app/reset/{token}", data={"password": "a new one"}).status_code == 303
    assert is_signed_in(new_device) and not is_signed_in(old_device)
    assert sign_in(visitor(app), "stranger", "a new one").status_code == 303
    assert visitor(app).get(f"/app/reset/{token}").status_code == 404
