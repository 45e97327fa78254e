"""A real Redis that forgets everything when it stops, and workers for a server that uses it."""

import subprocess

from tests.support.server import eventually, free_port, listening


class Redis:
    def __init__(self, folder):
        self.folder, self.port, self.workers = folder, free_port(), []
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.settings = {"redis_url": self.url, "worker_secret": "a secret for this test"}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for process in (*self.workers, self.process):
            process.kill()
            process.wait()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        eventually(lambda: listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def add_worker(self, server, **changes):
        """Start a worker with no data folder. Unless settings are changed, wait until it joins."""
        changes = {f"LINKLOUPE_{name.upper()}": value for name, value in changes.items()}
        env = server.env | {"LINKLOUPE_DATA_DIR": "/dev/null/none"} | changes
        joined = server.log.count("has joined")
        self.workers.append(server.start_worker(env))
        eventually(lambda: changes or server.log.count("has joined") > joined)
        return self.workers[-1]
