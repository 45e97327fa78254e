"""Every page of a populated instance, in a real browser: axe-core, the console and a phone's width.

The pages are found from the app's routes, so a new one is examined without being listed here.
"""

import re
from typing import ClassVar
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.support.forked import ForkedServer
from tests.support.populate import LONG, populate
from tests.support.routes import calls
from tests.support.server import PASSWORD
from tests.support.site import Site

# The second look has the same markup, so it needs only the rules that colours and width can sway.
SWAYED = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
SWAYED += ["button-name", "link-name"]
LOOKS = [("light", 1100, None), ("dark", 390, SWAYED)]
# What one loop repeats dozens of times is judged by its first few.
REPEATS = ".chart-table tr:nth-child(n+4), #api-docs span:nth-child(n+3) > .opblock-tag-section"
PREPARE = """repeats => {
  for (const fold of document.querySelectorAll("details:not(.menu)")) fold.open = true;
  for (const repeat of document.querySelectorAll(repeats)) repeat.hidden = true;
}"""
# Contrast is most of axe's work. So text is not judged if text that is painted in the same way has
# passed: with the same styles, inside elements with the same tags, classes and styles.
PAINT = """color background-color background-image opacity filter mix-blend-mode position font-size
    font-weight text-shadow -webkit-text-fill-color -webkit-text-stroke-width"""
FAULTS = """async ([runOnly, properties, passed]) => {
  for (const animation of document.getAnimations()) animation.cancel();
  runOnly ??= axe._audit.rules
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .filter(({ enabled, tags }) => enabled && !tags.includes("experimental"))
    .map(({ id }) => id);
  const [known, paints] = [new Set(passed.split(",")), new Map()];
  const hash = (text) => {
    let [a, b] = [1, 2];
    for (let i = 0; i < text.length; i++) {
      a = Math.imul(a ^ text.charCodeAt(i), 2654435761);
      b = Math.imul(b ^ text.charCodeAt(i), 1597334677);
    }
    return `${a} ${b}`;
  };
  for (const element of document.querySelectorAll("html, body, body *")) {
    const style = getComputedStyle(element);
    const own = properties.split(/\\s+/).map((name) => style.getPropertyValue(name));
    const around = paints.get(element.parentElement) ?? innerWidth;
    paints.set(element, hash([around, element.tagName, element.classList, own].join()));
  }
  const hasText = (it) => [...it.childNodes].some((node) => node.data?.trim());
  const [violations, legible] = [[], new Set()];
  const judge = async (runOnly, isLeftOut) => {
    for (const [element, paint] of paints) {
      element.toggleAttribute("data-left-out", known.has(paint) || isLeftOut(element));
    }
    const found = await axe.run({ runOnly, preload: false, selectors: false, elementRef: true });
    violations.push(...found.violations);
    for (const { element } of found.passes.find(({ id }) => id === "color-contrast")?.nodes ?? []) {
      for (const each of [known, legible]) each.add(paints.get(element));
    }
  };
  axe.configure({ rules: [{ id: "color-contrast", selector: ":not([data-left-out])" }] });
  // The first text of each kind is judged, and then the rest of each kind that did not pass.
  const [kinds, later] = [new Set(), new Set()];
  for (const [element, paint] of paints) {
    if (!hasText(element) || !element.checkVisibility()) continue;
    kinds.has(paint) ? later.add(element) : kinds.add(paint);
  }
  await judge(runOnly, (element) => later.has(element));
  if ([...later].some((element) => !known.has(paints.get(element)))) {
    await judge(["color-contrast"], (element) => !later.has(element));
  }
  const faults = violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`),
  );
  const { scrollWidth } = document.documentElement;
  if (scrollWidth > innerWidth) faults.push(`it is ${scrollWidth} px wide`);
  return [faults, [...legible]];
}"""

HEADER_WITH_LARGE_TEXT = """() => {
  document.documentElement.style.fontSize = "200%";
  const width = document.querySelector(".top")?.scrollWidth ?? 0;
  document.documentElement.style.fontSize = "";
  return width;
}"""


class Examiner:
    """Drives a browser page, and gathers what is wrong with all that it is shown."""

    passed: ClassVar = set()

    def __init__(self, page, server):
        self.page, self.server, self.faults = page, server, []
        page.add_init_script(AXE_SCRIPT)
        page.on("console", self._hear)

    def visit(self, path, status=200):
        assert self.page.goto(self.server.url(path)).status == status, path
        self.examine()

    def examine(self):
        self.page.evaluate(PREPARE, REPEATS)
        for scheme, width, rules in LOOKS:
            self.page.emulate_media(color_scheme=scheme)
            self.page.set_viewport_size({"width": width, "height": 800})
            found, legible = self.page.evaluate(FAULTS, [rules, PAINT, ",".join(self.passed)])
            self.passed.update(legible)
            self.faults += [f"{self.page.url}, {scheme}, {width} px: {fault}" for fault in found]
        if (width := self.page.evaluate(HEADER_WITH_LARGE_TEXT)) > LOOKS[-1][1]:
            self.faults.append(f"{self.page.url}: with large text, the header is {width} px wide")

    def _hear(self, note):
        # Chromium logs the status of an error page itself, which `visit` checks.
        own_status = note.location["url"] == self.page.url and "status of 4" in note.text
        if note.type == "error" and not own_status:
            self.faults.append(f"{self.page.url}: the console says {note.text}")


@pytest.fixture(scope="module")
def populated(chromium, tmp_path_factory):
    """The real server, with a thing of each kind at id 1."""
    site = Site()
    with ForkedServer(tmp_path_factory.mktemp("populated"), signup="open", guests="true") as server:
        populate(server.add_user(), site)
        yield server
    site.close()


@pytest.fixture
def visitor(populated, page):
    examiner = Examiner(page, populated)
    yield examiner
    assert not examiner.faults, "\n".join(examiner.faults)


@pytest.fixture
def admin(visitor):
    visitor.server.add_session(visitor.page)
    return visitor


def test_every_route_that_gives_a_page(admin, app):
    def is_page(path):
        answer = admin.page.request.get(admin.server.url(path), max_redirects=0)
        assert answer.status < 500, path
        if "content-disposition" in answer.headers:
            return False
        return answer.status == 200 and answer.body().lstrip().startswith(b"<!doctype html>")

    paths = {call.path for call in calls(app) if call.method == "GET" and not call.is_api}
    pages = set(filter(is_page, paths - {"/app/docs"}))
    assert {"/", "/app/entries/1", "/app/short-urls/1", "/app/monitors/1"} < pages
    for path in sorted(pages):
        admin.visit(path)


def test_faint_text_is_found_beside_its_like_that_has_passed(populated, page):
    examiner = Examiner(page, populated)
    examiner.visit("/app/sign-in")
    page.locator("h1").evaluate("heading => heading.style.opacity = 0.2")
    examiner.examine()
    assert ["color-contrast: <h1" in fault for fault in examiner.faults] == [True] * len(LOOKS)


def test_the_api_reference(admin):
    admin.page.goto(admin.server.url("/app/docs"))
    admin.page.wait_for_selector(".opblock")
    admin.examine()
    expect(admin.page.locator("#api-docs")).not_to_have_css(
        "background-color", "rgb(255, 255, 255)"
    )


def test_pages_that_report_trouble(admin):
    for path in ("/app/entries/2/share", "/?entry=3", "/?q=nothing"):
        admin.visit(path)
    admin.visit("/app/entries/999", status=404)


def test_an_import_report_and_an_open_menu(admin):
    page, rows = admin.page, f"https://example.com/{LONG}\nftp://example.com/\n"
    page.goto(admin.server.url("/app/import"))
    page.set_input_files(
        "#file", {"name": "list.txt", "mimeType": "text/plain", "buffer": rows.encode()}
    )
    page.click("[name=dry_run]")
    page.wait_for_selector(".figures")
    page.click("header .menu summary")
    admin.examine()


def test_invitations_and_resets_from_both_sides(admin):
    admin.page.goto(admin.server.url("/app/admin"))
    admin.page.click("#invite .primary")
    invitation = admin.page.inner_text("#invitation-link")
    admin.examine()
    admin.page.goto(admin.server.url("/app/admin/users/1"))
    admin.page.get_by_text("Reset the password").click()
    reset = admin.page.inner_text("#reset-link")
    admin.page.context.clear_cookies()
    for link in (invitation, reset):
        admin.visit(urlsplit(link).path)


def test_what_a_visitor_without_an_account_sees(visitor):
    visitor.visit("/")
    visitor.visit("/once")
    visitor.visit("/off", status=410)
    visitor.visit("/mistyped", status=404)


def test_setting_up_and_the_empty_pages_after_it(server, page):
    newcomer = Examiner(page, server)
    newcomer.visit("/")
    newcomer.visit(re.search(r"/app/setup/\S+", server.log)[0])
    page.fill("[name=name]", "admin")
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.wait_for_selector("html[data-connected]")
    newcomer.examine()
    newcomer.visit("/app/dashboard")
    assert not newcomer.faults, "\n".join(newcomer.faults)


def test_a_short_urls_pages_fit_a_phone_with_large_text(populated, page):
    populated.add_session(page)
    page.set_viewport_size({"width": 390, "height": 800})
    for path in ("/app/short-urls/1", "/app/short-urls/1/stats", "/app/stats"):
        page.goto(populated.url(path))
        page.evaluate("document.documentElement.style.fontSize = '200%'")
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
