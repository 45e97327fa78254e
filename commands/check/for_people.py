"""A report grouped by cause: as text, as Markdown, for GitHub Actions, or as one HTML file."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click

import urls
from commands.check.report import Report
from models import counted
from probe.problems import Problem

_PLACES_SHOWN, _PLACES_FOLDED = 3, 200
_MINOR_SHOWN = 20  # Of the problems that do not fail the build.
_SUMMARY_BYTES = 1_000_000  # GitHub drops a step summary of over 1 MiB.
_COLOURS = {"error": "red", "warning": "yellow", "notice": "cyan"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$@#!:]")
_TEMPLATES = Path(__file__).parents[2] / "templates"


def to_text(report: Report) -> Iterator[str]:
    if report.rewritten:
        yield _heading("Rewritten", len(report.rewritten), "green")
        for fix in report.rewritten:
            yield _line(1, f"{report.position(fix.page, fix.line)}: {fix.old} → {fix.new}")
        yield "\n"
    for title, level, problems in report.sections():
        yield _heading(title, len(problems), _COLOURS[level])
        shown = (
            problems
            if level == "error" or report.is_known(problems[0])
            else problems[:_MINOR_SHOWN]
        )
        for problem in shown:
            yield from _entry(report, problem)
        if more := len(problems) - len(shown):
            yield _line(1, f"and {more:,} more; --format html lists them all")
        yield "\n"
    if report.fixed:
        yield _heading("Fixed since the baseline", len(report.fixed), "green")
        yield from (_line(1, url) for url in report.fixed)
        yield "\n"
    yield click.style(report.summary(), bold=True) + "\n"


def _heading(title: str, number: int, colour: str) -> str:
    return click.style(f"{title} ({number:,})", fg=colour, bold=True) + "\n"


def _line(indent: int, text: str) -> str:
    return "  " * indent + _CONTROL.sub(" ", text).strip() + "\n"


def _entry(report: Report, problem: Problem) -> Iterator[str]:
    yield _line(1, problem.url + (f"  ({counted(problem.count, 'place')})" * (problem.count > 1)))
    yield _line(2, _explain(problem))
    for position, words in report.places(problem, _PLACES_SHOWN):
        yield _line(2, f"{position}  {words}")


def _explain(problem: Problem) -> str:
    final = problem.judgement.final_url if problem.code != "moved" else None
    parts = (problem.reason, final and f"It redirects to {final}", problem.suggestion)
    return " ".join(filter(None, parts))


def to_markdown(report: Report) -> Iterator[str]:
    yield f"## Link check\n\n{_escape(report.summary())}\n"
    for notice in report.results.notices:
        yield f"\n> {_escape(notice)}\n"
    for title, _, problems in report.sections():
        yield f"\n### {title} ({len(problems):,})\n\n| Link | Problem | Where |\n|---|---|---|\n"
        for problem in problems:
            places = (_code(at) if at else words for at, words in report.places(problem, 10))
            cells = _code(problem.url), _escape(_explain(problem)), "<br>".join(places)
            yield f"| {' | '.join(cells)} |\n"
    if report.fixed:
        yield f"\n### Fixed since the baseline ({len(report.fixed):,})\n\n"
        yield from (f"- {_code(url)}\n" for url in report.fixed)


def _escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(" ", text))


def _code(text: str) -> str:
    return "`" + _CONTROL.sub(" ", text).replace("`", "%60").replace("|", "\\|") + "`"


def to_github(report: Report) -> Iterator[str]:
    """GitHub shows ten annotations of a kind, so each problem's first place goes first."""
    for _, level, problems in report.sections():
        for start, stop in ((0, 1), (1, 10)):
            for problem in problems:
                for page, place in islice(problem.places(), start, stop):
                    yield _annotation(report, level, problem, page, place.line)
    yield _line(0, report.summary())
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        summary = "".join(to_markdown(report)).encode(errors="replace")
        if len(summary) > _SUMMARY_BYTES:
            summary = summary[:_SUMMARY_BYTES].rpartition(b"\n")[0]
            summary += b"\n\nThe rest is left out; `--format html` lists it all.\n"
        try:
            with open(path, "ab") as file:
                file.write(summary)
        except OSError as error:
            report.results.add_notice(f"The step summary could not be written: {error.strerror}.")


def _annotation(report: Report, level: str, problem: Problem, page: str, line: int | None) -> str:
    message, properties = f"{problem.url}: {_explain(problem)}", dict[str, object]()
    if urls.is_web(page):
        message += f" (on {report.position(page, line)})"
    else:
        workspace = os.environ.get("GITHUB_WORKSPACE") or "."
        inside = Path.cwd().is_relative_to(Path(workspace).resolve())
        file = os.path.relpath(report.file(page), workspace if inside else ".")
        properties = {"file": file, "line": line}
    known = "Known problem" if report.is_known(problem) else None
    properties["title"] = known or problem.kind.replace("_", " ").capitalize()
    listed = ",".join(
        f"{name}={_command_text(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{level} {listed}::{_command_text(message)}\n"


def _command_text(text: str) -> str:
    return _CONTROL.sub(" ", text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def to_html(report: Report) -> Iterator[str]:
    import jinja2  # Late, as the other formats start sooner without it.

    loader = jinja2.FileSystemLoader(_TEMPLATES)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    template = environment.get_template("linkchecks/command_report.html")
    return template.generate(report=report, shown=_PLACES_SHOWN, most=_PLACES_FOLDED)
