"""What a run comes to: its problems, which of them are known, and whether the build fails."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import urls
from commands.check.baseline import Baseline
from commands.check.fixes import Fix
from commands.check.run import Run
from models import Place, Verdict, counted
from probe import problems
from probe.folder.source import STDIN_NAME
from probe.problems import BROKEN, MOVED, UNJUDGED, Problem
from probe.results import Finding

# Why every link was left unjudged, by the commonest code.
_CAUSES = {
    "external": "Every link leads to another site, and --internal-only is set.",
    "excluded": "The links match an --exclude pattern.",
    "robots": "The site's robots.txt disallows the links; --ignore-robots checks them.",
    "login": "The links ask for a sign-in; give a cookie or a token with --header.",
    "private_address": "The links are private addresses; see LINKLOUPE_ALLOW_NETWORKS.",
}


class Section(NamedTuple):
    title: str
    level: str  # `error`, `warning` or `notice`.
    problems: list[Problem]


class Report:
    def __init__(
        self, run: Run, baseline: Baseline | None, rewritten: list[Fix], finished: bool
    ) -> None:
        self.results, self.rewritten, self._run = run.results, rewritten, run
        self.url = next(iter(run.inputs.urls), run.options.inputs[0])
        named_by_dots = not self.url.strip("./")
        self.title = os.path.basename(os.path.abspath(self.url)) if named_by_dots else self.url
        self.baseline = baseline and baseline.moved_to(self.url)
        self.problems = problems.group(self.results.findings.values())
        self.counts = Counter(it.judgement.verdict for it in self.results.findings.values())
        self.unjudged = sum(len(it.findings) for it in self.problems if it.kind == UNJUDGED)
        self.fixed = list(self._fixed()) if finished else []

    def is_known(self, problem: Problem) -> bool:
        return bool(self.baseline and (problem.kind, problem.url) in self.baseline.pages)

    def is_failure(self, problem: Problem) -> bool:
        counts = problem.kind == BROKEN or (problem.kind == UNJUDGED and self._run.options.strict)
        return counts and not self.is_known(problem)

    @property
    def fails(self) -> bool:
        unread = self._run.options.strict and bool(self.results.unread)
        return unread or any(map(self.is_failure, self.problems))

    def sections(self) -> list[Section]:
        def of(kind: str, known: bool | None = None) -> list[Problem]:
            found = (it for it in self.problems if it.kind == kind)
            return [it for it in found if known is None or self.is_known(it) is known]

        def is_rewritten(finding: Finding) -> bool:
            return all((on, at.line, finding.link.url) in done for on, at in finding.places())

        done = {(fix.page, fix.line, fix.url) for fix in self.rewritten}
        moved = [it for it in of(MOVED) if not all(map(is_rewritten, it.findings))]
        strict = self._run.options.strict
        each = (
            Section("Newly broken" if self.baseline else "Broken", "error", of(BROKEN, False)),
            Section("Could not be judged", "error" if strict else "warning", of(UNJUDGED, False)),
            Section("Known from the baseline", "notice", of(BROKEN, True) + of(UNJUDGED, True)),
            Section("Moved for good", "notice", moved),
        )
        return [section for section in each if section.problems]

    def file(self, page: str) -> str:
        """A page's address, or its file's path from the working folder."""
        if page.endswith(STDIN_NAME):
            return STDIN_NAME
        return page if urls.is_web(page) else os.path.relpath(f"{self._run.inputs.root}{page}")

    def position(self, page: str, line: int | None) -> str:
        return f"{self.file(page)}:{line}" if line else self.file(page)

    def places(self, problem: Problem, most: int) -> list[tuple[str, str]]:
        """The first places, each as `path:line` and its words. Then how many more there are."""
        shown = [
            (self.position(page, place.line), _words(place))
            for page, place in islice(problem.places(), most)
        ]
        more = problem.count - len(shown)
        return [*shown, ("", f"and {counted(more, 'more place')}")] if more else shown

    def summary(self) -> str:
        always = (Verdict.OK, Verdict.BROKEN)
        order = (*always, Verdict.BLOCKED, Verdict.SKIPPED, Verdict.UNCHECKED)
        parts = [f"{self.counts[it]:,} {it}" for it in order if self.counts[it] or it in always]
        pages, run = len(self.results.pages), self._run
        if not run.inputs.urls:
            where = f"in {counted(pages, 'file')}"
        else:
            where = f"on {counted(pages, 'page') if run.options.depth or pages != 1 else self.url}"
        gaps = [f"{self.unjudged:,} could not be judged"] if self.unjudged else []
        gaps += (
            [f"{counted(len(self.results.unread), 'page')} unread"] if self.results.unread else []
        )
        line = f"{counted(len(self.results.findings), 'link')} {where}"
        line += f" ({', '.join(gaps)})" * bool(gaps) + f": {', '.join(parts)}"
        if self.baseline:
            known = [self.is_known(it) for it in self.problems if it.kind == BROKEN]
            line += f"; {known.count(False):,} new, {sum(known):,} known, {len(self.fixed):,} fixed"
        return line

    def why_nothing_was_checked(self) -> str | None:
        if self.counts[Verdict.OK] or self.counts[Verdict.BROKEN]:
            return None
        judgements = [it.judgement for it in self.results.findings.values()]
        if not judgements:
            otherwise = (
                "The input has no links." if self.results.pages else "No page could be read."
            )
            return next(iter(self.results.unread.values()), otherwise)
        code = Counter(it.code for it in judgements).most_common(1)[0][0]
        return _CAUSES.get(code) or next(it.reason for it in judgements if it.code == code)

    def _fixed(self) -> Iterator[str]:
        """A problem is fixed if its link now works, or is gone from where it was."""
        verdicts: dict[str, set[Verdict]] = {}
        for url, finding in self.results.findings.items() if self.baseline else ():
            for name in (url, problems.cause(url, finding.judgement.code)):
                verdicts.setdefault(name, set()).add(finding.judgement.verdict)
        for (kind, url), pages in self.baseline.pages.items() if self.baseline else ():
            seen = verdicts.get(url)
            if kind == BROKEN and (
                seen == {Verdict.OK} if seen else all(map(self._looked_at, pages))
            ):
                yield url

    def _looked_at(self, page: str) -> bool:
        deleted = page.startswith("/") and not os.path.exists(self.file(page))
        return deleted or page in self.results.pages


def _words(place: Place) -> str:
    parts = (place.text and f"“{place.text[:60]}”", place.heading and f"under {place.heading}")
    return " ".join(filter(None, parts))
