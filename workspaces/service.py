"""Making, changing and deleting workspaces, and managing their members and invitations."""

import db
from accounts import permissions, plans
from accounts import service as account_service
from accounts.permissions import MANAGE, READ, Action
from accounts.queries import members, tokens, users
from accounts.queries.members import Member
from accounts.service import INVITATION_SECONDS
from models import MemberRole, NotFound, Refusal, Role, User, fold_login
from runtime import events
from workspaces.queries import invitations
from workspaces.queries.invitations import Invitation

MAX_MEMBERS = 500
MAX_INVITATIONS = 100


def list_all(user: User) -> list[User]:
    """A person's workspaces. A key for one workspace reaches only that one."""
    return [user] if user.is_workspace else users.workspaces_of(user)


def get(user: User, workspace_id: int, action: Action = READ) -> User:
    workspace = next((each for each in list_all(user) if each.id == workspace_id), None)
    if workspace is None:
        raise NotFound("workspace")
    permissions.owner_id(workspace, action)
    return workspace


def why_cannot_create(user: User) -> Refusal | None:
    limit = plans.for_user(user).workspaces
    if user.is_workspace:
        return Refusal("personal_key_needed", "A workspace's key cannot make another.", 403)
    if limit == 0:
        return Refusal("not_in_plan", "Your plan does not let you make a workspace.", 403)
    if limit is not None and users.count_workspaces_made_by(user.id) >= limit:
        message = f"You have made as many workspaces as your plan allows: {limit:,}."
        return Refusal("quota_exceeded", message, 403)
    return None


def create(user: User, name: str) -> User:
    with db.transaction():
        if refusal := why_cannot_create(user):
            raise refusal
        _refuse_same_name(user, name)
        workspace = users.add_workspace(name, user)
        members.add(workspace.id, user.id, MemberRole.ADMIN)
    return get(user, workspace.id)


def rename(user: User, workspace_id: int, name: str) -> User:
    workspace = get(user, workspace_id, MANAGE)
    _refuse_same_name(user, name, workspace.id)
    users.rename_workspace(workspace.id, name)
    return account_service.space_of(user.person, workspace.id)


def delete(user: User, workspace_id: int) -> None:
    account_service.delete(get(user, workspace_id, MANAGE))


def list_members(user: User, workspace_id: int) -> list[Member]:
    return members.of_workspace(get(user, workspace_id).id)


def add_member(user: User, workspace_id: int, login: str, role: MemberRole) -> Member:
    workspace = get(user, workspace_id, MANAGE)
    return _add(workspace.id, account_service.get_by_login(login), role)


def set_role(user: User, workspace_id: int, user_id: int, role: MemberRole) -> Member:
    with db.transaction():
        member = _member(get(user, workspace_id, MANAGE).id, user_id)
        if role is not MemberRole.ADMIN:
            _step_down(workspace_id, member)
        members.set_role(workspace_id, member.id, role)
    events.publish(workspace_id, "members")
    return _member(workspace_id, user_id)


def remove_member(user: User, workspace_id: int, user_id: int) -> Member:
    """End a membership, with its keys and sockets. Anyone may end their own."""
    with db.transaction():
        workspace = get(user, workspace_id, READ if user_id == user.person.id else MANAGE)
        member = _member(workspace.id, user_id)
        _step_down(workspace.id, member)
        members.remove(workspace.id, member.id)
    events.disconnect(member.id)
    events.publish(workspace.id, "members")
    return member


def invite(user: User, workspace_id: int, role: MemberRole) -> str:
    """Return a new link's token. From an admin of the instance, it also makes an account."""
    issuer = user.person
    with db.transaction():
        if len(list_invitations(user, workspace_id)) >= MAX_INVITATIONS:
            message = f"The limit is {MAX_INVITATIONS} open invitations. Withdraw one first."
            raise Refusal("too_many_invitations", message, 409)
        if issuer.is_admin:
            plan = account_service.default_plan(Role.MEMBER)
            token = tokens.add_link(
                issuer.id, INVITATION_SECONDS, user_id=None, email=None, role=Role.MEMBER, plan=plan
            )
        else:
            token = tokens.new_token()
        invitations.add(token, workspace_id, issuer.id, role, INVITATION_SECONDS)
    return token


def list_invitations(user: User, workspace_id: int) -> list[Invitation]:
    return invitations.of_workspace(get(user, workspace_id, MANAGE).id)


def withdraw_invitation(user: User, workspace_id: int, invitation_id: int) -> None:
    if not invitations.delete(get(user, workspace_id, MANAGE).id, invitation_id):
        raise NotFound("invitation")


def get_invitation(token: str) -> Invitation:
    if invitation := invitations.find(token):
        return invitation
    message = "This invitation is wrong, has expired or has been used. Ask for a new one."
    raise Refusal("link_used", message, 404)


def makes_account(token: str) -> bool:
    """Whether a newcomer can make an account with this invitation."""
    return tokens.find_link(token) is not None


def accept_invitation(person: User, token: str) -> User:
    with db.transaction():
        invitation = get_invitation(token)
        _add(invitation.workspace_id, person, invitation.role)
        invitations.delete(invitation.workspace_id, invitation.id)
    return get(person, invitation.workspace_id)


def _add(workspace_id: int, person: User, role: MemberRole) -> Member:
    with db.transaction():
        if members.get(workspace_id, person.id):
            raise Refusal("already_member", f"{person.name} is a member already.", 409)
        if len(members.of_workspace(workspace_id)) >= MAX_MEMBERS:
            raise Refusal("too_many_members", f"The limit is {MAX_MEMBERS} members.", 409)
        members.add(workspace_id, person.id, role)
    events.publish(workspace_id, "members")
    return _member(workspace_id, person.id)


def _member(workspace_id: int, user_id: int) -> Member:
    if member := members.get(workspace_id, user_id):
        return member
    raise NotFound("member")


def _step_down(workspace_id: int, member: Member) -> None:
    """Refuse for the last admin. Another's links go, or they could let themselves back in."""
    if workspace_id in members.last_admin_of(member.id):
        message = f"{member.name} is the last admin. Make someone else an admin first."
        raise Refusal("last_admin", message, 409)
    invitations.delete_issued_by(workspace_id, member.id)


def _refuse_same_name(user: User, name: str, own_id: int | None = None) -> None:
    others = (each for each in users.workspaces_of(user.person) if each.id != own_id)
    if any(fold_login(each.name) == fold_login(name) for each in others):
        raise Refusal("name_taken", "You are in a workspace of that name already.", 409)
