"""The files that `linkloupe check` reads. It runs with the same cap on its memory."""

import os
import resource
import subprocess

from bench.bombs.trial import MOST_MB, MOST_SECONDS, case, filled, packed

MEGABYTE = 1_000_000


def check(trial, name, *options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MB * 10**6,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS,) * 2)

    server = trial.server
    command = [*server.command, "check", "--internal-only", "--render", "never", name, *options]
    with (server.folder / "output").open("w+") as output:
        streams = {"stdout": subprocess.DEVNULL, "stderr": output}
        with subprocess.Popen(command, cwd=server.folder, preexec_fn=cap, **streams) as process:
            _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        said = output.read()
    trial.peak_mb = max(trial.peak_mb, usage.ru_maxrss / 1000)
    if os.WIFSIGNALED(status):
        return "unfinished"
    last = said.strip().rpartition("\n")[2][:90]
    return f"{'internal error, ' * ('Traceback' in said)}exit {os.WEXITSTATUS(status)} {last}"


def saved(trial, name, data):
    (trial.server.folder / name).write_bytes(data)
    return name


@case()
def checked_files(trial):
    for what, name, data in (
        ("60 MB", "a.md", bytes(60 * MEGABYTE)),
        ("a packed sitemap", "a.xml.gz", packed(b"<a/>", 1000, b"<urlset>")),
        ("a sitemap of empty tags", "a.xml", filled(b"<a/>", 45 * MEGABYTE, b"<urlset>")),
        ("a style sheet", "a.css", filled(b"url(", 10 * MEGABYTE)),
        ("brackets in text", "a.txt", filled(b"(", 10 * MEGABYTE, b"http://a.test/")),
    ):
        trial.refuse(what, check, trial, saved(trial, name, data))


@case()
def markdown(trial):
    definitions = "".join(f"[{n}]: /{n}\n" for n in range(20_000)).encode()
    units = (b"[", b"![", b"> ", b"- ", b"*a ", b"`a``", b"<a ", b"[a](", b"[a]: ", b"# a\n", b"|a")
    for unit in (b"[", b"*a "):
        trial.refuse(
            f"3 million of {unit.decode()}", check, trial, saved(trial, "a.md", unit * 3 * MEGABYTE)
        )
    for what, data in {
        **{f"100 KB of {unit.decode().strip()}": filled(unit, 100_000) for unit in units},
        "20,000 definitions": definitions,
        "one long definition, used often": b"[a]: /%s\n\n" % (b"a" * 100_000) + b"[a] " * 25_000,
        "a table of missing cells": b"|a" * 5000 + b"\n" + b"|-" * 5000 + b"\n" + b"a\n" * 50_000,
    }.items():
        trial.endure(what, check, trial, saved(trial, "a.md", data))


@case()
def check_settings(trial):
    page = saved(trial, "a.md", b"[a](a.md)")
    for option, data in (
        ("--baseline", b"[" * 10 * MEGABYTE),
        ("--cache", b"[" * 10 * MEGABYTE),
        ("--config", b"exclude = " + b"[" * MEGABYTE),
        ("--config", filled(b"a.", MEGABYTE, after=b"a = 1")),
        ("--config", filled(b"1,", 10 * MEGABYTE, b"exclude = [")),
        ("--config", b'exclude = ["%s", "a{99999999999}"]' % (b"(" * 5000)),
    ):
        trial.refuse(
            f"{option} {data[:14].decode()}", check, trial, page, option, saved(trial, "b", data)
        )
