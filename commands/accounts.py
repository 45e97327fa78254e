"""`linkloupe user` and `linkloupe key`: manage accounts and their API keys."""

import sys
from contextlib import suppress

import click

import settings
from accounts import plans, service, sign_on
from accounts.queries import users
from accounts.schemas import KeyOptionsSchema, PasswordSchema, SignUpSchema
from db import folder, schema
from models import Refusal, User, Window


def _complete_name(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """Accounts' names. Opening the database would create or migrate it, which Tab must not."""
    with suppress(Refusal, settings.SettingError, OSError):
        if folder.database().is_file() and schema.is_current(folder.database()):
            found, _total = users.page(Window(limit=sys.maxsize), typed)
            return [it.name for it in found if it.name.startswith(typed) and not it.is_workspace]
    return []


existing_name = click.argument("name", shell_complete=_complete_name)
password_stdin = click.option(
    "--password-stdin", "from_stdin", is_flag=True, help="Read the password from standard input."
)


@click.group("user")
def user_group() -> None:
    """Manage accounts."""


@user_group.command("add")
@click.argument("name")
@click.option("--email", help="An address to sign in with, besides the name.")
@click.option("--admin", "is_admin", is_flag=True, help="Make it an admin, on the unlimited plan.")
@password_stdin
def add_user(name: str, email: str | None, is_admin: bool, from_stdin: bool) -> None:
    """Create an account."""
    typed = {"name": name, "email": email, "password": _read_password(from_stdin)}
    user = service.create(**SignUpSchema().load(typed), admin=is_admin)
    click.echo(f"Created {user.name}.")
    _offer_link_if_passwords_are_off(user)


@user_group.command()
@existing_name
@password_stdin
def reset(name: str, from_stdin: bool) -> None:
    """Set a new password, sign out every device and revoke every key."""
    user = service.get_by_login(name)
    values = PasswordSchema().load({"password": _read_password(from_stdin)})
    was_linked = sign_on.linked_as(user)
    service.reset_password(user, service.hash_password(values["password"]))
    click.echo(f"Changed the password of {user.name}, and revoked their keys.")
    if was_linked and not sign_on.linked_as(user):
        click.echo(f"Unlinked {was_linked} from single sign-on. They can link it again.")
    _offer_link_if_passwords_are_off(user)


@user_group.command(short_help="Print a one-time link into an account.")
@existing_name
def recover(name: str) -> None:
    """Print a one-time link into an account, which needs no password and no provider."""
    click.echo(_recovery_link(service.get_by_login(name)))


@user_group.command()
@existing_name
def disable(name: str) -> None:
    """Disable an account, keeping its data."""
    user = service.set_rights(service.get_by_login(name), disabled=True)
    click.echo(f"Disabled {user.name}.")


@user_group.command()
@existing_name
def enable(name: str) -> None:
    """Enable a disabled account."""
    user = service.set_rights(service.get_by_login(name), disabled=False)
    click.echo(f"Enabled {user.name}.")


@user_group.command("list", short_help="List the accounts.")
def list_users() -> None:
    """Print each account's name, email, role, plan and state, with tabs between."""
    for user in users.page(Window(limit=sys.maxsize))[0]:
        state = "disabled" if user.disabled else "active"
        click.echo("\t".join((user.name, user.email or "-", user.role, user.plan, state)))


@user_group.command()
def storage() -> None:
    """Print what each account and workspace stores, largest first.

    The columns are name, role, plan, and the bytes used, allowed and in cached previews, with tabs
    between.
    """
    for owner, used, previews in users.by_storage(Window(limit=sys.maxsize))[0]:
        limit = plans.for_user(owner).storage
        figures = str(used), "unlimited" if limit is None else str(limit), str(previews)
        click.echo("\t".join((owner.name, owner.role, owner.plan, *figures)))


@click.group("key")
def key_group() -> None:
    """Manage API keys."""


@key_group.command("add")
@existing_name
@click.option("--label", default="", help="What the key is for, shown on the account page.")
@click.option("--previews-only", is_flag=True, help="Make it good for previews and nothing else.")
def add_key(name: str, label: str, previews_only: bool) -> None:
    """Print a new API key for the account NAME."""
    options = KeyOptionsSchema(exclude=["workspace"]).load(
        {"label": label, "previews_only": previews_only}
    )
    _, key = service.add_key(service.get_by_login(name), **options)
    click.echo(key)


def _recovery_link(user: User) -> str:
    path = f"/app/reset/{sign_on.offer_recovery(user)}"
    if settings.get().base_url is None:
        click.echo("LINKLOUPE_BASE_URL is not set, so put the server's address first.", err=True)
    return f"{settings.get().base_url or ''}{path}"


def _offer_link_if_passwords_are_off(user: User) -> None:
    if not (service.passwords_are_on() or user.disabled):
        click.echo(f"Passwords are switched off. This signs in once: {_recovery_link(user)}")


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))
