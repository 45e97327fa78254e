"""An HTTP response, with its body in memory or on disk."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from http.client import responses
from string import punctuation
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple
from urllib.parse import quote

from models import FetchError

TRANSIENT_STATUSES = frozenset({408, 425, 429, 500, 502, 503, 504, *range(520, 525)})
_IN_MEMORY = 300_000
_MEDIA_TYPE = re.compile(r"(?:^|,)\s*+([\w.+-]++/[\w.+-]++)")
_QUOTED = re.compile(r'"[^"]*+"')


class Content:
    """A body as it arrives. A large one waits on disk, so that many at once fit in memory."""

    def __init__(self, data: bytes = b"", in_memory: int = _IN_MEMORY) -> None:
        self._file = SpooledTemporaryFile(in_memory)  # noqa: SIM115
        self.size = self._file.write(data)

    def add(self, chunk: bytes) -> None:
        try:
            self.size += self._file.write(chunk)
            self._file.flush()  # Or the failure would come later, in a read.
        except OSError as error:
            message = f"This machine's temporary folder cannot be written: {error.strerror}."
            raise FetchError("disk_full", message) from error

    def read(self, limit: int = -1) -> bytes:
        return self.rewound().read(limit)

    def rewound(self) -> IO[bytes]:
        """The body's own file, at its start."""
        self._file.seek(0)
        return self._file

    def __del__(self) -> None:
        with suppress(OSError):  # It flushes again.
            self._file.close()


class Certificate(NamedTuple):
    expires_at: float
    host: str


@dataclass(frozen=True, slots=True)
class Response:
    url: str  # Where the redirects ended.
    status: int
    reason: str
    headers: Mapping[str, str]  # Names in any case.
    content: Content = field(default_factory=Content, repr=False)  # Decompressed.
    truncated: bool = False
    redirects: tuple[str, ...] = ()  # The addresses that redirected, starting with the one asked.
    permanent: bool = False  # Whether it redirected, and only by 301 or 308.
    interruption: FetchError | None = None  # What truncated the body, if not its size.
    seconds: float = 0.0  # How much of its timeout the request used.
    certificate: Certificate | None = None  # The first to expire, on the way here.

    @property
    def body(self) -> bytes:
        """A new copy each time: `content` tells the size, or gives the start, for less."""
        return self.content.read()

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")

    @property
    def media_type(self) -> str:
        return media_type(self.headers)

    @property
    def status_line(self) -> str:
        """The server's own words, such as "404 Not Found"."""
        return f"{self.status} {self.reason or responses.get(self.status, '')}".strip()

    @property
    def retry_after(self) -> float | None:
        """The seconds that the Retry-After header asks for."""
        value = self.headers.get("retry-after", "").strip()
        try:
            if value[:1].isdigit():
                return min(float(value), 1e9)
            then, now = parsedate_tz(value), parsedate_tz(self.headers.get("date", ""))
            if then is None:
                return None
            return max(0.0, mktime_tz(then) - (mktime_tz(now) if now else time.time()))
        except (ValueError, OverflowError):
            return None

    def raise_for_status(self) -> None:
        if not 200 <= self.status < 300:
            raise FetchError(
                "http_status",
                f"The server answered with HTTP status {self.status_line}.",
                http_status=self.status,
                detail=self.status_line,
                transient=self.status in TRANSIENT_STATUSES,
                retry_after=self.retry_after,
            )


def as_reference(header: str) -> str:
    """Headers arrive decoded as Latin-1; a browser sends their bytes on, percent-encoded."""
    return quote(header.strip(" \t"), punctuation + " ", "latin-1", "replace")


def media_type(headers: Mapping[str, str]) -> str:
    """As in browsers, the last of several types counts, and what is no type is unknown."""
    found = _MEDIA_TYPE.findall(_QUOTED.sub("", headers.get("content-type", "")).lower())
    return str(found[-1]) if found else ""
