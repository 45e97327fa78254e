"""`/health`, for supervisors and load balancers."""

from flask import Blueprint
from flask.typing import ResponseReturnValue

from actions import health
from web import auth

blueprint = Blueprint("health", __name__)


@blueprint.get("/health", endpoint="health")
@auth.public
def check() -> ResponseReturnValue:
    if problem := health.problem():
        return {"status": "DOWN", "error": problem}, 503
    return {"status": "UP"}
