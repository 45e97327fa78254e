"""Finds the blueprints of a package, so that adding a file adds its routes."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import Any


def blueprints(package: str) -> Iterator[Any]:
    for found in pkgutil.iter_modules(import_module(package).__path__):
        module = import_module(f"{package}.{found.name}")
        if hasattr(module, "blueprint"):
            yield module.blueprint
