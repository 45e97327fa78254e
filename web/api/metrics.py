"""Metrics for Prometheus."""

from flask import Response

from web import auth
from web.api.shapes import Routes

blueprint = Routes("metrics", __name__, description="For admins' monitoring.")

TEXT = {"description": "OK", "content": {"text/plain": {"schema": {"type": "string"}}}}


@blueprint.get("/metrics")
@blueprint.doc(responses={200: TEXT})
def read() -> Response:
    """Read the metrics, in Prometheus's text format"""
    from actions import metrics  # Late: most instances never load the client library.

    return Response(metrics.text(auth.admin()), mimetype="text/plain; version=0.0.4")
