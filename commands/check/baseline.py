"""The problems of an earlier JSON report. They are known by address, so their lines may move."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import urls
from models import Refusal
from probe import problems


@dataclass(frozen=True)
class Baseline:
    url: str
    pages: dict[tuple[str, str], set[str]]  # Where each problem, by kind and address, showed.

    @classmethod
    def read(cls, path: Path) -> Self:
        pages: dict[tuple[str, str], set[str]] = {}
        try:
            report = json.loads(path.read_bytes())
            for link in report["links"]:
                if kind := problems.kind_of_failure(link["verdict"], link["code"]):
                    key = kind, problems.cause(link["url"], link["code"])
                    pages.setdefault(key, set()).update(map(str, link["pages"]))
            return cls(str(report["url"]), pages)
        except OSError as error:
            message = f"The baseline {path} cannot be read: {error.strerror}."
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            message = f"The baseline {path} is not a JSON report of linkloupe check."
        raise Refusal("baseline_invalid", f"{message} Make one with --format json.")

    def moved_to(self, url: str) -> "Baseline":
        """The same for a site at another origin: each preview deployment has its own."""
        if not (urls.is_web(url) and urls.is_web(self.url)):
            return self
        old, new = urls.origin(self.url) + "/", urls.origin(url) + "/"

        def move(address: str) -> str:
            return new + address.removeprefix(old) if address.startswith(old) else address

        moved = {(kind, move(it)): set(map(move, on)) for (kind, it), on in self.pages.items()}
        return Baseline(url, moved)
