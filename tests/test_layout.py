"""Imports flow one way, and the docs keep up with the code."""

import ast
import re
import tomllib
from dataclasses import fields

import pytest

import cli
import settings
from tests.support.server import ROOT

LAYERS = [
    {"__main__"},
    {"cli"},
    {"commands"},
    {"app"},
    {"web"},
    {"actions"},
    {"jobs"},
    {"monitors", "exchange"},
    {"clicks", "linkchecks", "workers"},
    {"probe", "store"},
    {"extract"},
    {"parsing"},
    {"runtime"},
    {"urls"},
    {"settings", "models"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def sources(name):
    return [*ROOT.glob(f"{name}.py"), *ROOT.glob(f"{name}/**/*.py")]


def imports(name):
    found = set()
    for file in sources(name):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                found |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found.add(node.module.partition(".")[0])
    return found - {name}


@pytest.mark.parametrize("name", DEPTH)
def test_imports_go_only_down(name):
    assert not [other for other in imports(name) if DEPTH.get(other, 99) <= DEPTH[name]]


def test_probe_knows_no_database_flask_or_huey():
    assert not imports("probe") & {"sqlite3", "sqlite_utils", "flask", "huey"}
    assert "store" not in imports("workers")


def test_every_package_has_a_layer_and_is_shipped():
    packages = {file.parent.name for file in ROOT.glob("*/__init__.py")} - {"bench"}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    shipped = project["tool"]["setuptools"]["package-data"]["linkloupe"]
    assert packages <= set(DEPTH)
    assert {f"{package}/**/*.py" for package in packages} <= set(shipped)


def test_the_settings_page_says_what_the_code_says():
    rows = re.findall(
        r"^\| `(\w+)` \| .* \| (.*) \|$", (ROOT / "docs/settings.md").read_text(), re.M
    )
    assert rows == [(s.name.upper(), s.metadata["help"]) for s in fields(settings.Settings)]


def test_the_command_page_names_every_command_and_option(server):
    page = (ROOT / "docs/command.md").read_text()
    pending = [[name] for name in cli.COMMANDS]
    for words in pending:
        usage, _, subcommands = server.run(*words, "--help").stdout.partition("\nCommands:")
        pending += [[*words, name] for name in re.findall(r"^  (\w+)", subcommands, re.M)]
        assert f"linkloupe {' '.join(words)}" in page
        assert not [o for o in re.findall(r"^  (--[\w-]+)", usage, re.M) if o not in page]
