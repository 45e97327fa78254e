"""`linkloupe check`: every link of files, pages and sites, with an exit code for CI."""

import atexit
import gc
import sys
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from commands.check import config, fixes, formats, options
from commands.check.baseline import Baseline
from commands.check.cache import Cache
from commands.check.report import Report
from commands.check.run import Run
from models import FetchError, Refusal, Render
from probe.results import MAX_PAGES, Results

_BAR_WIDTH = 24
_INTERRUPTED = 130
_FILE = click.Path(dir_okay=False, path_type=Path)
# The option that helps when an input fails with this code.
_HINTS = {
    "robots": "--ignore-robots checks it all the same.",
    "login": "To sign in, give a cookie or a token with --header 'Name: value'.",
    "not_rendered": "--render auto runs it in Chromium.",
    "excluded": "An input redirects to an address that --exclude rules out.",
    "external": "The input redirects to another site, which --internal-only rules out. Name that"
    " site, or give --header if it is a sign-in.",
}


@click.command("check")
@click.argument("inputs", nargs=-1, metavar="INPUT...", shell_complete=click.Path().shell_complete)
@click.option(
    "--format",
    type=click.Choice(list(formats.FORMATS)),
    default="text",
    show_default=True,
    help="The form of the report.",
)
@click.option(
    "--exclude",
    metavar="PATTERN",
    multiple=True,
    help="Skip addresses and files that match this text, glob or regular expression. Repeatable.",
)
@click.option(
    "--depth",
    type=options.depth,
    default="0",
    metavar="N|all",
    help="Also read a site's own pages up to N links away, and those in its sitemap.",
)
@click.option(
    "--max-pages",
    type=click.IntRange(min=1),
    default=MAX_PAGES,
    show_default=True,
    metavar="N",
    help="The most pages that a crawl reads.",
)
@click.option("--path", default="/", metavar="/PATH", help="Crawl only the pages under this path.")
@click.option(
    "--internal-only", is_flag=True, help="Ask no site but the inputs' own; for files, none."
)
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where /x is looked up. No file outside it is read.",
)
@click.option(
    "--base-url",
    metavar="URL",
    help="The published address. Links and sitemap entries under it are checked against the input.",
)
@click.option(
    "--header",
    metavar="'NAME: VALUE'",
    multiple=True,
    help="Sent to the inputs' own origins only. Repeatable.",
)
@click.option("--ignore-robots", is_flag=True, help="Also crawl what robots.txt disallows.")
@click.option(
    "--render",
    type=click.Choice([str(it) for it in Render]),
    default="auto",
    show_default=True,
    help="When to run a page's script in Chromium.",
)
@click.option(
    "--cache", type=_FILE, help="Reuse this file's ok verdicts of outside links for a day."
)
@click.option("--baseline", type=_FILE, help="An earlier JSON report, whose problems do not fail.")
@click.option("--strict", is_flag=True, help="Fail also for links that could not be judged.")
@click.option("--fix", is_flag=True, help="Rewrite permanently moved links in the files given.")
@click.option(
    "--config",
    type=_FILE,
    is_eager=True,
    expose_value=False,
    callback=config.load,
    help="Settings.  [default: linkloupe.toml, or [tool.linkloupe] in pyproject.toml]",
)
@click.pass_context
def command(ctx: click.Context, /, **given: Any) -> None:
    """Check every link in each INPUT: a URL, a file, a folder, a glob, or - for standard input.

    Exits with 0 if none is broken, 1 if any is, and 2 if nothing could be checked.
    """
    gc.set_threshold(200_000, 20, 100)  # A check makes millions of objects, and few cycles.
    chosen = options.read(given, config.excluded(ctx))
    baseline = Baseline.read(chosen.baseline) if chosen.baseline else None
    cache = Cache(chosen.cache)
    run = Run(chosen, cache, ctx.obj or resolve_name, _show_progress)
    finished = _finish(run)
    cache.save(run.results)
    rewritten = fixes.apply(run.inputs, run.results) if chosen.fix and finished else []
    report = Report(run, baseline, rewritten, finished)
    formats.write(report, chosen.format)
    atexit.register(gc.freeze)  # Or Python would walk all the results once more as it exits.
    if finished and (why := report.why_nothing_was_checked()):
        click.echo(f"Error: Nothing was checked. {why}", err=True)
        ctx.exit(2)
    ctx.exit(int(report.fails) if finished else _INTERRUPTED)


def _finish(run: Run) -> bool:
    """Run the check; False if it was interrupted."""
    try:
        with suppress(KeyboardInterrupt):
            run.run()
            return True
    except (FetchError, Refusal) as error:
        unauthorised = getattr(error, "http_status", None) in (401, 403)
        if hint := _HINTS.get("login" if unauthorised else error.code):
            raise Refusal(error.code, f"{error.message} {hint}") from None
        raise
    finally:
        _status_line("")
    run.results.add_notice("The check was interrupted; these are the results so far.")
    return False


def _show_progress(results: Results) -> None:
    if total := len(results.findings):
        bar = ("━" * (_BAR_WIDTH * results.checked // total)).ljust(_BAR_WIDTH, "·")
        pages = f" on {len(results.pages):,} pages" if len(results.pages) > 1 else ""
        _status_line(
            f"{bar} {results.checked:,} of {total:,} links{pages}, {results.broken:,} broken"
        )


def _status_line(text: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{text}", err=True, nl=False)
