"""A preview's use of the browser. One visit serves both its render and its screenshot."""

import base64
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from models import Findings, Status
from probe import browser, rendering
from probe.client import Client
from runtime import cpu


@dataclass(slots=True)
class Visit:
    language: str
    screenshot: bool
    _tried: bool = False
    _jpeg: str | None = None

    def render(
        self, client: Client, url: str, on_status: Callable[[Status], None]
    ) -> browser.Rendered:
        self._tried = True
        page = rendering.render(client, url, on_status, self.language, self.screenshot)
        self._jpeg = page.screenshot
        return page

    def add_screenshot(
        self, client: Client, findings: Findings, on_status: Callable[[Status], None]
    ) -> Findings:
        """The findings with the screenshot, if one is wanted, or with a notice of why not."""
        if not self.screenshot:
            return findings
        from probe import images  # Late, as it brings Pillow.

        notice = "No screenshot could be taken."
        if not self._tried:
            try:
                self.render(client, findings.final_url, on_status)
            except rendering.NotRendered as reason:
                notice += f" {reason}"
        if self._jpeg:
            with suppress(images.UnusableImage):
                data = base64.b64decode(self._jpeg)
                picture, _ = cpu.images.run(images.convert, "", data, images.SCREENSHOT)
                return replace(findings, screenshot=picture)
        return replace(findings, notices=(*findings.notices, notice))
