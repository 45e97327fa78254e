"""Lets any template lay out a chart."""

from flask import Blueprint

from web import charts

blueprint = Blueprint("drawing", __name__)
blueprint.add_app_template_global(charts, "chart_layout")  # type: ignore[arg-type]
