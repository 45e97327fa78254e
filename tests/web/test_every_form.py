"""Every form that a walk of the routes finds: the double click and the stale tab."""

from contextlib import closing, suppress
from itertools import groupby
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error as PlaywrightError

from app import build_app
from tests.support.forked import ForkedServer
from tests.support.form_walk import Walk
from tests.support.server import eventually
from tests.support.site import Site

# Fills the form in, brings its button into view, and gives the button's place.
PREPARE = """([action, posted, typed, rows]) => {
  delete sessionStorage.click;
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = false;
  const form = document.querySelector(`[name=_form][value="${action}"]`)?.form;
  if (!form) return null;
  const controls = [...form.elements];
  for (const [name, value] of Object.entries(typed)) {
    controls.find((it) => it.name === name).value = value;
  }
  const tick = controls.find((it) => it.matches("[data-selection]"));
  if (tick) tick.checked = true;
  for (const field of controls.filter((it) => it.type === "file" && it.required)) {
    const chosen = new DataTransfer();
    chosen.items.add(new File([rows], "a.txt"));
    field.files = chosen.files;
  }
  const target = (it) => it.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
  const buttons = controls.filter((it) => it.type === "submit" && !it.ariaHidden)
    .filter((it) => new URL(target(it), location.href).pathname === posted);
  const button = buttons.findLast((it) => it.matches(".primary")) ?? buttons.at(-1);
  if (!button) return null;
  for (let fold = button; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  for (const toggle of document.querySelectorAll("[form=view]")) toggle.checked = Boolean(tick);
  button.focus();
  button.scrollIntoView({ block: "center", behavior: "instant" });
  for (const animation of document.getAnimations()) animation.cancel();
  const { x, y, width, height } = button.getBoundingClientRect();
  const spot = [x + width / 2, y + height / 2];
  const invalid = controls.find((it) => it.willValidate && !it.validity.valid);
  if (invalid) throw `${posted}: give "${invalid.name}" a valid value in Walk.sample`;
  return button.contains(document.elementFromPoint(...spot)) ? spot : null;
}"""


@pytest.fixture(scope="module")
def walk(chromium, tmp_path_factory):
    options = {"signup": "open", "allowed_domains": "127.0.0.1"}
    with (
        closing(Site()) as site,
        ForkedServer(tmp_path_factory.mktemp("forms"), **options) as server,
        closing(Walk(server, site, build_app())) as walked,
    ):
        yield walked


class Tab:
    """A tab that hears no events, and so goes stale. It is small, which is quicker to draw."""

    def __init__(self, browser, walk, script=True):
        size = {"width": 720, "height": 400}
        self.context = browser.new_context(java_script_enabled=script, viewport=size)
        self.context.add_init_script("window.WebSocket = class {}")
        self.page, self.walk, self.posts = self.context.new_page(), walk, []
        self.page.on("request", self._note)

    def _note(self, request):
        if is_form(request):
            self.posts.append(urlsplit(request.url).path)

    def open(self, button):
        def has_arrived():
            with suppress(PlaywrightError):  # The last answer may still lead to another page.
                return self.page.goto(url(button.page))

        self.walk.restore(button)
        self.context.clear_cookies()
        cookies = self.walk.cookies.items() if button.signed_in else ()
        url = self.walk.server.url
        self.context.add_cookies([{"name": n, "value": v, "url": url()} for n, v in cookies])
        eventually(has_arrived, seconds=90)

    def prepare(self, button, typed=()):
        self.posts.clear()
        typed = button.required | dict(typed)
        posted, rows = urlsplit(button.action).path, self.walk.upload().decode()
        return self.page.evaluate(PREPARE, [button.form, posted, typed, rows])

    def click(self, spot, count=1):
        """Click in one place, as a mouse does, and give the status of the first answer."""
        with self.page.expect_response(lambda answer: is_form(answer.request)) as answer:
            self.page.mouse.click(*spot, click_count=count, delay=30 * (count - 1))
        self.page.locator("form[aria-busy]").wait_for(state="detached")
        return answer.value.status


def is_form(request):
    from_page = request.is_navigation_request() or "x-in-place" in request.headers
    return request.method == "POST" and from_page


def test_the_walk_finds_the_forms_of_things_that_other_forms_make(walk):
    assert set(walk.buttons) >= {
        "/app/account/keys",
        "/app/import",
        "/app/invitation/<token>",
        "/app/register",
        "/app/sites",
        "/app/reset/<token>",
        "/app/workspaces/<int:workspace_id>/delete",
    }


def test_a_repeated_submission_gets_the_first_answer_and_writes_nothing(walk):
    def answer_to(submission):
        answer = walk.send(button, submission)
        is_page = "html" in answer.headers["Content-Type"]  # A download is made anew.
        return answer.status_code, answer.headers.get("Location"), is_page and answer.text

    def is_replayed(submission, first):
        before = walk.commits()
        return answer_to(submission) == first and walk.commits() == before

    wrong, refused = [], []
    for button in walk.buttons.values():
        walk.restore(button)
        if not (form := walk.load(button)):
            continue
        submission = walk.submission(button, form)
        first = answer_to(submission)
        if first[0] >= 400:
            refused.append((button, first[0]))
        # A job may write meanwhile, but not every time.
        elif not any(is_replayed(submission, first) for _ in range(50)):
            wrong.append(button)
    assert wrong == []
    assert len(refused) < len(walk.buttons) / 4 and all(status < 500 for _, status in refused)


def test_a_double_click_sends_one_submission(walk, browser):
    """What the server makes of it is tested above. Here it answers 204, so the page stays."""

    def answer(route):
        route.fulfill(status=204) if is_form(route.request) else route.continue_()

    tab, wrong, hidden = Tab(browser, walk), [], []
    for _, group in groupby(walk.buttons.values(), lambda each: (each.page, each.database)):
        buttons = [each for each in group if each.action != "/app/theme"]  # Script sends no theme.
        tab.open(buttons[0])
        with tab.page.route("**", answer):
            for button in buttons:
                if not (spot := tab.prepare(button)):
                    hidden.append(button)
                    continue
                tab.click(spot, count=2)
                if tab.posts != [urlsplit(button.action).path]:
                    wrong.append((button, [*tab.posts]))
    assert wrong == []
    assert len(hidden) < 4, hidden  # A job may have ended, and taken its button away.


@pytest.mark.parametrize("ending", ["1/delete", "1/ignored-links", "1/link-checks"])
def test_a_second_click_does_not_press_what_has_moved_under_it(walk, browser, ending):
    (button,) = [b for b in walk.buttons.values() if b.action == f"/app/entries/{ending}"]
    tab = Tab(browser, walk)
    tab.open(button)
    assert tab.click(tab.prepare(button)) == 303
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)
    tab.page.wait_for_timeout(100)
    assert tab.posts == [button.action]


def save_elsewhere(walk, button, name):
    """Change a field in a fresh tab, and give its new value."""
    form = walk.load(button)
    value = walk.sample(form, name, 2)
    walk.send(button, walk.submission(button, form, {name: value}))
    return value


def stored(walk, button, names):
    form = walk.load(button)
    return {name: form and form.stored().get(name, [None])[0] for name in names}


@pytest.fixture(scope="module")
def editors(walk):
    """The buttons of forms that show what is stored, each with one or two such fields."""
    found = {}
    for button in [each for each in walk.buttons.values() if each.signed_in]:
        for name in button.fields[:4]:
            if len(found.get(button, ())) < 2:
                walk.restore(button)
                value = save_elsewhere(walk, button, name)
                if stored(walk, button, [name]) == {name: value}:
                    found.setdefault(button, []).append(name)
    assert {button.form for button in found} >= {
        "/app/account/profile",
        "/app/admin/users/2",
        "/app/alerts/settings",
        "/app/entries/1/edit",
        "/app/monitors/1/edit",
        "/app/short-urls/1",
        "/app/short-urls/1/card",
    }
    return found


def test_a_stale_tab_is_told_of_a_clash_and_then_saves_only_its_change(walk, editors, browser):
    tab = Tab(browser, walk)
    for button, names in editors.items():
        tab.open(button)
        mine = {names[0]: walk.sample(walk.load(button), names[0], 3)}
        theirs = {name: save_elsewhere(walk, button, name) for name in names}
        assert tab.click(tab.prepare(button, mine)) == 409, button
        tab.page.get_by_role("alert").filter(has_text=theirs[names[0]]).wait_for()
        tab.page.wait_for_load_state()
        assert stored(walk, button, names) == theirs, button
        assert tab.click(tab.prepare(button)) < 400, button
        assert stored(walk, button, names) == theirs | mine, button


def test_without_script_a_stale_form_comes_back_filled_in_with_the_clash(walk, editors):
    for button, names in editors.items():
        walk.restore(button)
        stale = walk.load(button)
        mine = {names[0]: walk.sample(stale, names[0], 3)}
        theirs = {name: save_elsewhere(walk, button, name) for name in names}
        refused = walk.send(button, walk.submission(button, stale, mine))
        assert refused.status_code == 409 and "changed elsewhere" in refused.text, button
        assert stored(walk, button, names) == theirs, button
        assert walk.send(button, walk.submission(button, button.form_in(refused.text))).ok, button
        assert stored(walk, button, names) == theirs | mine, button
