"""The two queues between the web process and its workers, and what travels on them.

Orders go out on one and reports come back on the other, as signed JSON. A Huey task's name is
all that the two sides share, so each registers its own function under that name.
"""

import base64
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from huey import RedisHuey
from huey.serializer import SignedJSONSerializer
from redis import BlockingConnectionPool, RedisError

import settings
from models import Audit, FetchError, Findings, Link, LinkKind, Picture, Place, Preview
from probe.browser.protocol import Rendered
from probe.rendering import NotRendered
from runtime.runner import Runner
from workers import HEARTBEAT_TIMEOUT

log = logging.getLogger(__name__)

Outcome = Findings | FetchError | Rendered | NotRendered

_WANTED = "linkloupe_wanted."
_ATTACHED = "linkloupe_attached."
_ATTACHED_SECONDS = 60


class _QuietHuey(RedisHuey):  # type: ignore[misc]
    """Says in one line, not in a traceback for each try, why nothing can be read."""

    def dequeue(self) -> Any:
        try:
            return super().dequeue()
        except RedisError:
            time.sleep(1)  # Senders report the outage.
        except ValueError:
            log.warning("Dropped a message that is not signed with our LINKLOUPE_WORKER_SECRET")
        return None


class RedisQueue:
    """One queue in Redis. The receiving side gives the function that takes its messages."""

    def __init__(self, name: str, receive: Callable[..., None] = lambda **_: None) -> None:
        config = settings.get()
        # Hosted Redis allows few connections, so senders take turns.
        pool = BlockingConnectionPool.from_url(
            str(config.redis_url), max_connections=3, socket_timeout=5, socket_connect_timeout=5
        )
        self._huey = _QuietHuey(
            f"linkloupe_{name}",
            connection_pool=pool,
            results=False,
            serializer=SignedJSONSerializer(secret=config.worker_secret, salt=name),
        )

        def message(**content: Any) -> None:
            receive(**content)

        self._task = self._huey.task()(message)

    def send(self, **content: Any) -> bool:
        """False if Redis cannot be reached."""
        try:
            self._task(**content)
        except RedisError:
            return False
        return True

    def set_wanted(self, ticket: str, wanted: bool) -> None:
        """Say for a few seconds that a long order's reports are still awaited, or are not."""
        with suppress(RedisError):
            self._huey.storage.conn.set(_WANTED + ticket, int(wanted), ex=HEARTBEAT_TIMEOUT)

    def is_wanted(self, ticket: str) -> bool:
        try:
            return bool(self._huey.storage.conn.get(_WANTED + ticket) == b"1")
        except RedisError:
            return False

    def attach(self, ticket: str, parts: Iterable[object]) -> None:
        """Leave what is too large for an order's message, and what its worker can do without."""
        connection = self._huey.storage.conn
        with suppress(RedisError):
            for part in parts:
                signed = self._huey.serializer.serialize([ticket, part])
                key = _ATTACHED + ticket
                connection.pipeline().rpush(key, signed).expire(key, _ATTACHED_SECONDS).execute()

    def take_attached(self, ticket: str) -> Iterator[Any]:
        """The parts that Redis still has, each of which it then forgets."""
        with suppress(RedisError):
            while signed := self._huey.storage.conn.lpop(_ATTACHED + ticket):
                signed_for, part = self._huey.serializer.deserialize(signed)
                if signed_for == ticket:
                    yield part

    def listen(self) -> Runner:
        runner = Runner(self._huey, workers=1, periodic=False, scheduler_interval=60)
        runner.start()
        return runner


orders = partial(RedisQueue, "orders")
reports = partial(RedisQueue, "reports")


def pack(outcome: Outcome) -> dict[str, Any]:
    if isinstance(outcome, NotRendered):
        return {"not_rendered": str(outcome)}
    if isinstance(outcome, Rendered):
        return {"rendered": asdict(outcome)}
    if isinstance(outcome, FetchError):
        return {"error": dict(vars(outcome))}
    findings = asdict(outcome)
    for picture in (*findings["pictures"], findings["icon"], findings["screenshot"]):
        if picture:
            picture["data"] = base64.b64encode(picture["data"]).decode()
    return {"findings": findings}


def unpack(packed: dict[str, Any]) -> Findings | Rendered:
    """The result, or the worker's error raised again."""
    if "not_rendered" in packed:
        raise NotRendered(packed["not_rendered"])
    if "rendered" in packed:
        return Rendered(**packed["rendered"])
    if "error" in packed:
        raise FetchError(**packed["error"])
    return unpack_findings(packed["findings"])


def unpack_findings(found: dict[str, Any]) -> Findings:
    typed: dict[str, Any] = {
        "preview": Preview.from_json(found["preview"]),
        "audit": found["audit"] and Audit(**found["audit"]),
        "links": tuple(map(_link, found["links"])),
        "pictures": tuple(map(_picture, found["pictures"])),
        "icon": found["icon"] and _picture(found["icon"]),
        "screenshot": found["screenshot"] and _picture(found["screenshot"]),
        "notices": tuple(found["notices"]),
    }
    return Findings(**found | typed)


def _link(packed: dict[str, Any]) -> Link:
    places = tuple(Place(*place) for place in packed["places"])
    return Link(packed["url"], packed["text"], LinkKind(packed["kind"]), packed["internal"], places)


def _picture(packed: dict[str, Any]) -> Picture:
    return Picture(data=base64.b64decode(packed.pop("data")), **packed)
