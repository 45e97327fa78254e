"""A process that loads the app once, and forks to run `linkloupe` with it.

A new server spends over a second on imports, routes and templates. A fork has those ready, and runs
the same `serve`, gunicorn and gevent worker. Requests and answers are lines of JSON: `{arguments,
env, cwd, log}` gets the new process's id, and `{pid}` its exit code or null.
"""

import gc
import json
import os
import random
import sys
from functools import partial
from importlib import import_module
from pkgutil import resolve_name

# What the app imports on first use.
LATE_IMPORTS = """
    apprise babel.numbers cli commands.serve commands.worker gunicorn.app.wsgiapp nh3
    probe.downloads psutil publicsuffixlist pyquery runtime.gunicorn_worker segno sqlite_utils
"""
# What it builds on first use, from no setting.
LATE_TABLES = """
    urls:_public_suffixes shorturls.user_agents:_parser shorturls.networks:_table
    shorturls.geoip:country_names mimetypes:init
"""


def cheap_hash(password):
    from werkzeug.security import generate_password_hash

    return generate_password_hash(password, method="pbkdf2:sha256:1")


def keep_templates_in(folder):
    from flask import Flask
    from jinja2 import FileSystemBytecodeCache

    Flask.jinja_options = {"bytecode_cache": FileSystemBytecodeCache(str(folder))}


def load(template_folder):
    from gevent import monkey

    monkey.patch_all()
    gc.disable()  # Loading leaves little to collect.
    import PIL.Image

    import app
    import settings
    from accounts import service as account_service

    for name in LATE_IMPORTS.split():
        import_module(name)
    PIL.Image.init()
    for name in LATE_TABLES.split():
        resolve_name(name)()
    keep_templates_in(template_folder)
    built = app.build_app()
    built.url_map.update()
    names = built.jinja_env.list_templates()
    for name in random.sample(names, len(names)):  # So that fork servers share the work.
        built.jinja_env.get_template(name)
    app.build_app = lambda: built
    account_service.generate_password_hash = cheap_hash
    assert not settings.get.cache_info().misses, "Each fork has settings of its own"
    gc.freeze()
    gc.enable()


def serve():
    """Returns only in a fork, with its request."""
    from gevent import monkey
    from gevent.os import fork_gevent

    waitpid = monkey.get_original("os", "waitpid")
    for request in map(json.loads, sys.stdin):
        if "pid" in request:
            ended, status = waitpid(request["pid"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if ended else None
        elif not (answer := fork_gevent()):
            return request
        print(json.dumps(answer), flush=True)
    sys.exit()


def run(arguments, env, cwd, log):
    import cli

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    os.execvp = partial(run_gunicorn, os.execvp)
    cli.main(arguments, prog_name="linkloupe")


def run_gunicorn(execvp, _, command):
    """Stands in for the call by which `serve` becomes gunicorn."""
    from gunicorn.app import wsgiapp

    os.execvp = execvp
    sys.argv = command[command.index("gunicorn") :]
    wsgiapp.run()
    sys.exit()


if __name__ == "__main__":
    load(sys.argv[1])
    run(**serve())
