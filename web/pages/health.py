"""Whether the instance is working."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from web import auth

blueprint = Blueprint("health", __name__)


@blueprint.get("/health")
@auth.public
def health() -> ResponseReturnValue:
    return {"status": "UP"}
