"""`linkloupe user`: manage accounts."""

import sys

import click

from actions import accounts


@click.group()
def command() -> None:
    """Manage accounts."""


@command.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Make it an admin, on the unlimited plan.")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
def add(name: str, admin: bool, password_stdin: bool) -> None:
    """Create an account."""
    if password_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    click.echo(f"Created {accounts.create(name, password, admin=admin).name}.")
