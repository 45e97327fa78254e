"""Recent `ok` verdicts of outside links, kept in a file between runs to spare their hosts."""

import json
import time
from dataclasses import replace
from pathlib import Path

from models import DAY, Link, Refusal, Verdict
from probe.judgement import OK, Judgement
from probe.results import Results

FRESH_SECONDS = DAY

_KEY = "linkloupe_cache"
_KEPT = ("http_status", "final_url", "redirects", "permanent")


class Cache:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._entries: dict[str, tuple[float, Judgement]] = {}
        self._used: set[str] = set()
        if path and path.exists() and path.stat().st_size:
            self._read(path)

    def get(self, link: Link) -> Judgement | None:
        if link.internal or link.url not in self._entries:
            return None
        self._used.add(link.url)
        return self._entries[link.url][1]

    def save(self, results: Results) -> None:
        """A reused verdict keeps its age, or it would never be checked again."""
        if self._path is None:
            return
        for url, finding in results.findings.items():
            ok = finding.judgement.verdict is Verdict.OK
            if (
                ok
                and url.startswith("http")
                and not finding.link.internal
                and url not in self._used
            ):
                self._entries[url] = time.time(), finding.judgement
        saved = {
            url: {"checked_at": at} | {name: getattr(judgement, name) for name in _KEPT}
            for url, (at, judgement) in self._entries.items()
        }
        partial = self._path.with_name(f"{self._path.name}.partial")
        try:
            partial.parent.mkdir(parents=True, exist_ok=True)
            partial.write_text(json.dumps({_KEY: saved}))
            partial.replace(self._path)
        except OSError as error:
            results.add_notice(f"The cache {self._path} could not be written: {error.strerror}.")
        if self._used:
            results.add_notice(f"Verdicts that were taken from the cache: {len(self._used):,}.")

    def _read(self, path: Path) -> None:
        try:
            for url, entry in json.loads(path.read_bytes())[_KEY].items():
                if 0 <= time.time() - entry["checked_at"] < FRESH_SECONDS:
                    judgement = replace(OK, **{name: entry[name] for name in _KEPT})
                    self._entries[url] = entry["checked_at"], judgement
        except (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            OverflowError,
            RecursionError,
        ):
            message = f"{path} is not a cache of linkloupe check. Delete it, or name another file."
            raise Refusal("cache_invalid", message) from None
