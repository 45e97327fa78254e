"""The pages. Each module's `blueprint` spells out its own paths."""

from flask import Flask

from web import discovery


def install(app: Flask) -> None:
    for blueprint in discovery.blueprints(__name__):
        app.register_blueprint(blueprint)
