"""Install the project outside the checkout, from a wheel and from git, and do the main job."""

import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import requests

from tests.support.server import ROOT, Server
from tests.support.site import Site


def do_the_main_job(folder, requirement):
    venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", requirement], check=True)
    site = Site()
    url = site.article(body='<a href="/missing">Gone</a>')
    with Server(folder / "home", command=[folder / "bin/linkloupe"]) as server:
        entry = server.add_user().post("entries?wait=25", json={"url": url}).json()
        inspected = json.loads(server.run("inspect", url, "--json").stdout)
        assert entry["preview"]["title"] == inspected["preview"]["title"] == "Growing tomatoes"
        assert entry["links"]["broken"] == 1
        assert requests.get(entry["preview"]["images"][0]["url"]).ok
        for path in ("/app/sign-in", "/static/css/base.css", "/app/docs/swagger-ui.css"):
            assert requests.get(server.url(path)).ok
    print(f"The main job works from {requirement}")


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # A clone has no stale build folder that could hide a file missing from the wheel.
        subprocess.run(["git", "clone", "--quiet", ROOT, scratch / "source"], check=True)
        build = [sys.executable, "-m", "build", "--wheel", "--outdir", scratch, scratch / "source"]
        subprocess.run(build, check=True, cwd=scratch, stdout=subprocess.DEVNULL)
        do_the_main_job(scratch / "from-wheel", next(scratch.glob("*.whl")))
        do_the_main_job(scratch / "from-git", f"git+{ROOT.as_uri()}")


if __name__ == "__main__":
    main()
