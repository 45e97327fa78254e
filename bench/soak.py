"""Ten minutes of redirects, previews and link checks with 200 WebSockets open. Takes SECONDS."""

import itertools
import selectors
import statistics
import sys
import threading
import time
from collections import Counter

import requests
import websocket

from bench import harness
from tests.support.clicks import PERSON
from tests.support.server import Api

SOCKETS = 200


class Load:
    def __init__(self, server, key, origin):
        self.server, self.key, self.origin = server, key, origin
        self.done, self.errors = Counter(), Counter()
        self.numbers, self.stop = itertools.count(), threading.Event()

    def repeat(self, work, pause):
        api = Api(self.server.origin, self.key)
        while not self.stop.wait(pause):
            try:
                count = work(api, next(self.numbers))
                self.done[work.__name__] += count
            except Exception as error:
                self.errors[f"{work.__name__}: {error!r}"[:100]] += 1

    def redirects(self, api, n):
        visit = requests.Session.request(
            api,
            "GET",
            self.server.url("/soak"),
            headers=PERSON,
            allow_redirects=False,
        )
        assert visit.status_code == 302
        return 1

    def previews(self, api, n):
        entry = api.post("entries?wait=25", json={"url": f"{self.origin}/article/{n}?ms=50"}).json()
        assert entry["preview"]["images"] and entry["links"]["checked"] == 10
        return 1

    def links(self, api, n):
        body = {"url": f"{self.origin}/bench?seed={n}&latency=50", "check": "all"}
        totals = api.post("entries?wait=25", json=body).json()["links"]
        assert totals["checked"] == totals["total"] > 0
        return totals["checked"]

    def listen(self):
        address = self.server.url("/app/live").replace("http", "ws")
        with selectors.DefaultSelector() as selector:
            for _ in range(SOCKETS):
                live = websocket.create_connection(
                    address, header=[f"Authorization: Bearer {self.key}"]
                )
                selector.register(live.sock, selectors.EVENT_READ, live)
            while not self.stop.is_set():
                for ready, _ in selector.select(1):
                    kind, _ = ready.data.recv_data(control_frame=True)
                    self.done["socket messages"] += 1
                    if kind == websocket.ABNF.OPCODE_CLOSE:
                        self.errors["a socket was closed"] += 1
                        selector.unregister(ready.fileobj)


def main(seconds=600):
    with harness.testweb() as origin, harness.linkloupe() as (server, api):
        api.post("short-urls", json={"url": f"{origin}/article/0", "code": "soak"})
        load = Load(server, api.key, origin)
        plan = [(load.redirects, 0.005)] * 2 + [(load.previews, 0.3)] * 2 + [(load.links, 2)]
        threads = [threading.Thread(target=load.repeat, args=each) for each in plan]
        threads.append(threading.Thread(target=load.listen))
        for thread in threads:
            thread.start()
        memory = []
        for _ in range(100):
            time.sleep(seconds / 100)
            memory.append(harness.memory_mb(server.process.pid))
        assert all(thread.is_alive() for thread in threads)
        load.stop.set()
        for thread in threads:
            thread.join()
        lost = load.done["redirects"] - api.get("short-urls/soak").json()["clicks"]
        logged = server.log.count(" ERROR ") + server.log.count("Traceback")
    fifths = [statistics.median(memory[start : start + 20]) for start in range(0, 100, 20)]
    rows = [(name, f"{count:,}", "") for name, count in sorted(load.done.items())]
    rows += [(error, str(count), "0") for error, count in load.errors.items()]
    rows += [
        ("errors, lost clicks and logged faults", f"{load.errors.total()}, {lost}, {logged}", "0"),
        ("memory in each fifth", ", ".join(f"{mb:.0f}" for mb in fifths) + " MB", "flat"),
        ("memory at its highest", f"{max(memory):.0f} MB", "256 MB"),
    ]
    harness.report(f"{seconds:.0f} s of mixed load", rows)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
