"""What an import of an archive remembers from one row to the next."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from models import User
from transfer.report import RowNotices


@dataclass
class State:
    """Its ids are those in the file, unless a comment says otherwise."""

    user: User
    owner_id: int
    origin: str
    line: int = 0
    notices: RowNotices = field(default_factory=RowNotices)
    # By table, the id here of each row that was found or added.
    ids: defaultdict[str, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    resumed_entries: frozenset[int] = frozenset()  # Added before a stop.
    images: dict[str, int] = field(default_factory=dict)  # By name.
    vector_images: set[int] = field(default_factory=set)
    failed_snapshots: set[int] = field(default_factory=set)
    whole_snapshots: set[int] = field(default_factory=set)  # Those that can be a base.
    entry_urls: dict[int, int] = field(default_factory=dict)  # Hashes, which take less memory.
    entry_sites: dict[int, str] = field(default_factory=dict)
    tags: Counter[int] = field(default_factory=Counter)  # How many each entry gains.
    retired_codes: int = 0
    missing_domains: Counter[str] = field(default_factory=Counter)

    def notice(self, sentence: str) -> None:
        self.notices.add(self.line, sentence)
