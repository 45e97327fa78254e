"""`linkloupe completion`: print click's completion script for a shell."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete this command. To switch it on:

    \b
    bash  echo 'eval "$(linkloupe completion bash)"' >> ~/.bashrc
    zsh   echo 'eval "$(linkloupe completion zsh)"' >> ~/.zshrc
    fish  echo 'linkloupe completion fish | source' >> ~/.config/fish/config.fish
    """
    script = SHELLS[shell](ctx.find_root().command, {}, "linkloupe", "_LINKLOUPE_COMPLETE").source()
    if shell == "zsh":  # Its completion system is off until something starts it.
        click.echo("(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }")
    if shell == "fish":  # Click's script would cut a description at its first comma.
        script = script.replace('string split ","', 'string split --max 1 ","')
    click.echo(script, nl=False)
