"""The `linkloupe` command. A subcommand's module is imported only when it runs."""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Each subcommand's place in `commands/`, and its line in the help.
COMMANDS = {
    "serve": ("serve:command", "Run the web app, with its jobs."),
    "inspect": ("inspect:command", "Preview and audit a page, with no server or account."),
    "check": ("check:command", "Check every link in files, on a page or on a site."),
    "user": ("accounts:user_group", "Manage accounts."),
    "key": ("accounts:key_group", "Manage API keys."),
    "backup": ("backup:backup", "Write everything to one file, also while serving."),
    "restore": ("backup:restore", "Replace the database with a backup."),
    "geoip": ("geoip:command", "Fetch DB-IP Lite's data, for clicks' countries."),
    "worker": ("worker:command", "Fetch and render pages for a server, through Redis."),
    "completion": ("completion:command", "Switch on Tab completion in bash, zsh or fish."),
}
NEED_GEVENT = ("geoip", "inspect", "worker")


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = f"commands.{COMMANDS[cmd_name][0]}"
        # `check` loads its network half with this only if it needs it: files alone start sooner.
        ctx.obj = load_with_gevent
        if cmd_name not in NEED_GEVENT:
            return load(cmd_name)
        command: click.Command = load_with_gevent(name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, text) for name, (_, text) in COMMANDS.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        """Click's own would import every subcommand, to read its line."""
        from click.shell_completion import CompletionItem

        names = [name for name in COMMANDS if name.startswith(incomplete)]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [CompletionItem(name, help=COMMANDS[name][1]) for name in names] + options

    def invoke(self, ctx: click.Context) -> Any:
        from sqlite3 import OperationalError

        from models import FetchError, Refusal
        from settings import SettingError

        try:
            return super().invoke(ctx)
        except (FetchError, Refusal, SettingError, OperationalError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)


def load(name: str) -> click.Command:
    command: click.Command = resolve_name(f"commands.{COMMANDS[name][0]}")
    return command


@cache
def load_with_gevent(name: str) -> Any:
    from runtime import startup

    with startup.fast_imports():
        from gevent import monkey

        monkey.patch_all()  # Before anything imports ssl.
        return resolve_name(name)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="linkloupe")
def main() -> None:
    """Linkloupe: previews, link checks, site audits, short URLs and monitors.

    \b
    linkloupe inspect example.com
    linkloupe check README.md docs
    linkloupe serve
    """
