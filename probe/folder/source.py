"""Read files into a check's results, and judge the links between them.

A link to a file is named by its path from the root, as in `/guide/start.md#top`. Links to the web
are left pending for the crawler.
"""

import gzip
import io
import posixpath
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from urllib.parse import unquote

from w3lib.encoding import html_to_unicode

import parsing
import urls
from extract import documents, links
from extract.documents import HTML, MARKDOWN, Contents
from extract.text import letters
from models import Link, LinkKind, Place, Refusal, Verdict
from parsing import Document
from probe import addresses, anchor_rules, fragments, refreshes, script_hints
from probe.folder.inputs import Inputs, is_project
from probe.folder.tree import OutsideRoot, Tree, as_path, as_url
from probe.fragments import Anchors
from probe.judgement import Judgement
from probe.results import SKIPPED, Finding, Results
from probe.scope import Scope
from probe.script_hints import Hints
from probe.visible_text import VisibleText
from probe.visit import Visit, missing_anchor

HOST = "files.invalid"  # Stands for the published address while none is given.
STDIN_NAME = "(standard input)"
MAX_BYTES = 50_000_000

_ORIGIN = f"https://{HOST}"
_ABOVE_ROOT = "/_" * 20  # Resolving an address stops `..` at the top, which would hide an escape.
_TEMPLATE = re.compile(rb"\{\{|\{%|<%|<\?php")
_CODE_NAME = re.compile(r"`.+`|\w+(?:(?:\.|::)\w+)+")  # A generator's plugin defines such labels.
_SHELL_LINKS = 15  # With more, a page that says little is an index.
_LINE_NUMBERS = re.compile(r"L\d+(?:C\d+)?(?:-L\d+(?:C\d+)?)?")
_STARTS_AS_HTML = re.compile(rb"\W*?<(?:!doctype html|html|head|body)\b", re.IGNORECASE)
_THERE = Judgement(Verdict.OK, "ok", "The file is there.")
_MISSING = Judgement(Verdict.BROKEN, "not_found", "There is no such file.")
_NO_INDEX = replace(_MISSING, reason="The folder has no index.html.")
_LOOP = Judgement(Verdict.BROKEN, "redirect_loop", "The page redirects in a loop.")
_UNDEFINED = Judgement(Verdict.BROKEN, "undefined_reference", "The file defines no such reference.")
_OUTSIDE = Judgement(
    Verdict.SKIPPED, "outside_root", "It leads out of the root folder, which --root can widen."
)
_NOT_WEB = Judgement(Verdict.SKIPPED, "url_scheme", "It is not a web address.")

# Gives a page as its script draws it, or None if that cannot be done.
Renderer = Callable[[Document], Document | None]


class Files:
    def __init__(
        self,
        inputs: Inputs,
        scope: Scope,
        results: Results,
        base_url: str | None,
        render: Renderer,
        always_render: bool = False,
    ) -> None:
        self.tree = Tree(inputs.root)
        self.visits: dict[str, Visit] = {}  # By address, without its fragment.
        self._scope, self._results, self._base_url = scope, results, base_url
        self._render, self._always_render = render, always_render
        homes = {home: self.tree.path_of(home).rstrip("/") for home in set(inputs.files.values())}
        self._files = {self.tree.path_of(file): homes[home] for file, home in inputs.files.items()}
        self._projects = {path for home, path in homes.items() if is_project(home)}
        # Each site is published at an address of its own. The first one gets `base_url`.
        sites = [home for path, home in self._files.items() if path.lower().endswith(HTML)]
        self._bases = {
            home: f"https://{number}.{HOST}/" if number else base_url or f"{_ORIGIN}/"
            for number, home in enumerate(dict.fromkeys([*sites, ""]))
        }
        self._extractor = links.Extractor(self.local)
        self._pages: dict[str, Anchors | str] = {}  # HTML's anchors, or where it redirects.
        self._markdown: dict[str, set[str]] = {}
        self._sheets: deque[Link] = deque()
        self._homes = [(as_url(home), base) for home, base in self._bases.items()]
        self.read_script = cache(self._read_script)

    def read(self, stdin: tuple[str, bytes] | None = None) -> None:
        """Add every file's links. `stdin` is a folder under the root, and the text."""
        if stdin:
            path = f"{stdin[0].rstrip('/')}/{STDIN_NAME}"
            self._add(path, self._links(path, stdin[1]))
        for path in self._files:
            if self._scope.excludes(path):
                continue
            try:
                self.tree.kind(path)
                self._add(path, self._links(path, self._bytes(path)))
            except OutsideRoot:
                self._leave_unread(path, "it is a link to a file outside the root")
            except (OSError, EOFError, zlib.error, Refusal) as error:
                self._leave_unread(path, getattr(error, "strerror", None) or str(error))
        self._read_stylesheets()

    def judge(self) -> None:
        """Give a verdict on every link that needs no request."""
        for finding in self._results.pending():
            url = finding.link.url
            if code := self._scope.refusal(url):
                self._results.record(finding, SKIPPED[code])
            elif url.startswith("/") and not url.startswith("//"):
                self._results.record(finding, self._judge_local(finding))
            elif url.startswith("[") and finding.link.internal:
                self._results.record(finding, _UNDEFINED)
            elif url.startswith("../"):
                self._results.record(finding, _OUTSIDE)
            elif not (urls.is_web(url) and urls.is_valid(url)):
                self._results.record(finding, addresses.judge(url) or _NOT_WEB)

    def local(self, url: str) -> str:
        """The path from the root for a published address; any other address as it is."""
        for home, base in self._homes:
            if url.startswith(base) or url == base[:-1]:
                return f"{home}/{url[len(base) :].lstrip('/')}"
        return url

    def published(self, path: str) -> str:
        home = max((it for it in self._bases if path.startswith(f"{it}/")), key=len)
        return self._bases[home] + as_url(path[len(home) + 1 :])

    def served(self, url: str) -> tuple[str, bytes] | None:
        """The file at a published address, and its bytes."""
        try:
            local = self.local(url)
            path = self.tree.find(as_path(local)) if local != url else None
            return (path, self.tree.read(path, MAX_BYTES)) if path else None
        except (OutsideRoot, OSError):
            return None

    def _read_script(self, url: str) -> Hints:
        if self.local(url) == url:
            return anchor_rules.UNREADABLE
        code = (self.served(url) or ("", b""))[1]
        too_large = len(code) > anchor_rules.SCRIPT_BYTES
        return anchor_rules.UNREADABLE if too_large else script_hints.read(_decode(code))

    def _bytes(self, path: str) -> bytes:
        body = self.tree.read(path, MAX_BYTES + 1)
        if path.endswith(".xml.gz"):
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)
        if len(body) > MAX_BYTES:
            raise Refusal("too_large", f"it is larger than {MAX_BYTES // 10**6} MB")
        return body

    def _leave_unread(self, path: str, why: str) -> None:
        self._results.unread[path] = f"{path} was not read: {why.removesuffix('.')}."
        self._results.add_notice(self._results.unread[path])

    def _add(self, path: str, found: list[Link]) -> None:
        self._note_stylesheets(self._results.add_page(path, found))

    def _note_stylesheets(self, new: list[Finding]) -> None:
        self._sheets += (it.link for it in new if it.link.kind is LinkKind.STYLESHEET)

    def _links(self, path: str, body: bytes) -> list[Link]:
        name, piped = path.lower(), path.endswith(STDIN_NAME)
        if name.endswith(HTML) or (not name.endswith(MARKDOWN) and _STARTS_AS_HTML.match(body)):
            return self._html_links(path, body)
        if documents.SITEMAP.search(body[:4096]) and not name.endswith(MARKDOWN):
            return links.merge(self._sitemap_links(path, body))
        text = _decode(body)
        if "\0" in text:
            raise Refusal("not_text", "it is not text")
        if name.endswith(".css"):
            return self._css_links(path, text)
        if name.endswith(MARKDOWN) or piped:
            contents = documents.markdown(text)
            self._markdown[path] = contents.anchors
        else:
            contents = documents.plain(text)
        return links.merge(self._text_links(path, contents))

    def _html_links(self, path: str, body: bytes) -> list[Link]:
        document = self._parse(path, body)
        page, found = self._pages[path], self._extractor.links(document)
        if self._files.get(path) in self._projects and _TEMPLATE.search(body):
            self._results.add_notice(
                "In HTML templates, only whole web addresses were checked."
                " Check the built site for the rest."
            )
            whole = (it for it in found if urls.is_web(it.url) and urls.is_valid(it.url))
            return [it for it in whole if not _TEMPLATE.search(unquote(it.url).encode())]
        if isinstance(page, str):
            place = Place(None, "refresh", "Head")
            return links.merge([*found, Link(page, "", LinkKind.ANCHOR, page[0] == "/", (place,))])
        drawn = page.is_shell and sum(it.kind is LinkKind.ANCHOR for it in found) < _SHELL_LINKS
        if (drawn or self._always_render) and (shown := self._render(document)) is not document:
            if shown is None:
                self._leave_unread(path, "it is drawn by script, which needs Chromium and --render")
                return []
            self._pages[path] = Anchors(VisibleText(shown))
            return links.links(shown, document, self.local)
        return found

    def _parse(self, path: str, body: bytes) -> Document:
        document = parsing.parse(body, self.published(path))
        text = VisibleText(document)
        target = refreshes.page_redirect(text)
        self._pages[path] = self.local(target) if target else Anchors(text)
        return document

    def _sitemap_links(self, path: str, body: bytes) -> Iterator[Link]:
        for _, location, line in chain.from_iterable(documents.sitemap(io.BytesIO(body))):
            if url := links.address(location, urls.resolve(self.published(path), location)):
                url = self.local(url)
                if urls.is_web(url) and self._scope.refusal(url) == "external":
                    self._results.add_notice(
                        f"{path} lists pages on {urls.origin(url)}, which were skipped."
                        " If that is this site's published address, give it as --base-url."
                    )
                yield Link(url, "", LinkKind.ANCHOR, url[0] == "/", (Place(line, "", "Sitemap"),))

    def _text_links(self, path: str, contents: Contents) -> Iterator[Link]:
        resolve = cache(partial(self._resolve, path))
        for address, kind, place in contents.references:
            if url := resolve(address.strip()):
                yield Link(url, place.text, kind, url.startswith(("/", "../")), (place,))
        for label, kind, place in contents.undefined:
            if not (_CODE_NAME.fullmatch(label) and self._is_source(path)):
                yield Link(f"[{label}]", place.text, kind, True, (place,))

    def _resolve(self, page: str, reference: str) -> str | None:
        """In a repository, `/x` starts at the root, and `..` may lead out of it."""
        top = _ORIGIN + ("" if reference.startswith("/") else _ABOVE_ROOT)
        url = links.address(reference, urls.resolve(top + as_url(page), reference))
        if url is None or not url.startswith(f"{_ORIGIN}/"):
            return url and self.local(url)
        if not url.startswith(f"{top}/"):
            return posixpath.relpath(url.removeprefix(_ORIGIN), _ABOVE_ROOT)
        url = "/" + url[len(top) :].lstrip("/")
        if self._is_source(page):
            try:
                if not self.tree.find(as_path(url), in_repository=True) and (
                    source := self.tree.find_source(as_path(url), page if top == _ORIGIN else "/")
                ):
                    return as_url(source) + "".join(url.partition("#")[1:])
            except OutsideRoot:
                pass
        return url

    def _is_source(self, page: str) -> bool:
        """Whether a site is generated from this Markdown file."""
        if page.lower() == "/readme.md":
            return False
        return bool(self._base_url) or self.tree.is_generated(page.rpartition("/")[0])

    def _css_links(self, path: str, source: str) -> list[Link]:
        return [
            replace(
                it, url=self.local(it.url), places=tuple(p._replace(page=path) for p in it.places)
            )
            for it in links.in_stylesheet(
                source, self.published(path), urls.site(self.published(path))
            )
        ]

    def _read_stylesheets(self) -> None:
        seen = set(self._files)
        while self._sheets:
            url = self._sheets.popleft().url
            if url.startswith("/") and not self._scope.excludes(url):
                path, body = self.served(self.published(as_path(url))) or ("", b"")
                if body and path not in seen:
                    seen.add(path)
                    found = self._css_links(path, _decode(body))
                    self._note_stylesheets(self._results.add_links(path, found))

    def _judge_local(self, finding: Finding) -> Judgement:
        url = finding.link.url
        address, _, fragment = url.partition("#")
        in_repository = finding.pages[0] in self._markdown
        if (visit := self.visits.get(address)) is None or in_repository:
            visit = self._visit(address, in_repository, bool(fragment))
            if visit.anchors or (fragment and not in_repository):
                self.visits[address] = visit
        if fragment and visit.content in self._markdown:
            return self._judge_heading(visit.content, unquote(fragment), "plain=1" in address)
        return visit.judgement_of(url)

    def _visit(self, address: str, in_repository: bool, anchors: bool, hops: int = 0) -> Visit:
        """What is at an address. Its `content` is the file's path."""
        path = as_path(address)
        try:
            file = path if path.endswith(STDIN_NAME) else self.tree.find(path, in_repository)
            if file is None and self.tree.kind(path.rstrip("/")) == "folder":
                return Visit(_NO_INDEX)
            if file is None and self._base_url:
                file = self.tree.find_source(path, "/") if in_repository else None
            if file is None:
                return Visit(replace(_MISSING, nearest=self.tree.nearest(path)))
            if anchors and file not in self._pages and file not in self._markdown:
                if file.lower().endswith(HTML):
                    self._parse(file, self._bytes(file))
                elif file.lower().endswith(MARKDOWN):
                    self._markdown[file] = documents.markdown(_decode(self._bytes(file))).anchors
        except OutsideRoot:
            return Visit(_OUTSIDE)
        except (OSError, Refusal) as error:
            why = getattr(error, "strerror", None) or str(error)
            return Visit(Judgement(Verdict.BLOCKED, "forbidden", "It cannot be read.", error=why))
        page = self._pages.get(file)
        if not isinstance(page, str):
            return Visit(_THERE, page, file)
        if hops > refreshes.MAX_CLIENT_REDIRECTS:
            return Visit(_LOOP)
        if not page.startswith("/"):
            return Visit(_THERE)
        # A redirect's own fragment replaces the link's.
        target = self._visit(page, False, anchors, hops + 1)
        judgement = replace(target.judgement, final_url=target.judgement.final_url or page)
        return Visit(judgement, None if "#" in page else target.anchors)

    def _judge_heading(self, file: str, name: str, plain: bool) -> Judgement:
        names = self._markdown[file]
        # GitHub's script tries the name in lower case too.
        wanted = name.partition(":~:")[0].removeprefix("user-content-")
        if wanted in names or wanted.lower() in names or wanted.lower() in ("", "top", "readme"):
            return _THERE
        if _LINE_NUMBERS.fullmatch(name) and plain:
            return _THERE
        # Generators differ from GitHub, and from each other, in what they make of punctuation.
        if self._is_source(file) and letters(name) in map(letters, names):
            return _THERE
        return missing_anchor(_THERE, name, fragments.nearest(name, names))


def _decode(body: bytes) -> str:
    return html_to_unicode("text/plain; charset=utf-8", body)[1]
