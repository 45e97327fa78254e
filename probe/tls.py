"""TLS for outgoing connections, with its computing on native threads.

A handshake takes over a millisecond of CPU, and a link check makes thousands. A thread only ever
works on bytes that have arrived. The waiting is done on the event loop, under the request's
deadline, so a server that stalls holds no thread.
"""

import itertools
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress

import certifi
from gevent.socket import wait_read, wait_write
from urllib3.util import create_urllib3_context

from probe.deadline import Deadline
from runtime import cpu

# Chromium's suites for TLS 1.2, best first; Python's default lacks those of old servers. Level 1
# admits the 1024-bit keys that Chromium does, and no certificate that is signed with SHA-1.
_CIPHERS = "@SECLEVEL=1:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:RSA+AESGCM:RSA+AES:!AESCCM:!aNULL"
_LEGACY_SERVER_CONNECT = 0x4  # Servers without RFC 5746. Python names this option from 3.12.
# Two, as a thread rests between calls until the event loop has had a turn.
_threads = itertools.cycle([cpu.Thread(), cpu.Thread()])


class Tls:
    """Secures sockets, all with one context, as loading the authorities takes 50 ms.

    Sessions are not resumed: a monitor would go on seeing the certificate of the first one.
    """

    def __init__(self) -> None:
        self._context: ssl.SSLContext | None = None
        self._loading = threading.Lock()

    def wrap(self, plain: socket.socket, host: str, deadline: Deadline) -> ssl.SSLSocket:
        """Shake hands with `host` and verify it. The socket is closed if that fails."""
        thread = next(_threads)
        with plain:  # Wrapping takes its descriptor away.
            with deadline.paused(), self._loading:
                self._context = self._context or thread.run(_load_context)
            sock = self._context.wrap_socket(
                plain, server_hostname=host, do_handshake_on_connect=False
            )
        sock.setblocking(False)
        try:
            while True:
                with deadline.paused():
                    wait = thread.run(_advance, sock)
                if not wait:
                    return sock
                wait(sock.fileno())
        except BaseException:
            _close(sock, thread)
            raise


def _close(sock: ssl.SSLSocket, thread: cpu.Thread) -> None:
    """Close once the thread has left the socket, lest it write to the descriptor's next user."""
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
    thread.run(lambda: None)
    sock.close()


def _load_context() -> ssl.SSLContext:
    context = create_urllib3_context(ciphers=_CIPHERS)
    context.options |= _LEGACY_SERVER_CONNECT
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Stricter than any browser.
    context.set_alpn_protocols(["http/1.1"])
    context.load_verify_locations(certifi.where())
    context.load_default_certs()
    return context


def _advance(sock: ssl.SSLSocket) -> Callable[[int], object] | None:
    """Take a handshake as far as it goes without waiting. Gives how to wait, unless it is done."""
    try:
        sock.do_handshake()
    except ssl.SSLWantReadError:
        return wait_read
    except ssl.SSLWantWriteError:
        return wait_write
    return None
