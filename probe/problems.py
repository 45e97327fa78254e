"""A check's links grouped by cause: one missing page is one problem, wherever it is linked."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import urls
from models import Place, Verdict
from probe.addresses import SIGN_IN_PATH
from probe.judgement import Judgement
from probe.results import Finding

BROKEN, UNJUDGED, MOVED = "broken_link", "unjudged_link", "moved_link"

_SEVERITIES = {BROKEN: "error", UNJUDGED: "warning", MOVED: "notice"}
# Skipped, though nobody asked for that and the address is one that can be checked.
_UNJUDGED_SKIPS = frozenset({"private_address", "robots", "internal", "outside_root"})
_HOME = re.compile(r"(?:/[a-z]{2}(?:[-_]\w{2,4})?)?(?:/(?:index|home|default)(?:\.\w+)?)?/?")
# The language that our own requests ask for.
_OUR_LOCALE = re.compile(r"(?<=[/.=])(?:en(?:[-_][a-z]{2})?|us)(?=[/.&]|$)")


@dataclass(slots=True)
class Problem:
    kind: str
    url: str  # With its kind, this names the problem from one check to the next.
    judgement: Judgement
    findings: list[Finding] = field(default_factory=list)
    count: int = 0  # Of places.

    @property
    def severity(self) -> str:
        return _SEVERITIES[self.kind]

    @property
    def code(self) -> str:
        return "moved" if self.kind == MOVED else self.judgement.code

    @property
    def reason(self) -> str:
        return "It has moved for good." if self.kind == MOVED else self.judgement.explanation

    @property
    def suggestion(self) -> str | None:
        """The likely fix, as a sentence."""
        if self.kind == MOVED:
            return f"Link to {new_address(self.url, self.judgement)}"
        if self.code == "undefined_reference":
            return f"Add a line such as {self.url}: https://…"
        if self.judgement.nearest:
            return f"Did you mean {self.judgement.nearest}?"
        outside = urls.is_web(self.url) and not self.findings[0].link.internal
        if self.kind == BROKEN and outside and self.code != "url_invalid":
            return f"Try the archived copy: {urls.archived(self.url)}"
        return None

    def places(self) -> Iterator[tuple[str, Place]]:
        for finding in self.findings:
            yield from finding.places()


def group(findings: Iterable[Finding]) -> list[Problem]:
    """The problems of these links, the worst and most widespread first."""
    found: dict[tuple[str, str], Problem] = {}
    for finding in findings:
        if kind := kind_of(finding):
            url = cause(finding.link.url, finding.judgement.code)
            problem = found.setdefault((kind, url), Problem(kind, url, finding.judgement))
            problem.findings.append(finding)
            problem.count += finding.count
    order = list(_SEVERITIES)
    return sorted(found.values(), key=lambda it: (order.index(it.kind), -it.count, it.url))


def kind_of(finding: Finding) -> str | None:
    judgement = finding.judgement
    if judgement.verdict is Verdict.OK:
        return MOVED if judgement.permanent and new_address(finding.link.url, judgement) else None
    return kind_of_failure(judgement.verdict, judgement.code)


def kind_of_failure(verdict: str, code: str) -> str | None:
    if verdict == Verdict.OK or (verdict == Verdict.SKIPPED and code not in _UNJUDGED_SKIPS):
        return None
    return BROKEN if verdict == Verdict.BROKEN else UNJUDGED


def cause(url: str, code: str) -> str:
    """The address at fault: the page's, unless only its fragment is."""
    return url if code.startswith("fragment") else urls.without_fragment(url)


def new_address(url: str, judgement: Judgement) -> str | None:
    """What to write in place of a link whose every hop is permanent, if that is safe."""
    if not (judgement.verdict is Verdict.OK and judgement.permanent and judgement.final_url):
        return None
    address, mark, fragment = url.partition("#")
    final = judgement.final_url
    before, after = unquote(address).lower(), unquote(final).lower()
    if any(it.search(after) and not it.search(before) for it in (SIGN_IN_PATH, _OUR_LOCALE)):
        return None
    if _is_home(after) and not _is_home(before):
        return None
    return urls.without_fragment(final) + mark + fragment if mark else final


def _is_home(url: str) -> bool:
    return bool(_HOME.fullmatch(urlsplit(url).path))
