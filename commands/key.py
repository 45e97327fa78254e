"""`linkloupe key`: manage API keys."""

import click

from actions import accounts
from models import NotFound
from store import users


@click.group()
def command() -> None:
    """Manage API keys."""


@command.command()
@click.argument("name")
def add(name: str) -> None:
    """Print a new API key for the account NAME."""
    user = users.by_name(name)
    if user is None:
        raise NotFound("account")
    click.echo(accounts.add_key(user)[1])
