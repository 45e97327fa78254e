"""The WebSocket that tells a user's open pages what changed.

Each message is a JSON list of events. A page answers by loading the fragments that show those
topics, through the ordinary routes, so markup and access rules exist once.

A page that connects loads them all, unless nothing was published since it began to be rendered.
It carries that time, and sends it as `since`.
"""

import json
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import gevent
from flask import Flask, g, request
from flask_sock import Sock
from simple_websocket import ConnectionClosed, Server

from runtime import events

BATCH_SECONDS = 0.02  # Events that come faster are sent together.
SEND_TIMEOUT = 10


class Subscription(NamedTuple):
    owner_id: int
    person_id: int  # Signing this person out, or removing them, closes the socket.
    is_valid: Callable[[], bool]  # Checked before each message: a command may end the session.


def install(app: Flask, subscribe: Callable[[], Subscription]) -> None:
    app.config["SOCK_SERVER_OPTIONS"] = {"ping_interval": 25, "max_message_size": 1024}
    app.before_request(_decline_compression)
    app.before_request(_note_start)

    @Sock(app).route("/app/live")  # type: ignore[untyped-decorator]
    def live(ws: Server) -> None:
        _serve(ws, subscribe())


def _serve(ws: Server, subscription: Subscription) -> None:
    with events.listen(subscription.owner_id, closed_with=subscription.person_id) as listener:
        reader = gevent.spawn(_read_until_closed, ws, listener)
        try:
            _send(ws, [_greeting(subscription.owner_id)])
            while not listener.closed:
                if batch := listener.take():
                    if not subscription.is_valid():
                        return
                    _send(ws, batch)
                    gevent.sleep(BATCH_SECONDS)
        finally:
            reader.kill(block=False)


def _greeting(owner_id: int) -> dict[str, object]:
    greeting: dict[str, object] = {"topic": "connected"}
    if (since := request.args.get("since", type=float)) is not None:
        greeting |= {"current": events.is_quiet_since(owner_id, since), "now": time.time()}
    return greeting


def _send(ws: Server, batch: list[dict[str, object]]) -> None:
    try:
        with gevent.Timeout(SEND_TIMEOUT, TimeoutError):
            ws.send(json.dumps(batch))
    except OSError:  # The other side has gone, or does not read.
        with suppress(OSError):
            ws.sock.shutdown(socket.SHUT_RDWR)
        raise ConnectionClosed from None


def _read_until_closed(ws: Server, listener: events.Listener) -> None:
    with suppress(ConnectionClosed):
        while True:
            ws.receive()
    listener.close()


def _note_start() -> None:
    g.started_at = time.time()


def _decline_compression() -> None:
    """It would cost about 90 KB for each open socket."""
    request.environ.pop("HTTP_SEC_WEBSOCKET_EXTENSIONS", None)
