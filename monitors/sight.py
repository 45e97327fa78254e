"""What one run saw, and what it has to say about it."""

from dataclasses import dataclass, field
from typing import Any

from monitors.picking import Pick
from probe.verdicts import Judgement


@dataclass(frozen=True, slots=True)
class Image:
    url: str
    works: bool | None  # None if that could not be told.
    digest: str | None = None
    thumbnail: str | None = field(default=None, repr=False)  # A data: address.


@dataclass(frozen=True, slots=True)
class Card:
    title: str | None
    description: str | None
    image: Image | None
    image_looks_different: bool = False  # From the one that the monitor remembers.


@dataclass(frozen=True, slots=True)
class Links:
    on_page: frozenset[str]  # Those that are not ignored.
    ignored: frozenset[str]
    working: frozenset[str]
    broken: dict[str, str]  # With what is wrong. The rest could not be told, or were not checked.
    unchecked: int = 0


@dataclass(frozen=True, slots=True)
class Sight:
    """A rule whose part is missing here keeps its state."""

    judgement: Judgement
    card: Card | None = None
    links: Links | None = None
    picks: dict[str, Pick | None] = field(default_factory=dict)  # None if it cost too much.
    rendered: bool = False
    unread: str | None = None  # Why the content of a page that is up was not looked at.


@dataclass(frozen=True, slots=True)
class Notice:
    """An alert to be."""

    kind: str
    message: str
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def is_change(self) -> bool:
        return "changes" in self.details
