"""The half of a run that needs the network or Chromium."""

from commands.check.run import Run
from models import Render
from parsing import Document
from probe import rendering
from probe.client import for_command
from probe.crawl import Crawl
from probe.folder.browser import FileAnchorCheck, FileBrowser
from probe.visible_text import VisibleText


class Network:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._client = for_command(*run.inputs.urls)
        self._browser = FileBrowser(run.files, self._client.guard, run.scope)

    def crawl(self) -> None:
        run, options = self._run, self._run.options
        Crawl(
            self._client,
            run.scope,
            depth=options.depth,
            max_pages=options.max_pages,
            path=options.path,
            base_url=options.base_url if run.inputs.urls else None,
            base_url_advice="give it as --base-url",
            ignore_robots=options.ignore_robots,
            render=options.render,
            results=run.results,
            known=run.cache.get,
            on_progress=run.on_progress,
        ).run()

    def settle_files(self) -> None:
        run = self._run
        check = FileAnchorCheck(self._client, self._browser, run.files)
        check.settle_all(run.results, run.files.visits, run.on_progress)

    def render_file(self, document: Document, possible: bool) -> Document | None:
        """The page as it is shown, which is itself unless its script draws it."""
        always = self._run.options.render is Render.ALWAYS
        if not (always or rendering.is_drawn_by_script(VisibleText(document))):
            return document
        return self._browser.render(document) if possible else None
