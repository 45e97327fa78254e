"""What a case is given: a server, a site, and the timing of each bomb."""

import gzip
import re
import socket
import threading
import time
from contextlib import contextmanager, suppress

import requests

from bench import harness

MOST_MB, MOST_SECONDS, LONGEST_REFUSAL = 512, 60, 2
CASES = {}


def case(**settings):
    """Register a case, with its server's settings. In those, `{}` is the origin of its site."""

    def register(function):
        CASES[function.__name__] = function, settings

    return register


class Trial:
    def __init__(self, name, server, api, site):
        self.name, self.server, self.api, self.site = name, server, api, site
        self.refusals, self.work, self.faults, self.peak_mb = [], [], 0, 0

    def refuse(self, what, send, *arguments, **options):
        """Time a bomb that is past a limit, and print how it ended."""
        self._time(self.refusals, LONGEST_REFUSAL, what, lambda: send(*arguments, **options))

    def endure(self, what, send, *arguments, **options):
        """The same for one that is within the limits, and so is work to be done."""
        self._time(self.work, MOST_SECONDS, what, lambda: send(*arguments, **options))

    def _time(self, times, most, what, send):
        pid = self.server.process.pid
        cpu, started = harness.cpu_seconds(pid), time.monotonic()
        try:
            ended = send()
        except (requests.Timeout, TimeoutError):
            ended = "unfinished"
        except (requests.ConnectionError, ConnectionError):
            ended = "hung up"
        times.append(time.monotonic() - started)
        ended = ended if isinstance(ended, str) else describe(ended)
        fault = times[-1] > most or bool(
            re.search(r"unfinished|hung up|internal(?!-)|\b500\b", ended)
        )
        self.faults += fault
        figures = f"{times[-1]:6.2f} s, server's CPU {harness.cpu_seconds(pid) - cpu:5.2f} s"
        print(f"{'NO' * fault:2} {figures}  {self.name}, {what}: {ended}", flush=True)


def describe(answer):
    code = re.search(r'"code": ?"([\w:]+)"', answer.text[-200:]) if not answer.ok else None
    size = f" in {len(answer.content) // 1000:,} KB" * (len(answer.content) > 100_000)
    return f"{answer.status_code}{f' {code[1]}' if code else ''}{size}"


def filled(unit, size, before=b"", after=b""):
    """At most so many bytes, nearly all of them the unit again and again."""
    return before + unit * ((size - len(before) - len(after)) // len(unit)) + after


def packed(unit, megabytes, before=b""):
    """A gzip file that unpacks to so much."""
    return gzip.compress(before) + gzip.compress(filled(unit, 10**6)) * megabytes


@contextmanager
def never_ending(chunk, pause):
    """The address of a page that sends `chunk` again and again."""

    def answer():
        with suppress(OSError), listener.accept()[0] as peer:
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
            while True:
                peer.sendall(chunk)
                time.sleep(pause)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
